//! Turns failed requests into messages that name the object, the reason and the next step, and quote no value.

use itertools::Itertools;

use super::Notes;
use crate::cluster::{ApiError, Handle, Status};
use crate::object::compare::malformed_quantities;
use crate::object::redact::redact;
use crate::object::{Json, ObjectId, Path, Problem};

const MAX_LISTED: usize = 20;

/// `objects` are those whose values the server may have quoted.
pub fn failure(error: &ApiError, verb: &str, subject: &dyn std::fmt::Display, objects: &[&Json]) -> Problem {
    let (summary, reason, advice) = match error {
        ApiError::Stopped => ("Interrupted", "the run was stopped".to_owned(), "Run it again to go on."),
        ApiError::Unreachable(reason) => (
            "Cluster is unreachable",
            reason.clone(),
            "Check the provider's connection settings and the network, and run again.",
        ),
        ApiError::Credentials(reason) => {
            ("No usable credentials", reason.clone(), "Correct the credentials and run again.")
        }
        _ if error.code() == Some(401) => (
            "Not authenticated",
            "the server rejects the credentials (401 Unauthorized)".to_owned(),
            "Renew them and run again.",
        ),
        _ if error.is_unserved() => (
            "Kind is not served",
            "the reply was 404 Not Found for its whole kind".to_owned(),
            "Check host, any proxy on the way, and the kind's definition. If the kind has gone for good, remove the resource from state.",
        ),
        ApiError::Foreign(code) => {
            let status = http::StatusCode::from_u16(*code).map_or_else(|_| code.to_string(), |it| it.to_string());
            (
                "Unexpected reply",
                format!("the reply was {status}, and not one of the Kubernetes API"),
                "Check host and any proxy on the way, and run again.",
            )
        }
        ApiError::Refused(status) => {
            let (summary, advice) = match status {
                _ if status.is_denied() => ("Permission denied", "Grant that permission and run again."),
                _ if status.is_repeated_key() => (
                    "A list repeats a key",
                    "Server-side apply needs each key once in that list. Merge the items that share one.",
                ),
                _ if status.is_missing_prerequisite() => (
                    "Something the object needs is missing",
                    "Create it first; if this configuration does, add depends_on.",
                ),
                _ if error.is_transient() || status.is_webhook_down() || status.code == 409 => {
                    ("The API server failed", "Run again once it is healthy.")
                }
                _ => ("The API server refused the object", "Correct the configuration and run again."),
            };
            (summary, format!("{} ({})", reasons(status, objects), status.code), advice)
        }
    };
    Problem::new(summary, format!("Cannot {verb} {subject}: {reason}.\n\n{advice}"))
}

pub fn reasons(status: &Status, objects: &[&Json]) -> String {
    let malformed = objects.first().filter(|_| status.is_bad_quantity()).map(|object| malformed_quantities(object));
    if let Some(paths) = malformed.filter(|paths| !paths.is_empty()) {
        return format!("{} must be a quantity, such as 500m or 2Gi", list(&paths));
    }
    if status.code != 422 || !status.is_validation() {
        return redact(&status.message, objects);
    }
    let causes = status.details.causes.iter().take(MAX_LISTED);
    causes
        .map(|cause| format!("{}: {}", field_name(&cause.field, objects), redact(&cause.message, objects)))
        .unique()
        .join("; ")
}

/// Only what stands in brackets can be a value.
fn field_name(field: &str, objects: &[&Json]) -> String {
    let piece = |piece: &str| match piece.split_once(']') {
        Some((inside, rest)) if inside.parse::<usize>().is_err() => format!("{}]{rest}", redact(inside, objects)),
        _ => piece.to_owned(),
    };
    field.split('[').map(piece).join("[")
}

pub fn pass_on_warnings(handle: &Handle, objects: &[&Json], notes: &dyn Notes) {
    for warning in handle.take_warnings() {
        notes
            .warn(Problem::new("Warning from the API server", format!("{}: {}", handle.id, redact(&warning, objects))));
    }
}

pub fn list(paths: &[Path]) -> String {
    let more = if paths.len() > MAX_LISTED { format!(" and {} more", paths.len() - MAX_LISTED) } else { String::new() };
    paths.iter().take(MAX_LISTED).join(", ") + &more
}

pub fn not_served(id: &dyn std::fmt::Display, api_version: &str, served: Option<&str>) -> Problem {
    match served {
        Some(served) => Problem::new(
            "API version is not served",
            format!("{id}: the cluster does not serve {api_version}. Change apiVersion to {served}."),
        ),
        None => Problem::new(
            "Kind is not served",
            format!(
                "{id}: the cluster has no such kind in {api_version}. Check apiVersion and kind, or install its CustomResourceDefinition first."
            ),
        ),
    }
}

pub fn obstructed(id: &ObjectId, refusal: &str) -> Problem {
    let detail = format!(
        "Cannot update {id}: {refusal}.\n\nThat is about a field which is on the object and is ignored or not configured. Configure it, or change it by hand."
    );
    Problem::new("A field of the object is in the way", detail)
}

pub fn supplanted(id: &ObjectId) -> Problem {
    let detail = format!(
        "Another resource has adopted {id}, so this one cannot update it. Remove this one, which leaves the object in place, or set adopt = true to take it back."
    );
    Problem::new("Object has another owner", detail)
}

pub fn already_exists(id: &ObjectId, address: Option<&str>) -> Problem {
    let import = address.map(|to| {
        format!("import it:\n\n  import {{\n    to = {to}.NAME\n    id = {}\n  }}\n\nOr ", Json::from(id.to_string()))
    });
    Problem::new(
        "Object already exists",
        format!(
            "{id} exists, and was left untouched because this resource did not create it. To manage it, {}set adopt = true.\n\n\
             Under create_before_destroy, a replacement needs a new name.",
            import.unwrap_or_default(),
        ),
    )
}
