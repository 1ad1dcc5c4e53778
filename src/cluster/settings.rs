//! Chooses the cluster and the credentials: arguments, then `KUBE_*`, then `KUBECONFIG`, then the pod's own.

use std::collections::HashMap;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kube::config::{AuthInfo, Context, ExecConfig, Kubeconfig};

use super::kubeconfig::{self, expand_home, load, read_merged, split_paths, without_blanks};
use crate::object::Problem;

#[derive(Clone, Default)]
pub struct Settings {
    pub host: Option<String>,
    pub kubeconfig: Option<String>,
    pub config_paths: Option<Vec<String>>,
    pub context: Option<String>,
    pub context_user: Option<String>,
    pub context_cluster: Option<String>,
    pub cluster_ca_certificate: Option<String>,
    pub insecure: Option<bool>,
    pub tls_server_name: Option<String>,
    pub proxy_url: Option<String>,
    pub token: Option<String>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub client_certificate: Option<String>,
    pub client_key: Option<String>,
    pub exec: Option<Exec>,
    pub impersonate: Option<Impersonation>,
    pub request_timeout: Duration,
}

#[derive(Clone)]
pub struct Exec {
    pub api_version: String,
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
}

#[derive(Clone)]
pub struct Impersonation {
    pub user: String,
    pub uid: Option<String>,
    pub groups: Vec<String>,
}

pub(super) fn invalid(detail: impl Into<String>) -> Problem {
    Problem::new("Invalid provider configuration", detail)
}

fn has_credentials(user: &AuthInfo) -> bool {
    let has_certificate = user.client_certificate.is_some() || user.client_certificate_data.is_some();
    has_certificate
        || user.token.is_some()
        || user.token_file.is_some()
        || user.username.is_some()
        || user.exec.is_some()
        || user.auth_provider.is_some()
}

fn pem_data(argument: &str, pem: &str) -> Result<String, Problem> {
    if !pem.contains("-----BEGIN ") {
        return Err(invalid(format!("{argument} is not PEM text. If it is base64, wrap it in base64decode().")));
    }
    Ok(STANDARD.encode(pem.trim_start_matches('\u{feff}')))
}

impl Settings {
    pub(super) async fn resolve(mut self, env: impl Fn(&str) -> Option<String>) -> Result<kube::Config, Problem> {
        let env = |name: &str| env(name).filter(|value| !value.is_empty());
        let is_from_arguments = self.host.is_some() || self.kubeconfig.is_some() || self.config_paths.is_some();
        let has_own_file = self.kubeconfig.as_ref().is_some_and(|text| !text.is_empty())
            || self.config_paths.as_ref().is_some_and(|it| !it.is_empty());
        let file = if is_from_arguments { self.own_file()? } else { self.file_from_environment(&env)? };
        if file.is_none() && self.host.as_ref().is_none_or(String::is_empty) {
            // An empty argument is usually an output that is not there yet. It must not select some other cluster.
            if is_from_arguments || env("KUBERNETES_SERVICE_HOST").is_none() {
                return Err(Problem::new(
                    "No cluster is configured",
                    "Set host, kubeconfig, config_path or config_paths to a value that is not empty; or leave them out and set KUBE_HOST, \
                     KUBE_CONFIG_PATH, KUBE_CONFIG_PATHS or KUBECONFIG; or run in-cluster, in a pod. The provider never guesses a cluster.",
                ));
            }
            if self.context.is_some()
                || self.context_cluster.is_some()
                || env("KUBE_CTX").or(env("KUBE_CTX_CLUSTER")).is_some()
            {
                return Err(invalid(
                    "A context is chosen, but there is no kubeconfig. Set config_path, or leave the context out to use the pod's own cluster.",
                ));
            }
            let mut config = kube::Config::incluster()
                .map_err(|error| invalid(format!("The in-cluster configuration cannot be used: {error}.")))?;
            self.fill_credentials(&env);
            self.override_user(&mut config.auth_info)?;
            return Ok(config);
        }

        let (mut cluster, mut user) = match file {
            Some(file) => self.select(file, &env)?,
            None => Default::default(),
        };
        if !has_own_file {
            self.fill_connection(&env);
        }
        if !(has_own_file && has_credentials(&user)) {
            self.fill_credentials(&env);
        }
        self.override_cluster(&mut cluster)?;
        self.override_user(&mut user)?;
        let proxy = cluster.proxy_url.clone().filter(|url| !url.is_empty());
        let mut config = load(cluster, user).await?;
        // As in kubectl, NO_PROXY has no say over a proxy that was named, and loopback needs none.
        match proxy {
            Some(url) => config.proxy_url = url.parse().ok(),
            None if matches!(config.cluster_url.host(), Some("localhost" | "127.0.0.1" | "[::1]")) => {
                config.proxy_url = None
            }
            None => {}
        }
        Ok(config)
    }

    fn own_file(&self) -> Result<Option<Kubeconfig>, Problem> {
        match (
            self.kubeconfig.as_deref().filter(|text| !text.is_empty()),
            self.config_paths.as_deref().filter(|it| !it.is_empty()),
        ) {
            (Some(_), Some(_)) => Err(invalid("Both kubeconfig and a config path are set. Keep one.")),
            (Some(text), None) => kubeconfig::parse(text).map(Some),
            (None, paths) => paths.map(read_merged).transpose(),
        }
    }

    fn file_from_environment(&mut self, env: &impl Fn(&str) -> Option<String>) -> Result<Option<Kubeconfig>, Problem> {
        self.host = env("KUBE_HOST");
        let paths =
            env("KUBE_CONFIG_PATH").map(|path| vec![path]).or_else(|| env("KUBE_CONFIG_PATHS").map(split_paths));
        let kubectl_paths = || {
            let listed = split_paths(env("KUBECONFIG").filter(|_| self.host.is_none())?);
            // kubectl passes over missing files, as long as one is there.
            let present: Vec<_> = listed.iter().filter(|path| expand_home(path).exists()).cloned().collect();
            Some(if present.is_empty() { listed } else { present })
        };
        paths.or_else(kubectl_paths).as_deref().map(read_merged).transpose()
    }

    fn select(
        &self,
        file: Kubeconfig,
        env: &impl Fn(&str) -> Option<String>,
    ) -> Result<(kube::config::Cluster, AuthInfo), Problem> {
        let missing = |what: &str, name: &str| {
            invalid(format!("The kubeconfig has no {what} named {name:?}. Set config_context to one that it has."))
        };
        let context = match self
            .context
            .clone()
            .or_else(|| env("KUBE_CTX"))
            .or(file.current_context)
            .filter(|name| !name.is_empty())
        {
            Some(name) => file
                .contexts
                .into_iter()
                .find(|it| it.name == name)
                .and_then(|it| it.context)
                .ok_or_else(|| missing("context", &name))?,
            None => Context::default(),
        };
        let cluster = match self.context_cluster.clone().or_else(|| env("KUBE_CTX_CLUSTER")).unwrap_or(context.cluster)
        {
            name if !name.is_empty() => file
                .clusters
                .into_iter()
                .find(|it| it.name == name)
                .and_then(|it| it.cluster)
                .ok_or_else(|| missing("cluster", &name))?,
            _ if self.host.is_some() => Default::default(),
            _ => return Err(invalid("The kubeconfig has no current context. Set config_context.")),
        };
        let user = match self
            .context_user
            .clone()
            .or_else(|| env("KUBE_CTX_AUTH_INFO"))
            .or(context.user)
            .filter(|name| !name.is_empty())
        {
            Some(name) => {
                file.auth_infos.into_iter().find(|it| it.name == name).ok_or_else(|| missing("user", &name))?.auth_info
            }
            None => None,
        };
        Ok((without_blanks(cluster), without_blanks(user.unwrap_or_default())))
    }

    fn fill_connection(&mut self, env: &impl Fn(&str) -> Option<String>) {
        self.insecure = self
            .insecure
            .or_else(|| env("KUBE_INSECURE").map(|flag| matches!(flag.to_lowercase().as_str(), "1" | "t" | "true")));
        for (setting, name) in [
            (&mut self.cluster_ca_certificate, "KUBE_CLUSTER_CA_CERT_DATA"),
            (&mut self.tls_server_name, "KUBE_TLS_SERVER_NAME"),
            (&mut self.proxy_url, "KUBE_PROXY_URL"),
        ] {
            *setting = setting.take().or_else(|| env(name));
        }
    }

    fn gives_credentials(&self) -> bool {
        self.token.is_some() || self.username.is_some() || self.client_certificate.is_some() || self.exec.is_some()
    }

    fn fill_credentials(&mut self, env: &impl Fn(&str) -> Option<String>) {
        if !self.gives_credentials() {
            self.token = env("KUBE_TOKEN");
            self.username = env("KUBE_USER").or_else(|| env("KUBE_USERNAME"));
            self.client_certificate = env("KUBE_CLIENT_CERT_DATA");
        }
        self.password = self.password.take().or_else(|| env("KUBE_PASSWORD"));
        self.client_key = self.client_key.take().or_else(|| env("KUBE_CLIENT_KEY_DATA"));
    }

    fn override_cluster(&self, cluster: &mut kube::config::Cluster) -> Result<(), Problem> {
        let host = self.host.as_deref().map(str::trim).filter(|host| !host.is_empty()).or(cluster.server.as_deref());
        cluster.server =
            host.map(|host| if host.contains("://") { host.to_owned() } else { format!("https://{host}") });
        if let Some(pem) = &self.cluster_ca_certificate {
            cluster.certificate_authority_data = Some(pem_data("cluster_ca_certificate", pem)?);
        }
        cluster.insecure_skip_tls_verify = self.insecure.or(cluster.insecure_skip_tls_verify);
        cluster.tls_server_name = self.tls_server_name.clone().or(cluster.tls_server_name.take());
        cluster.proxy_url = self.proxy_url.clone().or(cluster.proxy_url.take());
        Ok(())
    }

    fn override_user(&self, user: &mut AuthInfo) -> Result<(), Problem> {
        if self.gives_credentials() {
            if self.client_certificate.is_some() && self.client_key.is_none() {
                return Err(invalid("client_certificate is set without client_key. Set both."));
            }
            let key = self.client_key.as_deref().filter(|_| self.client_certificate.is_some());
            *user = AuthInfo {
                token: self.token.as_deref().map(|token| token.trim().into()),
                username: self.username.clone(),
                password: self.password.as_deref().map(Into::into),
                client_certificate_data: self
                    .client_certificate
                    .as_deref()
                    .map(|pem| pem_data("client_certificate", pem))
                    .transpose()?,
                client_key_data: key.map(|pem| pem_data("client_key", pem)).transpose()?.map(Into::into),
                exec: self.exec.clone().map(ExecConfig::from),
                impersonate: user.impersonate.take(),
                impersonate_uid: user.impersonate_uid.take(),
                impersonate_groups: user.impersonate_groups.take(),
                impersonate_user_extra: user.impersonate_user_extra.take(),
                ..AuthInfo::default()
            };
        }
        if let Some(Impersonation { user: name, uid, groups }) = self.impersonate.clone() {
            (user.impersonate, user.impersonate_uid, user.impersonate_groups) = (Some(name), uid, Some(groups));
        }
        Ok(())
    }
}

impl From<Exec> for ExecConfig {
    fn from(exec: Exec) -> Self {
        let variable = |(name, value)| HashMap::from([("name".to_owned(), name), ("value".to_owned(), value)]);
        Self {
            api_version: Some(exec.api_version),
            command: Some(exec.command),
            args: Some(exec.args),
            env: Some(exec.env.into_iter().map(variable).collect()),
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    const FILE: &str = "{current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}], \
        clusters: [{name: a, cluster: {server: 'https://file.invalid'}}], users: [{name: a, user: {token: from-file}}]}";

    async fn chosen(settings: Settings) -> Result<(String, String), String> {
        let env = |name: &str| {
            Some(HashMap::from([("KUBE_HOST", "env.invalid"), ("KUBE_TOKEN", "from-env")]).get(name)?.to_string())
        };
        let config = settings.resolve(env).await.map_err(|problem| problem.summary)?;
        Ok((config.cluster_url.host().unwrap().to_owned(), config.auth_info.token.unwrap().expose_secret().to_owned()))
    }

    #[tokio::test]
    async fn arguments_come_before_the_environment() {
        let pair = |host: &str, token: &str| Ok((host.to_owned(), token.to_owned()));
        let host = |host: &str| Settings { host: Some(host.into()), ..Settings::default() };
        assert_eq!(chosen(Settings::default()).await, pair("env.invalid", "from-env"));
        assert_eq!(chosen(host("argument.invalid")).await, pair("argument.invalid", "from-env"));
        assert_eq!(
            chosen(Settings { kubeconfig: Some(FILE.into()), ..Settings::default() }).await,
            pair("file.invalid", "from-file")
        );
        assert_eq!(chosen(host("")).await, Err("No cluster is configured".to_owned()));
    }

    #[tokio::test]
    async fn a_context_never_means_the_pods_own_cluster() {
        let settings = Settings { context: Some("production".into()), ..Settings::default() };
        let in_a_pod = |name: &str| (name == "KUBERNETES_SERVICE_HOST").then(|| "pod.invalid".to_owned());
        assert!(settings.resolve(in_a_pod).await.is_err_and(|problem| problem.detail.contains("no kubeconfig")));
    }
}
