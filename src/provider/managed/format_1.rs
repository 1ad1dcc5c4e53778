//! Reads the private state that version 0.1.0 wrote.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::engine::{Expiry, HeldSummary, JobOutcome, LastApplied, Origin, Summary};
use crate::object::record::Record;
use crate::object::{Digest, ObjectId};

/// By position. An empty string stands for none.
#[derive(Deserialize)]
struct Object {
    api_version: String,
    plural: String,
    origin: Origin,
    is_pending: bool,
    fingerprint: Option<Digest>,
    is_hidden: bool,
    _version: IgnoredAny,
    _holds_data: IgnoredAny,
    expiry: Option<i64>,
    has_failed: bool,
    former_owner: String,
    key_holder: String,
    summary: Summary,
    record: Option<Record>,
    source_orders: Vec<(Digest, Digest)>,
}

/// The record of a single object, and the keys that each of its arguments supplied.
pub fn single(bytes: &[u8]) -> Option<(LastApplied, BTreeMap<String, Vec<String>>)> {
    let (_, (object, sources, _)) = rmp_serde::from_slice::<(u8, (Object, _, IgnoredAny))>(bytes).ok()?;
    Some((object.into(), sources))
}

pub fn members(bytes: &[u8]) -> Option<BTreeMap<ObjectId, LastApplied>> {
    let (_, (members, _)) = rmp_serde::from_slice::<(u8, (BTreeMap<ObjectId, Object>, IgnoredAny))>(bytes).ok()?;
    Some(members.into_iter().map(|(id, object)| (id, object.into())).collect())
}

impl From<Object> for LastApplied {
    /// Leaves out the resource version, so that a delete looks for Helm's annotation to keep the object.
    fn from(old: Object) -> Self {
        let Object { origin, is_pending, fingerprint, is_hidden, summary, record, source_orders, .. } = old;
        let [api_version, plural, former_owner] =
            [old.api_version, old.plural, old.former_owner].map(|it| Some(it).filter(|it| !it.is_empty()));
        let held_summary = old.key_holder.parse().ok().zip(fingerprint).map(|(holder, fingerprint)| HeldSummary {
            holder,
            fingerprint,
            summary,
        });
        let outcome = if old.has_failed { JobOutcome::WaitFailed } else { JobOutcome::Unseen };
        let expiry = old.expiry.map(|earliest| Expiry { earliest, outcome, namespace_uid: None, held_summary });
        Self {
            api_version,
            plural,
            origin,
            is_pending,
            is_hidden,
            fingerprint,
            former_owner,
            expiry,
            summary,
            record,
            source_orders,
            ..Self::default()
        }
    }
}
