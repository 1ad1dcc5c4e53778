//! The lifecycle of a resource that is one object. An [`Adapter`] supplies only the translation of its arguments.

mod apply;
mod import;
mod plan;
mod read;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::withheld::Witness;
use super::{arguments, input};
use crate::engine::{Desired, Engine, Memo, Options, Tracked, Wait};
use crate::object::readiness::Goal;
use crate::object::{Json, Kind, ObjectId, Path, Problem};
use crate::terraform::{
    Block, Catalog, Change, Diagnostic, Diagnostics, Instance, Listing, Plan, PlanRequest, Resource, Schema, Step,
    Type, Value,
};

/// Stands in `keys` for a value that was on the object before we first wrote it.
const AS_FOUND: &str = "as found";

pub trait Adapter: Send + Sync + 'static {
    const NAME: &str;
    /// The version and kind of a typed resource.
    const KIND: Option<(&str, &str)>;
    /// The attribute that names what changes in a hidden input.
    const PARTS: Option<&str> = None;
    /// An argument that is true by default, and the wait that it stands for.
    const WAIT: Option<(&str, Goal)> = None;

    fn block() -> Block;
    /// Checks what only the configuration as written can show.
    fn validate(&self, _config: &Value) -> Result<(), Problem> {
        Ok(())
    }
    /// None if the object is to stay exactly as it is.
    fn desired(&self, inputs: &Inputs) -> Result<Option<Desired>, Problem>;
    /// What to remember of where the object's values came from.
    fn sources(&self, _inputs: &Inputs) -> Sources {
        Sources::new()
    }
    /// The named parts of a hidden input.
    fn parts<'a>(&self, _desired: &'a Desired) -> Parts<'a> {
        Parts::Shown
    }
    /// Parts that are named and have no value. They are listed as null, since an unknown one may turn out so.
    fn blank_parts<'a>(&self, _arguments: &'a Value) -> Vec<&'a str> {
        Vec::new()
    }
    /// Where an API path is among the arguments, as far as it can be followed.
    fn locate(&self, arguments: &Value, path: &Path) -> Vec<Step>;
    /// Writes a drifted scalar into the arguments, if it has a place there. A Secret's values come as None.
    fn mirror(&self, state: &mut Value, path: &Path, live: Option<&Json>);
    /// The arguments that describe `object`.
    fn arguments(&self, object: &Json) -> Value;
    /// None if this resource cannot take over from that type.
    fn convert_peer(&self, type_name: &str, state_json: &[u8]) -> Option<Result<Moved, Problem>>;
}

/// For each argument that supplies hidden values, their keys.
pub type Sources = BTreeMap<String, Vec<String>>;

pub struct Inputs<'a> {
    /// With write-only values, where there are any.
    pub arguments: &'a Value,
    /// Null for a create.
    pub prior: &'a Value,
    pub private: &'a Private,
    /// The write-only arguments that are set, but that `lifecycle.ignore_changes` keeps from us.
    pub withheld: &'a BTreeSet<String>,
}

pub enum Parts<'a> {
    /// The plan shows the input itself.
    Shown,
    Unknown,
    Known(Vec<(String, Path, &'a Json)>),
}

/// Another provider's resource, in our terms.
pub struct Moved {
    pub arguments: Value,
    pub id: ObjectId,
    /// Empty where the other provider does not keep it.
    pub api_version: String,
    pub uid: String,
}

/// Stored by position, so new fields go last, with a default.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Private {
    pub memo: Memo,
    pub sources: Sources,
    /// From a plan to its apply.
    intent: Option<Intent>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Intent {
    writes: bool,
    withheld: BTreeSet<String>,
    /// The uid of the object that a planned create could take over by updating it.
    inherits: Option<String>,
}

pub struct Single<A> {
    adapter: A,
    engine: Arc<Engine>,
    witness: Witness,
    schema: LazyLock<Schema>,
    identity_schema: LazyLock<Schema>,
    list_schema: LazyLock<Schema>,
}

pub fn register<A: Adapter>(catalog: &mut Catalog, engine: &Arc<Engine>, adapter: A) {
    let resource = Single {
        adapter,
        engine: engine.clone(),
        witness: Witness::default(),
        schema: LazyLock::new(|| block::<A>().into()),
        identity_schema: LazyLock::new(|| import::identity_block::<A>().into()),
        list_schema: LazyLock::new(|| import::list_block::<A>().into()),
    };
    catalog.resources.insert(A::NAME, Box::new(resource));
}

fn block<A: Adapter>() -> Block {
    let id = if A::KIND.is_some() {
        "`namespace/name`."
    } else {
        "`Kind.group/namespace/name`, less the parts that the object does not have."
    };
    let block = arguments::with_shared(A::block())
        .computed("id", Type::String, id)
        .computed("uid", Type::String, "The object's uid.")
        .computed("name", Type::String, "The object's name.")
        .computed(
            "revision",
            Type::String,
            "Changes exactly when the configured content does; labels and annotations are not content.",
        )
        .nest("wait", crate::terraform::Nesting::Optional, arguments::wait_block());
    if A::KIND.is_some() { block.computed("namespace", Type::String, "The object's namespace.") } else { block }
}

impl<A: Adapter> Single<A> {
    fn options(&self, arguments: &Value) -> Result<Options, Problem> {
        let mut options = arguments::options(arguments)?;
        let wait = A::WAIT.filter(|(name, _)| *arguments.get(name) != Value::Bool(false));
        options.waits.extend(
            wait.map(|(_, goal)| goal).into_iter().chain([Goal::Established]).map(|goal| Wait { target: None, goal }),
        );
        Ok(options)
    }

    fn tracked(&self, state: &Value, memo: &Memo) -> Result<Tracked, Problem> {
        let text = |name| state.get(name).as_str().unwrap_or_default().to_owned();
        let written = A::KIND
            .map_or_else(|| text("id"), |(version, kind)| format!("{}/{}", Kind::new(version, kind), text("id")));
        let id = written.parse().map_err(|reason| {
            Problem::new(
                "Unreadable state",
                format!("The id in state is not valid: {reason}. Import the object again."),
            )
        })?;
        Ok(Tracked { id, uid: text("uid"), owner: text("owner"), memo: memo.clone() })
    }

    /// Sets the attributes that name the object, each as far as it is known. Configured ones stay.
    fn set_identity(&self, state: &mut Value, id: Option<&ObjectId>, name: Value, namespace: Value) {
        let written = id.map(|id| match (A::KIND, &id.namespace) {
            (Some(_), Some(namespace)) => format!("{namespace}/{}", id.name),
            _ => id.to_string(),
        });
        state.set("id", written.map_or(Value::Unknown, Value::from));
        state.set("name", name.clone());
        let fill = |place: &mut Value, attribute: &str, value: &Value| {
            if place.get(attribute).is_null()
                || place.get(attribute).is_unknown() && id.is_some() && value.is_wholly_known() && !place.is_unknown()
            {
                place.set(attribute, value.clone());
            }
        };
        fill(state, "namespace", &namespace);
        if let Some(metadata) = metadata(state) {
            fill(metadata, "name", &name);
            fill(metadata, "namespace", &namespace);
        }
    }

    fn set_known_identity(&self, state: &mut Value, id: &ObjectId) {
        self.set_identity(state, Some(id), id.name.as_str().into(), id.namespace.as_deref().into());
    }
}

/// The `metadata` block of a typed resource.
fn metadata(state: &mut Value) -> Option<&mut Value> {
    state.at_mut(&["metadata".into(), Step::Index(0)])
}

/// What tells a resource from the others of its type before it is planned.
fn marks(config: &Value) -> [&Value; 3] {
    ["name", "generate_name", "namespace"].map(|name| config.block("metadata").get(name))
}

#[async_trait]
impl<A: Adapter> Resource for Single<A> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn validate(&self, config: &Value, diagnostics: &Diagnostics) {
        self.witness.observe(&self.schema.block, &marks(config), config);
        diagnostics.check(self.options(config));
        diagnostics.check(input::check_namespace(config));
        // The plan that follows reads the input itself, unless it is unchanged.
        if diagnostics.check(self.adapter.validate(config)).is_some() && !self.engine.is_configured() {
            let (private, withheld) = (&Private::default(), &BTreeSet::new());
            diagnostics.check(self.adapter.desired(&Inputs {
                arguments: config,
                prior: &Value::Null,
                private,
                withheld,
            }));
        }
    }

    async fn read(&self, current: Instance, diagnostics: &Diagnostics) -> Result<Instance, Diagnostic> {
        Ok(self.refresh(current, diagnostics).await?)
    }

    async fn plan(&self, request: PlanRequest, diagnostics: &Diagnostics) -> Result<Plan, Diagnostic> {
        Ok(if request.prior.state.is_null() {
            self.plan_create(request, diagnostics).await?
        } else {
            self.plan_update(request, diagnostics).await?
        })
    }

    async fn apply(&self, change: Change, diagnostics: &Diagnostics) -> Result<Instance, Diagnostic> {
        self.engine.start_applying();
        Ok(if change.planned.is_null() {
            self.delete(change, diagnostics).await?
        } else {
            self.write(change, diagnostics).await?
        })
    }

    fn listing(&self) -> Option<&dyn Listing> {
        Some(self)
    }
}
