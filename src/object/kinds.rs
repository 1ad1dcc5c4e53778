//! What is particular to single kinds.

use k8s_openapi::api::{
    admissionregistration, apps, autoscaling, batch, core, networking, policy, rbac, scheduling, storage,
};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions;
use k8s_openapi::jiff::Timestamp;
use k8s_openapi::{ClusterResourceScope, NamespaceResourceScope, Resource};

use super::{Json, Kind, Path, text};

pub const SECRET: (&str, &str) = ("", "Secret");
pub const NAMESPACE: (&str, &str) = ("", "Namespace");
pub const CRD: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");
pub const SERVICE: (&str, &str) = ("", "Service");
pub const JOB: (&str, &str) = ("batch", "Job");
const RBAC: &str = "rbac.authorization.k8s.io";
pub const CLUSTER_ROLE: (&str, &str) = (RBAC, "ClusterRole");

/// A kind whose place in the API is known without asking a server.
pub struct WellKnown {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
}

const fn known<R: Resource>(namespaced: bool) -> WellKnown {
    WellKnown { api_version: R::API_VERSION, kind: R::KIND, plural: R::URL_PATH_SEGMENT, namespaced }
}

const fn namespaced<R: Resource<Scope = NamespaceResourceScope>>() -> WellKnown {
    known::<R>(true)
}

const fn global<R: Resource<Scope = ClusterResourceScope>>() -> WellKnown {
    known::<R>(false)
}

pub const WELL_KNOWN: &[WellKnown] = &[
    namespaced::<core::v1::ConfigMap>(),
    namespaced::<core::v1::Endpoints>(),
    namespaced::<core::v1::LimitRange>(),
    namespaced::<core::v1::PersistentVolumeClaim>(),
    namespaced::<core::v1::Pod>(),
    namespaced::<core::v1::ReplicationController>(),
    namespaced::<core::v1::ResourceQuota>(),
    namespaced::<core::v1::Secret>(),
    namespaced::<core::v1::Service>(),
    namespaced::<core::v1::ServiceAccount>(),
    namespaced::<apps::v1::DaemonSet>(),
    namespaced::<apps::v1::Deployment>(),
    namespaced::<apps::v1::ReplicaSet>(),
    namespaced::<apps::v1::StatefulSet>(),
    namespaced::<autoscaling::v2::HorizontalPodAutoscaler>(),
    namespaced::<batch::v1::CronJob>(),
    namespaced::<batch::v1::Job>(),
    namespaced::<k8s_openapi::api::discovery::v1::EndpointSlice>(),
    namespaced::<networking::v1::Ingress>(),
    namespaced::<networking::v1::NetworkPolicy>(),
    namespaced::<policy::v1::PodDisruptionBudget>(),
    namespaced::<rbac::v1::Role>(),
    namespaced::<rbac::v1::RoleBinding>(),
    global::<core::v1::Namespace>(),
    global::<core::v1::PersistentVolume>(),
    global::<admissionregistration::v1::MutatingWebhookConfiguration>(),
    global::<admissionregistration::v1::ValidatingAdmissionPolicy>(),
    global::<admissionregistration::v1::ValidatingWebhookConfiguration>(),
    global::<apiextensions::v1::CustomResourceDefinition>(),
    global::<k8s_openapi::api::certificates::v1::CertificateSigningRequest>(),
    global::<k8s_openapi::api::node::v1::RuntimeClass>(),
    global::<k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService>(),
    global::<networking::v1::IngressClass>(),
    global::<rbac::v1::ClusterRole>(),
    global::<rbac::v1::ClusterRoleBinding>(),
    global::<scheduling::v1::PriorityClass>(),
    global::<storage::v1::CSIDriver>(),
    global::<storage::v1::StorageClass>(),
];

/// The order in which a bundle is applied, and in reverse deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    Foundation,
    Support,
    /// What refers to an object of the stage before, and is refused or collected without it.
    Dependent,
    Workload,
    Custom,
    Admission,
}

impl Kind {
    pub fn is(&self, parts: (&str, &str)) -> bool {
        self.parts() == parts
    }

    pub fn well_known(&self) -> Option<&'static WellKnown> {
        WELL_KNOWN.iter().find(|it| it.kind == self.name && Kind::new(it.api_version, it.kind) == *self)
    }

    /// Whether a CustomResourceDefinition, rather than Kubernetes, defines it.
    pub fn is_custom(&self) -> bool {
        const BUILT_IN: [&str; 17] = [
            "admissionregistration",
            "apiextensions",
            "apiregistration",
            "authentication",
            "authorization",
            "certificates",
            "coordination",
            "discovery",
            "events",
            "flowcontrol.apiserver",
            "networking",
            "node",
            "rbac.authorization",
            "resource",
            "scheduling",
            "storage",
            "storagemigration",
        ];
        self.group.contains('.') && !self.group.strip_suffix(".k8s.io").is_some_and(|group| BUILT_IN.contains(&group))
    }

    pub fn stage(&self) -> Stage {
        match self.parts() {
            NAMESPACE | CRD => Stage::Foundation,
            SECRET | (RBAC, "RoleBinding" | "ClusterRoleBinding") | ("", "PersistentVolumeClaim") => Stage::Dependent,
            ("apps" | "batch" | "autoscaling", _) | ("", "Pod" | "ReplicationController") => Stage::Workload,
            ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) => Stage::Admission,
            _ if self.is_custom() => Stage::Custom,
            _ => Stage::Support,
        }
    }

    /// What deleting `live` would destroy, if anything. With no object to look at, assumes the worst.
    pub fn data_held(&self, live: Option<&Json>) -> Option<&'static str> {
        match self.parts() {
            ("", "PersistentVolumeClaim") if live.is_none_or(|it| it["status"]["phase"] != "Pending") => {
                Some("its volume")
            }
            ("", "PersistentVolume") => Some("its storage"),
            NAMESPACE => Some("everything in it"),
            CRD => Some("every object of its kind"),
            ("apps", "StatefulSet")
                if live
                    .is_none_or(|it| it["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == "Delete") =>
            {
                Some("its claims")
            }
            _ if self.is_custom() => Some("whatever it stands for"),
            _ => None,
        }
    }

    /// The fields that take no change at all, so that an unknown value there has to be planned as a replacement.
    pub fn frozen_fields(&self, live: Option<&Json>) -> Vec<Path> {
        let is_immutable = live.is_some_and(|it| it["immutable"] == true);
        let fields: &[&[&str]] = match self.parts() {
            JOB => &[&["spec", "template"]],
            SECRET | ("", "ConfigMap") if is_immutable => &[&["data"], &["binaryData"]],
            _ => &[],
        };
        fields.iter().map(|keys| Path::of(keys)).collect()
    }
}

/// A Job that the cluster deletes once it has finished.
pub fn expires(object: &Json) -> bool {
    Kind::of(object).is(JOB) && !object["spec"]["ttlSecondsAfterFinished"].is_null()
}

/// The earliest second at which the cluster may delete `stored` by itself, if it ever does.
pub fn earliest_expiry(stored: &Json) -> Option<i64> {
    let lifetime = stored["spec"]["ttlSecondsAfterFinished"].as_i64().filter(|_| expires(stored))?;
    let created = text(&stored["metadata"]["creationTimestamp"]).parse::<Timestamp>().unwrap_or_default();
    Some(created.as_second().saturating_add(lifetime))
}

/// The kind that a CustomResourceDefinition defines.
pub fn defined_by(definition: &Json) -> Kind {
    Kind {
        group: text(&definition["spec"]["group"]).to_owned(),
        name: text(&definition["spec"]["names"]["kind"]).to_owned(),
    }
}
