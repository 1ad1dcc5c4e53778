//! Decides whether a server's certificate is trusted, as Go's `crypto/x509` does.
//!
//! webpki builds the chain and checks signatures and name constraints. Go differs from it both ways. It takes a
//! certificate that is itself among the authorities, a wildcard such as `*.internal`, and the flags in [`Relaxed`]. And
//! it holds a root to its own dates, uses and constraints, where webpki takes any root on trust.

use std::cell::Cell;
use std::net::IpAddr;
use std::sync::Arc;

use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use webpki::{EndEntityCert, ExtendedKeyUsageValidator, KeyPurposeIdIter, VerifiedPath};
use x509_parser::prelude::{GeneralName, ParsedExtension, X509Certificate, X509Version};

use super::relaxed::Relaxed;
use super::tls::from_pem;

/// Whose certificates a server may show.
#[derive(Clone)]
pub enum Trust {
    System,
    Only(Authorities),
    Anyone,
}

#[derive(Clone, Debug)]
pub struct Authorities(Arc<[CertificateDer<'static>]>);

/// Why a server's certificate is not trusted.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("its certificate {0}")]
    Leaf(Flaw),
    #[error("its certificate comes from an authority that {0}")]
    Issuer(Flaw),
    #[error("its certificate is not valid for {wanted}, but for {held}; tls_server_name can choose among those")]
    Name { wanted: String, held: String },
    #[error("its certificate is signed by an unknown authority, so the CA certificate is missing or another cluster's")]
    UnknownAuthority,
    #[error("its certificate is refused: {0}")]
    Other(webpki::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("cannot be parsed")]
    Malformed,
    #[error("is valid only from {0} to {1}")]
    OutOfDate(String, String),
    #[error("is not meant for servers")]
    NotForServers,
    #[error("has a critical extension that is not known")]
    UnknownExtension,
    #[error("may not sign certificates")]
    MayNotSign,
    #[error("allows no chain this long")]
    ChainTooLong,
}

impl Authorities {
    /// The certificates in PEM text, if it has any.
    pub fn from_pem(pem: &[u8]) -> Option<Self> {
        let mut certificates = from_pem::<CertificateDer>(pem);
        certificates.retain(|certificate| parse(certificate).is_ok());
        (!certificates.is_empty()).then(|| Self(certificates.into()))
    }

    /// The system's roots. As in Go, `SSL_CERT_FILE` and `SSL_CERT_DIR` each add to them, and together replace them.
    pub(super) fn of_system() -> Self {
        let mut roots = rustls_native_certs::load_native_certs().certs;
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        if is_set("SSL_CERT_FILE") != is_set("SSL_CERT_DIR") {
            roots.extend(rustls_native_certs::load_certs_from_paths(None, Some("/etc/ssl/certs".as_ref())).certs);
        }
        Self(roots.into())
    }

    pub(super) fn verify(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        now: UnixTime,
        algorithms: &[&dyn SignatureVerificationAlgorithm],
    ) -> Result<(), Refusal> {
        let parsed = parse(leaf).map_err(Refusal::Leaf)?;
        check_usable(&parsed, now).map_err(Refusal::Leaf)?;
        if !self.0.contains(leaf) {
            let chain = Relaxed::new(leaf, intermediates);
            let algorithms: Vec<_> = algorithms.iter().map(|algorithm| chain.over_originals(*algorithm)).collect();
            let algorithms: Vec<_> = algorithms.iter().map(|it| it as &dyn SignatureVerificationAlgorithm).collect();
            let end_entity = EndEntityCert::try_from(&chain.leaf).map_err(Refusal::Other)?;
            self.find_chain(&end_entity, &chain.intermediates, now, &algorithms)?;
        }
        check_name(&parsed, name)
    }

    fn find_chain(
        &self,
        leaf: &EndEntityCert,
        intermediates: &[CertificateDer],
        now: UnixTime,
        algorithms: &[&dyn SignatureVerificationAlgorithm],
    ) -> Result<(), Refusal> {
        let (roots, anchors): (Vec<_>, Vec<_>) =
            self.0.iter().filter_map(|root| Some((root, webpki::anchor_from_trusted_cert(root).ok()?))).unzip();
        let last_flaw = Cell::new(None);
        // After a refusal here, webpki goes on to other chains, such as one through a renewed root.
        let check_issuers = |chain: &VerifiedPath| {
            let root = anchors.iter().position(|anchor| std::ptr::eq(anchor, chain.anchor()));
            let root = roots[root.ok_or(webpki::Error::UnknownIssuer)?].clone();
            let mut issuers = chain.intermediate_certificates().map(|it| it.der()).chain([root]).enumerate();
            issuers.try_for_each(|(below, issuer)| check_issuer(&issuer, below, now)).map_err(|flaw| {
                last_flaw.set(Some(flaw));
                webpki::Error::UnknownIssuer
            })
        };
        let chain = leaf.verify_for_usage(algorithms, &anchors, intermediates, now, AnyUse, None, Some(&check_issuers));
        chain.map(drop).map_err(|error| match (last_flaw.take(), error) {
            (Some(flaw), _) => Refusal::Issuer(flaw),
            // Clusters of one make give their authorities the same name.
            (None, webpki::Error::UnknownIssuer | webpki::Error::InvalidSignatureForPublicKey) => {
                Refusal::UnknownAuthority
            }
            (None, other) => Refusal::Other(other),
        })
    }
}

fn parse(der: &[u8]) -> Result<X509Certificate<'_>, Flaw> {
    x509_parser::parse_x509_certificate(der).map(|(_, certificate)| certificate).map_err(|_| Flaw::Malformed)
}

/// Checks what must hold for every certificate of a chain.
fn check_usable(certificate: &X509Certificate, now: UnixTime) -> Result<(), Flaw> {
    let (from, to) = (certificate.validity.not_before, certificate.validity.not_after);
    if !(from.timestamp()..=to.timestamp()).contains(&now.as_secs().cast_signed()) {
        return Err(Flaw::OutOfDate(from.to_string(), to.to_string()));
    }
    certificate.extensions().iter().try_for_each(|extension| match extension.parsed_extension() {
        ParsedExtension::ExtendedKeyUsage(uses) if !uses.server_auth && !uses.any => Err(Flaw::NotForServers),
        _ if !extension.critical => Ok(()),
        ParsedExtension::BasicConstraints(_)
        | ParsedExtension::KeyUsage(_)
        | ParsedExtension::ExtendedKeyUsage(_)
        | ParsedExtension::SubjectAlternativeName(_)
        | ParsedExtension::NameConstraints(_)
        | ParsedExtension::CertificatePolicies(_)
        | ParsedExtension::PolicyConstraints(_)
        | ParsedExtension::PolicyMappings(_)
        | ParsedExtension::InhibitAnyPolicy(_)
        | ParsedExtension::CRLDistributionPoints(_) => Ok(()),
        _ => Err(Flaw::UnknownExtension),
    })?;
    certificate.extended_key_usage().map(drop).map_err(|_| Flaw::Malformed)
}

/// Checks a root or an intermediate that has `below` intermediates between it and the leaf.
fn check_issuer(der: &[u8], below: usize, now: UnixTime) -> Result<(), Flaw> {
    let issuer = parse(der)?;
    check_usable(&issuer, now)?;
    let constraints = issuer.basic_constraints().map_err(|_| Flaw::Malformed)?.map(|it| it.value);
    let uses = issuer.key_usage().map_err(|_| Flaw::Malformed)?;
    // Version 1 has no way to mark an authority.
    let is_authority = constraints.map_or(issuer.version != X509Version::V3, |constraints| constraints.ca);
    if !is_authority || uses.is_some_and(|uses| !uses.value.key_cert_sign()) {
        return Err(Flaw::MayNotSign);
    }
    match constraints.and_then(|constraints| constraints.path_len_constraint) {
        Some(most) if below > most as usize => Err(Flaw::ChainTooLong),
        _ => Ok(()),
    }
}

/// Checks the certificate's subject alternative names. A wildcard stands for the first label, under any parent.
fn check_name(certificate: &X509Certificate, wanted: &ServerName) -> Result<(), Refusal> {
    let is_dns = matches!(wanted, ServerName::DnsName(_));
    let wanted = wanted.to_str().trim_end_matches('.').to_ascii_lowercase();
    let wildcard = wanted.split_once('.').map(|(_, parent)| format!("*.{parent}"));
    let names = certificate.subject_alternative_name().ok().flatten().map(|it| it.value.general_names.as_slice());
    let mut held = Vec::new();
    for name in names.unwrap_or_default() {
        let (text, is_match) = match *name {
            GeneralName::DNSName(name) => {
                let name = name.to_ascii_lowercase();
                (name.escape_debug().to_string(), is_dns && (name == wanted || Some(name) == wildcard))
            }
            GeneralName::IPAddress(bytes) => {
                let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
                let Ok(ip) = v4.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)) else { continue };
                (ip.to_string(), wanted.parse() == Ok(ip))
            }
            _ => continue,
        };
        if is_match {
            return Ok(());
        }
        held.push(text);
    }
    Err(Refusal::Name { wanted, held: if held.is_empty() { "no name at all".into() } else { held.join(", ") } })
}

/// Leaves extended key usage to [`check_usable`], which also covers roots and knows `anyExtendedKeyUsage`.
struct AnyUse;

impl ExtendedKeyUsageValidator for AnyUse {
    fn validate(&self, _: KeyPurposeIdIter) -> Result<(), webpki::Error> {
        Ok(())
    }
}
