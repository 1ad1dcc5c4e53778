//! The acceptance tests: one program, so that they share one control plane. Each module registers its own.

mod adopt;
mod bad_input;
mod bundle;
mod cases;
mod connection;
mod deletes;
mod deletion_safety;
mod deployment_paths;
mod examples;
mod faults;
mod from_nothing;
mod functions;
mod generated;
mod harness;
mod import;
mod interruptions;
mod kinds;
mod limits;
mod manual;
mod many_objects;
mod messages;
mod moved;
mod objects;
mod other_writers;
mod ownership;
mod packaging;
mod plugin;
mod query;
mod reading;
mod real_node;
mod recovery;
mod released_state;
mod requests;
mod running;
mod secret_keys;
mod setups;
mod stories;
mod unnoticed;
mod waits;
mod yaml;

use std::process::ExitCode;

use acceptance_tests::Suite;

fn main() -> ExitCode {
    let mut suite = Suite::default();
    adopt::register(&mut suite);
    bad_input::register(&mut suite);
    bundle::register(&mut suite);
    cases::register(&mut suite);
    connection::register(&mut suite);
    deletes::register(&mut suite);
    deletion_safety::register(&mut suite);
    deployment_paths::register(&mut suite);
    examples::register(&mut suite);
    faults::register(&mut suite);
    from_nothing::register(&mut suite);
    functions::register(&mut suite);
    generated::register(&mut suite);
    harness::register(&mut suite);
    import::register(&mut suite);
    interruptions::register(&mut suite);
    kinds::register(&mut suite);
    limits::register(&mut suite);
    moved::register(&mut suite);
    manual::register(&mut suite);
    many_objects::register(&mut suite);
    messages::register(&mut suite);
    other_writers::register(&mut suite);
    ownership::register(&mut suite);
    packaging::register(&mut suite);
    real_node::register(&mut suite);
    recovery::register(&mut suite);
    plugin::register(&mut suite);
    query::register(&mut suite);
    reading::register(&mut suite);
    released_state::register(&mut suite);
    requests::register(&mut suite);
    secret_keys::register(&mut suite);
    stories::register(&mut suite);
    unnoticed::register(&mut suite);
    waits::register(&mut suite);
    yaml::register(&mut suite);
    suite.run()
}
