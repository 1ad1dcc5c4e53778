//! Tells a refusal by authorisation from one by a policy, which are both a 403.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use http::Method;
use serde_json::json;
use tokio::sync::OnceCell;

use super::Handle;
use super::transport::Call;

/// The answers to SelfSubjectAccessReviews, by their question.
#[derive(Default)]
pub(super) struct Reviews(Mutex<HashMap<String, Arc<OnceCell<bool>>>>);

impl Handle<'_> {
    /// Whether authorisation lets a request with this method through. False if in doubt.
    pub(super) async fn is_authorised(&self, method: &Method) -> bool {
        let name = Some(self.id.name.as_str());
        match *method {
            // An apply that finds no object needs the right to create one too.
            Method::PATCH => {
                self.may("patch", name).await
                    && (self.may("create", None).await
                        || self.cluster.transport.send(&Call::get(self.url())).await.is_ok())
            }
            Method::POST => self.may("create", None).await,
            Method::DELETE => self.may("delete", name).await,
            // Admission never sees a read.
            _ => false,
        }
    }

    async fn may(&self, verb: &str, name: Option<&str>) -> bool {
        let attributes = json!({
            "verb": verb, "group": self.id.kind.group, "resource": self.endpoint.plural, "namespace": self.id.namespace, "name": name,
        });
        let answer = self
            .cluster
            .reviews
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(attributes.to_string())
            .or_default()
            .clone();
        let ask = async || {
            let url = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews?dryRun=All".to_owned();
            let call = Call::with_body(
                Method::POST,
                url,
                "application/json",
                &json!({"spec": {"resourceAttributes": attributes}}),
            );
            self.cluster.transport.send(&call).await.is_ok_and(|reply| reply.body["status"]["allowed"] == true)
        };
        *answer.get_or_init(ask).await
    }
}
