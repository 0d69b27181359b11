//! Writes judged passages as a table, CSV, JSON Lines or Parquet.

use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, StringArray};
use serde_json::{Map, Value};

use super::{Destination, Passage};
use crate::artifacts::tables::{JudgedRow, Sink, Table, free_names};
use crate::deploy::bundle::Judgement;
use crate::support::error::require;
use crate::support::spreadsheet;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Layout {
    #[value(alias = "txt")]
    Table,
    Csv,
    #[value(alias = "ndjson")]
    Jsonl,
    Parquet,
}

pub struct Output {
    layout: Layout,
    destination: Destination,
    parquet: Option<Sink>,
    /// The names of the input's other columns.
    others: Vec<String>,
    is_empty: bool,
}

impl Output {
    pub fn new(layout: Layout, destination: Destination, others: &[String]) -> Result<Self> {
        let parquet =
            destination.partial().filter(|_| layout == Layout::Parquet).map(|path| Sink::new(path.into()));
        require!(layout != Layout::Parquet || parquet.is_some(), "Parquet needs a file; give --output");
        Ok(Self { layout, destination, parquet, others: free_names::<JudgedRow>(others), is_empty: true })
    }

    pub fn write(&mut self, batch: &[(Passage, Judgement)]) -> Result<()> {
        let is_first = std::mem::take(&mut self.is_empty);
        let mut text = String::new();
        match self.layout {
            Layout::Table => {
                let header = [
                    "line",
                    "start",
                    "end",
                    "decision",
                    "label",
                    "probability",
                    "uncertainty",
                    "flag",
                    "text",
                ];
                text.extend(is_first.then(|| aligned(header.map(String::from))));
                text.extend(batch.iter().map(|(passage, judgement)| aligned(summary(passage, judgement))));
            }
            Layout::Csv => {
                let names = JudgedRow::columns().into_iter().map(|column| column.name.into());
                let header = names.chain(self.others.iter().map(|name| spreadsheet::as_text(name))).collect();
                let rows = batch.iter().map(|(passage, judgement)| {
                    let own = record(passage, judgement, &[])
                        .into_iter()
                        .map(|(_, value)| spreadsheet::cell(&value));
                    own.chain(passage.cells.iter().map(|cell| spreadsheet::as_number_or_text(cell))).collect()
                });
                // The byte order mark is how Excel knows UTF-8.
                text.extend((is_first && self.destination.partial().is_some()).then_some('\u{feff}'));
                text += &spreadsheet::csv(is_first.then_some(header).into_iter().chain(rows))?;
            }
            Layout::Jsonl => {
                let records =
                    batch.iter().map(|(passage, judgement)| record(passage, judgement, &self.others));
                text.extend(records.map(|record| format!("{}\n", Value::Object(record))));
            }
            Layout::Parquet => return self.write_parquet(batch),
        }
        self.destination.write(&text)
    }

    fn write_parquet(&mut self, batch: &[(Passage, Judgement)]) -> Result<()> {
        let row = |(passage, judgement): &(Passage, Judgement)| {
            let Judgement { label, probability, uncertainty, out_of_domain, too_long, decision, .. } =
                judgement.clone();
            let &Passage { line, start, end, .. } = passage;
            let text = passage.text.clone();
            let decision = decision.to_string();
            JudgedRow {
                line,
                start,
                end,
                text,
                label,
                probability,
                uncertainty,
                out_of_domain,
                too_long,
                decision,
            }
        };
        let column = |(index, name): (usize, &String)| {
            let cells = batch.iter().map(|(passage, _)| Some(&passage.cells[index]));
            (name.clone(), Arc::new(cells.collect::<StringArray>()) as ArrayRef)
        };
        let rows = batch.iter().map(row).collect::<Vec<_>>();
        let others = self.others.iter().enumerate().map(column).collect();
        self.parquet.as_mut().map_or(Ok(()), |sink| sink.write_rows(&rows, others))
    }

    /// With no rows, a CSV or Parquet file still has its columns.
    pub fn finish(mut self) -> Result<()> {
        if self.is_empty && self.layout != Layout::Table && self.destination.partial().is_some() {
            self.write(&[])?;
        }
        self.parquet.map(Sink::finish).transpose()?;
        self.destination.finish()
    }
}

/// The columns of [`JudgedRow`], and the row's other cells under these names.
pub fn record(passage: &Passage, judgement: &Judgement, others: &[String]) -> Map<String, Value> {
    let Passage { line, start, end, text, .. } = passage;
    let parts = [
        serde_json::json!({"line": line, "start": start, "end": end, "text": text}),
        serde_json::json!(judgement),
    ];
    let others = others.iter().cloned().zip(passage.cells.iter().map(|cell| cell.as_str().into()));
    parts.iter().filter_map(Value::as_object).flat_map(Map::clone).chain(others).collect()
}

fn summary(passage: &Passage, judgement: &Judgement) -> [String; 9] {
    let flag = match judgement {
        Judgement { too_long: true, .. } => "too_long",
        Judgement { out_of_domain: true, .. } => "out_of_domain",
        _ => "",
    };
    [
        passage.line.to_string(),
        passage.start.to_string(),
        passage.end.to_string(),
        judgement.decision.to_string(),
        judgement.label.clone(),
        format!("{:.3}", judgement.probability),
        format!("{:.3}", judgement.uncertainty),
        flag.into(),
        // A document's control characters must not reach the terminal.
        passage.text.replace(char::is_control, "\u{fffd}"),
    ]
}

/// The widths are fixed, since rows are written before later ones are read.
fn aligned([line, start, end, decision, label, probability, uncertainty, flag, text]: [String; 9]) -> String {
    format!(
        "{line:>4} {start:>6} {end:>6}  {decision:8}  {label:8}  {probability:>11}  {uncertainty:>11}  {flag:13}  {text}\n"
    )
}
