//! What is no place for a substitute: greetings, headings, fixed phrases and numbers.

use crate::input::text::is_among;
use crate::support::patterns::patterns;

/// A line with more words is no heading or greeting.
const MOST_WORDS: usize = 14;
/// A sentence that starts this far into its line is in no heading.
const MOST_HEADING_BYTES: usize = 1000;

patterns! {
    GREETING = r"(?ix)^(?: (?:muy|mi)\s (?:señor|estimad|querid|distinguid)
        | (?:estimad|querid|distinguid|apreciad|respetad|excelentísim|ilustrísim|bienvenid)[oa]s?\b
        | señor(?:a|es|as)?\b.*[:,]$ | a\squien\s(?:pueda\sinteresar|corresponda) | de\s(?:mi|nuestra)\s.*consideración
        | (?:muy\s)?(?:atenta|cordial|sincera|afectuosa|respetuosa)mente\W*$ | (?:l[eoa]s?\s)?saludan?\b )";
    FAREWELL = r"(?ix)\b(?: (?:cordial|atento|afectuoso)s?\ssaludos? | saludos?\s(?:cordial|atento|afectuoso)
        | sin\sotro\sparticular | (?:salud\w+|despid\w+)\s(?:muy\s)?atentamente | qued\w+\sa\ssu\s(?:entera\s)?disposición )";
    ENDED = r#"[.,;:?!…][\W\d]*$"#;
    HEADING_MARK = r"^\s*#";
    // What may stand before a heading on its line: its number.
    NUMBERING = r"^[\s\d.)]*$";
    NUMBER = r"^(?:(?:dieci|veinti|veintiún|décimo|decimo)\w*|\w+cient[oa]s|quinient[oa]s|\w+illon(?:es)?|\w+illón|\w+ésim[oa]s?|cuatro|cinco|siete|nueve|trece|catorce|quince|veinte|treinta|(?:cuar|cincu|ses|set|och|nov)enta|ciento|(?:primer|segund|tercer|cuart|quint|sext|séptim|octav|noven)[oa]s?)$";
}

pub fn fixed_phrases() -> impl Iterator<Item = &'static str> {
    include_str!("fixed-phrases.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .flat_map(|line| line.split(','))
}

pub fn is_greeting(sentence: &str) -> bool {
    let is_short = sentence.split(' ').count() <= MOST_WORDS;
    (is_short && GREETING.is_match(sentence)) || FAREWELL.is_match(sentence)
}

/// Whether prose sets a sentence as a heading: after Markdown's mark, or short, with no stop, on a line of its own.
/// `before` is the source that comes before it.
pub fn is_heading(sentence: &str, before: &str) -> bool {
    let near = &before[before.floor_char_boundary(before.len().saturating_sub(MOST_HEADING_BYTES))..];
    let line_start = near.rsplit(['\n', '\r']).next().unwrap_or_default();
    if line_start.len() >= MOST_HEADING_BYTES {
        return false;
    }
    let is_bare = !ENDED.is_match(sentence) && sentence.split(' ').count() <= MOST_WORDS;
    HEADING_MARK.is_match(line_start) || (is_bare && NUMBERING.is_match(line_start))
}

pub fn is_number(word: &str) -> bool {
    NUMBER.is_match(word)
}

/// A noun with no article between two prepositions is part of one: `en virtud de`, `con arreglo a`.
pub fn is_in_preposition(words: &[String], position: usize) -> bool {
    let [before, word, after, ..] = &words[position.saturating_sub(1)..] else { return false };
    let is_noun = position > 0 && !word.ends_with(['r', 's']);
    is_noun && is_among(before, "en a con sin por so") && is_among(after, "de del a al con")
}
