//! What a namespace holds, in a form that can be compared with another's.

use acceptance_tests::{Kind, Scenario};
use serde_json::{Value, json};

use crate::objects::comparable;

const KINDS: [Kind; 4] = [Kind::CONFIG_MAP, Kind::SECRET, Kind::DEPLOYMENT, Kind("v1", "ServiceAccount")];
/// What the controllers put in every namespace.
const NOT_OURS: [&str; 2] = ["default", "kube-root-ca.crt"];

/// Maps each kind and name to its objects. A generated name counts as its prefix, so a stray twin is a second item.
#[derive(Debug)]
pub struct Snapshot(serde_json::Map<String, Value>);

impl Snapshot {
    pub fn take(scenario: &Scenario) -> Snapshot {
        let mut objects = serde_json::Map::new();
        for kind in KINDS {
            for object in scenario.list(kind) {
                let metadata = &object["metadata"];
                let name = metadata["generateName"].as_str().or(metadata["name"].as_str()).unwrap();
                if NOT_OURS.contains(&name) {
                    continue;
                }
                let entry = json!({
                    "uid": metadata["uid"],
                    "has_owner": metadata["annotations"]["terraform-provider-kube/owner"].is_string(),
                    "is_terminating": metadata["deletionTimestamp"].is_string(),
                    "content": comparable(object.clone()),
                });
                objects.entry(format!("{} {name}", kind.1)).or_insert(json!([])).as_array_mut().unwrap().push(entry);
            }
        }
        Snapshot(objects)
    }

    /// Replaces each uid with whether an earlier snapshot has it.
    pub fn since(mut self, earlier: &Snapshot) -> Snapshot {
        let old: Vec<_> = earlier.0.values().flat_map(|items| items.as_array().unwrap()).collect();
        for entry in self.0.values_mut().flat_map(|items| items.as_array_mut().unwrap()) {
            entry["uid"] = if old.iter().any(|old| old["uid"] == entry["uid"]) { "kept" } else { "new" }.into();
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The patch that leads from this snapshot to the other.
    pub fn difference(&self, other: &Snapshot) -> json_patch::Patch {
        json_patch::diff(&self.0.clone().into(), &other.0.clone().into())
    }
}
