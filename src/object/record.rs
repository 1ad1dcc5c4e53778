//! What the last apply configured and what the server stored for it, as digests.
//!
//! A field has drifted only if it differs from what was stored then, so convergence needs no knowledge of defaults,
//! spellings or admission.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::compare::{covers, item_key, pair};
use super::{Digest, FieldSet, Fields, Json, Key, Path, items, members};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Record {
    /// A scalar, or a list or map that is owned as a whole.
    Value(Digests),
    /// An empty map, and whether the server kept it.
    Empty(bool),
    Fields(BTreeMap<String, Record>),
    /// The key fields of a list, and our items in their stored order.
    Items(Vec<String>, Vec<Item>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Digests {
    Verbatim(Digest),
    /// As sent, and as stored.
    Altered(Digest, Digest),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// Its position in the configuration.
    pub index: usize,
    pub key: Digests,
    pub record: Record,
    /// Admission took it out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_dropped: bool,
}

impl Digests {
    fn new<T: Serialize + PartialEq + ?Sized>(key: &Key, label: &str, sent: &T, stored: &T) -> Self {
        let digest = key.digest(label, sent);
        if sent == stored { Self::Verbatim(digest) } else { Self::Altered(digest, key.digest(label, stored)) }
    }

    fn sent(self) -> Digest {
        let (Self::Verbatim(digest) | Self::Altered(digest, _)) = self;
        digest
    }

    pub fn stored(self) -> Digest {
        let (Self::Verbatim(digest) | Self::Altered(_, digest)) = self;
        digest
    }
}

/// How the object beside a configuration came about.
#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    /// We have just applied the configuration, so any difference is the server's doing.
    Applied,
    /// Another tool applied it some time ago, so a real difference is drift.
    Assumed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    Intact,
    Changed,
    Removed,
    Reordered,
}

/// A place in the configuration, and the same place in the live object. List items may sit at other positions.
#[derive(Clone, Default)]
pub struct Places {
    pub configured: Path,
    pub live: Path,
    /// Those of the value there, if it is recorded as a whole.
    digests: Option<Digests>,
}

impl Places {
    fn key(&self, name: &str) -> Self {
        Self { configured: self.configured.key(name), live: self.live.key(name), digests: None }
    }

    fn item(&self, configured: usize, live: usize) -> Self {
        Self { configured: self.configured.index(configured), live: self.live.index(live), digests: None }
    }

    /// Whether the server stored `value` here.
    pub fn was_stored(&self, key: &Key, value: &Json) -> bool {
        self.digests.is_some_and(|it| it.stored() == key.digest(&label(&self.configured), value))
    }

    /// Whether `value` was configured here.
    pub fn was_sent(&self, key: &Key, value: &Json) -> bool {
        self.digests.is_some_and(|it| it.sent() == key.digest(&label(&self.configured), value))
    }
}

/// The label under which the values at `path` are digested.
fn label(path: &Path) -> String {
    path.generalised()
}

/// Without the nulls that stand for ignored list items.
fn unmasked(value: &Json) -> Cow<'_, Json> {
    match value {
        Json::Array(listed) if listed.iter().any(Json::is_null) => {
            Cow::Owned(listed.iter().filter(|item| !item.is_null()).cloned().collect())
        }
        _ => Cow::Borrowed(value),
    }
}

/// The position of each item of `list`, the value at `path`, by the digest of its key.
pub fn positions(key: &Key, path: &Path, keys: &[String], list: &Json) -> HashMap<Digest, usize> {
    let label = label(path);
    let listed = items(list).iter().enumerate().filter(|(_, item)| !item.is_null());
    listed.map(|(at, item)| (key.digest(&label, &item_key(item, keys)), at)).collect()
}

impl Record {
    pub fn take(sent: &Json, stored: &Json, shape: &FieldSet, key: &Key, basis: Basis) -> Self {
        Recorder { key, basis }.fields(sent, stored, shape, &Path::default())
    }

    /// Reports how each configured field fares in `live`.
    pub fn inspect(&self, live: &Json, shape: &FieldSet, key: &Key, report: &mut impl FnMut(&Places, Finding)) {
        self.inspect_at(Places::default(), live, shape, key, report);
    }

    fn inspect_at(
        &self,
        mut at: Places,
        live: &Json,
        shape: &FieldSet,
        key: &Key,
        report: &mut impl FnMut(&Places, Finding),
    ) {
        at.digests = match self {
            Self::Value(digests) => Some(*digests),
            Self::Empty(_) => Some(Digests::Verbatim(key.digest(&label(&at.configured), &Fields::new()))),
            _ => None,
        };
        let at = &at;
        match self {
            Self::Value(digests) if digests.stored() == key.digest(&label(&at.configured), &unmasked(live)) => {
                report(at, Finding::Intact)
            }
            // An empty map that the server filled looked like one value, until someone came to own a part of it.
            Self::Value(digests)
                if shape.is_owned()
                    && !shape.is_leaf()
                    && digests.sent() == key.digest(&label(&at.configured), &Fields::new()) => {}
            Self::Value(_) | Self::Empty(true) if live.is_null() => report(at, Finding::Removed),
            Self::Value(_) => report(at, Finding::Changed),
            // Others may add keys to a map, unless it is one value, as a selector is.
            Self::Empty(_) if shape.is_leaf() && members(live).next().is_some() => report(at, Finding::Changed),
            Self::Empty(_) => {}
            Self::Fields(fields) => {
                fields.iter().for_each(|(name, field)| {
                    field.inspect_at(at.key(name), &live[name], shape.field(name), key, report)
                });
            }
            Self::Items(keys, ours) => {
                let found = positions(key, &at.configured, keys, live);
                let mut order = Vec::new();
                for item in ours.iter().filter(|item| !item.is_dropped) {
                    match found.get(&item.key.stored()) {
                        Some(&index) => item.record.inspect_at(
                            at.item(item.index, index),
                            &live[index],
                            shape.item(&live[index]),
                            key,
                            report,
                        ),
                        None => report(&at.item(item.index, usize::MAX), Finding::Removed),
                    }
                    order.extend(found.get(&item.key.stored()).copied());
                }
                if !keys.is_empty() && !order.is_sorted() {
                    report(at, Finding::Reordered);
                }
            }
        }
    }

    /// Whether `live`, a list item at `path`, is this one under another key. An item that is only a key is any.
    pub fn is_renamed_to(&self, live: &Json, path: &Path, keys: &[String], key: &Key) -> bool {
        let at = Places { configured: path.clone(), ..Places::default() };
        let mut is_same = true;
        self.inspect_at(at, live, &FieldSet::default(), key, &mut |at, finding| {
            is_same &= finding == Finding::Intact || keys.iter().any(|name| at.live == Path::of(&[name]));
        });
        is_same
    }

    /// The items of `wanted` that admission took out last time.
    pub fn dropped_items(&self, path: &Path, wanted: &Json, key: &Key) -> Vec<Path> {
        match self {
            Self::Fields(fields) => fields
                .iter()
                .flat_map(|(name, field)| field.dropped_items(&path.key(name), &wanted[name], key))
                .collect(),
            Self::Items(keys, ours) => {
                let found = positions(key, path, keys, wanted);
                let present = ours.iter().filter_map(|item| Some((item, *found.get(&item.key.sent())?)));
                let dropped = |(item, at): (&Item, usize)| match item.is_dropped {
                    true => vec![path.index(at)],
                    false => item.record.dropped_items(&path.index(at), &wanted[at], key),
                };
                present.flat_map(dropped).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Rebuilds the recorded configuration from `live`, taking from `wanted` only what is no longer there as stored.
    ///
    /// Without the key, whatever is there counts as intact.
    pub fn restore(&self, path: &Path, live: &Json, wanted: &Json, key: Option<&Key>) -> Option<Json> {
        let present = |value: &Json| (!value.is_null()).then(|| value.clone());
        match (self, key) {
            (Self::Value(digests), Some(key)) => {
                let digest = |value| key.digest(&label(path), &unmasked(value));
                let keeps_live = digest(live) == digests.stored() && digest(wanted) != digests.sent();
                if keeps_live { present(live) } else { present(wanted).or_else(|| present(live)) }
            }
            (Self::Value(_) | Self::Items(..), None) => present(live).or_else(|| present(wanted)),
            (Self::Empty(_), _) => Some(Fields::new().into()),
            (Self::Fields(fields), _) => {
                let field = |(name, field): (&String, &Self)| {
                    Some((name.clone(), field.restore(&path.key(name), &live[name], &wanted[name], key)?))
                };
                Some(Json::Object(fields.iter().filter_map(field).collect()))
            }
            (Self::Items(keys, ours), Some(key)) => {
                let [stored, given] = [live, wanted].map(|list| positions(key, path, keys, list));
                let item = |item: &Item| {
                    let live = stored.get(&item.key.stored()).map(|at| &live[at]);
                    let wanted = given.get(&item.key.sent()).map(|at| &wanted[at]);
                    let [live, wanted] = [live.or(wanted)?, wanted.or(live)?];
                    Some((item.index, item.record.restore(&path.index(item.index), live, wanted, Some(key))?))
                };
                Some(ours.iter().filter_map(item).collect::<BTreeMap<_, _>>().into_values().collect())
            }
        }
    }

    /// The places where `wanted` differs from the recorded configuration.
    pub fn edits(&self, wanted: &Json, key: &Key) -> Vec<Path> {
        let mut found = Vec::new();
        self.edits_at(&Path::default(), wanted, key, &mut found);
        found.sort();
        found.dedup();
        found
    }

    fn edits_at(&self, path: &Path, wanted: &Json, key: &Key, found: &mut Vec<Path>) {
        match (self, wanted) {
            (Self::Value(digests), _) if digests.sent() == key.digest(&label(path), &unmasked(wanted)) => {}
            (Self::Empty(_), Json::Object(fields)) => found.extend(fields.keys().map(|name| path.key(name))),
            (Self::Fields(recorded), Json::Object(fields)) => {
                for (name, field) in recorded {
                    field.edits_at(&path.key(name), &wanted[name], key, found);
                }
                let is_added = |(name, value): &(&String, &Json)| {
                    !recorded.contains_key(*name) && !value.is_null() && !value.as_array().is_some_and(Vec::is_empty)
                };
                found.extend(fields.iter().filter(is_added).map(|(name, _)| path.key(name)));
            }
            (Self::Items(keys, ours), Json::Array(_)) => {
                let mut unmatched = positions(key, path, keys, wanted);
                let mut order = BTreeMap::new();
                for item in ours {
                    match unmatched.remove(&item.key.sent()) {
                        Some(index) => {
                            order.insert(item.index, index);
                            item.record.edits_at(&path.index(index), &wanted[index], key, found);
                        }
                        // Its old position may be another item's by now.
                        None => found.push(path.clone()),
                    }
                }
                found.extend(
                    unmatched
                        .into_values()
                        .collect::<std::collections::BTreeSet<_>>()
                        .into_iter()
                        .map(|index| path.index(index)),
                );
                if !order.values().is_sorted() {
                    found.push(path.clone());
                }
            }
            _ => found.push(path.clone()),
        }
    }
}

struct Recorder<'a> {
    key: &'a Key,
    basis: Basis,
}

impl Recorder<'_> {
    fn fields(&self, sent: &Json, stored: &Json, shape: &FieldSet, path: &Path) -> Record {
        let field = |(name, value): (&String, &Json)| {
            Some((name.clone(), self.node(value, &stored[name], shape.field(name), &path.key(name))?))
        };
        Record::Fields(members(sent).filter_map(field).collect())
    }

    fn node(&self, sent: &Json, stored: &Json, shape: &FieldSet, path: &Path) -> Option<Record> {
        Some(match (sent, shape.keys()) {
            (Json::Object(fields), _)
                if fields.is_empty() && !(shape.is_leaf() && members(stored).next().is_some()) =>
            {
                Record::Empty(stored.is_object())
            }
            (Json::Object(_), _) if !shape.is_leaf() => self.fields(sent, stored, shape, path),
            (Json::Array(listed), Some(keys)) => self.items(listed, items(stored), keys, shape, path),
            // An empty list with keys claims nothing, but a custom resource keeps it until it is removed.
            (Json::Array(listed), None) if listed.is_empty() && !shape.is_owned() => {
                return stored.is_array().then(|| Record::Items(Vec::new(), Vec::new()));
            }
            _ => {
                let stored = if self.basis == Basis::Applied || covers(stored, sent, path) { stored } else { sent };
                Record::Value(Digests::new(self.key, &label(path), &unmasked(sent), &unmasked(stored)))
            }
        })
    }

    fn items(&self, sent: &[Json], stored: &[Json], keys: &[String], shape: &FieldSet, path: &Path) -> Record {
        let mut ours = BTreeMap::new();
        for (index, (item, place)) in sent.iter().zip(pair(sent, stored, Some(keys))).enumerate() {
            let twin = match place {
                _ if item.is_null() => continue,
                Some(place) => &stored[place],
                None => item,
            };
            let key = Digests::new(self.key, &label(path), &item_key(item, keys), &item_key(twin, keys));
            let record = self.node(item, twin, shape.item(twin), &path.index(index)).unwrap_or(Record::Empty(false));
            ours.insert(
                (place, index),
                Item { index, key, record, is_dropped: place.is_none() && self.basis == Basis::Applied },
            );
        }
        Record::Items(keys.to_vec(), ours.into_values().collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sent() -> Json {
        json!({"cpu": "0.5", "paused": false, "selector": {}, "env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]})
    }

    fn stored() -> Json {
        let item = json!({".": {}, "f:name": {}, "f:value": {}});
        let fields = json!({"f:cpu": {}, "f:paused": {}, "f:selector": {}, "f:env": {"k:{\"name\":\"A\"}": item, "k:{\"name\":\"B\"}": item}});
        json!({"cpu": "500m", "default": 1, "selector": {}, "env": sent()["env"], "metadata": {"managedFields": [{"fieldsV1": fields}]}})
    }

    fn record() -> Record {
        let record = Record::take(&sent(), &stored(), &FieldSet::all(&stored()), &Key::public(), Basis::Applied);
        rmp_serde::from_slice(&rmp_serde::to_vec(&record).unwrap()).unwrap()
    }

    fn drift(edit: Json) -> Vec<String> {
        let mut live = stored();
        json_patch::merge(&mut live, &edit);
        let mut found = Vec::new();
        record().inspect(&live, &FieldSet::all(&live), &Key::public(), &mut |at, finding| {
            found.extend((finding != Finding::Intact).then(|| format!("{} {finding:?}", at.configured)));
        });
        found
    }

    #[test]
    fn drift_is_a_difference_from_what_was_stored() {
        let env = sent()["env"].clone();
        assert_eq!(drift(json!({"default": 2, "env": [{"name": "NEW"}, env[0], env[1]]})), [""; 0]);
        assert_eq!(drift(json!({"cpu": "1", "paused": true})), ["cpu Changed", "paused Changed"]);
        assert_eq!(drift(json!({"env": [env[1], env[0]]})), ["env Reordered"]);
        assert_eq!(drift(json!({"env": [{"name": "B", "value": "3"}]})), ["env[0] Removed", "env[1].value Changed"]);
        assert_eq!(drift(json!({"selector": {"app": "x"}})), ["selector Changed"]);
    }

    #[test]
    fn edits_are_differences_from_what_was_sent() {
        let edits = |edit: Json| {
            let mut wanted = sent();
            json_patch::merge(&mut wanted, &edit);
            record().edits(&wanted, &Key::public()).iter().map(Path::to_string).collect::<Vec<_>>()
        };
        assert_eq!(edits(json!({})), [""; 0]);
        assert_eq!(edits(json!({"cpu": null, "new": 1})), ["cpu", "new"]);
        assert_eq!(edits(json!({"env": [{"name": "A", "value": "1"}, {"name": "B", "value": "3"}]})), ["env[1].value"]);
    }
}
