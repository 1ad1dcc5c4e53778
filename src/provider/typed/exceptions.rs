//! Where the HCL of hashicorp/kubernetes departs from the naming rule. Entries are by API type and field.

use super::{Depth, Scalar};
use crate::terraform::{Nesting, Role};

pub fn name(owner: &str, field: &str) -> Option<&'static str> {
    Some(match (owner, field) {
        (_, "items") => "items",
        (_, "sources") => "sources",
        (_, "matchExpressions") => "match_expressions",
        (_, "matchFields") => "match_fields",
        (_, "hostAliases") => "host_aliases",
        (_, "imagePullSecrets") => "image_pull_secrets",
        ("WindowsSecurityContextOptions", "runAsUserName") => "run_as_username",
        ("Volume", "cephfs") => "ceph_fs",
        ("AzureDiskVolumeSource", "diskURI") => "data_disk_uri",
        ("GlusterfsVolumeSource", "endpoints") => "endpoints_name",
        ("RBDVolumeSource", "monitors") => "ceph_monitors",
        ("RBDVolumeSource", "user") => "rados_user",
        ("RBDVolumeSource", "image") => "rbd_image",
        ("RBDVolumeSource", "pool") => "rbd_pool",
        _ => return None,
    })
}

pub fn scalar(field: &str, regular: Scalar) -> Scalar {
    match (field, regular) {
        ("defaultMode" | "mode", Scalar::Number) => Scalar::Octal,
        ("replicas" | "fsGroup" | "runAsUser" | "runAsGroup" | "tolerationSeconds", Scalar::Number) => Scalar::Decimal,
        ("value" | "storageClassName", Scalar::String) => Scalar::Verbatim,
        _ => regular,
    }
}

/// What the API requires and that provider fills in.
pub fn fill(owner: &str, field: &str) -> Option<&'static str> {
    match (owner, field) {
        ("SeccompProfile", "type") => Some("Unconfined"),
        ("TopologySpreadConstraint", "maxSkew") => Some("1"),
        ("TopologySpreadConstraint", "whenUnsatisfiable") => Some("DoNotSchedule"),
        ("ISCSIVolumeSource", "lun") => Some("0"),
        _ => None,
    }
}

/// The nesting of a field that is one object in the API, and whose value stands at `depth`.
pub(super) fn nesting(owner: &str, field: &str, depth: Depth) -> Nesting {
    match (owner, field) {
        // Each becomes a source of its own.
        ("VolumeProjection", _) => Nesting::Many,
        _ if depth == Depth::BelowRoot => Nesting::One,
        ("DeploymentSpec", "template") => Nesting::One,
        _ => Nesting::Optional,
    }
}

/// Who sets a field of a type that stands at `depth`. None if it has no argument.
pub(super) fn role(owner: &str, field: &str, depth: Depth) -> Option<Role> {
    match (owner, field) {
        ("ObjectMeta", "uid" | "generation" | "resourceVersion") => Some(Role::Computed),
        ("ObjectMeta", "name" | "namespace") if depth == Depth::BelowRoot => Some(Role::OptionalComputed),
        ("ObjectMeta", _) if crate::kinds::canonical::SERVER_METADATA.contains(&field) => None,
        (_, "apiVersion" | "kind" | "status") if depth == Depth::Root => None,
        // A Secret's values have arguments of their own.
        ("PodSpec", "ephemeralContainers") | ("Secret", "data" | "stringData") => None,
        _ => Some(Role::Optional),
    }
}
