//! Changes an existing object. A plan takes the very same steps as a dry run.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::admission::as_admitted;
use super::prepare::{Ingredients, Prepared, prepare};
use super::{Desired, Memo};
use crate::cluster::{ApiError, Handle, Lookup, Mode, Status};
use crate::object::canonical::{SERVER_METADATA, Syntax};
use crate::object::conform::{conform, has_null};
use crate::object::merge::leftovers;
use crate::object::{Json, Managers, Path, Pattern, Stamp, allocations, items, meta, text};

const MAX_CONFLICTS: usize = 30;
const MAX_SUSPECTS: usize = 12;
/// The schema of a new kind is published a moment after the kind is served.
const SCHEMA_TRIES: usize = 16;
const SCHEMA_PAUSE: Duration = Duration::from_millis(250);

/// One object on its way to the server.
pub struct Write<'a> {
    pub handle: Handle<'a>,
    pub desired: &'a Desired,
    /// The desired object, fitted to the API's schema where that has been needed.
    pub object: Json,
    pub ignored: Vec<Pattern>,
    pub mode: Mode,
    /// What the update takes off the object because it left the configuration.
    pub removed: Vec<Path>,
    /// Other managers' fields that it takes off because they are in the way.
    pub cleared: Vec<Path>,
    /// Sent in place of `object`, once that has been refused.
    as_admitted: Option<Json>,
    /// The whole object that the server last found invalid.
    refused: Json,
}

impl<'a> Write<'a> {
    pub async fn new(handle: Handle<'a>, desired: &'a Desired, ignored: Vec<Pattern>, mode: Mode) -> Self {
        let mut write = Self {
            handle,
            desired,
            object: desired.object.clone(),
            ignored,
            mode,
            removed: Vec::new(),
            cleared: Vec::new(),
            as_admitted: None,
            refused: Json::Null,
        };
        // The server takes many a null that its schema has no use for, and makes us the owner of that field.
        if write.handle.id.kind.is_custom() && has_null(&write.object) {
            write.conform().await;
        }
        write
    }

    /// Returns whether that changed anything. The schema is large, so it is fetched only when needed.
    pub async fn conform_after(&mut self, error: &ApiError) -> bool {
        let may_help = self.desired.syntax == Syntax::Hcl || self.handle.id.kind.is_custom();
        may_help && error.is(Status::is_about_content) && self.conform().await
    }

    async fn conform(&mut self) -> bool {
        let Handle { cluster, id, endpoint, .. } = &self.handle;
        let before = self.object.clone();
        for _ in 0..SCHEMA_TRIES {
            let Ok(schemas) = cluster.schemas(&id.kind, &endpoint.api_version).await else { break };
            let is_described = conform(&mut self.object, &schemas, self.desired.syntax);
            if is_described || !id.kind.is_custom() || cluster.pause(SCHEMA_PAUSE).await.is_err() {
                break;
            }
        }
        self.object != before
    }

    /// Keeps `live` current as it goes. Returns None if that object goes away, or is stamped by another, meanwhile.
    pub async fn update(&mut self, live: &mut Arc<Json>, memo: &Memo, stamp: &Stamp) -> Result<Option<Json>, ApiError> {
        let mut conflicts = 0;
        loop {
            let from = Ingredients {
                object: self.as_admitted.as_ref().unwrap_or(&self.object),
                memo,
                ignored: &self.ignored,
                released: &self.desired.released,
                shown_count: self.desired.shown_count.as_ref(),
                stamp,
            };
            let prepared = prepare(&self.handle, &from, live).await?;
            self.removed.clone_from(&prepared.removals);
            let mut outcome = self.send(&prepared, live).await;
            if let Err(error) = &outcome {
                if self.conform_after(error).await {
                    self.as_admitted = None;
                    continue;
                }
                if error.is(Status::is_validation) && self.as_admitted.is_none() {
                    self.as_admitted = as_admitted(&self.object, self.desired, &self.ignored, memo, live);
                    if self.as_admitted.is_some() {
                        continue;
                    }
                }
                if error.is(|status| status.code == 422 && status.is_validation() && !status.is_plainly_immutable()) {
                    self.refused.clone_from(&prepared.merged);
                    outcome = self.clear_the_way(prepared, live).await.transpose().unwrap_or(outcome);
                }
            }
            let error = match outcome {
                Ok(stored) => return Ok(Some(stored)),
                Err(error) => error,
            };
            let is_stale = self.mode == Mode::Real && error.is(Status::is_stale_manager_version);
            // A JSON patch that no longer fits the object is a 422 with no causes.
            let is_outdated =
                error.is(|status| status.code == 409 || status.code == 422 && status.details.causes.is_empty());
            conflicts += 1;
            if !(is_stale || is_outdated || error.code() == Some(404) && !error.is_unserved())
                || conflicts > MAX_CONFLICTS
            {
                return Err(error);
            }
            if is_stale {
                self.retire_old_versions(live).await?;
            }
            self.handle.cluster.pause(Duration::from_millis(5 * (conflicts as u64 - 1))).await?;
            let owners = [Stamp::of(live).map(|it| it.owner), Some(stamp.owner.clone())];
            let is_same = |fresh: &Json| {
                meta(fresh, "uid") == meta(live, "uid")
                    && Stamp::of(fresh).is_none_or(|it| owners.contains(&Some(it.owner)))
            };
            match self.handle.get().await?.filter(is_same) {
                Some(fresh) if fresh["metadata"]["resourceVersion"] == live["metadata"]["resourceVersion"] => {
                    return Err(error);
                }
                Some(fresh) => *live = Arc::new(fresh),
                None => return Ok(None),
            }
        }
    }

    async fn send(&self, prepared: &Prepared, live: &Json) -> Result<Json, ApiError> {
        // The server would accept this removal, and ignore it.
        let address = Path::of(&["spec", "clusterIP"]);
        if (prepared.removals.contains(&address) || prepared.body["spec"]["clusterIP"] == "")
            && live["spec"]["clusterIP"] == "None"
            && prepared.merged["spec"]["type"] != "ExternalName"
        {
            return Err(ApiError::immutable(
                &address.to_string(),
                "a headless Service may not change into one with an address",
            ));
        }
        if !prepared.needs_edit {
            return Ok(self.handle.apply(&prepared.body, self.mode).await?.0);
        }
        // One edit makes the whole change, so pods roll once. The apply after it only claims the fields.
        let edited = self.handle.edit(live, &prepared.merged, self.mode).await?;
        if self.mode == Mode::DryRun {
            return Ok(edited);
        }
        let mut body = prepared.body.clone();
        Path::of(&["metadata", "resourceVersion"]).set(&mut body, meta(&edited, "resourceVersion"));
        Ok(self.handle.apply(&body, self.mode).await?.0)
    }

    /// Whether the update was refused for what it would leave on the object, and not for changing anything.
    pub async fn is_refused_as_new_too(&self, refusal: &Status) -> bool {
        if self.refused.is_null() {
            return false;
        }
        let mut body = self.refused.clone();
        Path::remove_all(&SERVER_METADATA.map(|name| Path::of(&["metadata", name])), &mut body);
        allocations::leave_out(&mut body, &allocations::held_by(&self.refused));
        let Err(ApiError::Refused(as_new)) = self.handle.probe_create(&body).await else { return false };
        refusal.details.causes.iter().all(|cause| as_new.details.causes.contains(cause))
    }

    /// Looks for the leftover defaults and foreign fields whose removal makes the update valid. None if there are none.
    async fn clear_the_way(&mut self, mut prepared: Prepared, live: &Json) -> Result<Option<Json>, ApiError> {
        let objections = async |merged: &Json| match self.handle.edit(live, merged, Mode::DryRun).await {
            Ok(_) => Ok(Vec::new()),
            Err(ApiError::Refused(status)) if status.code == 422 && status.is_validation() => Ok(status.details.causes),
            Err(error) => Err(error),
        };
        let mut cleared = Vec::new();
        let mut causes = objections(&prepared.merged).await?;
        'search: while !causes.is_empty() {
            let fields = causes.iter().filter_map(|cause| Path::parse(&cause.field));
            let suspects = fields
                .flat_map(|field| leftovers(&prepared.merged, &prepared.body, &prepared.shape, &field))
                .filter(|path| !self.ignored.iter().any(|pattern| pattern.overlaps(path, &prepared.merged)))
                .collect_vec();
            for suspect in suspects.into_iter().take(MAX_SUSPECTS) {
                let mut without = prepared.merged.clone();
                suspect.remove(&mut without);
                let remaining = objections(&without).await?;
                if remaining.len() < causes.len() {
                    cleared.extend(
                        Managers::of(&prepared.merged)
                            .at(&suspect)
                            .any(|it| !it.is_predecessor())
                            .then(|| suspect.clone()),
                    );
                    (prepared.merged, causes) = (without, remaining);
                    continue 'search;
                }
            }
            return Ok(None);
        }
        self.cleared = cleared;
        self.send(&Prepared { needs_edit: true, ..prepared }, live).await.map(Some)
    }

    /// While `managedFields` names a version that the CRD has dropped, the server fails every apply.
    async fn retire_old_versions(&self, live: &Json) -> Result<(), ApiError> {
        let mut edited = live.clone();
        let entries = Path::of(&["metadata", "managedFields"]);
        for (at, entry) in items(&live["metadata"]["managedFields"]).iter().enumerate() {
            if !matches!(
                self.handle.cluster.lookup_again(&self.handle.id.kind, text(&entry["apiVersion"])).await?,
                Lookup::Served(_)
            ) {
                entries.index(at).key("apiVersion").set(&mut edited, self.handle.endpoint.api_version.as_str());
            }
        }
        match self.handle.edit(live, &edited, Mode::Real).await {
            Err(error) if error.code() != Some(409) => Err(error),
            _ => Ok(()),
        }
    }

    /// Whether the object could be created once `live` is out of the way.
    pub async fn probe_replacement(&mut self, live: &Json) -> Result<(), ApiError> {
        loop {
            let mut body = self.object.clone();
            crate::object::carry::unknowns(&mut body, live, &crate::object::FieldSet::all(live));
            allocations::leave_out(&mut body, &allocations::held_by(live));
            let Err(error) = self.handle.probe_create(&body).await else { return Ok(()) };
            if error.is(|status| status.may_be_blocked_by_predecessor(meta(live, "name"))) {
                return Ok(());
            }
            if !self.conform_after(&error).await {
                return Err(error);
            }
        }
    }
}
