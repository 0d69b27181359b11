//! What the words around a hard word say of its grammar.

use super::{Gender, gender, has_ending, is_preposition};
use crate::input::text::is_among;
use crate::lexical::items::locate;

const MASCULINE_DETERMINERS: &str = "el los un unos al del este estos ese esos aquel aquellos algún algunos ningún otro \
    otros todo todos nuestro nuestros mucho muchos pocos varios dicho dichos cuyo cuyos mismo mismos";
const FEMININE_DETERMINERS: &str = "la las una unas esta estas esa esas aquella aquellas alguna algunas ninguna otra \
    otras toda todas nuestra nuestras mucha muchas poca pocas varias dicha dichas cuya cuyas misma mismas";
const OTHER_DETERMINERS: &str = "su sus mi mis tu tus cada cualquier gran";
const REFLEXIVES: &str = "se me te nos os";
/// These may stand between a noun and its adjective.
const INTENSIFIERS: &str = "más menos muy tan no bastante poco";
const OTHER_FUNCTION_WORDS: &str = "y e o u ni que como si pero cuando donde es son era eran fue fueron ser sea será \
    está están estar ha han he hay sido lo le les ya también";

#[derive(Default)]
pub struct Context {
    /// The lower-case words before the hard one, nearest first, as far as the last mark of punctuation.
    before: Vec<String>,
    /// The word after it, unless a mark is between them.
    pub next: String,
}

impl Context {
    pub fn of(sentence: &str, word: &str) -> Self {
        let Some(span) = locate(sentence, word) else { return Self::default() };
        let is_mark = |letter: char| !letter.is_alphanumeric() && letter != ' ';
        let before = sentence[..span.start].rsplit(is_mark).next().unwrap_or_default();
        let after = sentence[span.end..].split(is_mark).next().unwrap_or_default();
        Self {
            before: before.split_whitespace().rev().map(str::to_lowercase).collect(),
            next: after.split_whitespace().next().unwrap_or_default().to_lowercase(),
        }
    }

    pub fn previous(&self) -> &str {
        self.before.first().map_or("", String::as_str)
    }

    /// After a determiner or a preposition, a word that can be a noun is no conjugated verb.
    pub fn expects_noun(&self) -> bool {
        is_determiner(self.previous()) || is_preposition(self.previous())
    }

    pub fn expects_verb(&self) -> bool {
        self.is_reflexive()
            || is_among(self.previous(), "le les ha han he hemos había habían haya hayan haber")
    }

    pub fn is_reflexive(&self) -> bool {
        is_among(self.previous(), REFLEXIVES)
            || (is_among(self.previous(), "le les ha han había habían")
                && self.before.get(1).is_some_and(|word| is_among(word, REFLEXIVES)))
    }

    /// The gender of the determiner or the noun that the hard word follows.
    pub fn gender(&self) -> Option<Gender> {
        let mut words =
            self.before.iter().filter(|word| !is_among(word, INTENSIFIERS) && !word.ends_with("mente"));
        let nearest = words.next()?;
        if is_function_word(nearest) {
            return determiner_gender(nearest);
        }
        let singular = match has_ending(nearest, "ones dades tades tudes") {
            true => nearest.trim_end_matches("es").replace("ion", "ión"),
            false => nearest.trim_end_matches('s').into(),
        };
        words.next().and_then(|word| determiner_gender(word)).or_else(|| gender(&singular))
    }
}

fn determiner_gender(word: &str) -> Option<Gender> {
    let lists = [(MASCULINE_DETERMINERS, Gender::Masculine), (FEMININE_DETERMINERS, Gender::Feminine)];
    lists.into_iter().find(|(list, _)| is_among(word, list)).map(|(_, gender)| gender)
}

fn is_determiner(word: &str) -> bool {
    determiner_gender(word).is_some() || is_among(word, OTHER_DETERMINERS)
}

pub fn is_function_word(word: &str) -> bool {
    let lists = [REFLEXIVES, INTENSIFIERS, OTHER_FUNCTION_WORDS];
    is_determiner(word) || is_preposition(word) || lists.iter().any(|list| is_among(word, list))
}
