//! Works out what an update sends, from what is wanted and what is there.

use itertools::Itertools;

use super::memo::configured;
use super::sharing::{is_autoscaled, replicas, sources_collide};
use super::{Memo, Origin};
use crate::cluster::{ApiError, Handle};
use crate::object::compare::scalar_text;
use crate::object::kinds::SECRET;
use crate::object::merge::{counterpart, overlay};
use crate::object::{
    FieldSet, HANDOVER, Json, LAST_APPLIED, Managers, Path, Pattern, Stamp, annotation_path, carry, derivations, items,
    members, meta, pod, removal,
};

pub struct Prepared {
    /// For server-side apply.
    pub body: Json,
    /// The live object as it should be afterwards.
    pub merged: Json,
    pub shape: FieldSet,
    pub removals: Vec<Path>,
    /// Server-side apply alone would not arrive at `merged`.
    pub needs_edit: bool,
}

pub struct Ingredients<'a> {
    pub object: &'a Json,
    pub memo: &'a Memo,
    pub ignored: &'a [Pattern],
    pub released: &'a [Pattern],
    pub shown_count: Option<&'a Json>,
    pub stamp: &'a Stamp,
}

pub async fn prepare(handle: &Handle<'_>, from: &Ingredients<'_>, live: &Json) -> Result<Prepared, ApiError> {
    let (shape, managers) = (FieldSet::all(live), Managers::of(live));
    let mut body = from.object.clone();
    carry::unknowns(&mut body, live, &shape);
    let mut left_alone = [from.ignored, from.released].concat();
    if leaves_count(handle, from, &body, live, &managers).await? {
        left_alone.push(replicas().into());
    }
    keep_source_order(handle, &mut body, live).await?;
    if from.memo.origin != Origin::Created && !handle.id.kind.is_custom() && !pod::specs(live).is_empty() {
        carry::equivalents(&mut body, live, &shape, "");
    }
    left_alone.iter().for_each(|pattern| carry::ignored(pattern, &mut body, live, &shape));
    annotation_path(HANDOVER).remove(&mut body);
    from.stamp.put_on(&mut body);

    let recorded = from.memo.record.as_ref().map(|record| {
        // With the key lost, list items cannot be recognised, but fields still can.
        let key = from.memo.key(Some(live)).unwrap_or_else(|| from.stamp.key());
        removal::dropped(record, &key, &body, live, &managers, from.memo.origin != Origin::Created)
    });
    let removals = recorded.unwrap_or_default();
    let drops_copy = handle.id.kind.is(SECRET) || from.memo.origin == Origin::Moved;
    let stale = [Some(HANDOVER), drops_copy.then_some(LAST_APPLIED)].into_iter().flatten().map(annotation_path);
    let stale = stale.filter(|path| path.get(live).is_some()).collect_vec();
    stale.iter().for_each(|path| drop(path.remove(&mut body)));

    let mut trimmed = live.clone();
    Path::remove_all(&[&removals[..], &stale].concat(), &mut trimmed);
    let mut merged = overlay(&trimmed, &body, &shape);
    let derived = derivations::stale(&merged, |path| counterpart(&body, &merged, &shape, path).is_some(), live);
    Path::remove_all(&derived, &mut merged);
    let is_reset = derivations::reset_ip_family_policy(&mut merged, &body, live, &removals);
    // Server-side apply takes a map or a list away with its last member, though an empty one is a value.
    let empties = |removal: &Path| {
        let parent = counterpart(&body, live, &shape, &removal.parent()).and_then(|path| path.get(&body));
        parent.is_some_and(|it| members(it).next().is_none() && items(it).is_empty())
    };
    let needs_edit = handle.id.kind.is_custom() && removals.iter().any(empties)
        || is_reset
        || !derived.is_empty()
        || !stale.is_empty()
        || removals.iter().any(|path| removal::survives_apply(path, &managers));

    // Sending another's field back would make us its co-owner, and that writer's next apply a conflict.
    let theirs = left_alone.iter().flat_map(|pattern| pattern.find(live)).flat_map(|path| managers.foreign_parts(path));
    Path::remove_all(&theirs.filter_map(|path| counterpart(&body, live, &shape, &path)).collect_vec(), &mut body);
    from.stamp.put_on(&mut body);
    for precondition in ["uid", "resourceVersion"] {
        Path::of(&["metadata", precondition]).set(&mut body, meta(live, precondition));
    }
    Ok(Prepared { body, merged, shape, removals, needs_edit })
}

/// Dropping `replicas` never changes the count, nor does an unedited one undo an autoscaler's.
async fn leaves_count(
    handle: &Handle<'_>,
    from: &Ingredients<'_>,
    body: &Json,
    live: &Json,
    managers: &Managers<'_>,
) -> Result<bool, ApiError> {
    if replicas().get(body).is_none() {
        return Ok(!handle.id.kind.is_custom() || managers.at(&replicas()).any(|it| it.subresource == "scale"));
    }
    let record = from.memo.record.as_ref().zip(from.memo.key(Some(live))).filter(|_| from.memo.is_claimed());
    let is_shown_as_same = from
        .shown_count
        .and_then(scalar_text)
        .is_some_and(|count| Some(count) == scalar_text(&from.object["spec"]["replicas"]));
    let is_edited = || {
        !is_shown_as_same
            && record.is_some_and(|(record, key)| {
                record.edits(&configured(from.object, from.ignored), &key).contains(&replicas())
            })
    };
    Ok(is_autoscaled(handle.cluster, &handle.id, managers).await? && !is_edited())
}

/// Where only the order of projected sources differs and it decides nothing, the live order is sent.
async fn keep_source_order(handle: &Handle<'_>, body: &mut Json, live: &Json) -> Result<(), ApiError> {
    let mut reordered = Vec::new();
    let stored = pod::projections(live);
    for wanted in pod::projections(body) {
        let ours = wanted.signatures();
        let is_twin = |it: &&pod::Projection| {
            it.volume == wanted.volume && it.signatures().iter().sorted().eq(ours.iter().sorted())
        };
        let Some(theirs) =
            stored.iter().find(is_twin).map(pod::Projection::signatures).filter(|theirs| *theirs != ours)
        else {
            continue;
        };
        if !sources_collide(handle.cluster, handle.id.namespace.as_ref(), &wanted).await? {
            let mut pool = ours.into_iter().zip(wanted.sources).into_group_map();
            let sources = theirs.iter().filter_map(|signature| pool.get_mut(signature)?.pop()).cloned().collect_vec();
            reordered.push((wanted.path, sources));
        }
    }
    reordered.into_iter().for_each(|(path, sources)| path.set(body, sources));
    Ok(())
}
