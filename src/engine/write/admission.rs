//! Admission may alter a value only at creation. Sending it again as configured is then a change, and may be refused.

use crate::engine::desired::Desired;
use crate::engine::last_applied::{LastApplied, comparable, configured};
use crate::object::merge::counterpart;
use crate::object::record::Finding;
use crate::object::{FieldSet, Json, Path, Pattern};

/// `object` with each value that is neither edited nor drifted as the server stored it. None if that changes nothing.
pub fn as_admitted(
    object: &Json,
    desired: &Desired,
    ignored: &[Pattern],
    last: &LastApplied,
    live: &Json,
) -> Option<Json> {
    let (record, key) = last.record.as_ref().zip(last.key(Some(live)))?;
    let (shape, mut admitted) = (FieldSet::all(live), object.clone());
    let edits = record.edits(&configured(&desired.object, ignored), &key);
    // Admission may have taken the value away, and its parents with it.
    let place_of = |stored: &Path| {
        let depth = (0..=stored.0.len()).rfind(|depth| Path(stored.0[..*depth].to_vec()).get(live).is_some())?;
        let (present, absent) = stored.0.split_at(depth);
        let parent = counterpart(object, live, &shape, &Path(present.to_vec()))?;
        Some(Path([&parent.0, absent].concat()))
    };
    record.inspect(&comparable(live, ignored), &shape, &key, &mut |at, finding| {
        // The order of projected sources is not in the record.
        let is_settled = finding == Finding::Intact && at.live.last_key() != Some("sources");
        let place = is_settled.then(|| place_of(&at.live)).flatten();
        match (place.filter(|it| !edits.iter().any(|edit| it.overlaps(edit))), at.live.get(live)) {
            (Some(place), Some(value)) => place.set(&mut admitted, value.clone()),
            (Some(place), None) => drop(place.remove(&mut admitted)),
            (None, _) => {}
        }
    });
    let dropped = record.dropped_items(&Path::default(), &admitted, &key).into_iter();
    Path::remove_all(
        &dropped.filter(|it| !edits.iter().any(|edit| edit.is_within(it))).collect::<Vec<_>>(),
        &mut admitted,
    );
    (admitted != *object).then_some(admitted)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::Exposure;
    use crate::object::Syntax;
    use crate::object::record::Basis;

    #[test]
    fn only_what_is_not_edited_goes_back_as_it_was_stored() {
        let sent = json!({"spec": {"image": "web:1", "size": 1, "limits": {"cpu": "1"}}});
        let stored = json!({"spec": {"image": "mirror/web:1", "size": 2}});
        let last = LastApplied::default().record(&sent, &stored, &[], None, Basis::Applied);
        let mut edited = sent.clone();
        edited["spec"]["size"] = 3.into();
        let admitted =
            as_admitted(&edited, &Desired::new(edited.clone(), Syntax::Yaml, Exposure::Shown), &[], &last, &stored);
        assert_eq!(admitted, Some(json!({"spec": {"image": "mirror/web:1", "size": 3, "limits": {}}})));
    }
}
