//! Decides whether an object changes, and whether in place.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::memo::{Summary, configured};
use super::update::Write;
use super::{Desired, Engine, Memo, Notes, Options, Origin, Tracked, explain};
use crate::cluster::{ApiError, Handle, Lookup, Mode, Status};
use crate::object::compare::covers;
use crate::object::kinds::{CRD, SECRET, defined_by};
use crate::object::merge::counterpart;
use crate::object::placeholder::{UNKNOWN, has_unknown, is_unknown_at};
use crate::object::{
    FieldSet, Json, Key, Kind, ObjectId, Path, Pattern, Problem, Rule, Stamp, carry, defaults, is_terminating, meta,
    text,
};

/// How long a refused custom resource waits for Terraform to plan its definition, which it may do in any order.
const DEFINITION_GRACE: Duration = Duration::from_secs(2);

/// How a desired object differs from the one last applied.
pub struct Comparison {
    /// With kept values filled in.
    pub desired: Desired,
    /// The key of the object's digests, unless that is lost or out of reach.
    pub key: Option<Key>,
    /// Only if it was needed.
    pub live: Option<Arc<Json>>,
    pub content_differs: bool,
    pub rest_differs: bool,
    pub edits: Vec<Path>,
}

pub enum Verdict {
    Update,
    Replace { fields: Vec<Path>, reason: String },
}

impl Verdict {
    fn replace(fields: Vec<Path>, reason: &str) -> Self {
        Self::Replace { reason: format!("{} {reason}", explain::list(&fields)), fields }
    }
}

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

    /// Makes no request, unless the object is confidential and no refresh has fetched it.
    pub async fn compare(
        &self,
        mut desired: Desired,
        tracked: &Tracked,
        options: &Options,
    ) -> Result<Comparison, Problem> {
        let memo = &tracked.memo;
        let needs_live = (memo.fingerprint.is_some() || desired.is_confidential()) && !self.is_offline();
        let live = if needs_live { self.recall(tracked).await? } else { None };
        if let Some(live) = &live {
            carry::kept(&mut desired.object, live);
        }
        let holder = match memo.key_holder.parse() {
            Ok(id) if needs_live && live.is_none() => {
                self.recall(&Tracked { id, uid: String::new(), owner: String::new(), memo: Memo::default() }).await?
            }
            _ => None,
        };
        let key = memo.key(live.as_deref().or(holder.as_deref()));
        let ignored = options.ignored(&tracked.id);
        let summary = key.as_ref().map(|key| Summary::of(&desired.object, &ignored, key));
        let mut content_differs = summary.is_none_or(|it| it.content != memo.summary.content);
        let rest_differs = summary.is_none_or(|it| it.rest != memo.summary.rest) || desired.is_hidden != memo.is_hidden;
        let record = memo.record.as_ref().zip(key.as_ref()).filter(|_| content_differs || rest_differs);
        let mut edits =
            record.map(|(record, key)| record.edits(&configured(&desired.object, &ignored), key)).unwrap_or_default();
        if let Some(live) = live.as_deref().filter(|_| !memo.is_claimed() && tracked.id.kind.is(SECRET)) {
            // An import records no Secret values, so only the object can tell which are new.
            edits.retain(|path| !is_already_so(path, &desired.object, live));
            content_differs = edits.iter().any(|path| !path.is_within(&Path::of(&["metadata"])));
        }
        Ok(Comparison { desired, key, live, content_differs, rest_differs, edits })
    }

    /// Whether deleting the object would destroy anything beyond itself.
    pub async fn holds_data(&self, tracked: &Tracked) -> Result<bool, Problem> {
        let kind = &tracked.id.kind;
        let depends_on_object = kind.data_held(None).is_some() && kind.data_held(Some(&Json::Null)).is_none();
        let live = if depends_on_object && !self.is_offline() { self.recall(tracked).await? } else { None };
        Ok(kind.data_held(live.as_deref()).is_some())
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
        let mut write = Write::new(handle, desired, options.ignored(&id), Mode::DryRun);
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
        if live.is_none() && tracked.memo.expires && !self.is_offline() {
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
        let mut write = Write::new(handle, desired, options.ignored(id), Mode::DryRun);
        let outcome = write.update(&mut live, &tracked.memo, &Stamp::new(&tracked.owner)).await;
        explain::pass_on_warnings(&write.handle, &[&desired.object, &live], notes);
        warn_of_side_effects(&write, tracked, &live, notes);
        let (fields, refusal) = match outcome {
            Err(ApiError::Refused(status))
                if status.is_validation() && !status.is_clash() && !self.expects(&id.kind, Duration::ZERO).await =>
            {
                (
                    culprits(&status, &[&change.edits, drifted].concat()),
                    explain::reasons(&status, &[&desired.object, &live]),
                )
            }
            Err(error) if !self.can_wait_for_apply(&error, desired).await => return Err(failed(&error, &live)),
            // The server accepts this removal and ignores it.
            _ if write.removed.contains(&Path::of(&["spec", "clusterIP"]))
                && live["spec"]["clusterIP"] == "None"
                && desired.object["spec"]["type"] != "ExternalName" =>
            {
                (vec![Path::of(&["spec", "clusterIP"])], "a headless Service cannot be given an address".to_owned())
            }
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

/// The verdicts that need no dry run.
fn foregone(change: &Comparison, tracked: &Tracked, live: Option<&Json>, options: &Options) -> Option<Verdict> {
    let (object, id) = (&change.desired.object, &tracked.id);
    if live.is_some_and(is_terminating) {
        return Some(Verdict::Replace { fields: Vec::new(), reason: "it is being deleted".to_owned() });
    }
    let mut triggers = Vec::new();
    for pattern in Rule::patterns_for(&options.replace_on, id) {
        triggers.extend(changed_places(&pattern, change, live));
    }
    if !triggers.is_empty() {
        return Some(Verdict::replace(triggers, "changes or may change, and replace_on_changes lists it"));
    }
    let ignored = options.ignored(id);
    let plain = if object == UNKNOWN { object.clone() } else { configured(object, &ignored) };
    let frozen = id.kind.frozen_fields(live).into_iter().filter(|path| is_unknown_at(&plain, path)).collect_vec();
    (!frozen.is_empty()).then(|| Verdict::replace(frozen, "cannot change in place, and is not known until apply"))
}

/// The places of `pattern` at which the configuration has changed to something that the object does not have.
fn changed_places(pattern: &Pattern, change: &Comparison, live: Option<&Json>) -> Vec<Path> {
    let object = &change.desired.object;
    if object == UNKNOWN {
        return vec![pattern.to_path().unwrap_or_else(|| Path::of(&["spec"]))];
    }
    // Without the key there are no edits to go by, only the object.
    let everything = [Path::default()];
    let edits = if change.key.is_some() || live.is_none() { &change.edits[..] } else { &everything };
    let mut places = Vec::new();
    for edit in edits.iter().filter(|edit| pattern.overlaps(edit, object)) {
        match live {
            Some(live) if edit.0.len() < pattern.0.len() && !is_unknown_at(object, edit) || edit.0.is_empty() => {
                let (wanted, present) = (pattern.find(object), pattern.find(live));
                let is_dropped = |path: &Path| {
                    !edit.0.is_empty()
                        && counterpart(object, live, &FieldSet::all(live), path).is_none()
                        && edit.get(object).is_none()
                };
                places.extend(
                    wanted.into_iter().filter(|path| path.is_within(edit) && !is_already_so(path, object, live)),
                );
                places.extend(present.into_iter().filter(|path| path.is_within(edit) && is_dropped(path)));
            }
            Some(live) if is_already_so(edit, object, live) => {}
            _ => places.push(edit.clone()),
        }
    }
    places
}

fn is_already_so(path: &Path, object: &Json, live: &Json) -> bool {
    let twin = counterpart(live, object, &FieldSet::all(live), path).and_then(|twin| twin.get(live));
    path.get(object).zip(twin).is_some_and(|(wanted, present)| {
        covers(present, wanted)
            && (path.0.len() == 1 && path.last_key() == Some("data") || !loses_a_field(present, wanted))
    })
}

fn loses_a_field(present: &Json, wanted: &Json) -> bool {
    let mut present = present.clone();
    defaults::strip_server(&mut present, "");
    !covers(wanted, &present)
}

/// The changed paths that a refusal is about. The server often names only `spec`, or a field by another name.
fn culprits(status: &Status, changed: &[Path]) -> Vec<Path> {
    let named = status.details.causes.iter().filter_map(|cause| Path::parse(&cause.field)).collect_vec();
    let content = changed.iter().filter(|path| !path.is_within(&Path::of(&["metadata"]))).cloned().collect_vec();
    let near = content.iter().filter(|path| named.iter().any(|field| field.overlaps(path))).cloned().collect_vec();
    [near, content, named]
        .into_iter()
        .find(|paths| !paths.is_empty())
        .unwrap_or_default()
        .into_iter()
        .sorted()
        .dedup()
        .collect()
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

pub fn refuse_data_loss(id: &ObjectId, live: Option<&Json>, fields: &[Path], reason: &str) -> Result<(), Problem> {
    let Some(data) = id.kind.data_held(live) else { return Ok(()) };
    let line = fields.iter().map(|path| Json::from(path.generalised())).unique().join(", ");
    let detail = format!(
        "{id} {reason}, and replacing it deletes {data}. To replace it anyway, add:\n\n  replace_on_changes = [{line}]"
    );
    Err(Problem::new("Change would delete stored data", detail))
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
    if tracked.memo.origin == Origin::Moved && !weakening.is_empty() {
        let detail = format!(
            "{id} keeps these values, which hashicorp/kubernetes sent unasked and which weaken security: {}. Changing them restarts the pods. \
             To clear one, set it in the configuration to the value that you want; once applied, deleting that line removes the field.",
            explain::list(&weakening),
        );
        notes.warn(Problem::new("The old provider's defaults stay on the object", detail));
    }
}
