//! The arguments that every resource has.

use std::time::Duration;

use crate::cluster::Propagation;
use crate::object::readiness::Goal;
use crate::object::{ObjectId, Pattern, Rule, Target};

#[derive(Clone, Default)]
pub struct Options {
    pub ignore: Vec<Rule>,
    pub replace_on: Vec<Rule>,
    pub adopt: bool,
    pub waits: Vec<Wait>,
    pub create_timeout: Duration,
    pub update_timeout: Duration,
    pub delete_timeout: Duration,
    pub propagation: Propagation,
}

#[derive(Clone)]
pub struct Wait {
    /// Every object, if none.
    pub target: Option<Target>,
    pub goal: Goal,
}

impl Options {
    pub fn ignored(&self, id: &ObjectId) -> Vec<Pattern> {
        let patterns = Rule::patterns_for(&self.ignore, id);
        // The server keeps these two equal.
        let twin = |pattern: &Pattern| {
            pattern
                .renamed("serviceAccount", "serviceAccountName")
                .or_else(|| pattern.renamed("serviceAccountName", "serviceAccount"))
        };
        let twins: Vec<_> = patterns.iter().filter(|_| !id.kind.is_custom()).filter_map(twin).collect();
        [patterns, twins].concat()
    }

    /// The kinds and objects that paths and waits are limited to.
    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        let of_paths = self.ignore.iter().chain(&self.replace_on).map(|rule| &rule.target);
        of_paths.chain(self.waits.iter().map(|wait| &wait.target)).flatten()
    }

    pub fn goals(&self, id: &ObjectId) -> Vec<Goal> {
        let applies =
            |wait: &&Wait| wait.goal.concerns(&id.kind) && wait.target.as_ref().is_none_or(|target| target.matches(id));
        self.waits.iter().filter(applies).map(|wait| wait.goal.clone()).collect()
    }
}
