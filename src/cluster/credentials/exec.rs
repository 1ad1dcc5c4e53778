//! Runs exec plugins: off Terraform's stdin, and with their output in no error or log.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, SystemTime};

use base64::prelude::*;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use super::{Proof, command_line};
use crate::cluster::connect::Identity;
use crate::cluster::kubeconfig::{Cluster, Pem, Plugin};
use crate::object::Json;

/// Long enough for a login in a browser.
const TIMEOUT: Duration = Duration::from_secs(120);
/// How long after the plugin's end its output is still read, if a child of it keeps the pipe open.
const LINGER: Duration = Duration::from_millis(250);
const MAX_OUTPUT_BYTES: u64 = 16 << 20;
/// The extension of a cluster that holds settings for the plugin.
const EXTENSION: &str = "client.authentication.k8s.io/exec";

pub struct Exec {
    plugin: Plugin,
    /// The value of `KUBERNETES_EXEC_INFO`.
    request: String,
}

#[derive(Deserialize)]
struct ExecCredential {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<String>,
}

impl Exec {
    pub fn new(plugin: Plugin, cluster: &Cluster) -> Result<Self, String> {
        if plugin.command.as_os_str().is_empty() {
            return Err("The exec plugin has no command. Set one".into());
        }
        let mut spec = json!({"interactive": false});
        if plugin.provide_cluster_info {
            spec["cluster"] = cluster_info(cluster)?;
        }
        let request = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}).to_string();
        Ok(Self { plugin, request })
    }

    pub(super) async fn prove(&self) -> Result<Proof, String> {
        let program = self.plugin.command.display();
        log::debug!("running the exec plugin {program}");
        let fault = match tokio::time::timeout(TIMEOUT, self.run()).await {
            Err(_) => format!("did not finish in {} seconds", TIMEOUT.as_secs()),
            Ok(Err(error)) => {
                let hint = self.plugin.install_hint.as_deref().unwrap_or_default();
                format!("cannot be started: {error}. {}", hint.replace(|it: char| it.is_control() && it != '\n', " "))
            }
            Ok(Ok((status, _))) if !status.success() => format!("failed with {status}"),
            Ok(Ok((_, output))) => match read_credential(&output) {
                Ok(proof) => return Ok(proof),
                Err(reason) => format!("gave no usable ExecCredential: {reason}"),
            },
        };
        let fault = fault.trim_end_matches([' ', '.', '\n']);
        let line = command_line::for_shell(&self.plugin);
        let fill_in = if line.contains(command_line::HIDDEN) { ", with the hidden values put back" } else { "" };
        // Terraform does not wrap a line that is indented.
        Err(format!(
            "the exec plugin {program} {fault}. To see why, run it by hand{fill_in}:\n\n  {line}\n\n\
             Its output is not shown here, since it may hold credentials"
        ))
    }

    /// Returns when the plugin has ended, whatever it leaves running, such as a browser or `ssh -f`.
    async fn run(&self) -> io::Result<(ExitStatus, Vec<u8>)> {
        // Unlike the standard library, this knows `PATHEXT`, so that on Windows `aws` finds `aws.cmd`.
        let program = which::which(&self.plugin.command).unwrap_or_else(|_| self.plugin.command.clone());
        let mut child = Command::new(program)
            .args(&self.plugin.args)
            .envs(self.plugin.env.iter().map(|variable| (&variable.name, &variable.value)))
            .env("KUBERNETES_EXEC_INFO", &self.request)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        let mut stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?.take(MAX_OUTPUT_BYTES);
        let mut output = Vec::new();
        let ended = async {
            let _ = child.wait().await;
            tokio::time::sleep(LINGER).await;
        };
        tokio::select! {
            biased;
            read = stdout.read_to_end(&mut output) => drop(read?),
            () = ended => {}
        }
        drop(stdout);
        Ok((child.wait().await?, output))
    }
}

/// The cluster as `provideClusterInfo` passes it on.
fn cluster_info(cluster: &Cluster) -> Result<Json, String> {
    let (file, data) = (cluster.certificate_authority.as_deref(), cluster.certificate_authority_data.as_deref());
    let authority = Pem::new("certificate-authority", file, data)?.map(|pem| pem.read()).transpose()?;
    let config = cluster.extensions.iter().find(|extension| extension.name == EXTENSION);
    let optional = [
        ("tls-server-name", json!(cluster.tls_server_name)),
        ("insecure-skip-tls-verify", json!(cluster.insecure_skip_tls_verify)),
        ("certificate-authority-data", json!(authority.map(|pem| BASE64_STANDARD.encode(pem)))),
        ("proxy-url", json!(cluster.proxy_url)),
        ("disable-compression", json!(cluster.disable_compression)),
    ];
    let given = optional.into_iter().filter(|(_, value)| !value.is_null() && value != false);
    let always = [("server", json!(cluster.server)), ("config", json!(config.map(|it| &it.extension)))];
    Ok(given.chain(always).collect())
}

fn read_credential(output: &[u8]) -> Result<Proof, String> {
    // Like kubectl, this takes YAML as well as JSON.
    let documents = crate::object::yaml::parse(&String::from_utf8_lossy(output)).unwrap_or_default();
    let credential = documents.into_iter().next().and_then(|(_, document)| serde_json::from_value(document).ok());
    let ExecCredential { status } = credential.ok_or("its output is not JSON with a status")?;
    let [token, certificate, key] = [status.token, status.client_certificate_data, status.client_key_data]
        .map(|field| field.filter(|text| !text.is_empty()));
    let identity = match (certificate, key) {
        (Some(certificate), Some(key)) => Some(Identity::from_pem(certificate.as_bytes(), key.as_bytes())?),
        (None, None) if token.is_some() => None,
        _ => return Err("it needs a token, or both a certificate and a key".into()),
    };
    // Go writes a time that was never set as the year 1.
    let expires = status.expiration_timestamp.and_then(|at| at.parse::<Timestamp>().ok());
    let expires = expires.filter(|at| *at >= Timestamp::UNIX_EPOCH).map(SystemTime::from);
    let proof = token.map(|token| Proof::bearer(&token, None)).transpose()?.unwrap_or_default();
    Ok(Proof { identity, expires, ..proof })
}
