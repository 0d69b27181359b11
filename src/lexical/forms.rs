//! What the spelling of two words says of them, with no dictionary or tagger.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::Language;

/// A wrong verb form counts less than a wrong number, since its ending is a less certain sign.
const VERB_CLASH: f64 = 0.4;

/// Whether a lower-case candidate is only the target again: inflected, derived, cut short or misspelt.
pub fn is_variant(target: &str, candidate: &str, language: Language) -> bool {
    let bare = |word: &str| word.nfd().filter(|&c| !is_combining_mark(c)).collect::<String>();
    let stemmer = language.stemmer();
    let a = bare(target);
    let b = bare(candidate);
    let length = a.chars().count();
    let other = b.chars().count();
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let typos = match length {
        ..5 => 0,
        5..9 => 1,
        _ => 2,
    };
    bare(&stemmer.stem(target)) == bare(&stemmer.stem(candidate))
        || strsim::levenshtein(&a, &b) <= typos
        || (shared >= 4 && shared + 1 >= length.min(other))
        || (shared >= 5 && 10 * shared >= 7 * length)
}

/// How badly a candidate's ending disagrees with the target's in number and in verb form; 0 if it agrees.
pub fn clash(target: &str, candidate: &str, language: Language) -> f64 {
    // A phrase is inflected in its first word.
    let [a, b] = [target, candidate].map(|phrase| phrase.split(' ').next().unwrap_or_default());
    f64::from(a.ends_with('s') != b.ends_with('s'))
        + VERB_CLASH * f64::from(form(a, language) != form(b, language))
}

/// The first group of endings that the word has one of.
fn form(word: &str, language: Language) -> Option<usize> {
    let groups: &[&str] = match language {
        Language::Es => &[
            "ándose iéndose",
            "mente",
            "ando iendo",
            "arse erse irse",
            "aron ieron",
            "aban ían",
            "aba",
            "ar er ir",
            "ó",
            "an en",
        ],
        Language::Pt => {
            &["mente", "ando endo indo", "aram eram iram", "avam iam", "ava", "ar er ir", "ou eu iu", "am em"]
        }
        Language::En => &["ly", "ing", "ed"],
    };
    groups.iter().position(|endings| endings.split(' ').any(|ending| word.ends_with(ending)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inflections_and_misspellings_are_variants_and_synonyms_are_not() {
        for same in ["adquirió", "adquirio", "adquirían", "adquirieron", "adqurió", "adquir"] {
            assert!(is_variant("adquirió", same, Language::Es), "{same}");
        }
        for (target, other) in
            [("adquirió", "compró"), ("adquirió", "admitió"), ("conciso", "corto"), ("lid", "vid")]
        {
            assert!(!is_variant(target, other, Language::Es), "{other}");
        }
        assert!(is_variant("running", "runs", Language::En));
    }

    #[test]
    fn endings_clash_in_number_and_verb_form() {
        let found = ["vencieron", "vencer", "logros", "acabaron con"]
            .map(|word| clash("batieron", word, Language::Es));
        assert_eq!(found, [0.0, VERB_CLASH, 1.0 + VERB_CLASH, 0.0]);
    }
}
