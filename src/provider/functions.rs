//! `provider::kube::decode` and `provider::kube::encode`.

use super::input::{self, Document};
use super::json::to_dynamic;
use crate::kinds::canonical::canonical;
use crate::object::{Fields, Json, ObjectId, Problem, yaml};
use crate::terraform::{Catalog, Function, Type, Value};

pub fn register(catalog: &mut Catalog) {
    let decode = Function {
        summary: "Reads YAML or JSON text of any number of documents into a map of objects by id, for `for_each`.",
        parameter: "text",
        takes: Type::String,
        returns: Type::Dynamic,
        call: |text| decode(text).map_err(|problem| problem.detail),
    };
    let encode = Function {
        summary: "Writes an object, or a list or map of objects, as YAML documents.",
        parameter: "objects",
        takes: Type::Dynamic,
        returns: Type::String,
        call: |objects| encode(objects).map_err(|problem| problem.detail),
    };
    catalog.functions.extend([("decode", decode), ("encode", encode)]);
}

fn checked_id(document: &Document) -> Result<ObjectId, Problem> {
    canonical(document.object.clone(), document.syntax)
        .map(|object| ObjectId::of(&object))
        .map_err(|problem| problem.at(&document.place))
}

fn decode(text: &Value) -> Result<Value, Problem> {
    let mut objects = Fields::new();
    for document in input::documents(text, "text")? {
        let id = checked_id(&document)?;
        if id.name.is_empty() {
            return Err(input::unnamed(&document.place));
        }
        if objects.insert(id.to_string(), document.object).is_some() {
            return Err(Problem::invalid_manifest(format!("{}: {id} is given twice. Keep one.", document.place)));
        }
    }
    Ok(to_dynamic(&Json::Object(objects)))
}

fn encode(objects: &Value) -> Result<Value, Problem> {
    let write = |document: Document| checked_id(&document).and_then(|_| yaml::write(&document.object));
    Ok(input::documents(objects, "objects")?
        .into_iter()
        .map(write)
        .collect::<Result<Vec<_>, _>>()?
        .join("---\n")
        .into())
}
