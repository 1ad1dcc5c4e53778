//! Runs the files in `cases/`, whose README gives the format.

use std::sync::atomic::{AtomicU16, Ordering};
use std::{collections::BTreeMap, fs, path::Path};

use acceptance_tests::{Action, Cluster, Input, Kind, Scenario, Suite, Variant, canary, eventually, hcl, tools};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    about: String,
    #[serde(default)]
    setup: Vec<Value>,
    inputs: Option<Vec<Input>>,
    #[serde(default)]
    needs_feature_gates: bool,
    steps: Vec<Step>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Step {
    kubectl: Option<String>,
    until: Option<Until>,
    config: Option<Vec<Value>>,
    edit: Option<Value>,
    options: BTreeMap<String, Value>,
    plan: Option<Outcome>,
    says: Option<String>,
    respelled: bool,
    live: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Until {
    kubectl: String,
    says: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Refused,
    /// A create in the plan that keeps the existing object.
    Adopt,
    #[serde(untagged)]
    Planned(Action),
}

pub fn register(suite: &mut Suite) {
    let folder = fs::read_dir(tools::repository().join("acceptance-tests/cases")).expect("the cases are there");
    let mut files: Vec<_> = folder.map(|entry| entry.expect("the folder is readable").path()).collect();
    files.sort();
    for file in files.into_iter().filter(|file| file.extension().is_some_and(|extension| extension == "yaml")) {
        let name = format!("cases::{}", file.file_stem().unwrap_or_default().display());
        let case = read(&file, "any");
        assert!(!case.about.is_empty() && case.steps.iter().any(|step| step.plan.is_some()), "{name} tests nothing");
        let (inputs, needs_feature_gates) = (inputs_of(&case), case.needs_feature_gates);
        suite.rotate(&name, &Variant::all(&inputs), move |Variant { cli, input }| {
            let scenario = Scenario::on(if needs_feature_gates { Cluster::local() } else { Cluster::shared() }, cli);
            let case = read(&file, &scenario.namespace);
            Run { scenario, input, objects: Vec::new() }.play(case);
        });
    }
}

fn read(file: &Path, namespace: &str) -> Case {
    static PORTS_GIVEN: AtomicU16 = AtomicU16::new(0);
    let mut text = fs::read_to_string(file).expect("the case is readable").replace("SCENARIO", namespace);
    if text.contains("NODE_PORT") {
        // The server hands out the lowest ports last.
        text = text.replace("NODE_PORT", &(30000 + PORTS_GIVEN.fetch_add(1, Ordering::Relaxed)).to_string());
    }
    serde_saphyr::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display()))
}

fn inputs_of(case: &Case) -> Vec<Input> {
    let mut objects = case.steps.iter().flat_map(|step| step.config.iter().flatten());
    let is_typed = objects.any(|object| Input::Typed.resource_type(object) != "kube_manifest");
    case.inputs.clone().unwrap_or_else(|| if is_typed { Input::ALL.to_vec() } else { Input::MANIFESTS.to_vec() })
}

struct Run {
    scenario: Scenario,
    input: Input,
    objects: Vec<Value>,
}

impl Run {
    fn play(mut self, case: Case) {
        for object in &case.setup {
            self.scenario.create(object);
        }
        for step in case.steps {
            self.take(step);
        }
        self.scenario.destroy();
        for object in &self.objects {
            assert_eq!(self.uid_of(object), None, "{} outlived destroy", object["kind"]);
        }
    }

    fn take(&mut self, step: Step) {
        if let Some(command) = &step.kubectl {
            self.scenario.kubectl(command);
        }
        if let Some(Until { kubectl, says }) = &step.until {
            eventually(&format!("`{kubectl}` says {says}"), || self.scenario.try_kubectl(kubectl).holds(says));
        }
        if let Some(objects) = &step.config {
            objects.iter().for_each(|object| self.scenario.clean_up(object));
            self.objects = objects.clone();
        }
        if let Some(edit) = &step.edit {
            json_patch::merge(self.objects.last_mut().expect("an edit follows a config"), edit);
        }
        if let Some(outcome) = step.plan {
            let address = self.configure(&step.options);
            match outcome {
                Outcome::Refused => self.expect_refusal(step.says.as_deref().expect("a refusal says something")),
                Outcome::Adopt => self.apply(&address, Action::Create, false, &step),
                Outcome::Planned(action) => {
                    self.apply(&address, action, matches!(action, Action::Create | Action::Replace), &step);
                }
            }
        }
        for (path, expected) in &step.live {
            let printed = self.scenario.kubectl(&format!("get {} -o 'jsonpath=<{{{path}}}>'", self.kubectl_name()));
            assert!(printed.contains(&format!("<{expected}>")), "{path} should be {expected}, and is {printed}");
        }
    }

    fn last(&self) -> &Value {
        self.objects.last().expect("a config comes first")
    }

    fn kubectl_name(&self) -> String {
        let Kind(api_version, kind) = Kind::of(self.last());
        let group = api_version.split_once('/').map(|(group, _)| format!(".{group}")).unwrap_or_default();
        format!("{kind}{group} {}", self.last()["metadata"]["name"])
    }

    /// Returns the address of the last object.
    fn configure(&self, options: &BTreeMap<String, Value>) -> String {
        let (mut configuration, mut address) = (String::new(), String::new());
        for (index, object) in self.objects.iter().enumerate() {
            let resource_type = self.input.resource_type(object);
            let mut arguments = format!("depends_on = [{address}]\n");
            if resource_type == "kube_deployment" {
                // The cases' images cannot be pulled.
                arguments += "wait_for_rollout = false\n";
            }
            if index + 1 == self.objects.len() {
                arguments.extend(options.iter().map(|(name, value)| format!("{name} = {}\n", hcl::expression(value))));
            }
            configuration += &self.input.resource(&self.scenario, &format!("object_{index}"), object, &arguments);
            address = format!("{resource_type}.object_{index}");
        }
        self.scenario.configure(&configuration);
        address
    }

    fn uid_of(&self, object: &Value) -> Option<Value> {
        let (api, metadata) = (&self.scenario.cluster.api, &object["metadata"]);
        let namespace = metadata["namespace"].as_str().unwrap_or(&self.scenario.namespace);
        let path = format!("{}/{}", api.collection(Kind::of(object), namespace)?, metadata["name"].as_str()?);
        let (status, mut live) = api.request("GET", &path, None);
        (status != 404).then(|| live["metadata"]["uid"].take())
    }

    fn expect_refusal(&self, says: &str) {
        let before = self.uid_of(self.last());
        self.scenario.refused_plan().says(says);
        assert_eq!(self.uid_of(self.last()), before);
        // Even a destroy begins by planning the configuration.
        self.scenario.configure("");
    }

    fn apply(&self, address: &str, action: Action, makes_new_object: bool, step: &Step) {
        let before = self.uid_of(self.last());
        let plan = self.scenario.apply();
        if !(step.respelled && self.input == Input::WriteOnly && plan.action(address) == Action::None) {
            plan.expect(address, action);
        }
        if let Some(words) = &step.says {
            plan.says(words);
        }
        let after = self.uid_of(self.last());
        assert!(after.is_some(), "the object is missing after {}", *plan);
        assert_eq!(after != before, makes_new_object, "a new uid, after {}", *plan);

        let state = self.scenario.state_text();
        assert!(!state.contains("CANARY-hand") && !state.contains("Q0FOQVJZLWhhbm"), "a live secret reached the state");
        if self.input == Input::WriteOnly {
            assert_eq!(canary::find(&state), None, "a write-only value reached the state");
        }
    }
}
