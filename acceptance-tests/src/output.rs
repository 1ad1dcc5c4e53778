//! What a run printed, and assertions on it.

use std::{collections::BTreeMap, fmt, ops::Deref};

use serde::Deserialize;

#[derive(Clone, Debug)]
pub struct Output {
    pub command: String,
    /// `None` if a signal ended the program.
    pub code: Option<i32>,
    /// Standard output and standard error.
    pub text: String,
    /// The provider's lines in the trace log of a Terraform run.
    pub provider_log: String,
}

impl Output {
    #[track_caller]
    pub fn succeeded(self) -> Output {
        assert!(self.code == Some(0), "expected success of {self}");
        self
    }

    #[track_caller]
    pub fn failed(self) -> Output {
        assert!(self.code == Some(1), "expected failure of {self}");
        self
    }

    /// Whether the text holds `words`, however Terraform wrapped or aligned them.
    pub fn holds(&self, words: &str) -> bool {
        single_spaced(&self.text).contains(&single_spaced(words))
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Output {
        assert!(self.holds(words), "expected {words:?} from {self}");
        self
    }

    #[track_caller]
    pub fn never_says(&self, words: &str) -> &Output {
        assert!(!self.holds(words), "did not expect {words:?} from {self}");
        self
    }

    /// Only the errors, without the source lines that Terraform quotes, so that neither the diff nor the
    /// configuration can satisfy an assertion about a message.
    pub fn errors(&self) -> Output {
        self.diagnostics("Error: ")
    }

    /// Like [`Output::errors`], and without the warning about `dev_overrides`.
    pub fn warnings(&self) -> Output {
        self.diagnostics("Warning: ")
    }

    fn diagnostics(&self, heading: &str) -> Output {
        let mut wanted = false;
        let lines = self.text.lines().filter(|line| {
            if line.starts_with("Error: ") || line.starts_with("Warning: ") {
                wanted = line.starts_with(heading) && !line.contains("development overrides");
            }
            let is_source = line.split_once(':').is_some_and(|(number, _)| number.trim().parse::<u32>().is_ok());
            wanted && !is_source && !line.starts_with("  with ") && !line.starts_with("  on ")
        });
        Output { text: lines.collect::<Vec<_>>().join("\n"), ..self.clone() }
    }
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl fmt::Display for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "`{}`, which ended with {:?}:\n{}", self.command, self.code, self.text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    None,
    Create,
    Update,
    Replace,
    Delete,
}

/// A successful plan, as the user reads it.
pub struct Plan {
    output: Output,
    /// By resource address. Resources without a change are absent.
    pub actions: BTreeMap<String, Action>,
}

impl Plan {
    pub(crate) fn read(output: Output) -> Plan {
        const HEADINGS: [(&str, Action); 6] = [
            (" will be created", Action::Create),
            (" will be updated in-place", Action::Update),
            (" is tainted, so ", Action::Replace),
            (" must be replaced", Action::Replace),
            (" will be replaced", Action::Replace),
            (" will be destroyed", Action::Delete),
        ];
        let headings = output.text.lines().filter_map(|line| line.strip_prefix("  # "));
        let actions = headings
            .filter_map(|line| {
                HEADINGS.iter().find_map(|(words, action)| Some((line.split_once(words)?.0.to_owned(), *action)))
            })
            .collect();
        Plan { output, actions }
    }

    pub fn action(&self, address: &str) -> Action {
        self.actions.get(address).copied().unwrap_or(Action::None)
    }

    #[track_caller]
    pub fn expect(&self, address: &str, action: Action) -> &Plan {
        assert_eq!(self.action(address), action, "for {address} from {}", self.output);
        self
    }
}

impl Deref for Plan {
    type Target = Output;

    fn deref(&self) -> &Output {
        &self.output
    }
}
