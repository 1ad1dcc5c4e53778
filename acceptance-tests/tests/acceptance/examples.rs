//! The examples work as written.

use std::{net::TcpStream, process::Command};

use acceptance_tests::{Running, Suite, eventually, tools};

pub fn register(suite: &mut Suite) {
    suite.add("examples::demo", demo);
    suite.add("examples::ctrl_c_stops_the_demo_and_its_servers", ctrl_c_stops_the_demo_and_its_servers);
}

fn start_demo() -> Running {
    Running::start(Command::new(env!("CARGO_BIN_EXE_demo")).env("KUBE_TEST_PROVIDER", tools::provider()))
}

fn demo() {
    let output = start_demo().finish().succeeded();
    output.says("3 added").says("No changes.").says("2 changed").says("1 changed").says("3 destroyed");
}

fn ctrl_c_stops_the_demo_and_its_servers() {
    let demo = start_demo();
    eventually("the control plane runs", || demo.printed().contains("$ terraform"));
    let printed = demo.printed();
    let address = printed.split_whitespace().find_map(|word| word.strip_prefix("https://")).unwrap();
    assert!(TcpStream::connect(address).is_ok());

    demo.interrupt();
    assert_eq!(demo.finish().code, None);
    eventually("the API server is gone", || TcpStream::connect(address).is_err());
}
