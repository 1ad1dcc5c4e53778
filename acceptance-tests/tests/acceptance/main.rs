//! The acceptance tests: one program, so that they share one control plane. Each module registers its own.

mod harness;

use std::process::ExitCode;

use acceptance_tests::Suite;

fn main() -> ExitCode {
    let mut suite = Suite::default();
    harness::register(&mut suite);
    suite.run()
}
