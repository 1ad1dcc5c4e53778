//! Refreshes a bundle's members.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::{Bundle, Private, concurrently, inventory};
use crate::engine::{Drift, Options, Sighting, Tracked};
use crate::object::{Problem, meta};
use crate::provider::{arguments, private};
use crate::terraform::{Diagnostics, Instance, Value};

/// The key in `drift` for an object that is gone is its id. That for a field is `id:path`.
pub const GONE: &str = "deleted";

impl Bundle {
    pub(super) async fn refresh(&self, current: Instance, diagnostics: &Diagnostics) -> Result<Instance, Problem> {
        if self.engine.is_offline() {
            return Ok(current);
        }
        let mut state = current.state;
        let mut private: Private = private::decode(&current.private)?;
        let (inventory, options) = (inventory(&state, &private)?, arguments::options(&state)?);
        self.engine.foresee_refresh(inventory.values()).await?;
        let options = &options;
        let jobs = inventory
            .iter()
            .map(|(name, tracked)| async move { (name, self.inspect(tracked, options, diagnostics).await) });

        let was_gone = state.get("drift").entries().filter(|(_, description)| description.as_str() == Some(GONE));
        let mut drift: BTreeMap<String, Value> =
            was_gone.map(|(name, description)| (name.to_owned(), description.clone())).collect();
        let (mut objects, mut uids) = (BTreeMap::new(), BTreeMap::new());
        for (name, found) in concurrently(jobs.collect_vec()).await {
            let Tracked { uid, memo, .. } = &inventory[name];
            let has_expired = memo.may_have_expired() && (!memo.is_hidden || !memo.key_holder.is_empty());
            let Some((uid, findings)) = found?.or_else(|| has_expired.then(|| (uid.clone(), Vec::new()))) else {
                private.memos.remove(name);
                drift.insert(name.clone(), GONE.into());
                continue;
            };
            private.memos.entry(name.clone()).and_modify(|memo| memo.is_pending = !findings.is_empty());
            drift.extend(findings.into_iter().map(|it| (format!("{name}:{}", it.path), it.description.into())));
            objects.insert(name.clone(), state.get("objects").get(name).clone());
            uids.insert(name.clone(), uid.into());
        }
        for (attribute, entries) in [("objects", objects), ("uids", uids), ("drift", drift)] {
            state.set(attribute, Value::Map(entries));
        }
        Ok(Instance { state, private: private::encode(&private) })
    }

    /// The object's uid and its drift. None if it is gone.
    async fn inspect(
        &self,
        tracked: &Tracked,
        options: &Options,
        diagnostics: &Diagnostics,
    ) -> Result<Option<(String, Vec<Drift>)>, Problem> {
        let Some(Sighting { live, .. }) = self.engine.refresh(tracked, diagnostics).await? else { return Ok(None) };
        let observation = self.engine.observe(tracked, &live, options, &HashSet::new()).await?;
        Ok(Some((meta(&live, "uid").to_owned(), observation.drift)))
    }
}
