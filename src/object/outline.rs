//! Divides an object into named parts, so that a plan can say which of them change without showing any.

use super::{Json, Path, items, members};

const MAX_PARTS: usize = 100;

/// As fine as stays within [`MAX_PARTS`], and at least each key of each top-level map.
pub fn outline(object: &Json) -> Vec<(Path, &Json)> {
    let mut parts = divide(&divide(&[(Path::default(), object)]));
    // These are filled in between plan and apply.
    parts.retain(|(path, _)| !["name", "namespace"].iter().any(|field| *path == Path::of(&["metadata", field])));
    loop {
        let finer = divide(&parts);
        if finer.len() > MAX_PARTS || finer.iter().map(|(path, _)| path).eq(parts.iter().map(|(path, _)| path)) {
            return parts;
        }
        parts = finer;
    }
}

fn divide<'a>(parts: &[(Path, &'a Json)]) -> Vec<(Path, &'a Json)> {
    let mut finer = Vec::new();
    for (path, value) in parts {
        let start = finer.len();
        finer.extend(members(value).map(|(name, member)| (path.key(name), member)));
        if value[0].is_object() {
            finer.extend(items(value).iter().enumerate().map(|(at, item)| (path.index(at), item)));
        }
        if finer.len() == start {
            finer.push((path.clone(), value));
        }
    }
    finer
}
