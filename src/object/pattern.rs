//! The paths that users write, which may stand for many places.

use std::fmt;
use std::str::FromStr;

use super::compare::scalar_text;
use super::{Json, ObjectId, Path, Step, Target, items, members};

const MAX_STEPS: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub enum Selector {
    Exact(Step),
    /// `.0`, which is a position in a list and a key in a map
    Digits(usize),
    /// `[*]` or `.*`
    Any,
    /// `[name=main]`
    Where(String, String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern(pub Vec<Selector>);

impl Selector {
    pub fn accepts(&self, step: &Step, value: Option<&Json>) -> bool {
        match self {
            Self::Exact(exact) => exact == step,
            Self::Digits(number) => *step == Step::Index(*number) || *step == Step::Key(number.to_string()),
            Self::Any => true,
            Self::Where(field, wanted) => {
                value.is_some_and(|item| scalar_text(&item[field]).is_some_and(|it| it == *wanted))
            }
        }
    }

    /// The children of `value` that this selects.
    pub fn select<'a>(&self, value: &'a Json) -> Vec<(Step, &'a Json)> {
        if let Self::Exact(step) = self {
            return step.get(value).map(|child| (step.clone(), child)).into_iter().collect();
        }
        let listed = items(value).iter().enumerate().map(|(at, item)| (Step::Index(at), item));
        let named = members(value).map(|(key, member)| (Step::Key(key.clone()), member));
        listed.chain(named).filter(|(step, child)| self.accepts(step, Some(child))).collect()
    }
}

impl Pattern {
    /// Reads paths that stand in our own tables.
    pub fn all(written: &[&str]) -> Vec<Self> {
        written.iter().filter_map(|text| text.parse().ok()).collect()
    }

    pub fn find(&self, object: &Json) -> Vec<Path> {
        let mut found = vec![(Path::default(), object)];
        for selector in &self.0 {
            let children = |(path, value): (Path, _)| {
                selector.select(value).into_iter().map(move |(step, child)| (path.join(step), child))
            };
            found = found.into_iter().flat_map(children).collect();
        }
        found.into_iter().map(|(path, _)| path).collect()
    }

    /// Whether the place `path` of `object` is, holds or lies within a place that this stands for.
    pub fn overlaps(&self, path: &Path, object: &Json) -> bool {
        let mut value = Some(object);
        self.0.iter().zip(&path.0).all(|(selector, step)| {
            value = value.and_then(|parent| step.get(parent));
            selector.accepts(step, value)
        })
    }

    /// Whether the place `path` of `object` is or lies within a place that this stands for.
    pub fn contains(&self, path: &Path, object: &Json) -> bool {
        self.0.len() <= path.0.len() && self.overlaps(path, object)
    }

    /// If this ends in the field `from`, the same with `to` in its place.
    pub fn renamed(&self, from: &str, to: &str) -> Option<Self> {
        let (last, parents) = self.0.split_last()?;
        let ends_so = matches!(last, Selector::Exact(Step::Key(name)) if name == from);
        ends_so.then(|| Self([parents, &[Selector::Exact(Step::Key(to.to_owned()))]].concat()))
    }

    /// If this starts with the field `from`, the same with `to` in its place.
    pub fn rerooted(&self, from: &str, to: &str) -> Option<Self> {
        let (first, rest) = self.0.split_first()?;
        let starts_so = matches!(first, Selector::Exact(Step::Key(name)) if name == from);
        starts_so.then(|| Self([&[Selector::Exact(Step::Key(to.to_owned()))], rest].concat()))
    }

    /// The one place that this stands for, if it has no wildcard.
    pub fn to_path(&self) -> Option<Path> {
        let step = |selector: &Selector| match selector {
            Selector::Exact(step) => Some(step.clone()),
            Selector::Digits(number) => Some(Step::Key(number.to_string())),
            _ => None,
        };
        self.0.iter().map(step).collect::<Option<_>>().map(Path)
    }

    /// Blanks out what the patterns stand for. List items become null, so that their neighbours keep their places.
    pub fn mask(patterns: &[Pattern], object: &mut Json) {
        for pattern in patterns {
            for path in pattern.find(object) {
                match path.last_key() {
                    Some(_) => drop(path.remove(object)),
                    None => path.set(object, Json::Null),
                }
            }
        }
    }
}

impl Path {
    /// Reads a path as we or the API server write one.
    pub fn parse(text: &str) -> Option<Self> {
        text.parse::<Pattern>().ok()?.to_path()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|selector| match selector {
            Selector::Exact(Step::Key(key)) => write!(f, "[{}]", Json::from(key.as_str())),
            Selector::Exact(Step::Index(index)) => write!(f, "[{index}]"),
            Selector::Digits(number) => write!(f, ".{number}"),
            Selector::Any => f.write_str("[*]"),
            Selector::Where(field, value) => write!(f, "[{field}={value}]"),
        })
    }
}

impl From<Path> for Pattern {
    fn from(path: Path) -> Self {
        Self(path.0.into_iter().map(Selector::Exact).collect())
    }
}

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut rest = text.trim();
        let mut selectors = Vec::new();
        while !rest.is_empty() || selectors.is_empty() {
            if selectors.len() == MAX_STEPS {
                return Err("it has more than 100 steps");
            }
            let dotted = rest.strip_prefix('.');
            let step = dotted.unwrap_or(rest);
            let selector;
            (selector, rest) = match step.strip_prefix('[') {
                Some(inside) => bracketed(inside)?,
                None if dotted.is_some() || selectors.is_empty() => named(step)?,
                None => return Err("a dot or a bracket must follow a bracket"),
            };
            selectors.push(selector);
        }
        Ok(Self(selectors))
    }
}

fn named(text: &str) -> Result<(Selector, &str), &'static str> {
    match text.split_at(text.find(['.', '[']).unwrap_or(text.len())) {
        ("", _) => Err("a field name is missing"),
        ("*", rest) => Ok((Selector::Any, rest)),
        (name, _) if name.contains([']', '"', '\\', '/', ' ']) => {
            Err("a key with such characters goes in [\"quotes\"]")
        }
        (name, rest) => {
            let number = name.parse().ok().filter(|number: &usize| number.to_string() == name);
            Ok((number.map_or_else(|| Selector::Exact(Step::Key(name.to_owned())), Selector::Digits), rest))
        }
    }
}

fn bracketed(text: &str) -> Result<(Selector, &str), &'static str> {
    const UNCLOSED: &str = "a bracket or a quote is not closed";
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        let key = strings.next().and_then(Result::ok).ok_or(UNCLOSED)?;
        let rest = text[strings.byte_offset()..].strip_prefix(']').ok_or(UNCLOSED)?;
        return Ok((Selector::Exact(Step::Key(key)), rest));
    }
    let (inside, rest) = text.split_once(']').ok_or(UNCLOSED)?;
    let unquoted = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
    let selector = match (inside, inside.split_once('=')) {
        ("", _) => return Err("brackets are empty; [*] stands for every item"),
        ("*", _) => Selector::Any,
        _ if inside.starts_with('?') => return Err("filters are written [name=value]"),
        (_, Some((field, value))) => Selector::Where(unquoted(field), unquoted(value)),
        _ => Selector::Exact(inside.parse().map_or_else(|_| Step::Key(unquoted(inside)), Step::Index)),
    };
    Ok((selector, rest))
}

/// A pattern that may be limited to a kind or an object: `Deployment/web:spec.replicas`.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub target: Option<Target>,
    pub pattern: Pattern,
}

impl Rule {
    pub fn hides_identity(&self) -> bool {
        let identity = [&["apiVersion"][..], &["kind"], &["metadata", "name"], &["metadata", "namespace"]];
        identity.iter().any(|keys| self.pattern.overlaps(&Path::of(keys), &Json::Null))
    }

    pub fn patterns_for(rules: &[Rule], id: &ObjectId) -> Vec<Pattern> {
        let applies = |rule: &&Rule| rule.target.as_ref().is_none_or(|target| target.matches(id));
        rules.iter().filter(applies).map(|rule| rule.pattern.clone()).collect()
    }
}

impl FromStr for Rule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let unbracketed = text.split('[').next().unwrap_or(text);
        let (target, path) = match unbracketed.rfind(':') {
            Some(colon) => (Some(text[..colon].parse()?), &text[colon + 1..]),
            None => (None, text),
        };
        let mut pattern: Pattern = path.parse()?;
        let is_key = |selector: &Selector, names: &[&str]| matches!(selector, Selector::Exact(Step::Key(key)) if names.contains(&key.as_str()));
        if pattern.0.windows(4).any(|it| is_key(&it[0], &["metadata"]) && is_key(&it[1], &["labels", "annotations"])) {
            return Err("a key with dots goes in [\"quotes\"]");
        }
        // Every item of a list is the list.
        while pattern.0.len() > 1 && pattern.0.last() == Some(&Selector::Any) {
            pattern.0.pop();
        }
        Ok(Self { target, pattern })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(pattern: &str) -> Vec<String> {
        let object = json!({"a": [{"name": "x", "v": 1}, {"name": "y", "v": 2}], "m": {"k.8/s": 1, "q\"]": 2}});
        pattern.parse::<Pattern>().unwrap().find(&object).iter().map(Path::to_string).collect()
    }

    #[test]
    fn selects_by_wildcard_index_key_and_field() {
        assert_eq!(found("a[*].v"), ["a[0].v", "a[1].v"]);
        assert_eq!(found(".a[1].v"), ["a[1].v"]);
        assert_eq!(found("a.1.v"), ["a[1].v"]);
        assert_eq!(found("a[name=y].v"), ["a[1].v"]);
        assert_eq!(found(r#"m["k.8/s"]"#), [r#"m["k.8/s"]"#]);
        assert_eq!(found(r#"m["q\"]"]"#), [r#"m["q\"]"]"#]);
        assert!(found("a[2].v").is_empty());
    }

    #[test]
    fn refuses_what_is_no_path() {
        for text in ["", ".", "a..b", "a[", "a[]", "a[0]b", "a[\"b]", "a.", "m.k.8/s", "a[?(@.name==\"x\")]"] {
            assert!(text.parse::<Pattern>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_rule_reaches_only_its_target() {
        let rules = ["ClusterRole/system:view:rules", "Deployment:spec.replicas", "data[\"a:b\"]"]
            .map(|it| it.parse().unwrap());
        let count = |id: &str| Rule::patterns_for(&rules, &id.parse().unwrap()).len();
        assert_eq!(count("ClusterRole.rbac.authorization.k8s.io/system:view"), 2);
        assert_eq!(count("Deployment.apps/shop/web"), 2);
        assert_eq!(count("ConfigMap/shop/web"), 1);
    }

    #[test]
    fn random_text_parses_or_is_refused_and_paths_round_trip() {
        let alphabet: Vec<char> = "ab0.[]*\"\\=:/é '?".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..crate::fuzz_rounds() {
            let text: String = (0..random.usize(..12)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let _ = text.parse::<Rule>();
            let path = Path::of(&[&text]).index(3).key(&text);
            assert_eq!(path.to_string().parse::<Pattern>().ok().and_then(|it| it.to_path()), Some(path), "{text}");
        }
    }
}
