//! Reads and merges kubeconfigs as kubectl does. No message quotes a value from one.

mod entries;
mod update;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

pub use entries::{AuthProvider, Cluster, Context, Origin, Pem, Plugin, User, Variable, unreadable};
pub use update::Update;

use super::settings::invalid;
use crate::object::{Json, Problem, yaml};

#[derive(Default)]
pub struct Kubeconfig {
    pub current_context: Option<String>,
    pub contexts: BTreeMap<String, Context>,
    pub clusters: BTreeMap<String, Cluster>,
    pub users: BTreeMap<String, User>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Document {
    current_context: Option<String>,
    contexts: Vec<Named>,
    clusters: Vec<Named>,
    users: Vec<Named>,
}

/// An item of any of the three lists, which has the one field that its list is for.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
    context: Context,
    cluster: Cluster,
    user: User,
}

pub fn split_paths(list: String) -> Vec<String> {
    std::env::split_paths(&list).map(|path| path.display().to_string()).filter(|path| !path.is_empty()).collect()
}

fn expand_home(path: &str) -> PathBuf {
    match path.strip_prefix("~/").or(path.strip_prefix("~\\")).zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path.into(),
    }
}

fn is_missing(path: &str) -> bool {
    expand_home(path).try_exists().is_ok_and(|exists| !exists)
}

pub fn are_all_missing(paths: &[String]) -> bool {
    paths.iter().all(|path| is_missing(path))
}

fn unusable(reason: impl std::fmt::Display) -> Problem {
    invalid(format!("The kubeconfig cannot be used: {reason}. Correct it, or the provider's arguments."))
}

impl Kubeconfig {
    /// Reads the first document of a text.
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let documents = yaml::parse(text).map_err(|problem| unusable(problem.detail.trim_end_matches('.')))?;
        let Some((_, mut document)) = documents.into_iter().next() else { return Ok(Self::default()) };
        if !document.is_object() {
            return Err(unusable(
                "it is not a YAML mapping. If it is a path, use config_path; if base64, base64decode()",
            ));
        }
        drop_unset(&mut document);
        // The parser's own message would quote the value.
        let document: Document = serde_path_to_error::deserialize(document)
            .map_err(|error| unusable(format!("{} has the wrong type; text may need quotes", error.path())))?;
        Ok(Self {
            current_context: document.current_context,
            contexts: by_name("contexts", document.contexts, |item| item.context)?,
            clusters: by_name("clusters", document.clusters, |item| item.cluster)?,
            users: by_name("users", document.users, |item| item.user)?,
        })
    }

    /// Merges files, of which the first to name an entry wins. Missing ones are passed over, as long as one is there.
    pub fn read_merged(paths: &[String]) -> Result<Self, Problem> {
        let are_all_missing = are_all_missing(paths);
        let mut merged = Self::default();
        for path in paths.iter().rev().filter(|path| are_all_missing || !is_missing(path)) {
            let file = Self::read(&expand_home(path))?;
            merged.current_context = file.current_context.or(merged.current_context);
            merged.contexts.extend(file.contexts);
            merged.clusters.extend(file.clusters);
            merged.users.extend(file.users);
        }
        Ok(merged)
    }

    fn read(path: &Path) -> Result<Self, Problem> {
        let read = || {
            let mut file = File::open(path)?;
            // There, a file cannot be read while another process holds it for an `Update`.
            if cfg!(windows) {
                let _ = file.lock_shared();
            }
            Ok((read_text(&mut file)?, std::path::absolute(path)?))
        };
        let (text, absolute) = read().map_err(|error| unusable(unreadable("kubeconfig", path, &error)))?;
        let mut file = Self::parse(&text).map_err(|problem| problem.at(path.display()))?;
        let folder = absolute.parent().unwrap_or(&absolute);
        file.clusters.values_mut().for_each(|cluster| cluster.anchor(folder));
        for (name, user) in &mut file.users {
            user.anchor(folder);
            user.origin = Some(Origin { file: absolute.clone(), user: name.clone() });
        }
        Ok(file)
    }
}

/// Reads UTF-8, or the UTF-16 that PowerShell's `>` writes.
fn read_text(file: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.take(yaml::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    let unit = match bytes[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text")),
    };
    String::from_utf16(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).map_err(io::Error::other)
}

/// Removes the fields that are null or empty text, which to kubectl are not set. An extension is its owner's.
fn drop_unset(value: &mut Json) {
    match value {
        Json::Array(items) => items.iter_mut().for_each(drop_unset),
        Json::Object(fields) => {
            fields.retain(|_, field| !field.is_null() && field != "");
            fields.iter_mut().filter(|(name, _)| *name != "extension").for_each(|(_, field)| drop_unset(field));
        }
        _ => {}
    }
}

fn by_name<T>(list: &str, items: Vec<Named>, entry: fn(Named) -> T) -> Result<BTreeMap<String, T>, Problem> {
    let mut entries = BTreeMap::new();
    for item in items {
        let name = item.name.clone();
        if entries.insert(name.clone(), entry(item)).is_some() {
            return Err(unusable(format!("two {list} are named {name:?}")));
        }
    }
    Ok(entries)
}
