//! Tries creates and updates as dry runs, and classifies what the server answers.

use std::sync::Arc;
use std::time::Duration;

use super::update::Write;
use super::verdict::{culprits, foregone, refuse_data_loss};
use super::{Comparison, Desired, Engine, Memo, Notes, Options, Origin, Tracked, Verdict, explain};
use crate::cluster::{ApiError, Handle, Lookup, Mode, Status};
use crate::object::kinds::{CRD, defined_by};
use crate::object::placeholder::{UNKNOWN, has_unknown, is_unknown_at};
use crate::object::{
    FieldSet, Json, Kind, ObjectId, Path, Problem, Rule, Stamp, carry, defaults, is_terminating, meta, text,
};

/// How long a refused custom resource waits for Terraform to plan its definition, which it may do in any order.
const DEFINITION_GRACE: Duration = Duration::from_secs(2);

impl Engine {
    /// Whether objects of the kind have a namespace, if that can be known yet.
    pub async fn is_namespaced(&self, kind: &Kind, api_version: &str) -> Result<Option<bool>, Problem> {
        if self.is_offline() || kind.well_known().is_some() {
            return Ok(kind.well_known().map(|it| it.namespaced));
        }
        let lookup = self.cluster()?.lookup(kind, Some(api_version)).await;
        Ok(lookup
            .map_err(|error| explain::failure(&error, "look up", kind, &[]))?
            .any_version()
            .map(|it| it.namespaced))
    }

    /// Notes that this run will write `object`, in case it defines a kind.
    pub fn expect(&self, object: &Json) {
        if object == UNKNOWN || Kind::of(object).is(CRD) {
            self.expected.send_modify(|expected| {
                expected.anything |= object == UNKNOWN;
                expected.kinds.insert(defined_by(object));
            });
        }
    }

    pub(super) async fn expects(&self, kind: &Kind, grace: Duration) -> bool {
        let mut expected = self.expected.subscribe();
        kind.is_custom()
            && tokio::time::timeout(grace, expected.wait_for(|it| it.anything || it.kinds.contains(kind))).await.is_ok()
    }

    /// Validates a new object. If its name is taken by one that an update could bring into line, returns that one's uid.
    ///
    /// `replaces` says that the object of that name is known to be deleted first.
    pub async fn plan_create(
        &self,
        desired: &Desired,
        replaces: bool,
        options: &Options,
        notes: &dyn Notes,
    ) -> Result<Option<String>, Problem> {
        self.expect(&desired.object);
        let id = ObjectId::of(&desired.object);
        let Some(handle) = self.handle_for_plan(&id, desired, notes).await? else { return Ok(None) };
        let mut write = Write::new(handle, desired, options.ignored(&id), Mode::DryRun).await;
        self.leave_out_freed(&mut write.object);
        let mut live = None;
        let mut outcome = try_create(&mut write, &mut live).await.map(|()| None);
        if let Some(existing) = live.as_mut() {
            // One with a stamp may be this very resource's, tainted.
            let is_foreign = !replaces && Stamp::of(existing).is_none() && !is_terminating(existing);
            if is_foreign && !options.adopt {
                let detail = format!(
                    "{id} exists. Unless something else in this apply deletes it first, the apply fails. Import it, or set adopt = true."
                );
                notes.warn(Problem::new("Object already exists", detail));
            }
            outcome = match write.update(existing, &Memo::blank("", Origin::Inherited), &Stamp::new("")).await {
                Ok(_) if !replaces && !is_terminating(existing) => Ok(Some(meta(existing, "uid").to_owned())),
                Err(error) if is_foreign && options.adopt => Err(error),
                _ => write.probe_replacement(existing).await.map(|()| None),
            };
        }
        let objects = [&desired.object, live.as_deref().unwrap_or(&Json::Null)];
        explain::pass_on_warnings(&write.handle, &objects, notes);
        match outcome {
            Err(error) if self.can_wait_for_apply(&error, desired).await => Ok(None),
            outcome => outcome.map_err(|error| explain::failure(&error, "create", &id, &objects)),
        }
    }

    /// A replacement under another name deletes the old object first, so it must not find the new name taken.
    pub async fn check_new_name(&self, desired: &Desired, old: &Tracked, notes: &dyn Notes) -> Result<(), Problem> {
        let id = ObjectId::of(&desired.object);
        let Some(handle) = self.handle_for_plan(&id, desired, notes).await? else { return Ok(()) };
        // If it cannot be read, the plan of the create says so.
        let taken = handle.get().await.ok().flatten().filter(|it| meta(it, "uid") != old.uid && !is_terminating(it));
        match taken.map(|it| Stamp::of(&it)) {
            Some(None) => {
                let detail = format!(
                    "{} cannot be replaced by {id}, which someone else has made. Choose another name, or set adopt = true to take that one over.",
                    old.id
                );
                return Err(Problem::new("Object already exists", detail));
            }
            Some(Some(_)) => {
                let detail = format!(
                    "{id} is another resource's. Unless that one gives the name up in this apply, the apply deletes {} and then fails.",
                    old.id
                );
                notes.warn(Problem::new("Object already exists", detail).apart_for(&id));
            }
            None => {}
        }
        Ok(())
    }

    /// `drifted` holds the paths that the refresh found drifted.
    pub async fn plan_update(
        &self,
        change: &Comparison,
        tracked: &Tracked,
        drifted: &[Path],
        options: &Options,
        notes: &dyn Notes,
    ) -> Result<Verdict, Problem> {
        let (desired, id) = (&change.desired, &tracked.id);
        self.expect(&desired.object);
        let mut live = if self.is_offline() { None } else { self.recall(tracked).await? };
        if live.is_none() && tracked.memo.may_have_expired() && !self.is_offline() {
            return Ok(Verdict::Replace {
                fields: Vec::new(),
                reason: "it has changed, and the last one has run and gone".to_owned(),
            });
        }
        // Not an error, since Terraform makes this plan before a destroy too.
        if live.as_ref().is_some_and(|live| tracked.is_supplanted(live)) && !options.adopt {
            notes.warn(explain::supplanted(id));
            return Ok(Verdict::Update);
        }
        if let Some(verdict) = foregone(change, tracked, live.as_deref(), options) {
            return Ok(verdict);
        }
        let Some((handle, seen)) = self.handle_for_plan(id, desired, notes).await?.zip(live.take()) else {
            return Ok(Verdict::Update);
        };
        let failed = |error: &ApiError, live: &Json| explain::failure(error, "update", id, &[&desired.object, live]);
        let mut live = match seen["apiVersion"] == desired.object["apiVersion"] {
            true => seen,
            false => handle.get().await.map_err(|error| failed(&error, &seen))?.map_or(seen, Arc::new),
        };
        let mut write = Write::new(handle, desired, options.ignored(id), Mode::DryRun).await;
        self.leave_out_freed(&mut write.object);
        let outcome = write.update(&mut live, &tracked.memo, &Stamp::new(&tracked.owner)).await;
        explain::pass_on_warnings(&write.handle, &[&desired.object, &live], notes);
        warn_of_side_effects(&write, tracked, &live, notes);
        let is_obstructed;
        let (fields, refusal) = match outcome {
            Err(ApiError::Refused(status))
                if status.is_validation() && !status.is_clash() && !self.expects(&id.kind, Duration::ZERO).await =>
            {
                let refusal = explain::reasons(&status, &[&desired.object, &live]);
                is_obstructed = write.is_refused_as_new_too(&status).await;
                (culprits(&status, &[&change.edits, drifted].concat()), refusal)
            }
            Err(error) if !self.can_wait_for_apply(&error, desired).await => return Err(failed(&error, &live)),
            _ => return Ok(Verdict::Update),
        };
        match write.probe_replacement(&live).await {
            Err(error) if error.is(Status::is_denied) || !self.can_wait_for_apply(&error, desired).await => {
                return Err(failed(&error, &live));
            }
            // The refusal may be down to supposing that unknown values stay as they are.
            Err(_)
                if !fields.iter().any(|path| change.edits.contains(path) && !is_unknown_at(&desired.object, path))
                    || !refusal.contains("immutable") =>
            {
                return Ok(Verdict::Update);
            }
            _ if is_obstructed && has_unknown(&desired.object) => return Ok(Verdict::Update),
            _ if is_obstructed => return Err(explain::obstructed(id, &refusal)),
            _ => {}
        }
        let consent = Rule::patterns_for(&options.replace_on, id);
        if !fields.iter().any(|path| consent.iter().any(|pattern| pattern.overlaps(path, &desired.object))) {
            refuse_data_loss(
                id,
                Some(&live),
                &fields,
                &format!("cannot change {} in place ({refusal})", explain::list(&fields)),
            )?;
        }
        Ok(Verdict::replace(fields, &format!("cannot change in place ({refusal})")))
    }

    /// None if the object cannot be tried yet.
    async fn handle_for_plan(
        &self,
        id: &ObjectId,
        desired: &Desired,
        notes: &dyn Notes,
    ) -> Result<Option<Handle<'_>>, Problem> {
        let api_version = text(&desired.object["apiVersion"]);
        let parts = [api_version, &id.kind.name, &id.name, id.namespace.as_deref().unwrap_or("-")];
        if self.is_offline() || parts.iter().any(|part| part.is_empty() || *part == UNKNOWN) {
            return Ok(None);
        }
        let cluster = self.cluster()?;
        match cluster
            .lookup(&id.kind, Some(api_version))
            .await
            .map_err(|error| explain::failure(&error, "look up", id, &[]))?
        {
            Lookup::Served(endpoint) => Ok(Some(cluster.handle(endpoint, id.clone()))),
            Lookup::Elsewhere(_) if self.expects(&id.kind, DEFINITION_GRACE).await => Ok(None),
            Lookup::Elsewhere(endpoint) => Err(explain::not_served(id, api_version, Some(&endpoint.api_version))),
            Lookup::Missing if id.kind.is_custom() => {
                if !self.expects(&id.kind, Duration::ZERO).await {
                    let detail = format!(
                        "The cluster has no {} yet, so {id} is not checked. Its CustomResourceDefinition must arrive in this apply.",
                        id.kind
                    );
                    notes.warn(Problem::new("Kind is not served yet", detail));
                }
                Ok(None)
            }
            Lookup::Missing => Err(explain::not_served(id, api_version, None)),
        }
    }

    /// Whether a failed dry run says nothing about how the apply will go.
    async fn can_wait_for_apply(&self, error: &ApiError, desired: &Desired) -> bool {
        let Some(status) = error.status() else { return error.is_unserved() && Kind::of(&desired.object).is_custom() };
        let is_untried = status.is_denied() || status.is_dry_run_unsupported() || status.is_stale_manager_version();
        let is_early = status.is_missing_prerequisite() || status.is_webhook_down();
        let is_guesswork =
            has_unknown(&desired.object) && !status.is_unknown_field() && !blames_known_value(status, &desired.object);
        is_untried
            || is_early
            || is_guesswork
            || status.is_about_content() && self.expects(&Kind::of(&desired.object), DEFINITION_GRACE).await
    }
}

/// A plan for a create may be one for a replacement, so a name that is taken is no error yet. It sets `live`.
async fn try_create(write: &mut Write<'_>, live: &mut Option<Arc<Json>>) -> Result<(), ApiError> {
    loop {
        let mut body = write.object.clone();
        carry::unknowns(&mut body, &Json::Null, &FieldSet::default());
        match write.handle.apply(&body, Mode::DryRun).await {
            Ok((_, true)) => return Ok(()),
            Err(error) if write.conform_after(&error).await => {}
            Err(error) if !error.is(|status| matches!(status.code, 400 | 403 | 422) && !status.is_denied()) => {
                return Err(error);
            }
            outcome => {
                *live = write.handle.get().await?.map(Arc::new);
                return outcome.map(drop);
            }
        }
    }
}

/// Some cause is about a scalar with nothing unknown beside it.
fn blames_known_value(status: &Status, object: &Json) -> bool {
    status
        .details
        .causes
        .iter()
        .filter(|cause| matches!(cause.reason.as_str(), "FieldValueInvalid" | "FieldValueNotSupported"))
        .any(|cause| {
            let path = Path::parse(&cause.field).unwrap_or_default();
            path.get(object).is_some_and(|value| !value.is_object() && !value.is_array())
                && !is_unknown_at(object, &path.parent())
        })
}

fn warn_of_side_effects(write: &Write, tracked: &Tracked, live: &Json, notes: &dyn Notes) {
    let id = &tracked.id;
    if !write.cleared.is_empty() {
        let detail = format!(
            "{id}: the update removes {}, which someone else set and which is not valid beside the configuration.",
            explain::list(&write.cleared)
        );
        notes.warn(Problem::new("Update clears a field in its way", detail).apart_for(id));
    }
    if !tracked.memo.is_claimed() && !write.removed.is_empty() {
        let detail = format!(
            "{id} has {}, which the configuration lacks, so the update removes it. To keep it, add it or list it in ignore_fields.",
            explain::list(&write.removed)
        );
        notes.warn(Problem::new("Taking over removes fields", detail).apart_for(id));
    }
    let weakening = defaults::weakening(live, &write.object);
    if !tracked.memo.is_claimed() && !weakening.is_empty() {
        let detail = format!(
            "{id} keeps these values, which hashicorp/kubernetes sent unasked and which weaken security: {}. Changing them restarts the pods. \
             To clear one, set it in the configuration to the value that you want; once applied, deleting that line removes the field.",
            explain::list(&weakening),
        );
        notes.warn(Problem::new("The old provider's defaults stay on the object", detail));
    }
}
