//! Kinds that an aggregated API serves, which may be down or unregistered while its objects live on.

use acceptance_tests::{Cli, Cluster, Fault, Input, Kind, Proxy, Request, Scenario, Suite, eventually};
use serde_json::{Value, json};

use crate::objects::{nest, nest_definition};
use crate::setups::{APP, bundle, name_of, named, namespace, tracked};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(objects_outlast_their_api_and_a_stuck_namespace_names_it);
}

/// An extension API server for `Nest`: a proxy to the scenario's cluster, which holds the kind as a CRD.
fn start_extension(store: &Scenario) -> Proxy {
    let group = format!("{}.example", store.namespace);
    let (rbac, metadata) = ("rbac.authorization.k8s.io/v1", json!({"name": store.namespace}));
    store.create(&nest_definition(store, &["v1"], &["eggs"]));
    // The aggregator passes no token on.
    store.create(&json!({"apiVersion": rbac, "kind": "ClusterRole", "metadata": metadata, "rules": [
        {"apiGroups": [group], "resources": ["nests"], "verbs": ["*"]},
        {"nonResourceURLs": [format!("/apis/{group}"), format!("/apis/{group}/v1")], "verbs": ["get"]},
    ]}));
    store.create(&json!({
        "apiVersion": rbac, "kind": "ClusterRoleBinding", "metadata": metadata,
        "roleRef": {"kind": "ClusterRole", "name": store.namespace},
        "subjects": [{"kind": "User", "name": "system:anonymous"}],
    }));
    let extension = Proxy::start(&store.cluster.endpoint);
    extension.intercept(only_groups);
    extension
}

fn only_groups(request: &Request) -> Option<Fault> {
    (!request.path.starts_with("/apis/")).then(|| Fault::page(404))
}

/// The Service and the APIService that register the extension.
fn registration(store: &Scenario, extension: &Proxy) -> [Value; 2] {
    let group = format!("{}.example", store.namespace);
    let port: u16 = extension.endpoint.server.rsplit(':').next().unwrap().parse().unwrap();
    [
        json!({
            "apiVersion": "v1", "kind": "Service", "metadata": {"name": "extension"},
            "spec": {"type": "ExternalName", "externalName": "127.0.0.1"},
        }),
        json!({
            "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": format!("v1.{group}")},
            "spec": {
                "group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 1,
                "insecureSkipTLSVerify": true,
                "service": {"namespace": store.namespace, "name": "extension", "port": port},
            },
        }),
    ]
}

/// An API that is down stops the deletion of every Namespace, so this has a control plane of its own.
fn objects_outlast_their_api_and_a_stuck_namespace_names_it(cli: Cli) {
    let (store, scenario) = (Scenario::on(Cluster::local(), cli), Scenario::on(Cluster::start(), cli));
    let extension = start_extension(&store);
    scenario.create(&namespace(&store.namespace));
    let [service, api_service] = registration(&store, &extension);
    let placed = |mut object: Value| {
        object["metadata"]["namespace"] = store.namespace.as_str().into();
        object
    };
    let [member, single] = ["member", "single"].map(|it| placed(named(nest(&store, "v1", json!({"eggs": "3"})), it)));
    let members = [member.clone(), api_service.clone(), placed(service)];
    let after = format!("depends_on = [{APP}]");
    scenario.configure(
        &(bundle(&scenario, "app", &members, "") + &Input::Object.resource(&scenario, "it", &single, &after)),
    );
    scenario.apply();
    let uids = || ["member", "single"].map(|name| store.uid(Kind::of(&member), name));
    let before = uids();
    let path = format!("/apis/{}", member["apiVersion"].as_str().unwrap());
    let await_answer = |status: u16| {
        eventually("the aggregator follows", || scenario.cluster.api.request("GET", &path, None).0 == status);
    };
    // It may fail, or say that it could not read them.
    let expect_refresh_to_drop_nothing = || {
        let output = scenario.run(&["apply", "-refresh-only", "-auto-approve"]);
        assert!(scenario.state().contains_key("kube_manifest.it"), "dropped by {output}");
        assert!(tracked(&scenario).contains(&"member".to_owned()), "dropped by {output}");
    };

    scenario.delete(Kind::of(&api_service), name_of(&api_service));
    await_answer(404);
    expect_refresh_to_drop_nothing();
    scenario.apply();
    assert_eq!(uids(), before);

    extension.intercept(|_| Some(Fault::page(503)));
    await_answer(503);
    let stuck = Scenario::on(scenario.cluster.clone(), cli);
    let meadow = format!("{}-meadow", stuck.namespace);
    stuck.manage(Input::Object, &namespace(&meadow), "timeouts { delete = \"1s\" }");
    stuck.apply();
    stuck.delete(Kind::NAMESPACE, &meadow);
    expect_refresh_to_drop_nothing();
    let mut cause = None;
    eventually("the Namespace is stuck", || {
        let conditions = stuck.get(Kind::NAMESPACE, &meadow)["status"]["conditions"].take();
        cause = conditions.as_array().into_iter().flatten().find(|it| it["status"] == "True").cloned();
        cause.is_some()
    });
    let refusal = stuck.run(&["destroy", "-auto-approve"]).failed().errors();
    refusal.says(cause.unwrap()["type"].as_str().unwrap());

    extension.intercept(only_groups);
    await_answer(200);
    scenario.destroy();
    assert_eq!(store.list(Kind::of(&member)).len(), 0);
}
