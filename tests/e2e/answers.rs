//! Audits a column of a model's answers.

use serde_json::json;

use crate::project::{OWN_TABLES, Project, assert_refused, draw, test_data};

const ROWS: usize = 1500;
const AUDIT: &str = "study answers.csv --predicted guess --target-error 0.1 --out out";

/// The model says `yes` far too often, and a `no` is right unless it is stated with the highest confidence.
/// Gives each row's label, answer and level of confidence.
fn row(index: usize) -> (&'static str, &'static str, usize) {
    let level = (3.0 * draw(format!("level {index}"))) as usize;
    let (answer, other) = if draw(index) < 0.5 { ("yes", "no") } else { ("no", "yes") };
    let error = if answer == "no" && level < 2 { 0.01 } else { 0.6 };
    (if draw(format!("luck {index}")) < error { other } else { answer }, answer, level)
}

fn write(project: &Project, header: &str, line: impl Fn(usize, &str, &str, usize) -> String) {
    let lines = (0..ROWS).map(|index| {
        let (label, answer, level) = row(index);
        line(index, label, answer, level) + "\n"
    });
    project.write("answers.csv", format!("{header}\n{}", String::from_iter(lines)));
}

fn accuracy(is_counted: impl Fn(usize) -> bool) -> f64 {
    (0..ROWS).filter(|&index| row(index).0 == row(index).1 && is_counted(index)).count() as f64 / ROWS as f64
}

const ACCURACY: &str =
    "select value from metrics where method = 'classifier' and metric = 'accuracy' and fold is null";

#[test]
fn the_answers_stay_the_models_and_a_confidence_is_worth_what_the_labels_show_on_any_scale() {
    let project = Project::empty();
    let mut rules = Vec::new();
    for scale in
        [["0.1", "0.5", "0.99"], ["1", "2", "10"], ["5%", "\"60,5 %\"", "100%"], ["low", "Medium", "HIGH"]]
    {
        write(&project, "text,label,guess,sure", |index, label, answer, level| {
            format!("text {index},{label},{answer},{}", scale[level])
        });
        let result = project.json(&format!("{AUDIT} --confidence sure"));
        assert_eq!(project.query(&result, ACCURACY)[0][0], accuracy(|_| true));
        let decided = "select distinct predicted, stated_confidence from decisions join answers using (id, fold) where decision = 'keep' and decisions.role <> 'validation'";
        let kept = project
            .query(&result, &format!("select count(*), min(predicted), max(predicted) from ({decided})"));
        assert_eq!(kept, json!([[2, "no", "no"]]), "{scale:?}");
        rules.push(project.query(&result, "select decided, error from rules"));
        // Neither column is a baseline or a slice of its own model.
        assert_eq!(
            project.query(&result, "select count(*) from baselines where name like 'column:%'"),
            json!([[0]])
        );
    }
    assert!(rules.iter().all(|rule| *rule == rules[0]) && rules[0][0][0].as_f64() > Some(0.25), "{rules:?}");
    let table = project.read("out/latest/report/tables/worth.md");
    assert!(
        table.lines().any(|line| line.starts_with("| no | low |") && line.ends_with("| keep |")),
        "{table}"
    );
    assert!(
        table.lines().any(|line| line.starts_with("| no | HIGH |") && line.ends_with("| review |")),
        "{table}"
    );
}

#[test]
fn an_answer_that_is_no_class_is_wrong_and_shown_and_never_decided_even_with_no_texts_or_confidence() {
    let project = Project::empty();
    let is_class = |index: usize| !index.is_multiple_of(10);
    write(&project, "label,guess", |index, label, answer, _| {
        let said = if is_class(index) {
            format!("**{}**.", answer.to_uppercase())
        } else {
            ["", "<b>not no</b>"][index / 10 % 2].into()
        };
        format!("{},{said}", usize::from(label == "yes"))
    });
    assert_refused(&mut project.duda(AUDIT), &["most answers in `guess` are no class", "--classes"]);
    let result = project.json(&format!("{} --classes no,yes", AUDIT.replace("0.1", "0.6")));
    assert_eq!(project.query(&result, ACCURACY)[0][0], accuracy(is_class));
    let decisions = "select distinct predicted = '', decision from decisions order by 1";
    assert_eq!(project.query(&result, decisions).as_array().unwrap().last(), Some(&json!([true, "review"])));
    assert_eq!(
        project.query(&result, "select count(*) from decisions where predicted = '' and decision = 'keep'"),
        json!([[0]])
    );
    let alarms = result["alarms"].to_string();
    assert!(
        alarms.contains("150 of 1500 answers on test texts are no class")
            && alarms.contains("`<b>not no</b>`"),
        "{alarms}"
    );
    assert!(!project.read("out/latest/report.html").contains("<b>not no"));
    // The history pairs the two runs row by row.
    let again = project.json(&format!("{} --classes no,yes", AUDIT.replace("0.1", "0.5")));
    project
        .duda(&format!("diff {} {}", result["run"].as_str().unwrap(), again["run"].as_str().unwrap()))
        .assert()
        .success();
}

#[test]
fn what_would_misread_the_answers_is_refused() {
    let project = Project::shipped();
    write(&project, "text,label,guess", |index, label, answer, _| {
        format!("text {index},{},{}", usize::from(label == "yes"), 1 + usize::from(answer == "yes"))
    });
    assert_refused(&mut project.duda(AUDIT), &["count the classes from 1"]);
    assert_refused(
        &mut project.duda(&format!("{AUDIT} --label label --confidence gues")),
        &["`gues`", "did you mean `guess`"],
    );
    assert_refused(&mut project.duda(&format!("{AUDIT} --student")), &["--cascade"]);
    let rewrites = "study data/pairs.csv --complex complex --simple simple --predicted topic --out out";
    assert_refused(&mut project.duda(rewrites), &["a row of rewrites has two texts"]);
    write(&project, "text,label,guess", |index, label, answer, _| format!("text {index},{label},{answer}"));
    project.json(&format!("{AUDIT} --dry-run"));
    let run = "run out/pipeline.yaml --out out";
    assert_refused(
        &mut project.duda(&format!("{run} --set learnt.method=softmax")),
        &["states answers", "method: learnt"],
    );
    assert_refused(
        &mut project.duda(&format!("{run} --set corpus.label_separator=;")),
        &["an answer is one class"],
    );
}

#[test]
fn a_table_whose_predicted_label_disagrees_with_its_probabilities_is_refused() {
    let project = Project::shipped();
    let run = format!("{OWN_TABLES} --set corpus.predictions=answers.csv");
    let with = |of_answer: f64| {
        write(&project, "id,label,Predicted,probs_no,probs_yes", |index, label, answer, level| {
            let own = if level == 0 { of_answer } else { 0.9 };
            let yes = if answer == "yes" { own } else { 1.0 - own };
            format!("{index},{label},{answer},{},{yes}", 1.0 - yes)
        });
    };
    with(0.25);
    let first = (0..ROWS).find(|&index| row(index).2 == 0).unwrap();
    assert_refused(
        &mut project.duda(&run),
        &["answers.csv", &format!("row {}: `Predicted` is", first + 2), "--predicted Predicted"],
    );
    // Where the probabilities tie, the table's own answer is the model's.
    with(0.5);
    assert_eq!(project.query(&project.json(&run), ACCURACY)[0][0], accuracy(|_| true));
    write(&project, "id,label,predicted", |index, label, answer, _| format!("{index},{label},{answer}"));
    assert_refused(&mut project.duda(&run), &["no column is named `probs`", "--predicted predicted"]);
}

#[test]
#[ignore = "needs DUDA_TEST_DATA, Chromium, npm and pdftotext"]
fn gpt_4o_is_right_on_696_of_1000_requests_and_can_decide_some_at_a_tenth_wrong() {
    let project = Project::empty();
    let flags = "--label Prediction_human --predicted Prediction_gpt-4o --confidence Confidence_gpt-4o --classes impolite,polite";
    let result = project.json(&format!(
        "study {} {flags} --target-error 0.1 --out out",
        test_data("politeness/politeness_dataset.csv")
    ));
    assert_eq!(result["answers"][0]["short"], "69.6% right");
    assert_eq!(project.query(&result, "select decided > 0.1, missed from rules"), json!([[true, false]]));
    assert!(
        crate::browser::open(&project, "latest/report.html")["text"]
            .as_str()
            .unwrap()
            .contains("What its answers are worth")
    );
}
