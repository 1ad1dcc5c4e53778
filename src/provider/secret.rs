//! `kube_secret`: the arguments of `kubernetes_secret_v1`, and `string_data`.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use super::arguments::{drifted, invalid};
use super::json::to_json;
use super::peers;
use super::single::{Adapter, Inputs, Moved, Parts, Sources};
use super::typed::Structure;
use super::withheld::is_pinned;
use crate::engine::Desired;
use crate::object::canonical::{Syntax, canonical, respell_base64};
use crate::object::placeholder::{KEPT, UNKNOWN};
use crate::object::readiness::Goal;
use crate::object::{Fields, Json, OWNER, Path, Problem, annotation_path, defaults, extract, members};
use crate::terraform::{Block, Role, Step, Type, Value};

/// Each argument that supplies keys, and the API field whose encoding it has.
const MAPS: [(&str, &str); 5] = [
    ("string_data", "stringData"),
    ("data", "stringData"),
    ("data_wo", "stringData"),
    ("binary_data", "data"),
    ("binary_data_wo", "data"),
];
const STORED_MAPS: [&str; 2] = ["data", "binary_data"];
const TOKEN_TYPE: &str = "kubernetes.io/service-account-token";

static STRUCTURE: LazyLock<Structure> =
    LazyLock::new(|| Structure::of::<k8s_openapi::api::core::v1::Secret>(&["data", "stringData"]));

pub struct Secret;

/// The keys and values that the argument `name` supplies. None if it is unknown.
fn entries<'a>(inputs: &'a Inputs, name: &str) -> Option<Vec<(&'a str, Json)>> {
    let Inputs { arguments, prior, private, withheld } = inputs;
    let keys_of = |name: &str| private.sources.get(name).into_iter().flatten().map(String::as_str);
    let earlier: BTreeSet<&str> = keys_of(name).collect();
    if withheld.contains(name) {
        // An argument that is new may be another under a new name.
        let is_heir = earlier.is_empty()
            && withheld.iter().find(|it| !private.sources.contains_key(*it)).is_some_and(|first| first == name);
        let left = MAPS
            .into_iter()
            .filter(|(other, _)| is_heir && arguments.get(other).is_null() && !withheld.contains(*other));
        let is_given = |key: &&str| MAPS.iter().any(|(other, _)| !arguments.get(other).get(key).is_null());
        let keys = earlier.into_iter().chain(left.flat_map(|(other, _)| keys_of(other)));
        return Some(keys.filter(|key| !is_given(key)).map(|key| (key, KEPT.into())).collect());
    }
    let has_drifted = |path: Path| {
        path == annotation_path(OWNER)
            || path.parent() == Path::of(&["data"]) && path.last_key().is_some_and(|key| earlier.contains(key))
    };
    let is_pinned = is_pinned(arguments, prior, name) && !drifted(prior, "").into_iter().any(has_drifted);
    let was_ours = |key: &str| earlier.contains(key);
    // Until a refresh has seen the object, it may have any key.
    let was_found = |key: &str| {
        !private.memo.is_claimed() && (private.memo.record.is_none() || !prior.get("keys").get(key).is_null())
    };
    let entry = |(key, value): (&'a str, &Value)| match value {
        // The refresh blanks a stored value that has drifted. If it is still blank, `lifecycle.ignore_changes` accepts that.
        Value::Null => {
            (was_ours(key) && prior.get(name).child(&key.into()) == Some(&Value::Null)).then(|| (key, KEPT.into()))
        }
        _ if is_pinned && (was_ours(key) || was_found(key)) => Some((key, KEPT.into())),
        _ => Some((key, to_json(value))),
    };
    (!arguments.get(name).is_unknown()).then(|| arguments.get(name).entries().filter_map(entry).collect())
}

impl Adapter for Secret {
    const NAME: &str = "kube_secret";
    const KIND: Option<(&str, &str)> = Some(("v1", "Secret"));
    const PARTS: Option<&str> = Some("keys");
    const WAIT: Option<(&str, Goal)> = Some(("wait_for_service_account_token", Goal::ServiceAccountToken));

    fn block() -> Block {
        let map = || Type::map(Type::String);
        let pin = |block: Block, name: &str| {
            block.optional(
                &format!("{name}_revision"),
                Type::Number,
                &format!("Pins the values of `{name}`: they are written only when this changes or they drift."),
            )
        };
        let block = STRUCTURE
            .block("A Secret. A key may come from only one of the five maps.")
            .write_only("string_data", map(), "Plain-text values. Never shown, never in state, and still tracked.")
            .write_only("data_wo", map(), "Another name for `string_data`.")
            .write_only("binary_data_wo", map(), "Base64 values. Never shown, never in state, and still tracked.")
            .optional("data", map(), "Plain-text values that are kept in state.")
            .sensitive()
            .optional("binary_data", map(), "Base64 values that are kept in state.")
            .sensitive()
            .with(
                "wait_for_service_account_token",
                Type::Bool,
                Role::OptionalComputed,
                "Waits for the token of a service account token Secret. Default true.",
            )
            .computed("keys", map(), "A keyed digest of each value, so that the plan names the keys that change.");
        ["string_data", "data_wo", "binary_data_wo"].into_iter().fold(block, pin)
    }

    fn desired(&self, inputs: &Inputs) -> Result<Option<Desired>, Problem> {
        let mut object = STRUCTURE.to_object(inputs.arguments, ("v1", "Secret"))?;
        let mut given = HashMap::new();
        let mut fields = HashMap::from([("data", Some(Fields::new())), ("stringData", Some(Fields::new()))]);
        for (name, field) in MAPS {
            let Some(entries) = entries(inputs, name) else {
                fields.insert(field, None);
                continue;
            };
            for (key, value) in entries {
                if let Some(other) = given.insert(key, name) {
                    return Err(invalid(format!("The key {key:?} is in both {other} and {name}. Keep one.")));
                }
                if field == "data"
                    && value != KEPT
                    && value != UNKNOWN
                    && value.as_str().and_then(respell_base64).is_none()
                {
                    return Err(invalid(format!(
                        "{name}[{key:?}] is not valid base64. Encode it, or give it in string_data."
                    )));
                }
                fields
                    .get_mut(field)
                    .into_iter()
                    .flatten()
                    .for_each(|fields| drop(fields.insert(key.to_owned(), value.clone())));
            }
        }
        for (field, entries) in fields {
            object[field] = entries.map_or(UNKNOWN.into(), Json::from);
        }
        // hashicorp/kubernetes has the cluster's keys in `data` even where the configuration sets none.
        let is_silent =
            !inputs.private.memo.is_claimed() && MAPS.iter().all(|(name, _)| inputs.arguments.get(name).is_null());
        let released = is_silent.then(|| Path::of(&["data"]).into()).into_iter().collect();
        Ok(Some(Desired { released, ..Desired::new(canonical(object, Syntax::Yaml)?, Syntax::Yaml, true) }))
    }

    fn sources(&self, inputs: &Inputs) -> Sources {
        let keys =
            |name: &str| entries(inputs, name).into_iter().flatten().map(|(key, _)| key.to_owned()).collect::<Vec<_>>();
        MAPS.into_iter().map(|(name, _)| (name.to_owned(), keys(name))).filter(|(_, keys)| !keys.is_empty()).collect()
    }

    fn parts<'a>(&self, desired: &'a Desired) -> Parts<'a> {
        match &desired.object["data"] {
            data if data == UNKNOWN => Parts::Unknown,
            data => {
                Parts::Known(members(data).map(|(key, value)| (key.clone(), Path::of(&["data", key]), value)).collect())
            }
        }
    }

    fn blank_parts<'a>(&self, arguments: &'a Value) -> Vec<&'a str> {
        MAPS.iter()
            .flat_map(|(name, _)| arguments.get(name).entries())
            .filter(|(_, value)| value.is_null())
            .map(|(key, _)| key)
            .collect()
    }

    fn locate(&self, arguments: &Value, path: &Path) -> Vec<Step> {
        match path.last_key().filter(|_| path.is_within(&Path::of(&["data"]))) {
            Some(_) => vec!["keys".into()],
            None => STRUCTURE.locate(arguments, path),
        }
    }

    fn mirror(&self, state: &mut Value, path: &Path, live: Option<&Json>) {
        let Some(key) = path.last_key().filter(|_| path.parent() == Path::of(&["data"])) else {
            return STRUCTURE.mirror(state, path, live);
        };
        for name in STORED_MAPS {
            state.at_mut(&[name.into(), key.into()]).into_iter().for_each(|value| *value = Value::Null);
        }
    }

    fn arguments(&self, object: &Json) -> Value {
        STRUCTURE.to_arguments(object)
    }

    fn convert_peer(&self, type_name: &str, state_json: &[u8]) -> Option<Result<Moved, Problem>> {
        let kind = peers::kind_of_typed(type_name).filter(|it| it.kind == "Secret")?;
        Some(peers::decode(state_json, &Self::block().implied_type()).and_then(|state| {
            let mut object = STRUCTURE.to_object(&state, ("v1", "Secret"))?;
            extract::drop_bookkeeping(&mut object);
            defaults::strip_unset(&mut object);
            let mut arguments = self.arguments(&object);
            let is_filled_by_cluster =
                |key: &str| object["type"] == TOKEN_TYPE && matches!(key, "token" | "ca.crt" | "namespace");
            let is_plain = |key: &str| !is_filled_by_cluster(key) && state.get("binary_data").get(key).is_null();
            let plain: Value = state
                .get("data")
                .entries()
                .filter(|(key, _)| is_plain(key))
                .map(|(key, value)| (key, value.clone()))
                .collect();
            for (name, map) in [("data", plain), ("binary_data", state.get("binary_data").clone())] {
                arguments.set(name, map.entries().next().is_some().then(|| map.clone()));
            }
            for name in ["data_wo_revision", "binary_data_wo_revision"] {
                arguments.set(name, Some(state.get(name).clone()).filter(|revision| *revision != 0.into()));
            }
            peers::typed_identity(kind, arguments, state_json)
        }))
    }
}
