//! One test's share of a cluster, with its Terraform folder.

use std::{
    ops::Deref,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};

use crate::{Cli, Cluster, Endpoint, Kind, Output, Proxy, Running, Workspace, eventually, hcl, older_tools, tools};

/// A namespace, and a [`Workspace`] whose provider is configured and which has `local.namespace` and `local.image`.
///
/// Cluster-scoped objects must have the namespace's name in theirs, and be passed to [`Scenario::clean_up`] unless
/// [`Scenario::create`] made them.
pub struct Scenario {
    pub cluster: Arc<Cluster>,
    pub namespace: String,
    workspace: Workspace,
    leftovers: Mutex<Vec<Value>>,
}

impl Scenario {
    pub fn new(cli: Cli) -> Scenario {
        Scenario::on(Cluster::shared(), cli)
    }

    pub fn on(cluster: Arc<Cluster>, cli: Cli) -> Scenario {
        let namespace = format!("test-{:08x}", fastrand::u32(..));
        let scenario = Scenario { cluster, namespace, workspace: Workspace::new(cli), leftovers: Mutex::default() };
        scenario.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": scenario.namespace}}));
        let locals = json!({"locals": {"namespace": scenario.namespace, "image": tools::image()}});
        scenario.write("locals.tf.json", locals.to_string());
        scenario.require_providers(&[]);
        let kubeconfig = scenario.cluster.kubeconfig.display().to_string();
        scenario.provider(&format!("config_path = {}", hcl::string(&kubeconfig)));
        scenario
    }

    /// Sets the providers besides ours, by name in the tools' mirror: `kubernetes` and `kubectl`. Then run `init`.
    pub fn require_providers(&self, peers: &[&str]) {
        let mut providers = json!({"kube": {"source": tools::PROVIDER_SOURCE}});
        for peer in peers {
            providers[peer] = json!({"source": format!("registry.terraform.io/hashicorp/{peer}")});
        }
        self.write("versions.tf.json", json!({"terraform": {"required_providers": providers}}).to_string());
    }

    /// Replaces the body of the provider block.
    pub fn provider(&self, arguments: &str) {
        self.write("provider.tf", format!("provider \"kube\" {{\n{arguments}\n}}\n"));
    }

    /// Points the provider at an endpoint, through a kubeconfig file, with further provider arguments.
    pub fn connect(&self, endpoint: &Endpoint, arguments: &str) {
        let kubeconfig = self.write("kubeconfig", endpoint.kubeconfig().to_string());
        self.provider(&format!("config_path = {}\n{arguments}", hcl::string(&kubeconfig)));
    }

    /// Puts a new proxy between the provider and the cluster.
    pub fn proxy(&self) -> Proxy {
        let proxy = Proxy::start(&self.cluster.endpoint);
        self.connect(&proxy.endpoint, "");
        proxy
    }

    /// Runs kubectl in the namespace and the folder. The shell splits `arguments`, so quotes work.
    pub fn try_kubectl(&self, arguments: &str) -> Output {
        let kubectl = self.cluster.kubectl();
        let mut shell = std::process::Command::new("sh");
        shell.env_clear().envs(kubectl.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.current_dir(self.path("")).arg("-c").arg(format!(r#"exec "$0" "$@" {arguments}"#));
        shell.arg(kubectl.get_program()).args(kubectl.get_args()).args(["--namespace", &self.namespace]);
        Running::start(&mut shell).finish()
    }

    /// What a kubectl command prints. It must succeed.
    #[track_caller]
    pub fn kubectl(&self, arguments: &str) -> String {
        self.try_kubectl(arguments).succeeded().text
    }

    /// The API path of an object. A kind that was just defined is waited for.
    #[track_caller]
    pub fn api_path(&self, kind: Kind, name: &str) -> String {
        format!("{}/{name}", self.collection(kind))
    }

    #[track_caller]
    fn collection(&self, kind: Kind) -> String {
        let mut path = None;
        eventually(&format!("{kind:?} is served"), || {
            path = self.cluster.api.collection(kind, &self.namespace);
            path.is_some()
        });
        path.unwrap_or_default()
    }

    /// The id of an object, as a bundle lists it: `Kind.group/namespace/name`, less the parts that it does not have.
    #[track_caller]
    pub fn id(&self, object: &Value) -> String {
        let (kind, metadata) = (Kind::of(object), &object["metadata"]);
        let group = kind.0.split_once('/').map(|(group, _)| format!(".{group}")).unwrap_or_default();
        let namespace = metadata["namespace"].as_str().unwrap_or(&self.namespace);
        let place =
            if self.collection(kind).contains("/namespaces/") { format!("/{namespace}") } else { String::new() };
        format!("{}{group}{place}/{}", kind.1, metadata["name"].as_str().expect("the object has a name"))
    }

    /// The live object, if there is one.
    #[track_caller]
    pub fn find(&self, kind: Kind, name: &str) -> Option<Value> {
        let collection = self.cluster.api.collection(kind, &self.namespace)?;
        match self.cluster.api.request("GET", &format!("{collection}/{name}"), None) {
            (200, object) => Some(object),
            (404, _) => None,
            (_, refusal) => panic!("cannot read {kind:?} {name}: {refusal}"),
        }
    }

    #[track_caller]
    pub fn get(&self, kind: Kind, name: &str) -> Value {
        self.cluster.api.expect("GET", &self.api_path(kind, name), None)
    }

    #[track_caller]
    pub fn uid(&self, kind: Kind, name: &str) -> Value {
        self.get(kind, name)["metadata"]["uid"].take()
    }

    #[track_caller]
    pub fn list(&self, kind: Kind) -> Vec<Value> {
        let mut list = self.cluster.api.expect("GET", &self.collection(kind), None);
        serde_json::from_value(list["items"].take()).expect("a list has items")
    }

    /// Creates an object behind Terraform's back, as the manager `someone-else`.
    #[track_caller]
    pub fn create(&self, object: &Value) -> Value {
        older_tools::leave_out_if_unserved(&self.cluster.api, Kind::of(object));
        self.clean_up(object);
        let created = self.cluster.api.expect("POST", &self.collection(Kind::of(object)), Some(object));
        if created["kind"] == "CustomResourceDefinition" {
            self.await_served(&created["spec"]);
        }
        created
    }

    /// Waits until discovery lists each served version of a definition, which takes a busy server a moment.
    fn await_served(&self, definition: &Value) {
        let [group, kind] = [&definition["group"], &definition["names"]["kind"]].map(|it| it.as_str().unwrap());
        for version in definition["versions"].as_array().unwrap().iter().filter(|it| it["served"] == true) {
            let api_version = format!("{group}/{}", version["name"].as_str().unwrap());
            let is_served = || self.cluster.api.collection(Kind(&api_version, kind), &self.namespace).is_some();
            crate::eventually(&format!("{kind} is served as {api_version}"), is_served);
        }
    }

    /// Merges a patch into an object behind Terraform's back, as the manager `someone-else`.
    #[track_caller]
    pub fn patch(&self, kind: Kind, name: &str, patch: &Value) -> Value {
        self.cluster.api.expect("PATCH", &self.api_path(kind, name), Some(patch))
    }

    /// Asks for an object's deletion, and does not wait for it.
    #[track_caller]
    pub fn delete(&self, kind: Kind, name: &str) {
        self.cluster.api.expect("DELETE", &self.api_path(kind, name), None);
    }

    /// A new service account with these RBAC rules in the namespace, and no other rights.
    pub fn user_with(&self, name: &str, rules: &Value) -> Endpoint {
        let (rbac, metadata) = ("rbac.authorization.k8s.io/v1", json!({"name": name}));
        self.create(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
        self.create(&json!({"apiVersion": rbac, "kind": "Role", "metadata": metadata, "rules": rules}));
        self.create(&json!({
            "apiVersion": rbac, "kind": "RoleBinding", "metadata": metadata,
            "roleRef": {"kind": "Role", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": self.namespace}],
        }));
        let path = self.api_path(Kind("v1", "ServiceAccount"), &format!("{name}/token"));
        let issued = self.cluster.api.expect("POST", &path, Some(&json!({"spec": {}})));
        self.cluster.endpoint.with_token(issued["status"]["token"].as_str().expect("a token was issued"))
    }

    /// Has the object deleted when the scenario ends, if the cluster outlives the tests.
    pub fn clean_up(&self, object: &Value) {
        self.leftovers.lock().expect("no holder panics").push(object.clone());
    }
}

impl Deref for Scenario {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl Drop for Scenario {
    fn drop(&mut self) {
        // Deleting a namespace costs the server more than most scenarios do.
        if self.cluster.is_throw_away() {
            return;
        }
        let api = &self.cluster.api;
        for object in self.leftovers.get_mut().expect("no holder panics").iter().rev().take_while(|_| api.is_ready()) {
            let collection = api.collection(Kind::of(object), &self.namespace);
            if let (Some(collection), Some(name)) = (collection, object["metadata"]["name"].as_str()) {
                let _ = api.try_request("DELETE", &format!("{collection}/{name}"), None);
            }
        }
    }
}
