//! The `oidc` auth provider: uses the kubeconfig's ID token, and refreshes and saves it as kubectl does.

mod issuer;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::prelude::*;
use tokio::sync::Mutex;

use super::Proof;
use crate::cluster::connect::ProxyVariables;
use crate::cluster::kubeconfig::{AuthProvider, Origin, Update};
use crate::object::Json;
use issuer::Issuer;

/// A token is given up this long before it expires, since clocks differ.
const EXPIRY_MARGIN: Duration = Duration::from_secs(10);
const ID_TOKEN: &str = "id-token";
const REFRESH_TOKEN: &str = "refresh-token";

type Config = BTreeMap<String, String>;

pub struct Oidc(Arc<Mutex<Session>>);

struct Session {
    issuer: Issuer,
    origin: Option<Origin>,
    /// The auth provider's `config`, with the newest tokens.
    config: Config,
    /// The same as last seen in the file. If the file differs from it, someone else has refreshed.
    in_file: Config,
}

impl Oidc {
    pub fn new(provider: AuthProvider, origin: Option<Origin>, proxies: ProxyVariables) -> Result<Self, String> {
        let successor = match provider.name.as_str() {
            "oidc" => None,
            "gcp" => Some("the exec plugin gke-gcloud-auth-plugin"),
            "azure" => Some("the exec plugin kubelogin"),
            _ => Some("oidc or an exec plugin"),
        };
        if let Some(successor) = successor {
            return Err(format!(
                "The auth-provider {:?} is not supported, nor is it by kubectl. Use {successor}",
                provider.name
            ));
        }
        let (issuer, config) = (Issuer::new(&provider.config, proxies)?, provider.config);
        Ok(Self(Arc::new(Mutex::new(Session { issuer, origin, in_file: config.clone(), config }))))
    }

    pub(super) async fn prove(&self) -> Result<Proof, String> {
        let session = self.0.clone();
        // A task of its own, so that an interrupted request does not stop it between spending a token and saving the next.
        let task = tokio::spawn(async move { session.lock().await.prove().await });
        task.await.unwrap_or_else(|_| Err("the OIDC refresh was interrupted".into()))
    }
}

impl Session {
    async fn prove(&mut self) -> Result<Proof, String> {
        if !self.is_fresh() {
            self.refresh().await?;
        }
        let token = self.config.get(ID_TOKEN).map_or("", String::as_str);
        Proof::bearer(token, usable_until(token))
    }

    fn is_fresh(&self) -> bool {
        self.config.get(ID_TOKEN).and_then(|token| usable_until(token)).is_some_and(|at| SystemTime::now() < at)
    }

    async fn refresh(&mut self) -> Result<(), String> {
        let origin = self.origin.clone();
        let mut update = match &origin {
            Some(origin) => Update::begin(origin).await.map_err(|error| format!("{}: {error}", origin.file.display())),
            None => Err("the kubeconfig is not a file".to_owned()),
        };
        if let Some(AuthProvider { config, .. }) = update.as_mut().ok().and_then(Update::auth_provider) {
            if !self.issuer.is_named_by(&config) {
                update = Err("the user in the kubeconfig now has another issuer or client".to_owned());
            } else if config != self.in_file {
                (self.in_file, self.config) = (config.clone(), config);
            }
        }
        if self.is_fresh() {
            return Ok(());
        }

        let no_token = "the OIDC id-token is missing or has expired, and there is no refresh-token; log in again";
        let tokens = self.issuer.refresh(self.config.get(REFRESH_TOKEN).ok_or(no_token)?).await.map_err(|reason| {
            let unsaved = update.as_ref().err().map(|why| format!(". Refreshed tokens cannot be saved ({why})"));
            format!("the OIDC token cannot be refreshed: {reason}{}", unsaved.unwrap_or_default())
        })?;
        let changes: Config = [(ID_TOKEN, tokens.id_token), (REFRESH_TOKEN, tokens.refresh_token)]
            .into_iter()
            .filter_map(|(key, token)| Some((key.to_owned(), token.filter(|token| !token.is_empty())?)))
            .collect();
        self.config.extend(changes.clone());
        // Even a reply without an ID token may have used the refresh token up.
        match async { update?.save(&changes).await.map_err(|error| error.to_string()) }.await {
            Ok(()) => self.in_file = self.config.clone(),
            Err(why) => log::warn!("the refreshed OIDC tokens are not saved: {why}"),
        }
        if !changes.contains_key(ID_TOKEN) {
            return Err("the OIDC issuer's reply has no id_token; log in again with the scope openid".into());
        }
        Ok(())
    }
}

/// When a JWT should be replaced. Its signature is for the API server to check.
fn usable_until(token: &str) -> Option<SystemTime> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let expiry = serde_json::from_slice::<Json>(&claims).ok()?["exp"].take();
    let seconds = expiry.as_f64().or_else(|| expiry.as_str()?.parse().ok())?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?.saturating_sub(EXPIRY_MARGIN))
}
