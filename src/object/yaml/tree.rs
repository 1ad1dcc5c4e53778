//! Builds values from YAML events, with anchors and merge keys, within the limits.
//!
//! serde-saphyr's reader cannot be set to agree with kubectl: it takes `tRUE` for a boolean, `0X1F` and the key `on`
//! for strings, and lets a written key win over a later `<<`.

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, StrInput};

use super::{MAX_DEPTH, Position, Size, depth, scalar, too_deep, too_large};
use crate::object::compare::scalar_text;
use crate::object::{Fields, Json, Problem};

const ALIAS_FACTOR: usize = 10;
const MIN_ALIAS_BYTES: usize = 1 << 20;
/// What a value weighs beside its text, so that aliases of empty values count too.
const NODE_BYTES: usize = 16;

/// The documents of `text` that are not empty. Adds their size to `read`.
pub fn documents(text: &str, read: &mut Size) -> Result<Vec<(Position, Json)>, Problem> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    let mut builder = Builder {
        events: Parser::new_from_str_with_options(text, options),
        at: Position { document: 0, line: 1 },
        anchors: HashMap::new(),
        allowance: MIN_ALIAS_BYTES.max(text.len() * ALIAS_FACTOR),
        read,
        object: None,
    };
    builder.stream().map_err(|mut problem| {
        // Text copied from a web page has these, and they look like spaces.
        if text.lines().skip(builder.at.line.saturating_sub(2)).take(2).any(|line| line.contains('\u{a0}')) {
            problem.detail += " It holds a non-breaking space, which YAML does not take for a space.";
        }
        problem.at(builder.at)
    })
}

struct Builder<'a> {
    events: Parser<'a, StrInput<'a>>,
    at: Position,
    anchors: HashMap<usize, Json>,
    /// How many more bytes anchors and aliases may copy.
    allowance: usize,
    /// All that the input has built so far, the copies that anchors keep included.
    read: &'a mut Size,
    /// The document so far, unless it may be a list of many objects.
    object: Option<Size>,
}

fn invalid(reason: &str) -> Problem {
    Problem::new("Invalid YAML", format!("{reason}. Correct the text there."))
}

impl<'a> Builder<'a> {
    fn stream(&mut self) -> Result<Vec<(Position, Json)>, Problem> {
        let mut documents = Vec::new();
        loop {
            self.at.document += 1;
            let mut event = self.next()?;
            while matches!(event, Event::StreamStart | Event::DocumentStart(..)) {
                event = self.next()?;
            }
            if event == Event::StreamEnd {
                return Ok(documents);
            }
            let start = self.at;
            self.object = Some(Size::default());
            let value = self.node(event, 0)?;
            if !value.is_null() {
                documents.push((start, value));
            }
            self.next()?;
            self.anchors.clear();
        }
    }

    fn next(&mut self) -> Result<Event<'a>, Problem> {
        match self.events.next_event() {
            None => Ok(Event::StreamEnd),
            Some(Ok((event, span))) => {
                self.at.line = span.start.line();
                Ok(event)
            }
            Some(Err(error)) => {
                self.at.line = error.marker().line();
                Err(match error.kind() {
                    ErrorKind::RecursionLimitExceeded => too_deep(),
                    // These quote a character of the text.
                    ErrorKind::UnexpectedCharacter { .. } => invalid("a character cannot stand here; quote the value"),
                    _ => invalid(&error.info()),
                })
            }
        }
    }

    fn node(&mut self, event: Event<'a>, level: usize) -> Result<Json, Problem> {
        let (anchor, value) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let value = scalar::resolve(&text, style, tag.as_deref()).map_err(invalid)?;
                self.grow(Size::of(&value))?;
                (anchor, value)
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if level == MAX_DEPTH => return Err(too_deep()),
            Event::SequenceStart(_, anchor, _) => (anchor, self.sequence(level + 1)?.into()),
            Event::MappingStart(_, anchor, _) => (anchor, self.mapping(level + 1)?.into()),
            Event::Alias(anchor) => return self.alias(anchor, level),
            _ => return Err(invalid("a value is missing")),
        };
        if anchor != 0 {
            let size = Size::of(&value);
            self.copy(size)?;
            *self.read = *self.read + size;
            self.read.check_input()?;
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn alias(&mut self, anchor: usize, level: usize) -> Result<Json, Problem> {
        let value = self
            .anchors
            .get(&anchor)
            .ok_or_else(|| invalid("an alias has no complete anchor before it in its document"))?;
        if level + depth(value) > MAX_DEPTH {
            return Err(too_deep());
        }
        let (size, value) = (Size::of(value), value.clone());
        self.copy(size)?;
        self.grow(size)?;
        Ok(value)
    }

    /// Counts a part of the document against the limits of an object and of the input.
    fn grow(&mut self, size: Size) -> Result<(), Problem> {
        self.object = self.object.map(|object| object + size);
        self.object.map_or(Ok(()), Size::check_object)?;
        *self.read = *self.read + size;
        self.read.check_input()
    }

    /// Counts a copy against what anchors and aliases may make.
    fn copy(&mut self, size: Size) -> Result<(), Problem> {
        let bytes = size.values * NODE_BYTES + size.bytes;
        let exceeded =
            || too_large(format!("Aliases expand past the limit of {ALIAS_FACTOR} times the text's size. Use fewer."));
        self.allowance = self.allowance.checked_sub(bytes).ok_or_else(exceeded)?;
        Ok(())
    }

    fn sequence(&mut self, level: usize) -> Result<Vec<Json>, Problem> {
        self.grow(Size::VALUE)?;
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(items),
                event => items.push(self.node(event, level)?),
            }
        }
    }

    fn key(&mut self, event: Event<'a>, level: usize) -> Result<String, Problem> {
        let before = (*self.read, self.object);
        let key = match self.node(event, level)? {
            Json::String(key) => key,
            other => scalar_text(&other)
                .ok_or_else(|| invalid("a key must be a string, a number or a boolean"))?
                .into_owned(),
        };
        // Only its text counts, as in JSON.
        (*self.read, self.object) = before;
        self.grow(Size::text(&key))?;
        Ok(key)
    }

    /// Of a repeated key the last counts, whether written or merged.
    fn mapping(&mut self, level: usize) -> Result<Fields, Problem> {
        self.grow(Size::MAPPING)?;
        let mut fields = Fields::new();
        loop {
            let key = match self.next()? {
                Event::MappingEnd => return Ok(fields),
                Event::Scalar(text, ScalarStyle::Plain, _, None) if text == "<<" => None,
                event => Some(self.key(event, level)?),
            };
            if level == 1 && key.as_deref() == Some("items") {
                self.object = None;
            }
            let event = self.next()?;
            match (key, self.node(event, level)?) {
                (Some(key), value) => drop(fields.insert(key, value)),
                (None, Json::Array(merged)) => merged.into_iter().rev().try_for_each(|it| merge(&mut fields, it))?,
                (None, merged) => merge(&mut fields, merged)?,
            }
        }
    }
}

fn merge(fields: &mut Fields, merged: Json) -> Result<(), Problem> {
    let Json::Object(merged) = merged else { return Err(invalid("<< takes a mapping or a list of mappings")) };
    fields.extend(merged);
    Ok(())
}
