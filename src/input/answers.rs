//! A model's answer and its stated confidence, as they stand in a cell or in a reply.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexSet;
use unicode_normalization::UnicodeNormalization;

use super::corpus::without_point;
use super::text::{clean, loose};
use crate::artifacts::tables::AnswerRow;
use crate::maths::worth::{Signal, Stated};
use crate::support::error::{bad_input, require, some_of};

/// What models and spreadsheets put round a class's name: quotes, Markdown and a closing mark.
const DECORATION: &str = "\"'`*_.!“”‘’«»[] ";

/// What a model that gives no probabilities said of one text. [`AnswerRow`] describes the fields.
#[derive(Default)]
pub struct ModelAnswer {
    pub answer: String,
    pub class: Option<usize>,
    pub stated_confidence: Option<String>,
    pub token_probability: Option<f64>,
    pub agreement: Option<f64>,
}

impl ModelAnswer {
    /// None if the answer is no class. A bundle's cascade knows the signals by their order here.
    pub fn stated(&self) -> Option<Stated> {
        let measured = [self.token_probability, self.agreement]
            .map(|value| value.map_or(Signal::Word(String::new()), Signal::Number));
        let confidence = stated_confidence(self.stated_confidence.as_deref().unwrap_or_default());
        Some(Stated { class: self.class?, signals: [confidence].into_iter().chain(measured).collect() })
    }
}

impl From<&AnswerRow> for ModelAnswer {
    fn from(row: &AnswerRow) -> Self {
        let AnswerRow { answer, class_index, stated_confidence, token_probability, agreement, .. } =
            row.clone();
        Self { answer, class: class_index, stated_confidence, token_probability, agreement }
    }
}

/// Finds the class that an answer names.
pub struct ClassFinder<'a> {
    classes: &'a [String],
    /// By each class's name and number.
    positions: HashMap<String, usize>,
}

impl<'a> ClassFinder<'a> {
    /// `numbers` are those that stand for the classes in the user's file, if it numbers them.
    pub fn new(classes: &'a [String], numbers: Option<&[usize]>) -> Self {
        let by_number = numbers.unwrap_or_default().iter().map(usize::to_string).zip(0..);
        Self {
            classes,
            positions: classes.iter().map(|name| loose(name)).zip(0..).chain(by_number).collect(),
        }
    }

    /// The whole answer must be the name, but for case, spacing and decoration. A name within a longer answer does not
    /// count, since "not polite" holds "polite".
    pub fn class_of(&self, answer: &str) -> Option<usize> {
        let answer = clean(answer);
        let bare = without_decoration(&answer);
        // A name may itself end in a mark, as "etc." does.
        let unquoted = answer.trim_matches(['"', '\'', '`', '*']);
        [&answer, unquoted, bare]
            .iter()
            .find_map(|form| self.positions.get(&loose(&without_point((*form).into()))).copied())
    }

    /// Refuses a column that names the classes otherwise than the labels do, since all its answers would count as wrong.
    pub fn check_column<'c>(&self, column: &str, cells: impl Iterator<Item = &'c str>) -> Result<()> {
        let filled = cells.map(str::trim).filter(|cell| !cell.is_empty());
        let (known, unknown): (Vec<&str>, Vec<&str>) = filled.partition(|cell| self.class_of(cell).is_some());
        require!(
            !known.is_empty() || !unknown.is_empty(),
            "`{column}` is empty. Name the column of the model's answers"
        );
        let is_misread = |(class, name): &(usize, &String)| self.class_of(name) != Some(*class);
        if let Some((_, name)) = self.classes.iter().enumerate().find(is_misread) {
            return Err(bad_input!(
                "the answer `{name}` could be a class's name or another's number. Give the classes names that are no numbers"
            ));
        }
        let distinct = Vec::from_iter(IndexSet::<&str>::from_iter(unknown.iter().copied()));
        // Answers that count from 1 beside labels that count from 0 are mostly classes, and all the wrong ones.
        let is_next_number = |cell: &&str| without_point((*cell).into()) == self.classes.len().to_string();
        require!(
            known.iter().any(|cell| self.class_of(cell) == Some(0)) || !distinct.iter().any(is_next_number),
            "`{column}` seems to count the classes from 1, and the labels from 0. Number both alike"
        );
        require!(
            known.len() >= unknown.len(),
            "most answers in `{column}` are no class: it has {}, and the classes are {}. If one side numbers the classes from \
             0, name them in that order with --classes or `corpus.classes`. Otherwise spell both alike",
            some_of(&Vec::from_iter(distinct.iter().map(|cell| cell.chars().take(40).collect::<String>()))),
            some_of(self.classes)
        );
        Ok(())
    }
}

pub fn without_decoration(answer: &str) -> &str {
    answer.trim_matches(|mark| DECORATION.contains(mark))
}

/// A number on any scale, or else a word such as `high`. An empty cell is a word too.
pub fn stated_confidence(cell: &str) -> Signal {
    let word = loose(&cell.nfkc().collect::<String>());
    let number = |text: &str| text.replace(',', ".").parse::<f64>().ok();
    let value = match (word.strip_suffix('%'), word.split_once('/')) {
        (Some(percent), _) => number(percent).map(|percent| percent / 100.0),
        (None, Some((part, whole))) => number(part).zip(number(whole)).map(|(part, whole)| part / whole),
        (None, None) => number(&word),
    };
    value
        .filter(|value| value.is_finite())
        .map_or_else(|| Signal::Word(clean(cell).to_lowercase()), Signal::Number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_a_class_only_if_it_says_nothing_else() {
        let classes = ["impolite", "polite", "etc."].map(String::from);
        let finder = ClassFinder::new(&classes, Some(&[0, 1, 5]));
        for (answer, class) in [
            (" Polite", Some(1)),
            ("**polite**.", Some(1)),
            ("\"IMPOLITE\"", Some(0)),
            ("\"etc.\"", Some(2)),
            ("1.0", Some(1)),
            ("5", Some(2)),
            ("2", None),
            ("-1", None),
            ("not polite", None),
            ("polite?", None),
            ("polite, impolite", None),
            ("", None),
        ] {
            assert_eq!(finder.class_of(answer), class, "{answer}");
        }
    }

    #[test]
    fn a_confidence_is_a_number_however_it_is_written_or_else_a_word() {
        for cell in ["0.8", " 0,8 ", "80%", "80 %", "4/5", "8e-1", "０.８"] {
            assert_eq!(stated_confidence(cell), Signal::Number(0.8), "{cell}");
        }
        for (cell, word) in
            [("Very  High", "very high"), ("", ""), ("NaN", "nan"), ("N/A", "n/a"), ("1/0", "1/0")]
        {
            assert_eq!(stated_confidence(cell), Signal::Word(word.into()));
        }
    }
}
