//! One kubeconfig and environment, which the provider and a reference client each use to ask for the server's version.

use acceptance_tests::{Authority, Cli, Endpoint, Identity, Output, Running, Suite, Workspace, tools};
use base64::prelude::*;
use serde_json::Value;

use super::stand_ins::{Issuer, Log, Tls, start_api_server, start_forward_proxy};

/// In a folder of its own, so that paths relative to it differ from those relative to Terraform's.
pub const KUBECONFIG: &str = "kube/config";
/// Where an exec plugin may leave its `KUBERNETES_EXEC_INFO`.
pub const PLUGIN_LOG: &str = "plugin.json";
pub const TOKEN: &str = "authorization=Bearer CANARY-token";

/// What should come of a case. Unless it `Differs`, the stand-ins must see the same from both clients.
#[derive(Clone, Copy)]
pub enum Expect {
    /// Both connect, and the stand-ins' log holds this.
    Connects(&'static str),
    /// Both fail, and the provider's error holds this.
    Fails(&'static str),
    /// On purpose, and listed in the manual: the log holds the text for a client that connects, and none means it fails.
    Differs { theirs: Option<&'static str>, ours: Option<&'static str> },
}

pub type Case = (&'static str, Expect, fn(&mut Rig));

pub struct Rig {
    pub workspace: Workspace,
    pub authority: Authority,
    pub log: Log,
    /// The URL of the API server.
    pub server: String,
    /// Written before each client runs. It starts with the server, its authority and a token.
    pub kubeconfig: Value,
    /// Turns the kubeconfig into the file's bytes.
    pub save_as: fn(&Value) -> Vec<u8>,
    /// The body of the provider block.
    pub arguments: String,
    pub issuer: Option<Issuer>,
}

/// Adds a test for each case, in which `reference` runs the client to agree with.
pub fn register(suite: &mut Suite, group: &str, cases: &[Case], reference: fn(&Rig) -> Output) {
    for &(name, expect, arrange) in cases {
        suite.rotate(&format!("connection::{group}::{name}"), &Cli::BOTH, move |cli| {
            let mut rig = Rig::new(cli);
            arrange(&mut rig);
            rig.compare(expect, reference);
        });
    }
}

pub fn base64(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

impl Rig {
    pub fn new(cli: Cli) -> Rig {
        let (workspace, authority, log) = (Workspace::new(cli), Authority::generate(), Log::default());
        let server = start_api_server("server", Tls::showing(&authority.server()), &log);
        let endpoint =
            Endpoint { server: server.clone(), ca_certificate: authority.certificate(), token: "CANARY-token".into() };
        workspace.env("KUBECONFIG", &workspace.path(KUBECONFIG).display().to_string());
        let (kubeconfig, save_as) = (endpoint.kubeconfig(), |it: &Value| serde_saphyr::to_string(it).unwrap().into());
        Rig { workspace, authority, log, server, kubeconfig, save_as, arguments: String::new(), issuer: None }
    }

    pub fn env(&self, name: &str, value: &str) {
        self.workspace.env(name, value);
    }

    pub fn cluster(&mut self) -> &mut Value {
        &mut self.kubeconfig["clusters"][0]["cluster"]
    }

    pub fn user(&mut self) -> &mut Value {
        &mut self.kubeconfig["users"][0]["user"]
    }

    /// Puts a server that speaks like this in the first one's place.
    pub fn serve(&mut self, tls: Tls) {
        self.server = start_api_server("server", tls, &self.log);
        self.cluster()["server"] = self.server.clone().into();
    }

    pub fn show(&mut self, identity: &Identity) {
        self.serve(Tls::showing(identity));
    }

    pub fn trust(&mut self, pem: &str) {
        self.cluster()["certificate-authority-data"] = base64(pem).into();
    }

    /// Gives the user a client certificate, beside what it has.
    pub fn identify(&mut self, identity: &Identity) {
        self.user()["client-certificate-data"] = base64(&identity.certificate).into();
        self.user()["client-key-data"] = base64(&identity.key).into();
    }

    /// Starts a proxy that leads to the server, and returns its host and port.
    pub fn proxy(&self, name: &'static str) -> String {
        start_forward_proxy(name, Tls::NONE, &self.server, &self.log)
    }

    pub fn save_kubeconfig(&self) {
        self.workspace.write(KUBECONFIG, (self.save_as)(&self.kubeconfig));
    }

    /// Writes a configuration that reads the server's version through the provider from `source`.
    pub fn configure(&self, provider: &str, source: &str) {
        self.workspace.configure(&format!(
            "terraform {{\nrequired_providers {{\n{provider} = {{ source = \"{source}\" }}\n}}\n}}\n\
             provider \"{provider}\" {{\n{}\n}}\ndata \"{provider}_server_version\" \"it\" {{}}\n",
            self.arguments
        ));
    }

    pub fn run_provider(&self) -> Output {
        self.configure("kube", tools::PROVIDER_SOURCE);
        self.workspace.run(&["plan"])
    }

    /// Runs kubectl in Terraform's folder and environment.
    pub fn run_kubectl(&self) -> Output {
        let (terraform, mut kubectl) = (self.workspace.command(&[]), tools::command("kubectl"));
        kubectl.envs(terraform.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Running::start(kubectl.current_dir(self.workspace.path("")).arg("version")).finish()
    }

    fn compare(&self, expect: Expect, reference: fn(&Rig) -> Output) {
        let [(theirs, their_log), (ours, our_log)] = [reference, Rig::run_provider].map(|client| {
            self.save_kubeconfig();
            self.issuer.iter().for_each(Issuer::reset);
            self.workspace.write(PLUGIN_LOG, "");
            let output = client(self);
            (output, format!("seen: {}{}{}", self.log.take(), self.saved_tokens(), self.plugin_log()))
        });
        let check = |output: &Output, log: &str, seen: Option<&str>| {
            assert_eq!(output.code == Some(0), seen.is_some(), "{output}\n{log}");
            assert!(log.contains(seen.unwrap_or_default()), "expected {seen:?} in {log:?} after {output}");
        };
        let (their_sight, our_sight) = match expect {
            Expect::Connects(seen) => (Some(seen), Some(seen)),
            Expect::Fails(_) => (None, None),
            Expect::Differs { theirs, ours } => (theirs, ours),
        };
        check(&theirs, &their_log, their_sight);
        check(&ours, &our_log, our_sight);
        if let Expect::Fails(words) = expect {
            ours.errors().says(words);
        }
        let should_agree = !matches!(expect, Expect::Differs { .. });
        assert_eq!(our_log == their_log, should_agree, "ours:\n{our_log}\ntheirs:\n{their_log}");
    }

    /// With its fields in order.
    fn plugin_log(&self) -> String {
        serde_json::from_str(&self.workspace.read(PLUGIN_LOG))
            .map(|it: Value| format!("\nplugin: {it}"))
            .unwrap_or_default()
    }

    /// The auth provider's settings as the file has them now.
    fn saved_tokens(&self) -> String {
        let saved = self.issuer.as_ref().map(|_| serde_saphyr::from_str(&self.workspace.read(KUBECONFIG)).unwrap());
        saved.map(|file: Value| format!("\nsaved: {}", file["users"][0]["user"])).unwrap_or_default()
    }
}
