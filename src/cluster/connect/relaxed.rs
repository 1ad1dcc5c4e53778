//! Shows webpki a chain without two flags that Go ignores, and that webpki cannot be told to ignore.
//!
//! They are `CA:TRUE` on the server's own certificate, which `openssl req -x509` sets by default, and `critical` on a
//! list of policies. Each is one byte. Signatures are still checked over the bytes that the server sent.

use rustls::pki_types::{AlgorithmIdentifier, CertificateDer, InvalidSignature, SignatureVerificationAlgorithm};
use x509_parser::prelude::ParsedExtension;

/// A BOOLEAN that is true, in DER.
const TRUE: [u8; 3] = [0x01, 0x01, 0xff];

/// Copies of a server's certificates, with those flags false and every other byte as it was.
#[derive(Debug)]
pub struct Relaxed<'a> {
    pub leaf: CertificateDer<'static>,
    pub intermediates: Vec<CertificateDer<'static>>,
    /// The leaf, then the intermediates.
    originals: Vec<&'a [u8]>,
}

impl<'a> Relaxed<'a> {
    pub fn new(leaf: &'a CertificateDer, intermediates: &'a [CertificateDer]) -> Self {
        Self {
            leaf: without_flags(leaf, true),
            intermediates: intermediates.iter().map(|der| without_flags(der, false)).collect(),
            originals: std::iter::once(leaf).chain(intermediates).map(AsRef::as_ref).collect(),
        }
    }

    /// An algorithm that, asked about part of one of the copies, checks that part of its original.
    pub fn over_originals(&'a self, algorithm: &'a dyn SignatureVerificationAlgorithm) -> OverOriginals<'a> {
        OverOriginals { algorithm, chain: self }
    }

    fn original_of(&self, part: &[u8]) -> Option<&'a [u8]> {
        std::iter::once(&self.leaf).chain(&self.intermediates).zip(&self.originals).find_map(|(copy, original)| {
            let start = copy.element_offset(part.first()?)?;
            original.get(start..start + part.len())
        })
    }
}

fn without_flags(der: &[u8], is_leaf: bool) -> CertificateDer<'static> {
    let mut copy = der.to_vec();
    let parsed = x509_parser::parse_x509_certificate(der);
    for extension in parsed.iter().flat_map(|(_, certificate)| certificate.extensions()) {
        let byte_before_flag = match extension.parsed_extension() {
            // `cA` follows the tag and the length of the sequence.
            ParsedExtension::BasicConstraints(_) if is_leaf => extension.value.get(1),
            // `critical` follows the extension's id.
            ParsedExtension::CertificatePolicies(_) => extension.oid.as_bytes().last(),
            _ => None,
        };
        let rest = byte_before_flag.and_then(|byte| copy.get_mut(der.element_offset(byte)? + 1..));
        if let Some(flag) = rest.filter(|rest| rest.starts_with(&TRUE)) {
            flag[2] = 0;
        }
    }
    copy.into()
}

#[derive(Debug)]
pub struct OverOriginals<'a> {
    algorithm: &'a dyn SignatureVerificationAlgorithm,
    chain: &'a Relaxed<'a>,
}

impl SignatureVerificationAlgorithm for OverOriginals<'_> {
    fn verify_signature(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        self.algorithm.verify_signature(key, self.chain.original_of(message).ok_or(InvalidSignature)?, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.signature_alg_id()
    }
}
