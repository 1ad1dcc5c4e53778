//! The one form in which an object is sent and compared, whatever its spelling.

use super::pod;
use crate::object::compare::scalar_text;
use crate::object::placeholder::UNKNOWN;
use crate::object::{
    Fields, HANDOVER, Json, Kind, LAST_APPLIED, OWNER, Path, Problem, Syntax, annotation_path, is_api_version,
    is_segment,
};

pub const SERVER_METADATA: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
];

/// Checks what identifies an object, and brings it into its kind's normal form.
pub fn canonical(mut object: Json, syntax: Syntax) -> Result<Json, Problem> {
    if object == UNKNOWN {
        return Ok(object);
    }
    check_identity(&mut object, syntax)?;
    let kind = Kind::of(&object);
    Path::of(&["status"]).remove(&mut object);
    clean_metadata(&mut object);
    // In a custom resource a null may be a value. Its schema tells, if the server objects.
    if !kind.is_custom() {
        drop_nulls(&mut object);
        pod::resolve_account_alias(&mut object);
        // Where these are immutable, the server takes an empty one for a change from none.
        for path in ["parameters", "data", "binaryData"].map(|name| Path::of(&[name])) {
            if path.get(&object).and_then(Json::as_object).is_some_and(Fields::is_empty) {
                path.remove(&mut object);
            }
        }
    }
    (kind.rules().normalise)(&mut object, syntax)?;
    Ok(object)
}

fn check_identity(object: &mut Json, syntax: Syntax) -> Result<(), Problem> {
    if !object.is_object() {
        return Err(Problem::invalid_manifest(
            "This is not a Kubernetes object. Give a mapping with apiVersion, kind and metadata.",
        ));
    }
    let is_generated =
        object["metadata"]["name"].as_str().is_none_or(str::is_empty) && object["metadata"]["generateName"].is_string();
    for keys in [&["apiVersion"][..], &["kind"], &["metadata", "name"], &["metadata", "namespace"]] {
        let path = Path::of(keys);
        let is_optional = keys.ends_with(&["namespace"]) || keys.ends_with(&["name"]) && is_generated;
        let value = path.get(object).unwrap_or(&Json::Null);
        let fault = match scalar_text(value).map(|it| it.into_owned()) {
            _ if path.parent().get(object).is_some_and(|it| it == UNKNOWN) => continue,
            _ if value.is_null() || value == "" => {
                path.remove(object);
                if is_optional { continue } else { "is missing. Add it" }
            }
            Some(text) if value.is_string() || syntax == Syntax::Hcl => {
                let is_valid = if keys == ["apiVersion"] { is_api_version(&text) } else { is_segment(&text) };
                path.set(object, text);
                if is_valid {
                    continue;
                } else {
                    "is not a valid name: it is . or .., or holds a % or a misplaced /. Correct it"
                }
            }
            _ => "must be a string. Quote it",
        };
        return Err(Problem::invalid_manifest(format!("{path} {fault}.")));
    }
    match &object["metadata"]["annotations"] {
        Json::Null | Json::Object(_) => Ok(()),
        other if other == UNKNOWN => Ok(()),
        _ => Err(Problem::invalid_manifest("metadata.annotations must be a mapping. Correct it.")),
    }
}

fn clean_metadata(object: &mut Json) {
    for name in [OWNER, HANDOVER, LAST_APPLIED] {
        annotation_path(name).remove(object);
    }
    if let Some(metadata) = object.get_mut("metadata") {
        drop_nulls(metadata);
        if let Json::Object(fields) = metadata {
            fields.retain(|name, value| {
                !SERVER_METADATA.contains(&name.as_str()) && !value.as_object().is_some_and(Fields::is_empty)
            });
        }
    }
}

fn drop_nulls(value: &mut Json) {
    match value {
        Json::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            // In a CustomResourceDefinition these hold values of the custom kind, where null may be one.
            let is_literal = |name: &str, value: &Json| name == "enum" && value.is_array();
            fields.iter_mut().filter(|(name, value)| !is_literal(name, value)).for_each(|(_, value)| drop_nulls(value));
        }
        Json::Array(items) => {
            items.retain(|item| !item.is_null());
            items.iter_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn secret(more: Json) -> Result<Json, Problem> {
        let mut object = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}});
        json_patch::merge(&mut object, &more);
        canonical(object, Syntax::Yaml)
    }

    #[test]
    fn string_data_wins_and_is_not_sent() {
        let folded = secret(json!({"data": {"a": "b2xk", "b": "a2\nVwdA=="}, "stringData": {"a": "new"}})).unwrap();
        assert_eq!(folded["data"], json!({"a": "bmV3", "b": "a2VwdA=="}));
        assert!(folded.get("stringData").is_none());
        assert_eq!(canonical(folded.clone(), Syntax::Yaml), Ok(folded));
    }

    #[test]
    fn mistakes_name_the_field_and_not_the_value() {
        let cases = [
            (json!({"data": {"pin": "hunter2!"}}), "data.pin"),
            (json!({"stringData": {"pin": 1234}}), "stringData.pin"),
            (json!({"metadata": {"name": "../hunter2"}}), "metadata.name"),
            (json!({"metadata": "hunter2"}), "metadata.name"),
            (json!({"kind": null}), "kind"),
        ];
        for (more, field) in cases {
            let detail = secret(more).unwrap_err().detail;
            assert!(detail.contains(field) && !detail.contains("hunter2") && !detail.contains("1234"), "{detail}");
        }
    }

    #[test]
    fn only_a_custom_resource_keeps_its_nulls() {
        let object = |api_version: &str| json!({"apiVersion": api_version, "kind": "K", "metadata": {"name": "k", "uid": "u", "labels": null}, "spec": {"a": null}, "status": {}});
        let expected = |api_version: &str, spec: Json| json!({"apiVersion": api_version, "kind": "K", "metadata": {"name": "k"}, "spec": spec});
        assert_eq!(canonical(object("apps/v1"), Syntax::Yaml), Ok(expected("apps/v1", json!({}))));
        assert_eq!(
            canonical(object("zoo.example/v1"), Syntax::Yaml),
            Ok(expected("zoo.example/v1", json!({"a": null})))
        );
    }
}
