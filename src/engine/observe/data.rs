//! Finds out whether deleting an object would destroy data.

use crate::cluster::{Age, ApiError, Cluster, Endpoint, Lookup, Selection};
use crate::engine::{Engine, Retention, Tracked};
use crate::kinds::{Held, definitions, helm, storage, well_known};
use crate::object::{Json, Kind, ObjectId, Target, is_terminating, items, meta};

impl Engine {
    /// What would go with the object, if anything. Whatever cannot be read counts as data.
    pub(in crate::engine) async fn data_held(&self, tracked: &Tracked) -> Option<&'static str> {
        let data = tracked.id.kind.rules().data?;
        let look = async {
            let cluster = self.cluster().ok()?;
            let Some((_, live)) = self.fetch(tracked, Age::Current).await.ok()? else {
                return Some(false);
            };
            holds(cluster, data.held, &live).await.ok()
        };
        look.await.unwrap_or(true).then_some(data.what)
    }

    /// An object that is to be kept and that would go with `container`, though state may no longer have it.
    pub(in crate::engine) async fn kept_inside(&self, container: &Tracked, retention: &Retention) -> Option<ObjectId> {
        container.id.kind.rules().contains?;
        let released = self.run.released_in(container);
        let (None, Retention::ByMember { keep, .. }) = (&released, retention) else { return released };
        let (cluster, (_, live)) = (self.cluster().ok()?, self.fetch(container, Age::Current).await.ok()??);
        let (kinds, namespace) = match definitions::defined_by(&live) {
            Some(kind) => (vec![kind], None),
            None => {
                (keep.iter().map(kind_named).chain([storage::claim_kind()]).collect(), Some(container.id.name.as_str()))
            }
        };
        for kind in kinds {
            let endpoint = cluster.lookup(&kind, None).await.ok().and_then(Lookup::any_version);
            let Some(endpoint) = endpoint.filter(|it| it.namespaced || namespace.is_none()) else { continue };
            for object in cluster.list_metadata(&endpoint, namespace).await.unwrap_or_default() {
                let id = ObjectId { kind: kind.clone(), ..ObjectId::of(&object) };
                if retention.keeps(&id, helm::is_kept(&object)) && !is_terminating(&object) {
                    return Some(id);
                }
            }
        }
        None
    }
}

/// The kind of a target, which may leave out the group of a well-known one.
fn kind_named(target: &Target) -> Kind {
    let known = well_known().find(|(api, _)| target.kind.group.is_empty() && api.kind == target.kind.name);
    known.map_or_else(|| target.kind.clone(), |(api, _)| api.kind())
}

async fn holds(cluster: &Cluster, held: Held, live: &Json) -> Result<bool, ApiError> {
    match held {
        Held::Always => Ok(true),
        Held::If(holds) => Ok(holds(live)),
        Held::WithInstances => {
            let Some(kind) = definitions::defined_by(live) else { return Ok(true) };
            let Some(endpoint) = cluster.lookup(&kind, None).await?.any_version() else { return Ok(true) };
            Ok(!cluster.list(&endpoint, &kind, Selection { limit: Some(1), ..Selection::default() }).await?.is_empty())
        }
        Held::WithDependents if !items(&live["metadata"]["finalizers"]).is_empty() => Ok(true),
        Held::WithDependents => {
            let Some(endpoint) = Endpoint::well_known(&storage::claim_kind()) else { return Ok(true) };
            let is_owned = |claim: &Json| {
                items(&claim["metadata"]["ownerReferences"]).iter().any(|it| it["uid"] == meta(live, "uid"))
            };
            cluster.has_any(&endpoint, live["metadata"]["namespace"].as_str(), is_owned).await
        }
    }
}
