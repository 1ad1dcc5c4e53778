//! Namespaces and definitions, whose deletion takes other members with them.

use std::collections::{BTreeMap, HashSet};

use super::member_drift;
use super::plan::Action;
use crate::engine::{Engine, Tracked};
use crate::object::kinds::{CRD, NAMESPACE};
use crate::object::{ObjectId, Path, Problem};
use crate::terraform::Value;

/// The members that the refresh found being deleted.
pub struct Terminating {
    all: HashSet<ObjectId>,
    containers: Vec<ObjectId>,
}

impl Terminating {
    pub fn of(prior: &Value, inventory: &BTreeMap<String, Tracked>) -> Self {
        let mark = Path::of(&["metadata", "deletionTimestamp"]);
        let marked = inventory.iter().filter(|(name, _)| member_drift(prior, name).contains(&mark));
        let ids = marked.map(|(_, tracked)| tracked.id.clone());
        Self { containers: ids.clone().filter(is_container).collect(), all: ids.collect() }
    }

    /// Why `member` has to be made again, if it or what holds it is going.
    pub fn reason_for(&self, member: &Tracked) -> Option<String> {
        if self.all.contains(&member.id) {
            return Some("it is being deleted".to_owned());
        }
        self.containers.iter().find(|it| holds(it, member)).map(|container| format!("{container} is being deleted"))
    }
}

fn is_container(id: &ObjectId) -> bool {
    matches!(id.kind.parts(), NAMESPACE | CRD)
}

/// Whether deleting `container` deletes `member` too.
fn holds(container: &ObjectId, member: &Tracked) -> bool {
    match container.kind.parts() {
        NAMESPACE => member.id.namespace.as_ref() == Some(&container.name),
        CRD => format!("{}.{}", member.memo.plural, member.id.kind.group) == container.name,
        _ => false,
    }
}

/// Deleting a Namespace or a definition would take members with it that are to stay.
pub async fn refuse_collateral(
    engine: &Engine,
    actions: &BTreeMap<String, Action>,
    staying: &[ObjectId],
    inventory: &BTreeMap<String, Tracked>,
    terminating: &Terminating,
) -> Result<(), Problem> {
    for (name, action) in actions {
        let Some(tracked) = inventory.get(name).filter(|it| is_container(&it.id)) else { continue };
        let container = &tracked.id;
        let cause = match action {
            Action::Remove => "leaves the bundle".to_owned(),
            Action::Replace(reason) if !terminating.all.contains(container) => {
                format!("has to be replaced, because {reason}")
            }
            _ => continue,
        };
        let defined = if container.kind.is(CRD) { engine.kind_defined_by(tracked).await? } else { None };
        let is_inside = |id: &&ObjectId| match inventory.get(&id.to_string()) {
            Some(member) => holds(container, member),
            None if container.kind.is(CRD) => defined.as_ref() == Some(&id.kind),
            None => id.namespace.as_ref() == Some(&container.name),
        };
        if let Some(id) = staying.iter().find(is_inside) {
            let advice = "Keep it as it is, or first remove what it holds.";
            let detail = format!("{container} {cause}. That takes {id} with it, which is to stay. {advice}");
            return Err(Problem::new("Change would delete stored data", detail));
        }
    }
    Ok(())
}
