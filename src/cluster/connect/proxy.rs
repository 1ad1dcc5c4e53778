//! Chooses a proxy by Go's rules. hyper's own matcher differs on ports, on `*.` and on a leading dot.

use std::net::IpAddr;

use ipnet::IpNet;

use super::Address;

#[derive(Clone)]
pub struct Proxy {
    pub address: Address,
}

impl Proxy {
    /// Reads a proxy's URL. The error names `setting`, and never quotes the URL.
    pub fn parse(setting: &str, url: &str) -> Result<Self, String> {
        // A password with a `/` in it would otherwise be taken for a port and a path, and be printed as one.
        let is_whole = |address: &Address| address.login().is_some() == url.contains('@');
        Address::parse(url, "http")
            .filter(|address| matches!(address.scheme(), "http" | "https" | "socks5" | "socks5h") && is_whole(address))
            .map(|address| Self { address })
            .ok_or_else(|| {
                format!(
                    "{setting} is not the URL of a proxy. Write it as http://user:password@host:port, or with https or \
                     socks5, and percent-encode the password"
                )
            })
    }

    pub fn is_socks(&self) -> bool {
        self.address.scheme().starts_with("socks")
    }

    /// Whether the proxy is sent each request for `server`, rather than asked for a tunnel.
    pub fn forwards_requests_to(&self, server: &Address) -> bool {
        !self.is_socks() && !server.is_tls()
    }
}

/// `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.
#[derive(Clone, Default)]
pub struct ProxyVariables {
    https: Option<String>,
    http: Option<String>,
    exceptions: String,
}

impl ProxyVariables {
    /// `env` must give none for an empty variable, so that the name in lower case is tried next.
    pub fn read(env: &impl Fn(&str) -> Option<String>) -> Self {
        let either = |name: &str| env(name).or_else(|| env(&name.to_lowercase()));
        Self {
            https: either("HTTPS_PROXY"),
            http: either("HTTP_PROXY"),
            exceptions: either("NO_PROXY").unwrap_or_default().to_lowercase(),
        }
    }

    pub fn proxy_for(&self, server: &Address) -> Result<Option<Proxy>, String> {
        let (name, url) = if server.is_tls() { ("HTTPS_PROXY", &self.https) } else { ("HTTP_PROXY", &self.http) };
        url.as_ref().filter(|_| !self.exempts(server)).map(|url| Proxy::parse(name, url)).transpose()
    }

    fn exempts(&self, server: &Address) -> bool {
        let host = server.host().to_lowercase();
        let ip = host.parse().ok().map(|ip: IpAddr| ip.to_canonical());
        let matches = |entry: &str| {
            if let Ok(network) = entry.parse::<IpNet>() {
                return ip.is_some_and(|ip| network.contains(&ip));
            }
            let (name, port) = split_port(entry);
            let is_host = match (ip, name.strip_prefix("*.").or(name.strip_prefix('.'))) {
                (Some(ip), _) => name.parse().is_ok_and(|listed: IpAddr| listed.to_canonical() == ip),
                (None, Some(parent)) => host.ends_with(&format!(".{parent}")),
                (None, None) => host == name || host.ends_with(&format!(".{name}")),
            };
            entry == "*" || is_host && (port.is_empty() || port.parse() == Ok(server.port()))
        };
        host == "localhost"
            || ip.is_some_and(|ip| ip.is_loopback())
            || self.exceptions.split(',').map(str::trim).filter(|entry| !entry.is_empty()).any(matches)
    }
}

/// Splits `host:port` and `[address]:port`. The last group of a bare IPv6 address is no port.
fn split_port(entry: &str) -> (&str, &str) {
    match entry.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host.trim_matches(['[', ']']), port),
        _ => (entry, ""),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The acceptance tests compare the rest with kubectl. A test machine may have no IPv6.
    #[test]
    fn no_proxy_takes_ipv6_addresses() {
        for (exceptions, server, is_exempt) in [
            ("", "[::1]", true),
            ("fd00::1", "[fd00:0::1]:6443", true),
            ("fd00::1", "[fd00::2]", false),
            ("[fd00::1]:6443", "[fd00::1]:6443", true),
            ("[fd00::1]:6443", "[fd00::1]", false),
            ("fd00::/8", "[fd12::1]", true),
            ("10.0.0.0/8", "[::ffff:10.1.2.3]", true),
        ] {
            let variables = ProxyVariables { exceptions: exceptions.into(), ..ProxyVariables::default() };
            assert_eq!(
                variables.exempts(&Address::parse(server, "https").unwrap()),
                is_exempt,
                "{exceptions} {server}"
            );
        }
    }
}
