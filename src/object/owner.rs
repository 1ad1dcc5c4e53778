//! The annotations that say which resource an object belongs to.

use serde::{Deserialize, Serialize};

use super::{Json, Key, Path, meta, random_token, text};

pub const OWNER: &str = "terraform-provider-kube/owner";
pub const HANDOVER: &str = "terraform-provider-kube/handover";
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub fn annotation_path(name: &str) -> Path {
    Path::of(&["metadata", "annotations", name])
}

/// The value of the [`OWNER`] annotation. State holds the token and never the secret.
#[derive(Clone)]
pub struct Owner {
    pub token: String,
    secret: String,
}

impl Owner {
    pub fn new(token: &str) -> Self {
        Self { token: token.to_owned(), secret: random_token::<16>() }
    }

    pub fn of(object: &Json) -> Option<Self> {
        let (token, secret) = text(&object["metadata"]["annotations"][OWNER]).split_once('.')?;
        (secret.len() == 32).then(|| Self { token: token.to_owned(), secret: secret.to_owned() })
    }

    pub fn token_of(object: &Json) -> Option<String> {
        Self::of(object).map(|owner| owner.token)
    }

    pub fn put_on(&self, object: &mut Json) {
        annotation_path(OWNER).set(object, format!("{}.{}", self.token, self.secret));
    }

    /// The key for the digests of the object's hidden values.
    pub fn key(&self) -> Key {
        Key::new(self.secret.as_bytes())
    }
}

/// What the delete of a Terraform replacement asks of the create that follows, in the [`HANDOVER`] annotation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Handover {
    /// Keep the object, if an update can bring it into line.
    Reuse,
    /// Delete it, once the server is known to take its successor.
    Replace,
}

impl Handover {
    /// Reads the annotation. It holds the uid, so that a copy of the object is not handed over too.
    pub fn of(object: &Json) -> Option<Self> {
        match text(&object["metadata"]["annotations"][HANDOVER]).strip_prefix(meta(object, "uid"))? {
            "" if annotation_path(HANDOVER).get(object).is_some() => Some(Self::Reuse),
            "/replace" => Some(Self::Replace),
            _ => None,
        }
    }

    pub fn put_on(self, object: &mut Json) {
        let value = meta(object, "uid").to_owned() + if self == Self::Replace { "/replace" } else { "" };
        annotation_path(HANDOVER).set(object, value);
    }
}
