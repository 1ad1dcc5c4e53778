//! Throw-away certificates.

use base64::prelude::*;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, SigningKey};
use rustls::pki_types::{CertificateDer, pem::PemObject};

/// A certificate authority.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key, in PEM.
#[derive(Clone)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

impl Authority {
    /// A name in every server certificate that resolves to nothing, for `tls_server_name`.
    pub const SERVER_NAME: &str = "api.cluster.invalid";

    pub fn generate() -> Authority {
        Authority::generate_with(|_| ())
    }

    /// A root whose parameters have been through `edit`.
    pub fn generate_with(edit: impl FnOnce(&mut CertificateParams)) -> Authority {
        let parameters = edited(authority_parameters("acceptance tests"), edit);
        Authority(CertifiedIssuer::self_signed(parameters, new_key()).expect("the parameters are valid"))
    }

    pub fn intermediate(&self, edit: impl FnOnce(&mut CertificateParams)) -> Authority {
        let parameters = edited(authority_parameters("intermediate"), edit);
        Authority(CertifiedIssuer::signed_by(parameters, new_key(), &self.0).expect("the parameters are valid"))
    }

    pub fn certificate(&self) -> String {
        self.0.pem()
    }

    /// This root once more, with the same name and key, and its parameters through `edit`.
    pub fn reissued(&self, edit: impl FnOnce(&mut CertificateParams)) -> String {
        let parameters = edited(authority_parameters("acceptance tests"), edit);
        parameters.self_signed(self.0.key()).expect("the parameters are valid").pem()
    }

    pub fn server(&self) -> Identity {
        self.server_with(|_| ())
    }

    pub fn server_with(&self, edit: impl FnOnce(&mut CertificateParams)) -> Identity {
        self.issue(edited(server_parameters(), edit), new_key())
    }

    pub fn client(&self, user: &str, group: &str) -> Identity {
        self.client_with_key(user, group, new_key())
    }

    pub fn client_with_key(&self, user: &str, group: &str, key: KeyPair) -> Identity {
        let mut parameters = CertificateParams::default();
        parameters.distinguished_name.push(DnType::CommonName, user);
        parameters.distinguished_name.push(DnType::OrganizationName, group);
        self.issue(parameters, key)
    }

    /// Signs one of this authority's certificates anew as X.509 v1, which has no extensions.
    pub fn as_version_1(&self, certificate: &str) -> String {
        let der = CertificateDer::from_pem_slice(certificate.as_bytes()).expect("we made this PEM");
        let [signed, algorithm, _signature] = &items_of(&der)[..] else { panic!("a certificate has three parts") };
        // Between the version and the extensions.
        let signed = sequence(&items_of(signed)[1..7]);
        let signature = self.0.key().sign(&signed).expect("the key is ours");
        let signature = yasna::construct_der(|writer| writer.write_bitvec_bytes(&signature, signature.len() * 8));
        pem("CERTIFICATE", &sequence(&[signed, algorithm.clone(), signature]))
    }

    fn issue(&self, parameters: CertificateParams, key: KeyPair) -> Identity {
        let certificate = parameters.signed_by(&key, &self.0).expect("the parameters are valid");
        Identity { certificate: certificate.pem(), key: key.serialize_pem() }
    }
}

impl Identity {
    /// A server's certificate that is signed with its own key.
    pub fn self_signed(edit: impl FnOnce(&mut CertificateParams)) -> Identity {
        let key = new_key();
        let certificate = edited(server_parameters(), edit).self_signed(&key).expect("the parameters are valid");
        Identity { certificate: certificate.pem(), key: key.serialize_pem() }
    }

    /// The key as kubeadm (RSA, PKCS #1) and k3s (ECDSA, SEC 1) write it, rather than in PKCS #8.
    pub fn traditional_key(&self) -> String {
        let key = KeyPair::from_pem(&self.key).expect("we made this PEM");
        let parts = items_of(key.serialized_der());
        let inner = yasna::parse_der(&parts[2], |reader| reader.read_bytes()).expect("PKCS #8 wraps a key");
        if key.is_compatible(&rcgen::PKCS_RSA_SHA256) {
            return pem("RSA PRIVATE KEY", &inner);
        }
        let curve = &items_of(&parts[1])[1];
        let mut fields = items_of(&inner);
        fields.insert(2, yasna::construct_der(|it| it.write_tagged(yasna::Tag::context(0), |it| it.write_der(curve))));
        pem("EC PRIVATE KEY", &sequence(&fields))
    }
}

fn authority_parameters(name: &str) -> CertificateParams {
    let mut parameters = CertificateParams::default();
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters.distinguished_name.push(DnType::CommonName, name);
    parameters
}

fn server_parameters() -> CertificateParams {
    CertificateParams::new(["127.0.0.1", Authority::SERVER_NAME].map(String::from)).expect("the names are valid")
}

fn edited(mut parameters: CertificateParams, edit: impl FnOnce(&mut CertificateParams)) -> CertificateParams {
    edit(&mut parameters);
    parameters
}

/// The items of a DER sequence.
fn items_of(der: &[u8]) -> Vec<Vec<u8>> {
    yasna::parse_der(der, |reader| reader.collect_sequence_of(|item| item.read_der())).expect("we made this sequence")
}

fn sequence(items: &[Vec<u8>]) -> Vec<u8> {
    yasna::construct_der(|writer| writer.write_sequence(|list| items.iter().for_each(|it| list.next().write_der(it))))
}

fn pem(label: &str, der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}

pub(crate) fn new_key() -> KeyPair {
    KeyPair::generate().expect("the system has randomness")
}
