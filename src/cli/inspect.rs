//! `duda inspect`.

use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;

use super::{FormatArgs, print_json, print_table};
use crate::artifacts::Audit;
use crate::input::TextColumns;
use crate::input::corpus::{CorpusFile, Cue, cross_validated};
use crate::input::label_cells::EmptyLabel;
use crate::model::checkpoint::{ModelFiles, TextTokenizer, TokenAudit, TokenLimit, fetch_newest};
use crate::report::audit_lines;
use crate::stages::{ColumnNames, CorpusStage};
use crate::support::log::log;
use crate::support::random::{SEED, Seed};

#[derive(clap::Args)]
pub struct Args {
    /// A CSV, TSV, XLSX, JSON, JSON Lines or Parquet file, or a folder of Parquet files
    file: PathBuf,
    /// The column of each rewrite's complex text [default: complex]
    #[arg(long, value_name = "COL", conflicts_with_all = ["text", "label"])]
    complex: Option<String>,
    /// The column of each rewrite's simple text [default: simple]
    #[arg(long, value_name = "COL", conflicts_with_all = ["text", "label"])]
    simple: Option<String>,
    /// The column of texts, in a corpus of labelled texts. Give it twice for pairs of texts
    #[arg(long, value_name = "COL", requires = "label")]
    text: Vec<String>,
    /// The column of their labels; several columns, or one of lists, give a text several
    #[arg(long, value_name = "COL", requires = "text")]
    label: Vec<String>,
    /// What parts the labels in one cell
    #[arg(long, value_name = "TEXT", requires = "label")]
    label_separator: Option<String>,
    /// What an empty cell means where a text may have several labels [default: unlabelled]
    #[arg(long, value_enum, value_name = "MEANING", requires = "label")]
    empty_label: Option<EmptyLabel>,
    /// A column whose rows must stay together, such as a document's id
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// Take every label as a class, even one that looks like several labels or like a misspelling
    #[arg(long, requires = "label")]
    keep_labels: bool,
    /// Read only this many rows: the first of each class, in proportion
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// A hub model or a folder, to count truncated texts and unknown tokens with its tokenizer
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The length at which that tokenizer cuts a text
    #[arg(long, value_name = "N", default_value_t = 256, requires = "model", value_parser = clap::value_parser!(u32).range(3..))]
    max_tokens: u32,
    #[command(flatten)]
    format: FormatArgs,
    /// Print the audit as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Inspection {
    #[serde(flatten)]
    audit: Audit,
    digest: String,
    /// Null for a corpus of one group.
    accuracy_from: IndexMap<&'static str, Option<f64>>,
    tokens: Option<TokenAudit>,
}

pub fn run(args: Args) -> Result<()> {
    let Args {
        complex,
        simple,
        text,
        label,
        label_separator,
        empty_label,
        group,
        keep_labels,
        limit,
        format: FormatArgs { encoding, separator, sheet, no_header },
        ..
    } = args;
    let settings = CorpusStage {
        complex,
        simple,
        text: TextColumns::of_flags(&text)?,
        label: ColumnNames::of(label),
        label_separator,
        empty_label,
        header: Some(!no_header),
        group,
        keep_labels,
        limit,
        encoding,
        separator,
        sheet,
        ..Default::default()
    };
    let corpus = settings.read(&[CorpusFile { path: args.file, role: None }])?;
    corpus
        .unlabelled_warning()
        .into_iter()
        .chain(corpus.pair_warning())
        .for_each(|warning| log(format!("warning: {warning}")));
    let texts = corpus.examples.iter().map(|example| Ok(example.text_or_pair().map(str::to_owned)));
    let tokens = args.model.map(|name| {
        TextTokenizer::read(&fetch_newest(&name, &[ModelFiles::Tokenizer])?)?.encode(
            texts,
            TokenLimit::one_window(args.max_tokens as usize),
            |_| Ok(()),
        )
    });
    let found = Inspection {
        audit: Audit::of(&corpus),
        digest: corpus.digest(),
        accuracy_from: Cue::ALL
            .map(|cue| (cue.name(), cross_validated(cue, &corpus, Seed::new(SEED))))
            .into(),
        tokens: tokens.transpose()?,
    };
    if args.json {
        return print_json(&found);
    }
    let mut lines = audit_lines(&found.audit, found.tokens.as_ref(), &found.accuracy_from);
    if found.tokens.is_none() {
        lines.push(vec!["Truncation, unknown tokens".into(), "add --model NAME to count them".into()]);
    }
    lines.push(vec!["Digest".into(), found.digest]);
    print_table(&lines)
}
