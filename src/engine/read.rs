//! Finds tracked objects in the cluster, and decides whether what is there is still the same object.

use std::sync::{Arc, PoisonError};

use super::{Desired, Engine, Memo, Notes, Options, Tracked, explain};
use crate::cluster::{Age, ApiError, Cluster, Endpoint, Handle, Lookup};
use crate::object::kinds::{CRD, defined_by};
use crate::object::record::Basis;
use crate::object::{Json, Kind, Managers, OWNER, ObjectId, Problem, Stamp, annotation_path, meta};

pub struct Sighting {
    pub live: Arc<Json>,
    pub(super) endpoint: Endpoint,
}

impl Tracked {
    pub(super) fn endpoint(&self) -> Option<Endpoint> {
        let Memo { api_version, plural, .. } = &self.memo;
        (!plural.is_empty()).then(|| Endpoint {
            api_version: api_version.clone(),
            plural: plural.clone(),
            namespaced: self.id.namespace.is_some(),
        })
    }

    /// A restored backup has a new uid, but our stamp.
    pub(super) fn is(&self, live: &Json) -> bool {
        self.uid.is_empty()
            || self.uid == meta(live, "uid")
            || Stamp::of(live).is_some_and(|stamp| stamp.owner == self.owner)
    }

    /// Another resource has adopted it since.
    pub(super) fn is_supplanted(&self, live: &Json) -> bool {
        // `kubectl rollout undo` brings back the annotations of an old ReplicaSet, and with them an earlier owner's stamp.
        let is_rolled_back = |stamp: &Stamp| {
            stamp.owner == self.memo.former_owner
                && Managers::of(live).at(&annotation_path(OWNER)).any(|it| it.name.starts_with("kubectl"))
        };
        self.memo.origin != super::Origin::Moved
            && Stamp::of(live).is_some_and(|stamp| stamp.owner != self.owner && !is_rolled_back(&stamp))
    }
}

impl Engine {
    /// Returns None if the object is gone, or another has taken its name.
    pub async fn refresh(&self, tracked: &Tracked, notes: &dyn Notes) -> Result<Option<Sighting>, Problem> {
        if let Some(Sighting { live, endpoint }) =
            self.imported.lock().unwrap_or_else(PoisonError::into_inner).remove(&tracked.id)
        {
            return Ok(self.recognise(tracked, Arc::unwrap_or_clone(live), endpoint, notes));
        }
        let Some((handle, live)) = self.fetch(tracked, Age::Recent).await? else { return Ok(None) };
        explain::pass_on_warnings(&handle, &[&live], notes);
        if !tracked.memo.api_version.is_empty() && handle.endpoint.api_version != tracked.memo.api_version {
            notes.warn(explain::not_served(&tracked.id, &tracked.memo.api_version, Some(&handle.endpoint.api_version)));
        }
        Ok(self.recognise(tracked, live, handle.endpoint, notes))
    }

    pub fn keep_for_refresh(&self, sighting: Sighting) {
        self.imported.lock().unwrap_or_else(PoisonError::into_inner).insert(ObjectId::of(&sighting.live), sighting);
    }

    /// Says that these are about to be refreshed, so that many of a kind are listed from the start.
    pub async fn foresee_refresh(&self, all: impl Iterator<Item = &Tracked>) -> Result<(), Problem> {
        let cluster = self.cluster()?;
        for tracked in all {
            if let Some(endpoint) = tracked.endpoint() {
                cluster.handle(endpoint, tracked.id.clone()).foresee_read().await;
            }
        }
        Ok(())
    }

    fn recognise(&self, tracked: &Tracked, live: Json, endpoint: Endpoint, notes: &dyn Notes) -> Option<Sighting> {
        if !tracked.is(&live) {
            let detail = format!(
                "{} was deleted, and someone else has made another of that name. To manage that one, import it or set adopt = true.",
                tracked.id
            );
            notes.warn(Problem::new("Object was recreated by someone else", detail));
            return None;
        }
        let live = Arc::new(live);
        // Only a confidential object is needed to tell that nothing has changed.
        if tracked.memo.fingerprint.is_some() || !tracked.id.kind.is(CRD) {
            self.seen().insert(tracked.id.clone(), live.clone());
        }
        Some(Sighting { live, endpoint })
    }

    /// Takes `desired` as what another tool has applied to the object.
    pub fn assume(&self, memo: Memo, desired: &Desired, sighting: &Sighting, options: &Options) -> Memo {
        let Endpoint { api_version, plural, .. } = sighting.endpoint.clone();
        let ignored = options.ignored(&ObjectId::of(&sighting.live));
        Memo { api_version, plural, ..memo }.record(&desired.object, &sighting.live, &ignored, None, Basis::Assumed)
    }

    /// The stamp on a tracked object, for another object to carry too.
    pub async fn stamp_of(&self, tracked: &Tracked) -> Result<Option<Stamp>, Problem> {
        Ok(self.recall(tracked).await?.and_then(|live| Stamp::of(&live)).filter(|stamp| stamp.owner == tracked.owner))
    }

    /// The kind of a tracked CustomResourceDefinition, while that exists and the cluster is known.
    pub async fn kind_defined_by(&self, definition: &Tracked) -> Result<Option<Kind>, Problem> {
        Ok(if self.is_offline() { None } else { self.recall(definition).await?.map(|live| defined_by(&live)) })
    }

    /// The object as the refresh saw it, or else as it is now.
    pub(super) async fn recall(&self, tracked: &Tracked) -> Result<Option<Arc<Json>>, Problem> {
        if let Some(live) = self.seen().get(&tracked.id) {
            return Ok(Some(live.clone()));
        }
        let live =
            self.fetch(tracked, Age::Current).await?.map(|(_, live)| Arc::new(live)).filter(|live| tracked.is(live));
        self.seen().extend(live.clone().map(|live| (tracked.id.clone(), live)));
        Ok(live)
    }

    /// Gets whatever has the object's name, in any version that is served.
    pub(super) async fn fetch(&self, tracked: &Tracked, age: Age) -> Result<Option<(Handle<'_>, Json)>, Problem> {
        let cluster = self.cluster()?;
        fetch(cluster, tracked, age).await.map_err(|error| explain::failure(&error, "read", &tracked.id, &[]))
    }
}

async fn fetch<'a>(cluster: &'a Cluster, tracked: &Tracked, age: Age) -> Result<Option<(Handle<'a>, Json)>, ApiError> {
    let get = async |endpoint| {
        let handle = cluster.handle(endpoint, tracked.id.clone());
        Ok(handle.read(age).await?.map(|live| (handle, live)))
    };
    let (kind, version) = (&tracked.id.kind, Some(tracked.memo.api_version.as_str()).filter(|it| !it.is_empty()));
    let endpoint = match tracked.endpoint() {
        Some(endpoint) => Some(endpoint),
        None => cluster.lookup(kind, version).await?.any_version(),
    };
    let endpoint = endpoint.ok_or(ApiError::Foreign(404))?;
    let error = match get(endpoint.clone()).await {
        Err::<_, ApiError>(error) if error.is_unserved() => error,
        outcome => return outcome,
    };
    match cluster.lookup_again(kind, &endpoint.api_version).await? {
        Lookup::Served(endpoint) | Lookup::Elsewhere(endpoint) => get(endpoint).await,
        Lookup::Missing if is_undefined(cluster, kind, &endpoint.plural).await? => Ok(None),
        Lookup::Missing => Err(error),
    }
}

/// A server that has just started leaves custom kinds out of discovery, so their definition has the last word.
async fn is_undefined(cluster: &Cluster, kind: &Kind, plural: &str) -> Result<bool, ApiError> {
    let definitions = Kind { group: CRD.0.into(), name: CRD.1.into() };
    let Some(endpoint) = Endpoint::well_known(&definitions).filter(|_| kind.well_known().is_none()) else {
        return Ok(false);
    };
    let id = ObjectId { kind: definitions, namespace: None, name: format!("{plural}.{}", kind.group) };
    Ok(cluster.handle(endpoint, id).get().await?.is_none())
}
