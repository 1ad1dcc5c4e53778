//! The rules of replacement that need no request.

use itertools::Itertools;

use super::compare::changed_places;
use super::memo::configured;
use super::{Comparison, Options, Tracked, explain};
use crate::cluster::Status;
use crate::object::placeholder::{UNKNOWN, is_unknown_at};
use crate::object::{Json, ObjectId, Path, Problem, Rule, is_terminating};

pub enum Verdict {
    Update,
    Replace { fields: Vec<Path>, reason: String },
}

impl Verdict {
    pub(super) fn replace(fields: Vec<Path>, reason: &str) -> Self {
        Self::Replace { reason: format!("{} {reason}", explain::list(&fields)), fields }
    }
}

/// The verdicts that need no dry run.
pub fn foregone(change: &Comparison, tracked: &Tracked, live: Option<&Json>, options: &Options) -> Option<Verdict> {
    let (object, id) = (&change.desired.object, &tracked.id);
    if live.is_some_and(is_terminating) {
        return Some(Verdict::Replace { fields: Vec::new(), reason: "it is being deleted".to_owned() });
    }
    let mut triggers = Vec::new();
    for pattern in Rule::patterns_for(&options.replace_on, id) {
        triggers.extend(changed_places(&pattern, change, live));
    }
    if !triggers.is_empty() {
        return Some(Verdict::replace(triggers, "changes or may change, and replace_on_changes lists it"));
    }
    let ignored = options.ignored(id);
    let plain = if object == UNKNOWN { object.clone() } else { configured(object, &ignored) };
    let frozen = id.kind.frozen_fields(live).into_iter().filter(|path| is_unknown_at(&plain, path)).collect_vec();
    (!frozen.is_empty()).then(|| Verdict::replace(frozen, "cannot change in place, and is not known until apply"))
}

/// The changed paths that a refusal is about. The server often names only `spec`, or a field by another name.
pub fn culprits(status: &Status, changed: &[Path]) -> Vec<Path> {
    let named = status.details.causes.iter().filter_map(|cause| Path::parse(&cause.field)).collect_vec();
    let content = changed.iter().filter(|path| !path.is_within(&Path::of(&["metadata"]))).cloned().collect_vec();
    let near = content.iter().filter(|path| named.iter().any(|field| field.overlaps(path))).cloned().collect_vec();
    [near, content, named]
        .into_iter()
        .find(|paths| !paths.is_empty())
        .unwrap_or_default()
        .into_iter()
        .sorted()
        .dedup()
        .collect()
}

pub fn refuse_data_loss(id: &ObjectId, live: Option<&Json>, fields: &[Path], reason: &str) -> Result<(), Problem> {
    let Some(data) = id.kind.data_held(live) else { return Ok(()) };
    let line = fields.iter().map(|path| Json::from(path.generalised())).unique().join(", ");
    let detail = format!(
        "{id} {reason}, and replacing it deletes {data}. To replace it anyway, add:\n\n  replace_on_changes = [{line}]"
    );
    Err(Problem::new("Change would delete stored data", detail))
}
