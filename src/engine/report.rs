//! Gathers what goes wrong with many objects, and says each cause once.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use itertools::Itertools;

use super::explain::{Notes, list};
use super::lock;
use crate::object::{ObjectId, Problem};

#[derive(Default)]
pub struct Report {
    entries: Mutex<Vec<Entry>>,
    is_halted: AtomicBool,
}

struct Entry {
    id: ObjectId,
    place: Option<String>,
    problem: Problem,
}

impl Report {
    pub fn add(&self, id: &ObjectId, place: Option<&str>, problem: Problem) {
        self.is_halted.fetch_or(problem.is_general, Ordering::Relaxed);
        lock(&self.entries).push(Entry { id: id.clone(), place: place.map(str::to_owned), problem });
    }

    /// Keeps the error, so that the other objects can go on.
    pub fn check<T>(&self, id: &ObjectId, place: Option<&str>, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.add(id, place, problem)).ok()
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.entries).is_empty()
    }

    /// Whether something has failed that would fail for every other object too.
    pub fn is_halted(&self) -> bool {
        self.is_halted.load(Ordering::Relaxed)
    }

    /// Returns the last error, and gives any others to `notes`.
    pub fn into_result(self, notes: &dyn Notes) -> Result<(), Problem> {
        let mut problems = self.folded();
        let last = problems.pop();
        problems.into_iter().for_each(|(_, problem)| notes.fail(problem));
        last.map_or(Ok(()), |(_, problem)| Err(problem))
    }

    /// Gives one warning for each summary, since Terraform shows only the first of those that share one.
    pub fn into_warnings(self, notes: &dyn Notes) {
        let by_summary: BTreeMap<_, _> =
            self.folded().into_iter().into_group_map_by(|(_, it)| it.summary.clone()).into_iter().collect();
        for group in by_summary.into_values() {
            let (first, problem) = group[0].clone();
            let detail = group.iter().map(|(_, it)| it.detail.as_str()).join("\n\n");
            notes.warn(Problem { detail, ..problem }.apart_for(first));
        }
    }

    /// Makes one of the problems that differ only in the object that they name.
    fn folded(self) -> Vec<(ObjectId, Problem)> {
        let cause = |Entry { id, problem, .. }: &Entry| match problem.is_general {
            true => problem.summary.clone(),
            false => {
                problem.summary.clone()
                    + &problem.detail.replace(&id.to_string(), "").replace(&format!("{:?}", id.name), "")
            }
        };
        let entries = std::mem::take(&mut *lock(&self.entries)).into_iter().sorted_by(|a, b| a.id.cmp(&b.id));
        let fold = |group: Vec<Entry>| {
            let mut group = group.into_iter();
            let Entry { id, place, mut problem } = group.next()?;
            let others = group.map(|entry| entry.id).collect_vec();
            if !others.is_empty() {
                problem.detail += &format!("\n\nThe same goes for {}.", list(&others));
            }
            Some((id, place.into_iter().fold(problem, Problem::at)))
        };
        entries.into_group_map_by(cause).into_values().filter_map(fold).sorted_by(|a, b| a.0.cmp(&b.0)).collect()
    }
}
