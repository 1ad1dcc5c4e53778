//! Chooses the cluster and the credentials: arguments, then `KUBE_*`, then `KUBECONFIG`, then the pod's own.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kube::config::{
    AuthInfo, Context, ExecConfig, KubeConfigOptions, Kubeconfig, KubeconfigError, NamedAuthInfo, NamedCluster,
    NamedContext,
};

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

fn invalid(detail: impl Into<String>) -> Problem {
    Problem::new("Invalid provider configuration", detail)
}

fn unreadable(error: KubeconfigError) -> Problem {
    // A parser's message quotes the file, credentials included.
    let reason = match error {
        KubeconfigError::Parse(error) => {
            format!("it is not valid at line {}", error.location().map_or(1, |at| at.line()))
        }
        other => other.to_string(),
    };
    invalid(format!("The kubeconfig cannot be used: {reason}. Correct it, or the provider's arguments."))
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

fn split_paths(list: String) -> Vec<String> {
    std::env::split_paths(&list).map(|path| path.display().to_string()).filter(|path| !path.is_empty()).collect()
}

fn expand_home(path: &str) -> PathBuf {
    match path.strip_prefix("~/").or(path.strip_prefix("~\\")).zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path.into(),
    }
}

fn read_merged(paths: &[String]) -> Result<Kubeconfig, Problem> {
    paths.iter().try_fold(Kubeconfig::default(), |merged, path| {
        Kubeconfig::read_from(expand_home(path))
            .and_then(|next| merged.merge(next))
            .map_err(|error| unreadable(error).at(path))
    })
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
            (Some(text), None) => {
                Kubeconfig::from_yaml(text.trim_start_matches('\u{feff}')).map(Some).map_err(unreadable)
            }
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
        Ok((cluster, user.unwrap_or_default()))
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
        if let Some(host) = self.host.as_ref().map(|host| host.trim()).filter(|host| !host.is_empty()) {
            cluster.server = Some(if host.contains("://") { host.to_owned() } else { format!("https://{host}") });
        }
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

async fn load(cluster: kube::config::Cluster, user: AuthInfo) -> Result<kube::Config, Problem> {
    let name = || "chosen".to_owned();
    let context = Context { cluster: name(), user: Some(name()), ..Context::default() };
    let file = Kubeconfig {
        clusters: vec![NamedCluster { name: name(), cluster: Some(cluster), ..Default::default() }],
        auth_infos: vec![NamedAuthInfo { name: name(), auth_info: Some(user), ..Default::default() }],
        contexts: vec![NamedContext { name: name(), context: Some(context), ..Default::default() }],
        current_context: Some(name()),
        ..Kubeconfig::default()
    };
    kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await.map_err(unreadable)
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
}
