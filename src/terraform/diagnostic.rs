//! Errors and warnings as Terraform shows them.

use std::sync::{Mutex, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Severity {
    Error,
    Warning,
}

/// Has no attribute path: with one, Terraform prints that whole expression, literal secrets included.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub summary: String,
    pub detail: String,
}

impl Diagnostic {
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { severity: Severity::Error, summary: summary.into(), detail: detail.into() }
    }

    pub fn warning(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, summary: summary.into(), detail: detail.into() }
    }
}

impl From<super::CodecError> for Diagnostic {
    fn from(error: super::CodecError) -> Self {
        Self::error("Unreadable value", format!("The provider cannot exchange a value with Terraform: {error}."))
    }
}

/// What one call has to say beside its result.
#[derive(Default)]
pub struct Diagnostics(Mutex<Vec<Diagnostic>>);

impl Diagnostics {
    pub fn push(&self, diagnostic: Diagnostic) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !all.contains(&diagnostic) {
            all.push(diagnostic);
        }
    }

    /// Keeps the error, so that the caller can go on and report further mistakes.
    pub fn check<T>(&self, result: Result<T, impl Into<Diagnostic>>) -> Option<T> {
        result.map_err(|error| self.push(error.into())).ok()
    }

    pub fn into_vec(self) -> Vec<Diagnostic> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
