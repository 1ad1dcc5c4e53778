//! Keeps a client with valid credentials. Runs exec plugins itself: once, off Terraform's stdin, and unquoted in errors.

use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use k8s_openapi::jiff::Timestamp;
use kube::client::ConfigExt;
use kube::config::ExecConfig;
use serde::Deserialize;
use tokio::sync::Mutex;
use tower::{BoxError, ServiceBuilder};

use super::ApiError;

const TOKEN_FILE_LIFETIME: Duration = Duration::from_secs(60);
/// Long enough for a login in a browser.
const PLUGIN_TIMEOUT: Duration = Duration::from_secs(120);
/// A plugin that has just failed is not run again for each resource.
const FAILURE_LIFETIME: Duration = Duration::from_secs(10);

pub struct Credentials {
    config: kube::Config,
    current: Mutex<Option<Issued>>,
}

struct Issued {
    client: Result<Arc<kube::Client>, ApiError>,
    expires: Option<SystemTime>,
}

#[derive(Deserialize)]
struct PluginOutput {
    status: PluginStatus,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PluginStatus {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<String>,
}

impl Credentials {
    pub fn new(mut config: kube::Config) -> Self {
        config.default_retry = false;
        Self { config, current: Mutex::default() }
    }

    pub fn server(&self) -> String {
        let url = &self.config.cluster_url;
        format!("{}{}", url.host().unwrap_or_default(), url.port().map(|port| format!(":{port}")).unwrap_or_default())
    }

    pub fn can_renew(&self) -> bool {
        self.config.auth_info.token_file.is_some() || self.config.auth_info.exec.is_some()
    }

    /// A client other than `rejected`, which the server has just answered with 401.
    pub async fn client(&self, rejected: Option<&Arc<kube::Client>>) -> Result<Arc<kube::Client>, ApiError> {
        let mut current = self.current.lock().await;
        let is_good = |issued: &&Issued| {
            let is_rejected =
                issued.client.as_ref().ok().zip(rejected).is_some_and(|(ours, theirs)| Arc::ptr_eq(ours, theirs));
            !is_rejected && issued.expires.is_none_or(|at| SystemTime::now() < at)
        };
        if let Some(issued) = current.as_ref().filter(is_good) {
            return issued.client.clone();
        }
        let failed = |reason| Issued {
            client: Err(ApiError::Credentials(reason)),
            expires: Some(SystemTime::now() + FAILURE_LIFETIME),
        };
        current.insert(self.issue().await.unwrap_or_else(failed)).client.clone()
    }

    async fn issue(&self) -> Result<Issued, String> {
        let mut config = self.config.clone();
        let user = &mut config.auth_info;
        let mut expires = None;
        let plugin = user.exec.take().filter(|_| user.token.is_none());
        if let Some(path) = user.token_file.take() {
            let token = std::fs::read_to_string(&path)
                .map_err(|error| format!("the token file {path} cannot be read: {error}"))?;
            user.token = Some(token.trim_start_matches('\u{feff}').trim().into());
            expires = Some(SystemTime::now() + TOKEN_FILE_LIFETIME);
        } else if let Some(plugin) = plugin {
            let issued = run(&plugin).await?;
            user.token = issued.token.map(Into::into);
            if let Some((certificate, key)) = issued.client_certificate_data.zip(issued.client_key_data) {
                user.client_certificate_data = Some(STANDARD.encode(certificate));
                user.client_key_data = Some(STANDARD.encode(key).into());
            }
            expires = issued.expiration_timestamp.and_then(|at| at.parse::<Timestamp>().ok()).map(SystemTime::from);
        }
        let client = connect(config).map_err(|error| describe(&error))?;
        Ok(Issued { client: Ok(Arc::new(client)), expires })
    }
}

/// kube's own client leaves Nagle's algorithm on, which holds each connection's first request back for 40 ms.
fn connect(config: kube::Config) -> Result<kube::Client, kube::Error> {
    if config.proxy_url.is_some() {
        return config.try_into();
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let http = Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build(config.rustls_https_connector_with_connector(tcp)?);
    let layers = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?);
    Ok(kube::Client::new(layers.map_err(BoxError::from).service(http), "default"))
}

/// An error with its causes. Those of an auth provider are left out, since they quote its output.
pub fn describe(error: &kube::Error) -> String {
    if matches!(error, kube::Error::Auth(_)) {
        return "the token is not usable, or the kubeconfig's auth provider gave none".to_owned();
    }
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

async fn run(plugin: &ExecConfig) -> Result<PluginStatus, String> {
    let program = plugin.command.as_deref().unwrap_or_default();
    log::debug!("running the exec plugin {program}");
    let request = serde_json::json!({
        "apiVersion": plugin.api_version,
        "kind": "ExecCredential",
        "spec": { "interactive": false, "cluster": plugin.cluster },
    });
    let variables = plugin.env.iter().flatten().filter_map(|pair| pair.get("name").zip(pair.get("value")));
    let mut command = tokio::process::Command::new(program);
    command.args(plugin.args.iter().flatten()).envs(variables).env("KUBERNETES_EXEC_INFO", request.to_string());
    let output = tokio::time::timeout(PLUGIN_TIMEOUT, command.stdin(Stdio::null()).kill_on_drop(true).output()).await;
    let fault = match output {
        Err(_) => format!("did not finish in {} seconds", PLUGIN_TIMEOUT.as_secs()),
        Ok(Err(error)) => format!("cannot be started: {error}. {}", plugin.install_hint.as_deref().unwrap_or_default()),
        Ok(Ok(output)) if !output.status.success() => format!("failed with {}", output.status),
        Ok(Ok(output)) => match serde_json::from_slice::<PluginOutput>(&output.stdout) {
            Ok(PluginOutput { status }) if status.token.is_some() || status.client_key_data.is_some() => {
                return Ok(status);
            }
            _ => "did not print an ExecCredential with a token or a certificate".to_owned(),
        },
    };
    Err(format!("the exec plugin {program} {}; run it by hand to see its output", fault.trim_end_matches([' ', '.'])))
}
