//! After a signal, a crash or an outage, running again finishes the job and harms nothing.

mod aggregated;
mod crashes;
mod deadlines;
mod expiry;
mod new_cluster;
mod stranded;

use acceptance_tests::Suite;

pub fn register(suite: &mut Suite) {
    aggregated::register(suite);
    crashes::register(suite);
    deadlines::register(suite);
    expiry::register(suite);
    new_cluster::register(suite);
    stranded::register(suite);
}
