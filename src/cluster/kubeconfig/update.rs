//! Writes an auth provider's new tokens back to the kubeconfig that its user came from.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Seek, Write};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{AuthProvider, Kubeconfig, Origin, read_text};
use crate::object::yaml;

/// Longer than another process's refresh can take.
const WAIT_FOR_PROVIDERS: Duration = Duration::from_secs(40);
/// kubectl holds its lock only while it writes, so one that lasts is left over from a crash.
const WAIT_FOR_KUBECTL: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(25);

/// A kubeconfig that no other provider process updates until this is dropped.
///
/// Terraform runs one process for each provider block, all at once, and a refresh token may be good for one use.
pub struct Update<'a> {
    origin: &'a Origin,
    file: File,
}

/// Polls while `is_taken`, but no longer than `limit`: tokens that are not saved are lost, so no lock may forbid it.
async fn wait_while(limit: Duration, mut is_taken: impl FnMut() -> bool) {
    let deadline = Instant::now() + limit;
    while is_taken() && Instant::now() < deadline {
        sleep(POLL).await;
    }
}

impl<'a> Update<'a> {
    pub async fn begin(origin: &'a Origin) -> io::Result<Self> {
        // A pipe, as from `<(vault read …)`, would never end if we held it open for writing.
        if !fs::metadata(&origin.file)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let file = File::options().read(true).write(true).open(&origin.file)?;
        wait_while(WAIT_FOR_PROVIDERS, || matches!(file.try_lock(), Err(TryLockError::WouldBlock))).await;
        Ok(Self { origin, file })
    }

    fn text(&mut self) -> io::Result<String> {
        self.file.rewind()?;
        read_text(&mut self.file)
    }

    /// The user's auth provider as the file has it now.
    pub fn auth_provider(&mut self) -> Option<AuthProvider> {
        Kubeconfig::parse(&self.text().ok()?).ok()?.users.remove(&self.origin.user)?.auth_provider
    }

    /// Sets these keys of the auth provider's `config`, under the lock file that kubectl respects.
    pub async fn save(mut self, changes: &BTreeMap<String, String>) -> io::Result<()> {
        let lock = self.origin.file.with_added_extension("lock");
        let mut is_ours = false;
        wait_while(WAIT_FOR_KUBECTL, || {
            let outcome = File::create_new(&lock);
            is_ours = outcome.is_ok();
            outcome.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
        })
        .await;
        let outcome = self.rewrite(changes);
        if is_ours {
            fs::remove_file(lock)?;
        }
        outcome
    }

    fn rewrite(&mut self, changes: &BTreeMap<String, String>) -> io::Result<()> {
        // An editor may have put another file in its place since `begin`.
        if cfg!(unix) && self.text()?.as_bytes() != fs::read(&self.origin.file)? {
            self.file = File::options().read(true).write(true).open(&self.origin.file)?;
        }
        let text = with_changes(&self.text()?, &self.origin.user, changes);
        let mut bytes = text.ok_or(io::Error::other("the user is no longer in it"))?.into_bytes();
        // In place, which keeps links, mounts, owner and mode; and in one write, so that it is whole at every moment.
        let length = bytes.len();
        bytes.resize(length.max(self.file.metadata()?.len() as usize), b'\n');
        self.file.rewind()?;
        self.file.write_all(&bytes)?;
        self.file.set_len(length as u64)
    }
}

fn with_changes(text: &str, user: &str, changes: &BTreeMap<String, String>) -> Option<String> {
    let mut documents: Vec<_> = yaml::parse(text).ok()?.into_iter().map(|(_, document)| document).collect();
    let entry = documents.first_mut()?.get_mut("users")?.as_array_mut()?.iter_mut().find(|it| it["name"] == user)?;
    let config = entry.pointer_mut("/user/auth-provider/config")?.as_object_mut()?;
    config.extend(changes.iter().map(|(key, value)| (key.clone(), value.as_str().into())));
    Some(documents.iter().map(yaml::write).collect::<Result<Vec<_>, _>>().ok()?.join("---\n"))
}
