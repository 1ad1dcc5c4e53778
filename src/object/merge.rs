//! Lays a configuration over a live object, as server-side apply would, for the updates that it cannot make alone.

use std::collections::BTreeMap;

use super::compare::{is_named, pair};
use super::{FieldSet, Json, Path, Step, items, members};

pub fn overlay(live: &Json, wanted: &Json, shape: &FieldSet) -> Json {
    // With no owner to tell, a list of named items is taken to have keys, which spares those of others.
    let by_name = (!shape.is_owned() && is_named(items(live)) && is_named(items(wanted))).then(|| ["name".to_owned()]);
    match (live, wanted, shape.keys().or(by_name.as_ref().map(|keys| &keys[..]))) {
        (Json::Object(fields), Json::Object(_), _) if !shape.is_leaf() => {
            let mut merged = fields.clone();
            merged.extend(
                members(wanted).map(|(name, value)| (name.clone(), overlay(&live[name], value, shape.field(name)))),
            );
            merged.into()
        }
        (Json::Array(live), Json::Array(wanted), Some(keys)) => {
            let places = pair(wanted, live, Some(keys));
            let ours: BTreeMap<usize, usize> =
                places.iter().enumerate().filter_map(|(index, at)| Some(((*at)?, index))).collect();
            // Another's item stays behind the item of ours that it followed.
            let mut merged: BTreeMap<(Option<usize>, Option<usize>), Json> = BTreeMap::new();
            for (at, item) in live.iter().enumerate().filter(|(at, _)| !ours.contains_key(at)) {
                merged.insert((ours.range(..at).next_back().map(|(_, index)| *index), Some(at)), item.clone());
            }
            for (index, (item, at)) in wanted.iter().zip(places).enumerate() {
                merged.insert(
                    (Some(index), None),
                    at.map_or_else(|| item.clone(), |at| overlay(&live[at], item, shape.item(&live[at]))),
                );
            }
            merged.into_values().collect()
        }
        _ => wanted.clone(),
    }
}

/// Where `wanted` has the place `path` of `other`, in which list items may sit at other positions.
pub fn counterpart(wanted: &Json, other: &Json, shape: &FieldSet, path: &Path) -> Option<Path> {
    let (mut wanted, mut other, mut shape, mut found) = (wanted, other, shape, Path::default());
    for step in &path.0 {
        let child = step.get(other)?;
        let own_step;
        (own_step, shape) = match step {
            Step::Key(name) => (step.clone(), shape.field(name)),
            Step::Index(at) => {
                let index =
                    pair(items(wanted), items(other), shape.keys()).iter().position(|place| *place == Some(*at))?;
                (Step::Index(index), shape.item(child))
            }
        };
        (wanted, other) = (own_step.get(wanted)?, child);
        found.0.push(own_step);
    }
    Some(found)
}

/// What is in `merged` without being wanted and could be why the server refuses `field`, the nearest first.
pub fn leftovers(merged: &Json, wanted: &Json, shape: &FieldSet, field: &Path) -> Vec<Path> {
    let parent = field.parent();
    let below = |path: &Path| {
        members(path.get(merged).unwrap_or(&Json::Null)).map(|(name, _)| path.key(name)).collect::<Vec<_>>()
    };
    let list =
        [field.clone()].into_iter().chain(field.ancestors()).find(|path| path.get(merged).is_some_and(Json::is_array));
    let neighbours =
        list.iter().flat_map(|list| (0..items(list.get(merged).unwrap_or(&Json::Null)).len()).map(|at| list.index(at)));
    let siblings = if parent.0.is_empty() { Vec::new() } else { below(&parent) };
    // A request is refused for the sake of a limit, in a map that may hold a limit of ours too.
    let cousins: Vec<_> = siblings.iter().flat_map(below).collect();
    let mut found = Vec::new();
    for path in [field.clone()].into_iter().chain(below(field)).chain(siblings).chain(neighbours).chain(cousins) {
        let is_metadata = path.is_within(&Path::of(&["metadata"]));
        if !is_metadata
            && path.get(merged).is_some()
            && counterpart(wanted, merged, shape, &path).is_none()
            && !found.contains(&path)
        {
            found.push(path);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn without_managed_fields_nothing_of_others_is_lost() {
        let live = json!({"data": {"ours": "1", "theirs": "2"}, "env": [{"name": "THEIRS"}]});
        let merged = overlay(&live, &json!({"data": {"ours": "3"}, "env": [{"name": "OURS"}]}), &FieldSet::all(&live));
        assert_eq!(
            merged,
            json!({"data": {"ours": "3", "theirs": "2"}, "env": [{"name": "THEIRS"}, {"name": "OURS"}]})
        );
    }

    #[test]
    fn others_items_keep_their_place_and_atomic_values_are_replaced() {
        let fields = json!({"f:args": {}, "f:env": {"k:{\"name\":\"A\"}": {"f:value": {}}, "k:{\"name\":\"B\"}": {}}});
        let live = json!({
            "metadata": {"managedFields": [{"fieldsV1": fields}]},
            "args": ["a", "b"],
            "env": [{"name": "FIRST"}, {"name": "A", "value": "1", "more": 1}, {"name": "AFTER"}],
        });
        let wanted = json!({"args": ["c"], "env": [{"name": "B"}, {"name": "A", "value": "2"}]});
        let shape = FieldSet::all(&live);
        let merged = overlay(&live, &wanted, &shape);
        assert_eq!(merged["args"], json!(["c"]));
        assert_eq!(
            merged["env"],
            json!([{"name": "FIRST"}, {"name": "B"}, {"name": "A", "value": "2", "more": 1}, {"name": "AFTER"}])
        );
        let found = leftovers(&merged, &wanted, &shape, &Path::of(&["env"]).index(2).key("value"));
        assert_eq!(found.iter().map(Path::to_string).collect::<Vec<_>>(), ["env[2].more", "env[0]", "env[3]"]);
    }
}
