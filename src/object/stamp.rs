//! The annotation that marks an object as ours, and the keyed digests made with it.

use aws_lc_rs::hmac;

use super::{Json, Path, text};

pub const OWNER: &str = "terraform-provider-kube/owner";
/// Left on an unfinished object by the delete of its replacement, for the create that follows.
pub const HANDOVER: &str = "terraform-provider-kube/handover";
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub fn annotation_path(name: &str) -> Path {
    Path::of(&["metadata", "annotations", name])
}

pub fn random_token<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    // AWS-LC ends the process itself if the system has no randomness to give.
    let _ = aws_lc_rs::rand::fill(&mut bytes);
    hex::encode(bytes)
}

/// The value of the [`OWNER`] annotation. State holds the owner and never the secret.
#[derive(Clone)]
pub struct Stamp {
    pub owner: String,
    secret: String,
}

impl Stamp {
    pub fn new(owner: &str) -> Self {
        Self { owner: owner.to_owned(), secret: random_token::<16>() }
    }

    pub fn of(object: &Json) -> Option<Self> {
        let (owner, secret) = text(&object["metadata"]["annotations"][OWNER]).split_once('.')?;
        (secret.len() == 32).then(|| Self { owner: owner.to_owned(), secret: secret.to_owned() })
    }

    pub fn put_on(&self, object: &mut Json) {
        annotation_path(OWNER).set(object, format!("{}.{}", self.owner, self.secret));
    }

    pub fn key(&self) -> Key {
        Key::new(self.secret.as_bytes())
    }
}

pub type Digest = u64;

#[derive(Clone)]
pub struct Key(hmac::Key);

impl Key {
    fn new(secret: &[u8]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret))
    }

    /// For values that are in state anyway.
    pub fn public() -> Self {
        Self::new(b"")
    }

    /// The label keeps equal values in different places from showing as equal.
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
