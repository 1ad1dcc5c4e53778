//! Secrets and ConfigMaps.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};

use super::defaults::ROOT;
use super::readiness::{Progress, pending_unless};
use super::{Data, Held, Immutable, Patterns, Rules, Stage, Turnover, rules};
use crate::object::compare::scalar_text;
use crate::object::placeholder::{UNKNOWN, is_placeholder};
use crate::object::{Fields, Json, Path, Problem, Syntax, annotation_path, members, text};

pub const TOKEN_TYPE: &str = "kubernetes.io/service-account-token";

/// A shorter part of a Secret's value, such as a user's or a host's name, may well be an annotation by right.
const MIN_TOKEN_LENGTH: usize = 32;

pub const KINDS: &[Rules] = &[
    Rules {
        stage: Stage::Dependent,
        is_secret: true,
        normalise: fold_string_data,
        defaults: &[(ROOT, "type", "Opaque")],
        generated: places_of_values,
        unconfigured_data: Some(Data {
            what: "values that are pinned or ignored, and exist nowhere else",
            held: Held::Always,
            rescue: "Undo the change, or make it in another Secret.",
        }),
        alias: |pattern| pattern.rerooted("stringData", "data"),
        immutable: |secret| {
            Immutable::paths(if is_immutable(secret) { &["type", "data", "immutable"] } else { &["type"] })
        },
        frozen,
        ..Rules::namespaced::<Secret>()
    },
    Rules {
        immutable: |map| Immutable::paths(if is_immutable(map) { &["data", "binaryData", "immutable"] } else { &[] }),
        frozen,
        turnover: Turnover::Frequent,
        ..Rules::namespaced::<ConfigMap>()
    },
];

fn is_immutable(live: Option<&Json>) -> bool {
    live.is_some_and(|it| it["immutable"] == true)
}

fn frozen(live: Option<&Json>) -> Patterns {
    if is_immutable(live) { &["data", "binaryData"] } else { &[] }
}

/// Whether a ServiceAccount's token Secret has been filled in.
pub fn token_progress(secret: &Json) -> Progress {
    pending_unless(secret["type"] != TOKEN_TYPE || secret["data"]["token"].is_string(), || {
        "it has no token; check that its ServiceAccount exists".into()
    })
}

/// A Secret's values, encoded and plain. Any other kind has none.
pub fn secret_values(object: &Json) -> Vec<String> {
    let spellings = |encoded: &str| {
        [Some(encoded.to_owned()), STANDARD.decode(encoded).ok().map(|it| String::from_utf8_lossy(&it).into_owned())]
    };
    let data = if rules(object).is_secret { &object["data"] } else { &Json::Null };
    members(data).flat_map(|(_, value)| spellings(text(value))).flatten().collect()
}

/// Finds a Secret's values and their copies. Deployment tools keep one in an annotation, some of them compressed.
pub fn places_of_values(secret: &Json) -> Vec<Path> {
    let secrets = secret_values(secret);
    let is_copy = |name: &str, text: &str| {
        let copy = serde_json::from_str::<Json>(text).unwrap_or_default();
        let overlaps = |value: &String| {
            value.len() >= 8 && text.len() > value.len() && text.contains(value.as_str())
                || text.len() >= MIN_TOKEN_LENGTH && value.contains(text)
        };
        name.contains("applied")
            || copy.get("data").or(copy.get("stringData")).is_some()
            || secrets.iter().any(overlaps)
    };
    let copies = members(&secret["metadata"]["annotations"]).filter(|(name, value)| is_copy(name, text(value)));
    copies.map(|(name, _)| annotation_path(name)).chain([Path::of(&["data"])]).collect()
}

/// Moves `stringData` into `data`, since the server never removes a key that it received as `stringData`.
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

/// Spells base64 as the server does, without the line breaks that `base64` puts in long values.
pub fn respell_base64(text: &str) -> Option<String> {
    STANDARD.decode(text.replace(['\r', '\n'], "")).ok().map(|bytes| STANDARD.encode(bytes))
}
