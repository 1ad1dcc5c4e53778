//! Tells how a desired object differs from the one last applied, by digests alone wherever it can.

use std::sync::Arc;

use super::memo::{Summary, configured};
use super::{Desired, Engine, Memo, Options, Tracked};
use crate::object::compare::covers;
use crate::object::kinds::SECRET;
use crate::object::merge::counterpart;
use crate::object::placeholder::{UNKNOWN, is_unknown_at};
use crate::object::{FieldSet, Json, Key, Path, Pattern, Problem, carry, defaults};

/// How a desired object differs from the one last applied.
pub struct Comparison {
    /// With kept values filled in.
    pub desired: Desired,
    /// The key of the object's digests, unless that is lost or out of reach.
    pub key: Option<Key>,
    /// Only if it was needed.
    pub live: Option<Arc<Json>>,
    pub content_differs: bool,
    pub rest_differs: bool,
    pub edits: Vec<Path>,
}

impl Engine {
    /// Makes no request, unless the object is confidential and no refresh has fetched it.
    pub async fn compare(
        &self,
        mut desired: Desired,
        tracked: &Tracked,
        options: &Options,
    ) -> Result<Comparison, Problem> {
        let memo = &tracked.memo;
        let needs_live = (memo.fingerprint.is_some() || desired.is_confidential()) && !self.is_offline();
        let live = if needs_live { self.recall(tracked).await? } else { None };
        if let Some(live) = &live {
            carry::kept(&mut desired.object, live);
        }
        let holder = match memo.key_holder.parse() {
            Ok(id) if needs_live && live.is_none() => {
                self.recall(&Tracked { id, uid: String::new(), owner: String::new(), memo: Memo::default() }).await?
            }
            _ => None,
        };
        let key = memo.key(live.as_deref().or(holder.as_deref()));
        let ignored = options.ignored(&tracked.id);
        let summary = key.as_ref().map(|key| Summary::of(&desired.object, &ignored, key));
        let mut content_differs = summary.is_none_or(|it| it.content != memo.summary.content);
        let rest_differs = summary.is_none_or(|it| it.rest != memo.summary.rest) || desired.is_hidden != memo.is_hidden;
        let record = memo.record.as_ref().zip(key.as_ref()).filter(|_| content_differs || rest_differs);
        let mut edits =
            record.map(|(record, key)| record.edits(&configured(&desired.object, &ignored), key)).unwrap_or_default();
        if let Some(live) = live.as_deref().filter(|_| !memo.is_claimed() && tracked.id.kind.is(SECRET)) {
            // An import records no Secret values, so only the object can tell which are new.
            edits.retain(|path| !is_already_so(path, &desired.object, live));
            content_differs = edits.iter().any(|path| !path.is_within(&Path::of(&["metadata"])));
        }
        Ok(Comparison { desired, key, live, content_differs, rest_differs, edits })
    }
}

/// The places of `pattern` at which the configuration has changed to something that the object does not have.
pub fn changed_places(pattern: &Pattern, change: &Comparison, live: Option<&Json>) -> Vec<Path> {
    let object = &change.desired.object;
    if object == UNKNOWN {
        return vec![pattern.to_path().unwrap_or_else(|| Path::of(&["spec"]))];
    }
    // Without the key there are no edits to go by, only the object.
    let everything = [Path::default()];
    let edits = if change.key.is_some() || live.is_none() { &change.edits[..] } else { &everything };
    let mut places = Vec::new();
    for edit in edits.iter().filter(|edit| pattern.overlaps(edit, object)) {
        match live {
            Some(live) if edit.0.len() < pattern.0.len() && !is_unknown_at(object, edit) || edit.0.is_empty() => {
                let (wanted, present) = (pattern.find(object), pattern.find(live));
                let is_dropped = |path: &Path| {
                    !edit.0.is_empty()
                        && counterpart(object, live, &FieldSet::all(live), path).is_none()
                        && edit.get(object).is_none()
                };
                places.extend(
                    wanted.into_iter().filter(|path| path.is_within(edit) && !is_already_so(path, object, live)),
                );
                places.extend(present.into_iter().filter(|path| path.is_within(edit) && is_dropped(path)));
            }
            Some(live) if is_already_so(edit, object, live) => {}
            _ => places.push(edit.clone()),
        }
    }
    places
}

fn is_already_so(path: &Path, object: &Json, live: &Json) -> bool {
    let twin = counterpart(live, object, &FieldSet::all(live), path).and_then(|twin| twin.get(live));
    path.get(object).zip(twin).is_some_and(|(wanted, present)| {
        covers(present, wanted)
            && (path.0.len() == 1 && path.last_key() == Some("data") || !loses_a_field(present, wanted))
    })
}

fn loses_a_field(present: &Json, wanted: &Json) -> bool {
    let mut present = present.clone();
    defaults::strip_server(&mut present, "");
    !covers(wanted, &present)
}
