//! Each row's labels by name: read from its cells, and named as the settings or the files say.

use anyhow::Result;

use super::classes::{StatedNames, without_point};
use super::files::CorpusFile;
use super::settings::CorpusSettings;
use crate::input::label_cells::LabelCells;
use crate::input::table::Table;
use crate::input::text::{clean, loose};
use crate::maths::task::TaskType;
use crate::support::error::{bad_input, require};

#[derive(Clone)]
pub enum RowLabel {
    /// A cell is empty.
    Empty,
    /// A cell says that nobody has labelled the row.
    Unlabelled,
    Named(Vec<String>),
}

#[derive(Default)]
pub struct RowLabels {
    pub task: TaskType,
    pub rows: Vec<RowLabel>,
    pub stated: StatedNames,
}

impl RowLabels {
    /// `sources` has each row's file, and `columns` the places of the columns of labels.
    pub fn read(
        files: &[CorpusFile],
        sources: &[usize],
        table: &Table,
        columns: &[usize],
        reading: &CorpusSettings,
    ) -> Result<Self> {
        let markers = Vec::from_iter(
            reading.unlabelled.iter().flatten().map(|label| loose(&without_point(clean(label)))),
        );
        let is_marker = |name: &str| markers.contains(&loose(name));
        let in_row = |row: usize, cause: String| {
            bad_input!("{}: row {}: {cause}", files[sources[row]].path.display(), table.rows[row].number)
        };
        let names = Vec::from_iter(columns.iter().map(|&at| table.columns[at].clone()));
        let cells = Vec::from_iter(
            table.rows.iter().map(|row| Vec::from_iter(columns.iter().map(|&at| &*row.cells[at]))),
        );
        let LabelCells { task, rows, are_positions } =
            LabelCells::read(&names, &cells, &reading.labels, is_marker)
                .map_err(|(row, cause)| in_row(row, cause))?;
        require!(
            !reading.labels.empty_is_none || !task.about().is_exclusive,
            "{}: `empty_label` is for several labels a text, and `{}` has one class a row. Remove it, or name what parts \
             a cell's labels with `label_separator` or --separator",
            files[0].path.display(),
            names[0]
        );
        let stated = match &reading.classes {
            Some(given) => StatedNames::given(given)?,
            None if are_positions && names.len() > 1 => StatedNames::of_columns(&names),
            None => StatedNames::read(files, &names[0])?,
        };
        let label = |(row, labels): (usize, Option<Vec<String>>)| {
            let Some(labels) = labels else {
                let is_empty = cells[row].iter().any(|cell| cell.trim().is_empty());
                return Ok(if is_empty { RowLabel::Empty } else { RowLabel::Unlabelled });
            };
            let named = stated
                .names(sources[row], labels, is_marker)
                .map_err(|cause| in_row(row, cause.to_string()))?;
            Ok(named.map_or(RowLabel::Unlabelled, RowLabel::Named))
        };
        Ok(Self { task, rows: rows.into_iter().enumerate().map(label).collect::<Result<_>>()?, stated })
    }
}
