//! Labels that are probably no class of their own: several in one cell, or a slip of typing.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::classes::missing_marker;
use super::settings::CorpusSettings;
use super::twin_key;
use crate::maths::stats::Labels;
use crate::maths::task::TaskType;
use crate::support::error::some_of;

/// A misspelt label has at most this many rows, and the right spelling at least ten times its rows.
const MOST_SLIPS: usize = 3;
/// Shorter words, as in `grade A` and `grade B`, often differ by one letter on purpose.
const FEWEST_LETTERS: usize = 4;

pub struct Doubt {
    pub class: usize,
    /// What its label looks like, and the remedy if that is so.
    pub cause: String,
}

/// `rows` has each row's labels. Classes that are stated by a setting or by the files are not guessed at.
pub fn find(
    task: TaskType,
    classes: &[String],
    rows: &[&Labels],
    reading: &CorpusSettings,
    are_stated: bool,
) -> Option<Doubt> {
    let has_several = !task.about().is_exclusive;
    if let Some(class) = missing_marker(classes) {
        let cause =
            "while other labels are numbers. Empty the cell to drop the row, or give the class a number";
        return Some(Doubt { class, cause: cause.into() });
    }
    if let Some(class) = classes.iter().position(|name| has_several && name.contains(Labels::JOINER)) {
        let cause = "but duda writes `|` between a text's labels. If it parts two labels here too, make it the \
                     `label_separator` or --separator, and otherwise rename the label";
        return Some(Doubt { class, cause: cause.into() });
    }
    if are_stated || reading.labels.keeps_labels {
        return None;
    }
    let mut sizes = vec![0; classes.len()];
    let in_order =
        IndexSet::from_iter(rows.iter().flat_map(|labels| labels.iter()).inspect(|&class| sizes[class] += 1));
    let Doubt { class, cause } = several_in_one(classes, in_order)
        .or_else(|| misspelt(classes, &sizes))
        .or_else(|| decimal(classes).filter(|_| has_several))
        .or_else(|| header(rows, &sizes).filter(|_| reading.format.has_no_header))?;
    let otherwise = "If it is a class of its own, set `keep_labels: true` or give --keep-labels";
    Some(Doubt { class, cause: format!("which {cause}. {otherwise}") })
}

/// A label's parts, without the brackets and quotes of a printed list.
fn parts(label: &str, separators: &str) -> Vec<String> {
    let parts = label.split(|mark| separators.contains(mark));
    let bare = |part: &str| twin_key(part).trim_matches(|mark| "[](){}'\"".contains(mark)).to_owned();
    parts.map(bare).filter(|part| !part.is_empty()).collect()
}

/// Each part of such a cell is a label elsewhere. Commas, semicolons and pipes make lists, so a part of another
/// list counts too. The other separators also stand inside names, so there each part must be a class.
fn several_in_one(classes: &[String], in_order: IndexSet<usize>) -> Option<Doubt> {
    let lists = Vec::from_iter(classes.iter().map(|class| parts(class, ",;|")));
    let mut uses: HashMap<&String, usize> = HashMap::new();
    for part in lists.iter().flat_map(HashSet::<&String>::from_iter) {
        *uses.entry(part).or_default() += 1;
    }
    let whole: HashSet<&String> = lists.iter().filter(|list| list.len() == 1).flatten().collect();
    let is_several = |&class: &usize| {
        let is_list = lists[class].len() > 1 && lists[class].iter().all(|part| uses[part] > 1);
        let joins_classes = |separators: &str| {
            let parts = parts(&classes[class], separators);
            parts.len() > 1 && parts.iter().all(|part| whole.contains(part))
        };
        is_list || ["/+&", " "].into_iter().any(joins_classes)
    };
    let found = Vec::from_iter(in_order.into_iter().filter(is_several));
    let cause = format!(
        "looks like several labels in one cell, as in {}. Name what parts them with `label_separator` or --separator",
        some_of(&Vec::from_iter(found.iter().map(|&class| &classes[class])))
    );
    Some(Doubt { class: *found.first()?, cause })
}

/// A label's words, without accents and without punctuation around the label.
fn words(label: &str) -> Vec<String> {
    let is_stray = |mark: char| ",;:!?¿¡'\"`´‘’“”".contains(mark);
    let label = label.trim_start_matches(is_stray).trim_end_matches(|mark| mark == '.' || is_stray(mark));
    label.split([' ', '_']).map(twin_key).collect()
}

/// Whether two labels differ in one word, by one letter that is added, dropped, changed or swapped with the next.
fn is_one_slip_apart(a: &[String], b: &[String]) -> bool {
    let is_word =
        |word: &str| word.chars().count() >= FEWEST_LETTERS && word.chars().all(char::is_alphabetic);
    let mut differing = a.iter().zip(b).filter(|(a, b)| a != b);
    a.len() == b.len()
        && differing.next().is_some_and(|(a, b)| {
            a.len().abs_diff(b.len()) < 4 && is_word(a) && is_word(b) && strsim::osa_distance(a, b) == 1
        })
        && differing.next().is_none()
}

/// Two labels that differ only in accents or stray marks are doubted however common they are.
fn misspelt(classes: &[String], sizes: &[usize]) -> Option<Doubt> {
    let words = Vec::from_iter(classes.iter().map(|class| words(class)));
    let mut commonest_first = Vec::from_iter(0..classes.len());
    commonest_first.sort_by_key(|&class| std::cmp::Reverse(sizes[class]));
    let mut seen: HashMap<String, usize> = HashMap::new();
    commonest_first.iter().find_map(|&class| {
        let letters = words[class].concat();
        let alike = (!letters.is_empty()).then(|| seen.insert(letters, class)).flatten();
        let right = alike.or_else(|| {
            let is_far_commoner =
                |other: &usize| sizes[class] <= MOST_SLIPS && sizes[*other] >= 10 * sizes[class];
            let mut commoner = commonest_first.iter().copied().take_while(is_far_commoner);
            commoner.find(|&other| is_one_slip_apart(&words[class], &words[other]))
        })?;
        let cause = format!(
            "looks like a misspelling of `{}` (rows: {} against {}). Spell them alike",
            classes[right], sizes[class], sizes[right]
        );
        Some(Doubt { class, cause })
    })
}

/// Among whole numbers, a spreadsheet has probably read the two labels `4,27` as one number.
fn decimal(classes: &[String]) -> Option<Doubt> {
    let is_whole = |name: &String| name.parse::<i64>().is_ok();
    let are_numbers = classes.iter().all(|name| name.parse::<f64>().is_ok());
    let class = classes.iter().position(|name| !is_whole(name)).filter(|_| are_numbers)?;
    let cause = "is no whole number, so it looks like a score, or like two labels that a spreadsheet has run together. \
                 Give labels, or 0 and 1";
    Some(Doubt { class, cause: cause.into() })
}

/// In a file that is said to have no header, a first row whose label no other row has, though classes are large.
fn header(rows: &[&Labels], sizes: &[usize]) -> Option<Doubt> {
    let class = rows.first()?.iter().find(|&class| sizes[class] == 1 && rows.len() >= 10 * sizes.len())?;
    Some(Doubt {
        class,
        cause: "no other row has, so it looks like a header. Remove `header: false` or --no-header".into(),
    })
}
