//! Values that nobody chose. Only taking over an existing object needs these tables; convergence does not.

use super::{Rules, rules};
use crate::object::compare::{FREE_FORM, covers, pair, scalar_text};
use crate::object::{FieldSet, Json, Path, items, text};

/// Whose defaults to strip. Each takes in those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Defaults {
    Server,
    /// All that could be left out with no change of meaning.
    Neutral,
    /// All that hashicorp/kubernetes may have put on an object without being asked.
    Peer,
}

/// The names that a field's parent may have (any, if empty), the field, and its default as text.
pub type Table = [(&'static [&'static str], &'static str, &'static str)];

const PROBES: &[&str] = &["livenessProbe", "readinessProbe", "startupProbe"];
const CONTAINERS: &[&str] = &["containers", "initContainers"];
pub(super) const ROOT: &[&str] = &[""];
pub(super) const SPEC: &[&str] = &["spec"];

/// What the API server fills in, in a pod spec.
pub const POD: &Table = &[
    (SPEC, "dnsPolicy", "ClusterFirst"),
    (SPEC, "restartPolicy", "Always"),
    (SPEC, "schedulerName", "default-scheduler"),
    (SPEC, "terminationGracePeriodSeconds", "30"),
    (CONTAINERS, "terminationMessagePath", "/dev/termination-log"),
    (CONTAINERS, "terminationMessagePolicy", "File"),
    (PROBES, "failureThreshold", "3"),
    (PROBES, "periodSeconds", "10"),
    (PROBES, "successThreshold", "1"),
    (PROBES, "timeoutSeconds", "1"),
    (&["httpGet"], "scheme", "HTTP"),
    (&["ports"], "protocol", "TCP"),
    (&["fieldRef"], "apiVersion", "v1"),
    (&["resourceFieldRef"], "divisor", "0"),
    (&["secret", "configMap", "downwardAPI", "projected"], "defaultMode", "420"),
    (&["serviceAccountToken"], "expirationSeconds", "3600"),
    (&["hostPath"], "type", ""),
    (&["grpc"], "service", ""),
    (&["iscsi"], "iscsiInterface", "default"),
    (&["rbd"], "user", "admin"),
    (&["rbd"], "pool", "rbd"),
    (&["rbd"], "keyring", "/etc/ceph/keyring"),
];

/// What hashicorp/kubernetes sends unasked in a pod spec, and means the same as nothing.
const NEUTRAL: &Table = &[
    (&[], "optional", "false"),
    (SPEC, "enableServiceLinks", "true"),
    (&["tolerations"], "operator", "Equal"),
    (&["resourceFieldRef"], "divisor", "1"),
    (&["volumeMounts"], "mountPropagation", "None"),
    (&["options"], "value", ""),
];

/// What else it sends unasked. Some of these override a stricter setting.
const UNASKED: &Table = &[
    (SPEC, "automountServiceAccountToken", "true"),
    (SPEC, "shareProcessNamespace", "false"),
    (&["securityContext"], "allowPrivilegeEscalation", "true"),
    (&["securityContext"], "privileged", "false"),
    (&["securityContext"], "readOnlyRootFilesystem", "false"),
    (&["securityContext"], "runAsNonRoot", "false"),
    (&["csi"], "fsType", ""),
    (&["csi"], "readOnly", "false"),
];

/// Where hashicorp/kubernetes has a zero or a false only if it was configured.
const CHOSEN_ZEROS: [&str; 15] = [
    "backoffLimit",
    "ttlSecondsAfterFinished",
    "replicas",
    "runAsUser",
    "runAsGroup",
    "fsGroup",
    "tolerationSeconds",
    "maxSurge",
    "maxUnavailable",
    "revisionHistoryLimit",
    "terminationGracePeriodSeconds",
    "defaultMode",
    "automountServiceAccountToken",
    "allowPrivilegeEscalation",
    "enableServiceLinks",
];

/// Maps that mean nothing when they are empty.
const IDLE_WHEN_EMPTY: [&str; 14] = [
    "limits",
    "requests",
    "matchLabels",
    "nodeSelector",
    "resources",
    "securityContext",
    "strategy",
    "updateStrategy",
    "rollingUpdate",
    "persistentVolumeClaimRetentionPolicy",
    "conversion",
    "metadata",
    "labels",
    "annotations",
];

/// Lists whose order means nothing, and which hashicorp/kubernetes sends in an order of its own.
pub const UNORDERED: [&str; 7] =
    ["values", "namespaces", "matchLabelKeys", "accessModes", "targetWWNs", "monitors", "supplementalGroups"];

pub fn pull_policy(image: &str) -> &'static str {
    let name = image.rsplit('/').next().unwrap_or(image);
    let tag = name.split('@').next().and_then(|it| it.split_once(':')).map(|(_, tag)| tag);
    if tag == Some("latest") || tag.is_none() && !name.contains('@') { "Always" } else { "IfNotPresent" }
}

/// Strips from the state of hashicorp/kubernetes what nobody set. That has a zero value for every such argument.
pub fn strip_unset(object: &mut Json) {
    strip_zeros(object);
    strip(rules(object), Defaults::Peer, object, "");
}

fn strip_zeros(value: &mut Json) {
    match value {
        Json::Array(items) => items.iter_mut().for_each(strip_zeros),
        Json::Object(fields) => fields.retain(|name, value| {
            if !FREE_FORM.contains(&name.as_str()) {
                strip_zeros(value);
            }
            let is_chosen = CHOSEN_ZEROS.contains(&name.as_str());
            is_chosen || !(*value == false || *value == 0 || value == "" || value.as_array().is_some_and(Vec::is_empty))
        }),
        _ => {}
    }
}

/// Strips defaults from `value`, which a field called `name` holds in an object with these `rules`.
pub fn strip(rules: &Rules, whose: Defaults, value: &mut Json, name: &str) {
    if let Json::Array(items) = value {
        return items.iter_mut().for_each(|item| strip(rules, whose, item, name));
    }
    if FREE_FORM.contains(&name) || !value.is_object() {
        return;
    }
    let of_pods = if rules.has_pods { derived_in_pod(name, value) } else { Vec::new() };
    Path::remove_all(&[of_pods, (rules.derived_defaults)(name, value)].concat(), value);
    let tables = [
        (true, rules.defaults),
        (rules.has_pods, POD),
        (rules.has_pods && whose >= Defaults::Neutral, NEUTRAL),
        (rules.has_pods && whose == Defaults::Peer, UNASKED),
        (whose == Defaults::Peer, rules.peer_defaults),
    ];
    let Json::Object(fields) = value else { return };
    fields.retain(|field, value| {
        strip(rules, whose, value, field);
        let mut rows = tables.iter().filter(|(applies, _)| *applies).flat_map(|(_, table)| *table);
        let is_listed = rows.any(|(parents, known, default)| {
            known == field
                && (parents.is_empty() || parents.contains(&name))
                && scalar_text(value).is_some_and(|it| it == *default)
        });
        let is_idle = IDLE_WHEN_EMPTY.contains(&field.as_str()) && value.as_object().is_some_and(|it| it.is_empty());
        !(is_listed || is_idle || value.is_null())
    });
}

/// The place of `field` if it `is_derived`, for [`Rules::derived_defaults`].
pub(super) fn derived_if(is_derived: bool, field: &str) -> Vec<Path> {
    Vec::from_iter(is_derived.then(|| Path::of(&[field])))
}

fn derived_in_pod(name: &str, map: &Json) -> Vec<Path> {
    match name {
        "spec" => derived_if(map["serviceAccount"] == map["serviceAccountName"], "serviceAccount"),
        _ => derived_if(
            CONTAINERS.contains(&name) && map["imagePullPolicy"] == pull_policy(text(&map["image"])),
            "imagePullPolicy",
        ),
    }
}

/// Keeps an atomic value that another tool wrote, if it means the same as ours. Rewriting it would restart pods.
pub fn keep_equivalents(rules: &Rules, wanted: &mut Json, live: &Json, shape: &FieldSet, name: &str) {
    match wanted {
        Json::Object(_) | Json::Array(_) if shape.is_leaf() => {
            let (mut ours, mut theirs) = (wanted.clone(), live.clone());
            sort_unordered(&mut ours, name);
            sort_unordered(&mut theirs, name);
            let path = Path::of(&[name]);
            let has_ours = covers(&theirs, &ours, &path);
            strip(rules, Defaults::Neutral, &mut theirs, name);
            if has_ours && covers(&ours, &theirs, &path) && !live.is_null() {
                wanted.clone_from(live);
            }
        }
        Json::Object(fields) => fields
            .iter_mut()
            .for_each(|(name, value)| keep_equivalents(rules, value, &live[name], shape.field(name), name)),
        Json::Array(listed) => {
            let places = pair(listed, items(live), shape.keys());
            for (item, at) in listed.iter_mut().zip(places).filter_map(|(item, at)| Some((item, at?))) {
                keep_equivalents(rules, item, &live[at], shape.item(&live[at]), name);
            }
        }
        _ => {}
    }
}

fn sort_unordered(value: &mut Json, name: &str) {
    match value {
        Json::Array(listed) if UNORDERED.contains(&name) => listed.sort_by_cached_key(Json::to_string),
        Json::Array(listed) => listed.iter_mut().for_each(|item| sort_unordered(item, "")),
        Json::Object(fields) => fields.iter_mut().for_each(|(name, value)| sort_unordered(value, name)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_pull_policy_follows_the_tag() {
        let policies = ["a", "host:5000/a", "a:latest", "a:1", "a@sha256:00", "a:latest@sha256:00"].map(pull_policy);
        assert_eq!(policies, ["Always", "Always", "Always", "IfNotPresent", "IfNotPresent", "Always"]);
    }

    #[test]
    fn only_defaults_are_stripped() {
        let mut spec = json!({
            "dnsPolicy": "ClusterFirst",
            "nodeSelector": {"optional": "false"},
            "containers": [{"image": "a:1", "imagePullPolicy": "Always", "resources": {}, "ports": [{"protocol": "TCP"}, {"protocol": "UDP"}]}],
            "volumes": [{"emptyDir": {}}],
        });
        strip(&Rules::OF_PODS, Defaults::Neutral, &mut spec, "spec");
        let expected = json!({
            "nodeSelector": {"optional": "false"},
            "containers": [{"image": "a:1", "imagePullPolicy": "Always", "ports": [{}, {"protocol": "UDP"}]}],
            "volumes": [{"emptyDir": {}}],
        });
        assert_eq!(spec, expected);
    }
}
