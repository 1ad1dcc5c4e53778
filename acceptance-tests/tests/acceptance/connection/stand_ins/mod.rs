//! Servers on loopback that note what a client shows them. They last until the tests end.

mod forward_proxy;
mod issuer;
mod server;

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

pub use forward_proxy::start_forward_proxy;
pub use issuer::{ClientLogin, Issuer, id_token};
pub use server::{Tls, closed_port, start_api_server};

/// What the stand-ins have seen, one line for each distinct event. Retries add nothing.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<BTreeSet<String>>>);

impl Log {
    fn note(&self, line: String) {
        self.0.lock().unwrap().insert(line);
    }

    /// The lines since the last call.
    pub fn take(&self) -> String {
        Vec::from_iter(std::mem::take(&mut *self.0.lock().unwrap())).join("\n")
    }
}
