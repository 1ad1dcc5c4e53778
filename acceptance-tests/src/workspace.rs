//! A Terraform folder, and the checks that every run in it must pass.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    Cli, Output, Plan, Running, canary, hcl, older_tools,
    tools::{self, PROVIDER_NAME, PROVIDER_SOURCE},
};

/// What Terraform prints when a provider breaks the protocol, dies or does not start.
const PROVIDER_BUGS: [&str; 7] = [
    "Provider produced",
    "bug in the provider",
    "Plugin did not respond",
    "plugin crashed",
    "panicked at",
    "failed to instantiate provider",
    "Plugin error",
];
const LOG: &str = "trace.log";

pub struct Workspace {
    pub cli: Cli,
    folder: TempDir,
    environment: Mutex<BTreeMap<String, String>>,
}

impl Workspace {
    /// An empty folder in which the provider is found through `dev_overrides`, and its peers through `init`.
    pub fn new(cli: Cli) -> Workspace {
        let workspace = Workspace { cli, folder: tools::temporary_folder(), environment: Mutex::default() };
        workspace.find_provider_in(tools::provider().parent().expect("a file has a folder"));
        workspace
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    /// Writes a file in the folder, and returns its full path.
    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(file);
        fs::create_dir_all(path.parent().expect("a file has a folder")).expect("the folder is writable");
        fs::write(&path, content).expect("the folder is writable");
        path.display().to_string()
    }

    /// Writes a shell script in the folder, and returns its full path.
    pub fn write_script(&self, file: &str, body: &str) -> String {
        let path = self.write(file, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).expect("the file is ours");
        path
    }

    /// The text of a file in the folder; empty if there is none.
    pub fn read(&self, file: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(file)).unwrap_or_default()).into_owned()
    }

    /// Replaces `main.tf`.
    pub fn configure(&self, configuration: &str) {
        self.write("main.tf", configuration);
    }

    /// Declares `var.<name>` and sets it.
    pub fn variable(&self, name: &str, value: impl Into<Value>) {
        self.declare(name, value.into(), json!({}));
    }

    pub fn sensitive_variable(&self, name: &str, value: impl Into<Value>) {
        self.declare(name, value.into(), json!({"sensitive": true}));
    }

    fn declare(&self, name: &str, value: Value, declaration: Value) {
        self.write(&format!("variable-{name}.tf.json"), json!({"variable": {name: declaration}}).to_string());
        self.write(&format!("{name}.auto.tfvars.json"), json!({name: value}).to_string());
    }

    /// Sets an environment variable for later runs.
    pub fn env(&self, name: &str, value: &str) {
        self.environment.lock().expect("no holder panics").insert(name.to_owned(), value.to_owned());
    }

    /// Runs shell commands, such as `ulimit`, in each provider process before it becomes the provider.
    pub fn before_provider_starts(&self, commands: &str) {
        let script = format!("{commands}\nexec '{}' \"$@\"", tools::provider().display());
        self.write_script(&format!("wrapper/{PROVIDER_NAME}"), &script);
        self.find_provider_in(&self.path("wrapper"));
    }

    fn find_provider_in(&self, folder: &Path) {
        let [folder, ours, peers] = [folder, &tools::provider_mirror(), &tools::folder().join("plugins")]
            .map(|path| hcl::string(&path.display().to_string()));
        let settings = format!(
            "provider_installation {{
               dev_overrides {{ \"{PROVIDER_SOURCE}\" = {folder} }}
               filesystem_mirror {{ path = {ours} }}
               filesystem_mirror {{ path = {peers} }}
             }}"
        );
        self.write("cli.tfrc", settings);
    }

    /// The CLI in this folder, with no log and no checks: for measuring, and for showing to people.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = tools::command(&self.cli.to_string());
        command.current_dir(&self.folder).args(arguments);
        command.env("HOME", self.folder.path()).env("TMPDIR", self.folder.path());
        command.env("TF_CLI_CONFIG_FILE", self.path("cli.tfrc")).env("TF_CLI_ARGS", "-no-color");
        command.envs([("CHECKPOINT_DISABLE", "1"), ("TF_IN_AUTOMATION", "1"), ("TF_INPUT", "0")]);
        command.envs(self.environment.lock().expect("no holder panics").iter());
        command
    }

    /// Starts the CLI in the background. Hand the result to [`Workspace::finish`].
    pub fn start(&self, arguments: &[&str]) -> Running {
        older_tools::leave_out_if_too_old(self, arguments);
        self.write(LOG, "");
        let mut command = self.command(arguments);
        // Collecting garbage is a large part of so short a run.
        Running::start(command.env("TF_LOG", "TRACE").env("TF_LOG_PATH", self.path(LOG)).env("GOGC", "400"))
    }

    /// Waits for a run, which may fail, but may neither leak a canary nor blame the provider.
    #[track_caller]
    pub fn finish(&self, running: Running) -> Output {
        let mut output = running.finish();
        let log = self.read(LOG);
        // The peers' names start as ours does.
        let is_ours =
            |line: &&str| [':', '_'].iter().any(|end| line.contains(&format!("provider.{PROVIDER_NAME}{end}")));
        let ours = log.lines().filter(is_ours);
        output.provider_log = ours.collect::<Vec<_>>().join("\n");
        assert_eq!(canary::find(&output.text), None, "a secret was printed by {output}");
        assert_eq!(canary::find(&output.provider_log), None, "a secret was logged by {output}");
        for words in PROVIDER_BUGS {
            output.never_says(words);
        }
        output
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Output {
        self.finish(self.start(arguments))
    }

    /// Makes a plan, which must succeed, and saves it for [`Workspace::apply_saved`].
    #[track_caller]
    pub fn plan(&self) -> Plan {
        Plan::read(self.run(&["plan", "-out=saved.tfplan"]).succeeded())
    }

    /// The saved plan, as `show -json` gives it. That holds sensitive values by design, so it is not checked.
    pub fn saved_plan(&self) -> Value {
        let output = Running::start(&mut self.command(&["show", "-json", "saved.tfplan"])).finish().succeeded();
        output.text.lines().find_map(|line| serde_json::from_str(line).ok()).expect("show prints JSON")
    }

    /// Makes a plan, which must fail, and returns its errors.
    #[track_caller]
    pub fn refused_plan(&self) -> Output {
        self.run(&["plan"]).failed().errors()
    }

    /// Applies the saved plan, which must succeed and converge.
    #[track_caller]
    pub fn apply_saved(&self) -> Output {
        let output = self.run(&["apply", "saved.tfplan"]).succeeded();
        self.expect_converged();
        output
    }

    /// Plans and applies, which must succeed and converge. Returns what was planned.
    #[track_caller]
    pub fn apply(&self) -> Plan {
        let plan = Plan::read(self.run(&["apply", "-auto-approve"]).succeeded());
        self.expect_converged();
        plan
    }

    /// Plans and applies, which must fail, and returns the errors.
    #[track_caller]
    pub fn failed_apply(&self) -> Output {
        self.run(&["apply", "-auto-approve"]).failed().errors()
    }

    /// Destroys, which must succeed and leave the state empty.
    #[track_caller]
    pub fn destroy(&self) -> Output {
        let output = self.run(&["destroy", "-auto-approve"]).succeeded();
        assert_eq!(self.state().keys().next(), None, "still in state after {output}");
        output
    }

    #[track_caller]
    pub fn expect_empty_plan(&self) -> Output {
        self.run(&["plan", "-detailed-exitcode"]).succeeded()
    }

    /// Demands an empty plan and an empty refresh-only plan.
    #[track_caller]
    pub fn expect_converged(&self) {
        self.expect_empty_plan();
        // Any data source, even its own terraform_remote_state, makes Terraform exit with 2 here.
        let has_data = self.cli == Cli::Terraform && self.state_text().contains(r#""mode": "data""#);
        let exit_code =
            (older_tools::has_true_refresh_exit_code(self.cli) && !has_data).then_some("-detailed-exitcode");
        let arguments: Vec<_> = ["plan", "-refresh-only"].into_iter().chain(exit_code).collect();
        self.run(&arguments).succeeded().says("No changes.");
    }

    /// The state file as it is on disk.
    pub fn state_text(&self) -> String {
        self.read("terraform.tfstate")
    }

    /// The managed instances in state by address, each with `attributes`, and perhaps `private` and `status`.
    pub fn state(&self) -> BTreeMap<String, Value> {
        let state: Value = serde_json::from_str(&self.state_text()).unwrap_or_default();
        let mut instances = BTreeMap::new();
        for resource in state["resources"].as_array().into_iter().flatten().filter(|found| found["mode"] == "managed") {
            let [kind, name] = ["type", "name"].map(|field| resource[field].as_str().unwrap_or_default());
            let module = resource["module"].as_str().map(|module| format!("{module}.")).unwrap_or_default();
            for instance in resource["instances"].as_array().into_iter().flatten() {
                let index = instance.get("index_key").map(|key| format!("[{key}]")).unwrap_or_default();
                instances.insert(format!("{module}{kind}.{name}{index}"), instance.clone());
            }
        }
        instances
    }

    #[track_caller]
    pub fn attributes(&self, address: &str) -> Value {
        match self.state().remove(address) {
            Some(mut instance) => instance["attributes"].take(),
            None => panic!("{address} is not in state"),
        }
    }
}
