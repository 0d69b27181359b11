//! The `words` stage.

use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::Artifact;
use crate::engine::{Setup, Stage, Task};
use crate::input::table::Format;
use crate::lexical::resources::{self, FREQUENCIES};
use crate::lexical::{Frequencies, Language};
use crate::stages::shared::{fetched, found_or_missing};
use crate::support::error::require;

/// Reads how common words are. `fill` takes its words of several pieces from here, `rerank` their frequency, and a
/// thesaurus the forms that are in use.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Words {
    /// A `.txt` file with a word and its count on each line, or a table with the columns `word` and `count`.
    /// Without one, the list of the package wordfreq is downloaded.
    path: Option<PathBuf>,
    /// Where to download the file from, in place of `path`.
    url: Option<String>,
    /// The SHA-256 of the file at `url`.
    sha256: Option<String>,
    /// Which of wordfreq's lists to take; `es` unless given.
    language: Option<Language>,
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
            ..Format::default()
        };
        Frequencies::read(path, &format, &self.texts)
    }
}

impl Stage for Words {
    const KIND: &str = "words";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Frequencies::PORT];

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        if self.path.is_none() && self.url.is_none() && self.sha256.is_none() {
            let describes_file = !self.texts.is_empty()
                || self.encoding.is_some()
                || self.separator.is_some()
                || self.sheet.is_some();
            require!(
                !describes_file,
                "`texts`, `encoding`, `separator` and `sheet` describe the file at `path`. Give one"
            );
            let language = self.language.unwrap_or_default();
            self.path =
                found_or_missing(setup, FREQUENCIES, FREQUENCIES, || resources::frequency_list(language));
            return Ok(());
        }
        require!(
            self.language.is_none(),
            "`language` chooses among wordfreq's lists. Remove it, or `path` and `url`"
        );
        let path = fetched(setup, &mut self.path, &mut self.url, &mut self.sha256)?;
        path.map(|path| self.read(&path)).transpose().map(drop)
    }

    fn run(&self, task: &Task) -> Result<()> {
        if self.path.is_none() {
            task.note(
                "There is no frequency list. Synonyms are not inflected, and simple words are not told from rare ones, so \
                 far fewer substitutes are right or offered.",
            );
        }
        self.path.as_deref().map(|path| self.read(path)).transpose()?.unwrap_or_default().write(task.dir)
    }
}
