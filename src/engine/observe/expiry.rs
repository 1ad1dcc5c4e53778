//! Finds out whether a Job with a TTL that is gone had finished.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use super::fetch::get_built_in;
use crate::cluster::{Cluster, Endpoint, Selection};
use crate::engine::decide::expiry::{Home, has_expired};
use crate::engine::{Engine, Expiry, JobOutcome, Tracked};
use crate::kinds::definitions::namespace_id;
use crate::kinds::jobs::{self, Ending};
use crate::object::{Json, Kind, ObjectId, is_terminating, meta};

/// How far the event of a Job's end may lag behind its deletion.
const EVENT_LAG: Duration = Duration::from_secs(2);

impl Engine {
    /// Whether an object that is not there has done its work.
    ///
    /// Changes `tracked` only if a plan could not tell the same by the time, since any change shows in a refresh-only plan.
    pub(in crate::engine) async fn has_expired(&self, tracked: &mut Tracked) -> bool {
        // With its record lost, any Job may have had a TTL.
        let may_expire = tracked.id.kind.rules().time_to_live.is_some()
            && tracked.last.record.is_none()
            && tracked.last.is_claimed();
        let expiry = tracked.last.expiry.clone().or(may_expire.then(Expiry::default));
        let (Some(mut expiry), Some(uid), Ok(cluster)) = (expiry, &tracked.uid, self.cluster()) else { return false };

        let (home, now) = (home(cluster, &tracked.id, &expiry).await, Timestamp::now());
        let seems_expired = has_expired(&expiry, home, Ending::Unknown, now);
        let mut ending = Ending::Unknown;
        for pause in [Duration::ZERO, EVENT_LAG] {
            if expiry.outcome == JobOutcome::Finished || home == Home::New || cluster.pause(pause).await.is_err() {
                break;
            }
            ending = jobs::ending(&events(cluster, &tracked.id, uid).await);
            if ending != Ending::Unfinished || !seems_expired {
                break;
            }
        }
        let has_expired = has_expired(&expiry, home, ending, now);
        if has_expired && !seems_expired {
            expiry.outcome = JobOutcome::Finished;
        }
        tracked.last.expiry = Some(expiry);
        has_expired
    }

    /// Whether the cluster is deleting `live` because it has finished.
    pub(super) async fn is_expiring(&self, tracked: &Tracked, live: &Json) -> bool {
        let (Some(expiry), Ok(cluster)) = (&tracked.last.expiry, self.cluster()) else { return false };
        let has_failed = (tracked.id.kind.rules().failure)(live).is_some() && expiry.outcome != JobOutcome::WaitFailed;
        is_terminating(live)
            && (jobs::is_complete(live) || has_failed)
            && home(cluster, &tracked.id, expiry).await != Home::New
    }

    /// The uid of the object's Namespace, if that can be read.
    pub(in crate::engine) async fn namespace_uid(&self, id: &ObjectId) -> Option<String> {
        let namespace = get_built_in(self.cluster().ok()?, namespace_id(id.namespace.as_ref()?)).await.ok()??;
        Some(meta(&namespace, "uid").to_owned())
    }
}

async fn home(cluster: &Cluster, id: &ObjectId, expiry: &Expiry) -> Home {
    let Some(namespace) = &id.namespace else { return Home::Unknown };
    let is_same =
        |it: &Json| !is_terminating(it) && expiry.namespace_uid.as_ref().is_none_or(|uid| uid == meta(it, "uid"));
    match get_built_in(cluster, namespace_id(namespace)).await {
        Ok(Some(it)) if is_same(&it) => Home::Same,
        Ok(_) => Home::New,
        Err(_) => Home::Unknown,
    }
}

async fn events(cluster: &Cluster, id: &ObjectId, uid: &str) -> Vec<Json> {
    let endpoint = Endpoint { api_version: "v1".into(), plural: "events".into(), namespaced: true };
    let about = format!("involvedObject.uid={uid}");
    let selection = Selection { namespace: id.namespace.as_deref(), fields: Some(&about), ..Selection::default() };
    cluster.list(&endpoint, &Kind::new("v1", "Event"), selection).await.unwrap_or_default()
}
