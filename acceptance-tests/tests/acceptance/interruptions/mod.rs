//! Interrupts an apply at its Nth request, runs it again, and compares the cluster with that of an undisturbed run.
//!
//! The configurations are in `fixtures/interruptions/`. A default run takes one way and one request for each of them and
//! each operation, picked by `KUBE_TEST_SEED`.

mod run;
mod snapshot;
mod ways;

use std::sync::{Arc, OnceLock};

use acceptance_tests::{Cli, Suite};
use fastrand::Rng;

use self::{
    run::{Operation, Run, Subject},
    snapshot::Snapshot,
    ways::Way,
};

const SUBJECTS: [Subject; 7] = [
    Subject { name: "secret", operations: &Operation::ALL, keeps_password: true },
    Subject { name: "deployment", operations: &Operation::ALL, keeps_password: false },
    Subject { name: "manifest", operations: &Operation::ALL, keeps_password: true },
    Subject { name: "bundle", operations: &Operation::ALL, keeps_password: true },
    Subject { name: "generated_name", operations: &[Operation::Create, Operation::Replace], keeps_password: false },
    Subject { name: "pinned_manifest", operations: &[Operation::Update], keeps_password: true },
    Subject { name: "pinned_bundle", operations: &[Operation::Update], keeps_password: true },
];

/// What an undisturbed apply leaves, and how many requests it makes.
struct Reference {
    snapshot: Snapshot,
    requests: usize,
}

/// The requests at which a test interrupts.
#[derive(Clone, Copy)]
enum Points {
    /// One, picked by this number.
    Seeded(usize),
    Only(usize),
    Every,
}

pub fn register(suite: &mut Suite) {
    let mut rng = Rng::with_seed(Suite::setting("KUBE_TEST_SEED", 0));
    // The ways take turns, so that a default run has each.
    let mut turns = Way::ALL.into_iter().cycle().skip(rng.usize(..Way::ALL.len()));
    for subject in &SUBJECTS {
        for &operation in subject.operations {
            let (ways, points) = match Suite::setting("KUBE_TEST_REQUEST", 0) {
                0 if Suite::setting("KUBE_TEST_EVERY_REQUEST", 0) != 0 => (Way::ALL.to_vec(), Points::Every),
                0 => (turns.by_ref().take(1).collect(), Points::Seeded(rng.usize(..))),
                point => (Way::ALL.to_vec(), Points::Only(point as usize)),
            };
            let reference = Arc::new(OnceLock::new());
            for way in ways {
                let reference = reference.clone();
                let name = format!("interruptions::{}::{operation}::{way}", subject.name);
                suite.rotate(&name.clone(), &Cli::BOTH, move |cli| {
                    let reference = reference.get_or_init(|| undisturbed(subject, operation, cli));
                    interrupt_at(&name, points, reference.requests, |point| {
                        Run::prepare(subject, operation, cli).survives(way, point, &reference.snapshot)
                    });
                });
            }
        }
    }
}

fn undisturbed(subject: &Subject, operation: Operation, cli: Cli) -> Reference {
    let (snapshot, requests) = Run::prepare(subject, operation, cli).undisturbed();
    assert!(requests > 0, "there is no request to interrupt");
    Reference { snapshot, requests }
}

/// Runs `trial` at the points. It says whether the apply got that far: the number of requests varies with the waits.
fn interrupt_at(name: &str, points: Points, requests: usize, trial: impl Fn(usize) -> bool) {
    let mut failures = Vec::new();
    let mut is_reached = |point| {
        Suite::attempt(|| trial(point)).unwrap_or_else(|report| {
            let failure = format!("with KUBE_TEST_REQUEST={point}: {report}");
            // The closing report of such a run can be an hour away.
            if matches!(points, Points::Every) {
                eprintln!("{name} fails {failure}");
            }
            failures.push(failure);
            true
        })
    };
    let has_interrupted = match points {
        Points::Seeded(number) => (1..=1 + number % requests).rev().any(is_reached),
        Points::Only(point) => is_reached(point),
        Points::Every => (1..=requests).filter(|point| is_reached(*point)).count() > 0,
    };
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(has_interrupted, "the apply ended before that request; undisturbed it makes {requests}");
}
