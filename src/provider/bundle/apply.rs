//! Applies a bundle stage by stage, keeping a true inventory whatever fails.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use itertools::Itertools;
use tokio::time::Instant;

use super::members::{self, Member};
use super::{Bundle, Inheritance, Intent, Private, concurrently, inventory, member_drift};
use crate::engine::{Desired, Options, Tracked};
use crate::object::kinds::{SERVICE, Stage, expires};
use crate::object::readiness::Goal;
use crate::object::{Json, Key, Problem, Stamp, random_token};
use crate::provider::withheld::{is_pinned, keep_undrifted_data, with_write_only};
use crate::provider::{arguments, private};
use crate::terraform::{Change, Diagnostics, Instance, Value};

/// After a failure, what later members are missing is unlikely to arrive.
const PATIENCE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// What is the same for every member of a stage.
struct Orders<'a> {
    intent: &'a Intent,
    planned: &'a Value,
    owner: &'a str,
    options: &'a Options,
    deadline: Instant,
    /// The ids of the objects in the input.
    staying: &'a BTreeSet<String>,
    diagnostics: &'a Diagnostics,
}

/// One apply, as far as it has come.
struct Progress<'a> {
    inventory: BTreeMap<String, Tracked>,
    revisions: BTreeMap<String, Value>,
    /// The objects that have been written and are yet to be waited for.
    written: BTreeMap<String, Json>,
    has_failed: bool,
    diagnostics: &'a Diagnostics,
}

impl<'a> Progress<'a> {
    fn new(inventory: BTreeMap<String, Tracked>, prior: &Value, diagnostics: &'a Diagnostics) -> Self {
        let revisions =
            prior.get("objects").entries().map(|(name, revision)| (name.to_owned(), revision.clone())).collect();
        Self { inventory, revisions, written: BTreeMap::new(), has_failed: false, diagnostics }
    }

    fn check<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        self.has_failed |= result.is_err();
        self.diagnostics.check(result)
    }
}

/// The member least likely to leave the bundle. A ConfigMap's name often has a hash of its content.
fn key_holder<'a>(inventory: &'a BTreeMap<String, Tracked>, staying: &BTreeSet<String>) -> Option<&'a Tracked> {
    let lasting = inventory.iter().filter(|(name, it)| it.id.kind.stage() == Stage::Support && staying.contains(*name));
    lasting
        .map(|(_, it)| it)
        .min_by_key(|it| (!it.id.kind.is(("", "ServiceAccount")), it.id.kind.is(("", "ConfigMap"))))
}

fn by_stage<T>(items: impl IntoIterator<Item = T>, stage: impl Fn(&T) -> Stage) -> BTreeMap<Stage, Vec<T>> {
    items.into_iter().into_group_map_by(stage).into_iter().collect()
}

impl Bundle {
    pub(super) async fn delete(&self, change: Change, diagnostics: &Diagnostics) -> Result<Instance, Problem> {
        let mut private: Private = private::decode(&change.private)?;
        let inherits =
            private.intent.take().filter(|_| change.prior.get("unfinished").is_true()).unwrap_or_default().inherits;
        let (heirlooms, doomed): (Vec<_>, Vec<_>) =
            inventory(&change.prior, &private)?.into_iter().partition(|(name, _)| match &inherits {
                Inheritance::Nothing => false,
                Inheritance::Ids(ids) => ids.contains(name),
                Inheritance::Everything => true,
            });
        let mut progress = Progress::new(doomed.into_iter().collect(), &change.prior, diagnostics);
        let names = progress.inventory.keys().cloned().collect();
        self.remove(names, &arguments::options(&change.prior)?, &mut progress).await;
        if progress.has_failed {
            let detail = format!(
                "{} objects remain, and the bundle stays in state. Run again to go on.",
                progress.inventory.len() + heirlooms.len()
            );
            return Err(Problem::new("Bundle is not deleted", detail));
        }
        concurrently(heirlooms.iter().map(|(_, tracked)| self.engine.hand_over(tracked, diagnostics)).collect_vec())
            .await
            .into_iter()
            .collect::<Result<(), _>>()?;
        Ok(Instance::default())
    }

    /// In reverse order, and no further than a stage that fails, so that an operator outlives its objects.
    async fn remove(&self, names: Vec<String>, options: &Options, progress: &mut Progress<'_>) {
        let doomed =
            names.into_iter().filter_map(|name| Some((progress.inventory.get(&name)?.clone(), name))).collect_vec();
        for (stage, members) in by_stage(doomed, |(tracked, _)| tracked.id.kind.stage()).into_iter().rev() {
            log::info!("deleting {} objects of the stage {stage:?}", members.len());
            let diagnostics = progress.diagnostics;
            let jobs = members.into_iter().map(|(tracked, name)| async move {
                self.engine.delete(&tracked, options, diagnostics).await.map(|()| name)
            });
            for deleted in concurrently(jobs.collect_vec()).await {
                progress.check(deleted).map(|name| progress.inventory.remove(&name));
            }
            if progress.has_failed {
                return;
            }
        }
    }

    pub(super) async fn write(&self, change: Change, diagnostics: &Diagnostics) -> Result<Instance, Problem> {
        let Change { prior, planned: mut state, config, private } = change;
        let mut private: Private = private::decode(&private)?;
        let intent = private.intent.take().unwrap_or_default();
        let mut options = arguments::options(&state)?;
        let deadline = Instant::now() + if prior.is_null() { options.create_timeout } else { options.update_timeout };
        let owner = prior.get("owner").text().map_or_else(random_token::<8>, str::to_owned);
        let mut progress = Progress::new(inventory(&prior, &private)?, &prior, diagnostics);

        let arguments = with_write_only(&self.schema.block, &state, &config, &intent.withheld);
        let members = members::parse(&arguments)?;
        let scopes = members::scopes(&self.engine, &members, &progress.inventory).await?;
        let (members, mut unserved) = members::identify(members, &scopes, arguments.get("namespace"))?;
        let staying = members.keys().cloned().collect();
        let mut due = members
            .into_iter()
            .filter(|(name, _)| {
                !progress.inventory.contains_key(name) || intent.writes.contains(name) || intent.replaces.contains(name)
            })
            .collect_vec();
        if is_pinned(&state, &prior, "manifests_wo") {
            for (name, member) in
                due.iter_mut().filter(|(name, it)| it.desired.is_hidden && intent.writes.contains(name))
            {
                keep_undrifted_data(&mut member.desired, &member_drift(&prior, name));
            }
        }
        let waits_for_all = prior.get("unfinished").is_true() || prior.get("wait") != state.get("wait");

        let mut stages = by_stage(due, |(_, member)| member.id().kind.stage());
        stages.entry(Stage::Custom).or_default();
        for (stage, mut members) in stages {
            match stage {
                Stage::Support => self.make_way(&members, &intent, &options, &mut progress).await,
                Stage::Custom => members
                    .extend(self.await_kinds(std::mem::take(&mut unserved), &arguments, &options, &mut progress).await),
                _ => {}
            }
            // A webhook whose server was not installed could block the whole cluster.
            if progress.has_failed && stage == Stage::Admission {
                break;
            }
            // Nor is a working object deleted for a successor that may now fail.
            members.retain(|(name, _)| !(progress.has_failed && intent.replaces.contains(name)));
            log::info!("applying {} objects of the stage {stage:?}", members.len());
            self.write_stage(
                members,
                &Orders {
                    intent: &intent,
                    planned: &state,
                    owner: &owner,
                    options: &options,
                    deadline,
                    staying: &staying,
                    diagnostics,
                },
                &mut progress,
            )
            .await;
            if progress.has_failed {
                (options.create_timeout, options.update_timeout) = (PATIENCE_AFTER_FAILURE, PATIENCE_AFTER_FAILURE);
            }
        }
        if !progress.has_failed {
            let is_awaited =
                |name: &&String| progress.written.contains_key(*name) || waits_for_all && staying.contains(*name);
            self.await_members(
                progress.inventory.keys().filter(is_awaited).cloned().collect(),
                &options,
                deadline,
                &mut progress,
            )
            .await;
        }
        if !progress.has_failed {
            self.remove(intent.removes.into_iter().collect(), &options, &mut progress).await;
        }
        Ok(conclude(&mut state, &prior, owner, progress))
    }

    /// Deletes the leaving Services whose node ports or addresses `members` need.
    async fn make_way(
        &self,
        members: &[(String, Member)],
        intent: &Intent,
        options: &Options,
        progress: &mut Progress<'_>,
    ) {
        let services =
            members.iter().filter(|(_, it)| it.id().kind.is(SERVICE)).map(|(_, it)| &it.desired.object).collect_vec();
        let mut blockers = Vec::new();
        for name in intent.removes.iter().filter(|_| !services.is_empty()) {
            if let Some(old) = progress.inventory.get(name) {
                let is_in_the_way = self.engine.is_in_the_way(old, &services).await;
                blockers.extend(progress.check(is_in_the_way).is_some_and(|it| it).then(|| name.clone()));
            }
        }
        if !progress.has_failed {
            self.remove(blockers, options, progress).await;
        }
    }

    /// Waits for kinds that come from elsewhere in this apply, or from an operator that the bundle has just started.
    async fn await_kinds(
        &self,
        members: Vec<Member>,
        arguments: &Value,
        options: &Options,
        progress: &mut Progress<'_>,
    ) -> BTreeMap<String, Member> {
        let jobs = members.iter().unique_by(|it| it.id().kind).map(|member| async move {
            let scope = self.engine.await_kind(&member.desired.object, options.create_timeout).await;
            scope.map(|scope| (member.id().kind, scope)).map_err(|problem| problem.at(&member.place))
        });
        let found = concurrently(jobs.collect_vec()).await;
        let scopes = found.into_iter().filter_map(|scope| progress.check(scope)).collect();
        progress.check(members::identify(members, &scopes, arguments.get("namespace"))).unwrap_or_default().0
    }

    async fn write_stage(&self, members: Vec<(String, Member)>, orders: &Orders<'_>, progress: &mut Progress<'_>) {
        let key_holder = key_holder(&progress.inventory, orders.staying).cloned();
        let jobs = members.into_iter().map(|(name, Member { place, desired })| {
            let mut tracked = progress.inventory.get(&name).cloned();
            let key_holder = key_holder.as_ref().filter(|_| desired.is_hidden && expires(&desired.object));
            async move {
                let written = self.write_member(&name, desired, &mut tracked, key_holder, orders).await;
                (name, tracked, written.map_err(|problem| problem.at(place)))
            }
        });
        for (name, tracked, written) in concurrently(jobs.collect_vec()).await {
            match tracked {
                Some(tracked) => progress.inventory.insert(name.clone(), tracked),
                None => progress.inventory.remove(&name),
            };
            if let Some((revision, awaited)) = progress.check(written) {
                progress.revisions.insert(name.clone(), revision.into());
                progress.written.extend(awaited.map(|stored| (name, stored)));
            }
        }
    }

    /// Keeps `tracked` true whatever fails. Returns the revision, and the stored object if it is to be waited for.
    ///
    /// An object that expires takes its key with it, so it gets that of `key_holder`.
    async fn write_member(
        &self,
        name: &str,
        desired: Desired,
        tracked: &mut Option<Tracked>,
        key_holder: Option<&Tracked>,
        orders: &Orders<'_>,
    ) -> Result<(String, Option<Json>), Problem> {
        let &Orders { intent, planned, owner, options, deadline, diagnostics, .. } = orders;
        if let Some(old) = tracked.as_ref().filter(|_| intent.replaces.contains(name)) {
            self.engine.delete(old, options, diagnostics).await?;
            *tracked = None;
        }
        let mut outcome = match (&*tracked, key_holder) {
            (Some(old), _) => self.engine.update(desired, old, owner, options, diagnostics).await?,
            (None, Some(holder)) => {
                let stamp = self.engine.stamp_of(holder).await?.unwrap_or_else(|| Stamp::new(owner));
                self.engine.create(&desired, stamp, options, None, diagnostics).await?
            }
            (None, None) => self.engine.create(&desired, Stamp::new(owner), options, None, diagnostics).await?,
        };
        outcome.tracked.memo.key_holder = match &*tracked {
            Some(old) => old.memo.key_holder.clone(),
            None => key_holder.map(|it| it.id.to_string()).unwrap_or_default(),
        };
        let revision =
            planned.get("objects").get(name).as_str().map_or_else(|| outcome.whole_revision(options), str::to_owned);
        let written = tracked.insert(outcome.tracked);
        let awaited = (!options.goals(&written.id).is_empty()).then(|| outcome.stored.clone());
        self.engine.wait(written, Some(outcome.stored), &[Goal::Established], deadline).await?;
        Ok((revision, awaited))
    }

    async fn await_members(
        &self,
        names: Vec<String>,
        options: &Options,
        deadline: Instant,
        progress: &mut Progress<'_>,
    ) {
        let jobs = names.iter().filter_map(|name| {
            let (tracked, stored) = (progress.inventory.get(name)?, progress.written.remove(name));
            Some(async move { (name, self.engine.wait(tracked, stored, &options.goals(&tracked.id), deadline).await) })
        });
        for (name, waited) in concurrently(jobs.collect_vec()).await {
            let has_failed = progress.check(waited).is_none();
            progress.inventory.entry(name.clone()).and_modify(|it| it.memo.has_failed = has_failed);
        }
    }
}

fn conclude(state: &mut Value, prior: &Value, owner: String, progress: Progress) -> Instance {
    let Progress { inventory, mut revisions, has_failed, .. } = progress;
    revisions = inventory
        .keys()
        .map(|name| (name.clone(), revisions.remove(name).unwrap_or_else(|| "unfinished".into())))
        .collect();
    let digests = revisions.iter().map(|(name, revision)| (name, revision.as_str())).collect_vec();
    let revision = Key::public().token("revisions", &digests);
    for (name, value) in [
        ("revision", revision.into()),
        ("id", owner.as_str().into()),
        ("owner", owner.into()),
        ("drift", arguments::empty_map()),
    ] {
        if state.get(name).is_unknown() {
            state.set(name, value);
        }
    }
    if has_failed {
        // What the pin covers may not have been written, and what was to be discarded is still there.
        state.set("manifests_wo_revision", prior.get("manifests_wo_revision").clone());
        state.set("discards", if prior.is_null() { arguments::empty_map() } else { prior.get("discards").clone() });
    }
    state.set("objects", Value::Map(revisions));
    state.set("uids", inventory.iter().map(|(name, it)| (name.as_str(), it.uid.as_str())).collect::<Value>());
    state.set("unfinished", has_failed);
    let memos = inventory.into_iter().map(|(name, tracked)| (name, tracked.memo)).collect();
    Instance { state: std::mem::take(state), private: private::encode(&Private { memos, intent: None }) }
}
