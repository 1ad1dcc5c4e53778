//! Turns what users give, as text or as HCL, into objects.

use super::json::to_json;
use crate::engine::Desired;
use crate::object::canonical::{Syntax, canonical};
use crate::object::kinds::SECRET;
use crate::object::placeholder::UNKNOWN;
use crate::object::{Json, Kind, ObjectId, Path, Problem, meta, text, yaml};
use crate::terraform::Value;

/// One object, as written.
pub struct Document {
    /// Where it is, for messages.
    pub place: String,
    pub object: Json,
    pub syntax: Syntax,
}

/// Takes text of any number of documents, an object, or a list or map of those. Lists of objects are unpacked.
pub fn documents(input: &Value, place: &str) -> Result<Vec<Document>, Problem> {
    let mut found = Vec::new();
    collect(input, place, &mut found)?;
    Ok(found)
}

/// Like [`documents`], but a map is always meant as an object, however incomplete.
pub fn one_or_many(input: &Value, place: &str) -> Result<Vec<Document>, Problem> {
    let mut found = Vec::new();
    match input.bare() {
        Value::Map(_) => collect_object(input, place, &mut found)?,
        _ => collect(input, place, &mut found)?,
    }
    Ok(found)
}

fn collect_object(input: &Value, place: &str, found: &mut Vec<Document>) -> Result<(), Problem> {
    let object = to_json(input);
    yaml::check_depth(&object).map_err(|problem| problem.at(place))?;
    unpack(object, place.to_owned(), Syntax::Hcl, found)
}

fn collect(input: &Value, place: &str, found: &mut Vec<Document>) -> Result<(), Problem> {
    let is_object = ["apiVersion", "kind", "metadata"].iter().any(|name| !input.get(name).is_null());
    match input.bare() {
        Value::Null => Ok(()),
        Value::String(text) => {
            let parsed = yaml::parse(text).map_err(|problem| problem.at(place))?;
            parsed
                .into_iter()
                .try_for_each(|(at, object)| unpack(object, format!("{place}, {at}"), Syntax::Yaml, found))
        }
        Value::List(items) => {
            items.iter().enumerate().try_for_each(|(at, item)| collect(item, &format!("{place}[{at}]"), found))
        }
        Value::Map(_) if !is_object => {
            input.entries().try_for_each(|(key, item)| collect(item, &format!("{place}[{key:?}]"), found))
        }
        _ => collect_object(input, place, found),
    }
}

fn unpack(mut object: Json, place: String, syntax: Syntax, found: &mut Vec<Document>) -> Result<(), Problem> {
    let item_kind = text(&object["kind"])
        .strip_suffix("List")
        .filter(|_| object.get("items").is_some() && meta(&object, "name").is_empty());
    let Some(item_kind) = item_kind.map(str::to_owned) else {
        found.push(Document { place, object, syntax });
        return Ok(());
    };
    let items = match object["items"].take() {
        Json::Null => Vec::new(),
        Json::Array(items) => items,
        other => vec![other],
    };
    for (at, mut item) in items.into_iter().enumerate() {
        // The items of a typed list may leave their type out.
        if item.is_object() && item["kind"].is_null() && !item_kind.is_empty() {
            (item["apiVersion"], item["kind"]) = (object["apiVersion"].clone(), item_kind.as_str().into());
        }
        unpack(item, format!("{place}, item {}", at + 1), syntax, found)?;
    }
    Ok(())
}

/// Whether a plan shows an input.
#[derive(Clone, Copy, PartialEq)]
pub enum Exposure {
    Hidden,
    /// With what to use in its place for a Secret's values, unless the user allows them.
    Shown {
        instead: Option<&'static str>,
    },
}

impl Exposure {
    pub fn shown(arguments: &Value, instead: &'static str) -> Self {
        let allows = arguments.get("allow_secret_values");
        Self::Shown { instead: (!allows.is_true() && !allows.is_unknown()).then_some(instead) }
    }
}

impl Document {
    pub fn into_desired(self, exposure: Exposure) -> Result<Desired, Problem> {
        let has_copy = crate::object::annotation_path(crate::object::LAST_APPLIED).get(&self.object).is_some();
        let object = canonical(self.object, self.syntax).map_err(|problem| problem.at(&self.place))?;
        if let Exposure::Shown { instead: Some(instead) } = exposure
            && Kind::of(&object).is(SECRET)
            && (object.get("data").is_some() || has_copy)
        {
            let detail = format!(
                "{} holds a Secret with values, and a plan prints that argument. Rename it to {instead}. \
                 If you have marked every value sensitive yourself, set allow_secret_values = true.",
                self.place,
            );
            return Err(Problem::new("Secret values would be shown", detail));
        }
        Ok(Desired::new(object, self.syntax, exposure == Exposure::Hidden))
    }
}

/// Gives the object its namespace, or takes away one that its kind cannot have. Returns its id, if that is known.
pub fn place(object: &mut Json, is_namespaced: Option<bool>, default: &Value) -> Option<ObjectId> {
    let namespace = Path::of(&["metadata", "namespace"]);
    if !is_namespaced? {
        namespace.remove(object);
    } else if meta(object, "namespace").is_empty() {
        namespace.set(object, if default.is_unknown() { UNKNOWN } else { default.text().unwrap_or("default") });
    }
    let id = ObjectId::of(object);
    (!id.name.is_empty() && id.name != UNKNOWN && id.namespace.as_deref() != Some(UNKNOWN)).then_some(id)
}

/// The object's kind, if that is known.
pub fn kind(object: &Json) -> Option<Kind> {
    [&object["apiVersion"], &object["kind"]]
        .iter()
        .all(|part| part.is_string() && *part != UNKNOWN)
        .then(|| Kind::of(object))
}

pub fn check_namespace(arguments: &Value) -> Result<(), Problem> {
    match arguments.get("namespace").text() {
        Some(name) if !crate::object::is_segment(name) => {
            Err(super::arguments::invalid("namespace is not a valid name. Correct it.".to_owned()))
        }
        _ => Ok(()),
    }
}

pub fn unnamed(place: &str) -> Problem {
    Problem::invalid_manifest(format!(
        "{place}: metadata.name is missing. Add it; only kube_manifest takes a generateName."
    ))
}
