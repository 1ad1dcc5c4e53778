//! Pod templates, in whatever kind they occur: projected sources, repeated variables and stale defaults.

use std::collections::HashMap;

use itertools::Itertools;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;

use super::defaults::{Defaults, pull_policy, strip};
use super::fix_up::Update;
use super::{Rules, kind_of};
use crate::object::merge::counterpart;
use crate::object::placeholder::UNKNOWN;
use crate::object::{FieldSet, Fields, Json, Kind, Managers, Path, Pattern, Problem, Step, items, members, text};

pub const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];
/// The order in which hashicorp/kubernetes sends the projections of one source.
const PROJECTIONS: [&str; 4] = ["secret", "configMap", "downwardAPI", "serviceAccountToken"];

/// The places of the pod specs in an object, known by their shape.
pub fn specs(object: &Json) -> Vec<Path> {
    fn search(value: &Json, path: &mut Path, found: &mut Vec<Path>) {
        if value["containers"].is_array() || value["volumes"].is_array() {
            return found.push(path.clone());
        }
        let named =
            members(value).filter(|(name, child)| *name != "managedFields" && (child.is_object() || child.is_array()));
        let named = named.map(|(name, child)| (Step::Key(name.clone()), child));
        for (step, child) in named.chain(items(value).iter().enumerate().map(|(at, item)| (Step::Index(at), item))) {
            path.0.push(step);
            search(child, path, found);
            path.0.pop();
        }
    }
    let mut found = Vec::new();
    if Kind::of(object) != kind_of::<CustomResourceDefinition>() {
        search(object, &mut Path::default(), &mut found);
    }
    found
}

/// The items of the list `name` in every pod spec.
pub fn listed<'a>(object: &'a Json, names: &[&str]) -> Vec<(Path, &'a Json)> {
    let lists = specs(object).into_iter().cartesian_product(names).map(|(spec, name)| spec.key(name));
    let entries = |list: Path| {
        list.get(object).map_or(&[][..], items).iter().enumerate().map(move |(at, item)| (list.index(at), item))
    };
    lists.flat_map(entries).collect()
}

/// The sources of one projected volume.
pub struct Projection<'a> {
    pub path: Path,
    pub volume: &'a str,
    pub sources: &'a [Json],
}

impl Projection<'_> {
    /// The sources in order, each in a form that the server's defaults do not change.
    pub fn signatures(&self) -> Vec<String> {
        self.sources.iter().map(signature).collect()
    }

    /// Whether both have the same sources, in any order.
    pub fn is_same_set(&self, other: &Self) -> bool {
        self.signatures().iter().sorted().eq(other.signatures().iter().sorted())
    }
}

pub fn projections(object: &Json) -> Vec<Projection<'_>> {
    let volumes = listed(object, &["volumes"]).into_iter();
    volumes
        .filter_map(|(path, volume)| {
            let sources = volume["projected"]["sources"].as_array()?;
            Some(Projection { path: path.key("projected").key("sources"), volume: text(&volume["name"]), sources })
        })
        .collect()
}

fn signature(source: &Json) -> String {
    fn leaves(value: &Json, into: &mut String) {
        items(value).iter().for_each(|item| leaves(item, into));
        for (name, member) in members(value) {
            match crate::object::compare::scalar_text(member) {
                Some(text) if text.is_empty() => {}
                Some(text) => into.push_str(&format!("{name}={text:?},")),
                None if member.is_object() => {
                    into.push_str(name);
                    leaves(member, into);
                }
                None => leaves(member, into),
            }
        }
    }
    let mut source = source.clone();
    strip(&Rules::OF_PODS, Defaults::Neutral, &mut source, "sources");
    let mut signature = String::new();
    leaves(&source, &mut signature);
    signature
}

/// Puts every projected volume's sources in one fixed order.
pub fn sort_sources(object: &mut Json) {
    for path in projections(object).into_iter().map(|it| it.path).collect_vec() {
        if let Some(Json::Array(sources)) = path.get_mut(object) {
            sources.sort_by_cached_key(signature);
        }
    }
}

pub fn canonical(object: &mut Json) -> Result<(), Problem> {
    let flat = |it: Projection| (it.path, it.sources.iter().flat_map(flatten).collect_vec());
    for (path, sources) in projections(object).into_iter().map(flat).collect_vec() {
        path.set(object, sources);
    }
    for container in listed(object, &CONTAINER_LISTS).into_iter().map(|(path, _)| path).collect_vec() {
        let path = container.key("env");
        if let Some(Json::Array(variables)) = path.get_mut(object) {
            drop_overridden(variables, &path)?;
        }
    }
    Ok(())
}

/// Fills in `serviceAccountName` from its old alias. The server does so once, and then overrules the alias with it.
pub fn resolve_account_alias(object: &mut Json) {
    for spec in specs(object) {
        let alias = spec.key("serviceAccount").get(object).filter(|alias| *alias != "").cloned();
        let name = spec.key("serviceAccountName");
        if let Some(alias) = alias.filter(|_| name.get(object).is_none_or(|name| name == "")) {
            name.set(object, alias);
        }
    }
}

/// One source for each projection in `source`.
fn flatten(source: &Json) -> Vec<Json> {
    if !source.is_object() {
        return vec![source.clone()];
    }
    let rank = |name: &str| PROJECTIONS.iter().position(|it| *it == name).unwrap_or(PROJECTIONS.len());
    let projections = members(source).filter(|(_, value)| !value.is_null()).sorted_by_key(|(name, _)| rank(name));
    let each = projections.flat_map(|(name, value)| {
        let repeated = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        repeated.iter().map(|it| Fields::from_iter([(name.clone(), it.clone())]).into())
    });
    each.collect()
}

/// Keeps the last of a repeated variable, which the container would see. Server-side apply refuses repeats.
fn drop_overridden(variables: &mut Vec<Json>, path: &Path) -> Result<(), Problem> {
    let mut latest = HashMap::new();
    let mut overridden = Vec::new();
    let mut referred_to = HashMap::new();
    for (at, variable) in variables.iter().enumerate() {
        for (name, _) in text(&variable["value"]).split("$(").skip(1).filter_map(|rest| rest.split_once(')')) {
            if let Some(defined) = latest.get(name) {
                referred_to.insert(*defined, at);
            }
        }
        if let Some(name) = variable["name"].as_str().filter(|name| *name != UNKNOWN) {
            overridden.extend(latest.insert(name, at));
        }
    }
    if let Some((first, user)) = overridden.iter().find_map(|at| referred_to.get_key_value(at)) {
        return Err(Problem::invalid_manifest(format!(
            "The variable {} is defined again later, and {} refers to the first value. The API keeps one variable of each name, so rename one.",
            path.index(*first),
            path.index(*user),
        )));
    }
    overridden.into_iter().sorted().rev().for_each(|at| drop(variables.remove(at)));
    Ok(())
}

/// Clears the values in pod templates that a fresh create would fill in otherwise.
pub(super) fn fix_up(update: &mut Update) {
    clear_account_aliases(update);
    let before = listed(update.live, &CONTAINER_LISTS);
    let stale_policy = |(path, container): (Path, &Json)| {
        let (was_at, was) =
            before.iter().find(|(at, it)| at.parent() == path.parent() && it["name"] == container["name"])?;
        let policy = container["imagePullPolicy"].as_str()?;
        let is_stale = was["image"] != container["image"] && policy != pull_policy(text(&container["image"]));
        let is_chosen = update.is_chosen(&was_at.key("imagePullPolicy"), policy == pull_policy(text(&was["image"])));
        (is_stale && !is_chosen).then(|| path.key("imagePullPolicy"))
    };
    let stale = listed(update.merged, &CONTAINER_LISTS).into_iter().filter_map(stale_policy).collect_vec();
    stale.iter().for_each(|path| update.clear(path));
}

/// Clears the alias of a removed `serviceAccountName`, from which the server would restore it.
pub(super) fn clear_account_aliases(update: &mut Update) {
    for spec in specs(update.merged) {
        let name = spec.key("serviceAccountName");
        if name.get(update.live).is_some() && name.get(update.merged).is_none_or(|name| name == "") {
            update.clear(&spec.key("serviceAccount"));
        }
    }
}

/// The path that stands for the same as `pattern`, since the server keeps the two equal.
pub fn alias_of(pattern: &Pattern) -> Option<Pattern> {
    pattern
        .renamed("serviceAccount", "serviceAccountName")
        .or_else(|| pattern.renamed("serviceAccountName", "serviceAccount"))
}

/// The values in `live` that hashicorp/kubernetes sent, that `wanted` does not ask for, and that weaken security.
pub fn weakening(live: &Json, wanted: &Json) -> Vec<Path> {
    let mut suspects: Vec<_> =
        specs(live).into_iter().map(|spec| (spec.key("automountServiceAccountToken"), true)).collect();
    for (container, _) in listed(live, &CONTAINER_LISTS) {
        let context = container.key("securityContext");
        suspects.extend([(context.key("runAsNonRoot"), false), (context.key("allowPrivilegeEscalation"), true)]);
    }
    let (managers, shape) = (Managers::of(live), FieldSet::all(live));
    let is_unasked = |path: &Path| {
        managers.at(path).any(|it| it.name == "HashiCorp") && counterpart(wanted, live, &shape, path).is_none()
    };
    suspects
        .into_iter()
        .filter(|(path, weak)| path.get(live).is_some_and(|it| it == weak) && is_unasked(path))
        .map(|(path, _)| path)
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn formed(spec: Json) -> Result<Json, Problem> {
        let mut object = json!({"spec": {"template": {"spec": spec}}});
        canonical(&mut object)?;
        Ok(object["spec"]["template"]["spec"].take())
    }

    #[test]
    fn grouping_and_order_of_sources_do_not_show() {
        let volume = |sources: Vec<Json>| json!({"volumes": [{"name": "v", "projected": {"sources": sources}}]});
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..500 {
            let flat =
                (0..random.usize(..7)).map(|at| json!({PROJECTIONS[random.usize(..4)]: {"name": at}})).collect_vec();
            let mut shuffled = flat.clone();
            random.shuffle(&mut shuffled);
            let mut grouped = vec![json!({})];
            for (name, projection) in shuffled.iter().flat_map(members) {
                if random.bool() {
                    grouped.push(json!({}));
                }
                let slot = &mut grouped.last_mut().unwrap()[name];
                *slot = items(slot).iter().chain([projection]).cloned().collect();
            }
            let (mut a, mut b) = (formed(volume(flat)).unwrap(), formed(volume(grouped)).unwrap());
            assert_eq!(formed(b.clone()).unwrap(), b);
            sort_sources(&mut a);
            sort_sources(&mut b);
            assert_eq!(a, b);
        }
    }

    #[test]
    fn the_last_of_a_repeated_variable_counts_unless_the_first_is_used() {
        let env = |pairs: &[(&str, &str)]| json!({"containers": [{"env": pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect_vec()}]});
        assert_eq!(
            formed(env(&[("A", "1"), ("B", "2"), ("A", "$(B)"), ("C", "$(A)")])),
            Ok(env(&[("B", "2"), ("A", "$(B)"), ("C", "$(A)")]))
        );
        assert!(formed(env(&[("A", "1"), ("B", "$(A)"), ("A", "2")])).is_err());
        assert!(formed(env(&[("A", "1"), ("A", "$(A):2")])).is_err());
    }
}
