//! The `keys` attribute: a keyed digest of each value, so that a plan names the keys that change.

use std::collections::{BTreeMap, BTreeSet};

use super::MAPS;
use crate::engine::{Change, Desired, Written};
use crate::object::placeholder::{UNKNOWN, has_unknown};
use crate::object::{Json, members};
use crate::provider::managed::Inputs;
use crate::terraform::Value;

pub const NAME: &str = "keys";

/// What the attribute says of one key.
#[derive(Clone, Copy, PartialEq)]
pub enum Entry<'a> {
    /// It was on the object before we first wrote that.
    Found,
    Digest(&'a str),
    /// It is named and has no value, or is not there.
    Blank,
}

impl<'a> Entry<'a> {
    const FOUND: &'static str = "as found";

    pub fn of(value: &'a Value) -> Self {
        value.as_str().map_or(Self::Blank, |text| if text == Self::FOUND { Self::Found } else { Self::Digest(text) })
    }
}

pub fn found<'a>(keys: impl Iterator<Item = &'a str>) -> Value {
    keys.map(|key| (key, Entry::FOUND)).collect()
}

/// Makes each key that changes unknown, which is what makes the plan list it.
pub fn plan(change: &Change, inputs: &Inputs) -> Value {
    let prior = inputs.prior.get(NAME);
    let Some(comparison) = change.comparison.as_ref().filter(|_| change.step.writes()) else {
        return with_blanks(prior.clone(), inputs);
    };
    let data = &comparison.desired.object["data"];
    if data == UNKNOWN || comparison.key.is_none() && !inputs.prior.is_null() {
        return Value::Unknown;
    }
    let mut planned = not_ours(inputs, &comparison.desired);
    for (name, value) in members(data) {
        let is_same = match (Entry::of(prior.get(name)), &comparison.key) {
            (Entry::Found, _) => comparison.live.present().is_some_and(|live| live["data"][name] == *value),
            (Entry::Digest(digest), Some(key)) => !has_unknown(value) && digest == key.token(name, value),
            _ => false,
        };
        planned.insert(name.clone(), if is_same { prior.get(name).clone() } else { Value::Unknown });
    }
    with_blanks(Value::Map(planned), inputs)
}

pub fn store(planned: &Value, written: Option<&Written>, inputs: &Inputs) -> Value {
    let Some(Written { sent, key, .. }) = written else {
        return if planned.is_wholly_known() { planned.clone() } else { inputs.prior.get(NAME).clone() };
    };
    let digest = |(name, value): (&String, &Json)| {
        (name.clone(), planned.get(name).as_str().map_or_else(|| key.token(name, value), str::to_owned).into())
    };
    let mut keys = not_ours(inputs, sent);
    keys.extend(members(&sent.object["data"]).map(digest));
    with_blanks(Value::Map(keys), inputs)
}

/// The keys that an import found and that no argument has supplied. They stay on the object.
fn not_ours(inputs: &Inputs, desired: &Desired) -> BTreeMap<String, Value> {
    let supplied: BTreeSet<&str> =
        inputs.sources.values().flatten().filter(|_| desired.released.is_empty()).map(String::as_str).collect();
    let found = inputs
        .prior
        .get(NAME)
        .entries()
        .filter(|(name, value)| Entry::of(value) == Entry::Found && !supplied.contains(name));
    found.map(|(name, value)| (name.to_owned(), value.clone())).collect()
}

/// Lists as null each key that is named and has no value, since an unknown one may turn out so.
fn with_blanks(mut keys: Value, inputs: &Inputs) -> Value {
    if let Value::Map(entries) = &mut keys {
        entries.retain(|_, value| !value.is_null());
        for (name, _) in
            MAPS.iter().flat_map(|(name, _)| inputs.arguments.get(name).entries()).filter(|(_, value)| value.is_null())
        {
            entries.entry(name.to_owned()).or_default();
        }
    }
    keys
}
