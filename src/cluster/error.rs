//! How a request fails. The few distinctions that the server makes only in prose are all drawn here.

use serde::Deserialize;

use crate::object::compare::amount;

#[derive(Clone, Debug)]
pub enum ApiError {
    /// The API server said no.
    Refused(Box<Status>),
    /// An error with no `Status`: from a proxy, or for a path that is not served.
    Foreign(u16),
    Unreachable(String),
    Credentials(String),
    Stopped,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub kind: String,
    pub code: u16,
    pub reason: String,
    /// May quote any value, so must be redacted before it is shown.
    pub message: String,
    pub details: Details,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Details {
    pub name: String,
    pub kind: String,
    pub causes: Vec<Cause>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Cause {
    pub reason: String,
    pub message: String,
    pub field: String,
}

impl ApiError {
    /// The refusal that the server gives for an immutable field.
    pub fn immutable(field: &str, message: &str) -> Self {
        let cause = Cause { reason: "FieldValueInvalid".into(), message: message.into(), field: field.into() };
        let details = Details { causes: vec![cause], ..Details::default() };
        Self::Refused(Box::new(Status { code: 422, message: message.into(), details, ..Status::default() }))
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

    pub fn is(&self, test: impl FnOnce(&Status) -> bool) -> bool {
        self.status().is_some_and(test)
    }

    /// The kind, or this version of it, is not served at the path asked for.
    pub fn is_unserved(&self) -> bool {
        self.code() == Some(404) && !self.is(|status| !status.details.name.is_empty())
    }

    /// The same request may well succeed a moment later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable(_) => true,
            Self::Refused(status) if status.code == 500 => !status.is_lasting_failure(),
            _ => matches!(self.code(), Some(429 | 500 | 502..=504)),
        }
    }
}

impl Status {
    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.message.contains(phrase))
    }

    /// The server answers 500 to these, though the request is at fault.
    fn is_lasting_failure(&self) -> bool {
        self.is_schema_mismatch()
            || self.is_stale_manager_version()
            || self.is_webhook_down()
            || self.says(&["too large", "larger than max"])
    }

    fn is_schema_mismatch(&self) -> bool {
        self.says(&[
            "failed to create typed",
            "failed to convert new object",
            "cannot unmarshal",
            "unable to convert unstructured",
            "strict decoding error",
        ])
    }

    /// About the object sent, rather than the caller or the server.
    pub fn is_about_content(&self) -> bool {
        matches!(self.code, 400 | 422) || self.is_schema_mismatch()
    }

    pub fn is_bad_quantity(&self) -> bool {
        self.says(&["quantities must match", "unable to parse quantity"])
    }

    pub fn is_unknown_field(&self) -> bool {
        self.says(&["field not declared in schema", "unknown field"])
    }

    pub fn is_repeated_key(&self) -> bool {
        self.says(&["duplicate entries for key"])
    }

    pub fn is_stale_manager_version(&self) -> bool {
        self.code == 500 && self.says(&["invalid group/version"])
    }

    pub fn is_webhook_down(&self) -> bool {
        self.says(&["failed calling webhook", "conversion webhook for"])
    }

    /// By authorisation. A policy's refusal is a 403 too.
    pub fn is_denied(&self) -> bool {
        self.code == 403 && (self.says(&["\" cannot ", "attempting to grant RBAC"]) || self.message.is_empty())
    }

    pub fn is_dry_run_unsupported(&self) -> bool {
        self.code == 400 && self.says(&["does not support dry run", "dryRun is not supported"])
    }

    /// Something that the object needs, such as its namespace, is not there yet.
    pub fn is_missing_prerequisite(&self) -> bool {
        let is_missing =
            ["not found", "no PriorityClass", "because it is being terminated", "status unknown for quota"];
        self.code == 404
            || self.code == 403 && self.says(&is_missing)
            || self.code == 405 && self.says(&["definition is terminating"])
    }

    /// The API's own validation refused. A policy or a webhook gives no such causes.
    pub fn is_validation(&self) -> bool {
        let is_field_error =
            !self.details.causes.is_empty() && self.details.causes.iter().all(|cause| !cause.reason.is_empty());
        self.code == 422 && is_field_error && !self.message.starts_with("admission webhook")
            || self.code == 403 && self.says(&["must support resize"])
    }

    /// Two fields clash or one is missing, which no replacement is the cure for.
    pub fn is_clash(&self) -> bool {
        let clashes = |cause: &Cause| {
            matches!(cause.reason.as_str(), "FieldValueDuplicate" | "FieldValueRequired")
                || cause.message.contains("may not be specified")
                || cause.message.contains("more than 1")
        };
        self.details.causes.iter().all(clashes) && !self.details.causes.is_empty()
    }

    pub fn is_plainly_immutable(&self) -> bool {
        self.says(&["immutable", "updates to ", "may not change", "cannot change"])
    }

    /// The message ends `requested: a=1,b=2, used: a=1,b=2, limited: a=1,b=2`.
    fn exceeds_whole_quota(&self) -> bool {
        let amounts = |label: &str| {
            let pairs = self.message.split_once(label).and_then(|(_, rest)| rest.split(' ').next()).unwrap_or_default();
            pairs.split(',').filter_map(|pair| amount(pair.split_once('=')?.1)).collect::<Vec<_>>()
        };
        amounts("requested: ").into_iter().zip(amounts("limited: ")).any(|(requested, limit)| requested > limit)
    }

    /// A create that the object it would replace stands in the way of.
    pub fn may_be_blocked_by_predecessor(&self, name: &str) -> bool {
        self.code == 403
            && (self.says(&["exceeded quota"]) && !self.exceeds_whole_quota()
                || self.says(&[&format!("{name} is already marked as default")]))
    }
}
