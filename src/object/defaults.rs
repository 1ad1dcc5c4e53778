//! Values that nobody chose. Only taking over an existing object needs these tables; convergence does not.

use serde_json::json;

use super::compare::scalar_text;
use super::merge::counterpart;
use super::{FieldSet, Json, Managers, Path, pod, text};

/// The names that a field's parent may have (any, if empty), the field, and its default as text.
type Table = [(&'static [&'static str], &'static str, &'static str)];

const PROBES: &[&str] = &["livenessProbe", "readinessProbe", "startupProbe"];
const CONTAINERS: &[&str] = &["containers", "initContainers"];
const CLAIM_TEMPLATES: &[&str] = &["volumeClaimTemplates"];
const SPEC: &[&str] = &["spec"];

/// What the API server fills in.
const SERVER: &Table = &[
    (&[""], "type", "Opaque"),
    (&[""], "reclaimPolicy", "Delete"),
    (&[""], "volumeBindingMode", "Immediate"),
    (CLAIM_TEMPLATES, "apiVersion", "v1"),
    (CLAIM_TEMPLATES, "kind", "PersistentVolumeClaim"),
    (SPEC, "parallelism", "1"),
    (SPEC, "replicas", "1"),
    (SPEC, "dnsPolicy", "ClusterFirst"),
    (SPEC, "restartPolicy", "Always"),
    (SPEC, "schedulerName", "default-scheduler"),
    (SPEC, "terminationGracePeriodSeconds", "30"),
    (SPEC, "progressDeadlineSeconds", "600"),
    (SPEC, "revisionHistoryLimit", "10"),
    (SPEC, "podManagementPolicy", "OrderedReady"),
    (SPEC, "backoffLimit", "6"),
    (SPEC, "completionMode", "NonIndexed"),
    (SPEC, "manualSelector", "false"),
    (SPEC, "podReplacementPolicy", "TerminatingOrFailed"),
    (SPEC, "suspend", "false"),
    (SPEC, "concurrencyPolicy", "Allow"),
    (SPEC, "failedJobsHistoryLimit", "1"),
    (SPEC, "successfulJobsHistoryLimit", "3"),
    (SPEC, "type", "ClusterIP"),
    (SPEC, "sessionAffinity", "None"),
    (SPEC, "internalTrafficPolicy", "Cluster"),
    (SPEC, "externalTrafficPolicy", "Cluster"),
    (SPEC, "allocateLoadBalancerNodePorts", "true"),
    (SPEC, "ipFamilyPolicy", "SingleStack"),
    (SPEC, "volumeMode", "Filesystem"),
    (&["strategy", "updateStrategy"], "type", "RollingUpdate"),
    (&["rollingUpdate"], "maxSurge", "25%"),
    (&["rollingUpdate"], "maxUnavailable", "25%"),
    (&["rollingUpdate"], "partition", "0"),
    (&["persistentVolumeClaimRetentionPolicy"], "whenDeleted", "Retain"),
    (&["persistentVolumeClaimRetentionPolicy"], "whenScaled", "Retain"),
    (&["conversion"], "strategy", "None"),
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

/// What hashicorp/kubernetes sends unasked, and means the same as nothing.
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
    (&["spec", ""], "automountServiceAccountToken", "true"),
    (&[""], "allowVolumeExpansion", "true"),
    (SPEC, "shareProcessNamespace", "false"),
    (&["securityContext"], "allowPrivilegeEscalation", "true"),
    (&["securityContext"], "privileged", "false"),
    (&["securityContext"], "readOnlyRootFilesystem", "false"),
    (&["securityContext"], "runAsNonRoot", "false"),
    (&["csi"], "fsType", ""),
    (&["csi"], "readOnly", "false"),
];

/// Where hashicorp/kubernetes has a zero or a false only if it was configured.
const CHOSEN_ZEROS: [&str; 13] = [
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

/// Maps whose keys are the user's, and so never name a default.
pub const FREE_FORM: [&str; 9] = [
    "labels",
    "annotations",
    "data",
    "binaryData",
    "matchLabels",
    "nodeSelector",
    "parameters",
    "volumeAttributes",
    "schema",
];

/// Lists whose order means nothing, and which hashicorp/kubernetes sends in an order of its own.
pub const UNORDERED: [&str; 7] =
    ["values", "namespaces", "matchLabelKeys", "accessModes", "targetWWNs", "monitors", "supplementalGroups"];

pub fn pull_policy(image: &str) -> &'static str {
    let name = image.rsplit('/').next().unwrap_or(image);
    let tag = name.split('@').next().and_then(|it| it.split_once(':')).map(|(_, tag)| tag);
    if tag == Some("latest") || tag.is_none() && !name.contains('@') { "Always" } else { "IfNotPresent" }
}

/// The values in `live` that hashicorp/kubernetes sent, that `wanted` does not ask for, and that weaken security.
pub fn weakening(live: &Json, wanted: &Json) -> Vec<Path> {
    let mut suspects: Vec<_> =
        pod::specs(live).into_iter().map(|spec| (spec.key("automountServiceAccountToken"), true)).collect();
    for (container, _) in pod::listed(live, &pod::CONTAINER_LISTS) {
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

/// Strips the server's defaults from `value`, which a field called `name` holds.
pub fn strip_server(value: &mut Json, name: &str) {
    strip(value, name, &[SERVER]);
}

/// Strips all that could be left out with no change of meaning.
pub fn strip_neutral(value: &mut Json, name: &str) {
    strip(value, name, &[SERVER, NEUTRAL]);
}

/// Strips all that hashicorp/kubernetes may have put on an object without being asked.
pub fn strip_unasked(object: &mut Json) {
    strip(object, "", &[SERVER, NEUTRAL, UNASKED]);
    if object["kind"] == "StatefulSet" && object["spec"]["revisionHistoryLimit"] == 0 {
        Path::of(&["spec", "revisionHistoryLimit"]).remove(object);
    }
}

/// The same for its state, which has a zero value for every argument that is not set.
pub fn strip_unset(object: &mut Json) {
    strip_zeros(object);
    strip_unasked(object);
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

fn strip(value: &mut Json, name: &str, tables: &[&Table]) {
    // The server takes no notice of these.
    if CLAIM_TEMPLATES.contains(&name) {
        Path::remove_all(&[Path::of(&["status"]), Path::of(&["metadata", "namespace"])], value);
    }
    let derived = match name {
        _ if CONTAINERS.contains(&name) => Some(("imagePullPolicy", pull_policy(text(&value["image"])).into())),
        "updateStrategy" => Some(("rollingUpdate", json!({"maxSurge": 0, "maxUnavailable": 1}))),
        "spec" if value["parallelism"] == 1 => Some(("completions", 1.into())),
        "spec" => Some(("serviceAccount", value["serviceAccountName"].clone())),
        "ports" => Some(("targetPort", value["port"].clone())),
        _ => None::<(&str, Json)>,
    };
    match value {
        Json::Array(items) => items.iter_mut().for_each(|item| strip(item, name, tables)),
        Json::Object(fields) if !FREE_FORM.contains(&name) => fields.retain(|field, value| {
            strip(value, field, tables);
            let is_listed = tables.iter().copied().flatten().any(|(parents, known, default)| {
                known == field
                    && (parents.is_empty() || parents.contains(&name))
                    && scalar_text(value).is_some_and(|it| it == *default)
            });
            let is_derived = derived.as_ref().is_some_and(|(known, default)| known == field && default == value);
            let is_idle =
                IDLE_WHEN_EMPTY.contains(&field.as_str()) && value.as_object().is_some_and(|it| it.is_empty());
            !(is_listed || is_derived || is_idle || value.is_null())
        }),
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
        strip_neutral(&mut spec, "spec");
        let expected = json!({
            "nodeSelector": {"optional": "false"},
            "containers": [{"image": "a:1", "imagePullPolicy": "Always", "ports": [{}, {"protocol": "UDP"}]}],
            "volumes": [{"emptyDir": {}}],
        });
        assert_eq!(spec, expected);
    }
}
