//! The `words` stage.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::Artifact;
use crate::engine::{Setup, Stage, Task};
use crate::input::table::Format;
use crate::lexical::Frequencies;
use crate::stages::shared::fetched;

/// Reads how common words are. `fill` takes its words of several pieces from here, and `rerank` their frequency.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Words {
    /// A `.txt` file with a word and its count on each line, or a table with the columns `word` and `count`.
    path: Option<PathBuf>,
    /// Where to download the file from, in place of `path`.
    url: Option<String>,
    /// The SHA-256 of the file at `url`.
    sha256: Option<String>,
    /// Count the words in these columns of a table instead. A `.txt` file ignores this.
    texts: Vec<String>,
    /// As in the `corpus` stage.
    encoding: Option<String>,
    /// As in the `corpus` stage.
    separator: Option<String>,
    /// As in the `corpus` stage.
    sheet: Option<String>,
}

impl Words {
    fn read(&self, path: &Path) -> Result<Frequencies> {
        let format = Format {
            encoding: self.encoding.clone(),
            separator: self.separator.clone(),
            sheet: self.sheet.clone(),
        };
        Frequencies::read(path, &format, &self.texts)
    }
}

impl Stage for Words {
    const KIND: &str = "words";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Frequencies::PORT];

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        let path = fetched(setup, &mut self.path, &mut self.url, &mut self.sha256)?;
        path.map(|path| self.read(&path)).transpose().map(drop)
    }

    fn run(&self, task: &Task) -> Result<()> {
        self.read(self.path.as_ref().context("the words have no path")?)?.write(task.dir)
    }
}
