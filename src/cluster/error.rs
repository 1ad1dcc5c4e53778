//! How a request fails.

use super::refusal::{Refusal, Status};

#[derive(Clone, Debug)]
pub enum ApiError {
    /// The API server said no.
    Refused(Box<Status>),
    /// An error with no `Status`: from a proxy, for throttling, or for a path that is not served.
    Foreign(u16),
    Unreachable(String),
    Credentials(String),
    Stopped,
}

impl ApiError {
    /// Reads and classifies the reply to a request for `url` that failed.
    pub(super) fn of_reply(code: u16, body: &[u8], url: &str) -> Self {
        match serde_json::from_slice::<Status>(body) {
            Ok(status) if status.kind == "Status" => {
                let status = Status { code, ..status };
                Self::Refused(Box::new(Status { refusal: Refusal::of(&status, url), ..status }))
            }
            _ => Self::Foreign(code),
        }
    }

    pub fn status(&self) -> Option<&Status> {
        match self {
            Self::Refused(status) => Some(status),
            _ => None,
        }
    }

    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused(status) => Some(status.code),
            Self::Foreign(code) => Some(*code),
            _ => None,
        }
    }

    /// Why the request was refused. None if there was no answer, or none that the API would give.
    pub fn refusal(&self) -> Option<Refusal> {
        match self {
            Self::Refused(status) => Some(status.refusal),
            Self::Foreign(401) => Some(Refusal::Unauthenticated),
            Self::Foreign(404) => Some(Refusal::NotServed),
            Self::Foreign(429 | 500 | 502..=504) => Some(Refusal::Unavailable),
            _ => None,
        }
    }

    pub fn is(&self, refusal: Refusal) -> bool {
        self.refusal() == Some(refusal)
    }

    /// Whether the caller may not do this at all.
    pub fn is_forbidden(&self) -> bool {
        matches!(self.refusal(), Some(Refusal::Denied | Refusal::Forbidden))
    }

    pub fn is_invalid(&self) -> bool {
        matches!(self.refusal(), Some(Refusal::Invalid(_)))
    }

    /// Whether the same request may well succeed a moment later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_)) || self.is(Refusal::Unavailable)
    }

    /// Whether a write that ended so may have been carried out all the same.
    pub fn leaves_doubt(&self) -> bool {
        self.is_transient() || matches!(self, Self::Stopped | Self::Foreign(200 | 201))
    }
}
