//! Collects tests and runs them as `cargo test` would.
//!
//! A test may have variants, such as one per CLI. A default run takes one of them, picked by the test's name and
//! `KUBE_TEST_ROTATION` (a number); `KUBE_TEST_ALL=1` takes all.

use std::{
    any::type_name_of_val,
    cell::RefCell,
    env,
    fmt::Display,
    panic::{self, AssertUnwindSafe},
    process::ExitCode,
    thread,
};

use libtest_mimic::{Arguments, Completion, Trial};

use crate::{Cli, Input, Variant, older_tools::TooOld};

thread_local! {
    /// While a test runs on this thread: its last panic, kept for the closing report and not printed among other tests.
    static LAST_PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

#[derive(Default)]
pub struct Suite {
    trials: Vec<Trial>,
}

impl Suite {
    /// Adds a test that always runs.
    pub fn add(&mut self, name: impl Into<String>, test: impl FnOnce() + Send + 'static) {
        self.trials.push(Trial::ignorable_test(name, || {
            LAST_PANIC.set(Some(String::new()));
            let outcome = panic::catch_unwind(AssertUnwindSafe(test));
            let report = LAST_PANIC.take().unwrap_or_default();
            match outcome.map_err(|panic| panic.downcast::<TooOld>()) {
                Ok(()) => Ok(Completion::Completed),
                Err(Ok(too_old)) => Ok(Completion::ignored_with(too_old.0)),
                Err(Err(_)) => Err(report.into()),
            }
        }));
    }

    /// Adds a function, under its own name, that always runs on Terraform and on OpenTofu.
    pub fn on_both_clis(&mut self, test: impl Fn(Cli) + Clone + Send + 'static) {
        for cli in Cli::BOTH {
            let test = test.clone();
            self.add(format!("{}::{cli}", name_of(&test)), move || test(cli));
        }
    }

    /// Adds a function, under its own name, whose variants are the CLIs.
    pub fn on_either_cli(&mut self, test: impl Fn(Cli) + Clone + Send + 'static) {
        self.rotate(&name_of(&test), &Cli::BOTH, test);
    }

    /// Adds a function, under its own name, whose variants are these inputs on each CLI.
    pub fn through(&mut self, inputs: &[Input], test: impl Fn(Variant) + Clone + Send + 'static) {
        self.rotate(&name_of(&test), &Variant::all(inputs), test);
    }

    /// Adds a test with variants. Each is named `<name>::<variant>`.
    pub fn rotate<V>(&mut self, name: &str, variants: &[V], test: impl Fn(V) + Clone + Send + 'static)
    where
        V: Clone + Display + Send + 'static,
    {
        let by_name = name.bytes().fold(0_u64, |hash, byte| (hash * 31 + u64::from(byte)) % 1_000_003);
        let turn = (by_name + Suite::setting("KUBE_TEST_ROTATION", 0)) % variants.len() as u64;
        for (index, variant) in (0..).zip(variants.iter().cloned()) {
            if index == turn || Suite::setting("KUBE_TEST_ALL", 0) != 0 {
                let test = test.clone();
                self.add(format!("{name}::{variant}"), move || test(variant));
            }
        }
    }

    /// Runs a part of a test, and returns the report of its failure instead of ending the test.
    pub fn attempt<T>(part: impl FnOnce() -> T) -> Result<T, String> {
        panic::catch_unwind(AssertUnwindSafe(part)).map_err(|panic| {
            if panic.is::<TooOld>() {
                panic::resume_unwind(panic);
            }
            LAST_PANIC.with_borrow(Option::clone).unwrap_or_default()
        })
    }

    /// The number in an environment variable.
    pub fn setting(variable: &str, default: u64) -> u64 {
        env::var(variable).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{variable} is not a number")))
    }

    pub fn run(self) -> ExitCode {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            LAST_PANIC.with_borrow_mut(|last| match last {
                Some(last) => *last = panic.to_string(),
                None => print(panic),
            })
        }));
        let mut arguments = Arguments::from_args();
        // Many tests spend their time waiting.
        arguments.test_threads.get_or_insert(thread::available_parallelism().map_or(2, |cores| cores.get() * 2));
        libtest_mimic::run(&arguments, self.trials).exit_code()
    }
}

/// The path of a function within its crate.
fn name_of<F>(function: &F) -> String {
    let path = type_name_of_val(function);
    path.split_once("::").map_or(path, |(_crate, rest)| rest).to_owned()
}
