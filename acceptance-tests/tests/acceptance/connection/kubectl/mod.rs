//! Each kubeconfig and environment goes to the real kubectl and to the provider, and they must agree.

mod certificates;
mod files;
mod proxies;
mod users;

use acceptance_tests::Suite;

use super::rig::{self, Rig};

pub fn register(suite: &mut Suite) {
    for (group, cases) in [
        ("certificates", certificates::CASES),
        ("files", files::CASES),
        ("proxies", proxies::CASES),
        ("users", users::CASES),
    ] {
        rig::register(suite, &format!("kubectl::{group}"), cases, Rig::run_kubectl);
    }
}
