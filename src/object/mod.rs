//! Pure functions on Kubernetes objects. Nothing here talks to a cluster or knows of Terraform.

pub mod allocations;
pub mod canonical;
pub mod carry;
pub mod compare;
pub mod conform;
pub mod defaults;
pub mod derivations;
pub mod extract;
mod fieldset;
mod id;
pub mod kinds;
pub mod merge;
pub mod outline;
mod path;
mod pattern;
pub mod placeholder;
pub mod pod;
mod problem;
pub mod readiness;
pub mod record;
pub mod redact;
pub mod removal;
mod stamp;
pub mod yaml;

pub use fieldset::{FieldSet, MANAGER, Manager, Managers};
pub use id::{Kind, ObjectId, Reference, Target, is_segment};
pub use path::{Path, Step};
pub use pattern::{Pattern, Rule};
pub use problem::Problem;
pub use serde_json::Value as Json;
pub use stamp::{Digest, HANDOVER, Key, LAST_APPLIED, OWNER, Stamp, annotation_path, random_token};

pub type Fields = serde_json::Map<String, Json>;

/// The items of a list; none for anything else.
pub fn items(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The members of a map; none for anything else.
pub fn members(value: &Json) -> impl Iterator<Item = (&String, &Json)> {
    value.as_object().into_iter().flatten()
}

/// A string; empty for anything else.
pub fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

/// A field of `metadata`.
pub fn meta<'a>(object: &'a Json, field: &str) -> &'a str {
    text(&object["metadata"][field])
}

pub fn is_terminating(object: &Json) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}
