//! What private state remembers of an object between runs. It holds digests and field names, never a value.

use std::borrow::Cow;

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::sharing::{is_scaled_by_other, replicas};
use crate::object::compare::scalar_text;
use crate::object::kinds::earliest_expiry;
use crate::object::pod::{self, Projection};
use crate::object::record::{Basis, Record};
use crate::object::{Digest, FieldSet, Json, Key, Kind, Managers, Path, Pattern, Stamp, members, meta};

/// How far our clock may be behind the cluster's.
const CLOCK_SKEW_SECONDS: i64 = 60;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    #[default]
    Created,
    /// Another tool made it, and we have written it since.
    Inherited,
    /// Not written by us yet.
    Imported,
    /// Not written by us yet; the next apply will.
    Moved,
}

/// Stored by position, so new fields go last, with a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memo {
    pub api_version: String,
    /// Spares a refresh the discovery. Empty if not known.
    pub plural: String,
    pub origin: Origin,
    /// The last refresh found drift that Terraform cannot see in the arguments.
    pub is_pending: bool,
    /// The fingerprint of the object's key, if the digests are made with that and not with the public one.
    pub fingerprint: Option<Digest>,
    /// Its input is kept out of the plan.
    pub is_hidden: bool,
    /// The resource version as recorded, for a kind that has no status to move it on. Otherwise empty.
    pub version: String,
    /// Deleting it may destroy more than itself.
    pub holds_data: bool,
    /// The second from which it may go away by itself.
    pub expiry: Option<i64>,
    /// The last wait for it in a bundle failed, so it has not done its work even if it has gone.
    pub has_failed: bool,
    /// The owner that it was adopted from. Empty if there was none.
    pub former_owner: String,
    /// The id of a lasting object that carries the same key. Empty if there is none.
    pub key_holder: String,
    pub summary: Summary,
    pub record: Option<Record>,
    /// For each projected volume, the digests of its configured sources as a set and in order.
    pub source_orders: Vec<(Digest, Digest)>,
}

/// Digests of a whole configuration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub content: Digest,
    pub rest: Digest,
}

/// Without what is ignored, and with projected sources in a fixed order.
pub fn comparable<'a>(object: &'a Json, ignored: &[Pattern]) -> Cow<'a, Json> {
    if pod::projections(object).is_empty() && ignored.iter().all(|pattern| pattern.find(object).is_empty()) {
        return Cow::Borrowed(object);
    }
    let mut object = object.clone();
    Pattern::mask(ignored, &mut object);
    pod::sort_sources(&mut object);
    Cow::Owned(object)
}

/// The comparable form, without what identifies the object.
pub fn configured(object: &Json, ignored: &[Pattern]) -> Json {
    without_identity(comparable(object, ignored).into_owned())
}

fn without_identity(mut object: Json) -> Json {
    let in_metadata = ["name", "namespace", "generateName"].map(|field| Path::of(&["metadata", field]));
    Path::remove_all(&in_metadata, &mut object);
    Path::remove_all(&[Path::of(&["apiVersion"]), Path::of(&["kind"])], &mut object);
    object
}

pub fn source_order(projection: &Projection, key: &Key) -> (Digest, Digest) {
    let mut signatures = projection.signatures();
    let ordered = key.digest(projection.volume, &signatures);
    signatures.sort();
    (key.digest(projection.volume, &signatures), ordered)
}

impl Summary {
    pub fn of(object: &Json, ignored: &[Pattern], key: &Key) -> Self {
        let plain = comparable(object, ignored);
        let metadata = without_identity(json!({"metadata": plain["metadata"]}));
        let content: Vec<_> =
            members(&plain).filter(|(name, _)| !matches!(name.as_str(), "apiVersion" | "kind" | "metadata")).collect();
        let orders: Vec<_> = pod::projections(object).iter().map(|it| source_order(it, key)).collect();
        // A pattern that reaches into an atomic value changes that value's digest, so the record must be taken anew.
        let reaches_in = |pattern: &&Pattern| {
            pattern.0.len() > 2
                && Pattern(pattern.0[..2].to_vec())
                    .find(&plain)
                    .iter()
                    .any(|it| !it.is_within(&Path::of(&["metadata"])))
        };
        let reach: Vec<_> = ignored.iter().filter(reaches_in).map(ToString::to_string).collect();
        Self {
            content: key.digest("content", &content),
            rest: key.digest("rest", &(&object["apiVersion"], &metadata["metadata"], orders, reach)),
        }
    }
}

impl Memo {
    /// For an object of which nothing is known but its version.
    pub fn blank(api_version: &str, origin: Origin) -> Self {
        Self { api_version: api_version.to_owned(), origin, is_pending: true, ..Self::default() }
    }

    pub fn is_claimed(&self) -> bool {
        matches!(self.origin, Origin::Created | Origin::Inherited)
    }

    /// If so, its absence is no drift. In doubt it is so, since a Job that runs twice may do harm.
    pub fn may_have_expired(&self) -> bool {
        !self.has_failed
            && self.expiry.is_some_and(|second| Timestamp::now().as_second() + CLOCK_SKEW_SECONDS >= second)
    }

    /// The key that the digests were made with. None if it is gone from the object.
    pub fn key(&self, live: Option<&Json>) -> Option<Key> {
        let Some(fingerprint) = self.fingerprint else { return Some(Key::public()) };
        Some(Stamp::of(live?)?.key()).filter(|key| key.fingerprint() == fingerprint)
    }

    /// Records `sent` beside what the server holds for it, under `secret` if there is one.
    pub fn record(
        mut self,
        sent: &Json,
        stored: &Json,
        ignored: &[Pattern],
        secret: Option<&Key>,
        basis: Basis,
    ) -> Self {
        let public = Key::public();
        let key = secret.unwrap_or(&public);
        let mut kept = comparable(stored, ignored);
        // The count that an autoscaler set is drift once the autoscaler is gone.
        if let Some(count) = replicas().get(sent).and_then(scalar_text).and_then(|count| count.parse::<i64>().ok())
            && is_scaled_by_other(&Managers::of(stored))
        {
            replicas().set(kept.to_mut(), count);
        }
        // A claim that is pending now is bound later.
        self.holds_data =
            Kind::of(stored).data_held(Some(stored).filter(|it| it["status"]["phase"] != "Pending")).is_some();
        self.version = if stored.get("status").is_none() { meta(stored, "resourceVersion") } else { "" }.to_owned();
        self.expiry = earliest_expiry(stored);
        self.fingerprint = secret.map(Key::fingerprint);
        self.summary = Summary::of(sent, ignored, key);
        self.record = Some(Record::take(&configured(sent, ignored), &kept, &FieldSet::all(stored), key, basis));
        self.source_orders =
            pod::projections(sent).iter().filter(|it| it.sources.len() > 1).map(|it| source_order(it, key)).collect();
        self
    }
}
