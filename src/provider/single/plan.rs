//! Plans one object. Terraform plans again at apply, and every value known here must then come out the same.

use std::collections::{BTreeMap, BTreeSet};

use super::{AS_FOUND, Adapter, Inputs, Intent, Parts, Private, Single, marks, metadata};
use crate::engine::{Comparison, Desired, Notes, Origin, Tracked, Verdict, refuse_data_loss};
use crate::object::placeholder::{UNKNOWN, has_unknown};
use crate::object::{Json, Path, Problem, Rule, meta, text};
use crate::provider::arguments::{are_paths_known, before_ignoring_more, cleared_drift, drifted, empty_map};
use crate::provider::{input, private};
use crate::terraform::{Diagnostics, Instance, Plan, PlanRequest, Role, Value};

/// The attributes of a typed resource's `metadata` that each write changes.
const VERSIONS: [&str; 2] = ["generation", "resource_version"];
/// The server shortens a longer `generateName`, to leave room for the suffix.
pub const MAX_PREFIX: usize = 58;

fn known_or_unknown(text: &str) -> Value {
    if text.is_empty() || text == UNKNOWN { Value::Unknown } else { text.into() }
}

impl<A: Adapter> Single<A> {
    pub(super) async fn plan_create(&self, request: PlanRequest, diagnostics: &Diagnostics) -> Result<Plan, Problem> {
        let mut planned = request.config;
        let inputs = Inputs {
            arguments: &planned,
            prior: &Value::Null,
            private: &Private::default(),
            withheld: &BTreeSet::new(),
        };
        let mut desired = self
            .adapter
            .desired(&inputs)?
            .ok_or_else(|| Problem::invalid_manifest("No manifest is given. Set one."))?;
        let is_namespaced = self.scope_of(&desired).await?;
        let id = input::place(&mut desired.object, is_namespaced, planned.get("namespace"));
        let mut intent = Intent { writes: true, ..Intent::default() };
        if self.engine.is_applying() {
            self.engine.expect(&desired.object);
        } else {
            // Private data comes along only when an earlier plan has asked for a true replacement.
            let replaces = !request.prior.private.is_empty();
            intent.inherits =
                self.engine.plan_create(&desired, replaces, &self.options(&planned)?, diagnostics).await?;
        }

        let namespace = match is_namespaced {
            Some(false) => Value::Null,
            Some(true) => known_or_unknown(meta(&desired.object, "namespace")),
            None => Value::Unknown,
        };
        self.set_identity(&mut planned, id.as_ref(), known_or_unknown(meta(&desired.object, "name")), namespace);
        ["uid", "revision", "owner"].into_iter().for_each(|name| planned.set(name, Value::Unknown));
        if let Some(metadata) = metadata(&mut planned) {
            VERSIONS.into_iter().chain(["uid"]).for_each(|name| metadata.set(name, Value::Unknown));
        }
        planned.set("drift", empty_map());
        planned.set("unfinished", false);
        if let Some(attribute) = A::PARTS {
            let parts = match self.adapter.parts(&desired) {
                Parts::Shown => Value::Null,
                Parts::Unknown => Value::Unknown,
                Parts::Known(parts) => parts.into_iter().map(|(name, ..)| (name, Value::Unknown)).collect(),
            };
            planned.set(attribute, self.with_blank_parts(parts, &planned));
        }
        Ok(Instance {
            state: planned,
            private: private::encode(&Private { intent: Some(intent), ..Private::default() }),
        }
        .into())
    }

    pub(super) async fn plan_update(&self, request: PlanRequest, diagnostics: &Diagnostics) -> Result<Plan, Problem> {
        let private: Private = private::decode(&request.prior.private)?;
        let tracked = self.tracked(&request.prior.state, &private.memo)?;
        let plan = self.plan_tracked(request, private, &tracked, diagnostics).await;
        if !self.engine.is_applying() {
            self.engine.forget(&tracked.id);
        }
        plan
    }

    async fn plan_tracked(
        &self,
        request: PlanRequest,
        private: Private,
        tracked: &Tracked,
        diagnostics: &Diagnostics,
    ) -> Result<Plan, Problem> {
        let PlanRequest { prior: instance, config } = request;
        let prior = &instance.state;
        let mut planned = self.carry_over(&config, prior, tracked);
        // An import cannot know whether to wait. That matters only to a write, so it is no reason for an update.
        if let Some((name, _)) =
            A::WAIT.filter(|(name, _)| tracked.memo.origin == Origin::Imported && !config.get(name).is_unknown())
        {
            planned.set(name, prior.get(name).clone());
        }
        let is_as_before = planned == *prior;
        let write_only = || self.schema.block.names(Role::WriteOnly);
        let is_all_in_state =
            write_only().all(|name| config.get(name).is_null() && !private.sources.contains_key(name));
        if is_as_before && is_all_in_state && !tracked.memo.is_pending {
            return Ok(instance.into());
        }

        let withheld = self
            .witness
            .withheld(&self.schema.block, &marks(&config), &config, |name| private.sources.contains_key(name));
        let inputs = Inputs { arguments: &config, prior, private: &private, withheld: &withheld };
        let (mut writes, mut replace) = (false, Vec::new());
        if let Some(mut desired) = self.adapter.desired(&inputs)? {
            let options = self.options(&config)?;
            let mut verdict =
                settle_identity(&mut desired.object, config.get("namespace"), tracked, &options.replace_on)?;
            if verdict.is_some() && !options.adopt && !self.engine.is_applying() {
                let is_namespaced = self.scope_of(&desired).await?;
                input::place(&mut desired.object, is_namespaced, config.get("namespace"));
                self.engine.check_new_name(&desired, tracked, diagnostics).await?;
            }
            self.note_shown_count(&mut desired, &inputs);
            let change = self.engine.compare(desired, tracked, &options).await?;
            let is_certain = config.is_wholly_known() && !self.engine.is_offline();
            let drifted = drifted(prior, "");
            // With the arguments as before, a difference in shown metadata is drift that `lifecycle.ignore_changes` accepts.
            let is_rest_news = !is_as_before || A::KIND.is_none() || !tracked.memo.is_claimed();
            let content_differs = change.content_differs || !are_paths_known(&config);
            writes = content_differs
                || change.rest_differs && is_rest_news
                || tracked.memo.is_pending
                || !is_as_before && !drifted.is_empty();
            if writes && verdict.is_none() && !self.engine.is_applying() {
                verdict = Some(self.engine.plan_update(&change, tracked, &drifted, &options, diagnostics).await?);
            }
            if writes {
                self.engine.expect(&change.desired.object);
                planned.set("drift", cleared_drift(prior, is_certain));
                let is_revised = match before_ignoring_more(&config, prior)? {
                    Some(before) if content_differs => {
                        self.engine.compare(change.desired.clone(), tracked, &before).await?.content_differs
                    }
                    _ => content_differs,
                };
                self.plan_write(&mut planned, tracked, is_revised);
            }
            if let Some(attribute) = A::PARTS {
                let parts = self.plan_parts(&change, prior.get(attribute), &private, writes);
                planned.set(attribute, self.with_blank_parts(parts, &config));
            }
            if let Some(Verdict::Replace { fields, reason }) = verdict {
                self.engine.expect_deletion(tracked).await?;
                let detail = format!("It is deleted and created again: {reason}.");
                diagnostics.warn(Problem::new("Object will be replaced", detail).apart_for(&tracked.id));
                // Terraform drops a path whose value is unchanged, as that of a hidden input may be.
                planned.set("revision", Value::Unknown);
                replace = fields
                    .iter()
                    .map(|path| self.adapter.locate(&planned, path))
                    .filter(|steps| !steps.is_empty())
                    .collect();
                replace.push(vec!["revision".into()]);
            }
        }
        if planned == *prior {
            return Ok(instance.into());
        }
        A::WAIT.into_iter().for_each(|(name, _)| planned.set(name, config.get(name).clone()));
        let intent = Some(Intent { writes, withheld, inherits: None });
        Ok(Plan {
            planned: Instance { state: planned, private: private::encode(&Private { intent, ..private }) },
            replace,
        })
    }

    /// Whether objects of the kind have a namespace, if that can be known yet.
    async fn scope_of(&self, desired: &Desired) -> Result<Option<bool>, Problem> {
        let Some(kind) = input::kind(&desired.object) else { return Ok(None) };
        self.engine.is_namespaced(&kind, text(&desired.object["apiVersion"])).await
    }

    /// The configuration as state would hold it if nothing were written.
    fn carry_over(&self, config: &Value, prior: &Value, tracked: &Tracked) -> Value {
        let mut planned = config.clone();
        self.schema.block.clear_write_only(&mut planned);
        self.schema.block.names(Role::Computed).for_each(|name| planned.set(name, prior.get(name).clone()));
        let (name, namespace) = (tracked.id.name.as_str().into(), tracked.id.namespace.as_deref().into());
        self.set_identity(&mut planned, None, name, namespace);
        planned.set("id", prior.get("id").clone());
        planned.set("unfinished", false);
        if let Some(metadata) = metadata(&mut planned) {
            VERSIONS
                .into_iter()
                .chain(["uid"])
                .for_each(|name| metadata.set(name, prior.block("metadata").get(name).clone()));
        }
        planned
    }

    fn plan_write(&self, planned: &mut Value, tracked: &Tracked, is_revised: bool) {
        let open = [("revision", is_revised), ("owner", tracked.owner.is_empty()), ("uid", tracked.uid.is_empty())];
        open.into_iter().filter(|(_, is_open)| *is_open).for_each(|(name, _)| planned.set(name, Value::Unknown));
        if let Some(metadata) = metadata(planned) {
            VERSIONS.into_iter().for_each(|name| metadata.set(name, Value::Unknown));
        }
    }

    pub(super) fn with_blank_parts(&self, mut parts: Value, arguments: &Value) -> Value {
        if let Value::Map(entries) = &mut parts {
            entries.retain(|_, token| !token.is_null());
            for name in self.adapter.blank_parts(arguments) {
                entries.entry(name.to_owned()).or_default();
            }
        }
        parts
    }

    /// Each part that changes is unknown, which is what makes the plan list it.
    fn plan_parts(&self, change: &Comparison, prior: &Value, private: &Private, writes: bool) -> Value {
        let (parts, key) = match (self.adapter.parts(&change.desired), &change.key) {
            (Parts::Shown, _) => return Value::Null,
            _ if !writes => return prior.clone(),
            (Parts::Known(parts), Some(key)) => (parts, key),
            _ => return Value::Unknown,
        };
        let mut planned = not_ours(prior, private, &change.desired);
        for (name, path, value) in parts {
            let is_same = match prior.get(&name).as_str() {
                Some(AS_FOUND) => change.live.as_deref().and_then(|live| path.get(live)) == Some(value),
                token => !has_unknown(value) && token == Some(&key.token(&name, value)),
            };
            planned.insert(name.clone(), if is_same { prior.get(&name).clone() } else { Value::Unknown });
        }
        Value::Map(planned)
    }
}

/// The keys that an import found and that no argument has supplied. They stay on the object.
pub fn not_ours(prior: &Value, private: &Private, desired: &Desired) -> BTreeMap<String, Value> {
    let supplied: BTreeSet<&str> =
        private.sources.values().flatten().filter(|_| desired.released.is_empty()).map(String::as_str).collect();
    prior
        .entries()
        .filter(|(name, token)| token.as_str() == Some(AS_FOUND) && !supplied.contains(name))
        .map(|(name, token)| (name.to_owned(), token.clone()))
        .collect()
}

/// Completes the object's identity. Returns a replacement if it is, or by its very name may be, another object.
pub fn settle_identity(
    object: &mut Json,
    namespace: &Value,
    tracked: &Tracked,
    consent: &[Rule],
) -> Result<Option<Verdict>, Problem> {
    let old = &tracked.id;
    let replace = |keys: &[&str], reason: &str| {
        let path = Path::of(keys);
        Some(Verdict::Replace { reason: format!("{path} {reason}"), fields: vec![path] })
    };
    match input::kind(object) {
        Some(kind) if kind != old.kind => {
            return Ok(replace(if kind.name == old.kind.name { &["apiVersion"] } else { &["kind"] }, "changes"));
        }
        _ if !object["metadata"].is_object() => return Ok(None),
        _ => {}
    }
    let prefix: String = meta(object, "generateName").chars().take(MAX_PREFIX).collect();
    if meta(object, "name").is_empty() {
        let is_same = old.name.strip_prefix(&prefix).is_some_and(|suffix| suffix.len() == 5);
        Path::of(&["metadata", "name"]).set(object, if is_same { &old.name } else { &prefix }.as_str());
    }
    input::place(object, Some(old.namespace.is_some()), namespace);
    for (field, was) in [("name", old.name.as_str()), ("namespace", old.namespace.as_deref().unwrap_or_default())] {
        let path = Path::of(&["metadata", field]);
        if meta(object, field) == UNKNOWN {
            if !Rule::patterns_for(consent, old).iter().any(|pattern| pattern.overlaps(&path, object)) {
                refuse_data_loss(
                    old,
                    None,
                    std::slice::from_ref(&path),
                    &format!("has a {path} that is not known until apply"),
                )?;
            }
            return Ok(replace(&["metadata", field], "is not known until apply"));
        }
        if meta(object, field) != was {
            return Ok(replace(&["metadata", field], "changes"));
        }
    }
    Ok(None)
}
