//! The cluster that scenarios run on.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, LazyLock},
};

use base64::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    Api, Authority, Identity, Running, control_plane::ControlPlane, eventually, kubelet::Kubelet, process::run_at_exit,
    tools,
};

/// An API server and one way in.
#[derive(Clone)]
pub struct Endpoint {
    pub server: String,
    /// In PEM.
    pub ca_certificate: String,
    pub token: String,
}

impl Endpoint {
    /// A kubeconfig whose cluster, user and context are all named `test`.
    pub fn kubeconfig(&self) -> Value {
        let authority = BASE64_STANDARD.encode(&self.ca_certificate);
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": self.server, "certificate-authority-data": authority}}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        })
    }

    pub fn with_token(&self, token: &str) -> Endpoint {
        Endpoint { token: token.to_owned(), ..self.clone() }
    }
}

pub struct Cluster {
    /// With an administrator's token.
    pub endpoint: Endpoint,
    pub api: Api,
    pub kubeconfig: PathBuf,
    own: Option<(Kubelet, ControlPlane)>,
    folder: TempDir,
}

impl Cluster {
    /// The cluster of `KUBE_TEST_KUBECONFIG` if that is set, and else [`Cluster::local`].
    pub fn shared() -> Arc<Cluster> {
        static SHARED: LazyLock<Arc<Cluster>> = LazyLock::new(|| match tools::path_from("KUBE_TEST_KUBECONFIG") {
            Some(kubeconfig) => Arc::new(Cluster::given(kubeconfig)),
            None => Cluster::local(),
        });
        SHARED.clone()
    }

    /// The control plane that the tests share, for those that need its feature gates or its certificate authority.
    pub fn local() -> Arc<Cluster> {
        static LOCAL: LazyLock<Arc<Cluster>> = LazyLock::new(Cluster::start);
        LOCAL.clone()
    }

    /// A new control plane, for a test that would disturb the others. It stops when dropped.
    pub fn start() -> Arc<Cluster> {
        let control_plane = ControlPlane::start();
        let endpoint = control_plane.endpoint.clone();
        let api = Api::new(&endpoint);
        eventually("the controllers run", || {
            api.request("GET", "/api/v1/namespaces/default/serviceaccounts/default", None).0 == 200
        });
        let folder = tools::temporary_folder();
        let kubeconfig = folder.path().join("kubeconfig");
        fs::write(&kubeconfig, endpoint.kubeconfig().to_string()).expect("the scratch folder is writable");
        let own = Some((Kubelet::start(&api), control_plane));
        Arc::new(Cluster { endpoint, api, kubeconfig, own, folder })
    }

    /// The harness speaks only with tokens, so it gets a service account for the length of the run.
    fn given(kubeconfig: PathBuf) -> Cluster {
        let folder = tools::temporary_folder();
        let command = |words: &str| {
            let mut command = kubectl(&kubeconfig, &folder);
            command.args(words.split(' '));
            command
        };
        let run = |words: &str| Running::start(&mut command(words)).finish().succeeded().text;
        let name = format!("kube-tests-{:08x}", fastrand::u32(..));
        run_at_exit(&command(&format!("delete --wait=false namespace/{name} clusterrolebinding/{name}")));
        run(&format!("create namespace {name}"));
        run(&format!("create serviceaccount harness --namespace={name}"));
        run(&format!("create clusterrolebinding {name} --clusterrole=cluster-admin --serviceaccount={name}:harness"));
        let view = |field: &str| run(&format!("config view --minify --flatten -o jsonpath={{..cluster.{field}}}"));
        let authority = BASE64_STANDARD.decode(view("certificate-authority-data")).expect("the CA is in base64");
        let endpoint = Endpoint {
            server: view("server"),
            ca_certificate: String::from_utf8(authority).expect("the CA is in PEM"),
            token: run(&format!("create token harness --namespace={name} --duration=6h")).trim().to_owned(),
        };
        Cluster { api: Api::new(&endpoint), endpoint, kubeconfig, own: None, folder }
    }

    /// Whether the cluster ends with the tests, so that nothing in it needs cleaning up.
    pub fn is_throw_away(&self) -> bool {
        self.own.is_some()
    }

    /// kubectl, as an administrator.
    pub fn kubectl(&self) -> Command {
        kubectl(&self.kubeconfig, &self.folder)
    }

    /// The authority of the server's and the clients' certificates.
    pub fn authority(&self) -> &Authority {
        &self.control_plane().authority
    }

    pub fn client_certificate(&self, user: &str, group: &str) -> Identity {
        self.control_plane().authority.client(user, group)
    }

    /// Kills the API server, and returns once its successor is ready. Only for a cluster from [`Cluster::start`].
    pub fn restart_api_server(&self) {
        self.control_plane().restart_api_server();
    }

    fn control_plane(&self) -> &ControlPlane {
        &self.own.as_ref().expect("this needs Cluster::local or Cluster::start").1
    }
}

fn kubectl(kubeconfig: &Path, folder: &TempDir) -> Command {
    let mut command = tools::command("kubectl");
    command.arg("--kubeconfig").arg(kubeconfig).arg("--cache-dir").arg(folder.path().join("cache"));
    command
}
