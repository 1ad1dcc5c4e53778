//! Carries out creates and updates, waiting a bounded time for what may still arrive in the same apply.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::memo::Summary;
use super::update::Write;
use super::{Desired, Engine, Memo, Notes, Options, Origin, Tracked, explain};
use crate::cluster::{ApiError, Handle, Lookup, Mode, Status};
use crate::object::conform::{drop_same_nulls, has_null};
use crate::object::record::Basis;
use crate::object::{
    HANDOVER, Json, Key, Kind, ObjectId, Path, Problem, Stamp, annotation_path, carry, is_terminating, meta, text,
};

/// For a namespace, a definition or a webhook.
const ARRIVAL_PATIENCE: Duration = Duration::from_secs(30);
/// For the server to take up a definition that this run has written.
const SCHEMA_PATIENCE: Duration = Duration::from_secs(5);

/// An object that has been written.
pub struct Outcome {
    pub tracked: Tracked,
    /// As configured, with kept values filled in.
    pub sent: Desired,
    pub stored: Json,
    /// The object's own key.
    pub key: Key,
}

impl Outcome {
    /// Keyed, so that it tells nothing of the content.
    pub fn revision(&self, options: &Options) -> String {
        format!("{:016x}", self.summary(options).content)
    }

    /// Like [`Self::revision`], but of the metadata too.
    pub fn whole_revision(&self, options: &Options) -> String {
        self.key.token("revision", &self.summary(options))
    }

    fn summary(&self, options: &Options) -> Summary {
        Summary::of(&self.sent.object, &options.ignored(&self.tracked.id), &self.key)
    }
}

/// Counts the time spent waiting for one object's prerequisites.
struct Patience {
    started: Instant,
    limit: Duration,
}

impl Patience {
    fn new(limit: Duration) -> Self {
        Self { started: Instant::now(), limit }
    }

    /// Returns false once `allowed` has passed.
    async fn pause(&self, engine: &Engine, allowed: Duration) -> bool {
        let waited = self.started.elapsed();
        let pause = (waited / 4).clamp(Duration::from_millis(25), Duration::from_secs(1));
        waited < allowed.min(self.limit) && engine.stop.run_until_cancelled(tokio::time::sleep(pause)).await.is_some()
    }

    async fn outlasts(&self, engine: &Engine, error: &ApiError, kind: &Kind) -> bool {
        let is_early = |status: &Status| {
            status.is_missing_prerequisite()
                || status.is_webhook_down()
                || status.is_unknown_field() && kind.is_custom()
        };
        if error.is(is_early) || error.is_unserved() && kind.is_custom() {
            return self.pause(engine, ARRIVAL_PATIENCE).await;
        }
        error.is(Status::is_about_content)
            && engine.expects(kind, Duration::ZERO).await
            && self.pause(engine, SCHEMA_PATIENCE).await
    }
}

impl Engine {
    /// Waits for the kind to be served, and returns whether it has a namespace.
    pub async fn await_kind(&self, object: &Json, limit: Duration) -> Result<bool, Problem> {
        Ok(self.handle_for_apply(object, &Patience::new(limit)).await?.endpoint.namespaced)
    }

    async fn handle_for_apply(&self, object: &Json, patience: &Patience) -> Result<Handle<'_>, Problem> {
        let (cluster, id, api_version) = (self.cluster()?, ObjectId::of(object), text(&object["apiVersion"]));
        loop {
            match cluster
                .lookup(&id.kind, Some(api_version))
                .await
                .map_err(|error| explain::failure(&error, "look up", &id, &[]))?
            {
                Lookup::Served(endpoint) => return Ok(cluster.handle(endpoint, id)),
                _ if id.kind.is_custom() && patience.pause(self, ARRIVAL_PATIENCE).await => {}
                other => {
                    return Err(explain::not_served(
                        &id,
                        api_version,
                        other.any_version().as_ref().map(|it| it.api_version.as_str()),
                    ));
                }
            }
        }
    }

    /// Creates the object only if it is absent, or takes over one that it may. `import_as` is the type to suggest otherwise.
    pub async fn create(
        &self,
        desired: &Desired,
        stamp: Stamp,
        options: &Options,
        import_as: Option<&str>,
        notes: &dyn Notes,
    ) -> Result<Outcome, Problem> {
        self.expect(&desired.object);
        let patience = Patience::new(options.create_timeout);
        let handle = self.handle_for_apply(&desired.object, &patience).await?;
        let id = handle.id.clone();
        let mut write = Write::new(handle, desired, options.ignored(&id), Mode::Real).await;
        let mut live = Arc::new(Json::Null);
        loop {
            let mut body = write.object.clone();
            stamp.put_on(&mut body);
            // No object has this version, so the server refuses the apply if the name is taken.
            Path::of(&["metadata", "resourceVersion"]).set(&mut body, "1");
            let error = match write.handle.apply(&body, Mode::Real).await {
                Ok((stored, _)) => return Ok(conclude(&write, stored, &stamp, Origin::Created, "", notes)),
                Err(error) if error.code() != Some(409) => error,
                Err(conflict) => match self.take_over(&mut write, &mut live, &stamp, options).await {
                    Ok(Takeover::Done(stored, origin)) => {
                        let former_owner = Stamp::of(&live).map(|it| it.owner).unwrap_or_default();
                        return Ok(conclude(&write, stored, &stamp, origin, &former_owner, notes));
                    }
                    Ok(Takeover::NameIsFree) if patience.pause(self, options.create_timeout).await => continue,
                    Ok(Takeover::NameIsFree) => conflict,
                    Ok(Takeover::Forbidden) => return Err(explain::already_exists(&id, import_as)),
                    Ok(Takeover::Terminating) => {
                        self.await_deletion(
                            &write.handle,
                            Json::clone(&live),
                            patience.started + options.create_timeout,
                        )
                        .await?;
                        continue;
                    }
                    Err(error) => error,
                },
            };
            if !write.conform_after(&error).await && !patience.outlasts(self, &error, &id.kind).await {
                return Err(explain::failure(&error, "create", &id, &[&desired.object, &live]));
            }
        }
    }

    async fn take_over(
        &self,
        write: &mut Write<'_>,
        live: &mut Arc<Json>,
        stamp: &Stamp,
        options: &Options,
    ) -> Result<Takeover, ApiError> {
        let Some(existing) = write.handle.get().await? else { return Ok(Takeover::NameIsFree) };
        *live = Arc::new(existing);
        // It is ours already if the reply to our create was lost.
        let is_ours = Stamp::of(live).is_some_and(|found| found.owner == stamp.owner);
        let is_handed_over = annotation_path(HANDOVER).get(live).is_some_and(|uid| *uid == meta(live, "uid"));
        if is_terminating(live) {
            return Ok(Takeover::Terminating);
        }
        if !(is_ours || is_handed_over || options.adopt) {
            return Ok(Takeover::Forbidden);
        }
        let origin = if is_ours { Origin::Created } else { Origin::Inherited };
        match write.update(live, &Memo::blank("", origin), stamp).await {
            Ok(stored) => Ok(stored.map_or(Takeover::NameIsFree, |stored| Takeover::Done(stored, origin))),
            // The plan said that this object would be replaced. Keeping it was only worth a try.
            Err(error)
                if is_handed_over
                    && error.is(Status::is_validation)
                    && write.handle.id.kind.data_held(Some(live)).is_none() =>
            {
                write.probe_replacement(live).await?;
                write
                    .handle
                    .delete(meta(live, "uid"), meta(live, "resourceVersion"), options.propagation)
                    .await
                    .map(|_| Takeover::NameIsFree)
            }
            Err(error) => Err(error),
        }
    }

    /// Updates only the object that was planned.
    pub async fn update(
        &self,
        mut desired: Desired,
        tracked: &Tracked,
        owner: &str,
        options: &Options,
        notes: &dyn Notes,
    ) -> Result<Outcome, Problem> {
        self.expect(&desired.object);
        let (id, patience) = (&tracked.id, Patience::new(options.update_timeout));
        let handle = self.handle_for_apply(&desired.object, &patience).await?;
        // A stale copy is safe, since every write is conditional on its version.
        let seen = self.seen().remove(id).filter(|live| live["apiVersion"] == desired.object["apiVersion"]);
        let live = match seen {
            Some(live) => Some(live),
            None => handle.get().await.map_err(|error| explain::failure(&error, "read", id, &[]))?.map(Arc::new),
        };
        let is_planned =
            |live: &Arc<Json>| (tracked.uid.is_empty() || tracked.uid == meta(live, "uid")) && !is_terminating(live);
        let outdated = || {
            Problem::new(
                "Object changed since the plan",
                format!("{id} has been deleted, recreated or adopted since the plan, and was not updated. Plan again."),
            )
        };
        let mut live = live.filter(is_planned).ok_or_else(outdated)?;
        if tracked.is_supplanted(&live) && !options.adopt {
            return Err(explain::supplanted(id));
        }
        carry::kept(&mut desired.object, &live);
        let stamp = Stamp::of(&live).filter(|stamp| stamp.owner == owner).unwrap_or_else(|| Stamp::new(owner));
        let origin = if tracked.memo.origin == Origin::Created { Origin::Created } else { Origin::Inherited };
        let mut write = Write::new(handle, &desired, options.ignored(id), Mode::Real).await;
        loop {
            match write.update(&mut live, &tracked.memo, &stamp).await {
                Ok(stored) => {
                    return Ok(conclude(
                        &write,
                        stored.ok_or_else(outdated)?,
                        &stamp,
                        origin,
                        &tracked.memo.former_owner,
                        notes,
                    ));
                }
                Err(error) if patience.outlasts(self, &error, &id.kind).await => {}
                Err(error) => {
                    let mut problem = explain::failure(&error, "update", id, &[&desired.object, &live]);
                    if error.is(Status::is_validation) {
                        problem.detail += " The plan could not try this change, and nothing was deleted. If it needs a replacement, a plan that may write says so; or use -replace.";
                    }
                    return Err(problem);
                }
            }
        }
    }
}

enum Takeover {
    Done(Json, Origin),
    NameIsFree,
    Terminating,
    Forbidden,
}

fn conclude(
    write: &Write,
    stored: Json,
    stamp: &Stamp,
    origin: Origin,
    former_owner: &str,
    notes: &dyn Notes,
) -> Outcome {
    let Write { handle, desired, ignored, .. } = write;
    explain::pass_on_warnings(handle, &[&desired.object, &stored], notes);
    log::info!("{} is written", handle.id);
    let key = stamp.key();
    let memo = Memo {
        api_version: handle.endpoint.api_version.clone(),
        plural: handle.endpoint.plural.clone(),
        origin,
        is_hidden: desired.is_hidden,
        former_owner: former_owner.to_owned(),
        ..Memo::default()
    };
    let secret = desired.is_confidential().then_some(&key);
    let memo = match has_null(&desired.object) {
        false => memo.record(&desired.object, &stored, ignored, secret, Basis::Applied),
        // A null that was not sent is no field of ours, but the next plan will have it again.
        true => {
            let mut claimed = desired.object.clone();
            drop_same_nulls(&mut claimed, &write.object);
            let summary = Summary::of(&desired.object, ignored, secret.unwrap_or(&Key::public()));
            Memo { summary, ..memo.record(&claimed, &stored, ignored, secret, Basis::Applied) }
        }
    };
    let tracked =
        Tracked { id: handle.id.clone(), uid: meta(&stored, "uid").to_owned(), owner: stamp.owner.clone(), memo };
    Outcome { tracked, sent: Desired::clone(desired), stored, key }
}
