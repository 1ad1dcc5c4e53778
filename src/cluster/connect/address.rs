//! URLs, kept apart from the passwords in them.

use std::fmt;

use base64::prelude::*;
use http::{HeaderValue, Uri};
use percent_encoding::percent_decode_str;

/// The URL of a server or a proxy. It prints as its host and port.
#[derive(Clone)]
pub struct Address {
    /// Has a scheme and a host, and no user or password.
    uri: Uri,
    login: Option<(String, String)>,
}

/// The value of an `Authorization` header for a user name and a password.
pub fn basic_authorization(user: &str, password: &str) -> Option<HeaderValue> {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))).try_into().ok()
}

impl Address {
    /// Reads a URL that may lack its scheme. There is no error to quote, since the text may hold a password.
    pub fn parse(text: &str, default_scheme: &str) -> Option<Self> {
        let text = text.trim();
        let (scheme, rest) = text.split_once("://").unwrap_or((default_scheme, text));
        let authority = rest.split(['/', '?', '#']).next()?;
        let login = authority.rsplit_once('@').map(|(login, _)| login);
        let rest = &rest[login.map_or(0, |login| login.len() + 1)..];
        let uri: Uri = format!("{}://{rest}", scheme.to_lowercase()).parse().ok()?;
        let host = uri.host().filter(|host| !host.is_empty())?;
        if uri.port().is_none() && uri.authority()?.as_str().trim_end_matches(':') != host {
            return None;
        }
        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let login = login.map(|login| login.split_once(':').unwrap_or((login, "")));
        Some(Self { uri, login: login.map(|(user, password)| (decode(user), decode(password))) })
    }

    /// Reads the URL of an `http` or `https` server.
    pub fn parse_http(text: &str, default_scheme: &str) -> Option<Self> {
        Self::parse(text, default_scheme).filter(|address| matches!(address.scheme(), "http" | "https"))
    }

    pub fn uri(&self) -> &Uri {
        &self.uri
    }

    pub fn scheme(&self) -> &str {
        self.uri.scheme_str().unwrap_or_default()
    }

    pub fn is_tls(&self) -> bool {
        self.scheme() == "https"
    }

    /// The host, without the brackets of an IPv6 address.
    pub fn host(&self) -> &str {
        self.uri.host().unwrap_or_default().trim_matches(['[', ']'])
    }

    pub fn port(&self) -> u16 {
        self.uri.port_u16().unwrap_or(match self.scheme() {
            "http" => 80,
            "https" => 443,
            _ => 1080,
        })
    }

    /// The URL of a path under this one, since a gateway may serve a cluster under a prefix.
    pub fn join(&self, path_and_query: &str) -> String {
        let authority = self.uri.authority().map_or("", |authority| authority.as_str());
        format!("{}://{authority}{}{path_and_query}", self.scheme(), self.uri.path().trim_end_matches('/'))
    }

    /// The user and the password that the URL held.
    pub fn login(&self) -> Option<&(String, String)> {
        self.login.as_ref()
    }

    pub fn authorization(&self) -> Option<HeaderValue> {
        self.login().and_then(|(user, password)| basic_authorization(user, password))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.uri.host().unwrap_or_default(), self.port())
    }
}
