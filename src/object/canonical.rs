//! The one form in which an object is sent and compared, whatever its spelling.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::compare::scalar_text;
use super::id::{is_api_version, is_segment};
use super::kinds::{CLUSTER_ROLE, CRD, SECRET};
use super::placeholder::{UNKNOWN, is_placeholder};
use super::{Fields, HANDOVER, Json, Kind, LAST_APPLIED, OWNER, Path, Problem, annotation_path, pod};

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

/// The language that an object was written in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    /// Types are as written.
    Yaml,
    /// Numbers, booleans and strings convert to the type that the API declares.
    Hcl,
}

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
    match kind.parts() {
        SECRET => fold_string_data(&mut object, syntax)?,
        // A controller fills these in, and sending any would wipe them.
        CLUSTER_ROLE if object.get("aggregationRule").is_some() => drop(Path::of(&["rules"]).remove(&mut object)),
        CRD => {}
        _ => pod::canonical(&mut object)?,
    }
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

/// The server never removes a key that it received as `stringData`, so that is not sent.
fn fold_string_data(secret: &mut Json, syntax: Syntax) -> Result<(), Problem> {
    let mut data = Fields::new();
    let mut is_unknown = false;
    for field in ["data", "stringData"] {
        let path = Path::of(&[field]);
        let invalid = |path: &Path, fault: &str| Problem::invalid_manifest(format!("The Secret's {path} {fault}."));
        let entries = match path.remove(secret) {
            None => continue,
            Some(Json::Object(entries)) => entries,
            Some(other) if other == UNKNOWN => {
                is_unknown = true;
                continue;
            }
            Some(_) => return Err(invalid(&path, "must be a mapping of keys to strings")),
        };
        for (key, value) in entries {
            let text = scalar_text(&value).filter(|_| value.is_string() || syntax == Syntax::Hcl);
            let text = text.ok_or_else(|| invalid(&path.key(&key), "must be a string. Quote it"))?;
            let encoded = match field {
                _ if is_placeholder(&value) => text.into_owned(),
                "data" => respell_base64(&text).ok_or_else(|| {
                    invalid(&path.key(&key), "is not valid base64. Encode it, or give it as plain text")
                })?,
                _ => STANDARD.encode(text.as_bytes()),
            };
            data.insert(key, encoded.into());
        }
    }
    if is_unknown {
        Path::of(&["data"]).set(secret, UNKNOWN);
    } else if !data.is_empty() {
        Path::of(&["data"]).set(secret, data);
    }
    Ok(())
}

/// The server skips line breaks, which `base64` puts in long values.
pub fn respell_base64(text: &str) -> Option<String> {
    STANDARD.decode(text.replace(['\r', '\n'], "")).ok().map(|bytes| STANDARD.encode(bytes))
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
