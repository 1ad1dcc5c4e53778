//! `kube_deployment`: the blocks of `kubernetes_deployment_v1`, extended to every settable field.

use std::sync::LazyLock;

use super::peers;
use super::single::{Adapter, Inputs, Moved};
use super::typed::Structure;
use crate::engine::Desired;
use crate::object::canonical::{Syntax, canonical};
use crate::object::readiness::Goal;
use crate::object::{Json, Path, Problem, defaults, extract};
use crate::terraform::{Block, Role, Step, Type, Value};

const KIND: (&str, &str) = ("apps/v1", "Deployment");

pub static STRUCTURE: LazyLock<Structure> =
    LazyLock::new(|| Structure::of::<k8s_openapi::api::apps::v1::Deployment>(&[]));

pub struct Deployment;

impl Adapter for Deployment {
    const NAME: &str = "kube_deployment";
    const KIND: Option<(&str, &str)> = Some(KIND);
    const WAIT: Option<(&str, Goal)> = Some(("wait_for_rollout", Goal::Rollout));

    fn block() -> Block {
        STRUCTURE.block("A Deployment. What is not set is not sent.").with(
            "wait_for_rollout",
            Type::Bool,
            Role::OptionalComputed,
            "Waits until every pod is updated and available. Default true.",
        )
    }

    fn desired(&self, inputs: &Inputs) -> Result<Option<Desired>, Problem> {
        let object = canonical(STRUCTURE.to_object(inputs.arguments, KIND)?, Syntax::Yaml)?;
        Ok(Some(Desired::new(object, Syntax::Yaml, false)))
    }

    fn locate(&self, arguments: &Value, path: &Path) -> Vec<Step> {
        STRUCTURE.locate(arguments, path)
    }

    fn mirror(&self, state: &mut Value, path: &Path, live: Option<&Json>) {
        STRUCTURE.mirror(state, path, live);
    }

    fn arguments(&self, object: &Json) -> Value {
        STRUCTURE.to_arguments(object)
    }

    fn convert_peer(&self, type_name: &str, state_json: &[u8]) -> Option<Result<Moved, Problem>> {
        let kind = peers::kind_of_typed(type_name).filter(|it| it.kind == KIND.1)?;
        Some(peers::decode(state_json, &Self::block().implied_type()).and_then(|state| {
            // That state has a value for every argument, set or not. What nobody set must stay on the object, unclaimed.
            let mut object = STRUCTURE.to_object(&state, KIND)?;
            extract::drop_bookkeeping(&mut object);
            defaults::strip_unset(&mut object);
            let mut arguments = self.arguments(&canonical(object, Syntax::Yaml)?);
            arguments.set("wait_for_rollout", (*state.get("wait_for_rollout") == false.into()).then_some(false));
            peers::typed_identity(kind, arguments, state_json)
        }))
    }
}
