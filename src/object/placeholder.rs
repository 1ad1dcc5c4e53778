//! Stand-ins for values that an input does not have. Strings carry them unharmed through every transformation.
//!
//! Terraform normalises all text to NFC, and these are not in that form, so no configuration can spell them.

use super::{Json, Path};

/// Known only at apply.
pub const UNKNOWN: &str = "\0unknown e\u{301}";
/// Whatever the cluster holds now.
pub const KEPT: &str = "\0kept e\u{301}";

pub fn is_placeholder(value: &Json) -> bool {
    value == UNKNOWN || value == KEPT
}

pub fn has_unknown(value: &Json) -> bool {
    match value {
        Json::Array(items) => items.iter().any(has_unknown),
        Json::Object(fields) => fields.values().any(has_unknown),
        _ => value == UNKNOWN,
    }
}

/// Whether the value at `path` is, holds or lies within an unknown one.
pub fn is_unknown_at(object: &Json, path: &Path) -> bool {
    path.get(object).is_some_and(has_unknown)
        || path.ancestors().any(|it| it.get(object).is_some_and(|it| it == UNKNOWN))
}
