//! The baselines of a report, and the alarms that they raise.

use serde_json::{Value, json};

use crate::project::{OWN_TABLES, Project};

/// Predictions in two folds of which `right` in ten are right. One word gives the label, and `source` does nine
/// times in ten. `serial` counts up, first through one class and then through the other.
fn run(project: &Project, right: usize) -> (Value, Vec<String>) {
    let row = |n: usize| {
        let (label, draw) = (n % 2, n / 4);
        let answer = if draw % 10 < right { label } else { 1 - label };
        let source = ["herald", "times"][if (draw + 5) % 10 < 9 { label } else { 1 - label }];
        let probs = ["[0.8, 0.2]", "[0.2, 0.8]"][answer];
        format!(
            "{n},{},{label},\"{probs}\",{} {n:03},{source},{},{}\n",
            n / 2 % 2,
            ["good", "poor"][label],
            1000 * label + n,
            draw % 3
        )
    };
    project.write(
        "p.csv",
        format!("id,fold,label,probs,text,source,serial,noise\n{}", String::from_iter((0..400).map(row))),
    );
    let result = project.json(&format!("{OWN_TABLES} --set corpus.predictions=p.csv"));
    let mut first_screen: Value =
        serde_json::from_str(&project.read("out/latest/report/answers.json")).unwrap();
    (result, serde_json::from_value(first_screen["alarms"].take()).unwrap())
}

#[test]
fn a_baseline_that_wins_and_a_column_that_gives_the_label_away_are_alarming() {
    let project = Project::shipped();
    let (result, alarms) = run(&project, 8);
    let rows = project.query(
        &result,
        "select name, round(accuracy, 2), round(difference, 2), leaks from baselines order by name",
    );
    let expected = json!([
        ["column:noise", 0.5, -0.3, false],
        ["column:serial", 1.0, 0.2, true],
        ["column:source", 0.9, 0.1, true],
        ["commonest", 0.5, -0.3, false],
        ["length", 0.5, -0.3, false],
        ["ngrams", 1.0, 0.2, false],
    ]);
    assert_eq!(rows, expected);
    // McNemar's exact test of 80 texts against none.
    let p = project.query(&result, "select p_value / pow(0.5, 79) from baselines where name = 'ngrams'");
    assert!((p[0][0].as_f64().unwrap() - 1.0).abs() < 1e-6, "{p}");
    let has = |alarms: &[String], phrase: &str| alarms.iter().any(|alarm| alarm.contains(phrase));
    assert!(has(&alarms, "n-grams does better: 100.0%, against the classifier's 80.0%"), "{alarms:?}");
    assert!(has(&alarms, "`source` alone gives the label away") && !has(&alarms, "`noise`"), "{alarms:?}");

    let (_, alarms) = run(&project, 10);
    assert!(
        has(&alarms, "`source` alone gives the label away") && !has(&alarms, "does better"),
        "{alarms:?}"
    );
}
