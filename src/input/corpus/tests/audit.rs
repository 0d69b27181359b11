//! The audit and the cues, on corpora with planted shortcuts.

use super::*;
use crate::maths::stats::Labels;

fn of_rows(rows: impl IntoIterator<Item = (String, &'static str)>) -> Corpus {
    let lines: String = rows.into_iter().map(|(text, label)| format!("{text},{label}\n")).collect();
    corpus(&format!("text,label\n{lines}"), &labelled()).unwrap()
}

#[test]
fn repeats_and_conflicts_are_counted() {
    let audit = Audit::of(&corpus("text,label\na,x\na,y\na,y\nb,x\nb,x\nc,\n", &labelled()).unwrap());
    let json = serde_json::to_string(&audit).unwrap();
    assert_eq!(
        json,
        r#"{"texts":5,"task":"one_class","labels":{"x":3,"y":2},"groups":2,"without_text":0,"rows":6,"identical_sides":0,"empty":1,"unlabelled":0,"repeats":3,"conflicting_labels":1,"leaks":[]}"#
    );
    assert_eq!(serde_json::from_str::<Audit>(&json).unwrap(), audit);
}

#[test]
fn leaks_allow_for_class_sizes_and_chance() {
    let text = |i: usize, marks: &[(char, usize)]| {
        marks.iter().filter(|(_, texts)| i < *texts).map(|(mark, _)| *mark).chain(['a']).collect()
    };
    // `!` is in a third of each class, and `?` is lopsided but too rare to tell.
    let large = (0..900).map(|i| (text(i, &[('!', 300), ('?', 9), (';', 9)]), "large"));
    let small = (0..90).map(|i| (text(i, &[('!', 30), (';', 15), ('\u{93}', 40)]), "small"));
    let leaks = Audit::of(&of_rows(large.chain(small))).leaks;
    let found: Vec<_> = leaks.iter().map(|l| (&*l.character, l.texts["large"], l.texts["small"])).collect();
    assert_eq!(found, [("U+0093", 0, 40), (";", 9, 15)]);
}

#[test]
fn sentences_end_before_a_capital() {
    for (text, count) in [("Vale 3.5, etc. y más.", 1), ("Dijo «no.» ¿Vienes? Él sí", 3), ("Art. 5", 1)]
    {
        assert_eq!(Cue::SentenceCount.measure(text.into()), count, "{text}");
    }
}

#[test]
fn a_cue_is_fitted_without_the_test_rows() {
    let [a, b] = &[0, 1].map(Labels::one);
    let others = [(1, a), (2, a), (8, b), (9, b), (10, b)];
    let tested = [(4, a), (6, b), (20, a)];
    assert_eq!(cue_hits(&others, &tested), 2);
    // A constant cue falls back on the majority of the other rows.
    assert_eq!(cue_hits(&others.map(|(_, label)| (1, label)), &tested), 1);
    assert_eq!(cue_hits(&[], &[]), 0);
}

#[test]
fn removing_marks_keeps_words_apart_and_leaves_no_stray_space() {
    let without = |text| crate::input::corpus::without_marks(text, &['\u{93}', '\u{94}', ';']);
    assert_eq!(without("Dijo \u{93}sí\u{94}, y ; no;tal;"), "Dijo sí, y no tal");
}
