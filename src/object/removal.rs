//! Finds what an update has to remove, and whether server-side apply alone would remove it.

use std::collections::HashSet;

use super::compare::pair;
use super::defaults::{FREE_FORM, pull_policy};
use super::record::{Record, positions};
use super::{Json, Key, MANAGER, Manager, Managers, Path, items, members, pod, text};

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

/// Server-side apply leaves a field that we do not own, or do not own alone.
pub fn survives_apply(path: &Path, managers: &Managers) -> bool {
    !managers.we_own(path) || managers.at(path).any(|manager| !manager.is_us())
}

/// Values that the server derived from a field, and keeps when the field goes or changes.
pub fn stale_derivations(merged: &Json, is_wanted: impl Fn(&Path) -> bool, live: &Json) -> Vec<Path> {
    let mut stale = Vec::new();
    for spec in pod::specs(merged) {
        let had_account = spec.key("serviceAccountName").get(live).is_some();
        let has_account = spec.key("serviceAccountName").get(merged).is_some_and(|name| name != "");
        let has_alias = spec.key("serviceAccount").get(merged).is_some();
        if had_account && !has_account && has_alias && !is_wanted(&spec.key("serviceAccount")) {
            stale.push(spec.key("serviceAccount"));
        }
    }
    let before = pod::listed(live, &pod::CONTAINER_LISTS);
    let managers = Managers::of(live);
    for (path, container) in pod::listed(merged, &pod::CONTAINER_LISTS) {
        let Some((was_at, was)) =
            before.iter().find(|(at, it)| at.parent() == path.parent() && it["name"] == container["name"])
        else {
            continue;
        };
        let (old, new) = (pull_policy(text(&was["image"])), pull_policy(text(&container["image"])));
        // Whoever edits an object also comes to own the defaults that it gets then.
        let chose =
            |manager: &Manager| manager.name != MANAGER && (manager.applies || container["imagePullPolicy"] != old);
        let is_chosen = managers.at(&was_at.key("imagePullPolicy")).any(chose);
        let policy = path.key("imagePullPolicy");
        let is_stale =
            was["image"] != container["image"] && container["imagePullPolicy"].as_str().is_some_and(|it| it != new);
        // A Pod's policy cannot change.
        if is_stale && !is_chosen && !is_wanted(&policy) && live["kind"] != "Pod" {
            stale.push(policy);
        }
    }
    stale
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
                        None => self.take(path.index(at)),
                    }
                }
            }
            Record::Value(_) | Record::Empty(_) => {}
        }
    }

    /// Removes a field that is gone from the configuration, but not what others have put inside it.
    fn drop(&mut self, record: &Record, live: &Json, path: Path) {
        let ours: HashSet<&String> = match record {
            Record::Value(_) => return self.take(path),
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

    /// A hand edit does not save a field. Another tool's apply does: that tool has declared that it wants it.
    fn take(&mut self, path: Path) {
        let wants =
            |manager: &Manager| manager.applies && !manager.is_predecessor() && !manager.name.starts_with("kubectl");
        if !self.managers.at(&path).any(wants) {
            self.found.push(path);
        }
    }
}
