//! The objects that every contender is given.

use std::{fs, path::Path};

use serde_json::{Value, json};

pub const NAMESPACE: &str = "default";
/// The annotation whose value a "change" changes.
pub const EDITION: &str = "example.com/edition";
pub const IMAGE: &str = "registry.invalid/workload:1";

pub struct Object {
    pub value: Value,
    /// In YAML, as first applied.
    pub text: String,
}

impl Object {
    fn new(mut value: Value) -> Object {
        value["metadata"]["annotations"][EDITION] = "first-edition".into();
        Object { text: serde_saphyr::to_string(&value).expect("JSON can be written as YAML"), value }
    }

    pub fn changed_text(&self) -> String {
        self.text.replace("first-edition", "second-edition")
    }

    pub fn is_definition(&self) -> bool {
        self.value["kind"] == "CustomResourceDefinition"
    }

    /// Whether other objects may need this one to exist.
    pub fn goes_first(&self) -> bool {
        self.is_definition() || self.value["kind"] == "Namespace"
    }

    /// The text at a JSON pointer; empty if there is none.
    pub fn field(&self, pointer: &str) -> &str {
        self.value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }
}

fn generate(count: u32, api_version: &str, kind: &str, body: impl Fn(&str) -> Value) -> Vec<Object> {
    let one = |index| {
        let name = format!("bench-{index}");
        let mut object = body(&name);
        object["apiVersion"] = api_version.into();
        object["kind"] = kind.into();
        object["metadata"] = json!({"name": name, "namespace": NAMESPACE, "labels": {"app": name}});
        Object::new(object)
    };
    (0..count).map(one).collect()
}

pub fn config_maps(count: u32) -> Vec<Object> {
    generate(count, "v1", "ConfigMap", |name| json!({"data": {"host": name, "level": "info", "port": "8080"}}))
}

/// The same objects as `contender::secret_body` describes.
pub fn secrets(count: u32) -> Vec<Object> {
    generate(count, "v1", "Secret", |name| json!({"stringData": {"user": name, "password": format!("{name}-word")}}))
}

/// The same objects as `contender::deployment_body` describes. Without replicas, so that no pod takes CPU time.
pub fn deployments(count: u32) -> Vec<Object> {
    generate(count, "apps/v1", "Deployment", |name| {
        let container = json!({
            "name": "main",
            "image": IMAGE,
            "ports": [{"containerPort": 8080}],
            "env": [{"name": "NAME", "value": name}, {"name": "LEVEL", "value": "info"}],
            "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}},
            "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}},
            "volumeMounts": [{"name": "settings", "mountPath": "/settings"}],
        });
        let pod = json!({"containers": [container], "volumes": [{"name": "settings", "configMap": {"name": name}}]});
        json!({"spec": {
            "replicas": 0,
            "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": {"app": name}}, "spec": pod},
        }})
    })
}

/// Every object in the manifests under `path`, with lists unpacked, since kubectl_manifest takes one at a time.
pub fn read(path: &Path) -> Vec<Object> {
    let fail = |error: &dyn std::fmt::Display| -> ! { panic!("cannot read {}: {error}", path.display()) };
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap_or_else(|error| fail(&error));
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap_or_else(|error| fail(&error)).path()).collect();
        paths.sort();
        return paths.iter().flat_map(|path| read(path)).collect();
    }
    if !path.extension().is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension == *known)) {
        return Vec::new();
    }
    let text = fs::read_to_string(path).unwrap_or_else(|error| fail(&error));
    let documents: Vec<Value> = serde_saphyr::from_multiple(&text).unwrap_or_else(|error| fail(&error));
    let unpack = |document: Value| document["items"].as_array().cloned().unwrap_or_else(|| vec![document]);
    documents.into_iter().flat_map(unpack).filter(Value::is_object).map(Object::new).collect()
}
