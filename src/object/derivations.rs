//! Values that the server derives from a field at creation, and keeps when that field goes or changes.

use super::defaults::pull_policy;
use super::kinds::SERVICE;
use super::{Json, Kind, MANAGER, Manager, Managers, Path, items, pod, text};

/// The places in `merged` that a create of the same configuration would fill otherwise.
pub fn stale(merged: &Json, is_wanted: impl Fn(&Path) -> bool, live: &Json) -> Vec<Path> {
    let managers = Managers::of(live);
    let mut stale = account_aliases(merged, live);
    // A Pod's policy cannot change.
    if live["kind"] != "Pod" {
        stale.extend(pull_policies(merged, live, &managers));
    }
    stale.extend(policy_types(merged, live, &managers));
    stale.retain(|path| !is_wanted(path));
    stale
}

/// Whoever edits an object also comes to own the defaults that it gets then.
fn is_chosen(managers: &Managers, path: &Path, is_as_derived: bool) -> bool {
    managers.at(path).any(|manager: &Manager| manager.name != MANAGER && (manager.applies || !is_as_derived))
}

fn account_aliases(merged: &Json, live: &Json) -> Vec<Path> {
    let has_lost_account = |spec: &Path| {
        let name = spec.key("serviceAccountName");
        name.get(live).is_some() && name.get(merged).is_none_or(|name| name == "")
    };
    let aliases = pod::specs(merged).into_iter().filter(has_lost_account).map(|spec| spec.key("serviceAccount"));
    aliases.filter(|alias| alias.get(merged).is_some()).collect()
}

fn pull_policies(merged: &Json, live: &Json, managers: &Managers) -> Vec<Path> {
    let before = pod::listed(live, &pod::CONTAINER_LISTS);
    let stale = |(path, container): (Path, &Json)| {
        let (was_at, was) =
            before.iter().find(|(at, it)| at.parent() == path.parent() && it["name"] == container["name"])?;
        let policy = container["imagePullPolicy"].as_str()?;
        let is_stale = was["image"] != container["image"] && policy != pull_policy(text(&container["image"]));
        let is_chosen = is_chosen(managers, &was_at.key("imagePullPolicy"), policy == pull_policy(text(&was["image"])));
        (is_stale && !is_chosen).then(|| path.key("imagePullPolicy"))
    };
    pod::listed(merged, &pod::CONTAINER_LISTS).into_iter().filter_map(stale).collect()
}

/// Left as it is, a NetworkPolicy ignores its first egress rule, and blocks all egress once it has lost its last.
fn policy_types(merged: &Json, live: &Json, managers: &Managers) -> Option<Path> {
    let path = Path::of(&["spec", "policyTypes"]);
    let types = path.get(merged).filter(|_| Kind::of(live).is(("networking.k8s.io", "NetworkPolicy")))?;
    let derived = |policy: &Json| match items(&policy["spec"]["egress"]) {
        [] => Json::from(["Ingress"].as_slice()),
        _ => Json::from(["Ingress", "Egress"].as_slice()),
    };
    (derived(merged) != derived(live) && !is_chosen(managers, &path, *types == derived(live))).then_some(path)
}

/// The server takes a Service's missing `ipFamilyPolicy` as unchanged, so the default has to be written out.
/// Returns whether it was.
pub fn reset_ip_family_policy(merged: &mut Json, wanted: &Json, live: &Json, removals: &[Path]) -> bool {
    let policy = Path::of(&["spec", "ipFamilyPolicy"]);
    let derived = |service: &Json| match service["spec"]["clusterIP"] == "None" && service["spec"]["selector"].is_null()
    {
        true => "RequireDualStack",
        false => "SingleStack",
    };
    let (new, old) = (derived(merged), derived(live));
    let is_stale = new != old && policy.get(wanted).is_none() && policy.get(live).is_some_and(|it| it == old);
    let is_due = Kind::of(merged).is(SERVICE)
        && merged["spec"]["type"] != "ExternalName"
        && (is_stale || removals.contains(&policy));
    if is_due {
        policy.set(merged, new);
    }
    is_due
}
