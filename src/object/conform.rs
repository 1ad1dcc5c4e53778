//! Fits an object to the API's OpenAPI schema: types that HCL blurs, nulls that mean "not set", and repeated items.

use super::compare::scalar_text;
use super::pattern::Selector;
use super::{Json, Pattern, Step, Syntax, items, members, text, yaml};

/// Fits `object` to `document`, the OpenAPI v3 document of its group and version. Returns whether that describes it.
pub fn conform(object: &mut Json, document: &Json, syntax: Syntax) -> bool {
    let conformer = Conformer { schemas: &document["components"]["schemas"], syntax };
    conformer.root(object).is_some_and(|schema| conformer.fit(object, schema))
}

/// Whether an object of the same kind as `object` can have a place that `pattern` stands for. True if in doubt.
pub fn can_have(object: &Json, document: &Json, pattern: &Pattern) -> bool {
    let conformer = Conformer { schemas: &document["components"]["schemas"], syntax: Syntax::Yaml };
    let Some(mut schema) = conformer.root(object) else { return true };
    for selector in &pattern.0 {
        schema = conformer.resolve(schema);
        schema = match (selector, schema.get("properties"), schema.get("items")) {
            _ if schema["x-kubernetes-preserve-unknown-fields"] == true => return true,
            (Selector::Exact(Step::Key(name)), Some(fields), _) => match fields.get(name) {
                Some(field) => field,
                None => return false,
            },
            (Selector::Exact(Step::Key(_)), _, Some(_)) => return false,
            (_, _, Some(item)) => item,
            _ if schema["additionalProperties"].is_object() => &schema["additionalProperties"],
            _ => return schema["type"].as_str().is_none_or(|it| it == "object"),
        };
    }
    true
}

struct Conformer<'a> {
    schemas: &'a Json,
    syntax: Syntax,
}

impl<'a> Conformer<'a> {
    fn root(&self, object: &Json) -> Option<&'a Json> {
        let version = text(&object["apiVersion"]).rsplit('/').next().unwrap_or_default();
        let group = super::Kind::of(object).group;
        let describes = |it: &Json| it["kind"] == object["kind"] && it["version"] == version && it["group"] == group;
        let mut schemas = members(self.schemas).map(|(_, schema)| schema);
        schemas.find(|schema| items(&schema["x-kubernetes-group-version-kind"]).iter().any(describes))
    }

    fn resolve(&self, schema: &'a Json) -> &'a Json {
        let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
        reference.and_then(|it| it.rsplit('/').next()).map_or(schema, |name| &self.schemas[name])
    }

    /// Returns whether the value is to be kept.
    fn fit(&self, value: &mut Json, schema: &'a Json) -> bool {
        let schema = self.resolve(schema);
        match value {
            _ if !schema.is_object() => {}
            Json::Null => return schema["nullable"] == true,
            Json::Object(fields) => {
                fields.retain(|name, value| {
                    self.fit(value, schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]))
                });
            }
            Json::Array(listed) => {
                listed.retain_mut(|item| self.fit(item, &schema["items"]));
                // Server-side apply refuses a repeat where items have keys, though kubectl and the API take one.
                if matches!(text(&schema["x-kubernetes-list-type"]), "map" | "set")
                    || schema["x-kubernetes-patch-strategy"] == "merge"
                {
                    let mut seen = std::collections::HashSet::new();
                    listed.retain(|item| seen.insert(item.to_string()));
                }
            }
            _ if self.syntax == Syntax::Hcl => {
                if let Some(converted) = convert(value, schema) {
                    *value = converted;
                }
            }
            _ => {}
        }
        true
    }
}

fn convert(value: &Json, schema: &Json) -> Option<Json> {
    let written = scalar_text(value)?;
    let is_int_or_string = schema["format"] == "int-or-string" || schema["x-kubernetes-int-or-string"] == true;
    let integer = || written.parse::<i64>().ok().map(Json::from);
    match text(&schema["type"]) {
        _ if is_int_or_string => integer().or_else(|| Some(written.as_ref().into())),
        // A file mode with its leading zero is octal everywhere else, so that is not guessed at.
        "integer" if !written.starts_with('0') || written == "0" => integer(),
        "number" => integer().or_else(|| yaml::number(written.parse().ok()?)),
        "boolean" => written.parse::<bool>().ok().map(Json::from),
        "string" => Some(written.as_ref().into()),
        _ => None,
    }
}

pub fn has_null(value: &Json) -> bool {
    value.is_null() || members(value).any(|(_, it)| has_null(it)) || items(value).iter().any(has_null)
}

/// Takes out of `written` the null fields that [`conform`] has taken out of `conformed`.
pub fn drop_same_nulls(written: &mut Json, conformed: &Json) {
    match written {
        Json::Object(fields) => fields.retain(|name, value| {
            drop_same_nulls(value, &conformed[name]);
            !value.is_null() || conformed.get(name).is_some()
        }),
        Json::Array(listed) if listed.len() == items(conformed).len() => {
            listed.iter_mut().zip(items(conformed)).for_each(|(item, twin)| drop_same_nulls(item, twin))
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_take_the_declared_type_and_nulls_stay_only_where_allowed() {
        let properties = json!({
            "count": {"type": "integer"}, "mode": {"type": "integer"}, "port": {"allOf": [{"$ref": "#/components/schemas/Port"}]},
            "labels": {"additionalProperties": {"type": "string"}}, "unset": {"type": "string"},
            "nullable": {"type": "string", "nullable": true}, "values": {"type": "object"},
        });
        let kind = json!([{"group": "zoo.example", "version": "v1", "kind": "K"}]);
        let document = json!({"components": {"schemas": {"K": {"x-kubernetes-group-version-kind": kind, "properties": properties}, "Port": {"format": "int-or-string"}}}});
        let with = |mut fields: Json| {
            json_patch::merge(&mut fields, &json!({"apiVersion": "zoo.example/v1", "kind": "K", "mode": "0644"}));
            fields
        };
        let mut object = with(
            json!({"count": "2", "port": "80", "labels": {"a": true}, "unset": null, "nullable": null, "values": {"a": null}}),
        );
        conform(&mut object, &document, Syntax::Hcl);
        assert_eq!(
            object,
            with(json!({"count": 2, "port": 80, "labels": {"a": "true"}, "nullable": null, "values": {"a": null}}))
        );
    }
}
