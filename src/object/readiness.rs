//! Whether an object has reached what a wait asks for.

use regex::Regex;

use super::compare::scalar_text;
use super::kinds::{CRD, JOB, SECRET};
use super::{Json, Kind, Pattern, items, text};

#[derive(Clone, Debug)]
pub enum Goal {
    /// Reached at once by kinds that do not roll out.
    Rollout,
    Condition {
        name: String,
        status: String,
    },
    Field {
        written: String,
        path: Pattern,
        value: Option<Regex>,
    },
    Established,
    ServiceAccountToken,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Done,
    Pending(String),
    Failed(String),
}

fn pending_unless(is_done: bool, reason: impl FnOnce() -> String) -> Progress {
    if is_done { Progress::Done } else { Progress::Pending(reason()) }
}

fn condition<'a>(object: &'a Json, name: &str) -> &'a Json {
    items(&object["status"]["conditions"])
        .iter()
        .find(|it| text(&it["type"]).eq_ignore_ascii_case(name))
        .unwrap_or(&Json::Null)
}

fn explain(condition: &Json) -> String {
    let parts = [text(&condition["reason"]), text(&condition["message"])];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}

fn is_behind(observed: &Json, object: &Json) -> bool {
    observed
        .as_i64()
        .zip(object["metadata"]["generation"].as_i64())
        .is_some_and(|(observed, current)| observed < current)
}

/// A failure counts before anything pending.
pub fn progress(goals: &[Goal], object: &Json) -> Progress {
    let mut all: Vec<_> = goals.iter().map(|goal| goal.progress(object)).filter(|it| *it != Progress::Done).collect();
    all.sort_by_key(|it| !matches!(it, Progress::Failed(_)));
    match all.into_iter().next() {
        // Nothing more will come of a Job or a Pod that has failed.
        Some(Progress::Pending(reason)) => failure(object).map_or(Progress::Pending(reason), Progress::Failed),
        other => other.unwrap_or(Progress::Done),
    }
}

fn failure(object: &Json) -> Option<String> {
    let (failed, progressing) = (condition(object, "Failed"), condition(object, "Progressing"));
    match Kind::of(object).parts() {
        _ if is_behind(&object["status"]["observedGeneration"], object) => None,
        JOB if failed["status"] == "True" => Some(format!("the Job failed ({})", explain(failed))),
        ("", "Pod") if object["status"]["phase"] == "Failed" => Some("the Pod failed".to_owned()),
        ("apps", "Deployment") if progressing["reason"] == "ProgressDeadlineExceeded" => Some(explain(progressing)),
        _ => None,
    }
}

impl Goal {
    /// Whether an object of this kind can fall short of it.
    pub fn concerns(&self, kind: &Kind) -> bool {
        match self {
            Self::Rollout => matches!(kind.parts(), JOB | ("apps", _) | ("", "Pod") | ("apiregistration.k8s.io", _)),
            Self::Established => kind.is(CRD),
            _ => true,
        }
    }

    fn progress(&self, object: &Json) -> Progress {
        let kind = Kind::of(object);
        match self {
            Self::Rollout => rollout(&kind, object),
            Self::Established if kind.is(CRD) => match condition(object, "NamesAccepted") {
                names if names["status"] == "False" => Progress::Failed(explain(names)),
                _ => pending_unless(condition(object, "Established")["status"] == "True", || {
                    "it is not established".into()
                }),
            },
            Self::ServiceAccountToken if kind.is(SECRET) && object["type"] == "kubernetes.io/service-account-token" => {
                pending_unless(object["data"]["token"].is_string(), || {
                    "it has no token; check that its ServiceAccount exists".into()
                })
            }
            Self::Established | Self::ServiceAccountToken => Progress::Done,
            _ if is_behind(&object["status"]["observedGeneration"], object) => unobserved(),
            Self::Condition { name, status } => match condition(object, name) {
                Json::Null => Progress::Pending(format!("it has no condition {name}")),
                found if is_behind(&found["observedGeneration"], object) => unobserved(),
                found => pending_unless(text(&found["status"]).eq_ignore_ascii_case(status), || {
                    format!("the condition {name} is {} ({})", text(&found["status"]), explain(found))
                }),
            },
            Self::Field { written, path, value } => {
                let matches = |found: &Json| {
                    value
                        .as_ref()
                        .map_or(!found.is_null(), |regex| scalar_text(found).is_some_and(|it| regex.is_match(&it)))
                };
                let places = path.find(object);
                pending_unless(places.iter().filter_map(|place| place.get(object)).any(matches), || {
                    format!("{written} {}", if places.is_empty() { "is not set" } else { "does not match" })
                })
            }
        }
    }
}

fn unobserved() -> Progress {
    Progress::Pending("its controller has not seen the change".into())
}

fn rollout(kind: &Kind, object: &Json) -> Progress {
    let (spec, status) = (&object["spec"], &object["status"]);
    let count = |name: &str| status[name].as_i64().unwrap_or(0);
    let wanted = spec["replicas"].as_i64().unwrap_or(1);
    let is_manual = spec["updateStrategy"]["type"] == "OnDelete";
    let counts = match kind.parts() {
        JOB => {
            return pending_unless(
                condition(object, "Complete")["status"] == "True" || spec["suspend"] == true,
                || "the Job has not completed".into(),
            );
        }
        ("", "Pod") => {
            return pending_unless(
                condition(object, "Ready")["status"] == "True" || status["phase"] == "Succeeded",
                || "the Pod is not ready".into(),
            );
        }
        ("apiregistration.k8s.io", "APIService") => {
            return Goal::Condition { name: "Available".into(), status: "True".into() }.progress(object);
        }
        ("apps", "Deployment") if spec["paused"] == true => return Progress::Done,
        ("apps", "Deployment") => vec![
            ("updated", count("updatedReplicas"), wanted),
            ("available", count("availableReplicas"), count("replicas").max(wanted)),
            ("left after the old ones end", wanted, count("replicas")),
        ],
        ("apps", "StatefulSet") => {
            let partition = spec["updateStrategy"]["rollingUpdate"]["partition"].as_i64().unwrap_or(0);
            let to_update = if is_manual { 0 } else { wanted - partition };
            vec![
                ("updated", count("updatedReplicas"), to_update),
                ("ready", count("readyReplicas"), wanted),
                ("left after the old ones end", wanted, count("replicas")),
            ]
        }
        ("apps", "DaemonSet") => {
            let wanted = count("desiredNumberScheduled");
            vec![
                ("updated", count("updatedNumberScheduled"), if is_manual { 0 } else { wanted }),
                ("available", count("numberAvailable"), wanted),
            ]
        }
        _ => return Progress::Done,
    };
    if status["observedGeneration"].is_null() || is_behind(&status["observedGeneration"], object) {
        return unobserved();
    }
    match counts.into_iter().find(|(_, have, need)| have < need) {
        Some((what, have, need)) => Progress::Pending(format!("{have} of {need} pods are {what}")),
        None => Progress::Done,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn deployment(status: Json) -> Progress {
        let object = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"generation": 2}, "spec": {"replicas": 2}, "status": status});
        progress(&[Goal::Rollout], &object)
    }

    #[test]
    fn a_rollout_is_done_only_for_the_current_generation() {
        let status = |generation: i64, all: i64| json!({"observedGeneration": generation, "replicas": all, "updatedReplicas": 2, "availableReplicas": 2});
        assert_eq!(deployment(status(2, 2)), Progress::Done);
        assert!(matches!(deployment(status(1, 2)), Progress::Pending(_)));
        assert!(matches!(deployment(status(2, 3)), Progress::Pending(_)));
    }

    #[test]
    fn a_missed_deadline_fails_the_wait_unless_it_is_stale() {
        let status = |generation: i64| json!({"observedGeneration": generation, "conditions": [{"type": "Progressing", "reason": "ProgressDeadlineExceeded"}]});
        assert!(matches!(deployment(status(2)), Progress::Failed(_)));
        assert!(matches!(deployment(status(1)), Progress::Pending(_)));
    }
}
