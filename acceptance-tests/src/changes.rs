//! The `changes` attribute of a planned resource.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::Workspace;

/// What a plan does to one object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Create,
    Update,
    Replace,
    Delete,
    Release,
}

/// The objects that a plan names, by id.
#[derive(Debug, PartialEq, Eq)]
pub struct Changes(BTreeMap<String, Change>);

impl Changes {
    /// Reads a resource's `changes` from the plan that [`Workspace::plan`] saved. `None` if they are unknown.
    #[track_caller]
    pub fn planned(workspace: &Workspace, address: &str) -> Option<Changes> {
        Changes::in_plan(&workspace.saved_plan(), address)
    }

    /// Like [`Changes::planned`], from the result of [`Workspace::saved_plan`].
    #[track_caller]
    pub fn in_plan(plan: &serde_json::Value, address: &str) -> Option<Changes> {
        let mut resources = plan["resource_changes"].as_array().into_iter().flatten();
        let change = &resources.find(|resource| resource["address"] == address).expect("the plan has it")["change"];
        if change["after_unknown"]["changes"] == true {
            return None;
        }
        let attribute = change["after"].get("changes").expect("the resource has `changes`");
        let lists: Option<BTreeMap<Change, Option<BTreeMap<String, serde_json::Value>>>> =
            Deserialize::deserialize(attribute).expect("`changes` maps ids to lines");
        let mut changes = BTreeMap::new();
        for (change, list) in lists.unwrap_or_default() {
            for id in list.unwrap_or_default().into_keys() {
                assert_eq!(changes.insert(id, change), None, "an object is named twice in {attribute}");
            }
        }
        Some(Changes(changes))
    }

    pub fn of(&self, id: &str) -> Option<Change> {
        self.0.get(id).copied()
    }

    /// The ids of the objects with this change.
    pub fn ids(&self, change: Change) -> BTreeSet<String> {
        self.0.iter().filter(|(_, found)| **found == change).map(|(id, _)| id.clone()).collect()
    }

    /// The ids of all objects that are named.
    pub fn all_ids(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }
}
