//! The verdict, on synthetic data whose answer is known.

use serde_json::{Value, json};

use crate::project::Project;

/// The headline and the list under it.
fn verdict(settings: Value) -> String {
    let project = Project::shipped();
    project.json(&project.own_tables(settings));
    let report = project.read("out/latest/report.html");
    report.split_once("class=\"headline\">").unwrap().1.split_once("</ul>").unwrap().0.into()
}

#[test]
fn it_names_the_best_score_and_flags_the_inverted_ones() {
    let verdict = verdict(json!({"folds": 10, "softmax": 0.5, "mcd": 2, "latent": -1.5}));
    assert!(verdict.starts_with("Use mcd:") && verdict.contains("It costs 3 passes"), "{verdict}");
    assert!(!verdict.contains("provisional"), "{verdict}");
    let inverted = verdict.lines().find(|line| line.contains("Inverted")).unwrap();
    assert!(
        inverted.contains("fde_hist") && inverted.contains("gmm") && !inverted.contains("mcd"),
        "{inverted}"
    );
}

#[test]
fn with_one_fold_a_winner_is_provisional() {
    let verdict = verdict(json!({"folds": 1, "texts": 600, "softmax": 0.5, "mcd": 2, "latent": 0}));
    assert!(verdict.starts_with("Use mcd:") && verdict.contains("provisional"), "{verdict}");
}

#[test]
fn it_finds_no_winner_among_equal_scores() {
    for folds in [1, 10] {
        let verdict = verdict(json!({"folds": folds, "softmax": 1, "mcd": 1, "latent": 0}));
        let equal = verdict.lines().find(|line| line.contains("Not shown to be better")).unwrap();
        assert!(verdict.starts_with("Use softmax") && equal.contains("mcd"), "{verdict}");
    }
}
