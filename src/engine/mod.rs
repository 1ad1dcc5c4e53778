//! Read, plan and apply of one object. Every resource hands its objects to this.

mod admission;
mod apply;
mod compare;
mod delete;
mod drift;
mod explain;
mod inquire;
mod memo;
mod options;
mod plan;
mod prepare;
mod read;
mod sharing;
mod succession;
mod update;
mod verdict;
mod wait;

pub use apply::Outcome;
pub use compare::Comparison;
pub use drift::Drift;
pub use inquire::Query;
pub use memo::{Memo, Origin};
pub use options::{Options, Wait};
pub use read::Sighting;
pub use verdict::{Verdict, refuse_data_loss};

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::cluster::{Cluster, Settings};
use crate::object::canonical::Syntax;
use crate::object::kinds::SECRET;
use crate::object::{Json, Kind, ObjectId, Pattern, Problem};

/// Where warnings go.
pub trait Notes: Sync {
    fn warn(&self, problem: Problem);
}

/// An object as the configuration wants it, in canonical form. It may hold placeholders.
#[derive(Clone)]
pub struct Desired {
    pub object: Json,
    pub syntax: Syntax,
    /// Its input is kept out of the plan.
    pub is_hidden: bool,
    /// Places that leave the configuration with this change, and yet stay on the object.
    pub released: Vec<Pattern>,
    /// The `replicas` that the plan shows as the old one. `lifecycle.ignore_changes` keeps it apart from the recorded one.
    pub shown_count: Option<Json>,
}

impl Desired {
    pub fn new(object: Json, syntax: Syntax, is_hidden: bool) -> Self {
        Self { object, syntax, is_hidden, released: Vec::new(), shown_count: None }
    }

    /// Its digests must be useless to someone who has only the state.
    fn is_confidential(&self) -> bool {
        self.is_hidden || Kind::of(&self.object).is(SECRET)
    }
}

/// An object that state holds.
#[derive(Clone)]
pub struct Tracked {
    pub id: ObjectId,
    /// Empty until an object that was moved here has been seen.
    pub uid: String,
    /// Empty until an object that was imported or moved here has been written.
    pub owner: String,
    pub memo: Memo,
}

/// The CustomResourceDefinitions that this run is going to write.
#[derive(Default)]
struct Expected {
    kinds: HashSet<Kind>,
    /// Some manifest is unknown, and may be one.
    anything: bool,
}

#[derive(Default)]
pub struct Engine {
    /// None while the provider's configuration is unknown.
    cluster: OnceLock<Option<Result<Cluster, Problem>>>,
    stop: CancellationToken,
    /// What a refresh has fetched, for the plan that follows it.
    seen: Mutex<HashMap<ObjectId, Arc<Json>>>,
    /// What an import has fetched, for the refresh that follows it at once.
    imported: Mutex<HashMap<ObjectId, Sighting>>,
    /// The node ports and addresses of the Services that this run is going to delete.
    freed: Mutex<Vec<Json>>,
    expected: watch::Sender<Expected>,
    is_applying: AtomicBool,
}

impl Engine {
    /// There are no settings while any is unknown. A fault in them is reported only if a cluster turns out to be needed.
    pub async fn configure(&self, settings: Option<Settings>) {
        let cluster = match settings {
            Some(settings) => Some(Cluster::new(settings, self.stop.clone()).await),
            None => None,
        };
        let _ = self.cluster.set(cluster);
    }

    /// Terraform configures a provider to plan or apply, and not to validate.
    pub fn is_configured(&self) -> bool {
        self.cluster.get().is_some()
    }

    pub fn stop(&self) {
        self.stop.cancel();
    }

    /// From now on plans are only Terraform's second look at changes that have been approved.
    pub fn start_applying(&self) {
        self.is_applying.store(true, Ordering::Relaxed);
    }

    pub fn is_applying(&self) -> bool {
        self.is_applying.load(Ordering::Relaxed)
    }

    pub fn is_offline(&self) -> bool {
        self.cluster.get().is_none_or(Option::is_none)
    }

    /// Frees what a refresh kept for the plan.
    pub fn forget(&self, id: &ObjectId) {
        self.seen().remove(id);
    }

    fn seen(&self) -> MutexGuard<'_, HashMap<ObjectId, Arc<Json>>> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn cluster(&self) -> Result<&Cluster, Problem> {
        let unknown = || {
            let detail = "The provider's configuration depends on values that are not known yet. Apply those first, or add depends_on.";
            Problem::new("The cluster is not known yet", detail)
        };
        self.cluster.get().and_then(Option::as_ref).ok_or_else(unknown)?.as_ref().map_err(Problem::clone)
    }
}
