//! An update, as a kind's rules may correct it.
//!
//! The server derives some values at creation, and keeps them when what they came from goes or changes.

use crate::object::merge::counterpart;
use crate::object::{FieldSet, Json, Manager, Managers, Path};

pub struct Update<'a> {
    pub live: &'a Json,
    pub shape: &'a FieldSet,
    pub managers: &'a Managers<'a>,
    /// The places in `live` that have left the configuration.
    pub removals: &'a [Path],
    /// What server-side apply is going to send.
    pub body: &'a mut Json,
    /// The live object as it should be afterwards.
    pub merged: &'a mut Json,
    /// Server-side apply alone would not arrive at `merged`.
    pub needs_edit: bool,
    /// A change that the server would accept and ignore, and why only a new object can have it.
    pub ineffective: Option<(Path, &'static str)>,
}

impl Update<'_> {
    /// Whether the configuration sets this place of `merged`.
    pub fn is_configured(&self, path: &Path) -> bool {
        counterpart(self.body, self.merged, self.shape, path).is_some()
    }

    /// Whether someone else chose the value at this place of `live`. Whoever edits an object also comes to own the
    /// defaults that it gets then, so a value that `is_as_derived` counts only if it was applied.
    pub fn is_chosen(&self, path: &Path, is_as_derived: bool) -> bool {
        self.managers.at(path).any(|it: &Manager| !it.has_our_name() && (it.applies || !is_as_derived))
    }

    /// Takes a leftover off the object, unless it is configured.
    pub fn clear(&mut self, path: &Path) {
        if !self.is_configured(path) {
            self.needs_edit |= path.remove(self.merged).is_some();
        }
    }

    /// Writes out a default that the server would not fill in again.
    pub fn reset(&mut self, path: &Path, value: impl Into<Json>) {
        path.set(self.merged, value);
        self.needs_edit = true;
    }
}
