//! An HTTP server that shows any certificate, fit or not, and takes any from a client.

use std::sync::Arc;

use acceptance_tests::{Identity, runtime};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{Request, Response, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use rustls::{
    DigitallySignedStruct, DistinguishedName, Error, ServerConfig, SignatureScheme, SupportedProtocolVersion,
    client::danger::HandshakeSignatureValid,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, UnixTime, pem::PemObject},
    server::danger::{ClientCertVerified, ClientCertVerifier},
    sign::{CertifiedKey, SingleCertAndKey},
};
use serde_json::json;
use tokio::{
    io::{self, AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket, TcpStream},
};
use tokio_rustls::TlsAcceptor;

use super::Log;

pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

/// How a stand-in speaks TLS, if it does.
#[derive(Clone)]
pub struct Tls(Option<TlsAcceptor>);

impl Tls {
    pub const NONE: Tls = Tls(None);

    pub fn showing(identity: &Identity) -> Tls {
        Tls::in_version(&rustls::version::TLS13, identity)
    }

    pub fn in_version(version: &'static SupportedProtocolVersion, identity: &Identity) -> Tls {
        let chain = CertificateDer::pem_slice_iter(identity.certificate.as_bytes()).map(Result::unwrap).collect();
        let key = aws_lc_rs::sign::any_supported_type(&PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).unwrap());
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_protocol_versions(&[version])
            .unwrap()
            .with_client_cert_verifier(Arc::new(AnyClient))
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(CertifiedKey::new(chain, key.unwrap()))));
        Tls(Some(Arc::new(config).into()))
    }

    pub fn scheme(&self) -> &'static str {
        if self.0.is_some() { "https" } else { "http" }
    }

    /// Returns the stream, and what the client showed in the handshake.
    pub(super) async fn accept(&self, stream: TcpStream) -> io::Result<(Box<dyn Io>, String)> {
        stream.set_nodelay(true)?;
        let Some(acceptor) = &self.0 else { return Ok((Box::new(stream), String::new())) };
        let stream = acceptor.accept(stream).await?;
        let session = stream.get_ref().1;
        let name = session.server_name().map(|name| format!(" for {name}")).unwrap_or_default();
        let certificates = session.peer_certificates().map(|chain| format!(" with {} certificate(s)", chain.len()));
        Ok((Box::new(stream), name + &certificates.unwrap_or_default()))
    }
}

/// Listens on a new port, and returns `127.0.0.1:<port>`.
pub(super) fn listen<F>(serve: impl Fn(TcpStream) -> F + Send + 'static) -> String
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let listener = runtime().block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    runtime().spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(stream));
        }
    });
    address
}

/// Returns `127.0.0.1:<port>` for a port that refuses connections, and that nothing else can take.
pub fn closed_port() -> String {
    let socket = Box::leak(Box::new(TcpSocket::new_v4().unwrap()));
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    socket.local_addr().unwrap().to_string()
}

/// Serves HTTP, and returns the URL. `answer` also gets what the client showed in the handshake.
pub(super) fn serve_http(
    tls: Tls,
    answer: impl Fn(Request<Bytes>, &str) -> Response<String> + Send + Sync + 'static,
) -> String {
    let (scheme, answer) = (tls.scheme(), Arc::new(answer));
    let address = listen(move |stream| {
        let (tls, answer) = (tls.clone(), answer.clone());
        async move {
            let (stream, shown) = tls.accept(stream).await?;
            let service = service_fn(|request: Request<Incoming>| async {
                let (head, body) = request.into_parts();
                let request = Request::from_parts(head, body.collect().await?.to_bytes());
                hyper::Result::Ok(answer(request, &shown).map(Full::<Bytes>::from))
            });
            http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
        }
    });
    format!("{scheme}://{address}")
}

/// An API server that tells anyone its version, and redirects from under `/moved`. Returns its URL.
pub fn start_api_server(name: &'static str, tls: Tls, log: &Log) -> String {
    let log = log.clone();
    serve_http(tls, move |request, shown| {
        let is_telling = |name: &str| name.ends_with("authorization") || name.starts_with("impersonate-");
        let headers = request.headers().iter().filter(|(name, _)| is_telling(name.as_str()));
        let mut headers: Vec<_> = headers.map(|(name, value)| format!(" {name}={}", value.to_str().unwrap())).collect();
        headers.sort();
        let host = request.headers()["host"].to_str().unwrap();
        log.note(format!("{name} at {host}: {}{shown}{}.", request.uri().path(), headers.concat()));
        if let Some(path) = request.uri().path().strip_prefix("/moved") {
            return Response::builder().status(307).header("location", path).body(String::new()).unwrap();
        }
        let version = json!({"major": "1", "minor": "34", "gitVersion": "v1.34.3"});
        Response::builder().header("content-type", "application/json").body(version.to_string()).unwrap()
    })
}

#[derive(Debug)]
struct AnyClient;

impl ClientCertVerifier for AnyClient {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        aws_lc_rs::default_provider().signature_verification_algorithms.supported_schemes()
    }
}
