//! What goes wrong, in words for the user.

/// An error or a warning. The summary is constant, so that it can be searched for. The detail names the object, the
/// reason and the next step.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub summary: String,
    pub detail: String,
    /// It is not about one object, and would befall any other too.
    pub is_general: bool,
}

impl Problem {
    pub fn new(summary: &'static str, detail: impl Into<String>) -> Self {
        Self { summary: summary.to_owned(), detail: detail.into(), is_general: false }
    }

    pub fn invalid_manifest(detail: impl Into<String>) -> Self {
        Self::new("Invalid manifest", detail)
    }

    /// Puts the subject in the summary, since Terraform shows only the first of the warnings that share one.
    pub fn apart_for(self, subject: impl std::fmt::Display) -> Self {
        Self { summary: format!("{}: {subject}", self.summary), ..self }
    }

    /// Says where the problem is.
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        Self { detail: format!("{place}: {}", self.detail), ..self }
    }
}
