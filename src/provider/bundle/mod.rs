//! `kube_bundle`: any number of objects.

mod attributes;
mod members;

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;

use super::arguments::{self, invalid};
use super::json::to_json;
use super::managed::{self, Applied, Inputs, Private, Shape, Sources, changes, unreadable_id};
use crate::engine::{Change, Engine, Input, Inventory, LastApplied, Named, Options, Origin, Retention, Tracked};
use crate::object::{Json, ObjectId, Problem, Target};
use crate::terraform::{Block, Catalog, Diagnostics, Nesting, Schema, Step, Type, Value};

struct Bundle {
    engine: Arc<Engine>,
    schema: LazyLock<Schema>,
}

pub fn register(catalog: &mut Catalog, engine: &Arc<Engine>) {
    managed::register(
        catalog,
        engine,
        "kube_bundle",
        Bundle { engine: engine.clone(), schema: LazyLock::new(|| block().into()) },
    );
}

fn block() -> Block {
    let (by_id, targets) = (|| Type::map(Type::String), || Type::list(Type::String));
    let wait = arguments::wait_block().optional(
        "target",
        Type::String,
        "`Kind`, `Kind/name` or `Kind/namespace/name`. Default: every object.",
    );
    let block = Block::new("Any number of objects, applied in order. Set `manifests`, `manifests_wo` or both.")
        .optional("manifests", Type::Dynamic, "Text of any number of documents, an object, or a list or map of those. Shown in the plan and kept in state.")
        .write_only("manifests_wo", Type::Dynamic, "The same, but neither shown nor kept in state. May be ephemeral.")
        .optional("manifests_wo_revision", Type::Number, "Pins `manifests_wo`: until this changes, no object of it is added, changed or removed, and only drift is repaired.")
        .optional("allow_secret_values", Type::Bool, "Lets `manifests` hold a Secret's values. Mark each of them sensitive yourself.")
        .optional("namespace", Type::String, "The namespace for objects that name none. Default `default`.")
        .optional("keep", targets(), "Objects that are released and never deleted, as `Kind`, `Kind/name` or `Kind/namespace/name`.")
        .optional("allow_delete", targets(), "Objects that may be deleted with their data when they leave the input or the bundle is replaced, in the same form.")
        .computed("id", Type::String, "A random id.")
        .computed("revision", Type::String, "Changes exactly when `objects` does.")
        .computed("objects", by_id(), "The revision of each object, by id.")
        .computed("uids", by_id(), "The uid of each object, by id.")
        .nest("wait", Nesting::Many, wait);
    arguments::with_shared(changes::with_changes(block, ""))
}

fn targets(arguments: &Value, name: &str) -> Result<Vec<Target>, Problem> {
    let target = |(at, text): (usize, &str)| {
        text.parse().map_err(|reason| invalid(format!("{name}[{at}] is not valid: {reason}.")))
    };
    arguments.get(name).strings().enumerate().map(target).collect()
}

#[async_trait]
impl Shape for Bundle {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Two bundles with both the same would have the same members.
    fn marks(&self, config: &Value) -> Json {
        ["manifests", "namespace"].map(|name| to_json(config.get(name))).into_iter().collect()
    }

    fn validate(&self, config: &Value, reads_input: bool) -> Result<(), Problem> {
        if reads_input { members::validate(config) } else { Ok(()) }
    }

    fn options(&self, arguments: &Value, prior: &Value) -> Result<Options, Problem> {
        let retention = Retention::ByMember {
            keep: targets(arguments, "keep")?,
            allow_delete: targets(arguments, "allow_delete")?,
        };
        Ok(Options { retention, ..arguments::options(arguments, prior)? })
    }

    /// Goes by the attributes, since the delete of a replacement gets no private data, and a provider's death loses it.
    fn inventory(&self, state: &Value, private: &mut Private) -> Result<Inventory, Problem> {
        let shown = LazyLock::new(|| members::shown_names(state));
        let mut inventory = Inventory::new();
        for (name, revision) in state.get("objects").entries() {
            let id: ObjectId = name.parse().map_err(unreadable_id)?;
            let last = private.members.remove(&id).unwrap_or_else(|| {
                let is_hidden = !shown.contains(&(id.kind.clone(), id.name.clone()));
                LastApplied::lost(Origin::Created, is_hidden)
            });
            let [uid, owner, revision] =
                [state.get("uids").get(name), state.get("owner"), revision].map(|it| it.text().map(str::to_owned));
            inventory.insert(
                id.clone(),
                Tracked { id, uid, owner, revision: revision.filter(|it| it != attributes::NO_REVISION), last },
            );
        }
        Ok(inventory)
    }

    fn private(&self, inventory: Inventory, _: Sources) -> Private {
        Private::of_members(inventory.into_iter().map(|(id, tracked)| (id, tracked.last)).collect())
    }

    fn drift_key(&self, id: &ObjectId, path: Option<String>) -> String {
        path.map_or_else(|| id.to_string(), |path| format!("{id}:{path}"))
    }

    async fn refresh(
        &self,
        state: &mut Value,
        inventory: &mut Inventory,
        _: &Sources,
        notes: &Diagnostics,
    ) -> Result<bool, Problem> {
        let token = state.get("owner").as_str().unwrap_or_default();
        self.engine.refresh_all(inventory, token, &self.options(state, state)?, notes).await?;
        attributes::set_inventory(state, inventory);
        Ok(true)
    }

    fn has_used(&self, _: &str, _: &Value, inventory: &Inventory, _: &Sources) -> bool {
        inventory.values().any(|it| it.last.is_hidden)
    }

    async fn input(&self, inputs: &Inputs<'_>, notes: &Diagnostics) -> Result<Input, Problem> {
        let input = members::input(&self.engine, inputs, notes).await?;
        let ids: Option<BTreeSet<_>> =
            input.objects.iter().map(|(id, _)| id.as_ref()).chain(input.held.iter().map(Some)).collect();
        if let Some(ids) = ids.filter(|_| !self.engine.run.is_applying()) {
            members::check_targets(&self.options(inputs.arguments, inputs.prior)?, &ids, inputs.inventory, notes);
        }
        Ok(input)
    }

    fn plan(
        &self,
        planned: &mut Value,
        changes: &[Change],
        inputs: &Inputs,
        named: Option<&Named>,
    ) -> Result<Vec<Vec<Step>>, Problem> {
        attributes::plan(&self.engine, planned, changes, inputs, named);
        Ok(Vec::new())
    }

    fn store(&self, state: &mut Value, applied: &Applied, inputs: &Inputs) {
        attributes::store(state, applied, inputs);
    }
}
