//! Classifies a refusal, once, before any of its text is redacted.
//!
//! Code, reason and details decide wherever they can. The server draws a few distinctions only in prose; those phrases
//! all stand here, and are looked for only in the server's own words, never in those of a policy.

use serde::Deserialize;

use crate::object::compare::amount;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub(super) kind: String,
    pub code: u16,
    pub(super) reason: String,
    /// May quote any value, so must be redacted before it is shown.
    pub message: String,
    pub details: Details,
    #[serde(skip)]
    pub refusal: Refusal,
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

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Refusal {
    Unauthenticated,
    /// By authorisation.
    Denied,
    /// A 403 that may be either [`Self::Denied`] or [`Self::Policy`], until an access review tells.
    Forbidden,
    /// By an admission webhook, policy or plugin.
    Policy,
    /// By a quota or a default that an object of the same name may be holding.
    HeldByPredecessor,
    Missing(Prerequisite),
    /// The object that was asked for.
    NotFound,
    /// The kind, or this version of it.
    NotServed,
    AlreadyExists,
    /// The object is no longer as the request supposed.
    Outdated,
    /// The server is throttling, failing, or in a race of its own. The same request may succeed a moment later.
    Unavailable,
    WebhookDown,
    DryRunUnsupported,
    /// The object's `managedFields` name a version that is no longer served.
    StaleManagedFields,
    /// The object does not fit its schema.
    Malformed(Malformation),
    /// By the API's validation, which names fields.
    Invalid(Invalidity),
    #[default]
    Other,
}

/// Something that an object needs, and that may yet arrive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prerequisite {
    Namespace,
    /// An object of this kind, which the object refers to.
    Object(&'static str),
    /// A quota is being counted, or a Namespace or a definition is still being deleted.
    Moment,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Malformation {
    UnknownField,
    RepeatedKey,
    /// A repeated key among a container's ports.
    RepeatedPort,
    Quantity,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Invalidity {
    /// Two fields clash or one is missing, which no replacement is the cure for.
    Clash,
    /// The server says that a field cannot change.
    Immutable,
    /// This may be a field that cannot change too, as under a CEL rule with a message of its own.
    Other,
}

impl Refusal {
    /// `url` is that of the request.
    pub(super) fn of(status: &Status, url: &str) -> Self {
        let Status { code, message, details, .. } = status;
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        // Admission plugins write `RESOURCE "NAME" is forbidden: REASON`.
        let reason = message.split_once(" is forbidden: ").map_or("", |(_, reason)| reason);
        let by_policy = message.starts_with("admission webhook \"") && says(&["\" denied the request"])
            || reason.starts_with("ValidatingAdmissionPolicy '")
            || reason.starts_with("policy \"") && says(&["\" denied request"]);
        match code {
            _ if by_policy => Self::Policy,
            401 => Self::Unauthenticated,
            403 => Self::of_forbidden(reason, &details.name),
            404 if details.name.is_empty() => Self::NotServed,
            404 if details.kind == "namespaces" => Self::Missing(Prerequisite::Namespace),
            404 => Self::NotFound,
            405 if says(&["definition is terminating"]) => Self::Missing(Prerequisite::Moment),
            409 if status.reason == "AlreadyExists" => Self::AlreadyExists,
            409 if details.kind == "resourcequotas" && !url.contains("/resourcequotas/") => Self::Unavailable,
            409 => Self::Outdated,
            // This is what a JSON patch gets that no longer fits the object.
            422 if details.causes.is_empty() => Self::Outdated,
            422 if details.causes.iter().all(|cause| !cause.reason.is_empty() && cause.field != "patch") => {
                let clashes = |cause: &Cause| {
                    matches!(cause.reason.as_str(), "FieldValueDuplicate" | "FieldValueRequired")
                        || cause.message.contains("may not be specified")
                        || cause.message.contains("more than 1")
                };

                match () {
                    () if details.causes.iter().all(clashes) => Self::Invalid(Invalidity::Clash),
                    () if says(&["immutable", "updates to ", "may not change", "cannot change"]) => {
                        Self::Invalid(Invalidity::Immutable)
                    }
                    () => Self::Invalid(Invalidity::Other),
                }
            }
            _ if says(&["failed calling webhook", "conversion webhook for"]) => Self::WebhookDown,
            400 if says(&["does not support dry run", "dryRun is not supported"]) => Self::DryRunUnsupported,
            400 | 422 | 500 => match () {
                () if says(&["field not declared in schema", "unknown field"]) => {
                    Self::Malformed(Malformation::UnknownField)
                }
                () if says(&["duplicate entries for key [containerPort="]) => {
                    Self::Malformed(Malformation::RepeatedPort)
                }
                () if says(&["duplicate entries for key"]) => Self::Malformed(Malformation::RepeatedKey),
                () if says(&["quantities must match", "unable to parse quantity"]) => {
                    Self::Malformed(Malformation::Quantity)
                }
                () if *code != 500
                    || says(&[
                        "failed to create typed",
                        "failed to convert new object",
                        "cannot unmarshal",
                        "unable to convert unstructured",
                        "strict decoding error",
                    ]) =>
                {
                    Self::Malformed(Malformation::Other)
                }
                () if says(&["invalid group/version"]) => Self::StaleManagedFields,
                () if says(&["too large", "larger than max"]) => Self::Other,
                () => Self::Unavailable,
            },
            429 | 502..=504 => Self::Unavailable,
            _ => Self::Other,
        }
    }

    /// `reason` is what follows the server's own lead, and `name` is the object's.
    fn of_forbidden(reason: &str, name: &str) -> Self {
        let starts = |leads: &[&str]| leads.iter().any(|lead| reason.starts_with(lead));
        let rejects_class = reason.starts_with("pod rejected: RuntimeClass") && reason.ends_with("not found");
        match () {
            () if starts(&["user \""]) && reason.contains(") is attempting to grant RBAC") => Self::Denied,
            () if starts(&["error looking up service account"]) => {
                Self::Missing(Prerequisite::Object("ServiceAccount"))
            }
            () if starts(&["no PriorityClass with name"]) => Self::Missing(Prerequisite::Object("PriorityClass")),
            () if rejects_class => Self::Missing(Prerequisite::Object("RuntimeClass")),
            () if starts(&[
                "status unknown for quota",
                "unable to create new content in namespace",
                "create not allowed while custom resource definition",
            ]) =>
            {
                Self::Missing(Prerequisite::Moment)
            }
            () if starts(&["exceeded quota"]) && !exceeds_whole_quota(reason) => Self::HeldByPredecessor,
            () if starts(&[&format!("PriorityClass {name} is already marked as default")]) => Self::HeldByPredecessor,
            () if starts(&["only dynamically provisioned pvc can be resized"]) => Self::Invalid(Invalidity::Immutable),
            () => Self::Forbidden,
        }
    }

    /// Whether it is about the object that was sent, rather than the caller or the server.
    pub fn is_about_content(self) -> bool {
        matches!(self, Self::Malformed(_) | Self::Invalid(_))
    }
}

/// `reason` ends `requested: a=1,b=2, used: a=1,b=2, limited: a=1,b=2`.
fn exceeds_whole_quota(reason: &str) -> bool {
    let amounts = |label: &str| {
        let pairs = reason.split_once(label).and_then(|(_, rest)| rest.split(' ').next()).unwrap_or_default();
        pairs.split(',').filter_map(|pair| amount(pair.split_once('=')?.1)).collect::<Vec<_>>()
    };
    amounts("requested: ").into_iter().zip(amounts("limited: ")).any(|(requested, limit)| requested > limit)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cluster::ApiError;

    fn classify(code: u16, message: &str, details: serde_json::Value) -> Option<Refusal> {
        let body = json!({"kind": "Status", "message": message, "details": details});
        ApiError::of_reply(code, body.to_string().as_bytes(), "/api/v1/namespaces/shop/pods/web").refusal()
    }

    #[test]
    fn the_words_of_a_policy_decide_nothing() {
        for words in [
            "the tag \"latest\" cannot be used",
            "image tag not found",
            "exceeded quota",
            "failed calling webhook",
            "field is immutable",
        ] {
            for code in [400, 403, 404, 409, 422, 500] {
                let by_webhook =
                    format!("admission webhook \"zoo.example\" denied the request: x is forbidden: {words}");
                let by_policy = format!(
                    "pods \"web\" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: {words}"
                );
                assert_eq!(
                    [by_webhook, by_policy].map(|it| classify(code, &it, json!({}))),
                    [Some(Refusal::Policy); 2]
                );
            }
            assert_eq!(classify(403, words, json!({})), Some(Refusal::Forbidden));
        }
    }

    #[test]
    fn a_conflict_over_a_quota_is_not_one_over_the_object() {
        let conflict = |kind: &str| {
            classify(409, &format!("Operation cannot be fulfilled on {kind} \"x\""), json!({"kind": kind}))
        };
        assert_eq!(
            [conflict("resourcequotas"), conflict("pods")],
            [Some(Refusal::Unavailable), Some(Refusal::Outdated)]
        );
    }
}
