//! How kubeconfigs are read and merged, and how a server's URL is.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::connection::{
    rig::{Case, Expect::*, KUBECONFIG, Rig, TOKEN, base64},
    stand_ins::Tls,
};

fn yaml(kubeconfig: &Value) -> String {
    serde_saphyr::to_string(kubeconfig).unwrap()
}

fn utf16(kubeconfig: &Value, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{}", yaml(kubeconfig).replace('\n', "\r\n")).encode_utf16().flat_map(bytes).collect()
}

/// Base64 as the `base64` command writes it.
fn wrapped(text: &str, line_end: &str) -> Value {
    text.as_bytes().chunks(57).map(|line| BASE64_STANDARD.encode(line) + line_end).collect::<String>().into()
}

fn add(rig: &mut Rig, list: &str, item: Value) {
    rig.kubeconfig[list].as_array_mut().unwrap().push(item);
}

/// Lists another file in `KUBECONFIG`, before the rig's own.
fn merge_under(rig: &Rig, first: Value) {
    rig.workspace.write("first/config", first.to_string());
    rig.env("KUBECONFIG", &format!("first/config:{KUBECONFIG}"));
}

fn server(rig: &mut Rig, respell: fn(&str) -> String) {
    rig.cluster()["server"] = respell(&rig.server).into();
}

pub const CASES: &[Case] = &[
    ("json", Connects(TOKEN), |rig| rig.save_as = |it| format!("{it:#}").replace("  ", "\t").into()),
    ("a_byte_order_mark_crlf_and_comments", Connects(TOKEN), |rig| {
        rig.save_as = |it| format!("\u{feff}# Ours.\n---\n{}# The end.", yaml(it)).replace('\n', "\r\n").into();
    }),
    ("utf_16_little_endian", Connects(TOKEN), |rig| rig.save_as = |it| utf16(it, u16::to_le_bytes)),
    ("utf_16_big_endian", Connects(TOKEN), |rig| rig.save_as = |it| utf16(it, u16::to_be_bytes)),
    ("only_the_first_document_counts", Connects(TOKEN), |rig| {
        rig.save_as = |it| format!("{}---\nusers: 3\n", yaml(it)).into();
    }),
    ("a_repeated_key", Connects(TOKEN), |rig| rig.save_as = |it| format!("current-context: old\n{}", yaml(it)).into()),
    ("no_kind_and_unknown_fields", Connects(TOKEN), |rig| {
        rig.kubeconfig.as_object_mut().unwrap().retain(|field, _| field != "kind" && field != "apiVersion");
        rig.kubeconfig["colour"] = 3.into();
        rig.cluster()["extensions"] = json!([{"name": "cluster_info", "extension": {"provider": "minikube"}}]);
    }),
    ("base64_with_line_breaks", Connects("with 1 certificate"), |rig| {
        let identity = rig.authority.client("a", "b");
        rig.cluster()["certificate-authority-data"] = wrapped(&rig.authority.certificate(), "\n");
        *rig.user() = json!({
            "client-certificate-data": wrapped(&identity.certificate, "\r\n"),
            "client-key-data": wrapped(&identity.key, "\n"),
        });
    }),
    ("pem_in_place_of_base64", Fails("client-key-data is not base64"), |rig| {
        rig.identify(&rig.authority.client("a", "b"));
        rig.user()["client-key-data"] = "-----BEGIN CANARY-----".into();
    }),
    ("pem_in_place_of_a_path", Fails("where its path is needed"), |rig| {
        let certificate = base64(&rig.authority.client("a", "b").certificate);
        *rig.user() = json!({"client-certificate-data": certificate, "client-key": base64("-----BEGIN CANARY")});
    }),
    ("nulls_and_empty_text", Connects(TOKEN), |rig| {
        for field in ["tls-server-name", "proxy-url", "certificate-authority"] {
            rig.cluster()[field] = "".into();
        }
        for field in ["auth-provider", "exec", "as-groups", "as-user-extra", "client-key-data", "extensions"] {
            rig.user()[field] = Value::Null;
        }
        rig.kubeconfig["preferences"] = Value::Null;
    }),
    ("other_entries_may_be_half_made", Connects(TOKEN), |rig| {
        add(rig, "users", json!({"name": "old", "user": {"auth-provider": {"name": "gcp", "config": null}}}));
        add(rig, "users", json!({"name": "older", "user": {"auth-provider": {"config": null}}}));
        add(
            rig,
            "users",
            json!({"name": "exec", "user": {"exec": {"args": null, "env": null, "provideClusterInfo": null}}}),
        );
        add(rig, "users", json!({"name": "bare", "user": null}));
        add(rig, "clusters", json!({"name": "gone", "cluster": {"certificate-authority": "absent"}}));
        add(rig, "contexts", json!({"name": "empty", "context": {}}));
        add(rig, "contexts", json!({"context": {"user": "old"}}));
    }),
    ("a_wrong_type", Fails("users[0].user.as-groups has the wrong type"), |rig| {
        rig.user()["as-groups"] = "CANARY-group".into();
    }),
    ("broken_yaml", Fails("line 3"), |rig| rig.save_as = |_| "users:\n- user:\n    token: CANARY-a: CANARY-b\n".into()),
    ("a_repeated_name", Fails("two clusters are named \"test\""), |rig| {
        add(rig, "clusters", rig.kubeconfig["clusters"][0].clone());
    }),
    ("a_missing_context", Fails("no context named \"gone\""), |rig| rig.kubeconfig["current-context"] = "gone".into()),
    ("a_missing_user", Fails("no user named \"test\""), |rig| rig.kubeconfig["users"] = Value::Null),
    ("paths_are_relative_to_the_file", Connects("with 1 certificate(s) authorization=Bearer CANARY-file"), |rig| {
        let identity = rig.authority.client("a", "b");
        rig.workspace.write("kube/pki/ca.crt", rig.authority.certificate());
        rig.workspace.write("both.pem", identity.key + &identity.certificate);
        rig.workspace.write("kube/token", "CANARY-file\r\n");
        *rig.cluster() = json!({"server": rig.server, "certificate-authority": "pki/ca.crt"});
        *rig.user() = json!({"client-certificate": "../both.pem", "client-key": "./../both.pem", "tokenFile": "token"});
    }),
    ("a_missing_authority_file", Fails("absent.crt cannot be read"), |rig| {
        *rig.cluster() = json!({"server": rig.server, "certificate-authority": "absent.crt"});
    }),
    ("an_authority_as_file_and_as_data", Fails("Keep one"), |rig| {
        rig.cluster()["certificate-authority"] = rig.workspace.write("ca.crt", rig.authority.certificate()).into();
    }),
    ("the_first_file_wins_an_entry_whole", Connects("/version authorization=Bearer CANARY-first."), |rig| {
        rig.user()["as"] = "someone".into();
        rig.workspace.write("first/token", "CANARY-first");
        merge_under(rig, json!({"current-context": "", "users": [{"name": "test", "user": {"tokenFile": "token"}}]}));
    }),
    ("the_first_file_wins_the_context", Connects(TOKEN), |rig| {
        rig.kubeconfig["current-context"] = "gone".into();
        merge_under(rig, json!({"current-context": "test"}));
    }),
    ("missing_empty_and_repeated_files", Connects(TOKEN), |rig| {
        rig.workspace.write("empty", "");
        rig.env("KUBECONFIG", &format!(":absent:empty:{KUBECONFIG}::{KUBECONFIG}:"));
    }),
    // The server's URL.
    ("a_prefix", Connects(": /k8s/clusters/c-1/version"), |rig| server(rig, |url| format!("{url}/k8s/clusters/c-1/"))),
    ("a_trailing_slash", Connects(": /version"), |rig| server(rig, |url| format!("{url}/"))),
    ("a_scheme_in_capitals", Connects(TOKEN), |rig| server(rig, str::to_uppercase)),
    ("a_password_in_the_url", Connects("authorization=Basic"), |rig| {
        server(rig, |url| url.replace("://", "://me:CANARY%21@"));
    }),
    ("a_url_that_is_none", Fails("not a URL"), |rig| server(rig, |_| "https://me:CANARY@127.0.0.1:port".into())),
    ("plain_http_gets_no_credentials", Connects("/version impersonate-user=someone."), |rig| {
        rig.serve(Tls::NONE);
        rig.user()["as"] = "someone".into();
    }),
    ("kubectl_proxy_without_a_scheme_or_a_user", Connects("/version."), |rig| {
        rig.serve(Tls::NONE);
        *rig.cluster() = json!({"server": rig.server.replace("http://", "")});
        rig.kubeconfig["users"] = Value::Null;
    }),
    ("a_redirect", Differs { theirs: Some(": /version"), ours: None }, |rig| server(rig, |url| format!("{url}/moved"))),
    ("no_scheme_beside_an_authority", Differs { theirs: None, ours: Some(TOKEN) }, |rig| {
        server(rig, |url| url.replace("https://", ""));
    }),
];
