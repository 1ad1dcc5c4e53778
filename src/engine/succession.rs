//! Lets a new Service have the node ports and addresses of one that is going.

use std::sync::PoisonError;

use super::{Engine, Tracked};
use crate::object::kinds::SERVICE;
use crate::object::{Json, Problem, allocations};

impl Engine {
    /// Notes that this run deletes the object before it writes any that asks for what this one holds.
    pub async fn expect_deletion(&self, tracked: &Tracked) -> Result<(), Problem> {
        let held = self.held_by(tracked).await?;
        self.freed.lock().unwrap_or_else(PoisonError::into_inner).extend(held);
        Ok(())
    }

    pub(super) fn leave_out_freed(&self, object: &mut Json) {
        allocations::leave_out(object, &self.freed.lock().unwrap_or_else(PoisonError::into_inner));
    }

    /// Whether `tracked` holds a port or an address that one of `successors` names.
    pub async fn is_in_the_way(&self, tracked: &Tracked, successors: &[&Json]) -> Result<bool, Problem> {
        let held = self.held_by(tracked).await?;
        let needs_one = |successor: &&Json| {
            let mut without = Json::clone(successor);
            allocations::leave_out(&mut without, &held);
            without != **successor
        };
        Ok(successors.iter().any(needs_one))
    }

    async fn held_by(&self, tracked: &Tracked) -> Result<Vec<Json>, Problem> {
        let live = if tracked.id.kind.is(SERVICE) && !self.is_offline() { self.recall(tracked).await? } else { None };
        Ok(live.map(|live| allocations::held_by(&live)).unwrap_or_default())
    }
}
