//! The names of a row's labels, however the table holds them: one in a cell, a list, a cell with a separator, or
//! several columns.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::corpus::without_point;
use super::text::{clean, loose};
use crate::maths::task::TaskType;
use crate::support::error::require;
use crate::support::patterns::patterns;

patterns! {
    // An item of a list as Python, NumPy or Spark prints it: quoted, or bare up to the next comma.
    ITEM = r#"'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^,'"\s][^,]*)"#;
    NUMPY_SCALAR = r"np\.\w+\(([^()]*)\)";
    ESCAPED = r"\\(.)";
}

/// Columns are taken to say yes or no if at least this share of their filled cells do.
const MOSTLY_FLAGS: f64 = 0.8;
/// Columns are no lists of labels if more than this share of the rows repeat a value across them.
const MOST_REPEATING: f64 = 0.2;
const AS_NONE: &str = "set `empty_label: none` or give --empty-label none";

#[derive(Clone, Debug, Default)]
pub struct LabelSettings {
    /// What parts the labels in one cell.
    pub separator: Option<String>,
    /// Whether an empty cell says that the text has no label. Otherwise nobody has labelled it.
    pub empty_is_none: bool,
    /// Whether the user vouches for values that look like something else.
    pub keeps_labels: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum EmptyLabel {
    /// Nobody has labelled the text, so it is left out.
    Unlabelled,
    /// The text has no label, or lacks that column's.
    None,
}

impl LabelSettings {
    pub fn new(
        separator: &Option<String>,
        empty_label: Option<EmptyLabel>,
        keeps_labels: bool,
    ) -> anyhow::Result<Self> {
        require!(
            separator.as_deref() != Some(""),
            "`label_separator` is empty. Give what parts the labels, such as `,`"
        );
        Ok(Self {
            separator: separator.clone(),
            empty_is_none: empty_label == Some(EmptyLabel::None),
            keeps_labels,
        })
    }
}

pub struct LabelCells {
    pub task: TaskType,
    /// None for a row that nobody has labelled.
    pub rows: Vec<Option<Vec<String>>>,
    /// Whether the names are the positions of columns, or of a list's items, that say yes or no.
    pub are_positions: bool,
}

/// What is wrong with a row, by its index, and the remedy.
pub type Fault = (usize, String);

impl LabelCells {
    /// `rows` has each row's cells in `columns`. A cell that `is_marker` says that the row is unlabelled.
    pub fn read(
        columns: &[String],
        rows: &[Vec<&str>],
        settings: &LabelSettings,
        is_marker: impl Fn(&str) -> bool,
    ) -> Result<Self, Fault> {
        let reader = Reader { settings, is_marker: &is_marker };
        if columns.len() > 1 {
            return reader.columns(columns, rows);
        }
        let cells = Vec::from_iter(rows.iter().map(|row| row[0].trim()));
        let filled = || cells.iter().filter(|cell| !cell.is_empty() && !is_marker(&name(cell)));
        let are_lists =
            filled().all(|cell| list(cell).is_some()) && filled().any(|cell| is_plainly_a_list(cell));
        if are_lists || settings.separator.is_some() {
            return Ok(reader.lists(&cells));
        }
        let only = |cell: &&str| (!cell.is_empty()).then(|| vec![name(cell)]);
        Ok(Self { task: TaskType::OneClass, rows: cells.iter().map(only).collect(), are_positions: false })
    }
}

struct Reader<'a> {
    settings: &'a LabelSettings,
    is_marker: &'a dyn Fn(&str) -> bool,
}

impl Reader<'_> {
    fn parts(&self, cell: &str) -> Vec<String> {
        let split = || match &self.settings.separator {
            Some(separator) => cell.split(separator.as_str()).map(String::from).collect(),
            None => vec![cell.to_owned()],
        };
        let parts = list(cell).unwrap_or_else(split);
        parts.iter().map(|part| name(part)).filter(|part| !part.is_empty()).collect()
    }

    /// A row's labels among its cells' parts, of which markers are none.
    fn named(&self, mut parts: Vec<String>, is_empty: bool) -> Option<Vec<String>> {
        let count = parts.len();
        parts.retain(|part| !(self.is_marker)(part));
        let is_unlabelled =
            if is_empty { !self.settings.empty_is_none } else { count > 0 && parts.is_empty() };
        (!is_unlabelled).then_some(parts)
    }

    /// Lists of one length that hold only 0 and 1 say yes or no to each label in turn.
    fn lists(&self, cells: &[&str]) -> LabelCells {
        let mut rows = Vec::from_iter(cells.iter().map(|cell| self.named(self.parts(cell), cell.is_empty())));
        let filled = || rows.iter().flatten().filter(|parts| !parts.is_empty());
        let length = filled().next().map_or(0, Vec::len);
        let is_flag = |part: &String| ["0", "1", "true", "false"].contains(&loose(part).as_str());
        let are_positions =
            length > 1 && filled().all(|parts| parts.len() == length && parts.iter().all(is_flag));
        for parts in rows.iter_mut().flatten().filter(|_| are_positions) {
            *parts = positions(parts.iter().map(|part| flag(part) == Some(true)));
        }
        LabelCells { task: TaskType::SeveralLabels, rows, are_positions }
    }

    fn columns(&self, columns: &[String], rows: &[Vec<&str>]) -> Result<LabelCells, Fault> {
        let names = Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.iter().map(|cell| name(cell)))));
        let filled = || names.iter().flatten().filter(|cell| !cell.is_empty() && !(self.is_marker)(cell));
        let flags = filled().filter(|cell| flag(cell).is_some()).count();
        let are_positions = flags > 0 && flags as f64 >= MOSTLY_FLAGS * filled().count() as f64;
        let rows = if are_positions { self.flag_columns(columns, &names)? } else { self.name_columns(rows)? };
        Ok(LabelCells { task: TaskType::SeveralLabels, rows, are_positions })
    }

    fn flag_columns(
        &self,
        columns: &[String],
        rows: &[Vec<String>],
    ) -> Result<Vec<Option<Vec<String>>>, Fault> {
        let has_no = rows.iter().flatten().any(|cell| flag(cell) == Some(false));
        let of_row = |(index, cells): (usize, &Vec<String>)| {
            let mut answers = Vec::new();
            for (column, cell) in columns.iter().zip(cells) {
                answers.push(match flag(cell) {
                    _ if (self.is_marker)(cell) => None,
                    Some(answer) => Some(answer),
                    None if !cell.is_empty() => {
                        let cause = format!(
                            "`{column}` is `{cell}`, where the other cells are 0 or 1. Correct it, or list it in \
                             `unlabelled` to leave such rows out"
                        );
                        return Err((index, cause));
                    }
                    None if self.settings.empty_is_none => Some(false),
                    None if has_no => None,
                    None => {
                        let cause = format!(
                            "`{column}` is empty, which means unlabelled, and no cell is 0. If an empty cell means \
                             that the text lacks the label, {AS_NONE}"
                        );
                        return Err((index, cause));
                    }
                });
            }
            Ok(answers
                .into_iter()
                .collect::<Option<Vec<bool>>>()
                .map(|answers| positions(answers.into_iter())))
        };
        rows.iter().enumerate().map(of_row).collect()
    }

    /// Each cell holds a label, or is left empty once a text's labels have run out.
    fn name_columns(&self, rows: &[Vec<&str>]) -> Result<Vec<Option<Vec<String>>>, Fault> {
        let of_row = |cells: &Vec<&str>| {
            let parts = cells.iter().flat_map(|cell| self.parts(cell.trim())).collect();
            self.named(parts, cells.iter().all(|cell| cell.trim().is_empty()))
        };
        let rows = Vec::from_iter(rows.iter().map(of_row));
        let repeats = |names: &Vec<String>| HashSet::<&String>::from_iter(names).len() < names.len();
        let repeating =
            Vec::from_iter((0..rows.len()).filter(|&row| rows[row].as_ref().is_some_and(repeats)));
        if repeating.len() as f64 > MOST_REPEATING * rows.len() as f64 && !self.settings.keeps_labels {
            let cause = "its columns of labels repeat a value, as many rows' do, so they look like ratings or like \
                         several people's answers. Give columns of 0 and 1, or a text's labels once each. If they \
                         are labels, set `keep_labels: true` or give --keep-labels";
            return Err((repeating[0], cause.into()));
        }
        Ok(rows)
    }
}

fn name(cell: &str) -> String {
    without_point(clean(cell))
}

fn flag(name: &str) -> Option<bool> {
    match loose(name).as_str() {
        "1" | "true" | "yes" | "x" | "sí" | "si" | "verdadero" => Some(true),
        "0" | "false" | "no" | "falso" => Some(false),
        _ => None,
    }
}

fn positions(answers: impl Iterator<Item = bool>) -> Vec<String> {
    answers.enumerate().filter(|(_, is_given)| *is_given).map(|(position, _)| position.to_string()).collect()
}

/// The items of a JSON array, or of a list, tuple or set as Python prints it.
fn list(cell: &str) -> Option<Vec<String>> {
    if let Ok(names) = serde_json::from_str(cell) {
        return Some(names);
    }
    let between = |(open, close): (char, char)| cell.strip_prefix(open)?.strip_suffix(close);
    // Round brackets and braces also stand around plain names, so there the items must be quoted.
    let is_python = |inner: &&str| inner.is_empty() || inner.starts_with(['\'', '"']);
    let inner = between(('[', ']'))
        .or_else(|| [('(', ')'), ('{', '}')].into_iter().find_map(between).filter(is_python));
    let inner = NUMPY_SCALAR.replace_all(inner.or((cell == "set()").then_some(""))?, "$1");
    // NumPy parts numbers by spaces alone.
    if inner.split_whitespace().all(|word| word.parse::<f64>().is_ok()) {
        return Some(inner.split_whitespace().map(|word| word.trim_end_matches('.').into()).collect());
    }
    let found = ITEM.captures_iter(&inner).filter_map(|item| item.iter().skip(1).flatten().next());
    Some(found.map(|item| ESCAPED.replace_all(item.as_str(), "$1").into_owned()).collect())
}

/// A class may be named `[spam]`, and no program writes a list of one so.
fn is_plainly_a_list(cell: &str) -> bool {
    let is_bare_word = |item: &String| cell.len() == item.len() + 2 && item.parse::<f64>().is_err();
    !matches!(list(cell).as_deref(), Some([only]) if is_bare_word(only))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row's cells are parted by `#`. An unlabelled row comes back as `?`.
    fn read(rows: &[&str], settings: LabelSettings) -> Result<(TaskType, Vec<String>), String> {
        let rows = Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.split('#'))));
        let columns = Vec::from_iter((0..rows[0].len()).map(|column| format!("c{column}")));
        let cells = LabelCells::read(&columns, &rows, &settings, |name| name == "-1");
        let cells = cells.map_err(|(row, cause)| format!("{row}: {cause}"))?;
        Ok((
            cells.task,
            cells.rows.iter().map(|row| row.as_ref().map_or("?".into(), |names| names.join("+"))).collect(),
        ))
    }

    fn several(rows: &[&str], settings: LabelSettings) -> Vec<String> {
        let (task, names) = read(rows, settings).unwrap();
        assert_eq!(task, TaskType::SeveralLabels, "{rows:?}");
        names
    }

    fn as_none() -> LabelSettings {
        LabelSettings { empty_is_none: true, ..LabelSettings::default() }
    }

    #[test]
    fn a_list_is_read_however_it_was_printed() {
        for both in [
            r#"["a, b","it's"]"#,
            r#"['a, b', "it's"]"#,
            r#"['a, b' "it's"]"#,
            r"('a, b', 'it\'s',)",
            r#"{'a, b', "it's"}"#,
            r#"[np.str_('a, b'), np.str_("it's")]"#,
        ] {
            assert_eq!(
                several(&[both, "[]", "", "-1"], LabelSettings::default()),
                ["a, b+it's", "", "?", "?"]
            );
        }
        for both in
            ["[3, 12]", "[3,12]", "[ 3 12]", "[3.0, 12.0]", "[ 3. 12.]", "[np.int64(3), np.int64(12)]"]
        {
            assert_eq!(several(&[both, "[3]"], LabelSettings::default()), ["3+12", "3"]);
        }
        assert_eq!(several(&["[very good, new]", "[new]", ""], as_none()), ["very good+new", "new", ""]);
    }

    #[test]
    fn names_in_brackets_are_classes() {
        for rows in [["[spam]", "[ham]"], ["[0, 5]", "(5, 10]"], ["(a)", "(b)"], ["(0, 5)", "(5, 9)"]] {
            let expected = (TaskType::OneClass, rows.map(String::from).into());
            assert_eq!(read(&rows, LabelSettings::default()).unwrap(), expected);
        }
    }

    #[test]
    fn a_separator_parts_a_cell() {
        let settings = LabelSettings { separator: Some(";".into()), ..LabelSettings::default() };
        assert_eq!(several(&["a; b;", "2.0", " ", "[]"], settings), ["a+b", "2", "?", ""]);
    }

    #[test]
    fn zeros_and_ones_are_positions_in_a_list_or_in_columns() {
        assert_eq!(several(&["[0, 1, 1]", "[0.0, 0.0, 0.0]"], LabelSettings::default()), ["1+2", ""]);
        assert_eq!(several(&["[0, 1]", "[1]"], LabelSettings::default()), ["0+1", "1"]);
        let rows = ["1#0#1.0", "FALSE#True#no", "0#0#0", "1##0", "##", "-1#0#1"];
        assert_eq!(several(&rows, LabelSettings::default()), ["0+2", "1", "", "?", "?", "?"]);
        assert_eq!(several(&rows, as_none()), ["0+2", "1", "", "0", "", "?"]);
    }

    #[test]
    fn columns_of_labels_may_run_out() {
        assert_eq!(
            several(&["15#1.0#", "5##", "##", "0#-1#-1"], LabelSettings::default()),
            ["15+1", "5", "?", "0"]
        );
        assert_eq!(several(&["a#b", "#"], as_none()), ["a+b", ""]);
    }

    #[test]
    fn columns_that_could_mean_two_things_are_refused() {
        let refusal = |rows: &[&str]| read(rows, LabelSettings::default()).unwrap_err();
        assert!(refusal(&["1#0", "0#1", "1#1", "0#2"]).starts_with("3: `c1` is `2`"));
        assert!(refusal(&["x#", "#x"]).contains("--empty-label none"));
        assert_eq!(several(&["x#", "#x"], as_none()), ["0", "1"]);
        assert!(refusal(&["3#4#5", "2#2#5", "4#4#4"]).starts_with("1: its columns of labels repeat"));
    }
}
