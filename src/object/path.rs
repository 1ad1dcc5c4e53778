//! The place of one value in one object.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Fields, Json};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// Steps from the root of an object. List items go by position.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Path(pub Vec<Step>);

impl Step {
    pub fn get<'a>(&self, value: &'a Json) -> Option<&'a Json> {
        match self {
            Self::Key(key) => value.get(key),
            Self::Index(index) => value.get(index),
        }
    }

    fn get_mut<'a>(&self, value: &'a mut Json) -> Option<&'a mut Json> {
        match self {
            Self::Key(key) => value.get_mut(key),
            Self::Index(index) => value.get_mut(index),
        }
    }
}

impl Path {
    pub fn of(keys: &[&str]) -> Self {
        Self(keys.iter().map(|key| Step::Key(key.to_string())).collect())
    }

    pub fn join(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn key(&self, key: &str) -> Self {
        self.join(Step::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.join(Step::Index(index))
    }

    /// From the parent up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Path> {
        (0..self.0.len()).rev().map(|length| Self(self.0[..length].to_vec()))
    }

    pub fn parent(&self) -> Path {
        self.ancestors().next().unwrap_or_default()
    }

    pub fn last_key(&self) -> Option<&str> {
        match self.0.last() {
            Some(Step::Key(key)) => Some(key),
            _ => None,
        }
    }

    pub fn is_within(&self, outer: &Path) -> bool {
        self.0.starts_with(&outer.0)
    }

    pub fn overlaps(&self, other: &Path) -> bool {
        self.is_within(other) || other.is_within(self)
    }

    pub fn get<'a>(&self, object: &'a Json) -> Option<&'a Json> {
        self.0.iter().try_fold(object, |value, step| step.get(value))
    }

    pub fn get_mut<'a>(&self, object: &'a mut Json) -> Option<&'a mut Json> {
        self.0.iter().try_fold(object, |value, step| step.get_mut(value))
    }

    /// Makes missing maps on the way. Does nothing where the object has another shape.
    pub fn set(&self, object: &mut Json, value: impl Into<Json>) {
        let place = self.0.iter().try_fold(object, |parent, step| match step {
            Step::Key(key) => {
                if parent.is_null() {
                    *parent = Fields::new().into();
                }
                Some(parent.as_object_mut()?.entry(key).or_insert(Json::Null))
            }
            Step::Index(_) => step.get_mut(parent),
        });
        if let Some(place) = place {
            *place = value.into();
        }
    }

    pub fn remove(&self, object: &mut Json) -> Option<Json> {
        match (self.parent().get_mut(object)?, self.0.last()?) {
            (Json::Object(fields), Step::Key(key)) => fields.remove(key),
            (Json::Array(items), Step::Index(index)) if *index < items.len() => Some(items.remove(*index)),
            _ => None,
        }
    }

    /// Removes from the back, so that no removal shifts the next.
    pub fn remove_all(paths: &[Path], object: &mut Json) {
        for path in paths.iter().collect::<std::collections::BTreeSet<_>>().into_iter().rev() {
            path.remove(object);
        }
    }

    /// As it would be written in `ignore_fields` or `replace_on_changes`, for any list item.
    pub fn generalised(&self) -> String {
        fmt::from_fn(|f| self.write(f, |_, _| "*".to_owned())).to_string()
    }

    /// As people would point to it in `object`: with `[name=web]` for a list item that has a name.
    pub fn named(&self, object: &Json) -> String {
        let item = |depth: usize, position: usize| {
            let name = Self(self.0[..=depth].to_vec()).get(object).and_then(|item| item["name"].as_str());
            name.filter(|name| !name.contains(char::is_control))
                .map_or_else(|| position.to_string(), |name| format!("name={name}"))
        };
        fmt::from_fn(|f| self.write(f, item)).to_string()
    }

    pub fn is_in_metadata(&self) -> bool {
        matches!(self.0.first(), Some(Step::Key(key)) if key == "metadata")
    }

    fn write(&self, f: &mut fmt::Formatter, index: impl Fn(usize, usize) -> String) -> fmt::Result {
        let is_plain =
            |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        self.0.iter().enumerate().try_for_each(|(at, step)| match step {
            Step::Key(key) if is_plain(key) => write!(f, "{}{key}", if at == 0 { "" } else { "." }),
            Step::Key(key) => write!(f, "[{}]", Json::from(key.as_str())),
            Step::Index(position) => write!(f, "[{}]", index(at, *position)),
        })
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write(f, |_, index| index.to_string())
    }
}
