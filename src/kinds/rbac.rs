//! ServiceAccounts, roles and their bindings.

use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding};

use super::defaults::ROOT;
use super::{Immutable, Rules, Stage, Turnover};
use crate::object::Path;

pub const KINDS: &[Rules] = &[
    Rules {
        turnover: Turnover::Rare,
        peer_defaults: &[(ROOT, "automountServiceAccountToken", "true")],
        ..Rules::namespaced::<ServiceAccount>()
    },
    Rules { closed: |_| &["rules"], ..Rules::namespaced::<Role>() },
    Rules {
        // A controller fills in the rules of an aggregated role, and sending any would wipe them.
        normalise: |role, _| {
            if role.get("aggregationRule").is_some() {
                Path::of(&["rules"]).remove(role);
            }
            Ok(())
        },
        closed: |role| if role.get("aggregationRule").is_some() { &[] } else { &["rules"] },
        ..Rules::global::<ClusterRole>()
    },
    binding(Rules::namespaced::<RoleBinding>()),
    binding(Rules::global::<ClusterRoleBinding>()),
    Rules::global::<CertificateSigningRequest>(),
];

const fn binding(rules: Rules) -> Rules {
    Rules { stage: Stage::Dependent, immutable: |_| Immutable::paths(&["roleRef"]), ..rules }
}
