//! One fold of a split: the role that each text has in it.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::tables::{self, FoldRow};
use super::{Ancestor, Artifact, Input, Role, TextId};
use crate::maths::stats::Labels;
use crate::maths::task::TaskType;
use crate::support::files;

/// All that later stages need to know of each text, by id.
#[derive(Serialize, Deserialize)]
pub struct Fold {
    pub task: TaskType,
    pub classes: Vec<String>,
    pub labels: Vec<Labels>,
    pub groups: Vec<usize>,
    pub roles: Vec<Role>,
    /// Whether duda dealt the roles so that no held-out text is trained on. A split of the user's stays as it is.
    pub is_dealt_by_group: bool,
}

impl Artifact for Fold {
    const PORT: &str = "fold";
    const ANCESTORS: &[Ancestor] = &[Ancestor::Corpus, Ancestor::Split];

    fn open(input: &Input) -> Result<Self> {
        files::read_json(&input.dir.join(Self::FILE))
    }
}

impl Fold {
    pub(super) const FILE: &str = "fold.json";
    pub const LEAK_WARNING: &str = "The split separates texts of one group, so the figures are optimistic.";

    /// `rows` go into the run's `folds` table.
    pub fn write(&self, dir: &Path, rows: impl IntoIterator<Item = FoldRow>) -> Result<()> {
        tables::write(dir, rows)?;
        files::write(&dir.join(Self::FILE), serde_json::to_vec(self)?)
    }

    /// One class for each text, for the scores that are fitted to each class's latents. A text stands under the label that
    /// the fewest training texts have, and those with no label make one more class.
    pub fn latent_classes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.classes.len()];
        let training = self.labels.iter().zip(&self.roles).filter(|(_, role)| **role == Role::Train);
        training.flat_map(|(labels, _)| labels.iter()).for_each(|label| sizes[label] += 1);
        let rarest = |labels: &Labels| labels.iter().min_by_key(|&label| sizes[label]).unwrap_or(sizes.len());
        self.labels.iter().map(rarest).collect()
    }

    /// The classes that have no text in a role.
    pub fn classes_without(&self, role: Role) -> Vec<&String> {
        let texts = self.labels.iter().zip(&self.roles);
        let present: HashSet<usize> =
            texts.filter(|(_, own)| **own == role).flat_map(|(labels, _)| labels.iter()).collect();
        let classes = self.classes.iter().enumerate();
        classes.filter(|(label, _)| !present.contains(label)).map(|(_, class)| class).collect()
    }

    /// A warning for the user if, among these texts, two of one group have different roles.
    pub fn leak_warning(
        &self,
        groups: &[usize],
        mut ids: impl Iterator<Item = TextId>,
    ) -> Option<&'static str> {
        let mut first_roles = HashMap::new();
        let leaks =
            ids.any(|id| *first_roles.entry(groups[id.0]).or_insert(self.roles[id]) != self.roles[id]);
        leaks.then_some(Self::LEAK_WARNING)
    }
}
