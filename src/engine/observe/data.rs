//! Finds out whether deleting an object would destroy data.

use crate::cluster::{ApiError, Cluster, Endpoint, Selection};
use crate::engine::{Engine, Tracked};
use crate::kinds::{Held, definitions, storage};
use crate::object::{Json, items, meta};

impl Engine {
    /// What would go with the object, if anything. Whatever cannot be read counts as data.
    pub(in crate::engine) async fn data_held(&self, tracked: &Tracked) -> Option<&'static str> {
        let data = tracked.id.kind.rules().data?;
        let look = async {
            let cluster = self.cluster().ok()?;
            let Some((_, live)) = self.fetch(tracked, crate::cluster::Age::Current).await.ok()? else {
                return Some(false);
            };
            holds(cluster, data.held, &live).await.ok()
        };
        look.await.unwrap_or(true).then_some(data.what)
    }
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
