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
    /// Whether an object that is not there has done its work. Keeps what it learns in `tracked`.
    pub(in crate::engine) async fn has_expired(&self, tracked: &mut Tracked) -> bool {
        // With its record lost, any Job may have had a TTL.
        let may_expire = tracked.id.kind.rules().time_to_live.is_some()
            && tracked.last.record.is_none()
            && tracked.last.is_claimed();
        let expiry = tracked.last.expiry.clone().or(may_expire.then(Expiry::default));
        let (Some(mut expiry), Some(uid), Ok(cluster)) = (expiry, &tracked.uid, self.cluster()) else { return false };

        let home = home(cluster, &tracked.id, &mut expiry).await;
        let mut ending = Ending::Unknown;
        for pause in [Duration::ZERO, EVENT_LAG] {
            if expiry.outcome == JobOutcome::Finished || home == Home::New || cluster.pause(pause).await.is_err() {
                break;
            }
            ending = jobs::ending(&events(cluster, &tracked.id, uid).await);
            if ending != Ending::Unfinished || !has_expired(&expiry, home, Ending::Unknown, Timestamp::now()) {
                break;
            }
        }
        let has_expired = has_expired(&expiry, home, ending, Timestamp::now());
        tracked.last.expiry =
            Some(Expiry { outcome: if has_expired { JobOutcome::Finished } else { expiry.outcome }, ..expiry });
        has_expired
    }

    /// Notes how far `live` has come, and returns whether the cluster is deleting it because it has finished.
    pub(in crate::engine) async fn is_expiring(&self, tracked: &mut Tracked, live: &Json) -> bool {
        let (Some(expiry), Ok(cluster)) = (tracked.last.expiry.as_mut(), self.cluster()) else { return false };
        let rules = tracked.id.kind.rules();
        let has_failed = (rules.failure)(live).is_some();
        if jobs::is_complete(live) || has_failed && expiry.outcome == JobOutcome::Unseen {
            expiry.outcome = JobOutcome::Finished;
        }
        let is_going = is_terminating(live) && expiry.outcome == JobOutcome::Finished;
        (is_going || expiry.namespace_uid.is_none())
            && home(cluster, &tracked.id, expiry).await != Home::New
            && is_going
    }
}

/// Looks at the object's Namespace, and notes its uid if that is not known yet.
async fn home(cluster: &Cluster, id: &ObjectId, expiry: &mut Expiry) -> Home {
    let Some(namespace) = &id.namespace else { return Home::Unknown };
    match get_built_in(cluster, namespace_id(namespace)).await {
        Ok(Some(it))
            if !is_terminating(&it)
                && *expiry.namespace_uid.get_or_insert_with(|| meta(&it, "uid").to_owned()) == meta(&it, "uid") =>
        {
            Home::Same
        }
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
