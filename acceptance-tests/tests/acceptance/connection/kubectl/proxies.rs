//! Which proxy is used, and what it is told.

use acceptance_tests::Authority;
use serde_json::Value;

use crate::connection::{
    rig::{Case, Expect::*, Rig},
    stand_ins::{Tls, closed_port, start_forward_proxy},
};

const TUNNEL: &str = "proxy: CONNECT ";
/// The log's lines are sorted, and every proxy's name comes before the server's.
const DIRECT: &str = "seen: server at ";
/// What the provider says of [`in_domain`] without a proxy.
const NO_SUCH_HOST: &str = "failed to lookup address";

/// Names the server by another host, and sets `HTTPS_PROXY`. Returns the proxy's host and port.
fn rename(rig: &mut Rig, host: &str) -> String {
    rig.cluster()["server"] = rig.server.replace("127.0.0.1", host).into();
    rig.cluster()["tls-server-name"] = Authority::SERVER_NAME.into();
    let proxy = rig.proxy("proxy");
    rig.env("HTTPS_PROXY", &format!("http://{proxy}"));
    proxy
}

/// The server gets an address that leads to loopback, but is not exempt from proxies as `127.0.0.1` is.
fn remote(rig: &mut Rig) -> String {
    rename(rig, "0.0.0.0")
}

fn by_address(rig: &mut Rig, no_proxy: &str) {
    remote(rig);
    rig.env("NO_PROXY", &no_proxy.replace("PORT", rig.server.rsplit(':').next().unwrap()));
}

/// The server gets a name in `corp.invalid`, with a label too long for DNS so that no resolver is ever asked.
fn in_domain(rig: &mut Rig, no_proxy: &str) {
    let host = format!("{}.eu.corp.invalid", "a".repeat(64));
    rename(rig, &host);
    rig.env("NO_PROXY", &no_proxy.replace("HOST", &host).replace("PORT", rig.server.rsplit(':').next().unwrap()));
}

fn variable(rig: &mut Rig, url: &str) {
    let proxy = remote(rig);
    rig.env("HTTPS_PROXY", &url.replace("PROXY", &proxy));
}

fn over_tls(rig: &mut Rig, tls: Tls) {
    rig.cluster()["proxy-url"] = format!("https://{}", start_forward_proxy("proxy", tls, &rig.server, &rig.log)).into();
}

pub const CASES: &[Case] = &[
    ("https_proxy", Connects("proxy: CONNECT 0.0.0.0:"), |rig| variable(rig, "http://PROXY/")),
    ("no_scheme", Connects(TUNNEL), |rig| variable(rig, "PROXY")),
    ("no_scheme_and_a_password", Connects(" as me:CANARY-pass."), |rig| variable(rig, "me:CANARY-pass@PROXY")),
    ("an_escaped_password", Connects(" as CORP\\me:CANARY/#."), |rig| {
        variable(rig, "http://CORP%5Cme:CANARY%2F%23@PROXY")
    }),
    ("an_at_sign_in_the_password", Connects(" as me:CANARY@1."), |rig| variable(rig, "http://me:CANARY@1@PROXY")),
    ("a_proxy_that_is_down", Fails("at the proxy 127.0.0.1:"), |rig| {
        variable(rig, &format!("me:CANARY@{}", closed_port()))
    }),
    ("socks", Connects("proxy: SOCKS 0.0.0.0:"), |rig| variable(rig, "socks5://PROXY")),
    ("socks_resolves_the_name", Connects(" as me:CANARY."), |rig| {
        let proxy = rename(rig, Authority::SERVER_NAME);
        rig.env("HTTPS_PROXY", &format!("socks5h://me:CANARY@{proxy}"));
    }),
    ("lower_case_behind_an_empty_variable", Connects(TUNNEL), |rig| {
        variable(rig, "");
        rig.env("https_proxy", &rig.proxy("proxy"));
    }),
    ("upper_case_first", Connects(TUNNEL), |rig| {
        remote(rig);
        rig.env("https_proxy", &rig.proxy("other"));
    }),
    ("other_variables_are_not_for_https", Connects(DIRECT), |rig| {
        variable(rig, "");
        rig.env("HTTP_PROXY", &rig.proxy("other"));
        rig.env("ALL_PROXY", &rig.proxy("other"));
    }),
    ("http_proxy_forwards", Connects("proxy: GET http://0.0.0.0:"), |rig| {
        rig.serve(Tls::NONE);
        let proxy = remote(rig);
        rig.env("HTTP_PROXY", &format!("me:CANARY@{proxy}"));
    }),
    ("loopback_needs_none", Connects(DIRECT), |rig| drop(rename(rig, "127.0.0.1"))),
    ("localhost_needs_none", Connects(DIRECT), |rig| drop(rename(rig, "localhost"))),
    // NO_PROXY.
    ("no_proxy_everything", Connects(DIRECT), |rig| by_address(rig, "example.invalid, *")),
    ("no_proxy_an_address", Connects(DIRECT), |rig| by_address(rig, " 10.0.0.1 , 0.0.0.0,")),
    ("no_proxy_a_network", Connects(DIRECT), |rig| by_address(rig, "0.0.0.0/8")),
    ("no_proxy_an_address_and_port", Connects(DIRECT), |rig| by_address(rig, "0.0.0.0:PORT")),
    ("no_proxy_other_addresses", Connects(TUNNEL), |rig| by_address(rig, "0.0.0.0:1,10.0.0.0/8,0.0,.0,,:PORT")),
    ("no_proxy_in_lower_case", Connects(DIRECT), |rig| {
        remote(rig);
        rig.env("no_proxy", "0.0.0.0");
    }),
    ("no_proxy_a_parent_domain", Fails(NO_SUCH_HOST), |rig| in_domain(rig, "CORP.invalid,")),
    ("no_proxy_a_leading_dot", Fails(NO_SUCH_HOST), |rig| in_domain(rig, ".corp.invalid")),
    ("no_proxy_a_wildcard_and_port", Fails(NO_SUCH_HOST), |rig| in_domain(rig, "*.corp.invalid:PORT")),
    ("no_proxy_the_host", Fails(NO_SUCH_HOST), |rig| in_domain(rig, "HOST")),
    ("no_proxy_other_names", Connects(TUNNEL), |rig| {
        in_domain(rig, "orp.invalid,.HOST,corp.invalid:1,corp,0.0.0.0/0,")
    }),
    // proxy-url.
    ("proxy_url_beats_the_variables", Connects("named: CONNECT"), |rig| {
        by_address(rig, "*");
        rig.cluster()["proxy-url"] = format!("http://{}", rig.proxy("named")).into();
    }),
    ("proxy_url_serves_loopback", Connects("proxy: SOCKS 127.0.0.1:"), |rig| {
        rig.cluster()["proxy-url"] = format!("socks5://{}", rig.proxy("proxy")).into();
    }),
    ("proxy_url_of_an_unknown_kind", Fails("is not the URL of a proxy"), |rig| {
        rig.cluster()["proxy-url"] = format!("ftp://me:CANARY@{}", rig.proxy("proxy")).into();
    }),
    ("proxy_url_with_a_slash_in_the_password", Fails("percent-encode the password"), |rig| {
        rig.cluster()["proxy-url"] = format!("http://me:CANARY/CANARY@{}", rig.proxy("proxy")).into();
    }),
    ("a_proxy_in_tls", Connects(TUNNEL), |rig| over_tls(rig, Tls::showing(&rig.authority.server()))),
    ("a_proxy_in_tls_from_a_stranger", Fails("at the proxy"), |rig| {
        over_tls(rig, Tls::showing(&Authority::generate().server()));
    }),
    ("the_server_is_verified_through_a_proxy", Fails("unknown authority"), |rig| {
        remote(rig);
        rig.cluster()["certificate-authority-data"] = Value::Null;
    }),
];
