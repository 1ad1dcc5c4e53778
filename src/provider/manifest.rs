//! `kube_manifest`: any one object.

use super::input::{self, Exposure};
use super::json::{to_dynamic, typed};
use super::peers;
use super::single::{Adapter, Inputs, Moved, Parts, Sources};
use super::withheld::{is_pinned, keep_undrifted_data};
use crate::engine::Desired;
use crate::object::compare::scalar_text;
use crate::object::outline::outline;
use crate::object::placeholder::has_unknown;
use crate::object::{self, Json, Path, Problem};
use crate::terraform::{Block, Role, Step, Type, Value};

const INPUTS: [&str; 3] = ["manifest", "yaml_body", "manifest_wo"];

pub struct Manifest;

fn steps(path: &Path) -> Vec<Step> {
    let step = |step: &object::Step| match step {
        object::Step::Key(name) => Step::Name(name.clone()),
        object::Step::Index(index) => Step::Index(*index),
    };
    ["manifest".into()].into_iter().chain(path.0.iter().map(step)).collect()
}

impl Adapter for Manifest {
    const NAME: &str = "kube_manifest";
    const KIND: Option<(&str, &str)> = None;
    const PARTS: Option<&str> = Some("fields");

    fn block() -> Block {
        Block::new("Any one Kubernetes object. Set exactly one of `manifest`, `yaml_body` and `manifest_wo`.")
            .optional(
                "manifest",
                Type::Dynamic,
                "The object, in HCL or as YAML or JSON text. Shown in the plan and kept in state.",
            )
            .optional(
                "yaml_body",
                Type::String,
                "The object as YAML or JSON text. Hidden in the plan and kept in state.",
            )
            .sensitive()
            .write_only(
                "manifest_wo",
                Type::Dynamic,
                "The object, in HCL or as text. May be ephemeral. Neither shown nor kept in state.",
            )
            .optional(
                "manifest_wo_revision",
                Type::Number,
                "Pins `manifest_wo`: it is written only when this changes or the object drifts.",
            )
            .optional(
                "allow_secret_values",
                Type::Bool,
                "Lets `manifest` hold a Secret's values. Mark each of them sensitive yourself.",
            )
            .with(
                "namespace",
                Type::String,
                Role::OptionalComputed,
                "The namespace for an object that names none. Default `default`. If unset, reads as the object's.",
            )
            .computed(
                "fields",
                Type::map(Type::String),
                "For a hidden input, a keyed digest of each path, so that the plan names those that change.",
            )
    }

    fn validate(&self, config: &Value) -> Result<(), Problem> {
        let given: Vec<_> = INPUTS.into_iter().filter(|name| !config.get(name).is_null()).collect();
        if given.is_empty() || given.iter().filter(|name| !config.get(name).is_unknown()).count() > 1 {
            let found =
                if given.is_empty() { "none is set".to_owned() } else { format!("{} are set", given.join(" and ")) };
            return Err(super::arguments::invalid(format!(
                "Set exactly one of manifest, yaml_body and manifest_wo; {found}."
            )));
        }
        Ok(())
    }

    fn desired(&self, inputs: &Inputs) -> Result<Option<Desired>, Problem> {
        let Inputs { arguments, prior, private, .. } = inputs;
        let Some(name) = INPUTS.into_iter().find(|name| !arguments.get(name).is_null()) else { return Ok(None) };
        let is_unmoved = arguments.get("namespace").is_null() || arguments.get("namespace") == prior.get("namespace");
        let is_pinned = name == "manifest_wo" && is_pinned(arguments, prior, name) && is_unmoved;
        if is_pinned && !private.memo.is_pending {
            return Ok(None);
        }
        let exposure = if name == "manifest" {
            Exposure::shown(arguments, "manifest_wo (or yaml_body, for text)")
        } else {
            Exposure::Hidden
        };
        match <[_; 1]>::try_from(input::one_or_many(arguments.get(name), name)?) {
            Ok([document]) => {
                let mut desired = document.into_desired(exposure)?;
                if is_pinned {
                    keep_undrifted_data(&mut desired, &super::arguments::drifted(prior, ""));
                }
                Ok(Some(desired))
            }
            Err(all) if all.is_empty() => {
                Err(Problem::invalid_manifest(format!("{name} holds no object. Give it one.")))
            }
            Err(all) => Err(Problem::invalid_manifest(format!(
                "{name} holds {} objects, the second at {}. For more than one, use kube_bundle, or for_each over provider::kube::decode.",
                all.len(),
                all[1].place,
            ))),
        }
    }

    fn sources(&self, inputs: &Inputs) -> Sources {
        let is_write_only =
            INPUTS[..2].iter().all(|name| inputs.arguments.get(name).is_null()) && inputs.private.memo.is_claimed();
        is_write_only.then(|| ("manifest_wo".to_owned(), Vec::new())).into_iter().collect()
    }

    fn parts<'a>(&self, desired: &'a Desired) -> Parts<'a> {
        match desired {
            Desired { is_hidden: false, .. } => Parts::Shown,
            Desired { object, .. } if has_unknown(object) => Parts::Unknown,
            Desired { object, .. } => {
                Parts::Known(outline(object).into_iter().map(|(path, value)| (path.to_string(), path, value)).collect())
            }
        }
    }

    fn locate(&self, arguments: &Value, path: &Path) -> Vec<Step> {
        arguments.existing_part(steps(path))
    }

    fn mirror(&self, state: &mut Value, path: &Path, live: Option<&Json>) {
        let Some((place, live)) = state.at_mut(&steps(path)).zip(live) else { return };
        // The value keeps its type, which is part of the attribute's.
        match (&*place, typed(live).1) {
            (Value::String(_), _) => *place = scalar_text(live).unwrap_or_default().as_ref().into(),
            (Value::Number(_), value @ Value::Number(_)) | (Value::Bool(_), value @ Value::Bool(_)) => *place = value,
            _ => {}
        }
    }

    fn arguments(&self, object: &Json) -> Value {
        Value::object([("manifest", to_dynamic(object))])
    }

    fn convert_peer(&self, type_name: &str, state_json: &[u8]) -> Option<Result<Moved, Problem>> {
        match type_name {
            "kubernetes_manifest" => Some(peers::from_kubernetes_manifest(state_json)),
            "kubectl_manifest" => Some(peers::from_kubectl_manifest(state_json)),
            _ => peers::kind_of_typed(type_name).map(|kind| peers::from_typed(kind, state_json)),
        }
    }
}
