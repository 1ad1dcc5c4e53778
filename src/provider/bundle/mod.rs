//! `kube_bundle`: any number of objects, each through the same engine as a single one.

mod apply;
mod containers;
mod members;
mod plan;
mod read;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use futures::StreamExt;
use serde::{Deserialize, Serialize};

use super::withheld::Witness;
use super::{arguments, input};
use crate::engine::{Engine, Memo, Tracked};
use crate::object::{ObjectId, Path, Problem};
use crate::terraform::{
    Block, Catalog, Change, Diagnostic, Diagnostics, Instance, Nesting, Plan, PlanRequest, Resource, Schema, Type,
    Value,
};

/// How many objects are worked on at a time.
const CONCURRENCY: usize = 16;

struct Bundle {
    engine: Arc<Engine>,
    witness: Witness,
    schema: LazyLock<Schema>,
}

/// Stored by position, so new fields go last, with a default.
#[derive(Default, Serialize, Deserialize)]
struct Private {
    /// By id. The attribute `uids` is the inventory, since the delete of a replacement gets no private data.
    memos: BTreeMap<String, Memo>,
    /// From a plan to its apply.
    intent: Option<Intent>,
}

#[derive(Default, Serialize, Deserialize)]
struct Intent {
    withheld: BTreeSet<String>,
    writes: BTreeSet<String>,
    replaces: BTreeSet<String>,
    removes: BTreeSet<String>,
    inherits: Inheritance,
}

/// What a planned create would take over from an unfinished one.
#[derive(Default, Serialize, Deserialize)]
enum Inheritance {
    #[default]
    Nothing,
    Ids(BTreeSet<String>),
    /// The input is not known yet.
    Everything,
}

pub fn register(catalog: &mut Catalog, engine: &Arc<Engine>) {
    let bundle =
        Bundle { engine: engine.clone(), witness: Witness::default(), schema: LazyLock::new(|| block().into()) };
    catalog.resources.insert("kube_bundle", Box::new(bundle));
}

fn block() -> Block {
    let by_id = || Type::map(Type::String);
    let wait = arguments::wait_block().optional(
        "target",
        Type::String,
        "`Kind`, `Kind/name` or `Kind/namespace/name`. Default: every object.",
    );
    let block = Block::new("Any number of objects, applied in order. Set `manifests`, `manifests_wo` or both.")
        .optional("manifests", Type::Dynamic, "Text of any number of documents, an object, or a list or map of those. Shown in the plan and kept in state.")
        .write_only("manifests_wo", Type::Dynamic, "The same, but neither shown nor kept in state. May be ephemeral.")
        .optional("manifests_wo_revision", Type::Number, "Pins the objects of `manifests_wo`: each is written only when this changes or it drifts.")
        .optional("allow_secret_values", Type::Bool, "Lets `manifests` hold a Secret's values. Mark each of them sensitive yourself.")
        .optional("namespace", Type::String, "The namespace for objects that name none. Default `default`.")
        .computed("id", Type::String, "A random id.")
        .computed("revision", Type::String, "Changes exactly when `objects` does.")
        .computed("objects", by_id(), "The revision of each object, by id.")
        .computed("uids", by_id(), "The uid of each object, by id. One that becomes unknown in a plan is replaced.")
        .computed("discards", by_id(), "The objects with data that a plan deletes or replaces, with their uids. Stays until another plan has some.")
        .nest("wait", Nesting::Many, wait);
    arguments::with_shared(block)
}

/// The objects that `state` holds, by id.
fn inventory(state: &Value, private: &Private) -> Result<BTreeMap<String, Tracked>, Problem> {
    let owner = state.get("owner").as_str().unwrap_or_default();
    let member = |(name, uid): (&str, &Value)| {
        let id: ObjectId = name.parse().map_err(|reason| {
            Problem::new(
                "Unreadable state",
                format!("The id {name} in state is not valid: {reason}. Restore the state."),
            )
        })?;
        let memo = private.memos.get(name).cloned().unwrap_or_else(|| Memo { is_pending: true, ..Memo::default() });
        Ok((
            name.to_owned(),
            Tracked { id, uid: uid.as_str().unwrap_or_default().to_owned(), owner: owner.to_owned(), memo },
        ))
    };
    state.get("uids").entries().map(member).collect()
}

/// What tells a bundle from the others before it is planned. Two with both the same would have the same members.
fn marks(config: &Value) -> [&Value; 2] {
    ["manifests", "namespace"].map(|name| config.get(name))
}

fn member_drift(state: &Value, name: &str) -> Vec<Path> {
    arguments::drifted(state, &format!("{name}:"))
}

/// Runs jobs a bounded number at a time. The results come in any order.
async fn concurrently<T>(jobs: impl IntoIterator<Item = impl Future<Output = T>>) -> Vec<T> {
    futures::stream::iter(jobs).buffer_unordered(CONCURRENCY).collect().await
}

#[async_trait]
impl Resource for Bundle {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn validate(&self, config: &Value, diagnostics: &Diagnostics) {
        self.witness.observe(&self.schema.block, &marks(config), config);
        diagnostics.check(arguments::options(config));
        diagnostics.check(input::check_namespace(config));
        // The plan that follows reads the input itself, unless it is unchanged.
        if !self.engine.is_configured() {
            diagnostics.check(members::parse(config).and_then(|all| members::check_not_empty(&all)));
        }
    }

    async fn read(&self, current: Instance, diagnostics: &Diagnostics) -> Result<Instance, Diagnostic> {
        Ok(self.refresh(current, diagnostics).await?)
    }

    async fn plan(&self, request: PlanRequest, diagnostics: &Diagnostics) -> Result<Plan, Diagnostic> {
        Ok(self.plan_members(request, diagnostics).await?.into())
    }

    async fn apply(&self, change: Change, diagnostics: &Diagnostics) -> Result<Instance, Diagnostic> {
        self.engine.start_applying();
        Ok(if change.planned.is_null() {
            self.delete(change, diagnostics).await?
        } else {
            self.write(change, diagnostics).await?
        })
    }
}
