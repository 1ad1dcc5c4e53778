//! Deletes an object, if it is still ours, or hands it to the create that follows.

use itertools::Itertools;
use serde_json::json;
use tokio::time::Instant;

use super::{Engine, Notes, Options, Tracked, explain};
use crate::cluster::{Age, Handle, Mode};
use crate::object::redact::redact;
use crate::object::{HANDOVER, Json, Problem, annotation_path, is_terminating, items, meta, text};

const MAX_CONFLICTS: usize = 30;

impl Engine {
    /// Returns once the object is gone.
    pub async fn delete(&self, tracked: &Tracked, options: &Options, notes: &dyn Notes) -> Result<(), Problem> {
        let deadline = Instant::now() + options.delete_timeout;
        // An object that nobody has touched since it was recorded is ours, with no need to look.
        let mut untouched = tracked.endpoint().filter(|_| !tracked.memo.version.is_empty());
        for attempt in 1.. {
            let (handle, live) = match untouched.take() {
                Some(endpoint) => {
                    let as_written = json!({"metadata": {"uid": tracked.uid, "resourceVersion": tracked.memo.version}});
                    (self.cluster()?.handle(endpoint, tracked.id.clone()), as_written)
                }
                None => match self.fetch_own(tracked, notes).await? {
                    Some(found) => found,
                    None => break,
                },
            };
            let (uid, version) = (meta(&live, "uid"), meta(&live, "resourceVersion"));
            let outcome = if is_terminating(&live) {
                Ok(Some(live.clone()))
            } else {
                handle.delete(uid, version, options.propagation).await
            };
            // Without the object at hand, a refusal could not be rid of its values.
            let is_blind = live["kind"].is_null();
            match outcome {
                Err(error) if is_blind && error.code().is_some_and(|code| code < 429) => {}
                Err(error) if error.code() == Some(409) && attempt < MAX_CONFLICTS => {}
                Err(error) => return Err(explain::failure(&error, "delete", &tracked.id, &[&live])),
                Ok(Some(remains)) if meta(&remains, "uid") == uid => {
                    return self.await_deletion(&handle, remains, deadline).await;
                }
                Ok(_) => break,
            }
        }
        log::info!("{} is deleted", tracked.id);
        Ok(())
    }

    /// Marks an unfinished object for the create that replaces it in name only.
    pub async fn hand_over(&self, tracked: &Tracked, notes: &dyn Notes) -> Result<(), Problem> {
        let mut conflicts = 0;
        while let Some((handle, live)) = self.fetch_own(tracked, notes).await? {
            let mut marked = live.clone();
            annotation_path(HANDOVER).set(&mut marked, meta(&live, "uid"));
            match handle.edit(&live, &marked, Mode::Real).await {
                Err(error) if error.code() == Some(409) && conflicts < MAX_CONFLICTS => conflicts += 1,
                outcome => {
                    return outcome.map(drop).map_err(|error| explain::failure(&error, "keep", &tracked.id, &[&live]));
                }
            }
        }
        Ok(())
    }

    async fn fetch_own(&self, tracked: &Tracked, notes: &dyn Notes) -> Result<Option<(Handle<'_>, Json)>, Problem> {
        let found = self.fetch(tracked, Age::Current).await?;
        let is_foreign =
            |live: &Json| !tracked.uid.is_empty() && tracked.uid != meta(live, "uid") || tracked.is_supplanted(live);
        if found.as_ref().is_some_and(|(_, live)| is_foreign(live)) {
            notes.warn(Problem::new(
                "Object was left in place",
                format!("{} was not deleted: it has since been adopted by another resource, or made anew.", tracked.id),
            ));
            return Ok(None);
        }
        Ok(found)
    }

    pub(super) async fn await_deletion(
        &self,
        handle: &Handle<'_>,
        live: Json,
        deadline: Instant,
    ) -> Result<(), Problem> {
        log::info!("waiting for {} to go", handle.id);
        let uid = meta(&live, "uid").to_owned();
        let mut latest = Some(live);
        let outcome =
            handle.follow(&mut latest, deadline, |object| object.is_none_or(|it| meta(it, "uid") != uid)).await;
        let remains = latest.unwrap_or_default();
        match outcome {
            Ok(true) => return Ok(()),
            // Its definition has gone too.
            Err(error) if error.is_unserved() && handle.id.kind.is_custom() && self.is_kind_gone(handle).await => {
                return Ok(());
            }
            Err(error) => return Err(explain::failure(&error, "wait for the deletion of", &handle.id, &[&remains])),
            Ok(false) => {}
        }
        let finalizers = items(&remains["metadata"]["finalizers"])
            .iter()
            .chain(items(&remains["spec"]["finalizers"]))
            .map(text)
            .join(", ");
        let conditions = items(&remains["status"]["conditions"])
            .iter()
            .filter(|it| it["status"] == "True" && text(&it["type"]).contains("Remaining"));
        let remarks = conditions.map(|it| format!(" {}.", redact(text(&it["message"]), &[&remains]))).join("");
        let holder =
            if finalizers.is_empty() { "its grace period".to_owned() } else { format!("the finalizers {finalizers}") };
        let detail = format!(
            "{} is still there, held by {holder}.{remarks}\n\nCheck the controller that is to release it, or raise timeouts, and run again.",
            handle.id
        );
        Err(Problem::new("Timed out waiting for deletion", detail))
    }

    async fn is_kind_gone(&self, handle: &Handle<'_>) -> bool {
        handle
            .cluster
            .lookup_again(&handle.id.kind, &handle.endpoint.api_version)
            .await
            .is_ok_and(|it| it.any_version().is_none())
    }
}
