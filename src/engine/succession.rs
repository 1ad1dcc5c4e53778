//! What an object that is going holds, and its successor asks for: a node port, an address, a quota or a default.

use std::sync::PoisonError;

use super::{Engine, Tracked};
use crate::cluster::Status;
use crate::object::{Json, Kind, Path, Problem, items, meta};

impl Engine {
    /// Notes that this run deletes the object before it creates any that asks for what this one holds.
    pub async fn expect_deletion(&self, tracked: &Tracked) -> Result<(), Problem> {
        let live = if self.is_offline() { None } else { self.recall(tracked).await? };
        self.leaving.lock().unwrap_or_else(PoisonError::into_inner).extend(live);
        Ok(())
    }

    pub(super) fn is_blocked_by_leaving(&self, status: &Status, successor: &Json) -> bool {
        // A quota is a namespace's own.
        let is_near = |old: &Json| status.code != 403 || meta(old, "namespace") == meta(successor, "namespace");
        let leaving = self.leaving.lock().unwrap_or_else(PoisonError::into_inner);
        leaving
            .iter()
            .any(|old| Kind::of(old) == Kind::of(successor) && is_near(old) && is_blocked_by(status, successor, old))
    }

    /// Whether the Service `tracked` holds a port or an address that one of `successors` names.
    pub async fn is_in_the_way(&self, tracked: &Tracked, successors: &[&Json]) -> Result<bool, Problem> {
        let Some(live) = self.recall(tracked).await? else { return Ok(false) };
        let held: Vec<_> = allocations(&live).collect();
        Ok(successors.iter().flat_map(|it| allocations(it)).any(|wanted| held.contains(&wanted)))
    }
}

/// What only one Service in the cluster can have.
fn allocations(service: &Json) -> impl Iterator<Item = &Json> {
    let spec = &service["spec"];
    let ports = items(&spec["ports"]).iter().map(|port| &port["nodePort"]);
    let all = ports.chain([&spec["healthCheckNodePort"], &spec["clusterIP"]]).chain(items(&spec["clusterIPs"]));
    all.filter(|it| !it.is_null() && **it != "None" && **it != "" && **it != 0)
}

pub(super) fn is_blocked_by(status: &Status, successor: &Json, live: &Json) -> bool {
    let is_held = |field: &str| {
        let wanted = match field.starts_with("spec.clusterIP") {
            true => successor["spec"].get("clusterIP").or(successor["spec"]["clusterIPs"].get(0)),
            false => Path::parse(field).and_then(|path| path.get(successor)),
        };
        allocations(live).any(|held| Some(held) == wanted)
    };
    let causes = &status.details.causes;
    status.may_be_blocked_by_predecessor(meta(live, "name"))
        || !causes.is_empty() && causes.iter().all(|cause| cause.is_allocated() && is_held(&cause.field))
}
