//! What goes wrong, in words for the user.

/// The summary is constant, so that it can be searched for. The detail names the object, the reason and the next step.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub summary: &'static str,
    pub detail: String,
}

impl Problem {
    pub fn new(summary: &'static str, detail: impl Into<String>) -> Self {
        Self { summary, detail: detail.into() }
    }

    pub fn invalid_manifest(detail: impl Into<String>) -> Self {
        Self::new("Invalid manifest", detail)
    }

    /// Says where the problem is.
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        Self { detail: format!("{place}: {}", self.detail), ..self }
    }
}
