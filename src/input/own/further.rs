//! The columns that duda has no use for, such as a text's source or date. They are kept to slice and query by.

use indexmap::{IndexMap, IndexSet};

use crate::input::text::loose;

pub const MOST_FURTHER: usize = 100;

/// Whether a column that is none of duda's holds something of the user's. The row numbers of pandas do not, and
/// neither do the vectors of another of the three tables.
pub fn is_further(name: &str) -> bool {
    let name = loose(name);
    let stem = name.split('_').next().unwrap_or_default();
    !["probs", "latent"].contains(&stem)
        && !["", "column_1", "unnamed:0", "__index_level_0__"].contains(&&*name)
}

/// Whether a column's name says that it holds the model's answers.
pub fn holds_answers(name: &str) -> bool {
    ["predicted", "prediction", "pred", "predictedlabel", "predictedclass", "predlabel", "ypred"]
        .contains(&&*loose(name).replace(['_', '-'], ""))
}

/// What the rows read so far say of each text, by column and entry.
#[derive(Default)]
pub struct Gathered {
    cells: IndexMap<String, Vec<Option<String>>>,
    left_out: IndexSet<String>,
}

pub struct Further {
    /// Each column's cells, by id.
    pub columns: Vec<(String, Vec<Option<String>>)>,
    /// Those that are no fact about a text, such as a member's confidence, and those past the limit.
    pub left_out: Vec<String>,
}

impl Gathered {
    pub fn enter(&mut self, entry: usize, name: &str, cell: &str) {
        if cell.trim().is_empty() || self.left_out.contains(name) {
            return;
        }
        if !self.cells.contains_key(name) && self.cells.len() < MOST_FURTHER {
            self.cells.insert(name.into(), Vec::new());
        }
        let is_kept = self.cells.get_mut(name).is_some_and(|cells| {
            cells.resize(cells.len().max(entry + 1), None);
            cells[entry].get_or_insert_with(|| cell.into()) == cell
        });
        if !is_kept {
            self.cells.shift_remove(name);
            self.left_out.insert(name.into());
        }
    }

    /// `order` has the entry of each id.
    pub fn by_id(self, order: &[usize]) -> Further {
        let column = |(name, mut cells): (String, Vec<Option<String>>)| {
            (name, order.iter().map(|&entry| cells.get_mut(entry)?.take()).collect())
        };
        Further {
            columns: self.cells.into_iter().map(column).collect(),
            left_out: Vec::from_iter(self.left_out),
        }
    }
}
