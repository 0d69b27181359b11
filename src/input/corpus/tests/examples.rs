//! Cleaning, classes and groups.

use super::*;
use crate::maths::stats::one_each;

fn each<'a, T>(corpus: &'a Corpus, field: impl Fn(&'a Example) -> T) -> Vec<T> {
    corpus.examples.iter().map(field).collect()
}

#[test]
fn pairs_give_their_complex_then_their_simple_text() {
    let csv = "id,c,s\n1,\" An\u{303}o\u{a0}\n \u{93}x\u{85}\",b\n2,igual, igual\n3,,d\n4,e,f\n";
    let corpus = corpus(csv, &rewrites("c", "s")).unwrap();
    assert_eq!(corpus.classes, ["simple", "complex"]);
    assert_eq!(
        each(&corpus, |e| (
            e.text.as_str(),
            e.labels.iter().next().unwrap(),
            e.rewrite,
            e.row,
            e.extra[0].as_str()
        )),
        [
            ("Año \u{93}x\u{85}", 1, Some(0), 2, "1"),
            ("b", 0, Some(0), 2, "1"),
            ("e", 1, Some(1), 6, "4"),
            ("f", 0, Some(1), 6, "4")
        ]
    );
    assert_eq!(corpus.extra_columns, ["id"]);
    assert_eq!(corpus.row_counts, RowCounts { rows: 4, identical_sides: 1, empty: 1, unlabelled: 0 });
}

#[test]
fn classes_are_sorted_under_their_commonest_spelling() {
    let words = corpus("text,label\na,spam\nb,Spam \nc,Spam\nd,ham\ne,\n", &labelled()).unwrap();
    assert_eq!(words.classes, ["ham", "Spam"]);
    assert_eq!(each(&words, |e| e.labels.clone()), one_each(&[1, 1, 1, 0]));
    let numbers = corpus("text,label\na,1.0e+01\nb,2.0\nc,-1\nd,2\n", &labelled()).unwrap();
    assert_eq!(numbers.classes, ["-1", "2", "10"]);
}

#[test]
fn a_missing_value_is_no_numbered_class() {
    assert_refused(corpus("text,label\na,0\nb,NA\nc,1\n", &labelled()), &["row 3", "`NA`"]);
    assert_eq!(corpus("text,label\na,EU\nb,NA\n", &labelled()).unwrap().classes, ["EU", "NA"]);
}

#[test]
fn groups_join_through_pairs_texts_and_values() {
    let csv = "c,s,doc\na,b,\nc,d,1\ne,f,\ng,h,\ni,e,1\nb,j,\n";
    let corpus = corpus(csv, &CorpusSettings { group: Some("doc".into()), ..rewrites("c", "s") }).unwrap();
    assert_eq!(each(&corpus, |e| e.group), [0, 0, 1, 1, 1, 1, 2, 2, 1, 1, 0, 0]);
    assert_eq!(corpus.groups(), 3);
}

#[test]
fn the_digest_follows_texts_and_labels_alone() {
    let digest = |csv| corpus(csv, &labelled()).unwrap().digest();
    let base = digest("text,label\na,x\nb,y\n");
    assert_eq!(base, digest("label;id;text\nx;1; a\n\ny;2;b\n"));
    for other in ["text,label\nb,y\na,x\n", "text,label\na,x\nb,z\n", "text,label\na,x\nB,y\n"] {
        assert_ne!(base, digest(other));
    }
}

#[test]
fn a_corpus_needs_two_classes() {
    assert_refused(corpus("c,s\n", &rewrites("c", "s")), &["corpus.csv", "no example"]);
    assert_refused(corpus("c,s\na,a\n", &rewrites("c", "s")), &["1 with identical sides"]);
    assert_refused(corpus("c,s\na,b\n", &rewrites("c", "C")), &["given twice"]);
    let first = CorpusSettings { limit: Some(1), ..labelled() };
    assert_refused(corpus("text,label\na,x\nb,X\nc,y\n", &first), &["two classes", "`limit`"]);
}

/// Each label stands in twenty rows, but the last, which stands in one.
fn with_labels(labels: &[&str]) -> Result<Corpus> {
    let (rare, common) = labels.split_last().unwrap();
    let labels = common.repeat(20).into_iter().chain([*rare]);
    let rows = String::from_iter(labels.enumerate().map(|(n, label)| format!("t{n},\"{label}\"\n")));
    corpus(&format!("text,label\n{rows}"), &labelled())
}

fn assert_each_is_a_class(labels: &[&str]) {
    assert_eq!(with_labels(labels).unwrap().classes.len(), labels.len());
}

#[test]
fn several_labels_in_one_cell_are_refused_and_names_with_a_separator_are_not() {
    let several: [&[&str]; 7] = [
        &["4", "27", "4,27"],
        &["a", "b", "b; A"],
        &["a", "['b']", "['a', 'b']"],
        &["a|b", "a|c", "b|c"],
        &["ira", "miedo", "ira miedo"],
        &["mal trato", "precio", "mal trato / precio"],
        &["a", "b", "a+b"],
    ];
    for labels in several {
        assert_refused(with_labels(labels), &["several labels", labels[2], "`keep_labels: true`"]);
    }
    let single: [&[&str]; 4] = [
        &["Health, Safety", "Health", "Law"],
        &["very good", "good", "very bad", "bad"],
        &["billing/refund", "billing", "shipping/refund"],
        &["C", "C++", "C#"],
    ];
    single.into_iter().for_each(assert_each_is_a_class);
}

#[test]
fn a_misspelt_label_is_refused_and_a_rare_class_is_not() {
    for slip in ["queja.", "quéja", "'queja'", "qeuja", "quejas"] {
        assert_refused(
            with_labels(&["queja", "elogio", slip]),
            &["row 42", &format!("`{slip}`"), "of `queja`"],
        );
    }
    assert_refused(with_labels(&["no spam", "no_spam", "spam"]), &["`no spam`", "`no_spam`"]);
    let distinct: [&[&str]; 5] = [
        &["grade A", "grade B"],
        &["class1", "class2"],
        &["1", "-1"],
        &["A", "A-"],
        &["gato", "pato", "oso"],
    ];
    distinct.into_iter().for_each(assert_each_is_a_class);
}

#[test]
fn twins_are_one_group_and_count_as_repeats() {
    let csv = "text,label\n\"¿Qué fin, ΟΔΟΣ?\",a\n\"¿ que ﬁn ,οδος ？\",a\n\"¿Qué\u{ad} fin, ΟΔΟΣ?\",b\n¿Qué fin?,b\n";
    let corpus = corpus(csv, &labelled()).unwrap();
    assert_eq!((each(&corpus, |e| e.group), Audit::of(&corpus).repeats), (vec![0, 0, 0, 1], 2));
}

#[test]
fn a_sample_of_a_sorted_file_keeps_every_class_in_proportion_and_grows_with_its_limit() {
    let label = |row: usize| match row {
        ..80 => "x",
        80..99 => "y",
        _ => "z",
    };
    let file =
        format!("text,label\n{}", String::from_iter((0..100).map(|row| format!("t{row},{}\n", label(row)))));
    let rows = |limit| {
        let sample = corpus(&file, &CorpusSettings { limit: Some(limit), ..labelled() }).unwrap();
        Vec::from_iter(sample.examples.iter().map(|example| example.row - 2))
    };
    assert_eq!(rows(3), [0, 80, 99]);
    assert_eq!(rows(11), [0, 1, 2, 3, 4, 5, 6, 7, 80, 81, 99]);
}

#[test]
fn classes_name_the_labels_that_count_from_0() {
    let named = |names: &[&str]| CorpusSettings {
        classes: Some(names.iter().map(|&name| name.into()).collect()),
        ..labelled()
    };
    let read = corpus("text,label\na,1.0\nb,0\nc,Polite\n", &named(&["rude", "polite"])).unwrap();
    assert_eq!(
        Vec::from_iter(read.examples.iter().map(|example| example.labels.clone())),
        one_each(&[1, 0, 1])
    );
    assert_eq!(read.classes[0], "rude");
    assert_refused(
        corpus("text,label\na,1\nb,2\n", &named(&["x", "y"])),
        &["row 3", "`classes` names only 2"],
    );
    assert_refused(corpus("text,label\na,1\nb,z\n", &named(&["x", "y"])), &["row 3", "not in `classes`"]);
    assert_refused(corpus("text,label\na,1\nb,0\n", &named(&["x", "X"])), &["stands twice"]);
}
