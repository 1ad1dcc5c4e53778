//! The entries of a kubeconfig, as far as a connection needs them. None is `Debug`, since they hold credentials.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::engine::{Engine, GeneralPurpose, GeneralPurposeConfig};
use serde::Deserialize;

use crate::object::Json;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Context {
    pub cluster: Option<String>,
    pub user: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Cluster {
    pub server: Option<String>,
    pub tls_server_name: Option<String>,
    pub insecure_skip_tls_verify: bool,
    pub certificate_authority: Option<PathBuf>,
    pub certificate_authority_data: Option<String>,
    pub proxy_url: Option<String>,
    pub disable_compression: bool,
    pub extensions: Vec<Extension>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Extension {
    pub name: String,
    pub extension: Json,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct User {
    pub client_certificate: Option<PathBuf>,
    pub client_certificate_data: Option<String>,
    pub client_key: Option<PathBuf>,
    pub client_key_data: Option<String>,
    pub token: Option<String>,
    #[serde(rename = "tokenFile")]
    pub token_file: Option<PathBuf>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub auth_provider: Option<AuthProvider>,
    pub exec: Option<Plugin>,
    #[serde(rename = "as")]
    pub as_user: Option<String>,
    pub as_uid: Option<String>,
    pub as_groups: Vec<String>,
    pub as_user_extra: BTreeMap<String, Vec<String>>,
    /// None unless the entry is from a file.
    #[serde(skip)]
    pub origin: Option<Origin>,
}

/// Where a user's entry stands.
#[derive(Clone)]
pub struct Origin {
    pub file: PathBuf,
    pub user: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct AuthProvider {
    pub name: String,
    pub config: BTreeMap<String, String>,
}

/// An exec plugin.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Plugin {
    pub api_version: String,
    pub command: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<Variable>,
    pub install_hint: Option<String>,
    pub provide_cluster_info: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

impl Cluster {
    /// Makes the paths relative to the kubeconfig's folder.
    pub(super) fn anchor(&mut self, folder: &Path) {
        self.certificate_authority = self.certificate_authority.take().map(|path| folder.join(path));
    }
}

impl User {
    /// Makes the paths relative to the kubeconfig's folder. A bare command is left for `PATH`.
    pub(super) fn anchor(&mut self, folder: &Path) {
        let command = self.exec.as_mut().map(|plugin| &mut plugin.command).filter(|it| it.components().count() > 1);
        let files = [&mut self.client_certificate, &mut self.client_key, &mut self.token_file];
        for path in files.into_iter().flatten().chain(command) {
            *path = folder.join(&*path).components().collect();
        }
    }

    pub fn has_certificate(&self) -> bool {
        self.client_certificate.is_some() || self.client_certificate_data.is_some()
    }

    pub fn has_credentials(&self) -> bool {
        self.has_certificate()
            || self.token.is_some()
            || self.token_file.is_some()
            || self.username.is_some()
            || self.exec.is_some()
            || self.auth_provider.is_some()
    }
}

/// PEM text that a kubeconfig gives as a file in `field`, or in base64 in `field-data`.
pub enum Pem {
    File(&'static str, PathBuf),
    Data(Vec<u8>),
}

impl Pem {
    pub fn new(field: &'static str, file: Option<&Path>, data: Option<&str>) -> Result<Option<Self>, String> {
        const BASE64: GeneralPurpose = GeneralPurpose::new(
            &base64::alphabet::STANDARD,
            GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
        );
        match (file, data) {
            (Some(_), Some(_)) => Err(format!("Both {field} and {field}-data are set. Keep one")),
            (Some(file), None) => Ok(Some(Self::File(field, file.to_owned()))),
            (None, Some(data)) => match BASE64.decode(data.split_whitespace().collect::<String>()) {
                Ok(pem) => Ok(Some(Self::Data(pem))),
                Err(_) => Err(format!("{field}-data is not base64. Encode the whole PEM text")),
            },
            (None, None) => Ok(None),
        }
    }

    pub fn read(&self) -> Result<Vec<u8>, String> {
        match self {
            Self::Data(pem) => Ok(pem.clone()),
            Self::File(field, path) => std::fs::read(path).map_err(|error| unreadable(field, path, &error)),
        }
    }
}

/// Says that a file cannot be read. A "path" that is really a file's content, pasted in its place, is not quoted.
pub fn unreadable(what: &str, path: &Path, error: &std::io::Error) -> String {
    let path = path.to_string_lossy();
    if ["\n", "{\"", "-----BEGIN", "LS0tLS1CRUdJTi"].iter().any(|sign| path.contains(sign)) {
        return format!("the {what} setting holds a file's content, where its path is needed");
    }
    format!("the {what} file {path} cannot be read: {error}")
}
