//! A row's probabilities or latent: a list, a list printed as text, or a column for each number.

use anyhow::Result;

use super::further::holds_answers;
use crate::input::text::loose;

use crate::support::error::{bad_input, require, suggest};

/// Where a table keeps its vectors.
pub struct Layout {
    name: &'static str,
    pub columns: Vec<usize>,
    /// What follows `probs_` in each column's name. It is empty if one column holds whole lists.
    pub suffixes: Vec<String>,
}

impl Layout {
    pub fn find(header: &[String], name: &'static str) -> Result<Self> {
        if let Some(column) = header.iter().position(|found| loose(found) == name) {
            return Ok(Self { name, columns: vec![column], suffixes: Vec::new() });
        }
        let suffixed = |(column, found): (usize, &String)| {
            let (stem, suffix) = found.split_once('_')?;
            let fits = loose(stem) == name && (name == "probs" || suffix.parse::<usize>().is_ok());
            fits.then(|| (column, suffix.to_owned()))
        };
        let mut found: Vec<(usize, String)> = header.iter().enumerate().filter_map(suffixed).collect();
        if let Some(column) =
            header.iter().find(|column| found.is_empty() && name == "probs" && holds_answers(column))
        {
            return Err(bad_input!(
                "no column is named `probs`, or `probs_0`, `probs_1` and so on. To audit answers that have no probabilities, use `duda study FILE --predicted {column}`"
            ));
        }
        require!(
            !found.is_empty(),
            "no column is named `{name}`, or `{name}_0`, `{name}_1` and so on; {}",
            suggest(name, header.iter().take(30))
        );
        found.sort_by_key(|(_, suffix)| suffix.parse::<usize>().ok());
        let (columns, suffixes) = found.into_iter().unzip();
        Ok(Self { name, columns, suffixes })
    }

    /// Reads one of its cells onto the end of `values`.
    pub fn parse(&self, cell: &str, values: &mut Vec<f64>) -> Result<()> {
        let name = self.name;
        let number = |word: &str| {
            require!(
                word != "...",
                "`{name}` was cut short with `...` when it was printed. Save it with `.tolist()`, or as Parquet"
            );
            let shown: String = word.chars().take(40).collect();
            word.parse().map_err(|_| {
                bad_input!("`{name}` has `{shown}`, which is not a number. Save plain numbers, as `.tolist()` gives them")
            })
        };
        if self.suffixes.is_empty() {
            // Python separates by commas, and NumPy by spaces and line breaks.
            let words = cell.trim().trim_matches(['[', ']', '(', ')']).split([',', ' ', '\n']);
            words
                .filter(|word| !word.is_empty())
                .try_for_each(|word| number(word).map(|value| values.push(value)))
        } else {
            // pandas writes NaN as an empty cell, and a Spanish spreadsheet writes a decimal comma.
            values.push(if cell.trim().is_empty() {
                f64::NAN
            } else {
                number(&cell.trim().replace(',', "."))?
            });
            Ok(())
        }
    }
}

/// Finite as f32, which is how latents are kept.
pub fn check_finite(values: &[f64], name: &str) -> Result<()> {
    require!(!values.is_empty(), "`{name}` is empty. Fill it in, or drop the row");
    match values.iter().position(|&value| !(value as f32).is_finite()) {
        Some(at) => Err(bad_input!(
            "`{name}` has {:?} at position {at}, where a finite number must be. Fill it in, or drop the row",
            values[at]
        )),
        None => Ok(()),
    }
}

/// The first row sets the length for all.
pub fn check_length(values: &[f64], length: &mut Option<usize>, name: &str) -> Result<()> {
    let expected = *length.get_or_insert(values.len());
    require!(
        values.len() == expected,
        "`{name}` has {} numbers, and earlier rows have {expected}. Give every row the same length",
        values.len()
    );
    Ok(())
}

pub fn probabilities(values: &[f64]) -> Result<Vec<f64>> {
    check_finite(values, "probs")?;
    require!(values.len() > 1, "`probs` has one number. Give one for each class, such as [1 − p, p]");
    Ok(values.into())
}
