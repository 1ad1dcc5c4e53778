//! Random valid Deployments, Secrets and ConfigMaps. Each choice has a gene of its own, so that a mutation is a small edit.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::objects::merged;

pub struct Genes(Vec<u32>);

impl Genes {
    pub fn random(rng: &mut Rng) -> Genes {
        Genes((0..200).map(|_| rng.u32(..)).collect())
    }

    pub fn mutate(&mut self, rng: &mut Rng) {
        let rarity = rng.u8(2..20);
        for gene in &mut self.0 {
            if rng.u8(..rarity) == 0 {
                *gene = rng.u32(..);
            }
        }
    }

    pub fn express(&self, kind: &str, name: &str) -> Value {
        let mut choices = Choices(self.0.iter());
        let content = match kind {
            "Secret" => choices.secret(),
            "ConfigMap" => choices.config_map(),
            _ => choices.deployment(),
        };
        let metadata = json!({"name": name, "labels": choices.labels(), "annotations": choices.annotations()});
        without_nulls(merged(content, json!({"kind": kind, "metadata": metadata})))
    }
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().filter(|item| !item.is_null()).map(without_nulls).collect(),
        Value::Object(fields) => {
            let fields = fields.into_iter().filter(|(_, value)| !value.is_null());
            fields.map(|(name, value)| (name, without_nulls(value))).collect()
        }
        scalar => scalar,
    }
}

/// Every call takes one gene, whatever was chosen before.
struct Choices<'a>(std::slice::Iter<'a, u32>);

impl Choices<'_> {
    fn one_of(&mut self, options: Value) -> Value {
        let gene = *self.0.next().expect("there are enough genes") as usize;
        options[gene % options.as_array().expect("options are a list").len()].clone()
    }

    /// Null half of the time.
    fn maybe(&mut self, options: Value) -> Value {
        let options = options.as_array().expect("options are a list").iter();
        self.one_of(options.flat_map(|option| [option.clone(), Value::Null]).collect())
    }

    fn maybe_this(&mut self, value: Value) -> Value {
        self.maybe(json!([value]))
    }

    fn text(&mut self) -> Value {
        self.one_of(json!([
            "CANARY-one",
            "CANARY-two",
            "",
            "yes",
            "0644",
            "1e3",
            "a\nb \n",
            "é \"${x}\" \\",
            "{\"a\": 1}"
        ]))
    }

    fn maybe_text(&mut self) -> Value {
        let text = self.text();
        self.maybe_this(text)
    }

    fn labels(&mut self) -> Value {
        let labels =
            json!({"tier": self.maybe(json!(["gold", "tin", ""])), "zoo.example/team": self.maybe(json!(["1", "no"]))});
        self.maybe_this(labels)
    }

    fn annotations(&mut self) -> Value {
        let annotations = json!({"note": self.maybe_text(), "zoo.example/a.b": self.maybe_text()});
        self.maybe_this(annotations)
    }

    fn secret(&mut self) -> Value {
        let mut secret =
            json!({"apiVersion": "v1", "type": self.one_of(json!([null, null, null, "Opaque", "zoo.example/key"]))});
        for key in ["pin", "tls.key", ".hidden", "UPPER_CASE", "0"] {
            let encoded = self.one_of(json!(["Q0FOQVJZLW9uZQ==", "/wD+", "", "ZcyB"]));
            let entry = json!([{"stringData": {key: self.text()}}, {"data": {key: encoded}}, {}]);
            secret = merged(secret, self.one_of(entry));
        }
        secret
    }

    fn config_map(&mut self) -> Value {
        let data = json!({"level": self.text(), "app.conf": self.maybe_text(), "0": self.maybe_text()});
        let binary = self.maybe(json!([{"blob": "/wD+"}, {"blob": "AA=="}]));
        json!({"apiVersion": "v1", "data": data, "binaryData": binary, "immutable": self.one_of(json!([null, null, true]))})
    }

    fn deployment(&mut self) -> Value {
        let rolling =
            json!({"maxSurge": self.maybe(json!([1, "50%"])), "maxUnavailable": self.maybe(json!([0, "10%"]))});
        let strategies = json!([{"type": "Recreate"}, {"type": "RollingUpdate"}, {"rollingUpdate": rolling}]);
        json!({"apiVersion": "apps/v1", "spec": {
            // Pods would only cost time. Cases cover dropping the count, which on purpose differs from a fresh object.
            "replicas": 0,
            "minReadySeconds": self.maybe(json!([0, 5])),
            "revisionHistoryLimit": self.maybe(json!([0, 3])),
            "paused": self.maybe(json!([true, false])),
            "strategy": self.maybe(strategies),
            "selector": {"matchLabels": {"app": "web"}},
            "template": {
                "metadata": {"labels": {"app": "web", "round": self.maybe(json!(["1", "2"]))}, "annotations": self.annotations()},
                "spec": self.pod(),
            },
        }})
    }

    fn pod(&mut self) -> Value {
        let (main, sidecar) = (self.container("main"), self.container("sidecar"));
        let term = json!({"matchExpressions": [{"key": "zone", "operator": "In", "values": self.one_of(json!([["a"], ["a", "b"]]))}]});
        let tolerations = json!([
            self.maybe(json!([{"key": "spot", "operator": "Exists"}, {"key": "spot", "value": "yes"}])),
            self.maybe(json!([{"key": "gone", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}])),
        ]);
        let security = json!({"runAsUser": self.maybe(json!([0, 1000])), "fsGroup": self.maybe(json!([2000]))});
        let extra_volume = self.volume("extra");
        json!({
            "containers": self.one_of(json!([[main], [main, sidecar], [sidecar, main]])),
            "initContainers": self.maybe(json!([[], [{"name": "prepare", "image": "registry.invalid/prepare:1"}]])),
            "volumes": [self.volume("files"), self.maybe_this(extra_volume)],
            "serviceAccountName": self.maybe(json!(["robot", "other"])),
            "automountServiceAccountToken": self.maybe(json!([true, false])),
            "terminationGracePeriodSeconds": self.maybe(json!([0, 30, 45])),
            "nodeSelector": self.maybe(json!([{}, {"disk": "fast"}, {"disk": "slow", "zone": "a"}])),
            "imagePullSecrets": self.maybe(json!([[{"name": "one"}], [{"name": "two"}, {"name": "one"}]])),
            "tolerations": self.maybe_this(tolerations),
            "securityContext": self.maybe_this(security),
            "affinity": self.maybe_this(json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}})),
        })
    }

    fn container(&mut self, name: &str) -> Value {
        let mut variables = ["A", "B", "C"].map(|name| self.variable(name));
        variables.rotate_left(self.one_of(json!([0, 0, 1, 2])).as_u64().unwrap() as usize);
        let resources = json!({
            "requests": self.maybe(json!([{"cpu": "0.1"}, {"cpu": "100m", "memory": "1000000"}])),
            "limits": self.maybe(json!([{"cpu": "2000m"}, {"memory": "1.5Gi"}])),
        });
        let ports = json!([
            self.maybe(json!([{"containerPort": 80}, {"containerPort": 80, "name": "web", "protocol": "TCP"}])),
            self.maybe(json!([{"containerPort": 80, "protocol": "UDP"}, {"containerPort": 81}])),
        ]);
        let mount = json!({"name": "files", "mountPath": self.one_of(json!(["/a", "/b"])), "readOnly": self.maybe(json!([true, false]))});
        let arguments = json!([[], ["serve"], ["serve", self.text()]]);
        json!({
            "name": name,
            "image": self.one_of(json!(["registry.invalid/web:1", "registry.invalid/web:2", "registry.invalid/web:latest"])),
            "imagePullPolicy": self.maybe(json!(["Always", "Never"])),
            "args": self.maybe(arguments),
            "env": variables,
            "envFrom": self.maybe(json!([[{"secretRef": {"name": "keys"}}], [{"configMapRef": {"name": "settings", "optional": false}}]])),
            "ports": ports,
            "resources": self.maybe_this(resources),
            "volumeMounts": self.maybe_this(json!([mount])),
            "readinessProbe": self.probe(),
            "securityContext": self.maybe(json!([{"runAsNonRoot": false}, {"capabilities": {"drop": ["ALL"]}}])),
        })
    }

    fn variable(&mut self, name: &str) -> Value {
        let options = json!([
            null,
            {"name": name, "value": self.text()},
            {"name": name, "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
            {"name": name, "valueFrom": {"secretKeyRef": {"name": "keys", "key": "pin"}}},
        ]);
        self.one_of(options)
    }

    fn probe(&mut self) -> Value {
        let port = self.one_of(json!([80, "web"]));
        let handlers = json!([{"httpGet": {"port": port, "path": "/ready"}}, {"tcpSocket": {"port": port}}, {"exec": {"command": ["true"]}}]);
        let probe = merged(self.one_of(handlers), json!({"periodSeconds": self.maybe(json!([5, 10]))}));
        self.maybe_this(probe)
    }

    fn volume(&mut self, name: &str) -> Value {
        let mode = self.maybe(json!([0o400, 0o644]));
        let sources = json!([
            {"secret": {"name": "keys", "optional": self.maybe(json!([true, false]))}},
            self.maybe_this(json!({"configMap": {"name": "settings", "items": [{"key": "level", "path": "level", "mode": mode}]}})),
            self.maybe(json!([{"serviceAccountToken": {"path": "token"}}])),
        ]);
        let types = json!([
            {},
            {"emptyDir": {"sizeLimit": self.maybe(json!(["1024Mi"]))}},
            {"secret": {"secretName": "keys", "defaultMode": mode}},
            {"configMap": {"name": "settings"}},
            {"projected": {"sources": sources}},
        ]);
        merged(self.one_of(types), json!({"name": name}))
    }
}
