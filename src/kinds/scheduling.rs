//! Quotas, limits and the classes that pods refer to.

use k8s_openapi::api::core::v1::{LimitRange, ResourceQuota};
use k8s_openapi::api::node::v1::RuntimeClass;
use k8s_openapi::api::scheduling::v1::PriorityClass;

use super::{Immutable, Rules};

pub const KINDS: &[Rules] = &[
    Rules::namespaced::<LimitRange>(),
    Rules { immutable: |_| Immutable::paths(&["spec.scopes"]), ..Rules::namespaced::<ResourceQuota>() },
    Rules { immutable: |_| Immutable::paths(&["value", "preemptionPolicy"]), ..Rules::global::<PriorityClass>() },
    Rules { immutable: |_| Immutable::paths(&["handler"]), ..Rules::global::<RuntimeClass>() },
];
