//! Points out a path in `ignore_fields` or `replace_on_changes` that no object of the resource can have.

use itertools::Itertools;

use crate::engine::{Engine, Notes, Options};
use crate::object::conform::can_have;
use crate::object::{Json, Kind, ObjectId, Problem, text};

impl Engine {
    pub(in crate::engine) async fn check_paths(&self, objects: &[&Json], options: &Options, notes: &dyn Notes) {
        let Ok(cluster) = self.cluster() else { return };
        'paths: for (written, rule) in &options.new_paths {
            let is_meant =
                |object: &&&Json| rule.target.as_ref().is_none_or(|target| target.matches(&ObjectId::of(object)));
            let meant = objects.iter().filter(is_meant).collect_vec();
            // The schema is large, so it is fetched only for a path that is not configured.
            if meant.is_empty()
                || meant.iter().any(|object| !object.is_object() || !rule.pattern.find(object).is_empty())
            {
                continue;
            }
            for object in meant.into_iter().unique_by(|object| Kind::of(object)).collect_vec() {
                let schemas = cluster.schemas(&Kind::of(object), text(&object["apiVersion"])).await;
                if schemas.map_or(true, |schemas| can_have(object, &schemas, &rule.pattern)) {
                    continue 'paths;
                }
            }
            let detail = "No object of this resource can have that field, so the path has no effect. Write it as the API does, such as \
                          spec.template.spec.containers[*].image.";
            notes.warn(Problem::new("No such field", detail).apart_for(written));
        }
    }
}
