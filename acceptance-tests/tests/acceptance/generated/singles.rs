//! Random objects go through random edits, removals and hand edits. After each apply the plan is empty, and each
//! object equals what the server makes of a fresh create of its configuration.

use std::ops::Range;

use acceptance_tests::{Cli, Input, Scenario};
use fastrand::Rng;

use super::specimen::Specimen;

pub fn evolve(kind: &'static str, seeds: Range<u64>, cli: Cli) {
    let scenario = Scenario::new(cli);
    let mut specimens: Vec<_> = seeds
        .map(|seed| {
            let mut rng = Rng::with_seed(seed);
            let input = rng.choice([Input::Typed; 3].iter().chain(&Input::ALL).collect::<Vec<_>>()).unwrap();
            (*input, Specimen::new(kind, format!("seed-{seed}"), rng))
        })
        .collect();

    for (by_hand, in_configuration) in [(false, false), (false, true), (true, false), (true, true), (false, true)] {
        let mut configuration = String::new();
        for (input, specimen) in &mut specimens {
            if by_hand {
                specimen.edit_by_hand(&scenario);
            }
            if in_configuration {
                specimen.mutate();
            }
            let object = specimen.object();
            let is_typed_deployment = input.resource_type(&object) == "kube_deployment";
            let arguments = if is_typed_deployment { "wait_for_rollout = false" } else { "" };
            configuration += &input.resource(&scenario, &specimen.name, &object, arguments);
            specimen.history.push(format!("apply through {input:?} {object}"));
        }
        scenario.configure(&configuration);
        scenario.apply();
        specimens.iter().for_each(|(_, specimen)| specimen.expect_like_fresh(&scenario));
    }
}
