//! The format of private state: a version number and MessagePack.

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::object::Problem;

const FORMAT: u8 = 1;

pub fn encode(private: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec(&(FORMAT, private)).unwrap_or_default()
}

/// A create has none, nor has the delete of a tainted resource.
pub fn decode<T: DeserializeOwned + Default>(bytes: &[u8]) -> Result<T, Problem> {
    if bytes.is_empty() {
        return Ok(T::default());
    }
    let is_later = || rmp_serde::from_slice::<(u8, IgnoredAny)>(bytes).is_ok_and(|(format, _)| format > FORMAT);
    let detail = match rmp_serde::from_slice(bytes) {
        Ok((FORMAT, private)) => return Ok(private),
        _ if is_later() => "A later release of the provider wrote this resource's state. Upgrade the provider.",
        _ => {
            "This resource's private state is damaged. Restore the state, or remove the resource from it and import the object."
        }
    };
    Err(Problem::new("Unreadable state", detail))
}
