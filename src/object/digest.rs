//! Keyed digests, by which state remembers values without holding them.

use aws_lc_rs::hmac;

pub fn random_token<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    // AWS-LC ends the process itself if the system has no randomness to give.
    let _ = aws_lc_rs::rand::fill(&mut bytes);
    hex::encode(bytes)
}

pub type Digest = u64;

#[derive(Clone)]
pub struct Key(hmac::Key);

impl Key {
    pub fn new(secret: &[u8]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret))
    }

    /// For values that are in state anyway.
    pub fn public() -> Self {
        Self::new(b"")
    }

    /// Digests a value. The label keeps equal values in different places from showing as equal.
    pub fn digest(&self, label: &str, value: &(impl serde::Serialize + ?Sized)) -> Digest {
        let tag = hmac::sign(&self.0, &serde_json::to_vec(&(label, value)).unwrap_or_default());
        tag.as_ref().first_chunk().map_or(0, |bytes| Digest::from_be_bytes(*bytes))
    }

    /// A digest for people to read.
    pub fn token(&self, label: &str, value: &(impl serde::Serialize + ?Sized)) -> String {
        format!("{:016x}", self.digest(label, value))
    }

    /// Tells later whether a key is still this one.
    pub fn fingerprint(&self) -> Digest {
        self.digest("fingerprint", &())
    }
}
