//! What brings people to this provider. Each story always runs on both CLIs.

mod dependents;
mod projected_sources;
mod replacements;
mod secrets;

use acceptance_tests::Suite;

pub fn register(suite: &mut Suite) {
    projected_sources::register(suite);
    secrets::register(suite);
    dependents::register(suite);
    replacements::register(suite);
}
