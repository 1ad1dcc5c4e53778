//! The node ports and addresses of a Service, each of which only one Service in the cluster can have.

use super::compare::scalar_text;
use super::kinds::SERVICE;
use super::{Json, Kind, Path, items};

fn places(service: &Json) -> Vec<Path> {
    let spec = Path::of(&["spec"]);
    let ports = (0..items(&service["spec"]["ports"]).len()).map(|at| spec.key("ports").index(at).key("nodePort"));
    let addresses = (0..items(&service["spec"]["clusterIPs"]).len()).map(|at| spec.key("clusterIPs").index(at));
    let is_allocated = |path: &Path| path.get(service).is_some_and(|it| *it != "None" && *it != "" && *it != 0);
    let all = ports.chain(addresses).chain([spec.key("healthCheckNodePort"), spec.key("clusterIP")]);
    all.filter(|path| Kind::of(service).is(SERVICE) && is_allocated(path)).collect()
}

pub fn held_by(service: &Json) -> Vec<Json> {
    places(service).iter().filter_map(|path| path.get(service)).cloned().collect()
}

/// The places at which `service` asks for any of `held`.
pub fn wanted_of(service: &Json, held: &[Json]) -> Vec<Path> {
    let is_held = |wanted| held.iter().any(|it| scalar_text(it) == scalar_text(wanted));
    places(service).into_iter().filter(|path| path.get(service).is_some_and(is_held)).collect()
}

/// Leaves out of a dry run what will be free by the real one. The server allocates before it validates, so a port that
/// is still taken would hide every other fault.
pub fn leave_out(service: &mut Json, held: &[Json]) {
    Path::remove_all(&wanted_of(service, held), service);
}
