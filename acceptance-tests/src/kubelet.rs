//! Stands in for the kubelet by writing pod status. Each rule mirrors what a real kubelet does with the same pod:
//!
//! - a pod with [`NEVER_READY_IMAGE`] waits for ever, with the reason `ImagePullBackOff`;
//! - a pod that is not always restarted ends: it fails if its command holds `exit 1`, and else succeeds;
//! - any other pod runs, and is ready once its readiness gates are, so that a test can hold a rollout;
//! - a terminating pod goes away.

use std::time::Duration;

use http_body_util::BodyExt;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::{Api, api::Failure, runtime};

pub const NEVER_READY_IMAGE: &str = "registry.invalid/never-ready:1";

/// Any time long past: `minReadySeconds` then delays no test.
const STARTED: &str = "2020-01-01T00:00:00Z";

pub(crate) struct Kubelet(JoinHandle<()>);

impl Kubelet {
    pub fn start(api: &Api) -> Kubelet {
        // A DaemonSet needs a node, and admission taints a new one as not ready.
        api.expect("POST", "/api/v1/nodes", Some(&json!({"metadata": {"name": "stand-in"}})));
        api.expect("PATCH", "/api/v1/nodes/stand-in", Some(&json!({"spec": {"taints": null}})));
        let api = api.clone();
        Kubelet(runtime().spawn(async move {
            loop {
                // A watch breaks when the server restarts. The next one begins with every pod.
                let _ = watch_pods(&api).await;
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }))
    }
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn watch_pods(api: &Api) -> Result<(), Failure> {
    let mut events = api.send("GET", "/api/v1/pods?watch=true&resourceVersion=0", None).await?.into_body();
    let mut unread = Vec::new();
    while let Some(frame) = events.frame().await {
        unread.extend(frame?.into_data().unwrap_or_default());
        while let Some(end) = unread.iter().position(|byte| *byte == b'\n') {
            let event: Value = serde_json::from_slice(unread.drain(..=end).as_slice())?;
            if event["type"] == "ADDED" || event["type"] == "MODIFIED" {
                tend(api, &event["object"]).await?;
            }
        }
    }
    Ok(())
}

async fn tend(api: &Api, pod: &Value) -> Result<(), Failure> {
    let metadata = &pod["metadata"];
    let text = |field: &str| metadata[field].as_str().unwrap_or_default();
    let path = format!("/api/v1/namespaces/{}/pods/{}", text("namespace"), text("name"));
    if metadata["deletionTimestamp"].is_string() {
        let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}});
        api.exchange("DELETE", &path, Some(&options)).await?;
        return Ok(());
    }
    let status = status_of(pod);
    if ["phase", "containerStatuses"].iter().any(|field| pod["status"][field] != status[field])
        || holds(&pod["status"], &json!("Ready")) != holds(&status, &json!("Ready"))
    {
        // After a conflict, the newer pod arrives as an event of its own.
        let patch = json!({"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status});
        api.exchange("PATCH", &format!("{path}/status"), Some(&patch)).await?;
    }
    Ok(())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn holds(status: &Value, condition_type: &Value) -> bool {
    items(&status["conditions"]).any(|condition| condition["type"] == *condition_type && condition["status"] == "True")
}

fn status_of(pod: &Value) -> Value {
    let spec = &pod["spec"];
    let (phase, state) = phase_and_container_state(spec);
    let running = phase == "Running";
    let ready = running && items(&spec["readinessGates"]).all(|gate| holds(&pod["status"], &gate["conditionType"]));
    let mut conditions: Vec<_> =
        items(&pod["status"]["conditions"]).filter(|condition| condition["type"] != "Ready").cloned().collect();
    conditions
        .push(json!({"type": "Ready", "status": if ready { "True" } else { "False" }, "lastTransitionTime": STARTED}));
    let containers: Vec<_> = items(&spec["containers"])
        .map(|container| {
            json!({
                "name": container["name"], "image": container["image"], "imageID": "",
                "ready": running, "restartCount": 0, "state": state, "lastState": {},
            })
        })
        .collect();
    json!({"phase": phase, "conditions": conditions, "containerStatuses": containers})
}

fn phase_and_container_state(spec: &Value) -> (&'static str, Value) {
    let ended = |code: u8, reason: &str| json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": STARTED, "finishedAt": STARTED}});
    if items(&spec["containers"]).any(|container| container["image"] == NEVER_READY_IMAGE) {
        let message = format!("Back-off pulling image \"{NEVER_READY_IMAGE}\"");
        ("Pending", json!({"waiting": {"reason": "ImagePullBackOff", "message": message}}))
    } else if spec["restartPolicy"] == "Always" {
        ("Running", json!({"running": {"startedAt": STARTED}}))
    } else if items(&spec["containers"]).any(|container| items(&container["command"]).any(|word| word == "exit 1")) {
        ("Failed", ended(1, "Error"))
    } else {
        ("Succeeded", ended(0, "Completed"))
    }
}
