//! The typed resources: one row for each kind, and one adapter for all of them.

use std::sync::LazyLock;

use k8s_openapi::Resource;
use k8s_openapi::api::apps::v1::Deployment;
use schemars::JsonSchema;

use super::Structure;
use crate::engine::{Desired, Exposure, Hold};
use crate::kinds::canonical::canonical;
use crate::kinds::readiness::Goal;
use crate::kinds::{Api, defaults, extract, kind_of};
use crate::object::{Json, Kind, Path, Problem, Syntax};
use crate::provider::managed::Inputs;
use crate::provider::peers;
use crate::provider::single::{Adapter, Moved};
use crate::terraform::{Block, Role, Step, Type, Value};

/// A typed resource, with the blocks of its namesake in hashicorp/kubernetes, extended to every settable field.
pub struct Typed {
    name: &'static str,
    description: &'static str,
    kind: fn() -> Kind,
    pub structure: LazyLock<Structure>,
    /// An argument that is true by default, its description, and the wait that it stands for.
    wait: Option<(&'static str, &'static str, Goal)>,
}

/// Every kind whose arguments are just its fields. The kind must have rules in `kinds`.
pub fn table() -> [Typed; 1] {
    [Typed::of::<Deployment>("kube_deployment", "A Deployment. What is not set is not sent.").waiting(
        "wait_for_rollout",
        "Waits until every pod is updated and available. Default true.",
        Goal::Rollout,
    )]
}

impl Typed {
    pub fn of<R: Resource + JsonSchema>(name: &'static str, description: &'static str) -> Self {
        Self { name, description, kind: kind_of::<R>, structure: LazyLock::new(Structure::of::<R>), wait: None }
    }

    pub fn waiting(self, argument: &'static str, description: &'static str, goal: Goal) -> Self {
        Self { wait: Some((argument, description, goal)), ..self }
    }

    /// The object that the blocks describe, not yet in canonical form.
    pub fn object(&self, arguments: &Value) -> Result<Json, Problem> {
        self.structure.to_object(arguments, self.api().map(|api| (api.api_version, api.kind)).unwrap_or_default())
    }

    /// Converts the state of hashicorp/kubernetes, read as of type `of`. `complete` adds what is not among the blocks.
    pub fn convert(
        &self,
        type_name: &str,
        state_json: &[u8],
        of: &Type,
        complete: impl Fn(&mut Value, &Value),
    ) -> Option<Result<Moved, Problem>> {
        let api = peers::kind_of_typed(type_name).filter(|it| it.kind() == (self.kind)())?;
        Some(peers::decode(state_json, of).and_then(|state| {
            // That state has a value for every argument, set or not. What nobody set must stay on the object, unclaimed.
            let mut object = self.object(&state)?;
            extract::drop_bookkeeping(&mut object);
            defaults::strip_unset(&mut object);
            let mut arguments = self.arguments(&canonical(object, Syntax::Yaml)?);
            complete(&mut arguments, &state);
            peers::typed_identity(api, arguments, state_json)
        }))
    }
}

impl Adapter for Typed {
    fn name(&self) -> &'static str {
        self.name
    }

    fn api(&self) -> Option<Api> {
        (self.kind)().rules().api
    }

    fn default_wait(&self) -> Option<(&'static str, Goal)> {
        self.wait.clone().map(|(name, _, goal)| (name, goal))
    }

    fn block(&self) -> Block {
        let with_wait = |block: Block, (name, description, _): &(&str, &str, Goal)| {
            block.with(name, Type::Bool, Role::OptionalComputed, description)
        };
        self.wait.iter().fold(self.structure.block(self.description), with_wait)
    }

    fn desired(&self, inputs: &Inputs) -> Result<Option<Desired>, Problem> {
        let desired =
            Desired::new(canonical(self.object(inputs.arguments)?, Syntax::Yaml)?, Syntax::Yaml, Exposure::Shown);
        Ok(Some(Desired { hold: if inputs.is_as_before { Hold::AsInState } else { Hold::Free }, ..desired }))
    }

    fn locate(&self, arguments: &Value, path: &Path) -> Vec<Step> {
        self.structure.locate(arguments, path)
    }

    fn mirror(&self, state: &mut Value, path: &Path, live: Option<&Json>) {
        self.structure.mirror(state, path, live);
    }

    fn arguments(&self, object: &Json) -> Value {
        self.structure.to_arguments(object)
    }

    fn convert_peer(&self, type_name: &str, state_json: &[u8]) -> Option<Result<Moved, Problem>> {
        self.convert(type_name, state_json, &self.block().implied_type(), |arguments, state| {
            self.wait
                .iter()
                .for_each(|(name, ..)| arguments.set(name, (*state.get(name) == false.into()).then_some(false)));
        })
    }
}
