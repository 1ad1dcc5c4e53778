//! Takes one contender through the steps on one row's objects.

use std::{
    fs,
    process::Command,
    time::{Duration, Instant},
};

use acceptance_tests::{Workspace, hcl, tools};
use clap::ValueEnum;
use serde_json::json;

use crate::{
    Options,
    contender::{Contender, count_first},
    measure::{self, Measurement},
    rows::Row,
    server::Server,
};

const STATE: &str = "terraform.tfstate";
const APPLY: &[&str] = &["apply", "-auto-approve"];
const DESTROY: &[&str] = &["destroy", "-auto-approve"];

#[derive(Clone, Copy, PartialEq, Eq, Hash, ValueEnum)]
pub enum Step {
    Apply,
    Plan,
    PlanOne,
    PlanAll,
    Import,
    Destroy,
}

pub struct Trial<'a> {
    options: &'a Options,
    row: &'a Row,
    contender: Contender,
    workspace: Workspace,
    server: Option<Server>,
}

impl Trial<'_> {
    pub fn run(
        options: &Options,
        row: &Row,
        contender: Contender,
        steps: &[Step],
        mut record: impl FnMut(Step, Measurement),
    ) -> Result<(), String> {
        let needs_server = contender != Contender::Alone && !contender.is_idle();
        let server = needs_server.then(|| Server::start(Duration::from_millis(options.delay)));
        let trial = Trial { options, row, contender, workspace: Workspace::new(options.cli), server };
        trial.set_up()?;
        if contender.reads() {
            trial.create_objects_to_read();
        }
        if !steps.contains(&Step::Apply) {
            trial.once(Step::Apply)?;
        }
        steps.iter().try_for_each(|step| trial.median(*step).map(|measurement| record(*step, measurement)))
    }

    fn set_up(&self) -> Result<(), String> {
        let ours = self.workspace.path("mirror");
        let program = if self.contender.is_idle() { &self.options.idle } else { tools::provider() };
        tools::put_in_mirror(program, &ours);
        let mirrors = [ours, tools::folder().join("plugins")]
            .map(|path| format!("filesystem_mirror {{ path = {} }}\n", hcl::string(&path.display().to_string())));
        self.workspace.write("cli.tfrc", format!("provider_installation {{\n{}}}", mirrors.concat()));
        if let Some(server) = &self.server {
            self.workspace.write("kubeconfig", server.endpoint.kubeconfig().to_string());
        }
        if let Some(name) = self.contender.provider() {
            let peer = format!("registry.terraform.io/hashicorp/{name}");
            let source = if self.contender.is_peer() { &peer } else { tools::PROVIDER_SOURCE };
            let settings = json!({
                "terraform": {"required_providers": {name: {"source": source}}},
                "provider": {name: {"config_path": self.workspace.path("kubeconfig")}},
            });
            self.workspace.write("provider.tf.json", settings.to_string());
        }
        self.configure(0);
        self.terraform(&["init"]).map(drop)
    }

    fn create_objects_to_read(&self) {
        let api = &self.server.as_ref().expect("a reader has a server").cluster.api;
        for object in &self.row.objects {
            let (namespace, kind) = (object.field("/metadata/namespace"), object.field("/kind").to_lowercase());
            api.expect("POST", &format!("/api/v1/namespaces/{namespace}/{kind}s"), Some(&object.value));
        }
    }

    /// Writes the configuration with its last `changed` objects changed.
    fn configure(&self, changed: usize) {
        let objects = &self.row.objects;
        let (kept, edited) = objects.split_at(objects.len() - changed);
        let texts: Vec<_> =
            kept.iter().map(|it| it.text.clone()).chain(edited.iter().map(|it| it.changed_text())).collect();
        if self.contender == Contender::Kubectl {
            let (first, rest) = texts.split_at(count_first(objects));
            self.workspace.write("first.yaml", first.join("---\n"));
            self.workspace.write("rest.yaml", rest.join("---\n"));
            return;
        }
        if self.contender.is_bundle() {
            self.workspace.write("all.yaml", texts.join("---\n"));
        } else {
            for (index, text) in texts.iter().enumerate() {
                self.workspace.write(&format!("objects/{index}.yaml"), text);
            }
        }
        self.workspace.configure(&self.contender.configuration(objects, changed, &self.options.kubectl_manifest));
    }

    fn median(&self, step: Step) -> Result<Measurement, String> {
        let writes = matches!(step, Step::Apply | Step::Import | Step::Destroy);
        let patience = Duration::from_secs_f64(self.options.patience / if writes { 2.0 } else { 1.0 });
        // A Namespace or a CRD that is still being deleted would spoil the next run.
        let can_repeat = !writes || count_first(&self.row.objects) == 0;
        let started = Instant::now();
        let mut runs = vec![self.once(step)?];
        while can_repeat && runs.len() < self.options.runs && started.elapsed() < patience {
            match step {
                Step::Apply if self.contender == Contender::Kubectl => {
                    self.kubectl("delete --wait=false --filename=rest.yaml")?
                }
                Step::Apply => self.terraform(DESTROY)?,
                Step::Destroy => self.terraform(APPLY)?,
                _ => Measurement::default(),
            };
            runs.push(self.once(step)?);
        }
        runs.sort_by_key(|run| run.time);
        Ok(Measurement { runs: runs.len(), ..runs.swap_remove((runs.len() - 1) / 2) })
    }

    fn once(&self, step: Step) -> Result<Measurement, String> {
        self.configure(match step {
            Step::PlanOne => 1,
            Step::PlanAll => self.row.objects.len(),
            _ => 0,
        });
        let imports = (step == Step::Import).then(|| self.contender.import_blocks(&self.row.objects));
        self.workspace.write("imports.tf", imports.unwrap_or_default());
        if step == Step::Import {
            fs::remove_file(self.workspace.path(STATE)).expect("an apply came before");
        }
        let requests = || self.server.as_ref().map(Server::requests);
        let before = requests();
        let measurement = match step {
            Step::Apply if self.contender == Contender::Kubectl => self.kubectl_apply(""),
            _ if self.contender == Contender::Kubectl => self.kubectl_apply("--dry-run=server"),
            Step::Apply | Step::Import => self.terraform(APPLY),
            Step::Plan | Step::PlanOne | Step::PlanAll => self.terraform(&["plan"]),
            Step::Destroy => self.terraform(DESTROY),
        }?;
        let surprise = match self.check(step, &measurement.printed) {
            // A peer may never converge on some object. Its users then wait this long all the same.
            Err(surprise) if self.contender.is_peer() => Some(surprise),
            outcome => outcome.map(|()| None)?,
        };
        let state = fs::metadata(self.workspace.path(STATE)).ok().filter(|_| step != Step::Destroy);
        let requests = requests().zip(before).map(|(after, before)| after - before);
        Ok(Measurement { requests, surprise, state: state.map(|file| file.len()), ..measurement })
    }

    /// Whether the command did the work that the step names.
    fn check(&self, step: Step, printed: &str) -> Result<(), String> {
        let resources = if self.contender.is_bundle() { 1 } else { self.row.objects.len() };
        let expected = match step {
            _ if self.contender == Contender::Kubectl => "serverside-applied".to_owned(),
            Step::Apply if self.contender.reads() => "Read complete".to_owned(),
            Step::Apply => format!("Resources: {resources} added, 0 changed, 0 destroyed"),
            Step::Plan => "No changes.".to_owned(),
            Step::PlanOne => "Plan: 0 to add, 1 to change, 0 to destroy".to_owned(),
            Step::PlanAll => format!("Plan: 0 to add, {resources} to change, 0 to destroy"),
            Step::Import => format!("Resources: {resources} imported, 0 added"),
            Step::Destroy => format!("Resources: {resources} destroyed"),
        };
        if printed.contains(&expected) {
            return Ok(());
        }
        let last_lines: Vec<_> = printed.lines().skip(printed.lines().count().saturating_sub(40)).collect();
        Err(format!("expected {expected:?} in:\n{}", last_lines.join("\n")))
    }

    fn terraform(&self, arguments: &[&str]) -> Result<Measurement, String> {
        self.time(&mut self.workspace.command(arguments))
    }

    fn kubectl_apply(&self, flags: &str) -> Result<Measurement, String> {
        let apply = |file| self.kubectl(&format!("apply --server-side --validate=false --filename={file} {flags}"));
        let objects = &self.row.objects;
        let mut parts = Vec::new();
        if count_first(objects) > 0 {
            parts.push(apply("first.yaml")?);
        }
        if flags.is_empty() && objects.iter().any(|object| object.is_definition()) {
            parts.push(self.kubectl("wait --for=condition=Established --all customresourcedefinitions")?);
        }
        if count_first(objects) < objects.len() {
            parts.push(apply("rest.yaml")?);
        }
        Ok(Measurement { time: parts.iter().map(|part| part.time).sum(), ..parts.swap_remove(0) })
    }

    fn kubectl(&self, words: &str) -> Result<Measurement, String> {
        let mut command = tools::command("kubectl");
        command.current_dir(self.workspace.path("")).args(["--kubeconfig=kubeconfig", "--cache-dir=cache"]);
        self.time(command.args(words.split_whitespace()))
    }

    fn time(&self, command: &mut Command) -> Result<Measurement, String> {
        measure::run(command, &self.workspace.path("printed"))
    }
}
