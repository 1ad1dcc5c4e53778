//! Tells a write-only argument that was removed from one that `lifecycle.ignore_changes` withholds.
//!
//! Both are null at plan. But Terraform validates each resource just before it plans it, and validation sees the
//! configuration as it was written.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, PoisonError};

use super::json::to_json;
use crate::engine::Desired;
use crate::object::placeholder::KEPT;
use crate::object::{Digest, Json, Key, OWNER, Path, annotation_path};
use crate::terraform::{Block, Role, Value};

/// The write-only arguments that were set, by a digest of what tells one resource from another.
#[derive(Default)]
pub struct Witness(Mutex<HashMap<Digest, BTreeSet<String>>>);

fn digest(marks: &[&Value]) -> Digest {
    Key::public().digest("witness", &marks.iter().copied().map(to_json).collect::<Vec<_>>())
}

impl Witness {
    pub fn observe(&self, block: &Block, marks: &[&Value], config: &Value) {
        let set = block.names(Role::WriteOnly).filter(|name| !config.get(name).is_null()).map(str::to_owned);
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(digest(marks)).or_default().extend(set);
    }

    /// In doubt an argument that `was_in_use` counts as withheld, which removes nothing.
    pub fn withheld(
        &self,
        block: &Block,
        marks: &[&Value],
        config: &Value,
        was_in_use: impl Fn(&str) -> bool,
    ) -> BTreeSet<String> {
        let seen = self.0.lock().unwrap_or_else(PoisonError::into_inner).get(&digest(marks)).cloned();
        let is_set = |name: &&str| seen.as_ref().map_or_else(|| was_in_use(name), |set| set.contains(*name));
        block
            .names(Role::WriteOnly)
            .filter(|name| config.get(name).is_null())
            .filter(is_set)
            .map(str::to_owned)
            .collect()
    }
}

/// The planned arguments, with the write-only values that the plan saw.
pub fn with_write_only(block: &Block, planned: &Value, config: &Value, withheld: &BTreeSet<String>) -> Value {
    let mut arguments = planned.clone();
    block
        .names(Role::WriteOnly)
        .filter(|name| !withheld.contains(*name))
        .for_each(|name| arguments.set(name, config.get(name).clone()));
    arguments
}

/// Whether a `*_revision` argument is set and unchanged, so that the values that it covers stay as they are.
pub fn is_pinned(arguments: &Value, prior: &Value, name: &str) -> bool {
    let pin = format!("{name}_revision");
    !arguments.get(&pin).is_null() && arguments.get(&pin) == prior.get(&pin)
}

/// A pinned object has to be written to repair its drift. Its data stays, unless the drift is there.
pub fn keep_undrifted_data(desired: &mut Desired, drifted: &[Path]) {
    let data = Path::of(&["data"]);
    let is_suspect = |path: &Path| path.is_within(&data) || *path == annotation_path(OWNER);
    if let Some(Json::Object(entries)) = data.get_mut(&mut desired.object).filter(|_| !drifted.iter().any(is_suspect)) {
        entries.values_mut().for_each(|value| *value = KEPT.into());
    }
}
