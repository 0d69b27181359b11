//! A table's rows as cleaned, labelled examples, in groups that no split may separate.

use anyhow::Result;

use super::classes::assign_classes;
use super::doubtful::{self, Doubt};
use super::files::{CorpusFile, read_joined};
use super::groups::{Groups, Member, group};
use super::row_labels::{RowLabel, RowLabels};
use super::settings::{Columns, CorpusSettings};
use crate::artifacts::{Examples, Role, RowCounts};
use crate::input::TextColumns;
use crate::input::table::position;

use crate::input::text::clean;
use crate::maths::stats::Labels;
use crate::maths::task::TaskType;
use crate::support::error::{bad_input, require};
use crate::support::text_or_pair::TextOrPair;

/// The classes of a corpus of rewrites.
const SIDES: [&str; 2] = ["simple", "complex"];

#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    pub text: String,
    /// The other text of a pair.
    pub second_text: Option<String>,
    /// Indices into [`Corpus::classes`].
    pub labels: Labels,
    /// Numbered from 0, by first appearance.
    pub group: usize,
    /// Numbers the kept rows of a corpus of rewrites from 0.
    pub rewrite: Option<usize>,
    /// The line or row of the source, as the user's editor shows it.
    pub row: usize,
    /// The cells of [`Corpus::extra_columns`].
    pub extra: Vec<String>,
}

impl Example {
    pub fn text_or_pair(&self) -> TextOrPair<'_> {
        TextOrPair::new(&self.text, &self.second_text)
    }
}

#[derive(Clone, Debug)]
pub struct Corpus {
    pub task: TaskType,
    pub classes: Vec<String>,
    /// Each class's number in the files, if they hold numbers and state their names.
    pub class_numbers: Option<Vec<usize>>,
    pub examples: Vec<Example>,
    /// The source's columns other than those of texts and labels.
    pub extra_columns: Vec<String>,
    pub row_counts: RowCounts,
    /// None for rewrites, whose texts come from two columns in turn.
    pub text_columns: Option<TextColumns>,
    /// As in [`Groups`].
    pub loose_pairs: usize,
}

impl Corpus {
    #[cfg(test)]
    pub fn read(path: &std::path::Path, reading: &CorpusSettings) -> Result<Corpus> {
        Self::read_all(&[CorpusFile { path: path.into(), role: None }], reading)
    }

    pub fn read_all(files: &[CorpusFile], reading: &CorpusSettings) -> Result<Corpus> {
        let places: Vec<String> = files.iter().map(|file| file.path.display().to_string()).collect();
        let file = places.join(", ");
        let (text_columns, rest, has_rewrites) = match &reading.columns {
            Columns::Rewrites { complex, simple } => {
                (Some(TextColumns::One(complex.clone())), std::slice::from_ref(simple), true)
            }
            Columns::Labelled { text, labels } => (Some(text.clone()), &labels[..], false),
            Columns::LabelsOnly { labels } => (None, &labels[..], false),
        };
        let text_names = Vec::from_iter(text_columns.iter().flat_map(TextColumns::names));
        let second = rest.join("`, `");
        let filled = if text_names.is_empty() {
            second.clone()
        } else {
            format!("{}` and `{second}", text_names.join("`, `"))
        };
        let named = Vec::from_iter(text_names.iter().copied().chain(rest.iter().map(String::as_str)));
        let wanted = Vec::from_iter(named.iter().copied().chain(reading.group.as_deref()));
        let (table, sources) = read_joined(files, reading, &wanted)?;

        let column = |name: &str| {
            table.column(name).ok_or_else(|| bad_input!("{file}: `{name}` is empty. Name another column"))
        };
        let used: Vec<usize> = named.iter().map(|name| column(name)).collect::<Result<_>>()?;
        let (text_places, other_places) = used.split_at(text_names.len());
        let group_column = reading.group.as_deref().map(column).transpose()?;
        if let Some(twice) = (1..used.len()).find(|&last| used[..last].contains(&used[last])) {
            return Err(bad_input!(
                "{file}: the column `{}` is given twice. Name two different ones",
                named[twice]
            ));
        }
        let others = |cells: &[String]| -> Vec<String> {
            (0..cells.len()).filter(|i| !used.contains(i)).map(|i| cells[i].clone()).collect()
        };
        let RowLabels { task, rows: row_labels, stated } = match has_rewrites {
            true => RowLabels::default(),
            false => RowLabels::read(files, &sources, &table, other_places, reading)?,
        };
        let mut row_counts = RowCounts { rows: table.rows.len(), ..RowCounts::default() };
        let mut examples = Vec::new();
        let mut labels = Vec::new();
        let mut group_values = Vec::new();
        let mut example_files = Vec::new();
        for (index, (row, &source)) in table.rows.iter().zip(&sources).enumerate() {
            let [left, right] = [text_places, other_places]
                .map(|places| places.first().map(|&at| clean(&row.cells[at])).unwrap_or_default());
            let second_text = text_places.get(1).map(|&at| clean(&row.cells[at]));
            let rewrite = has_rewrites.then_some(examples.len() / 2);
            let example = |text, label| Example {
                text,
                second_text: second_text.clone(),
                labels: Labels::one(label),
                group: 0,
                rewrite,
                row: row.number,
                extra: others(&row.cells),
            };
            match row_labels.get(index) {
                _ if (left.is_empty() && text_columns.is_some()) || second_text.as_deref() == Some("") => {
                    row_counts.empty += 1
                }
                Some(RowLabel::Empty) => row_counts.empty += 1,
                Some(RowLabel::Unlabelled) => row_counts.unlabelled += 1,
                Some(RowLabel::Named(names)) => {
                    examples.push(example(left, 0));
                    labels.push(names.clone());
                }
                // A rewrite's two sides are its classes.
                None if right.is_empty() => row_counts.empty += 1,
                None if left == right && !reading.keep_identical => row_counts.identical_sides += 1,
                None => examples.extend([example(left, 1), example(right, 0)]),
            }
            example_files.resize(examples.len(), source);
            group_values
                .resize(examples.len(), group_column.map(|i| clean(&row.cells[i])).unwrap_or_default());
        }

        let hint = if reading.limit.is_some() { ", or raise `limit`" } else { "" };
        let RowCounts { rows, identical_sides, empty, unlabelled } = row_counts;
        require!(
            !examples.is_empty(),
            "{file}: no example is left of {rows} rows ({empty} with an empty cell, {unlabelled} \
             unlabelled, {identical_sides} with identical sides). Fill in `{filled}`{hint}"
        );
        if let Some(barren) = (0..files.len()).find(|file| example_files.binary_search(file).is_err()) {
            return Err(bad_input!(
                "{}: no example is left of its rows. Fill in `{filled}`, or leave the file out",
                places[barren]
            ));
        }
        let classes = if has_rewrites {
            SIDES.map(String::from).into()
        } else {
            assign_classes(&mut examples, &labels, &stated, !task.about().is_exclusive)
        };
        require!(
            classes.len() > 1,
            "{file}: `{second}` is `{}` in every row, but a classifier needs two classes. Add rows of \
             another{hint}",
            classes.first().map_or("", String::as_str)
        );
        let class_numbers: Option<Vec<usize>> = classes.iter().map(|class| stated.number(class)).collect();
        let of_rows = Vec::from_iter(examples.iter().map(|example| &example.labels));
        if let Some(Doubt { class, cause }) =
            doubtful::find(task, &classes, &of_rows, reading, class_numbers.is_some())
        {
            let first = of_rows.iter().position(|labels| labels.has(class)).unwrap_or_default();
            let (file, row) = (&places[example_files[first]], examples[first].row);
            return Err(bad_input!("{file}: row {row}: `{second}` is `{}`, {cause}", classes[class]));
        }
        let roles = example_files.iter().map(|&source| files[source].role);
        let loose_pairs = assign_groups(&mut examples, &group_values, roles);
        let mut extra_columns = others(&table.columns);
        // With no text, a row is known by its id, or else by its place.
        if text_columns.is_none() && id_column(&extra_columns).is_none() {
            extra_columns.push(Examples::SOURCE_ID.into());
            examples.iter_mut().zip(1..).for_each(|(example, place)| example.extra.push(place.to_string()));
        }
        let text_columns = (!has_rewrites).then(|| text_columns.clone().unwrap_or_default());
        Ok(Corpus {
            task,
            classes,
            class_numbers,
            examples,
            extra_columns,
            row_counts,
            text_columns,
            loose_pairs,
        })
    }

    /// BLAKE3 over the cleaned texts and their labels' names, in order, so the same in any file format.
    pub fn digest(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for example in &self.examples {
            for part in [&example.text_or_pair().identity(), &example.labels.names(&self.classes)] {
                hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
            }
        }
        hasher.finalize().to_hex().to_string()
    }

    /// Hugging Face data sets and scikit-learn write −1 for no label, and PyTorch −100. Beside 1 alone, −1 is
    /// the usual name of the negative class.
    pub fn unlabelled_warning(&self) -> Option<String> {
        let class = self.classes.iter().position(|name| ["-1", "-100"].contains(&name.as_str()))?;
        let name = &self.classes[class];
        let count = self.examples.iter().filter(|example| example.labels.has(class)).count();
        (self.classes != ["-1", "1"]).then(|| {
            format!(
                "{count} rows have the label {name}, which is taken as a class but may mean unlabelled. To leave \
                 them out, set `unlabelled: [{name}]` in the `corpus` stage. If it is a class, set `unlabelled: []`."
            )
        })
    }

    /// Where a text may have no label, a user may well have meant an empty cell to say so.
    pub fn empty_cell_warning(&self) -> Option<String> {
        (self.row_counts.empty > 0 && !self.task.about().is_exclusive).then(|| {
            format!(
                "{} rows are left out for an empty cell. If an empty cell of labels means that the text lacks them, set \
                 `empty_label: none` or give --empty-label none.",
                self.row_counts.empty
            )
        })
    }

    /// As [`Examples::identities`] gives it.
    pub fn identity(&self, example: &Example) -> String {
        match example.text.is_empty().then(|| id_column(&self.extra_columns)).flatten() {
            Some(column) => example.extra[column].clone(),
            None => example.text_or_pair().identity(),
        }
    }

    pub fn has_pairs(&self) -> bool {
        self.text_columns.as_ref().and_then(TextColumns::pair).is_some()
    }

    pub fn groups(&self) -> usize {
        self.examples.iter().map(|example| example.group + 1).max().unwrap_or(0)
    }
}

/// The column that a run keeps as [`Examples::SOURCE_ID`].
fn id_column(columns: &[String]) -> Option<usize> {
    position(columns, "id").or(position(columns, Examples::SOURCE_ID))
}

/// `values` are the examples' cells of the `group` column, and `roles` those of their files. It gives the loose pairs.
fn assign_groups(
    examples: &mut [Example],
    values: &[String],
    roles: impl Iterator<Item = Option<Role>>,
) -> usize {
    let members = examples.iter().zip(values).zip(roles).map(|((example, value), part)| Member {
        text: (!example.text.is_empty()).then(|| example.text_or_pair()),
        rewrite: example.rewrite,
        value: Some(value.as_str()).filter(|value| !value.is_empty()),
        part,
    });
    let Groups { numbers, loose_pairs } = group(&Vec::from_iter(members));
    examples.iter_mut().zip(numbers).for_each(|(example, number)| example.group = number);
    loose_pairs
}
