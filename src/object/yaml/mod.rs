//! Reads YAML and JSON text as kubectl does. No message quotes the text, which may hold secrets.

mod scalar;
#[cfg(test)]
mod tests;
mod tree;

use std::fmt;

use super::{Json, Problem};
pub use scalar::number;

pub const MAX_BYTES: usize = 64 << 20;
pub const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    pub document: usize,
    pub line: usize,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "document {}, line {}", self.document, self.line)
    }
}

/// The documents of `text` that are not empty.
pub fn parse(text: &str) -> Result<Vec<(Position, Json)>, Problem> {
    if text.len() > MAX_BYTES {
        return Err(too_large(format!("The text is over the limit of {} MiB. Split it.", MAX_BYTES >> 20)));
    }
    let text = text.trim_start_matches('\u{feff}');
    // A stream of JSON objects is not YAML, and a YAML flow mapping starts as JSON does.
    match text.trim_start().starts_with('{').then(|| json_stream(text)).flatten() {
        Some(documents) => documents
            .into_iter()
            .map(|(at, value)| check_depth(&value).map_err(|it| it.at(at)).map(|()| (at, value)))
            .collect(),
        None => tree::documents(text),
    }
}

fn json_stream(text: &str) -> Option<Vec<(Position, Json)>> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Json>();
    let (mut documents, mut counted, mut line) = (Vec::new(), 0, 1);
    loop {
        let start = text.len() - text[stream.byte_offset()..].trim_start().len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        let Some(value) = stream.next() else { return Some(documents) };
        let mut value = value.ok()?;
        make_whole(&mut value);
        documents.push((Position { document: documents.len() + 1, line }, value));
    }
}

fn make_whole(value: &mut Json) {
    match value {
        Json::Number(it) if it.is_f64() => *value = it.as_f64().and_then(number).unwrap_or_default(),
        Json::Array(items) => items.iter_mut().for_each(make_whole),
        Json::Object(fields) => fields.values_mut().for_each(make_whole),
        _ => {}
    }
}

pub fn check_depth(value: &Json) -> Result<(), Problem> {
    if depth(value) > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
}

fn depth(value: &Json) -> usize {
    match value {
        Json::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Json::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn too_deep() -> Problem {
    too_large(format!("The nesting is over the limit of {MAX_DEPTH} levels deep. Flatten it."))
}

fn too_large(detail: String) -> Problem {
    Problem::new("Input is too large", detail)
}

/// Writes YAML that [`parse`] and kubectl read back as the same value.
pub fn write(value: &Json) -> Result<String, Problem> {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: !has_leading_tab(value) };
    serde_saphyr::to_string_with_options(value, options)
        .map_err(|_| Problem::invalid_manifest("The value cannot be written as YAML."))
}

/// kubectl refuses a block scalar whose first line starts with a tab.
fn has_leading_tab(value: &Json) -> bool {
    match value {
        Json::String(text) => text.trim_start_matches('\n').starts_with('\t'),
        Json::Array(items) => items.iter().any(has_leading_tab),
        Json::Object(fields) => fields.values().any(has_leading_tab),
        _ => false,
    }
}
