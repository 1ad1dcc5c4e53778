//! An OIDC issuer whose refresh tokens are good for one use.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use acceptance_tests::Authority;
use base64::prelude::*;
use hyper::Response;
use serde_json::{Value, json};

use super::{Log, Tls, server::serve_http};

/// Where an issuer wants the client named.
#[derive(Clone, Copy)]
pub enum ClientLogin {
    Header,
    Form,
}

#[derive(Clone)]
pub struct Issuer {
    pub url: String,
    pub ca_certificate: String,
    refreshes: Arc<AtomicUsize>,
}

/// An unsigned JWT that expires at this Unix time.
pub fn id_token(expiry: u64) -> String {
    let parts = [json!({"alg": "none"}), json!({"exp": expiry}), json!("CANARY")];
    parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".")
}

impl Issuer {
    /// Each refresh gives `id_token`, and turns `CANARY-refresh-<n>` into the next.
    pub fn start(login: ClientLogin, id_token: Value, log: &Log) -> Issuer {
        let (authority, refreshes, log) = (Authority::generate(), Arc::new(AtomicUsize::new(0)), log.clone());
        let count = refreshes.clone();
        let url = serve_http(Tls::showing(&authority.server()), move |request, _| {
            let reply = |status: u16, body: Value| {
                let head = Response::builder().status(status).header("content-type", "application/json");
                head.header("location", "/.well-known/openid-configuration").body(body.to_string()).unwrap()
            };
            let header = |name| request.headers().get(name).map_or("", |value| value.to_str().unwrap());
            match request.uri().path() {
                "/.well-known/openid-configuration" => {
                    return reply(200, json!({"token_endpoint": format!("https://{}/token?realm=a", header("host"))}));
                }
                "/token" => {}
                _ => return reply(302, json!({})),
            }
            let mut form: Vec<_> = str::from_utf8(request.body()).unwrap().split('&').collect();
            form.sort();
            log.note(format!("issuer: {} {} {}.", request.uri(), header("authorization"), form.join("&")));
            let is_named = match login {
                ClientLogin::Header => !header("authorization").is_empty(),
                ClientLogin::Form => form.contains(&"client_id=kubernetes"),
            };
            let next = |now| form.contains(&&*format!("refresh_token=CANARY-refresh-{now}")).then_some(now + 1);
            if !is_named {
                return reply(401, json!({"error": "invalid_client"}));
            }
            match count.fetch_update(Ordering::SeqCst, Ordering::SeqCst, next) {
                Ok(spent) => {
                    let next = format!("CANARY-refresh-{}", spent + 1);
                    reply(200, json!({"id_token": id_token, "refresh_token": next, "access_token": "unused"}))
                }
                Err(_) => reply(400, json!({"error": "invalid_grant", "error_description": form})),
            }
        });
        Issuer { url, ca_certificate: authority.certificate(), refreshes }
    }

    /// A kubeconfig's user whose ID token has expired, and who holds the first refresh token.
    pub fn user(&self) -> Value {
        json!({"auth-provider": {"name": "oidc", "config": {
            "idp-issuer-url": self.url,
            "idp-certificate-authority-data": BASE64_STANDARD.encode(&self.ca_certificate),
            "client-id": "kubernetes",
            "id-token": id_token(1000),
            "refresh-token": "CANARY-refresh-0",
        }}})
    }

    pub fn refreshes(&self) -> usize {
        self.refreshes.load(Ordering::SeqCst)
    }

    /// Makes the first refresh token good again.
    pub fn reset(&self) {
        self.refreshes.store(0, Ordering::SeqCst);
    }
}
