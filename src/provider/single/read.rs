//! Refreshes one object. With no drift, state and private data come back byte for byte.

use std::collections::BTreeSet;

use super::apply::set_versions;
use super::import::revision_as_found;
use super::{Adapter, Inputs, Private, Single, metadata};
use crate::engine::{Desired, Drift, Origin};
use crate::object::canonical::Syntax;
use crate::object::compare::covers;
use crate::object::placeholder::KEPT;
use crate::object::{Json, Path, Problem, extract, members, meta};
use crate::provider::arguments::empty_map;
use crate::provider::private;
use crate::terraform::{Diagnostics, Instance, Value};

impl<A: Adapter> Single<A> {
    pub(super) async fn refresh(&self, current: Instance, diagnostics: &Diagnostics) -> Result<Instance, Problem> {
        if self.engine.is_offline() {
            return Ok(current);
        }
        let mut state = current.state;
        let mut private: Private = private::decode(&current.private)?;
        let mut tracked = self.tracked(&state, &private.memo)?;
        let Some(sighting) = self.engine.refresh(&tracked, diagnostics).await? else {
            // A write-only input could not be compared any more, since its key has gone with the object.
            let has_expired =
                private.memo.may_have_expired() && private.sources.is_empty() && !state.get("unfinished").is_true();
            if !has_expired {
                return Ok(Instance::default());
            }
            state.set("drift", empty_map());
            private.memo.is_pending = false;
            return Ok(Instance { state, private: private::encode(&private) });
        };
        let (live, options) = (&*sighting.live, self.options(&state)?);
        if tracked.uid != meta(live, "uid") {
            state.set("uid", meta(live, "uid"));
            metadata(&mut state).into_iter().for_each(|metadata| set_versions(metadata, live));
        }
        let is_moved = tracked.memo.origin == Origin::Moved;
        if is_moved {
            state.set("revision", revision_as_found(live));
            Self::set_found_keys(&mut state, live);
            let desired = self.stated(&state, &private).unwrap_or_else(|| as_applied_by_peer(live));
            tracked.memo = self.engine.assume(tracked.memo, &desired, &sighting, &options);
        }

        let earlier = state.get("drift").entries().map(|(path, _)| path).collect();
        let observation = self.engine.observe(&tracked, live, &options, &earlier).await?;
        for (path, value) in &observation.restored {
            self.mirror_deeply(&mut state, path, Some(value));
        }
        let unmirrored = self.mirror_all(&mut state, &observation.drift, &private);
        state.set(
            "drift",
            observation.drift.iter().map(|it| (it.path.to_string(), it.description.as_str())).collect::<Value>(),
        );
        // State without private data has nothing to compare with, so the next apply writes.
        tracked.memo.is_pending = is_moved || unmirrored > 0 || tracked.memo.record.is_none();
        private.memo = tracked.memo;
        Ok(Instance { state, private: private::encode(&private) })
    }

    /// The object that the arguments in `state` describe.
    fn stated(&self, state: &Value, private: &Private) -> Option<Desired> {
        self.adapter
            .desired(&Inputs { arguments: state, prior: state, private, withheld: &BTreeSet::new() })
            .ok()
            .flatten()
    }

    pub(super) fn note_shown_count(&self, desired: &mut Desired, inputs: &Inputs) {
        if desired.object["spec"].get("replicas").is_some() {
            desired.shown_count =
                self.stated(inputs.prior, inputs.private).map(|it| it.object["spec"]["replicas"].clone());
        }
    }

    /// Writes drifted scalars into the arguments, so that Terraform shows them and `lifecycle.ignore_changes` can accept
    /// them. Returns how much drift could not be written so.
    fn mirror_all(&self, state: &mut Value, drift: &[Drift], private: &Private) -> usize {
        let mut candidates: Vec<&Drift> = drift.iter().collect();
        while !candidates.is_empty() {
            let mut mirrored = state.clone();
            candidates.iter().for_each(|it| self.mirror_deeply(&mut mirrored, &it.path, it.live.as_ref()));
            // The canonical form may number list items differently from the input. A value in the wrong item would escape
            // the sensitive mark of the right one, so only what provably lands in its place is kept.
            let object = self.stated(&mirrored, private).map(|it| it.object).unwrap_or_default();
            let has_landed = |it: &&Drift| match (it.path.get(&object), &it.live) {
                (Some(value), Some(live)) => covers(value, live, &it.path) && covers(live, value, &it.path),
                (value, _) => value.is_some_and(|value| value == KEPT),
            };
            let count = candidates.len();
            candidates.retain(has_landed);
            if candidates.len() == count {
                *state = mirrored;
                break;
            }
        }
        drift.len() - candidates.len()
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

/// For a resource whose old arguments have no counterpart here.
fn as_applied_by_peer(live: &Json) -> Desired {
    Desired::new(extract::configuration(live), Syntax::Yaml, false)
}
