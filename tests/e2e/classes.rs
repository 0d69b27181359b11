//! More than two classes: one that is too rare to learn, and very many.

use serde_json::{Value, json};

use crate::project::Project;

#[test]
fn the_card_opens_with_a_class_that_is_never_predicted_and_the_bundle_starts_from_the_free_score() {
    let project = Project::tiny();
    let row = |n: usize| {
        let label = if n.is_multiple_of(100) { "rare" } else { ["a", "b", "c"][n % 3] };
        format!("{}cuenta {n},{label}\n", ["el ", "no ", "que "][n % 3].repeat(n % 4))
    };
    project.write("many.csv", format!("text,label\n{}", String::from_iter((0..900).map(row))));
    let result = project.run(
        "bundle hybrid --set corpus.path=many.csv --set corpus.text=text --set corpus.label=label \
         --set corpus.limit=null --set split.matrix.fold=[0] --set finetune.matrix.member=1 \
         --set finetune.learning_rate=0.003",
    );
    let read = |name: &str| project.read(&format!("{}/bundle/{name}", result["run"].as_str().unwrap()));
    let card = read("README.md");
    assert!(card.starts_with("# Model card\n\n**The classifier never predicts `rare`"), "{card}");

    let scoring: Value = serde_json::from_str(&read("scoring.json")).unwrap();
    assert!(scoring["free"]["measure"].is_string(), "{}", scoring["free"]);
    let as_hybrid = "select count(*) > 200, median(abs(score - uncertainty)) < 1e-3 from decisions \
                     join scores using (id, fold) where method = 'hybrid'";
    assert_eq!(project.query(&result, as_hybrid), json!([[true, true]]));
}

#[test]
fn over_a_thousand_classes_make_a_small_report_and_no_row_for_a_mistake_that_was_never_made() {
    let project = Project::tiny();
    let row = |n: usize| format!("{}cuenta {n},c{}\n", "el ".repeat(n % 7), n % 1100);
    project.write("many.csv", format!("text,label\n{}", String::from_iter((0..2200).map(row))));
    project.duda("init . --from many.csv --model tiny").assert().success();
    let result = project
        .json("run pipelines/my-many.yaml report --set race.candidates=[probe] --set split.matrix.fold=[0]");
    let counted = "select min(count), sum(count) = (select count(*) from folds where role = 'test') \
                   from confusion where fold is null";
    assert_eq!(project.query(&result, counted), json!([[1, true]]));
    let report = project.read(result["report"].as_str().unwrap());
    assert!(report.contains("kinds of mistake") && report.len() < 2 << 20, "{}", report.len());
}
