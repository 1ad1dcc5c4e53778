//! The ways to interrupt an apply. In each, the server carries out the request and the provider never learns of it.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use acceptance_tests::{Fault, Proxy, Request, Scenario, canary, eventually};
use rustix::process::{Pid, Signal, kill_process};

const PID_FILE: &str = "provider.pid";

#[derive(Clone, Copy)]
pub enum Way {
    ProviderKilled,
    CliKilled,
    /// SIGTERM to the process group.
    Terminated,
    /// Every later request fails too, until the provider gives up.
    LinkCut,
    ReplyLost,
}

impl Way {
    pub const ALL: [Way; 5] = [Way::ProviderKilled, Way::CliKilled, Way::Terminated, Way::LinkCut, Way::ReplyLost];

    /// Applies the saved plan, interrupts that at the request with this number, and returns the request, if it came.
    pub fn interrupt(self, scenario: &Scenario, proxy: &Proxy, point: usize) -> Option<Request> {
        let (at_point, afterwards) = match self {
            Way::ProviderKilled | Way::CliKilled | Way::Terminated => (Fault::WithholdReply, Some(Fault::Hang)),
            Way::LinkCut => (Fault::LoseReply, Some(Fault::Reset)),
            Way::ReplyLost => (Fault::LoseReply, None),
        };
        let struck = Arc::new(OnceLock::new());
        let (mut count, record) = (0, struck.clone());
        proxy.intercept(move |request| {
            count += 1;
            if count == point {
                record.get_or_init(|| request.clone());
                return Some(at_point.clone());
            }
            afterwards.clone().filter(|_| count > point)
        });

        let mut apply = scenario.start(&["apply", "saved.tfplan"]);
        if !matches!(self, Way::LinkCut | Way::ReplyLost) {
            eventually("the request is served", || proxy.has_withheld_reply() || apply.has_ended());
        }
        match self {
            Way::ProviderKilled if !apply.has_ended() => {
                let pid = Pid::from_raw(scenario.read(PID_FILE).trim().parse().unwrap()).unwrap();
                kill_process(pid, Signal::KILL).unwrap();
                // Terraform rightly says that the plugin died, so the usual checks do not hold.
                assert_eq!(canary::find(&apply.finish().text), None);
                return struck.get().cloned();
            }
            Way::CliKilled => apply.kill(),
            Way::Terminated => apply.terminate(),
            _ => {}
        }
        let output = scenario.finish(apply);
        if matches!(self, Way::ReplyLost) || struck.get().is_none() {
            output.succeeded();
        }
        struck.get().cloned()
    }
}

/// Has each provider process leave its pid, so that [`Way::ProviderKilled`] finds the latest.
pub fn record_provider_pid(scenario: &Scenario) {
    scenario.before_provider_starts(&format!("echo $$ > '{}'", scenario.path(PID_FILE).display()));
}

impl fmt::Display for Way {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Way::ProviderKilled => "provider_killed",
            Way::CliKilled => "cli_killed",
            Way::Terminated => "terminated",
            Way::LinkCut => "link_cut",
            Way::ReplyLost => "reply_lost",
        })
    }
}
