//! Gathers the facts that a decision needs. Nothing here writes.

pub(super) mod compare;
pub(super) mod data;
mod drift;
pub(super) mod dry_run;
pub(super) mod expiry;
mod fetch;
mod paths;
mod refresh;
pub(super) mod sharing;

pub use compare::{Comparison, Difference};
pub use drift::Observed;
pub use fetch::Found;
