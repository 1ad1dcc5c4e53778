//! Recognises a value after a controller has written it back from its own types.
//!
//! That drops zero values, respells durations and quantities, and fills defaults into the items of a list. State holds
//! only digests, so it keeps a second one, of the value's meaning.

use std::collections::{BTreeMap, HashMap};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::compare::{FREE_FORM, amount, scalar_text};
use super::{Digest, Json, Key, items, members, yaml};

/// The digest of what a value means, and the outline that tells its own fields from later additions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Meaning {
    digest: Digest,
    /// Each distinct shape once, the value's own last. Children go by their position here.
    outline: Vec<Shape>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
enum Shape {
    Whole,
    List(Vec<usize>),
    Map(BTreeMap<String, usize>),
}

/// The values that a Go struct leaves out.
pub fn zeros() -> [Json; 5] {
    [json!(false), json!(0), json!(""), json!([]), json!({})]
}

pub fn is_zero(value: &Json) -> bool {
    zeros().contains(value)
}

/// How a plain number, which has no [`Meaning`] of its own, may have been spelt before it became `live`.
pub fn plain_spellings(live: &Json) -> Vec<Json> {
    let number = magnitude(live).and_then(yaml::number);
    number.into_iter().flat_map(|number| [number.to_string().into(), number]).collect()
}

impl Meaning {
    /// None for a scalar that has no other spelling, or only those of [`plain_spellings`].
    pub fn of(value: &Json, name: &str, key: &Key) -> Option<Self> {
        let has_unit = |text: &str| text.ends_with(char::is_alphabetic) && magnitude(value).is_some();
        let has_spellings = value.as_str().is_some_and(|text| has_unit(text) || text.parse::<Timestamp>().is_ok());
        let is_structured = members(value).next().is_some() || items(value).iter().any(|item| item.is_object());
        (has_spellings || is_structured).then(|| {
            let mut shapes = HashMap::new();
            outline(value, name, &mut shapes);
            let outline = shapes.into_iter().map(|(shape, at)| (at, shape)).collect::<BTreeMap<_, _>>();
            Self { digest: key.digest("meaning", &normal(value, name)), outline: outline.into_values().collect() }
        })
    }

    /// Whether `live` means the same, with nothing added.
    pub fn is(&self, live: &Json, name: &str, key: &Key) -> bool {
        key.digest("meaning", &normal(live, name)) == self.digest
    }

    /// Whether `live` means the same but for added fields.
    pub fn is_part_of(&self, live: &Json, name: &str, key: &Key) -> bool {
        self.is(&self.project(live, self.outline.len().saturating_sub(1)), name, key)
    }

    fn project(&self, value: &Json, shape: usize) -> Json {
        match (self.outline.get(shape), value) {
            (Some(Shape::List(shapes)), Json::Array(listed)) if shapes.len() == listed.len() => {
                listed.iter().zip(shapes).map(|(item, shape)| self.project(item, *shape)).collect()
            }
            (Some(Shape::Map(shapes)), Json::Object(_)) => {
                let kept = members(value).filter_map(|(name, member)| match shapes.get(name) {
                    Some(shape) => Some((name.clone(), self.project(member, *shape))),
                    // No default narrows a selector.
                    None => matches!(name.as_str(), "matchLabels" | "matchExpressions")
                        .then(|| (name.clone(), member.clone())),
                });
                Json::Object(kept.collect())
            }
            _ => value.clone(),
        }
    }
}

fn outline(value: &Json, name: &str, shapes: &mut HashMap<Shape, usize>) -> usize {
    let shape = match value {
        Json::Object(_) if !FREE_FORM.contains(&name) => {
            Shape::Map(members(value).map(|(name, member)| (name.clone(), outline(member, name, shapes))).collect())
        }
        Json::Array(listed) if listed.iter().any(Json::is_object) => {
            Shape::List(listed.iter().map(|item| outline(item, name, shapes)).collect())
        }
        _ => Shape::Whole,
    };
    let next = shapes.len();
    *shapes.entry(shape).or_insert(next)
}

/// Without zero values, and with one spelling for each amount and time.
fn normal(value: &Json, name: &str) -> Json {
    match value {
        Json::Object(_) if FREE_FORM.contains(&name) => value.clone(),
        Json::Object(_) => {
            let fields = members(value).filter(|(_, member)| !is_zero(member) && !member.is_null());
            Json::Object(
                fields
                    .map(|(name, member)| (name.clone(), normal(member, name)))
                    .filter(|(_, it)| !is_zero(it))
                    .collect(),
            )
        }
        Json::Array(listed) => listed.iter().map(|item| normal(item, name)).collect(),
        _ => match (magnitude(value), value.as_str().and_then(|text| text.parse::<Timestamp>().ok())) {
            (Some(magnitude), _) => json!([format!("{magnitude:.12e}")]),
            (_, Some(time)) => json!([time.to_string()]),
            _ => value.clone(),
        },
    }
}

/// The size of a number, a quantity or a duration. `60m` may be either, so a minute counts as a thousandth.
fn magnitude(value: &Json) -> Option<f64> {
    let text =
        scalar_text(value).filter(|text| text.starts_with(|c: char| c.is_ascii_digit()) && !text.contains(' '))?;
    if !text.ends_with(char::is_alphabetic) {
        // `1.10` may be a version, and a long number has more digits than are compared.
        return text.parse().ok().filter(|number: &f64| number.to_string() == text && text.len() < 12);
    }
    amount(&text).or_else(|| Some(text.parse::<SignedDuration>().ok()?.as_secs_f64() / 60_000.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meaning(value: Json) -> Meaning {
        let meaning = Meaning::of(&value, "field", &Key::public()).unwrap();
        rmp_serde::from_slice(&rmp_serde::to_vec(&meaning).unwrap()).unwrap()
    }

    #[test]
    fn only_the_spelling_may_change() {
        let is = |was: &str, live: Json| meaning(json!(was)).is(&live, "field", &Key::public());
        assert!(
            is("24h", json!("24h0m0s"))
                && is("90m", json!("1h30m0s"))
                && is("2000m", json!(2))
                && is("1024Mi", json!("1Gi"))
        );
        assert!(!is("24h", json!("25h0m0s")) && !is("2000m", json!("3")) && !is("1Gi", json!("1G")));
        assert_eq!(plain_spellings(&json!("2000m")), [json!("2"), json!(2)]);
        assert!(plain_spellings(&json!("1.10")).is_empty());
    }

    #[test]
    fn items_may_gain_fields_and_lose_zeros_and_nothing_else() {
        let meaning = meaning(json!([{"key": "a", "root": false, "labels": {"x": "1"}}, {"key": "b", "mode": "m"}]));
        let holds = |first: Json, more: &[Json]| {
            let live = [&[first, json!({"key": "b", "mode": "m"})], more].concat();
            meaning.is_part_of(&live.into(), "field", &Key::public())
        };
        assert!(holds(json!({"key": "a", "mode": "default", "labels": {"x": "1"}}), &[]));
        assert!(!holds(json!({"key": "a", "root": true, "labels": {"x": "1"}}), &[]));
        assert!(!holds(json!({"key": "a", "labels": {"x": "1", "y": "2"}}), &[]));
        assert!(!holds(json!({"key": "a"}), &[]));
        assert!(!holds(json!({"key": "a", "labels": {"x": "1"}}), &[json!({"key": "c"})]));
    }
}
