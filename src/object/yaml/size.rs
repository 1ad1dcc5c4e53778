//! Limits on how much an input and one object may hold. Bytes of text alone say little: `{a: 1},` takes a hundred
//! times its length in memory.

use std::ops::Add;

use super::too_large;
use crate::object::{Json, Problem};

/// Room for 20,000 Deployments of 200 values each.
pub const MAX_INPUT: Size = Size { values: 4_000_000, mappings: 1_000_000, bytes: 128 << 20 };
/// Large CRDs have tens of thousands of values, and an API server takes 3 MiB by default.
pub const MAX_OBJECT: Size = Size { values: 250_000, mappings: 250_000, bytes: 16 << 20 };

/// How much a value holds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Size {
    /// Scalars, lists and mappings. Keys do not count.
    pub values: usize,
    /// Counted apart too, since one takes the memory of twenty scalars.
    pub mappings: usize,
    /// The length of strings and keys.
    pub bytes: usize,
}

impl Size {
    pub const VALUE: Self = Self { values: 1, mappings: 0, bytes: 0 };
    pub const MAPPING: Self = Self { values: 1, mappings: 1, bytes: 0 };

    pub fn text(text: &str) -> Self {
        Self { bytes: text.len(), ..Self::default() }
    }

    pub fn of(value: &Json) -> Self {
        match value {
            Json::String(text) => Self::VALUE + Self::text(text),
            Json::Array(items) => items.iter().map(Self::of).fold(Self::VALUE, Add::add),
            Json::Object(fields) => {
                fields.iter().map(|(key, value)| Self::text(key) + Self::of(value)).fold(Self::MAPPING, Add::add)
            }
            _ => Self::VALUE,
        }
    }

    /// Measures valid JSON without building it. Escapes make the bytes approximate.
    pub fn of_json_text(text: &str) -> Self {
        let (mut size, mut previous) = (Self::VALUE, b' ');
        let mut bytes = text.bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                _ if byte.is_ascii_whitespace() => continue,
                b'"' => {
                    while let Some(inner) = bytes.next().filter(|inner| *inner != b'"') {
                        size.bytes += 1;
                        if inner == b'\\' {
                            bytes.next();
                        }
                    }
                }
                b'{' => size.mappings += 1,
                _ => {}
            }
            size.values += usize::from(matches!(previous, b',' | b'[' | b'{') && !matches!(byte, b']' | b'}'));
            previous = byte;
        }
        size
    }

    /// Refuses more than all the texts of one argument may hold together.
    pub fn check_input(self) -> Result<(), Problem> {
        self.check(MAX_INPUT, "The input", "Split it among several resources.")
    }

    /// Refuses more than one object may hold.
    pub fn check_object(self) -> Result<(), Problem> {
        self.check(MAX_OBJECT, "The object", "Make it smaller, or split it into several.")
    }

    fn check(self, limit: Self, subject: &str, advice: &str) -> Result<(), Problem> {
        let passed = if self.values > limit.values {
            format!("{} values", limit.values)
        } else if self.mappings > limit.mappings {
            format!("{} mappings", limit.mappings)
        } else if self.bytes > limit.bytes {
            format!("{} MiB of strings", limit.bytes >> 20)
        } else {
            return Ok(());
        };
        Err(too_large(format!("{subject} is over the limit of {passed}. {advice}")))
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            values: self.values + other.values,
            mappings: self.mappings + other.mappings,
            bytes: self.bytes + other.bytes,
        }
    }
}
