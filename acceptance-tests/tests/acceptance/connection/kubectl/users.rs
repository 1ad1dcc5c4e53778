//! Which credentials are sent.

use acceptance_tests::{Authority, Identity};
use rcgen::{KeyPair, SignatureAlgorithm};
use rustls::version::TLS12;
use serde_json::{Value, json};

use crate::connection::{
    rig::{Case, Expect::*, PLUGIN_LOG, Rig, TOKEN, base64},
    stand_ins::{ClientLogin, Issuer, Tls, id_token},
};

const V1: &str = "client.authentication.k8s.io/v1";
const CERTIFICATE: &str = "with 1 certificate(s)";
const FROM_PLUGIN: &str = "authorization=Bearer CANARY-plugin";
const ROTATED: &str = r#""refresh-token":"CANARY-refresh-1""#;
const IN_2100: u64 = 4_102_444_800;

fn client(rig: &Rig, algorithm: &'static SignatureAlgorithm) -> Identity {
    rig.authority.client_with_key("a", "b", KeyPair::generate_for(algorithm).unwrap())
}

fn traditional(rig: &mut Rig, algorithm: &'static SignatureAlgorithm) {
    let identity = client(rig, algorithm);
    rig.identify(&Identity { key: identity.traditional_key(), ..identity });
}

fn version_1(rig: &mut Rig) {
    let identity = client(rig, &rcgen::PKCS_RSA_SHA256);
    rig.identify(&Identity { certificate: rig.authority.as_version_1(&identity.certificate), ..identity });
}

fn credential(status: Value) -> Value {
    json!({"apiVersion": V1, "kind": "ExecCredential", "status": status})
}

/// Makes the user an exec plugin that runs this script.
fn script(rig: &mut Rig, body: &str) {
    rig.workspace.write_script("kube/plugin", &format!("printf %s \"$KUBERNETES_EXEC_INFO\" > {PLUGIN_LOG}\n{body}"));
    *rig.user() = json!({"exec": {"apiVersion": V1, "command": "./plugin", "interactiveMode": "IfAvailable"}});
}

fn plugin(rig: &mut Rig, status: Value) {
    script(rig, &format!("printf %s '{}'", credential(status)));
}

fn token_plugin(rig: &mut Rig) -> &mut Value {
    plugin(rig, json!({"token": "CANARY-plugin"}));
    &mut rig.user()["exec"]
}

/// Makes the user one whose ID token has expired, and returns the auth provider's `config`.
fn oidc_with(rig: &mut Rig, login: ClientLogin, id_token: Value) -> &mut Value {
    let issuer = Issuer::start(login, id_token, &rig.log);
    *rig.user() = issuer.user();
    rig.issuer = Some(issuer);
    &mut rig.user()["auth-provider"]["config"]
}

fn oidc(rig: &mut Rig) -> &mut Value {
    oidc_with(rig, ClientLogin::Header, id_token(IN_2100).into())
}

fn without(fields: &mut Value, name: &str) {
    fields.as_object_mut().unwrap().remove(name);
}

pub const CASES: &[Case] = &[
    // Client certificates.
    ("version_1", Connects(CERTIFICATE), version_1),
    ("version_1_in_tls_1_2", Connects(CERTIFICATE), |rig| {
        rig.serve(Tls::in_version(&TLS12, &rig.authority.server()));
        version_1(rig);
    }),
    ("an_rsa_key_in_pkcs_1", Connects(CERTIFICATE), |rig| traditional(rig, &rcgen::PKCS_RSA_SHA256)),
    ("a_p256_key_in_sec_1", Connects(CERTIFICATE), |rig| traditional(rig, &rcgen::PKCS_ECDSA_P256_SHA256)),
    ("a_key_under_another_label_and_after_parameters", Connects(CERTIFICATE), |rig| {
        let identity = rig.authority.client("a", "b");
        let parameters = "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n";
        rig.identify(&Identity {
            key: parameters.to_owned() + &identity.key.replace(" PRIVATE", " EC PRIVATE"),
            ..identity
        });
    }),
    ("a_p521_key", Connects(CERTIFICATE), |rig| rig.identify(&client(rig, &rcgen::PKCS_ECDSA_P521_SHA512))),
    ("a_chain", Connects("with 2 certificate(s)"), |rig| {
        let intermediate = rig.authority.intermediate(|_| ());
        let identity = intermediate.client("a", "b");
        rig.identify(&Identity { certificate: identity.certificate + &intermediate.certificate(), ..identity });
    }),
    ("anothers_key", Fails("does not belong to"), |rig| {
        rig.identify(&Identity { key: rig.authority.client("a", "b").key, ..rig.authority.client("a", "b") });
    }),
    ("no_key", Fails("without its key"), |rig| {
        rig.user()["client-certificate-data"] = base64(&rig.authority.client("a", "b").certificate).into();
    }),
    ("a_key_alone_is_passed_over", Connects(TOKEN), |rig| rig.user()["client-key"] = "absent".into()),
    // Tokens and passwords.
    ("a_token_file_beats_a_token", Connects("Bearer CANARY-file"), |rig| {
        rig.user()["tokenFile"] = rig.workspace.write("token", "CANARY-file\n").into();
    }),
    ("a_token_stands_in_for_its_file", Connects(TOKEN), |rig| rig.user()["tokenFile"] = "absent".into()),
    ("a_missing_token_file", Fails("absent cannot be read"), |rig| *rig.user() = json!({"tokenFile": "absent"})),
    ("a_token_of_two_lines", Fails("line break"), |rig| rig.user()["token"] = "CANARY\nCANARY".into()),
    ("a_password", Connects("authorization=Basic"), |rig| {
        *rig.user() = json!({"username": "me", "password": "CANARY:é"})
    }),
    ("a_user_name_alone", Connects("authorization=Basic bWU6."), |rig| *rig.user() = json!({"username": "me"})),
    ("a_token_and_a_user_name", Fails("Keep one"), |rig| rig.user()["username"] = "me".into()),
    ("impersonation", Connects("impersonate-extra-example.com%2fteam=b impersonate-group=one"), |rig| {
        let extra = json!({"example.com/team": ["a", "b"]});
        *rig.user() =
            json!({"token": "t", "as": "me", "as-uid": "7", "as-groups": ["one", "two"], "as-user-extra": extra});
    }),
    ("impersonated_groups_without_a_user", Fails("without `as`"), |rig| rig.user()["as-groups"] = json!(["viewers"])),
    // Exec plugins.
    ("exec", Connects(FROM_PLUGIN), |rig| _ = token_plugin(rig)),
    ("exec_in_v1beta1_from_the_path", Connects("Bearer CANARY-a b-north"), |rig| {
        let answer = credential(json!({"token": "CANARY-%s-%s"})).to_string().replace("/v1", "/v1beta1");
        script(rig, &format!("printf '{answer}' \"$1\" \"$REGION$EMPTY\""));
        rig.env("PATH", &format!("{}:/usr/bin:/bin", rig.workspace.path("kube").display()));
        let env = json!([{"name": "REGION", "value": "north"}, {"name": "EMPTY", "value": ""}]);
        rig.user()["exec"] =
            json!({"apiVersion": format!("{V1}beta1"), "command": "plugin", "args": ["a b"], "env": env});
    }),
    ("exec_is_told_of_the_cluster", Connects(r#""config":{"audience":"shop","region":""}"#), |rig| {
        token_plugin(rig)["provideClusterInfo"] = true.into();
        let extension = json!({"audience": "shop", "region": ""});
        rig.cluster()["extensions"] = json!([{"name": "client.authentication.k8s.io/exec", "extension": extension}]);
        rig.cluster()["tls-server-name"] = Authority::SERVER_NAME.into();
    }),
    ("exec_is_told_of_a_bare_cluster", Connects("insecure-skip-tls-verify"), |rig| {
        token_plugin(rig)["provideClusterInfo"] = true.into();
        *rig.cluster() = json!({"server": rig.server, "insecure-skip-tls-verify": true, "disable-compression": true});
    }),
    ("exec_gives_a_certificate_and_an_empty_token", Connects("/version with 1 certificate(s)."), |rig| {
        let Identity { certificate, key } = rig.authority.client("a", "b");
        plugin(
            rig,
            json!({"clientCertificateData": certificate, "clientKeyData": key, "token": "", "expirationTimestamp": null}),
        );
    }),
    ("exec_prints_yaml", Connects(FROM_PLUGIN), |rig| {
        script(rig, &format!("printf 'apiVersion: {V1}\\nkind: ExecCredential\\nstatus:\\n  token: CANARY-plugin\\n'"));
    }),
    ("exec_gives_half_a_pair", Fails("both a certificate and a key"), |rig| {
        plugin(rig, json!({"token": "CANARY-plugin", "clientKeyData": "CANARY-key"}));
    }),
    ("exec_is_not_installed", Fails("Ask the platform team"), |rig| {
        let exec = token_plugin(rig);
        (exec["command"], exec["installHint"]) = ("no-such-plugin".into(), "Ask the platform team.".into());
    }),
    ("a_token_beats_exec", Connects(TOKEN), |rig| {
        token_plugin(rig);
        rig.user()["token"] = "CANARY-token".into();
    }),
    ("a_certificate_beats_exec", Connects("/version with 1 certificate(s)."), |rig| {
        token_plugin(rig);
        rig.identify(&rig.authority.client("a", "b"));
    }),
    ("exec_that_wants_a_terminal", Differs { theirs: None, ours: Some(FROM_PLUGIN) }, |rig| {
        token_plugin(rig)["interactiveMode"] = "Always".into();
    }),
    ("exec_in_another_version", Differs { theirs: None, ours: Some(FROM_PLUGIN) }, |rig| {
        token_plugin(rig)["apiVersion"] = format!("{V1}beta1").into();
    }),
    // Auth providers.
    ("oidc_with_a_good_token", Connects("seen: server at"), |rig| oidc(rig)["id-token"] = id_token(IN_2100).into()),
    ("oidc_without_a_secret", Connects(ROTATED), |rig| _ = oidc(rig)),
    ("oidc_without_an_id_token", Connects(ROTATED), |rig| without(oidc(rig), "id-token")),
    ("oidc_with_a_secret", Connects(ROTATED), |rig| oidc(rig)["client-secret"] = "CANARY +/:".into()),
    ("oidc_names_the_client_in_the_form", Connects("client_id=kubernetes&client_secret=CANARY"), |rig| {
        oidc_with(rig, ClientLogin::Form, id_token(IN_2100).into())["client-secret"] = "CANARY".into();
    }),
    ("oidc_names_a_public_client_in_the_form", Connects("client_id=kubernetes&grant_type"), |rig| {
        oidc_with(rig, ClientLogin::Form, id_token(IN_2100).into());
    }),
    ("oidc_with_an_authority_file", Connects(ROTATED), |rig| {
        without(oidc(rig), "idp-certificate-authority-data");
        rig.workspace.write("idp.crt", &rig.issuer.as_ref().unwrap().ca_certificate);
        rig.user()["auth-provider"]["config"]["idp-certificate-authority"] = "idp.crt".into();
    }),
    ("oidc_with_the_systems_roots", Connects(ROTATED), |rig| {
        without(oidc(rig), "idp-certificate-authority-data");
        rig.env("SSL_CERT_FILE", &rig.workspace.write("idp.crt", &rig.issuer.as_ref().unwrap().ca_certificate));
    }),
    ("oidc_discovery_redirects", Connects(ROTATED), |rig| {
        let url = &mut oidc(rig)["idp-issuer-url"];
        *url = format!("{}/moved/", url.as_str().unwrap()).into();
    }),
    ("oidc_from_a_stranger", Fails("unknown authority"), |rig| without(oidc(rig), "idp-certificate-authority-data")),
    ("oidc_with_a_spent_token", Fails("invalid_grant"), |rig| oidc(rig)["refresh-token"] = "CANARY-spent".into()),
    ("oidc_without_a_refresh_token", Fails("log in again"), |rig| without(oidc(rig), "refresh-token")),
    ("oidc_without_settings", Fails("no idp-issuer-url"), |rig| {
        *rig.user() = json!({"auth-provider": {"name": "oidc", "config": null}});
    }),
    ("a_token_beats_oidc", Connects(TOKEN), |rig| {
        oidc(rig);
        rig.user()["token"] = "CANARY-token".into();
    }),
    ("a_retired_auth_provider", Fails("gke-gcloud-auth-plugin"), |rig| {
        *rig.user() = json!({"auth-provider": {"name": "gcp", "config": null}});
    }),
    ("a_token_beside_an_empty_auth_provider", Differs { theirs: None, ours: Some(TOKEN) }, |rig| {
        rig.user()["auth-provider"] = json!({"config": null});
    }),
];
