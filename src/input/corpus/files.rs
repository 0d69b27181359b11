//! The files of a corpus, joined into one table.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::classes::without_point;
use super::{Columns, CorpusSettings};
use crate::artifacts::Role;
use crate::input::table::{Row, Table, position};
use crate::input::text::loose;
use crate::support::error::require;

/// The columns that are added to a corpus of several files: each row's file, and the role of that file.
pub const FILE_COLUMN: &str = "from_file";
pub const ROLE_COLUMN: &str = "given_role";

pub struct CorpusFile {
    pub path: PathBuf,
    pub role: Option<Role>,
}

/// Each file's path below the folder that holds them all.
pub fn short_names(files: &[CorpusFile]) -> Vec<String> {
    let holds_all = |folder: &&Path| files.iter().all(|file| file.path.starts_with(folder));
    let folder = files.iter().take(1).flat_map(|file| file.path.ancestors().skip(1)).find(holds_all);
    let below =
        |path: &Path| folder.and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(path).to_owned();
    files.iter().map(|file| below(&file.path).display().to_string()).collect()
}

/// All the rows, and the file of each. Columns are matched by name, and are empty where a file lacks them.
pub fn read_joined(
    files: &[CorpusFile],
    reading: &CorpusSettings,
    wanted: &[&str],
) -> Result<(Table, Vec<usize>)> {
    let mut joined = Table::default();
    let mut sources = Vec::new();
    for (index, (file, name)) in files.iter().zip(short_names(files)).enumerate() {
        let mut table = Table::read(&file.path, &reading.format, wanted)?;
        if let Some(limit) = reading.limit {
            let label = match &reading.columns {
                Columns::Labelled { labels, .. } | Columns::LabelsOnly { labels }
                    if labels.len() == 1 && reading.labels.separator.is_none() =>
                {
                    table.column(&labels[0])
                }
                _ => None,
            };
            // Sets of labels are too many to keep each in proportion.
            let label = label.filter(|&label| {
                !table.rows.iter().all(|row| row.cells[label].is_empty() || row.cells[label].starts_with('['))
            });
            keep_sample(&mut table.rows, label, limit);
        }
        let added =
            [(FILE_COLUMN, (files.len() > 1).then_some(&*name)), (ROLE_COLUMN, file.role.map(Role::name))];
        for (column, cell) in added.into_iter().filter_map(|(column, cell)| Some((column, cell?))) {
            require!(
                table.column(column).is_none(),
                "{}: duda adds the column `{column}` to a corpus of several files. Rename yours",
                file.path.display()
            );
            table.columns.push(column.into());
            table.rows.iter_mut().for_each(|row| row.cells.push(cell.into()));
        }
        sources.resize(sources.len() + table.rows.len(), index);
        append(&mut joined, table);
    }
    Ok((joined, sources))
}

/// Keeps the first rows of each label, in proportion and at least one, so that a sorted file loses no class. A larger
/// sample holds every smaller one.
fn keep_sample(rows: &mut Vec<Row>, label: Option<usize>, limit: usize) {
    let mut classes: HashMap<String, Vec<usize>> = HashMap::new();
    for (place, row) in rows.iter().enumerate() {
        classes
            .entry(label.map(|label| loose(&without_point(row.cells[label].clone()))).unwrap_or_default())
            .or_default()
            .push(place);
    }
    // How far through its class each row stands.
    let depths = classes.values().flat_map(|places| {
        places.iter().enumerate().map(|(rank, &place)| (rank as f64 / places.len() as f64, place))
    });
    let mut order = Vec::from_iter(depths);
    order.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let mut is_kept = vec![false; rows.len()];
    order.iter().take(limit).for_each(|&(_, place)| is_kept[place] = true);
    let mut is_kept = is_kept.into_iter();
    rows.retain(|_| is_kept.next() == Some(true));
}

fn append(joined: &mut Table, table: Table) {
    let mut places: Vec<usize> = Vec::new();
    let known = joined.columns.len();
    for name in &table.columns {
        // Of two names that differ only in case, the exact one takes the column.
        let is_free = |&place: &usize| {
            joined.columns[place] == *name || !table.columns.contains(&joined.columns[place])
        };
        let place =
            position(&joined.columns[..known], name).filter(is_free).filter(|place| !places.contains(place));
        places.push(place.unwrap_or(joined.columns.len()));
        joined.columns.extend(place.is_none().then(|| name.clone()));
    }
    let width = joined.columns.len();
    joined.rows.iter_mut().for_each(|row| row.cells.resize(width, String::new()));
    for row in table.rows {
        let mut cells = vec![String::new(); width];
        places.iter().zip(row.cells).for_each(|(&place, cell)| cells[place] = cell);
        joined.rows.push(Row { number: row.number, cells });
    }
}
