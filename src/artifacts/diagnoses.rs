//! What the checks on a corpus and its classifier found. Each is one table.

use super::tables::{LabelIssueRow, NearDuplicateRow, ShortcutRow};
use super::{Ancestor, Artifact, Input, OF_OUTPUTS, Rows};

pub type LabelIssues = Rows<LabelIssueRow>;
pub type Shortcuts = Rows<ShortcutRow>;
pub type NearDuplicates = Rows<NearDuplicateRow>;

macro_rules! artifact {
    ($type:ty, $port:literal) => {
        impl Artifact for $type {
            const PORT: &str = $port;
            const ANCESTORS: &[Ancestor] = OF_OUTPUTS;

            fn open(input: &Input) -> anyhow::Result<Self> {
                Ok(Self::of(input))
            }
        }
    };
}

artifact!(LabelIssues, "label_issues");
artifact!(Shortcuts, "shortcuts");
artifact!(NearDuplicates, "near_duplicates");
