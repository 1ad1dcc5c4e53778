//! Compares a live object with its record.

use std::collections::HashSet;

use itertools::Itertools;

use super::memo::{comparable, source_order};
use super::sharing::{is_autoscaled, replicas, sources_collide};
use super::{Engine, Options, Tracked, explain};
use crate::object::kinds::SECRET;
use crate::object::record::{Finding, Places};
use crate::object::{
    FieldSet, Json, LAST_APPLIED, Managers, OWNER, Path, Pattern, Problem, annotation_path, is_terminating, pod,
};

pub struct Drift {
    /// In the configuration.
    pub path: Path,
    pub description: String,
    /// None for a Secret's content, and where there is no value to speak of.
    pub live: Option<Json>,
}

#[derive(Default)]
pub struct Observation {
    pub drift: Vec<Drift>,
    /// Places that had drifted and are now as recorded again, with their values.
    pub restored: Vec<(Path, Json)>,
}

impl Observation {
    fn note(&mut self, path: Path, description: &str) {
        self.drift.push(Drift { path, description: description.to_owned(), live: None });
    }
}

impl Engine {
    /// `earlier` holds the paths that the last refresh found drifted.
    pub async fn observe(
        &self,
        tracked: &Tracked,
        live: &Json,
        options: &Options,
        earlier: &HashSet<&str>,
    ) -> Result<Observation, Problem> {
        let mut observation = Observation::default();
        let is_secret = tracked.id.kind.is(SECRET);
        let ignored = options.ignored(&tracked.id);
        if is_terminating(live) {
            observation.note(Path::of(&["metadata", "deletionTimestamp"]), "the object is being deleted");
        }
        if is_secret && !tracked.memo.is_claimed() && annotation_path(LAST_APPLIED).get(live).is_some() {
            observation.note(annotation_path(LAST_APPLIED), "holds a copy of the Secret's values, and will be removed");
        }
        let key = tracked.memo.key(Some(live));
        if tracked.is_supplanted(live) {
            observation.note(annotation_path(OWNER), "another resource has adopted the object");
        } else if key.is_none() {
            observation.note(annotation_path(OWNER), "removed or changed, so hidden values cannot be checked");
        }
        let Some((key, record)) = key.zip(tracked.memo.record.as_ref()) else { return Ok(observation) };

        let plain = comparable(live, &ignored);
        let shown = |at: &Places| {
            at.live.get(live).filter(|_| !is_secret || at.live.is_within(&Path::of(&["metadata"]))).cloned()
        };
        let is_compared = |path: &Path| !ignored.iter().any(|pattern: &Pattern| pattern.contains(path, live));
        let mut findings = Vec::new();
        record.inspect(&plain, &FieldSet::all(live), &key, &mut |at, finding| match finding {
            Finding::Intact if earlier.is_empty() || !earlier.contains(at.configured.to_string().as_str()) => {}
            Finding::Intact => observation.restored.extend(shown(at).map(|value| (at.configured.clone(), value))),
            _ if is_compared(&at.live) => findings.push((at.clone(), finding)),
            _ => {}
        });
        let is_reordered = |it: &pod::Projection| {
            let (set, order) = source_order(it, &key);
            tracked.memo.source_orders.iter().any(|recorded| recorded.0 == set && recorded.1 != order)
        };
        let reordered =
            pod::projections(live).into_iter().filter(|it| is_reordered(it) && is_compared(&it.path)).collect_vec();
        if findings.is_empty() && reordered.is_empty() {
            return Ok(observation);
        }

        let cluster = self.cluster()?;
        let failed = |error| explain::failure(&error, "check for drift in", &tracked.id, &[live]);
        let managers = Managers::of(live);
        for projection in reordered {
            if sources_collide(cluster, tracked.id.namespace.as_ref(), &projection).await.map_err(failed)? {
                observation.note(projection.path, "reordered, and two sources may supply the same file");
            }
        }
        for (at, finding) in findings {
            if at.live == replicas() && is_autoscaled(cluster, &tracked.id, &managers).await.map_err(failed)? {
                continue;
            }
            let value = shown(&at).filter(|_| finding == Finding::Changed);
            let is_harmless = |value: &&Json| {
                value.is_number() || value.is_boolean() || at.live.last_key() == Some("image") && value.is_string()
            };
            let new_value = value.as_ref().filter(is_harmless).map(|value| format!(" to {value}")).unwrap_or_default();
            let description = match finding {
                Finding::Removed => "removed".to_owned(),
                Finding::Reordered => "reordered".to_owned(),
                _ => format!("changed{new_value} by {}", writers(&managers, &at.live)),
            };
            observation.drift.push(Drift { path: at.configured, description, live: value });
        }
        Ok(observation)
    }
}

fn writers(managers: &Managers, path: &Path) -> String {
    let names = managers.at(path).filter(|it| !it.is_us()).map(|it| it.name.as_str()).unique().join(", ");
    if names.is_empty() { "an unnamed writer".to_owned() } else { names }
}
