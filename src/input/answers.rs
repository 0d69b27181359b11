//! A model's answer and its stated confidence, as they stand in a cell or in a reply.

use std::collections::HashMap;

use super::corpus::without_point;
use super::text::{clean, loose};
use crate::maths::worth::Signal;

/// What models and spreadsheets put round a class's name: quotes, Markdown and a closing mark.
const DECORATION: &str = "\"'`*_.!“”‘’«»[] ";

/// Finds the class that an answer names.
pub struct ClassFinder(HashMap<String, usize>);

impl ClassFinder {
    /// `numbers` are those that stand for the classes in the user's file, if it numbers them.
    pub fn new(classes: &[String], numbers: Option<&[usize]>) -> Self {
        let by_number = numbers.unwrap_or_default().iter().map(usize::to_string).zip(0..);
        Self(by_number.chain(classes.iter().map(|name| loose(name)).zip(0..)).collect())
    }

    /// The whole answer must be the name, but for case, spacing and decoration. A name within a longer answer does not
    /// count, since "not polite" holds "polite".
    pub fn class_of(&self, answer: &str) -> Option<usize> {
        let answer = clean(answer);
        let bare = answer.trim_matches(|mark| DECORATION.contains(mark));
        // A name may itself end in a mark, as "etc." does.
        let unquoted = answer.trim_matches(['"', '\'', '`', '*']);
        [&answer, unquoted, bare]
            .iter()
            .find_map(|form| self.0.get(&loose(&without_point((*form).into()))).copied())
    }
}

/// A number on any scale, or else a word such as `high`. An empty cell is a word too.
pub fn stated_confidence(cell: &str) -> Signal {
    let word = loose(cell);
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
        for cell in ["0.8", " 0,8 ", "80%", "80 %", "4/5", "8e-1"] {
            assert_eq!(stated_confidence(cell), Signal::Number(0.8), "{cell}");
        }
        for (cell, word) in
            [("Very  High", "very high"), ("", ""), ("NaN", "nan"), ("N/A", "n/a"), ("1/0", "1/0")]
        {
            assert_eq!(stated_confidence(cell), Signal::Word(word.into()));
        }
    }
}
