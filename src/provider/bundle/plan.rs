//! Plans a bundle, member by member.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::containers::{Terminating, refuse_collateral};
use super::members::{self, Member};
use super::{Bundle, Inheritance, Intent, Private, concurrently, inventory, marks, member_drift};
use crate::engine::{Desired, Notes, Options, Tracked, Verdict};
use crate::object::kinds::CRD;
use crate::object::{Path, Problem};
use crate::provider::arguments::{self, are_paths_known, cleared_drift, empty_map};
use crate::provider::private;
use crate::provider::withheld::{is_pinned, keep_undrifted_data};
use crate::terraform::{Diagnostics, Instance, PlanRequest, Role, Value};

const MAX_PATHS: usize = 10;

pub enum Action {
    Keep,
    Add,
    /// With the edited paths, if the configuration differs.
    Update(Option<Vec<Path>>),
    Replace(String),
    Remove,
}

/// What is the same for every member of one plan.
struct Context<'a> {
    prior: &'a Value,
    options: Options,
    before_ignoring_more: Option<Options>,
    is_pinned: bool,
    are_paths_known: bool,
    terminating: Terminating,
    diagnostics: &'a Diagnostics,
}

impl Bundle {
    pub(super) async fn plan_members(
        &self,
        request: PlanRequest,
        diagnostics: &Diagnostics,
    ) -> Result<Instance, Problem> {
        let PlanRequest { prior: instance, config } = request;
        let prior = &instance.state;
        let mut private: Private =
            if prior.is_null() { Private::default() } else { private::decode(&instance.private)? };
        let inventory = inventory(prior, &private)?;
        let mut planned = config.clone();
        self.schema.block.clear_write_only(&mut planned);
        self.schema.block.names(Role::Computed).for_each(|name| planned.set(name, prior.get(name).clone()));
        planned.set("unfinished", false);
        let has_drift = prior.get("drift").entries().next().is_some();
        let is_all_in_state = config.get("manifests_wo").is_null()
            && inventory.values().all(|it| !it.memo.is_hidden && !it.memo.is_pending);
        if planned == *prior && is_all_in_state && !has_drift {
            return Ok(instance);
        }

        let has_hidden = inventory.values().any(|it| it.memo.is_hidden);
        let withheld = self.witness.withheld(&self.schema.block, &marks(&config), &config, |_| has_hidden);
        let members = members::parse(&config)?;
        if withheld.is_empty() {
            members::check_not_empty(&members)?;
        }
        let scopes = members::scopes(&self.engine, &members, &inventory).await?;
        let (members, open) = members::identify(members, &scopes, config.get("namespace"))?;
        let is_complete = open.is_empty();
        let context = Context {
            prior,
            options: arguments::options(&config)?,
            before_ignoring_more: arguments::before_ignoring_more(&config, prior)?,
            is_pinned: is_pinned(&config, prior, "manifests_wo"),
            are_paths_known: are_paths_known(&config),
            terminating: Terminating::of(prior, &inventory),
            diagnostics,
        };
        // Kinds that the cluster does not have yet must be the bundle's own, or come from elsewhere in this apply.
        let is_kind_open = |it: &Member| {
            crate::provider::input::kind(&it.desired.object).is_some_and(|kind| !scopes.contains_key(&kind))
        };
        let open_kinds: HashSet<_> = open.iter().filter(|it| is_kind_open(it)).map(|it| it.id().kind).collect();
        let is_inventory_certain = open.iter().all(|it| open_kinds.contains(&it.id().kind));
        for member in &open {
            self.engine
                .plan_create(&member.desired, false, &context.options, diagnostics)
                .await
                .map_err(|problem| problem.at(&member.place))?;
        }
        let mut absent = BTreeMap::new();
        for (name, tracked) in
            inventory.iter().filter(|(name, _)| is_inventory_certain && !members.contains_key(*name)).collect_vec()
        {
            // An input that is new and withheld may hold any object.
            let is_withheld = !withheld.is_empty() && (tracked.memo.is_hidden || !has_hidden);
            if !is_withheld {
                self.engine.expect_deletion(tracked).await?;
            }
            absent.insert(name.clone(), if is_withheld { Action::Keep } else { Action::Remove });
        }
        let mut actions = self.judge_all(members, &inventory, &context).await?;
        actions.append(&mut absent);
        if is_inventory_certain {
            let is_staying = |(_, action): &(&String, &Action)| !matches!(action, Action::Remove);
            let staying = actions.iter().filter(is_staying).filter_map(|(name, _)| name.parse().ok()).collect_vec();
            refuse_collateral(&self.engine, &actions, &staying, &inventory, &context.terminating).await?;
            for target in
                context.options.targets().filter(|target| is_complete && !staying.iter().any(|id| target.matches(id)))
            {
                let detail = "A wait or a path is limited to it, and so has no effect. Correct it, or remove it.";
                diagnostics.warn(Problem::new("No object of the bundle matches", detail).apart_for(target));
            }
        }

        let changes = |wanted: fn(&Action) -> bool| {
            actions.iter().filter(|(_, it)| wanted(it)).map(|(name, _)| name.clone()).collect()
        };
        let inherits = match () {
            () if !prior.is_null() || !instance.private.is_empty() => Inheritance::Nothing,
            () if is_inventory_certain => Inheritance::Ids(changes(|_| true)),
            () => Inheritance::Everything,
        };
        let intent = Intent {
            withheld,
            writes: changes(|it| matches!(it, Action::Update(_))),
            replaces: changes(|it| matches!(it, Action::Replace(_))),
            removes: changes(|it| matches!(it, Action::Remove)),
            inherits,
        };
        let is_idle = is_complete && actions.values().all(|it| matches!(it, Action::Keep));
        if !is_idle || has_drift && intent.withheld.is_empty() {
            planned.set("drift", cleared_drift(prior, config.is_wholly_known() && !self.engine.is_offline()));
            plan_attributes(&mut planned, &actions, &inventory, is_complete);
        }
        inventory.values().for_each(|tracked| self.engine.forget(&tracked.id));
        if planned == *prior {
            return Ok(instance);
        }
        summarise(&actions, prior, diagnostics);
        private.intent = Some(intent);
        Ok(Instance { state: planned, private: private::encode(&private) })
    }

    /// Reports every member that is refused, and not only the first.
    async fn judge_all(
        &self,
        members: BTreeMap<String, Member>,
        inventory: &BTreeMap<String, Tracked>,
        context: &Context<'_>,
    ) -> Result<BTreeMap<String, Action>, Problem> {
        let mut actions = BTreeMap::new();
        let mut problems = Vec::new();
        // A custom resource is judged knowing whether its definition changes.
        let (definitions, others): (Vec<_>, Vec<_>) =
            members.into_iter().partition(|(_, member)| member.id().kind.is(CRD));
        for group in [definitions, others] {
            let jobs = group.into_iter().map(|(name, Member { place, desired })| async move {
                let action = self.judge(&name, desired, inventory.get(&name), context).await;
                (name, action.map_err(|problem| problem.at(place)))
            });
            for (name, action) in concurrently(jobs.collect_vec()).await {
                match action {
                    Ok(action) => drop(actions.insert(name, action)),
                    Err(problem) => problems.push(problem),
                }
            }
        }
        let Some(last) = problems.pop() else { return Ok(actions) };
        problems.into_iter().for_each(|problem| context.diagnostics.push(problem.into()));
        Err(last)
    }

    async fn judge(
        &self,
        name: &str,
        mut desired: Desired,
        tracked: Option<&Tracked>,
        context: &Context<'_>,
    ) -> Result<Action, Problem> {
        let Context { prior, options, diagnostics, .. } = context;
        let Some(tracked) = tracked else {
            self.engine.expect(&desired.object);
            if !self.engine.is_applying() || self.engine.needs_freed(&desired.object) {
                self.engine.plan_create(&desired, false, options, *diagnostics).await?;
            }
            return Ok(Action::Add);
        };
        // Told by the refresh, since the plan at apply must agree even if the deletion has finished by then.
        if let Some(reason) = context.terminating.reason_for(tracked) {
            self.engine.expect(&desired.object);
            return Ok(Action::Replace(reason));
        }
        if context.is_pinned && desired.is_hidden {
            if !tracked.memo.is_pending {
                return Ok(Action::Keep);
            }
            keep_undrifted_data(&mut desired, &member_drift(prior, name));
        }
        let change = self.engine.compare(desired, tracked, options).await?;
        let mut is_edited = change.content_differs || change.rest_differs || !context.are_paths_known;
        if !is_edited && !tracked.memo.is_pending {
            return Ok(Action::Keep);
        }
        if let Some(options) = context.before_ignoring_more.as_ref().filter(|_| is_edited) {
            let before = self.engine.compare(change.desired.clone(), tracked, options).await?;
            is_edited = before.content_differs || before.rest_differs;
        }
        Ok(match self.engine.plan_update(&change, tracked, &member_drift(prior, name), options, *diagnostics).await? {
            Verdict::Update => Action::Update(is_edited.then_some(change.edits)),
            Verdict::Replace { reason, .. } => Action::Replace(reason),
        })
    }
}

fn plan_attributes(
    planned: &mut Value,
    actions: &BTreeMap<String, Action>,
    inventory: &BTreeMap<String, Tracked>,
    is_complete: bool,
) {
    let staying = || actions.iter().filter(|(_, action)| !matches!(action, Action::Remove));
    let map = |attribute: &str, is_new: fn(&Action) -> bool| {
        let entry = |(name, action): (&String, &Action)| {
            (name.clone(), if is_new(action) { Value::Unknown } else { planned.get(attribute).get(name).clone() })
        };
        if is_complete { staying().map(entry).collect() } else { Value::Unknown }
    };
    let objects = map("objects", |it| !matches!(it, Action::Keep | Action::Update(None)));
    let uids = map("uids", |it| matches!(it, Action::Add | Action::Replace(_)));
    if objects != *planned.get("objects") {
        planned.set("revision", Value::Unknown);
    }
    planned.set("objects", objects);
    planned.set("uids", uids);

    // This is known even when the input is not. If the second plan, at apply, finds more to discard than the user
    // has seen, the two differ and Terraform stops before anything is deleted.
    let mut discards = BTreeMap::new();
    for (name, _) in actions.iter().filter(|(_, action)| matches!(action, Action::Remove | Action::Replace(_))) {
        let tracked = &inventory[name];
        if tracked.memo.holds_data || tracked.memo.record.is_none() {
            discards.insert(name.clone(), tracked.uid.as_str().into());
        }
    }
    if !discards.is_empty() || planned.get("discards").is_null() {
        planned.set("discards", if discards.is_empty() { empty_map() } else { Value::Map(discards) });
    }
    for name in ["id", "owner"] {
        if planned.get(name).is_null() {
            planned.set(name, Value::Unknown);
        }
    }
}

/// `objects` shows which members change. This says how.
fn summarise(actions: &BTreeMap<String, Action>, prior: &Value, diagnostics: &Diagnostics) {
    let some =
        |paths: &[Path]| paths.iter().take(MAX_PATHS).join(", ") + if paths.len() > MAX_PATHS { ", ..." } else { "" };
    let line = |(name, action): (&String, &Action)| match action {
        Action::Keep | Action::Add => None,
        Action::Update(Some(edits)) if edits.is_empty() => Some(format!("  change  {name}")),
        Action::Update(Some(edits)) => Some(format!("  change  {name}: {}", some(edits))),
        Action::Update(None) if member_drift(prior, name).is_empty() => None,
        Action::Update(None) => Some(format!("  repair  {name}: {}", some(&member_drift(prior, name)))),
        Action::Replace(reason) => Some(format!("  replace {name}: {reason}")),
        Action::Remove => Some(format!("  delete  {name}")),
    };
    let lines = actions.iter().filter_map(line).join("\n");
    if !lines.is_empty() {
        diagnostics.warn(
            Problem::new("Changes to the bundle's objects", lines)
                .apart_for(prior.get("id").as_str().unwrap_or_default()),
        );
    }
}
