//! Reaches an HTTP server as kubectl does: through the same proxies, and trusting the same certificates.

mod address;
mod dial;
mod proxy;
mod relaxed;
mod tls;
mod trust;

use std::error::Error;

use bytes::Bytes;
use http::{HeaderMap, Request, Response, header};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};

pub use address::{Address, basic_authorization};
use dial::Dialer;
pub use proxy::{Proxy, ProxyVariables};
pub use tls::Identity;
pub use trust::{Authorities, Trust};

/// A server, and the way to it.
#[derive(Clone)]
pub struct Server {
    pub address: Address,
    pub trust: Trust,
    /// The name that its certificate must hold, in place of the host's.
    pub tls_name: Option<String>,
    pub proxy: Option<Proxy>,
}

/// Why a request got no reply. The text holds no credential.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// Trying again would meet the same certificate.
    #[error("{0}")]
    Untrusted(String),
    #[error("{0}")]
    Broken(String),
}

impl Failure {
    /// The failure behind a library's error, whose outer layers only name the library's own steps.
    fn behind(error: &(dyn Error + 'static)) -> Self {
        let causes = || std::iter::successors(Some(error), |&error| error.source());
        let ours = causes().find_map(|cause| cause.downcast_ref::<Self>()).cloned();
        ours.unwrap_or_else(|| Self::Broken(causes().last().unwrap_or(error).to_string()))
    }
}

/// Connections to one server, as one user.
pub struct Client {
    pool: legacy::Client<Dialer, Full<Bytes>>,
    headers: HeaderMap,
}

impl Client {
    /// Makes no connection yet. `headers` go with every request.
    pub fn new(server: &Server, identity: Option<Identity>, mut headers: HeaderMap) -> Result<Self, String> {
        let agent = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
        headers.insert(header::USER_AGENT, header::HeaderValue::from_static(agent));
        if let Some(authorization) = server.address.authorization() {
            headers.insert(header::AUTHORIZATION, authorization);
        }
        let forwarder = server.proxy.as_ref().filter(|proxy| proxy.forwards_requests_to(&server.address));
        if let Some(authorization) = forwarder.and_then(|proxy| proxy.address.authorization()) {
            headers.insert(header::PROXY_AUTHORIZATION, authorization);
        }
        let dialer = Dialer::new(server, identity)?;
        Ok(Self {
            pool: legacy::Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(dialer),
            headers,
        })
    }

    /// Returns once the head of the reply is in.
    pub async fn send(&self, mut request: Request<Full<Bytes>>) -> Result<Response<Incoming>, Failure> {
        request.headers_mut().extend(self.headers.clone());
        self.pool.request(request).await.map_err(|error| Failure::behind(&error))
    }
}
