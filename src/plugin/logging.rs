//! Logs to standard error in the JSON form that Terraform passes on to `TF_LOG`.

use std::io::Write;

use k8s_openapi::jiff::Timestamp;
use log::{LevelFilter, Log, Metadata, Record};

struct JsonLines;

impl Log for JsonLines {
    /// Libraries may log whole request or reply bodies, so only our own lines pass.
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let line = serde_json::json!({
                "@level": record.level().as_str().to_lowercase(),
                "@message": record.args().to_string(),
                "@timestamp": format!("{:.6}", Timestamp::now()),
            });
            // A closed pipe must not end an apply.
            let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
        }
    }

    fn flush(&self) {}
}

pub fn start() {
    let wanted = ["TF_LOG", "TF_LOG_PROVIDER"].iter().any(|name| std::env::var_os(name).is_some());
    if wanted && log::set_logger(&JsonLines).is_ok() {
        log::set_max_level(LevelFilter::Trace);
    }
    // Terraform's crash report starts at `panic: `. The message is left out because it may quote a value.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        eprintln!("panic: internal error at {place}; please report it");
        std::process::exit(2);
    }));
}
