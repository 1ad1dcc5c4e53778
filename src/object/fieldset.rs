//! Who owns which field, from `metadata.managedFields`. It also tells which lists have keys and which values are atomic.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use super::compare::item_key;
use super::{Json, Path, Step, items, members, text};

pub const MANAGER: &str = "terraform-provider-kube";

#[derive(Debug, Default)]
pub struct FieldSet {
    owned: bool,
    fields: HashMap<String, FieldSet>,
    /// The key fields of a list whose items are owned one by one.
    keys: Option<Vec<String>>,
    items: HashMap<String, FieldSet>,
}

static NOTHING: LazyLock<FieldSet> = LazyLock::new(FieldSet::default);

impl FieldSet {
    /// The union of every manager's fields.
    pub fn all(object: &Json) -> Self {
        Self::union(items(&object["metadata"]["managedFields"]).iter().map(|entry| &entry["fieldsV1"]).collect())
    }

    /// The fields that we have applied.
    pub fn ours(object: &Json) -> Self {
        Self::union(our_entries(object).collect())
    }

    fn union(trees: Vec<&Json>) -> Self {
        let owned = !trees.is_empty();
        let mut fields: HashMap<&str, Vec<&Json>> = HashMap::new();
        let mut listed: Vec<(Json, &Json)> = Vec::new();
        let mut keys = BTreeSet::new();
        for (name, child) in trees.into_iter().flat_map(members) {
            match name.split_once(':') {
                Some(("f", field)) => fields.entry(field).or_default().push(child),
                Some((sort @ ("k" | "v"), key)) => {
                    let key: Json = serde_json::from_str(key).unwrap_or_default();
                    keys.extend(members(&key).filter(|_| sort == "k").map(|(field, _)| field.clone()));
                    listed.push((key, child));
                }
                _ => {}
            }
        }
        let keys: Vec<String> = keys.into_iter().collect();
        let mut items: HashMap<String, Vec<&Json>> = HashMap::new();
        listed.iter().for_each(|(key, child)| items.entry(item_key(key, &keys)).or_default().push(child));
        Self {
            owned,
            fields: fields.into_iter().map(|(name, trees)| (name.to_owned(), Self::union(trees))).collect(),
            keys: (!items.is_empty()).then_some(keys),
            items: items.into_iter().map(|(key, trees)| (key, Self::union(trees))).collect(),
        }
    }

    pub fn keys(&self) -> Option<&[String]> {
        self.keys.as_deref()
    }

    /// Whether the value is owned as a whole.
    pub fn is_leaf(&self) -> bool {
        self.owned && self.fields.is_empty() && self.items.is_empty()
    }

    pub fn is_owned(&self) -> bool {
        self.owned
    }

    /// The set below a member. It is not [owned](Self::is_owned) if this set lacks it.
    pub fn field(&self, name: &str) -> &FieldSet {
        self.fields.get(name).unwrap_or(&NOTHING)
    }

    pub fn item(&self, item: &Json) -> &FieldSet {
        self.keys().and_then(|keys| self.items.get(&item_key(item, keys))).unwrap_or(&NOTHING)
    }

    pub fn at(&self, object: &Json, path: &Path) -> &FieldSet {
        let (mut set, mut value) = (self, object);
        for step in &path.0 {
            value = step.get(value).unwrap_or(&Json::Null);
            set = match step {
                Step::Key(name) => set.field(name),
                Step::Index(_) => set.item(value),
            };
        }
        set
    }

    /// The part of `value` that this set covers. `shape` is the union of all sets, which tells what is atomic.
    pub fn project(&self, value: &Json, shape: &FieldSet) -> Json {
        match value {
            Json::Object(_) if !shape.is_leaf() => {
                let owned = members(value).filter(|(name, _)| self.field(name).owned);
                Json::Object(
                    owned
                        .map(|(name, member)| (name.clone(), self.field(name).project(member, shape.field(name))))
                        .collect(),
                )
            }
            Json::Array(listed) if !shape.is_leaf() => listed
                .iter()
                .filter(|item| self.item(item).owned)
                .map(|item| self.item(item).project(item, shape.item(item)))
                .collect(),
            _ => value.clone(),
        }
    }

    fn size(&self) -> usize {
        1 + self.fields.values().chain(self.items.values()).map(Self::size).sum::<usize>()
    }
}

fn our_entries(object: &Json) -> impl Iterator<Item = &Json> {
    let entries = items(&object["metadata"]["managedFields"]).iter();
    entries.filter(|entry| entry["manager"] == MANAGER && entry["operation"] == "Apply").map(|entry| &entry["fieldsV1"])
}

/// Counts the fields that we have applied. Others can lower the count, but only an apply of ours raises it.
pub fn count_our_fields(object: &Json) -> usize {
    fn count(tree: &Json) -> usize {
        members(tree).filter(|(name, _)| *name != ".").map(|(_, child)| 1 + count(child)).sum()
    }
    our_entries(object).map(count).sum()
}

pub struct Manager {
    pub name: String,
    /// It wrote by server-side apply, and so has said which fields it wants.
    pub applies: bool,
    pub subresource: String,
    pub fields: FieldSet,
}

impl Manager {
    pub fn is_us(&self) -> bool {
        self.has_our_name() && self.applies
    }

    /// Whether it is us, by an apply or by an edit.
    pub fn has_our_name(&self) -> bool {
        self.name == MANAGER
    }

    /// Whether it is a person at a command line, a terminal UI or a dashboard, rather than a controller.
    pub fn is_by_hand(&self) -> bool {
        ["kubectl", "k9s", "dashboard", "headlamp", "curl", "Mozilla"].iter().any(|tool| self.name.starts_with(tool))
            || self.name == "oc"
    }

    /// A tool that people use to put their configuration into a cluster, and that we take over from.
    pub fn is_predecessor(&self) -> bool {
        const NAMES: [&str; 9] = [
            MANAGER,
            "HashiCorp",
            "Terraform",
            "kubectl",
            "kubectl-client-side-apply",
            "kubectl-create",
            "kubectl-replace",
            "helm",
            "before-first-apply",
        ];
        self.subresource.is_empty() && NAMES.contains(&self.name.as_str())
    }
}

pub struct Managers<'a> {
    object: &'a Json,
    all: Vec<Manager>,
    creator: Option<usize>,
}

impl<'a> Managers<'a> {
    pub fn of(object: &'a Json) -> Self {
        let manager = |entry: &Json| Manager {
            name: text(&entry["manager"]).to_owned(),
            applies: entry["operation"] == "Apply",
            subresource: text(&entry["subresource"]).to_owned(),
            fields: FieldSet::union(vec![&entry["fieldsV1"]]),
        };
        let all: Vec<Manager> = items(&object["metadata"]["managedFields"]).iter().map(manager).collect();
        // A controller may well add more labels and annotations than a small object has fields.
        let rank = |it: &Manager| {
            (it.is_predecessor() || it.fields.fields.keys().any(|name| name != "metadata"), it.fields.size())
        };
        let creator = (0..all.len()).filter(|at| all[*at].subresource.is_empty()).max_by_key(|at| rank(&all[*at]));
        Self { object, all, creator }
    }

    /// Those who own the value at `path`, or a part of it.
    pub fn at<'s>(&'s self, path: &Path) -> impl Iterator<Item = &'s Manager> {
        self.all.iter().filter(|manager| manager.fields.at(self.object, path).is_owned())
    }

    pub fn we_own(&self, path: &Path) -> bool {
        self.at(path).any(Manager::is_us)
    }

    /// The largest places at or below `path` that only others own.
    pub fn foreign_parts(&self, path: Path) -> Vec<Path> {
        let value = path.get(self.object).unwrap_or(&Json::Null);
        let others_own = self.at(&path).any(|manager| !manager.is_us());
        match (self.we_own(&path), others_own) {
            (_, false) => Vec::new(),
            (false, true) => vec![path],
            (true, true) => {
                let parts = members(value)
                    .map(|(name, _)| path.key(name))
                    .chain((0..items(value).len()).map(|at| path.index(at)));
                parts.flat_map(|part| self.foreign_parts(part)).collect()
            }
        }
    }

    /// The manager with the most fields most likely made the object.
    pub fn is_creator(&self, manager: &Manager) -> bool {
        self.creator.is_some_and(|at| std::ptr::eq(&self.all[at], manager))
    }
}
