//! An apply deletes only what its plan named, never for a successor that the server would not take, and data only with
//! consent.

mod consent;
mod handover;
mod late_changes;
mod review;
mod successors;
mod true_plans;

use acceptance_tests::Suite;

pub fn register(suite: &mut Suite) {
    consent::register(suite);
    handover::register(suite);
    late_changes::register(suite);
    review::register(suite);
    successors::register(suite);
    true_plans::register(suite);
}
