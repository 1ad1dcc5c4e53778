//! Tells how a desired object differs from the one last applied, by digests alone wherever it can.

use std::sync::Arc;

use super::memo::{Summary, configured};
use super::{Desired, Engine, Memo, Options, Tracked};
use crate::object::compare::covers;
use crate::object::kinds::SECRET;
use crate::object::merge::counterpart;
use crate::object::placeholder::UNKNOWN;
use crate::object::{FieldSet, Json, Key, Managers, Path, Pattern, Problem, carry, defaults};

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
        let mut content_differs =
            desired.object == UNKNOWN || summary.is_none_or(|it| it.content != memo.summary.content);
        let rest_differs = summary.is_none_or(|it| it.rest != memo.summary.rest) || desired.is_hidden != memo.is_hidden;
        let record = memo.record.as_ref().zip(key.as_ref()).filter(|_| content_differs || rest_differs);
        let mut edits =
            record.map(|(record, key)| record.edits(&configured(&desired.object, &ignored), key)).unwrap_or_default();
        edits.retain(|path| !ignored.iter().any(|pattern| pattern.contains(path, &desired.object)));
        if let Some(live) = live.as_deref().filter(|_| !memo.is_claimed() && tracked.id.kind.is(SECRET)) {
            // An import records no Secret values, so only the object can tell which are new.
            edits.retain(|path| {
                !path.get(live).zip(path.get(&desired.object)).is_some_and(|(has, wanted)| covers(has, wanted, path))
            });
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
    let Some(live) = live else {
        return change.edits.iter().filter(|edit| pattern.overlaps(edit, object)).cloned().collect();
    };
    // Without the key there are no edits to go by, only the object.
    let everything = [Path::default()];
    let edits = if change.key.is_some() { &change.edits[..] } else { &everything };
    let (shape, managers) = (FieldSet::all(live), Managers::of(live));
    let is_already_so = |path: &Path| {
        let Some((wanted, present)) =
            path.get(object).zip(counterpart(live, object, &shape, path).and_then(|twin| twin.get(live)))
        else {
            return false;
        };
        let mut chosen = present.clone();
        defaults::strip_server(&mut chosen, path.last_key().unwrap_or_default());
        covers(present, wanted, path) && covers(wanted, &chosen, path)
    };
    let (wanted, present) = (pattern.find(object), pattern.find(live));
    let mut places = Vec::new();
    for edit in edits.iter().filter(|edit| pattern.overlaps(edit, object)) {
        if edit.0.len() >= pattern.0.len() || edit.get(object).is_some_and(|it| it == UNKNOWN) {
            places.extend((!is_already_so(edit)).then(|| edit.clone()));
            continue;
        }
        let is_dropped = |path: &&Path| counterpart(object, live, &shape, path).is_none() && managers.we_own(path);
        places.extend(wanted.iter().filter(|path| path.is_within(edit) && !is_already_so(path)).cloned());
        places.extend(present.iter().filter(|path| path.is_within(edit)).filter(is_dropped).cloned());
    }
    places
}
