//! Texts from other domains. Their ids follow the corpus's, so they continue its tokens and activations.

use std::path::{Path, PathBuf};

use anyhow::Result;
use arrow_array::new_null_array;
use arrow_schema::DataType;
use serde::{Deserialize, Serialize};

use super::tables::{self, ExampleRow, Table};
use super::{Ancestor, Artifact, Examples, Input, Tokens};
use crate::model::checkpoint::TextTokenizer;
use crate::model::{Activations, Text};
use crate::support::files;

const CONTINUED: &str = "origin.json";

pub struct OodTexts {
    dir: PathBuf,
}

/// The digests of the corpus's artifacts that these texts continue.
#[derive(Serialize, Deserialize)]
struct Continued {
    tokens: String,
    activations: Option<String>,
}

impl Artifact for OodTexts {
    const PORT: &str = "ood";
    const ANCESTORS: &[Ancestor] =
        &[Ancestor::Corpus, Ancestor::Tokenizer, Ancestor::Tokenization, Ancestor::OutOfDomain];

    fn open(input: &Input) -> Result<Self> {
        Ok(Self { dir: input.dir.clone() })
    }
}

impl OodTexts {
    /// Writes the rows, and tokenizes them as `tokens` were. With `activations`, the caller adds the
    /// texts' own to the folder.
    pub fn write(
        dir: &Path,
        rows: &[ExampleRow],
        corpus: &Examples,
        tokenizer: &mut TextTokenizer,
        tokens: &Input,
        activations: Option<&Input>,
    ) -> Result<Self> {
        // Every file of a table has the same columns.
        let empty = |name| (name, new_null_array(&DataType::Utf8, rows.len()));
        let others = corpus.column_names()?.into_iter().map(empty).collect();
        tables::write_with_columns(&dir.join(ExampleRow::FILE), rows, others)?;

        let texts = rows.iter().map(|row| Ok(row.text_or_pair().map(str::to_owned)));
        Tokens::write(dir, tokenizer, texts, Tokens::open(tokens)?.audit()?.limit, rows[0].id.0)?;

        let activations = activations.map(|input| input.digest.clone());
        files::write_json(&dir.join(CONTINUED), &Continued { tokens: tokens.digest.clone(), activations })?;
        Ok(Self { dir: dir.to_owned() })
    }

    pub fn rows(&self) -> Result<impl Iterator<Item = Result<ExampleRow>> + use<>> {
        tables::stream(&self.dir)
    }

    pub fn texts(&self) -> Result<Vec<Text>> {
        Tokens { dir: self.dir.clone() }.texts(|_| true)
    }

    /// These texts' activations, if they continue the corpus's activations that have this digest.
    pub fn activations_after(&self, digest: &str) -> Result<Option<Activations>> {
        let continued: Continued = files::read_json(&self.dir.join(CONTINUED))?;
        (continued.activations.as_deref() == Some(digest)).then(|| Activations::open(&self.dir)).transpose()
    }
}
