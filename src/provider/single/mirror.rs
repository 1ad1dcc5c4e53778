//! Writes drifted scalars into the arguments, so that Terraform shows them and `lifecycle.ignore_changes` can accept them.

use super::Single;
use crate::engine::{Inventory, Observed};
use crate::object::compare::covers;
use crate::object::placeholder::KEPT;
use crate::object::{Json, Path, members};
use crate::provider::managed::Sources;
use crate::terraform::Value;

impl Single {
    /// Returns whether all of the drift could be written so.
    pub(super) fn mirror_all(
        &self,
        state: &mut Value,
        observed: &Observed,
        inventory: &Inventory,
        sources: &Sources,
    ) -> bool {
        observed.restored.iter().for_each(|(path, value)| self.mirror_deeply(state, path, Some(value)));
        let mut candidates: Vec<_> = observed.drifted.iter().collect();
        while !candidates.is_empty() {
            let mut mirrored = state.clone();
            candidates.iter().for_each(|(path, live)| self.mirror_deeply(&mut mirrored, path, live.as_ref()));
            // The canonical form may number list items differently from the input. A value in the wrong item would escape
            // the sensitive mark of the right one, so only what provably lands in its place is kept.
            let object = self.stated(&mirrored, inventory, sources).map(|it| it.object).unwrap_or_default();
            let count = candidates.len();
            candidates.retain(|(path, live)| match (path.get(&object), live) {
                (Some(value), Some(live)) => covers(value, live, path) && covers(live, value, path),
                (value, _) => value.is_some_and(|value| value == KEPT),
            });
            if candidates.len() == count {
                *state = mirrored;
                break;
            }
        }
        candidates.len() == observed.drifted.len()
    }

    /// Goes into atomic maps, but never into a list without keys.
    fn mirror_deeply(&self, state: &mut Value, path: &Path, live: Option<&Json>) {
        match live {
            Some(map @ Json::Object(_)) => {
                members(map).for_each(|(name, value)| self.mirror_deeply(state, &path.key(name), Some(value)))
            }
            Some(Json::Array(_)) => {}
            _ => self.adapter.mirror(state, path, live),
        }
    }
}
