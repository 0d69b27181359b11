//! The slices of some texts: by the values of a column, by its months or years, or by length.

use std::collections::BTreeMap;

use super::without_point;
use crate::input::text::{clean, loose};

/// A column with more values is an id or a free text, unless the user asks for it.
pub const MOST_VALUES: usize = 100;
const MOST_MONTHS: usize = 24;
const LENGTH_BINS: usize = 5;
const EMPTY: &str = "(empty)";

/// Each slice's name, and the positions of its texts.
pub type Slices = Vec<(String, Vec<usize>)>;

/// Like labels, names that differ only in case or spacing are one. It is spelled as it first stands.
fn grouped(names: impl Iterator<Item = String>) -> Slices {
    let mut slices: BTreeMap<String, (String, Vec<usize>)> = BTreeMap::new();
    for (position, name) in names.enumerate() {
        let name = if name.is_empty() { EMPTY.into() } else { name };
        slices.entry(loose(&name)).or_insert((name, Vec::new())).1.push(position);
    }
    slices.into_values().collect()
}

/// ISO dates and times go by day, month or year: the finest that gives few slices.
pub fn by_value(cells: &[&str]) -> Slices {
    let cells: Vec<String> = cells.iter().map(|cell| without_point(clean(cell))).collect();
    let is_date = |cell: &String| cell.get(..10).is_some_and(|day| day.parse::<jiff::civil::Date>().is_ok());
    if !cells.iter().all(|cell| cell.is_empty() || is_date(cell)) {
        return grouped(cells.into_iter());
    }
    let by_start = |length: usize| grouped(cells.iter().map(|cell| cell.chars().take(length).collect()));
    let [days, months, years] = ["YYYY-MM-DD", "YYYY-MM", "YYYY"].map(|form| by_start(form.len()));
    [days, months].into_iter().find(|slices| slices.len() <= MOST_MONTHS).unwrap_or(years)
}

/// Bins of about equal size. Texts of one length share a bin, and a text that is not given is in none.
pub fn by_length(lengths: &[Option<usize>]) -> Slices {
    let mut sorted: Vec<(usize, usize)> =
        lengths.iter().zip(0..).filter_map(|(own, at)| Some(((*own)?, at))).collect();
    sorted.sort_unstable();
    let bin = |length: usize| sorted.partition_point(|text| text.0 < length) * LENGTH_BINS / sorted.len();
    let slice = |texts: &[(usize, usize)]| {
        let name = format!("{} to {} characters", texts[0].0, texts[texts.len() - 1].0);
        (name, texts.iter().map(|text| text.1).collect())
    };
    sorted.chunk_by(|a, b| bin(a.0) == bin(b.0)).map(slice).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(slices: Slices) -> String {
        Vec::from_iter(slices.iter().map(|(name, texts)| format!("{name}: {}", texts.len()))).join(", ")
    }

    #[test]
    fn values_dates_and_lengths_make_slices() {
        assert_eq!(sizes(by_value(&["web", " WEB ", "", "app"])), "(empty): 1, app: 1, web: 2");
        let days =
            Vec::from_iter((0..56).map(|day| format!("2026-0{}-{:02}T10:00", 1 + day / 28, 1 + day % 28)));
        assert_eq!(
            sizes(by_value(&Vec::from_iter(days.iter().map(String::as_str)))),
            "2026-01: 28, 2026-02: 28"
        );
        let lengths = [Some(3), Some(3), Some(3), None, Some(9), Some(20)];
        assert_eq!(
            sizes(by_length(&lengths)),
            "3 to 3 characters: 3, 9 to 9 characters: 1, 20 to 20 characters: 1"
        );
    }
}
