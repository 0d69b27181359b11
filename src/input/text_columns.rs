//! The column of a table's texts, or the two columns of its pairs.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::table::Table;
use crate::support::error::{bad_input, require};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give a column's name, or a list of two for pairs of texts")]
pub enum TextColumns {
    One(String),
    Pair([String; 2]),
}

impl Default for TextColumns {
    fn default() -> Self {
        Self::One("text".into())
    }
}

impl TextColumns {
    /// From each `--text` of a command. None if it has none.
    pub fn of_flags(names: &[String]) -> Result<Option<Self>> {
        match names {
            [] => Ok(None),
            [name] => Ok(Some(Self::One(name.clone()))),
            [first, second] => Ok(Some(Self::Pair([first.clone(), second.clone()]))),
            _ => Err(bad_input!(
                "--text is given {} times. Give it once, or twice for pairs of texts",
                names.len()
            )),
        }
    }

    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::One(name) => vec![name],
            Self::Pair([first, second]) => vec![first, second],
        }
    }

    /// The two names, if the texts are pairs.
    pub fn pair(&self) -> Option<&[String; 2]> {
        match self {
            Self::One(_) => None,
            Self::Pair(names) => Some(names),
        }
    }

    /// The positions of the first column and of any second one. `file` is the table's name in an error.
    pub fn find(&self, table: &Table, file: &str) -> Result<(usize, Option<usize>)> {
        let column = |name: &str| {
            table.column(name).ok_or_else(|| bad_input!("{file}: `{name}` is empty. Name another column"))
        };
        let name = self.names()[0];
        let first = column(name)?;
        let second = self.pair().map(|[_, second]| column(second)).transpose()?;
        require!(
            second != Some(first),
            "{file}: the column `{name}` is given twice. Name two different ones"
        );
        Ok((first, second))
    }
}
