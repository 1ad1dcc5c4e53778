//! Creates, updates and deletes one object.

use tokio::time::Instant;

use super::plan::{MAX_PREFIX, not_ours, settle_identity};
use super::{Adapter, Inputs, Parts, Private, Single, metadata};
use crate::engine::{Desired, Options, Outcome};
use crate::object::{Json, Path, Problem, Stamp, meta, random_token};
use crate::provider::arguments::empty_map;
use crate::provider::withheld::with_write_only;
use crate::provider::{input, private};
use crate::terraform::{Change, Diagnostics, Instance, Value};

impl<A: Adapter> Single<A> {
    pub(super) async fn delete(&self, change: Change, diagnostics: &Diagnostics) -> Result<Instance, Problem> {
        let Private { memo, intent, .. } = private::decode(&change.private)?;
        let tracked = self.tracked(&change.prior, &memo)?;
        let is_inherited = intent.and_then(|it| it.inherits).is_some_and(|uid| uid == tracked.uid);
        if is_inherited && change.prior.get("unfinished").is_true() {
            self.engine.hand_over(&tracked, diagnostics).await?;
        } else {
            self.engine.delete(&tracked, &self.options(&change.prior)?, diagnostics).await?;
        }
        Ok(Instance::default())
    }

    pub(super) async fn write(&self, change: Change, diagnostics: &Diagnostics) -> Result<Instance, Problem> {
        let Change { prior, planned: mut state, config, private } = change;
        let mut private: Private = private::decode(&private)?;
        let intent = private.intent.take().unwrap_or_default();
        let options = self.options(&state)?;
        let deadline = Instant::now() + if prior.is_null() { options.create_timeout } else { options.update_timeout };
        let mut arguments = with_write_only(&self.schema.block, &state, &config, &intent.withheld);
        leave_open_names_unset(&mut arguments);
        let inputs = Inputs { arguments: &arguments, prior: &prior, private: &private, withheld: &intent.withheld };
        let sources = self.adapter.sources(&inputs);

        let mut stored = None;
        if let Some(desired) = intent.writes.then(|| self.adapter.desired(&inputs)).transpose()?.flatten() {
            let outcome = self.send(desired, &inputs, &options, diagnostics).await?;
            self.fill_in(&mut state, &outcome, &inputs, &options);
            (private.memo, stored) = (outcome.tracked.memo, Some(outcome.stored));
        }
        private.sources = sources;

        let tracked = self.tracked(&state, &private.memo)?;
        if stored.is_some() || prior.get("unfinished").is_true() || prior.get("wait") != state.get("wait") {
            let waited = self.engine.wait(&tracked, stored, &options.goals(&tracked.id), deadline).await;
            state.set("unfinished", diagnostics.check(waited).is_none());
        }
        Ok(Instance { state, private: private::encode(&private) })
    }

    async fn send(
        &self,
        mut desired: Desired,
        inputs: &Inputs<'_>,
        options: &Options,
        diagnostics: &Diagnostics,
    ) -> Result<Outcome, Problem> {
        let namespace = inputs.arguments.get("namespace");
        let owner = inputs.prior.get("owner").text().map_or_else(random_token::<8>, str::to_owned);
        if inputs.prior.is_null() {
            let is_namespaced = self.engine.await_kind(&desired.object, options.create_timeout).await?;
            generate_name(&mut desired.object);
            input::place(&mut desired.object, Some(is_namespaced), namespace);
            return self.engine.create(&desired, Stamp::new(&owner), options, Some(A::NAME), diagnostics).await;
        }
        let tracked = self.tracked(inputs.prior, &inputs.private.memo)?;
        if settle_identity(&mut desired.object, namespace, &tracked, &[])?.is_some() {
            let detail = format!(
                "The configuration of {} has turned out to name another object. Nothing was changed. Plan again.",
                tracked.id
            );
            return Err(Problem::new("Object changed since the plan", detail));
        }
        self.note_shown_count(&mut desired, inputs);
        self.engine.update(desired, &tracked, &owner, options, diagnostics).await
    }

    /// Gives each attribute that the plan left unknown its value.
    fn fill_in(&self, state: &mut Value, outcome: &Outcome, inputs: &Inputs, options: &Options) {
        let Outcome { tracked, sent, stored, key } = outcome;
        self.set_known_identity(state, &tracked.id);
        state.set("uid", tracked.uid.as_str());
        state.set("owner", tracked.owner.as_str());
        state.set("drift", empty_map());
        if state.get("revision").is_unknown() {
            state.set("revision", outcome.revision(options));
        }
        if let Some(metadata) = metadata(state) {
            set_versions(metadata, stored);
        }
        let Some(attribute) = A::PARTS else { return };
        let Parts::Known(parts) = self.adapter.parts(sent) else { return state.set(attribute, Value::Null) };
        let mut tokens = not_ours(inputs.prior.get(attribute), inputs.private, sent);
        for (name, _, value) in parts {
            let token = state.get(attribute).get(&name).as_str().map_or_else(|| key.token(&name, value), str::to_owned);
            tokens.insert(name, token.into());
        }
        state.set(attribute, self.with_blank_parts(Value::Map(tokens), inputs.arguments));
    }
}

pub fn set_versions(metadata: &mut Value, object: &Json) {
    metadata.set("uid", meta(object, "uid"));
    metadata.set("resource_version", meta(object, "resourceVersion"));
    metadata.set("generation", object["metadata"]["generation"].as_i64().unwrap_or(0));
}

/// The configuration is known by now, so what the plan still has unknown was not configured.
fn leave_open_names_unset(arguments: &mut Value) {
    let unset = |place: &mut Value, name: &str| {
        if place.get(name).is_unknown() {
            place.set(name, Value::Null);
        }
    };
    unset(arguments, "namespace");
    metadata(arguments).into_iter().for_each(|metadata| unset(metadata, "name"));
}

/// Server-side apply needs a name, so the server cannot be left to make one up.
fn generate_name(object: &mut Json) {
    if meta(object, "name").is_empty() {
        let prefix: String = meta(object, "generateName").chars().take(MAX_PREFIX).collect();
        let suffix: String = random_token::<3>().chars().take(5).collect();
        Path::of(&["metadata", "name"]).set(object, prefix + &suffix);
    }
}
