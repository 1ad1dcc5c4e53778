//! Tests whose inputs are made by a program: random objects, random bundles, and all of Unicode.

mod bundles;
mod genes;
mod singles;
mod specimen;
mod unicode;

use std::ops::Range;

use acceptance_tests::{Cli, Suite};

pub fn register(suite: &mut Suite) {
    for kind in ["Deployment", "Secret"] {
        let name = format!("{}s", kind.to_lowercase());
        in_batches(suite, &name, 12, 24, move |seeds, cli| singles::evolve(kind, seeds, cli));
    }
    in_batches(suite, "bundles", 4, 8, bundles::evolve);
    unicode::register(suite);
}

/// Adds a test for each `batch` of seeds. A batch is one configuration, so that it shares the cost of starting Terraform.
fn in_batches(
    suite: &mut Suite,
    name: &str,
    batch: u64,
    default_count: u64,
    test: impl Fn(Range<u64>, Cli) + Copy + Send + 'static,
) {
    let first = Suite::setting("KUBE_TEST_SEED", 0);
    let end = first + Suite::setting("KUBE_TEST_GENERATED", default_count);
    for start in (first..end).step_by(batch as usize) {
        let seeds = start..end.min(start + batch);
        let name = format!("generated::{name}::seeds_{start}_to_{}", seeds.end - 1);
        suite.rotate(&name, &Cli::BOTH, move |cli| test(seeds.clone(), cli));
    }
}
