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

    /// Whether something is deleted ahead of `object`, which must then be tried first.
    pub fn needs_freed(&self, object: &Json) -> bool {
        !allocations::wanted_of(object, &self.freed.lock().unwrap_or_else(PoisonError::into_inner)).is_empty()
    }

    /// Whether `tracked` holds a port or an address that one of `successors` names.
    pub async fn is_in_the_way(&self, tracked: &Tracked, successors: &[&Json]) -> Result<bool, Problem> {
        let held = self.held_by(tracked).await?;
        Ok(successors.iter().any(|successor| !allocations::wanted_of(successor, &held).is_empty()))
    }

    async fn held_by(&self, tracked: &Tracked) -> Result<Vec<Json>, Problem> {
        let live = if tracked.id.kind.is(SERVICE) && !self.is_offline() { self.recall(tracked).await? } else { None };
        Ok(live.map(|live| allocations::held_by(&live)).unwrap_or_default())
    }
}
