//! One deadline for all the objects of a resource, so that a failure takes no longer for many than for one.

use std::sync::OnceLock;
use std::time::Duration;

use tokio::time::Instant;

use crate::cluster::{ApiError, Malformation, Refusal};
use crate::engine::{Engine, OnRefusal, Timeout};
use crate::object::Kind;

/// For the server to take up a definition that this run has written.
const SCHEMA_WAIT: Duration = Duration::from_secs(5);
const WAIT_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub struct Deadline {
    pub end: Instant,
    pub for_prerequisites: Duration,
    /// When nothing is waited for any more, since something has failed.
    given_up: OnceLock<Instant>,
}

impl Deadline {
    pub fn new(timeout: Timeout) -> Self {
        Self {
            end: Instant::now() + timeout.whole(),
            for_prerequisites: timeout.for_prerequisites(),
            given_up: OnceLock::new(),
        }
    }

    pub fn give_up_soon(&self) {
        self.given_up.get_or_init(|| Instant::now() + WAIT_AFTER_FAILURE);
    }

    /// Sleeps before another try. Returns false once `allowed` has passed since `started`, or the deadline has.
    pub async fn pause(&self, engine: &Engine, started: Instant, allowed: Duration) -> bool {
        let end = self.given_up.get().map_or(self.end, |at| self.end.min(*at)).min(started + allowed);
        let pause = (started.elapsed() / 4).clamp(Duration::from_millis(25), Duration::from_secs(1));
        Instant::now() < end && engine.stop.run_until_cancelled(tokio::time::sleep(pause)).await.is_some()
    }

    /// Sleeps if `error` is about something that may yet arrive in this apply, and returns whether to try again.
    pub async fn outlasts(&self, engine: &Engine, started: Instant, error: &ApiError, kind: &Kind) -> bool {
        let allowed = match error.refusal() {
            // A quota counts a deleted object for a moment longer.
            Some(Refusal::Missing(_) | Refusal::WebhookDown | Refusal::HeldByPredecessor) => self.for_prerequisites,
            Some(Refusal::NotServed | Refusal::Unavailable | Refusal::Malformed(Malformation::UnknownField))
                if kind.is_custom() =>
            {
                self.for_prerequisites
            }
            Some(refusal)
                if refusal.is_about_content() && engine.run.expects_definition(kind, Duration::ZERO).await =>
            {
                SCHEMA_WAIT
            }
            // The user has said that this apply may relax a rule, which takes the server a moment to see.
            Some(Refusal::Policy) if engine.on_refusal.get() == Some(&OnRefusal::Warn) => SCHEMA_WAIT,
            _ => return false,
        };
        self.pause(engine, started, allowed).await
    }
}
