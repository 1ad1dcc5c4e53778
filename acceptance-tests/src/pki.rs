//! Throw-away certificates.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

/// A certificate authority.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key, in PEM.
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

impl Authority {
    /// A name in every server certificate that resolves to nothing, for `tls_server_name`.
    pub const SERVER_NAME: &str = "api.cluster.invalid";

    pub fn generate() -> Authority {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.distinguished_name.push(DnType::CommonName, "acceptance tests");
        Authority(CertifiedIssuer::self_signed(parameters, new_key()).expect("the parameters are valid"))
    }

    pub fn certificate(&self) -> String {
        self.0.pem()
    }

    pub fn server(&self) -> Identity {
        let names = ["127.0.0.1", Self::SERVER_NAME].map(String::from);
        self.issue(CertificateParams::new(names).expect("the names are valid"))
    }

    pub fn client(&self, user: &str, group: &str) -> Identity {
        let mut parameters = CertificateParams::default();
        parameters.distinguished_name.push(DnType::CommonName, user);
        parameters.distinguished_name.push(DnType::OrganizationName, group);
        self.issue(parameters)
    }

    fn issue(&self, parameters: CertificateParams) -> Identity {
        let key = new_key();
        let certificate = parameters.signed_by(&key, &self.0).expect("the parameters are valid");
        Identity { certificate: certificate.pem(), key: key.serialize_pem() }
    }
}

pub(crate) fn new_key() -> KeyPair {
    KeyPair::generate().expect("the system has randomness")
}
