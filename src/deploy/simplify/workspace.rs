//! Where a document's sentences are while a pipeline works on them: a private store that goes when the command ends.
//! It lies inside the lasting store, whose converted models and chat replies it shares.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

use crate::chat::ReplyStore;
use crate::engine::{Outcome, Plan, Store};
use crate::support::files;

const SUFFIX: &str = "-simplify";

/// The store that the user names, or else the one in their data folder.
pub fn lasting_store(named: Option<&Path>) -> Result<Store> {
    if let Some(root) = named {
        return Store::new(root);
    }
    let root = files::data_dir()?.join("store");
    // An earlier release left it open to every user.
    if root.exists() {
        files::make_private(&root)?;
    }
    Store::new(&root)
}

pub struct Workspace {
    folder: TempDir,
    pub store: Store,
    lasting: Store,
    _leases: [File; 2],
}

impl Workspace {
    pub fn new(lasting: &Store) -> Result<Self> {
        if !lasting.root().exists() {
            files::create_dir(lasting.root())?;
            files::make_private(lasting.root())?;
        }
        let lease = lasting.lease()?;
        let _lock = lock_workspaces(lasting)?;
        let folder = lasting.temporary(SUFFIX)?;
        let store = Store::new(folder.path())?;
        lasting.share_with(&store)?;
        let replies = ReplyStore::in_store(lasting.root());
        files::create_dir(replies.folder())?;
        replies.share_with(store.root())?;
        Ok(Self { _leases: [store.lease()?, lease], folder, store, lasting: lasting.clone() })
    }

    /// Removes the workspaces of commands that were killed.
    pub fn remove_abandoned(lasting: &Store) -> Result<()> {
        let mut folders = lasting.temporaries()?;
        folders.retain(|folder| files::name(folder).ends_with(SUFFIX));
        for folder in folders {
            let _lock = lock_workspaces(lasting)?;
            // One that cannot be opened is another user's.
            if let Ok(Some(_unused)) = Store::new(&folder)?.try_exclusive_lock() {
                files::remove(&folder)?;
            }
        }
        Ok(())
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Moves into the lasting store what was made without the stage `items`, such as models. The rest is moved
    /// only `with_sentences`, for its owner alone.
    pub fn keep(&self, plan: &Plan, outcomes: &[Outcome], with_sentences: bool) -> Result<()> {
        let mut has_sentences: Vec<bool> = Vec::new();
        for (index, (task, outcome)) in plan.tasks.iter().zip(outcomes).enumerate() {
            let is_private = plan.stage_of(index).name == "items"
                || task.inputs.iter().any(|link| has_sentences[link.task]);
            has_sentences.push(is_private);
            let Outcome::Ran(artifact) = outcome else { continue };
            let dir = self.store.dir(&artifact.key);
            if dir.is_symlink() || !dir.exists() || (is_private && !with_sentences) {
                continue;
            }
            if is_private {
                files::make_private(&dir)?;
            }
            self.lasting.take_from(&self.store, &artifact.key)?;
        }
        Ok(())
    }
}

/// Held from the making of a workspace until it has its lease, so that a new one is not taken for abandoned.
fn lock_workspaces(lasting: &Store) -> Result<File> {
    files::lock(&lasting.root().join("locks/workspaces"))
}

/// The chat replies that `duda simplify` has stored, and how many others there are. An earlier release's cannot be
/// told from a study's, so they count only in a store that no study uses.
pub fn stored_replies(lasting: &Store) -> Result<(Vec<PathBuf>, usize)> {
    let (private, other) = ReplyStore::in_store(lasting.root()).private_and_other()?;
    let has_studies =
        !lasting.registered()?.is_empty() || files::parent(lasting.root()).join("runs").is_dir();
    Ok(if has_studies { (private, other.len()) } else { ([private, other].concat(), 0) })
}
