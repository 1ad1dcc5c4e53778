//! The two cases in which a difference is no drift, and only other objects can tell: counts and the order of sources.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use crate::cluster::{ApiError, Cluster, Endpoint};
use crate::kinds::pod::Projection;
use crate::kinds::workloads::{autoscaler_kind, is_scaled_by_other, replicas, scales};
use crate::object::{Json, Kind, Managers, ObjectId, items, members, text};

pub async fn is_autoscaled(cluster: &Cluster, id: &ObjectId, managers: &Managers<'_>) -> Result<bool, ApiError> {
    let endpoint = Endpoint::well_known(&autoscaler_kind()).filter(|_| is_scaled_by_other(managers));
    let Some(endpoint) = endpoint else { return Ok(false) };
    match cluster.has_any(&endpoint, id.namespace.as_deref(), |autoscaler| scales(autoscaler, id)).await {
        Err(error) if error.is_forbidden() => {
            Ok(managers.at(&replicas()).any(|it| it.name == "kube-controller-manager"))
        }
        outcome => outcome,
    }
}

/// Whether the order of the sources decides any file's content. A source that cannot be read may supply any file.
pub async fn sources_collide(
    cluster: &Cluster,
    namespace: Option<&String>,
    projection: &Projection<'_>,
) -> Result<bool, ApiError> {
    let distinct: HashMap<String, &Json> = projection.signatures().into_iter().zip(projection.sources).collect();
    let supplied =
        futures::future::try_join_all(distinct.into_values().map(|source| files(cluster, namespace, source))).await?;
    Ok(supplied.iter().any(Option::is_none) || !supplied.iter().flatten().flatten().all_unique())
}

async fn files(
    cluster: &Cluster,
    namespace: Option<&String>,
    source: &Json,
) -> Result<Option<BTreeSet<String>>, ApiError> {
    let Some((sort, projection)) = members(source).next() else { return Ok(Some(BTreeSet::new())) };
    let kind = match sort.as_str() {
        "secret" => Some(Kind::new("v1", "Secret")),
        "configMap" => Some(Kind::new("v1", "ConfigMap")),
        _ => None,
    };
    let Some((endpoint, kind)) =
        kind.as_ref().and_then(Endpoint::well_known).zip(kind).filter(|_| items(&projection["items"]).is_empty())
    else {
        let entries = items(&projection["items"]).iter().chain([projection]).flat_map(members);
        return Ok(Some(
            entries
                .filter(|(name, _)| *name == "path" || name.ends_with("Path"))
                .map(|(_, path)| text(path).to_owned())
                .collect(),
        ));
    };
    let id = ObjectId { kind, namespace: namespace.cloned(), name: text(&projection["name"]).to_owned() };
    if id.namespace.is_none() || !crate::object::is_segment(&id.name) {
        return Ok(None);
    }
    match cluster.handle(endpoint, id).get().await {
        Ok(Some(object)) => Ok(Some(
            members(&object["data"]).chain(members(&object["binaryData"])).map(|(key, _)| key.clone()).collect(),
        )),
        Ok(None) => Ok((projection["optional"] == true).then(BTreeSet::new)),
        Err(error) if error.is_forbidden() => Ok(None),
        Err(error) => Err(error),
    }
}
