//! What goes wrong, in words for the user.

/// The summary is constant, so that it can be searched for. The detail names the object, the reason and the next step.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub summary: String,
    pub detail: String,
}

impl Problem {
    pub fn new(summary: &'static str, detail: impl Into<String>) -> Self {
        Self { summary: summary.to_owned(), detail: detail.into() }
    }

    pub fn invalid_manifest(detail: impl Into<String>) -> Self {
        Self::new("Invalid manifest", detail)
    }

    /// Terraform shows only the first of the warnings that share a summary.
    pub fn apart_for(self, subject: impl std::fmt::Display) -> Self {
        Self { summary: format!("{}: {subject}", self.summary), ..self }
    }

    /// Says where the problem is.
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        Self { detail: format!("{place}: {}", self.detail), ..self }
    }
}
