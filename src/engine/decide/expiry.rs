//! Whether a Job with a TTL that is gone has done its work, or has to run.

use k8s_openapi::jiff::Timestamp;

use crate::engine::last_applied::{Expiry, JobOutcome};
use crate::kinds::jobs::Ending;

/// How far our clock may be behind the cluster's.
const CLOCK_SKEW_SECONDS: i64 = 60;

/// The Namespace that the Job was in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    Same,
    /// It is gone or going, or it is another of that name, perhaps in another cluster.
    New,
    Unknown,
}

/// Whether its absence is no drift. In doubt it is none, since a Job that runs twice may do harm.
pub fn has_expired(expiry: &Expiry, home: Home, ending: Ending, now: Timestamp) -> bool {
    match (home, expiry.outcome, ending) {
        (Home::New, ..) => false,
        (_, JobOutcome::Finished, _) | (.., Ending::Completed) => true,
        (_, JobOutcome::WaitFailed, _) | (.., Ending::Unfinished) => false,
        _ => now.as_second() + CLOCK_SKEW_SECONDS >= expiry.earliest,
    }
}
