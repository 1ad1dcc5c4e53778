//! Carries live values into what is sent, wherever an update is to leave them as they are.

use super::compare::pair;
use super::pattern::Selector;
use super::placeholder::{KEPT, UNKNOWN, has_unknown};
use super::{FieldSet, Fields, Json, Path, Pattern, Step, items, members};

/// Makes `wanted` agree with `live` in the places of `pattern`. What is new around such a place is sent as configured.
pub fn ignored(pattern: &Pattern, wanted: &mut Json, live: &Json, shape: &FieldSet) {
    carry_ignored(&pattern.0, wanted, live, shape);
}

fn carry_ignored(selectors: &[Selector], wanted: &mut Json, live: &Json, shape: &FieldSet) {
    let Some((selector, rest)) = selectors.split_first() else { return wanted.clone_from(live) };
    match (wanted, live) {
        (Json::Object(fields), Json::Object(_)) => {
            if rest.is_empty() {
                fields.retain(|name, value| !selector.accepts(&Step::Key(name.clone()), Some(value)));
            }
            for (step, child) in selector.select(live) {
                let Step::Key(name) = step else { continue };
                let mut member = fields.remove(&name);
                let was_wanted = member.is_some() || rest.is_empty();
                let value = member.get_or_insert_with(|| Fields::new().into());
                carry_ignored(rest, value, child, shape.field(&name));
                if was_wanted || members(value).next().is_some() {
                    fields.insert(name, value.take());
                }
            }
        }
        (Json::Array(listed), Json::Array(stored)) if rest.is_empty() && matches!(selector, Selector::Where(..)) => {
            let theirs = selector.select(live);
            if !theirs.is_empty() {
                listed.retain(|item| !selector.accepts(&Step::Index(0), Some(item)));
            }
            for (at, item) in
                stored.iter().enumerate().filter(|(at, _)| theirs.iter().any(|(step, _)| *step == Step::Index(*at)))
            {
                listed.insert(at.min(listed.len()), item.clone());
            }
        }
        (Json::Array(listed), Json::Array(stored)) => {
            let by_selector = match selector {
                Selector::Where(field, _) => Some(std::slice::from_ref(field)),
                _ => None,
            };
            let places = pair(listed, stored, shape.keys().or(by_selector));
            for (index, (item, at)) in listed.iter_mut().zip(places).enumerate() {
                if let Some(at) = at.filter(|_| selector.accepts(&Step::Index(index), Some(item))) {
                    carry_ignored(rest, item, &stored[at], shape.item(&stored[at]));
                }
            }
        }
        _ => {}
    }
}

/// Replaces each [`KEPT`] by the live value, or drops it if there is none. Returns whether it took any.
pub fn kept(wanted: &mut Json, live: &Json) -> bool {
    let mut has_taken = false;
    if let Json::Object(fields) = wanted {
        fields.retain(|name, value| {
            if value == KEPT {
                value.clone_from(&live[name]);
                has_taken |= !value.is_null();
                return !value.is_null();
            }
            has_taken |= kept(value, &live[name]);
            true
        });
    }
    has_taken
}

/// Supposes that each unknown value turns out as it is now, so that the server can judge the rest.
pub fn unknowns(wanted: &mut Json, live: &Json, shape: &FieldSet) {
    match wanted {
        Json::Object(fields) => fields.retain(|name, value| {
            let was_known = value != UNKNOWN;
            unknowns(value, &live[name], shape.field(name));
            was_known || !value.is_null()
        }),
        Json::Array(listed) => {
            let places = pair(listed, items(live), shape.keys());
            for (index, (item, at)) in listed.iter_mut().zip(places).enumerate() {
                let is_keyless = item == UNKNOWN
                    || shape.keys().unwrap_or_default().iter().any(|key| item[key] == UNKNOWN)
                    || item["name"] == UNKNOWN;
                let twin = at.or(is_keyless.then_some(index)).map_or(&Json::Null, |at| &live[at]);
                unknowns(item, twin, shape.item(twin));
                if is_keyless && twin.is_null() {
                    *item = Json::Null;
                }
            }
            listed.retain(|item| !item.is_null());
        }
        _ if has_unknown(wanted) => wanted.clone_from(live),
        _ => {}
    }
}

/// Copies what identifies `live`.
pub fn identity(wanted: &mut Json, live: &Json) {
    for keys in [&["apiVersion"][..], &["kind"], &["metadata", "name"], &["metadata", "namespace"]] {
        if let Some(value) = Path::of(keys).get(live) {
            Path::of(keys).set(wanted, value.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_ignored_field_is_neither_changed_added_nor_removed() {
        let live = json!({"hooks": [{"name": "b", "ca": "injected"}, {"name": "a"}], "meta": {"notes": {"x": "theirs", "y": "other"}}});
        let mut wanted = json!({"hooks": [{"name": "a", "ca": "blank"}, {"name": "b", "ca": "blank"}, {"name": "new", "ca": "blank"}]});
        for pattern in ["hooks[*].ca", "meta.notes.x", "meta.absent.x"] {
            ignored(&pattern.parse().unwrap(), &mut wanted, &live, &FieldSet::default());
        }
        let hooks = json!([{"name": "a"}, {"name": "b", "ca": "injected"}, {"name": "new", "ca": "blank"}]);
        assert_eq!(wanted, json!({"hooks": hooks, "meta": {"notes": {"x": "theirs"}}}));
    }

    #[test]
    fn an_ignored_item_stays_in_a_list_without_keys() {
        let mut wanted = json!({"list": [{"key": "a"}, {"key": "b"}]});
        ignored(
            &"list[key=injected]".parse().unwrap(),
            &mut wanted,
            &json!({"list": [{"key": "injected"}, {"key": "a"}]}),
            &FieldSet::default(),
        );
        assert_eq!(wanted, json!({"list": [{"key": "injected"}, {"key": "a"}, {"key": "b"}]}));
    }

    #[test]
    fn unknown_values_are_supposed_unchanged() {
        let mut wanted = json!({"a": UNKNOWN, "new": UNKNOWN, "env": [{"name": "B", "value": UNKNOWN}, {"name": "C"}, {"name": UNKNOWN}]});
        unknowns(
            &mut wanted,
            &json!({"a": 1, "env": [{"name": "A"}, {"name": "B", "value": "2"}]}),
            &FieldSet::default(),
        );
        assert_eq!(wanted, json!({"a": 1, "env": [{"name": "B", "value": "2"}, {"name": "C"}]}));
    }
}
