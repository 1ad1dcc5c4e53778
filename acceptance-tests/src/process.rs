//! Child processes that cannot outlive the tests.
//!
//! Destructors do not run on Ctrl-C or `kill -9`. So each child has a watchdog: a shell that waits for the end of a
//! pipe that only this process holds, and then kills its own process group.

use std::{
    fs,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{Mutex, Once},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;
use tokio::signal::unix::{SignalKind, signal};

use crate::{Output, runtime, tools};

/// Only a hang takes this long. It turns one into a failure.
const PATIENCE: Duration = Duration::from_secs(300);

/// A program running in the background. Dropping it kills the program and its children.
pub struct Running {
    child: Child,
    watchdog: Child,
    description: String,
    folder: TempDir,
}

impl Running {
    pub fn start(command: &mut Command) -> Running {
        let_children_be_interrupted();
        let watchdog = shell_awaiting_our_end("kill -KILL 0").spawn().expect("sh runs");
        let folder = tools::temporary_folder();
        let printed = fs::File::create(folder.path().join("printed")).expect("the scratch folder is writable");
        let words: Vec<_> = command.get_args().map(|word| word.to_string_lossy()).collect();
        let program = PathBuf::from(command.get_program());
        let description = format!("{} {}", program.file_name().unwrap_or_default().display(), words.join(" "));
        let child = command
            .process_group(Pid::from_child(&watchdog).as_raw_pid())
            .stdin(Stdio::null())
            .stdout(printed.try_clone().expect("a file can be shared"))
            .stderr(printed)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {description}: {error}"));
        Running { child, watchdog, description, folder }
    }

    /// Standard output and standard error so far.
    pub fn printed(&self) -> String {
        let bytes = fs::read(self.folder.path().join("printed")).expect("the output file is readable");
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().expect("the child is ours").is_some()
    }

    /// Does what Ctrl-C does in a terminal: signals the program and all its children.
    pub fn interrupt(&self) {
        kill_process_group(Pid::from_child(&self.watchdog), Signal::INT).expect("the group is ours");
    }

    /// Does what `timeout` and CI runners do to cancel: sends SIGTERM to the program and all its children.
    pub fn terminate(&self) {
        kill_process_group(Pid::from_child(&self.watchdog), Signal::TERM).expect("the group is ours");
    }

    /// Sends SIGKILL to the program alone.
    pub fn kill(&mut self) {
        self.child.kill().expect("the child is ours");
    }

    pub fn finish(mut self) -> Output {
        let started = Instant::now();
        while !self.has_ended() {
            assert!(started.elapsed() < PATIENCE, "{} hangs:\n{}", self.description, self.printed());
            thread::sleep(Duration::from_millis(4));
        }
        let code = self.child.wait().expect("the child is ours").code();
        Output { command: self.description.clone(), code, text: self.printed(), provider_log: String::new() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Waiting closes the watchdog's pipe first.
        let _ = self.watchdog.wait();
        let _ = self.child.wait();
    }
}

/// A shell starts a background job with SIGINT ignored, and all its descendants inherit that. A handler is not
/// inherited, so one that does nothing keeps this process deaf and gives its children the default.
fn let_children_be_interrupted() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        let is_ignored = Command::new("sh").args(["-c", "kill -INT $$"]).status().expect("sh runs").success();
        if is_ignored {
            let _context = runtime().enter();
            // The handler stays for the life of the process.
            drop(signal(SignalKind::interrupt()).expect("SIGINT can be handled"));
        }
    });
}

/// Runs a command once this process has ended, however it ends.
pub(crate) fn run_at_exit(command: &Command) {
    static WAITING: Mutex<Vec<Child>> = Mutex::new(Vec::new());
    let mut shell = shell_awaiting_our_end(r#"exec "$0" "$@""#);
    shell.arg(command.get_program()).args(command.get_args());
    WAITING.lock().expect("no holder panics").push(shell.spawn().expect("sh runs"));
}

fn shell_awaiting_our_end(then: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!("trap '' INT TERM; read -r _; {then}"));
    shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}

/// Polls until `holds`, and fails the test if it never does.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE / 3, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(100));
    }
}
