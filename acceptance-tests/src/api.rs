//! A small blocking client of the Kubernetes API. It shares no code with the provider, so it is a second opinion.

use std::{error::Error, sync::LazyLock, time::Duration};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{Request, Response, StatusCode, body::Incoming};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use rustls::{
    ClientConfig, RootCertStore,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, pem::PemObject},
};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::Endpoint;

pub(crate) type Failure = Box<dyn Error + Send + Sync>;
pub(crate) type HttpsClient = Client<HttpsConnector<HttpConnector>, Full<Bytes>>;

/// How often a request is sent again to a server that asks for patience.
const RETRIES: u32 = 30;

/// The runtime behind every client and stand-in server. Tests themselves are synchronous.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("threads can be started"));
    &RUNTIME
}

pub(crate) fn https_client(ca_certificate: &str) -> HttpsClient {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(ca_certificate.as_bytes()).flatten());
    let tls = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .expect("the defaults agree")
        .with_root_certificates(roots)
        .with_no_client_auth();
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_only().enable_http1().wrap_connector(tcp);
    Client::builder(TokioExecutor::new()).build(connector)
}

/// An `apiVersion` and a `kind`.
#[derive(Clone, Copy, Debug)]
pub struct Kind<'a>(pub &'a str, pub &'a str);

impl Kind<'_> {
    pub const CLAIM: Self = Kind("v1", "PersistentVolumeClaim");
    pub const CONFIG_MAP: Self = Kind("v1", "ConfigMap");
    pub const DEPLOYMENT: Self = Kind("apps/v1", "Deployment");
    pub const JOB: Self = Kind("batch/v1", "Job");
    pub const NAMESPACE: Self = Kind("v1", "Namespace");
    pub const POD: Self = Kind("v1", "Pod");
    pub const REPLICA_SET: Self = Kind("apps/v1", "ReplicaSet");
    pub const SECRET: Self = Kind("v1", "Secret");

    pub fn of(object: &Value) -> Kind<'_> {
        let text = |field: &str| object[field].as_str().unwrap_or_else(|| panic!("no {field} in {object}"));
        Kind(text("apiVersion"), text("kind"))
    }
}

#[derive(Clone)]
pub struct Api {
    client: HttpsClient,
    endpoint: Endpoint,
}

impl Api {
    pub fn new(endpoint: &Endpoint) -> Api {
        Api { client: https_client(&endpoint.ca_certificate), endpoint: endpoint.clone() }
    }

    /// The status and the body of the answer. `PATCH` takes a merge patch or a JSON patch. The manager is `someone-else`.
    #[track_caller]
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> (u16, Value) {
        match self.try_request(method, path, body) {
            Ok(answer) => answer,
            Err(error) => panic!("{method} {path}: {error:?}"),
        }
    }

    /// The body of an answer that must be a success.
    #[track_caller]
    pub fn expect(&self, method: &str, path: &str, body: Option<&Value>) -> Value {
        let (status, answer) = self.request(method, path, body);
        assert!(status < 300, "{method} {path}: {answer}");
        answer
    }

    /// The path of the collection of a kind, if the server knows it. Cluster-scoped kinds ignore `namespace`.
    pub fn collection(&self, Kind(api_version, kind): Kind, namespace: &str) -> Option<String> {
        let root = if api_version.contains('/') { "apis" } else { "api" };
        let (_, served) = self.request("GET", &format!("/{root}/{api_version}"), None);
        served["resources"].as_array()?.iter().filter(|resource| resource["kind"] == kind).find_map(|resource| {
            let plural = resource["name"].as_str().filter(|name| !name.contains('/'))?;
            let scope = if resource["namespaced"] == true { format!("/namespaces/{namespace}") } else { String::new() };
            Some(format!("/{root}/{api_version}{scope}/{plural}"))
        })
    }

    pub(crate) fn is_ready(&self) -> bool {
        matches!(self.try_request("GET", "/readyz", None), Ok((200, _)))
    }

    pub(crate) fn try_request(&self, method: &str, path: &str, body: Option<&Value>) -> Result<(u16, Value), Failure> {
        runtime().block_on(self.exchange(method, path, body))
    }

    pub(crate) async fn exchange(
        &self,
        method: &str,
        path: &str,
        body: Option<&Value>,
    ) -> Result<(u16, Value), Failure> {
        let response = self.send(method, path, body).await?;
        let status = response.status().as_u16();
        let bytes = response.into_body().collect().await?.to_bytes();
        Ok((status, serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into())))
    }

    /// Waits out a 429, which a server gives when it is busy, and while it fills the cache of a kind just defined.
    pub(crate) async fn send(
        &self,
        method: &str,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Response<Incoming>, Failure> {
        for _ in 0..RETRIES {
            let response = self.send_once(method, path, body).await?;
            let seconds = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
            match (response.status(), seconds) {
                (StatusCode::TOO_MANY_REQUESTS, Some(seconds)) => {
                    tokio::time::sleep(Duration::from_secs(seconds)).await
                }
                _ => return Ok(response),
            }
        }
        self.send_once(method, path, body).await
    }

    async fn send_once(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Response<Incoming>, Failure> {
        let content_type = match (method, body) {
            ("PATCH", Some(Value::Array(_))) => "application/json-patch+json",
            ("PATCH", _) => "application/merge-patch+json",
            _ => "application/json",
        };
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.endpoint.server))
            .header("authorization", format!("Bearer {}", self.endpoint.token))
            .header("user-agent", "someone-else")
            .header("content-type", content_type)
            .body(Full::from(body.map(Value::to_string).unwrap_or_default()))?;
        Ok(self.client.request(request).await?)
    }
}
