//! Reads kubeconfigs as kubectl does.

use std::path::{MAIN_SEPARATOR, PathBuf};

use kube::config::{
    AuthInfo, Context, KubeConfigOptions, Kubeconfig, KubeconfigError, NamedAuthInfo, NamedCluster, NamedContext,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::settings::invalid;
use crate::object::{Json, Problem};

const PATH_FIELDS: [&str; 4] = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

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

pub fn split_paths(list: String) -> Vec<String> {
    std::env::split_paths(&list).map(|path| path.display().to_string()).filter(|path| !path.is_empty()).collect()
}

pub fn expand_home(path: &str) -> PathBuf {
    match path.strip_prefix("~/").or(path.strip_prefix("~\\")).zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path.into(),
    }
}

pub fn parse(text: &str) -> Result<Kubeconfig, Problem> {
    Kubeconfig::from_yaml(text.trim_start_matches('\u{feff}')).map_err(unreadable)
}

pub fn read_merged(paths: &[String]) -> Result<Kubeconfig, Problem> {
    paths.iter().try_fold(Kubeconfig::default(), |mut merged, path| {
        // kubectl writes an empty one into each file that has none.
        merged.current_context.take_if(|name| name.is_empty());
        Kubeconfig::read_from(expand_home(path))
            .and_then(|next| merged.merge(next))
            .map_err(|error| unreadable(error).at(path))
    })
}

/// A cluster or a user without its empty fields, which to kubectl are not set.
pub fn without_blanks<T: Serialize + DeserializeOwned>(entry: T) -> T {
    // By now an empty path has been resolved to the file's folder.
    let is_blank =
        |name: &str, text: &str| text.is_empty() || PATH_FIELDS.contains(&name) && text.ends_with(MAIN_SEPARATOR);
    let Ok(Json::Object(mut fields)) = serde_json::to_value(&entry) else { return entry };
    fields.retain(|name, value| !value.as_str().is_some_and(|text| is_blank(name, text)));
    serde_json::from_value(fields.into()).unwrap_or(entry)
}

pub async fn load(cluster: kube::config::Cluster, user: AuthInfo) -> Result<kube::Config, Problem> {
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
