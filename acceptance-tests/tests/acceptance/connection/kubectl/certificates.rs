//! Which servers are trusted.

use acceptance_tests::{Authority, Identity};
use rcgen::{
    BasicConstraints, CertificateParams, CustomExtension, DnType, ExtendedKeyUsagePurpose, GeneralSubtree, IsCa,
    KeyUsagePurpose, NameConstraints, SanType, date_time_ymd,
};
use rustls::version::TLS12;
use serde_json::{Value, json};

use crate::connection::{
    rig::{Case, Expect::*, Rig, TOKEN},
    stand_ins::Tls,
};

type Edit = fn(&mut CertificateParams);

const AS_IS: Edit = |_| ();
const AUTHORITY: Edit = |it| it.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
const NO_AUTHORITY: Edit = |it| it.is_ca = IsCa::ExplicitNoCa;
const EXPIRED: Edit = |it| it.not_after = date_time_ymd(2001, 1, 1);
const FOR_CLIENTS: Edit = |it| it.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
const NOT_FOR_SIGNING: Edit = |it| it.key_usages = vec![KeyUsagePurpose::DigitalSignature];
const OTHER_NAME: Edit = |it| named(it, "other.invalid");
const UNKNOWN_EXTENSION: Edit = |it| {
    it.custom_extensions.push(CustomExtension::from_oid_content(&[2, 999, 1], vec![5, 0]));
    it.custom_extensions[0].set_criticality(true);
};
const ANY_POLICY: Edit = |it| {
    it.custom_extensions
        .push(CustomExtension::from_oid_content(&[2, 5, 29, 32], vec![48, 8, 48, 6, 6, 4, 85, 29, 32, 0]));
    it.custom_extensions[0].set_criticality(true);
};
const UNKNOWN: &str = "signed by an unknown authority";

fn named(parameters: &mut CertificateParams, name: &str) {
    parameters.subject_alt_names = vec![SanType::DnsName(name.try_into().unwrap())];
}

fn limited_to(parameters: &mut CertificateParams, domain: &str) {
    let permitted_subtrees = vec![GeneralSubtree::DnsName(domain.into())];
    parameters.name_constraints = Some(NameConstraints { permitted_subtrees, excluded_subtrees: vec![] });
}

fn leaf(rig: &mut Rig, edit: Edit) {
    rig.show(&rig.authority.server_with(edit));
}

fn root(rig: &mut Rig, edit: Edit) {
    rig.trust(&rig.authority.reissued(edit));
}

/// The server shows a leaf and the intermediate that signed it, which is returned.
fn chain(rig: &mut Rig, edit_intermediate: Edit, edit_leaf: Edit) -> Authority {
    let intermediate = rig.authority.intermediate(edit_intermediate);
    let mut identity = intermediate.server_with(edit_leaf);
    identity.certificate += &intermediate.certificate();
    rig.show(&identity);
    intermediate
}

/// The server's own certificate is the kubeconfig's authority.
fn pin(rig: &mut Rig, identity: Identity) {
    rig.show(&identity);
    rig.trust(&identity.certificate);
}

fn with_anothers_key(identity: Identity) -> Identity {
    Identity { key: Identity::self_signed(AS_IS).key, ..identity }
}

fn insecure(rig: &mut Rig) {
    *rig.cluster() = json!({"server": rig.server, "insecure-skip-tls-verify": true});
}

pub const CASES: &[Case] = &[
    ("an_ordinary_server", Connects(TOKEN), |_| ()),
    ("tls_1_2", Connects(TOKEN), |rig| rig.serve(Tls::in_version(&TLS12, &rig.authority.server()))),
    ("another_authority_of_the_same_name", Fails(UNKNOWN), |rig| rig.trust(&Authority::generate().certificate())),
    ("no_authority", Fails(UNKNOWN), |rig| rig.cluster()["certificate-authority-data"] = Value::Null),
    ("an_authority_that_is_no_certificate", Fails("holds no X.509 certificate"), |rig| rig.trust("CANARY")),
    ("a_bundle_with_comments_and_crlf", Connects(TOKEN), |rig| {
        let bundle = format!("# old\n{}\nnew:\n{}", Authority::generate().certificate(), rig.authority.certificate());
        rig.trust(&bundle.replace('\n', "\r\n"));
    }),
    ("the_systems_roots", Connects(TOKEN), |rig| {
        rig.cluster()["certificate-authority-data"] = Value::Null;
        rig.env("SSL_CERT_FILE", &rig.workspace.write("roots.pem", rig.authority.certificate()));
    }),
    ("an_authority_shuts_the_systems_roots_out", Fails(UNKNOWN), |rig| {
        rig.trust(&Authority::generate().certificate());
        rig.env("SSL_CERT_FILE", &rig.workspace.write("roots.pem", rig.authority.certificate()));
    }),
    // The leaf.
    ("expired", Fails("is valid only from"), |rig| leaf(rig, EXPIRED)),
    ("not_yet_valid", Fails("is valid only from"), |rig| leaf(rig, |it| it.not_before = date_time_ymd(3000, 1, 1))),
    ("for_clients_only", Fails("not meant for servers"), |rig| leaf(rig, FOR_CLIENTS)),
    ("for_any_use", Connects(TOKEN), |rig| leaf(rig, |it| it.extended_key_usages = vec![ExtendedKeyUsagePurpose::Any])),
    ("an_unknown_critical_extension", Fails("critical extension"), |rig| leaf(rig, UNKNOWN_EXTENSION)),
    ("critical_policies", Connects(TOKEN), |rig| drop(chain(rig, ANY_POLICY, ANY_POLICY))),
    ("valid_since_1950", Differs { theirs: Some(TOKEN), ours: None }, |rig| {
        leaf(rig, |it| it.not_before = date_time_ymd(1950, 1, 1))
    }),
    ("odd_names_beside_the_right_one", Connects(TOKEN), |rig| {
        leaf(rig, |it| {
            let odd = ["", "*", "my_host", "10.0.0.1", "a..b"].map(|name| SanType::DnsName(name.try_into().unwrap()));
            it.subject_alt_names.splice(..0, odd);
        });
        rig.cluster()["tls-server-name"] = format!("{}.", Authority::SERVER_NAME).into();
    }),
    ("a_wildcard_over_one_label", Connects(TOKEN), |rig| {
        leaf(rig, |it| named(it, "*.invalid"));
        rig.cluster()["tls-server-name"] = "api.invalid".into();
    }),
    ("another_name", Fails("not valid for 127.0.0.1, but for other.invalid"), |rig| leaf(rig, OTHER_NAME)),
    ("a_common_name_alone", Fails("no name at all"), |rig| {
        leaf(rig, |it| {
            it.subject_alt_names.clear();
            it.distinguished_name.push(DnType::CommonName, "127.0.0.1");
        });
    }),
    ("a_wildcard_and_a_server_name", Connects("for api.corp.invalid"), |rig| {
        leaf(rig, |it| named(it, "*.corp.invalid"));
        rig.cluster()["tls-server-name"] = "api.corp.invalid".into();
    }),
    ("a_wildcard_is_not_its_parent", Fails("not valid for corp.invalid"), |rig| {
        leaf(rig, |it| named(it, "*.corp.invalid"));
        rig.cluster()["tls-server-name"] = "corp.invalid".into();
    }),
    ("an_address_written_as_a_dns_name", Fails("not valid for"), |rig| leaf(rig, |it| named(it, "127.0.0.1"))),
    ("a_wildcard_is_no_address", Fails("not valid for"), |rig| leaf(rig, |it| named(it, "*.0.0.1"))),
    ("a_wildcard_outside_the_roots_limit", Fails("certificate"), |rig| {
        leaf(rig, |it| named(it, "*.invalid"));
        root(rig, |it| limited_to(it, "cluster.invalid"));
        rig.cluster()["tls-server-name"] = "api.invalid".into();
    }),
    ("a_wildcard_is_one_label", Fails("not valid for a.b.corp.invalid"), |rig| {
        leaf(rig, |it| named(it, "*.corp.invalid"));
        rig.cluster()["tls-server-name"] = "a.b.corp.invalid".into();
    }),
    ("anothers_key", Fails("certificate"), |rig| rig.show(&with_anothers_key(rig.authority.server()))),
    ("anothers_key_in_tls_1_2", Fails("certificate"), |rig| {
        rig.serve(Tls::in_version(&TLS12, &with_anothers_key(rig.authority.server())));
    }),
    ("marked_as_an_authority", Connects(TOKEN), |rig| leaf(rig, AUTHORITY)),
    ("marked_as_an_authority_under_an_intermediate", Connects(TOKEN), |rig| drop(chain(rig, AS_IS, AUTHORITY))),
    ("marked_as_an_authority_by_a_stranger", Fails(UNKNOWN), |rig| {
        rig.show(&Authority::generate().server_with(AUTHORITY));
    }),
    // A certificate that is its own authority.
    ("self_signed_authority", Connects(TOKEN), |rig| pin(rig, Identity::self_signed(AUTHORITY))),
    ("self_signed_leaf", Connects(TOKEN), |rig| pin(rig, Identity::self_signed(NO_AUTHORITY))),
    ("self_signed_by_a_stranger", Fails(UNKNOWN), |rig| {
        rig.show(&Identity::self_signed(AUTHORITY));
        rig.trust(&Identity::self_signed(AUTHORITY).certificate);
    }),
    ("pinned", Connects(TOKEN), |rig| pin(rig, rig.authority.server())),
    ("pinned_and_expired", Fails("is valid only from"), |rig| pin(rig, rig.authority.server_with(EXPIRED))),
    ("pinned_for_another_name", Fails("not valid for"), |rig| pin(rig, rig.authority.server_with(OTHER_NAME))),
    ("pinned_for_clients_only", Fails("not meant for"), |rig| pin(rig, rig.authority.server_with(FOR_CLIENTS))),
    ("pinned_with_anothers_key", Fails("certificate"), |rig| pin(rig, with_anothers_key(rig.authority.server()))),
    ("a_sibling_of_the_pinned", Fails(UNKNOWN), |rig| rig.trust(&rig.authority.server().certificate)),
    // Roots and intermediates.
    ("an_expired_root", Fails("an authority that is valid only from"), |rig| root(rig, EXPIRED)),
    ("an_expired_root_beside_its_renewal", Connects(TOKEN), |rig| {
        rig.trust(&(rig.authority.reissued(EXPIRED) + &rig.authority.certificate()));
    }),
    ("a_root_that_is_a_leaf", Fails("may not sign"), |rig| root(rig, NO_AUTHORITY)),
    ("a_root_without_constraints", Fails("may not sign"), |rig| root(rig, |it| it.is_ca = IsCa::NoCa)),
    ("a_root_not_for_signing", Fails("may not sign"), |rig| root(rig, NOT_FOR_SIGNING)),
    ("a_root_for_clients_only", Fails("not meant for servers"), |rig| root(rig, FOR_CLIENTS)),
    ("a_root_with_an_unknown_critical_extension", Fails("critical extension"), |rig| root(rig, UNKNOWN_EXTENSION)),
    ("a_version_1_root", Connects(TOKEN), |rig| rig.trust(&rig.authority.as_version_1(&rig.authority.certificate()))),
    ("a_root_limited_to_the_name", Connects(TOKEN), |rig| root(rig, |it| limited_to(it, "cluster.invalid"))),
    ("a_root_limited_to_other_names", Fails("NameConstraint"), |rig| root(rig, |it| limited_to(it, "other.invalid"))),
    ("an_intermediate", Connects(TOKEN), |rig| drop(chain(rig, AS_IS, AS_IS))),
    ("an_intermediate_as_the_authority", Connects(TOKEN), |rig| {
        let intermediate = chain(rig, AS_IS, AS_IS);
        rig.trust(&intermediate.certificate());
    }),
    ("an_intermediate_that_is_not_sent", Fails(UNKNOWN), |rig| rig.show(&rig.authority.intermediate(AS_IS).server())),
    ("an_expired_intermediate", Fails("certificate"), |rig| drop(chain(rig, EXPIRED, AS_IS))),
    ("an_intermediate_that_is_a_leaf", Fails("certificate"), |rig| drop(chain(rig, NO_AUTHORITY, AS_IS))),
    ("an_intermediate_not_for_signing", Fails("certificate"), |rig| drop(chain(rig, NOT_FOR_SIGNING, AS_IS))),
    ("an_intermediate_for_clients_only", Fails("not meant for servers"), |rig| drop(chain(rig, FOR_CLIENTS, AS_IS))),
    ("an_intermediate_that_the_root_forbids", Fails("no chain this long"), |rig| {
        chain(rig, AS_IS, AS_IS);
        root(rig, |it| it.is_ca = IsCa::Ca(BasicConstraints::Constrained(0)));
    }),
    // No verification.
    ("insecure", Connects(TOKEN), |rig| {
        rig.show(&Identity::self_signed(EXPIRED));
        insecure(rig);
    }),
    ("insecure_with_version_1", Connects(TOKEN), |rig| {
        let identity = rig.authority.server();
        rig.show(&Identity { certificate: rig.authority.as_version_1(&identity.certificate), ..identity });
        insecure(rig);
    }),
    ("insecure_beside_an_authority", Fails("Keep one"), |rig| rig.cluster()["insecure-skip-tls-verify"] = true.into()),
];
