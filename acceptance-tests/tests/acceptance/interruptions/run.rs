//! One apply of one configuration, from what precedes it to the destroy that follows.

use std::{fmt, fs};

use acceptance_tests::{Action, Cli, Kind, Proxy, Scenario, eventually, tools};

use super::{
    snapshot::Snapshot,
    ways::{self, Way},
};

/// A file in `fixtures/interruptions/`.
pub struct Subject {
    pub name: &'static str,
    pub operations: &'static [Operation],
    /// Whether its Secret `locker` has a `password` that is pinned or ignored, so that no update may write it.
    pub keeps_password: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Create,
    Update,
    Replace,
    Delete,
}

impl Operation {
    pub const ALL: [Operation; 4] = [Operation::Create, Operation::Update, Operation::Replace, Operation::Delete];
}

impl fmt::Display for Operation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

pub struct Run<'a> {
    subject: &'a Subject,
    operation: Operation,
    scenario: Scenario,
    proxy: Proxy,
    before: Snapshot,
}

impl Run<'_> {
    /// Applies what comes before the operation, and saves the operation's plan.
    pub fn prepare(subject: &Subject, operation: Operation, cli: Cli) -> Run<'_> {
        let scenario = Scenario::new(cli);
        let proxy = scenario.proxy();
        ways::record_provider_pid(&scenario);
        let file = tools::repository().join(format!("acceptance-tests/fixtures/interruptions/{}.tf", subject.name));
        scenario.configure(&fs::read_to_string(file).unwrap());
        scenario.sensitive_variable("password", "CANARY-first");
        scenario.variable("updated", false);
        scenario.variable("replaced", false);
        if operation != Operation::Create {
            scenario.run(&["apply", "-auto-approve"]).succeeded();
            eventually("the Jobs have expired", || scenario.list(Kind::JOB).is_empty());
        }

        scenario.sensitive_variable("password", "CANARY-second");
        scenario.variable("updated", operation == Operation::Update);
        scenario.variable("replaced", operation == Operation::Replace);
        if operation == Operation::Delete {
            scenario.configure("");
        }
        let plan = scenario.plan();
        let action = match operation {
            Operation::Create => Action::Create,
            // It is members that a bundle replaces.
            Operation::Replace if !subject.name.ends_with("bundle") => Action::Replace,
            Operation::Update | Operation::Replace => Action::Update,
            Operation::Delete => Action::Delete,
        };
        assert_eq!(plan.actions.values().collect::<Vec<_>>(), [&action], "{}", *plan);
        proxy.take_requests();
        Run { subject, operation, before: Snapshot::take(&scenario), scenario, proxy }
    }

    /// Applies the plan. Returns what that leaves, and the number of its requests.
    pub fn undisturbed(self) -> (Snapshot, usize) {
        self.scenario.run(&["apply", "saved.tfplan"]).succeeded();
        let requests = self.count_requests();
        let after = Snapshot::take(&self.scenario).since(&self.before);
        assert_eq!(after.is_empty(), self.operation == Operation::Delete, "whether nothing is left");
        if self.subject.keeps_password && self.operation == Operation::Update {
            assert_eq!(crate::objects::live_secret(&self.scenario, "locker")["password"], "CANARY-first");
        }
        (after, requests)
    }

    /// Interrupts the apply at a request, runs again, and demands the undisturbed result. False if no such request came.
    pub fn survives(self, way: Way, point: usize, undisturbed: &Snapshot) -> bool {
        let Some(request) = way.interrupt(&self.scenario, &self.proxy, point) else { return false };
        self.proxy.heal();
        let rerun = self.scenario.run(&["apply", "-auto-approve"]);
        assert_eq!(rerun.code, Some(0), "after {request:?}, running again failed: {rerun}");
        let difference = undisturbed.difference(&Snapshot::take(&self.scenario).since(&self.before));
        assert!(difference.is_empty(), "after {request:?}, the cluster differs by {difference} after {rerun}");
        self.scenario.expect_empty_plan();
        self.count_requests();

        if self.operation != Operation::Delete {
            self.scenario.destroy();
            let left = Snapshot::take(&self.scenario);
            assert!(left.is_empty(), "after {request:?}, destroy left {left:?}");
        }
        true
    }

    /// The number of requests since the plan, none of which may start a Job that has expired.
    fn count_requests(&self) -> usize {
        let requests = self.proxy.take_requests();
        let start = requests.iter().find(|request| request.is_write() && request.path.contains("/jobs"));
        assert!(start.is_none(), "an expired Job ran again: {start:?}");
        requests.len()
    }
}
