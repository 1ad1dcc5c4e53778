//! Turns a bundle's inputs into its members.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::concurrently;
use crate::engine::{Desired, Engine, Tracked};
use crate::object::kinds::{CRD, defined_by};
use crate::object::placeholder::UNKNOWN;
use crate::object::{Kind, ObjectId, Problem, meta, text};
use crate::provider::input::{self, Exposure};
use crate::terraform::Value;

pub struct Member {
    pub place: String,
    pub desired: Desired,
}

impl Member {
    pub fn id(&self) -> ObjectId {
        ObjectId::of(&self.desired.object)
    }
}

pub fn parse(arguments: &Value) -> Result<Vec<Member>, Problem> {
    let mut members = Vec::new();
    for (name, exposure) in
        [("manifests", Exposure::shown(arguments, "manifests_wo")), ("manifests_wo", Exposure::Hidden)]
    {
        for document in input::documents(arguments.get(name), name)? {
            let place = document.place.clone();
            let desired = document.into_desired(exposure)?;
            if desired.object["metadata"].is_object() && meta(&desired.object, "name").is_empty() {
                return Err(input::unnamed(&place));
            }
            members.push(Member { place, desired });
        }
    }
    Ok(members)
}

/// An input that came out empty by mistake would otherwise delete everything.
pub fn check_not_empty(members: &[Member]) -> Result<(), Problem> {
    let detail = "Neither manifests nor manifests_wo holds an object. Give at least one; to delete them all, remove the resource.";
    if members.is_empty() { Err(Problem::invalid_manifest(detail)) } else { Ok(()) }
}

/// Whether each kind has namespaces, where the bundle, its state or the cluster can tell.
pub async fn scopes(
    engine: &Engine,
    members: &[Member],
    inventory: &BTreeMap<String, Tracked>,
) -> Result<HashMap<Kind, bool>, Problem> {
    let objects = || members.iter().map(|member| &member.desired.object);
    let mut scopes: HashMap<_, _> =
        inventory.values().map(|it| (it.id.kind.clone(), it.id.namespace.is_some())).collect();
    let definitions = objects().filter(|it| Kind::of(it).is(CRD) && it["spec"]["scope"] != UNKNOWN);
    scopes.extend(definitions.map(|it| (defined_by(it), it["spec"]["scope"] != "Cluster")));
    let open = objects()
        .filter_map(|it| Some((input::kind(it)?, text(&it["apiVersion"]))))
        .filter(|(kind, _)| !scopes.contains_key(kind))
        .unique();
    let lookups = open
        .map(
            |(kind, version)| async move { Ok(engine.is_namespaced(&kind, version).await?.map(|scope| (kind, scope))) },
        )
        .collect_vec();
    for found in concurrently(lookups).await {
        scopes.extend(found.map_err(|problem: Problem| problem)?);
    }
    Ok(scopes)
}

/// Places each member and files it under its id. Returns the others, whose ids cannot be known yet, apart.
pub fn identify(
    members: Vec<Member>,
    scopes: &HashMap<Kind, bool>,
    namespace: &Value,
) -> Result<(BTreeMap<String, Member>, Vec<Member>), Problem> {
    let (mut known, mut open) = (BTreeMap::<String, Member>::new(), Vec::new());
    for mut member in members {
        let scope = input::kind(&member.desired.object).and_then(|kind| scopes.get(&kind).copied());
        match input::place(&mut member.desired.object, scope, namespace).map(|id| id.to_string()) {
            Some(id) if known.contains_key(&id) => {
                return Err(Problem::invalid_manifest(format!(
                    "{id} is given twice: in {}, and in {}. Keep one.",
                    known[&id].place, member.place
                )));
            }
            Some(id) => drop(known.insert(id, member)),
            None => open.push(member),
        }
    }
    Ok((known, open))
}
