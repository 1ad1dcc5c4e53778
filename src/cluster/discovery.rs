//! Finds where a kind is served, asking only about its own group.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::transport::Call;
use super::{ApiError, Cluster};
use crate::object::{Json, Kind, items, text};

/// How long an answer that lacks what is looked for is believed. A CRD may arrive at any moment.
const ABSENCE_LASTS: Duration = Duration::from_millis(200);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub api_version: String,
    pub plural: String,
    pub namespaced: bool,
}

pub enum Lookup {
    Served(Endpoint),
    /// Not in the version asked for, but in this one.
    Elsewhere(Endpoint),
    Missing,
}

pub(super) fn segment(text: &str) -> String {
    format!("/{}", utf8_percent_encode(text, RESERVED))
}

fn group_url(api_version: &str) -> String {
    let root = if api_version.contains('/') { "/apis" } else { "/api" };
    root.to_owned() + &api_version.split('/').map(segment).collect::<String>()
}

impl Endpoint {
    pub fn well_known(kind: &Kind) -> Option<Self> {
        kind.rules().api.map(|it| Self {
            api_version: it.api_version.into(),
            plural: it.plural.into(),
            namespaced: it.namespaced,
        })
    }

    pub(super) fn url(&self, namespace: Option<&str>) -> String {
        let scope = namespace.filter(|_| self.namespaced).map(|namespace| format!("/namespaces{}", segment(namespace)));
        group_url(&self.api_version) + &scope.unwrap_or_default() + &segment(&self.plural)
    }
}

impl Lookup {
    pub fn any_version(self) -> Option<Endpoint> {
        match self {
            Self::Served(endpoint) | Self::Elsewhere(endpoint) => Some(endpoint),
            Self::Missing => None,
        }
    }
}

type Slot = Arc<tokio::sync::Mutex<Option<(Instant, Arc<Json>)>>>;

#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<String, Slot>>);

impl Cluster {
    /// With no version, finds the preferred one.
    pub async fn lookup(&self, kind: &Kind, api_version: Option<&str>) -> Result<Lookup, ApiError> {
        match Endpoint::well_known(kind).filter(|it| api_version.is_none_or(|version| version == it.api_version)) {
            Some(endpoint) => Ok(Lookup::Served(endpoint)),
            None => self.discover(kind, api_version, true).await,
        }
    }

    /// For when the server has just said that a known endpoint is not there.
    pub async fn lookup_again(&self, kind: &Kind, api_version: &str) -> Result<Lookup, ApiError> {
        self.discover(kind, Some(api_version), false).await
    }

    async fn discover(&self, kind: &Kind, api_version: Option<&str>, trusts_cache: bool) -> Result<Lookup, ApiError> {
        if let Some(version) = api_version
            && let Some(endpoint) = self.find_in(version, kind, trusts_cache).await?
        {
            return Ok(Lookup::Served(endpoint));
        }
        let groups = self.document("/apis".into(), |_| false).await?;
        if groups["kind"] != "APIGroupList" {
            return Err(ApiError::Foreign(404));
        }
        let group = items(&groups["groups"]).iter().find(|group| group["name"] == kind.group).unwrap_or(&Json::Null);
        let versions = [&group["preferredVersion"]]
            .into_iter()
            .chain(items(&group["versions"]))
            .filter_map(|it| it["groupVersion"].as_str());
        for version in versions.chain(kind.group.is_empty().then_some("v1")) {
            if let Some(endpoint) = self.find_in(version, kind, trusts_cache).await? {
                let is_other = api_version.is_some_and(|wanted| wanted != version);
                return Ok(if is_other { Lookup::Elsewhere(endpoint) } else { Lookup::Served(endpoint) });
            }
        }
        Ok(Lookup::Missing)
    }

    async fn find_in(&self, api_version: &str, kind: &Kind, trusts_cache: bool) -> Result<Option<Endpoint>, ApiError> {
        let find = |list: &Json| {
            let resource = items(&list["resources"])
                .iter()
                .find(|it| it["kind"] == kind.name && !text(&it["name"]).contains('/'))?;
            Some(Endpoint {
                api_version: api_version.into(),
                plural: text(&resource["name"]).into(),
                namespaced: resource["namespaced"] == true,
            })
        };
        Ok(find(&*self.document(group_url(api_version), |list| trusts_cache && find(list).is_some()).await?))
    }

    /// The OpenAPI document of a group and version. Null if the server has none.
    pub async fn schemas(&self, kind: &Kind, api_version: &str) -> Result<Arc<Json>, ApiError> {
        self.document(format!("/openapi/v3{}", group_url(api_version)), |_| !kind.is_custom()).await
    }

    /// Whether any object in the collection is `wanted`. One list answers every caller who finds theirs in it.
    pub async fn has_any(
        &self,
        endpoint: &Endpoint,
        namespace: Option<&str>,
        wanted: impl Fn(&Json) -> bool,
    ) -> Result<bool, ApiError> {
        let holds_one = |list: &Json| items(&list["items"]).iter().any(&wanted);
        Ok(holds_one(&*self.document(endpoint.url(namespace), holds_one).await?))
    }

    /// Concurrent callers share one request.
    async fn document(&self, url: String, is_final: impl Fn(&Json) -> bool) -> Result<Arc<Json>, ApiError> {
        let slot =
            self.discovery.0.lock().unwrap_or_else(PoisonError::into_inner).entry(url.clone()).or_default().clone();
        let mut slot = slot.lock().await;
        if let Some((_, document)) =
            slot.as_ref().filter(|(at, document)| at.elapsed() < ABSENCE_LASTS || is_final(document))
        {
            return Ok(document.clone());
        }
        let document = match self.transport.send(&Call::get(url)).await {
            Err(error) if error.code() == Some(404) => Json::Null,
            reply => reply?.body,
        };
        Ok(slot.insert((Instant::now(), Arc::new(document))).1.clone())
    }
}
