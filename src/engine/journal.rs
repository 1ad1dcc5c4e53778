//! Notes in Terraform's data folder, for what Terraform does not pass from one provider process to the next.
//!
//! It gives an apply nothing of the plan that was approved, and a killed run leaves nothing in state. The notes hold
//! ids, tokens and digests, never a value. Each may be missing, so without one we do less, and never more.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::lock;
use crate::object::{Key, ObjectId, random_token};

const CREATES: &str = "creates-";

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let data = PathBuf::from(std::env::var_os("TF_DATA_DIR").unwrap_or_else(|| ".terraform".into()));
    let workspace = std::env::var("TF_WORKSPACE").or_else(|_| fs::read_to_string(data.join("environment")));
    data.join("kube").join(Key::public().token("workspace", workspace.as_deref().unwrap_or("default").trim()))
});

#[derive(Default)]
pub struct Journal {
    /// This process's list of creates. It is locked for as long as the process lives.
    creates: Mutex<Option<(PathBuf, File)>>,
    interrupted: OnceLock<Mutex<Interrupted>>,
}

/// What killed runs were creating.
#[derive(Default)]
struct Interrupted {
    tokens: HashMap<ObjectId, String>,
    files: Vec<PathBuf>,
    has_changed: bool,
}

fn path_of(topic: &str, subject: &impl Serialize) -> PathBuf {
    FOLDER.join(format!("{topic}-{}", Key::public().token(topic, subject)))
}

fn logged<T>(outcome: io::Result<T>) -> Option<T> {
    outcome.inspect_err(|error| log::warn!("cannot write in {}: {error}", FOLDER.display())).ok()
}

fn lines<'a>(creates: impl Iterator<Item = (&'a ObjectId, &'a str)>) -> String {
    creates.map(|create| format!("{}\n", serde_json::json!(create))).collect()
}

impl Journal {
    pub fn save(&self, topic: &str, subject: &impl Serialize, note: &impl Serialize) {
        let text = serde_json::to_vec(note).unwrap_or_default();
        logged(fs::create_dir_all(&*FOLDER).and_then(|()| fs::write(path_of(topic, subject), text)));
    }

    pub fn load<T: DeserializeOwned>(&self, topic: &str, subject: &impl Serialize) -> Option<T> {
        serde_json::from_slice(&fs::read(path_of(topic, subject)).ok()?).ok()
    }

    pub fn remove(&self, topic: &str, subject: &impl Serialize) {
        let _ = fs::remove_file(path_of(topic, subject));
    }

    /// Notes, ahead of the first request, that these objects are about to get `token`.
    pub(super) fn record_writes(&self, token: &str, ids: &[ObjectId]) {
        let open = || {
            let path = FOLDER.join(CREATES.to_owned() + &random_token::<8>());
            let file = fs::create_dir_all(&*FOLDER).and_then(|()| File::create(&path))?;
            file.lock().map(|()| (path, file))
        };
        let mut creates = lock(&self.creates);
        if creates.is_none() && !ids.is_empty() {
            *creates = logged(open());
        }
        if let Some((_, file)) = creates.as_mut() {
            logged(file.write_all(lines(ids.iter().map(|id| (id, token))).as_bytes()));
        }
    }

    fn interrupted(&self) -> MutexGuard<'_, Interrupted> {
        lock(self.interrupted.get_or_init(|| {
            let mut found = Interrupted::default();
            let entries = fs::read_dir(&*FOLDER).into_iter().flatten().flatten();
            for path in entries.filter(|it| it.file_name().to_string_lossy().starts_with(CREATES)).map(|it| it.path()) {
                if let Some(file) = File::open(&path).ok().filter(|file| file.try_lock_shared().is_ok()) {
                    let text = io::read_to_string(file).unwrap_or_default();
                    let creates = text.lines().filter_map(|line| serde_json::from_str::<(ObjectId, String)>(line).ok());
                    found.tokens.extend(creates);
                    found.files.push(path);
                }
            }
            Mutex::new(found)
        }))
    }

    /// Whether a killed run was giving this object this token.
    pub(super) fn was_interrupted(&self, id: &ObjectId, token: &str) -> bool {
        self.interrupted().tokens.get(id).is_some_and(|it| it == token)
    }

    /// The objects that a killed run was creating for the resource with this token.
    pub(super) fn interrupted_creates(&self, token: &str) -> Vec<ObjectId> {
        self.interrupted().tokens.iter().filter(|(_, it)| *it == token).map(|(id, _)| id.clone()).collect()
    }

    /// Takes the note of one interrupted create whose id `fits`, so that no other resource gets it.
    pub(super) fn take_interrupted(&self, fits: impl Fn(&ObjectId) -> bool) -> Option<(ObjectId, String)> {
        let mut interrupted = self.interrupted();
        let id = interrupted.tokens.keys().find(|id| fits(id))?.clone();
        interrupted.has_changed = true;
        interrupted.tokens.remove_entry(&id)
    }

    /// Drops the note of an interrupted create, now that state has the object or it does not exist.
    pub(super) fn settle(&self, id: &ObjectId, token: &str) {
        if self.was_interrupted(id, token) {
            let mut interrupted = self.interrupted();
            interrupted.has_changed |= interrupted.tokens.remove(id).is_some();
        }
    }

    /// Ends this process's notes. Terraform ends a provider in good order only once it has all its results.
    pub fn close(&self) {
        if let Some((path, file)) = lock(&self.creates).take() {
            drop(file);
            let _ = fs::remove_file(path);
        }
        let Some(interrupted) = self.interrupted.get().map(lock).filter(|it| it.has_changed) else { return };
        let rest = lines(interrupted.tokens.iter().map(|(id, token)| (id, token.as_str())));
        for (at, path) in interrupted.files.iter().enumerate() {
            logged(if at == 0 && !rest.is_empty() { fs::write(path, &rest) } else { fs::remove_file(path) });
        }
    }
}
