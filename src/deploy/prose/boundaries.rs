//! Where Spanish sentences end.

use std::ops::Range;

const STOPS: [char; 4] = ['.', '?', '!', '…'];
const CLOSERS: &str = "»”’\"')]*_`";
const OPENERS: &str = "«“‘\"'([*_`—–-¿¡";
/// How far ahead an opening mark may be closed. Past it, the mark is taken for a slip.
const REACH: usize = 600;

/// These stand before a name or a number, and so never end a sentence.
const TITLES: &str = "sr sra srta sres sras dr dra dres dras lic licda lcdo lcda ing arq prof profa mtro mtra dña dª \
    excmo excma ilmo ilma gral cnel tte cap pdte sto sta fr mons av avda ctra pza art arts núm nº nro pág págs pp vol \
    fig ed tel tfno dpto depto apdo ej aprox vs cf cfr ref mr mrs st";
/// After an initial, these start a sentence and are no surname.
const STARTERS: &str = "el la los las un una unos unas en por para con sin se es son no si pero este esta estos estas \
    esto su sus al además también luego después así hay cuando como";

/// The bytes of each sentence of a paragraph.
pub fn split(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut start = 0;
    let mut quiet_until = 0;
    let mut push = |span: Range<usize>| {
        let own = &text[span.clone()];
        if own.contains(char::is_alphanumeric) {
            spans.push(span.end - own.trim_start().len()..span.start + own.trim_end().len());
        }
    };
    for (at, c) in text.char_indices() {
        let rest = &text[at + c.len_utf8()..];
        if let Some((_, closer)) =
            [('¿', '?'), ('¡', '!'), ('(', ')')].into_iter().find(|(opener, _)| *opener == c)
        {
            let closed = rest
                .char_indices()
                .take(REACH)
                .take_while(|(_, next)| *next != c)
                .find(|(_, next)| *next == closer);
            // A stop just before the closing bracket may still end the sentence.
            quiet_until = quiet_until.max(closed.map_or(0, |(length, _)| at + length));
        }
        if at < quiet_until || !STOPS.contains(&c) {
            continue;
        }
        let after = rest.trim_start_matches(|c| CLOSERS.contains(c));
        if after.starts_with(char::is_whitespace)
            && starts_sentence(after)
            && (c != '.' || is_full_stop(&text[start..at], after))
        {
            let end = text.len() - after.len();
            push(start..end);
            start = end;
        }
    }
    push(start..text.len());
    spans
}

pub fn starts_sentence(text: &str) -> bool {
    let first = text.chars().find(|&c| "¿¡".contains(c) || !(c.is_whitespace() || OPENERS.contains(c)));
    first.is_some_and(|c| c.is_uppercase() || c.is_ascii_digit() || "¿¡".contains(c))
}

pub fn is_among(word: &str, list: &str) -> bool {
    let word = word.to_lowercase();
    list.split(' ').any(|known| known == word)
}

fn is_full_stop(before: &str, after: &str) -> bool {
    let is_letter = |c: char| c.is_alphanumeric() || unicode_normalization::char::is_combining_mark(c);
    let word = crate::input::text::clean(&before[before.trim_end_matches(is_letter).len()..]);
    let after = after.trim_start();
    let (next, beyond) = after.split_at(after.find(|c| !is_letter(c)).unwrap_or(after.len()));
    let next = crate::input::text::clean(next);
    let is_initial = |word: &str| word.chars().count() == 1 && word.starts_with(char::is_alphabetic);
    let is_doubled = |word: &str| matches!(word.as_bytes(), [a, b] if a == b && a.is_ascii_uppercase());
    let has_dot = beyond.starts_with('.');
    let is_abbreviation = is_among(&word, TITLES)
        // `EE. UU.`, `a. C.`, `p. 12`, `No. 5` and `J. Pérez`.
        || (is_doubled(&word) && is_doubled(&next) && has_dot)
        || (is_initial(&word) && is_initial(&next) && has_dot)
        || (is_among(&word, "p n no") && next.starts_with(|c: char| c.is_ascii_digit()))
        || (is_initial(&word) && word.starts_with(char::is_uppercase) && !next.is_empty() && !is_among(&next, STARTERS));
    // With no letter before it, the stop follows the number of a list's entry.
    !is_abbreviation && before.contains(char::is_alphabetic)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::seeded;

    #[test]
    fn spanish_sentences_end_where_a_reader_would_end_them() {
        for expected in [
            "¿Vino la Dra. Ruiz?|¡Sí!|Pagó 2.300,75 euros.|Nada más",
            "Viajó a EE. UU. en mayo.|Volvió de EE. UU.|Después descansó.",
            "Lo dijo J. K. Rowling.|Toma vitamina C.|El resto sobra.",
            "Véase el art. 5, p. ej. en la pág. 12.|Fue en el 300 a. C. más o menos.",
            "—¿Vienes? —preguntó.|—No.|«Ya veremos.»|Y se fue…|Nadie habló... o casi.",
            "Trae pan, leche, etc.|Luego ven (no tardes. Te espero) a casa.|(Es tarde.)|20 minutos bastan.",
            "1. Entra en www.banco.es.|**Paga.**|Si dudas, ¿a quién llamas?, se preguntó.",
            "Abre a las 9 a. m.|Cierra tarde ¿o no.|Quién sabe.",
        ] {
            let text = expected.replace('|', " ");
            assert_eq!(
                split(&text).into_iter().map(|span| &text[span]).collect::<Vec<_>>().join("|"),
                expected
            );
        }
    }

    #[test]
    fn no_letter_is_lost_or_repeated() {
        seeded(r"(\PC|[ .?¿()»\n]|Sr|EE|\. A){0,60}", |text| {
            let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>();
            assert_eq!(
                split(&text).into_iter().map(|span| letters(&text[span])).collect::<String>(),
                letters(&text)
            );
        });
    }
}
