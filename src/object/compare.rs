//! Compares configured values with stored ones, and pairs the items of their lists.

use std::borrow::Cow;
use std::collections::HashMap;

use itertools::Itertools;
use regex::Regex;

use super::{Json, Path, items, members};

/// Maps whose keys are the user's, and so never name a default.
pub const FREE_FORM: [&str; 9] = [
    "labels",
    "annotations",
    "data",
    "binaryData",
    "matchLabels",
    "nodeSelector",
    "parameters",
    "volumeAttributes",
    "schema",
];

pub fn scalar_text(value: &Json) -> Option<Cow<'_, str>> {
    match value {
        Json::String(text) => Some(text.into()),
        Json::Number(_) | Json::Bool(_) => Some(value.to_string().into()),
        _ => None,
    }
}

/// Whether `whole` has all that `part` has, in any spelling that means the same at `path`. Lists match item for item.
pub fn covers(whole: &Json, part: &Json, path: &Path) -> bool {
    covers_in(whole, part, path.parent().last_key().unwrap_or_default(), path.last_key().unwrap_or_default())
}

fn covers_in(whole: &Json, part: &Json, parent: &str, name: &str) -> bool {
    match (whole, part) {
        (Json::Object(_), Json::Object(_)) => {
            members(part).all(|(key, value)| covers_in(&whole[key], value, name, key))
        }
        (Json::Array(whole), Json::Array(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(a, b)| covers_in(a, b, parent, name))
        }
        (Json::Null, Json::Array(items)) => items.is_empty(),
        (Json::Null, _) => part.is_null() || part == "" && !FREE_FORM.contains(&parent),
        _ => scalar_text(whole)
            .zip(scalar_text(part))
            .is_some_and(|(a, b)| a == b || holds_quantity(parent, name) && same_quantity(&a, &b)),
    }
}

pub fn holds_quantity(parent: &str, name: &str) -> bool {
    matches!(name, "sizeLimit" | "divisor")
        || matches!(
            parent,
            "limits" | "requests" | "hard" | "capacity" | "overhead" | "max" | "min" | "default" | "defaultRequest"
        )
}

pub fn amount(quantity: &str) -> Option<f64> {
    const UNITS: [&str; 15] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "n", "u", "m", "k", "M", "G", "T", "P", "E"];
    const POWERS: [i32; 15] = [1, 2, 3, 4, 5, 6, -3, -2, -1, 1, 2, 3, 4, 5, 6];
    let unit = UNITS.iter().zip(POWERS).find_map(|(unit, power)| {
        let base: f64 = if unit.ends_with('i') { 1024.0 } else { 1000.0 };
        Some((quantity.strip_suffix(unit)?, base.powi(power)))
    });
    let (digits, factor) = unit.unwrap_or((quantity, 1.0));
    Some(digits.parse::<f64>().ok()? * factor)
}

fn same_quantity(a: &str, b: &str) -> bool {
    amount(a).zip(amount(b)).is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-14)
}

/// The places that should hold a quantity and do not. The server refuses them without saying where.
pub fn malformed_quantities(object: &Json) -> Vec<Path> {
    fn search(value: &Json, path: &Path, quantity: &Regex, found: &mut Vec<Path>) {
        let is_quantity =
            holds_quantity(path.parent().last_key().unwrap_or_default(), path.last_key().unwrap_or_default());
        found.extend(value.as_str().filter(|text| is_quantity && !quantity.is_match(text)).map(|_| path.clone()));
        members(value).for_each(|(name, member)| search(member, &path.key(name), quantity, found));
        items(value).iter().enumerate().for_each(|(at, item)| search(item, &path.index(at), quantity, found));
    }
    let mut found = Vec::new();
    if let Ok(quantity) = Regex::new("^[+-]?[0-9.]+([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$") {
        search(object, &Path::default(), &quantity, &mut found);
    }
    found
}

/// What identifies a list item, given the list's key fields. With none, the item is its own key.
pub fn item_key(item: &Json, keys: &[String]) -> String {
    if keys.is_empty() {
        return scalar_text(item).map_or_else(|| item.to_string(), Cow::into_owned);
    }
    let part = |key: &String| {
        scalar_text(&item[key]).filter(|it| !it.is_empty()).unwrap_or(if key == "protocol" { "TCP" } else { "" }.into())
    };
    keys.iter().map(part).join("\0")
}

pub fn is_named(list: &[Json]) -> bool {
    list.iter().all(|item| item["name"].is_string()) && list.iter().map(|item| &item["name"]).all_unique()
}

/// For each of `wanted`, its place in `live`. A list without keys pairs by `name` if it can, and else by position.
pub fn pair(wanted: &[Json], live: &[Json], keys: Option<&[String]>) -> Vec<Option<usize>> {
    let by_name = ["name".to_owned()];
    let Some(keys) = keys.or_else(|| (is_named(wanted) && is_named(live)).then_some(&by_name[..])) else {
        return (0..wanted.len()).map(|at| (at < live.len()).then_some(at)).collect();
    };
    let mut free: HashMap<_, _> = live.iter().enumerate().map(|(at, item)| (item_key(item, keys), at)).collect();
    let mut places: Vec<_> = wanted.iter().map(|item| free.remove(&item_key(item, keys))).collect();
    // The server fills in a key field that has a default.
    for (item, place) in wanted.iter().zip(&mut places).filter(|(_, place)| place.is_none()) {
        let given: Vec<_> = keys.iter().filter(|key| !item[key].is_null() || *key == "protocol").cloned().collect();
        if !given.is_empty() && given.len() < keys.len() {
            let key = item_key(item, &given);
            *place = free.values().copied().filter(|at| item_key(&live[*at], &given) == key).min();
            free.retain(|_, at| Some(*at) != *place);
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn spelling_is_no_difference_unless_it_has_meaning() {
        let covers = |whole: Json, part: Json| covers(&whole, &part, &Path::default());
        assert!(covers(
            json!({"limits": {"cpu": "500m", "memory": "1Gi"}, "n": 2, "more": 1}),
            json!({"limits": {"cpu": 0.5, "memory": "1024Mi"}, "n": "2", "e": ""})
        ));
        assert!(!covers(json!({"args": ["1Gi"]}), json!({"args": ["1024Mi"]})));
        assert!(!covers(json!({"nodeSelector": {}}), json!({"nodeSelector": {"role": ""}})));
        assert!(!covers(json!({}), json!({"selector": {}})));
        assert!(!covers(json!([1, 2]), json!([1])));
    }

    #[test]
    fn a_port_without_protocol_is_the_tcp_one() {
        let live = json!([{"port": 53, "protocol": "UDP"}, {"port": 53, "protocol": "TCP"}]);
        let wanted = json!([{"port": "53"}, {"port": 54}, {"port": 53, "protocol": "UDP"}]);
        let keys = ["port".to_owned(), "protocol".to_owned()];
        assert_eq!(pair(items(&wanted), items(&live), Some(&keys)), [Some(1), None, Some(0)]);
    }
}
