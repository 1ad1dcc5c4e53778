//! Finds what an update has to remove, and whether server-side apply alone would remove it.

use std::collections::HashSet;

use super::compare::{FREE_FORM, pair};
use super::record::{Item, Record, positions};
use super::{Json, Key, Manager, Managers, Path, items, members};

/// The places in `live` that `record` configured and `wanted` no longer does.
pub fn dropped(
    record: &Record,
    key: &Key,
    wanted: &Json,
    live: &Json,
    managers: &Managers,
    is_inherited: bool,
) -> Vec<Path> {
    let mut search = Search { key, managers, is_inherited, found: Vec::new() };
    search.within(record, wanted, live, &Path::default());
    search.found
}

/// Whether server-side apply would leave the field, as it does one that we do not own, or do not own alone.
pub fn survives_apply(path: &Path, managers: &Managers) -> bool {
    !managers.we_own(path) || managers.at(path).any(|manager| !manager.is_us())
}

struct Search<'a> {
    key: &'a Key,
    managers: &'a Managers<'a>,
    /// Another tool made the object, and owns the defaults that it got then.
    is_inherited: bool,
    found: Vec<Path>,
}

impl Search<'_> {
    fn within(&mut self, record: &Record, wanted: &Json, live: &Json, path: &Path) {
        match record {
            Record::Fields(fields) => {
                for (name, field) in fields.iter().filter(|(name, _)| live.get(name).is_some()) {
                    match wanted.get(name) {
                        Some(wanted) => self.within(field, wanted, &live[name], &path.key(name)),
                        None => self.drop(field, &live[name], path.key(name)),
                    }
                }
            }
            Record::Items(keys, ours) => {
                let found = positions(self.key, path, keys, live);
                let paired = pair(items(wanted), items(live), Some(keys)).into_iter().zip(items(wanted));
                let kept: std::collections::HashMap<_, _> = paired.filter_map(|(at, item)| Some((at?, item))).collect();
                for (item, &at) in ours.iter().filter_map(|item| Some((item, found.get(&item.key.stored())?))) {
                    match kept.get(&at) {
                        Some(wanted) => self.within(&item.record, wanted, &live[at], &path.index(at)),
                        // What is ours goes from an item that stays for another's sake.
                        None if self.is_wanted_by_other(&path.index(at)) => {
                            self.within(&item.record, &Json::Null, &live[at], &path.index(at))
                        }
                        None => self.found.push(path.index(at)),
                    }
                }
                // An item of ours whose key was edited by hand would stay beside the restored one.
                let taken: HashSet<_> =
                    ours.iter().filter_map(|item| found.get(&item.key.stored())).chain(kept.keys()).collect();
                let is_missing = |item: &Item| !item.is_dropped && !found.contains_key(&item.key.stored());
                for (rank, item) in ours.iter().enumerate().filter(|(_, item)| is_missing(item)) {
                    let has_more_than_keys =
                        matches!(&item.record, Record::Fields(fields) if fields.len() > keys.len());
                    let is_it = |at: &usize| {
                        (has_more_than_keys || *at == rank)
                            && !keys.is_empty()
                            && !taken.contains(at)
                            && item.record.is_renamed_to(&live[at], &path.index(*at), keys, self.key)
                    };
                    (0..items(live).len()).find(is_it).into_iter().for_each(|at| self.take(path.index(at)));
                }
            }
            Record::Value(_) | Record::Empty(_) => {}
        }
    }

    /// Removes a field that is gone from the configuration, but not what others have put inside it.
    fn drop(&mut self, record: &Record, live: &Json, path: Path) {
        let ours: HashSet<&String> = match record {
            Record::Value(_) => return self.take(path),
            Record::Items(..) if items(live).is_empty() => return self.take(path),
            Record::Items(..) => return self.within(record, &Json::Null, live, &path),
            Record::Fields(fields) => fields.keys().collect(),
            Record::Empty(_) => HashSet::new(),
        };
        let start = self.found.len();
        self.within(record, &Json::Null, live, &path);
        let taken: HashSet<&str> =
            self.found[start..].iter().filter(|it| it.0.len() == path.0.len() + 1).filter_map(Path::last_key).collect();
        let is_free_form = path.last_key().is_some_and(|name| FREE_FORM.contains(&name));
        let stays = |name: &String| {
            let is_others = || {
                self.managers
                    .at(&path.key(name))
                    .any(|it| !(it.is_predecessor() || self.is_inherited && self.managers.is_creator(it)))
            };
            !taken.contains(name.as_str())
                && (is_free_form || is_others() || ours.contains(name) && live[name].is_object())
        };
        if !members(live).any(|(name, _)| stays(name)) {
            self.found.truncate(start);
            self.take(path);
        }
    }

    fn take(&mut self, path: Path) {
        if !self.is_wanted_by_other(&path) {
            self.found.push(path);
        }
    }

    /// Whether another tool has declared by an apply that it wants the field. A hand edit does not count.
    fn is_wanted_by_other(&self, path: &Path) -> bool {
        let wants = |manager: &Manager| manager.applies && !manager.is_predecessor() && !manager.is_by_hand();
        self.managers.at(path).any(wants)
    }
}
