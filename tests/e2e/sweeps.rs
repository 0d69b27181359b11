//! The model that a run ships: the winner of a sweep, or a final one.

use serde_json::{Value, json};

use crate::labelled::rows;
use crate::project::{Project, QUICKSTART, assert_refused};

const LABELLED: &str = "--set corpus.text=text --set corpus.label=label --set corpus.limit=null \
                        --set finetune.matrix.member=2 --set dropout.matrix.rate=[0.1]";

#[test]
fn the_winner_on_validation_rows_stands_at_the_top_whatever_the_test_rows_say() {
    let project = Project::tiny();
    project.write("train.csv", format!("text,label\n{}", rows(0..300)));
    // Under these labels a model that has learnt gets every test text wrong.
    let wrong = rows(300..360)
        .replace("card", "x")
        .replace("loan", "card")
        .replace("fees", "loan")
        .replace('x', "fees");
    project.write("test.csv", format!("text,label\n{wrong}"));
    let result = project.run(&format!(
        "{LABELLED} --set corpus.path=null --set corpus.path.train=train.csv --set corpus.path.test=test.csv \
         --set finetune.learning_rate=null --set finetune.matrix.learning_rate=[0,0.003]"
    ));
    let tested = "select learning_rate, avg(correct::int) > 0.2 from predictions where role = 'test' group by 1 order by 1";
    assert_eq!(project.query(&result, tested), json!([[0.0, true], [0.003, false]]));
    for page in ["bundle/README.md", "report.html"] {
        let text = project.read(&format!("out/latest/{page}"));
        assert!(text.contains("`learning_rate=0.003` won on the"), "{text}");
        assert!(text.contains("`learning_rate=0.003`, the one that the sweep chose"), "{text}");
    }
    let manifest = |folder: &str| project.read(&format!("out/latest/{folder}/bundle.json"));
    assert_eq!(manifest("bundle"), manifest("bundle-00001/bundle"));
    assert!(
        project.read("out/latest/bundle-00000/bundle/README.md").contains("which the sweep did not choose")
    );
}

#[test]
fn checkpoints_are_swept_and_splits_are_not() {
    let project = Project::tiny();
    project.python("families.py", &["tiny", "other", "distilbert"]);
    let few = "--set finetune.matrix.member=2 --set dropout.matrix.rate=[0.1]";
    project.run(&format!("{few} --set model.name=null --set model.matrix.name=[./tiny,./other]"));
    assert_eq!(project.json("history --out out")[0]["headlines"][0]["subject"], "the classifier");
    let report = project.read("out/latest/report.html");
    assert!(report.contains("Of 2 models, `name=") && report.contains("If each fold takes its own winner"));
    project.run(&format!("bundle {few} --set split.matrix.seed=[1,2]"));
    // Every later stage inherits these axes, and only those that state them are named.
    let changes = project.json("diff --out out")["changes"].take();
    let names = changes.as_array().unwrap().iter().filter_map(|change| change["name"].as_str());
    let axes = names.filter(|name| name.ends_with(".matrix.name") || name.ends_with(".matrix.seed"));
    assert_eq!(Vec::from_iter(axes), ["model.matrix.name", "split.matrix.seed"]);
    let runs = std::fs::read_dir(project.path("out/runs")).unwrap().map(|run| run.unwrap().path());
    let cards: Vec<String> =
        runs.map(|run| std::fs::read_to_string(run.join("bundle/README.md")).unwrap()).collect();
    assert_eq!(cards.iter().filter(|card| card.contains("## The sweep")).count(), 1);
}

#[test]
fn a_final_model_trains_on_the_test_rows_and_its_card_quotes_the_folds() {
    let project = Project::tiny();
    let plain = project.run("bundle");
    project.edit(QUICKSTART, "  bundle:", "  refit: {}\n  bundle:");
    let result = project.run("bundle");
    // `refit` also brings in `embed`.
    assert_eq!(result["ran"], 3);
    assert_eq!(project.digest(&result, "decisions"), project.digest(&plain, "decisions"));

    let read =
        |run: &Value, name: &str| project.read(&format!("{}/bundle/{name}", run["run"].as_str().unwrap()));
    let weights = |run| {
        serde_json::from_str::<Value>(&read(run, "bundle.json")).unwrap()["files"]["trained.safetensors"]
            .take()
    };
    assert_ne!(weights(&result), weights(&plain));
    let value = |sql: &str| project.query(&result, sql)[0][0].as_f64().unwrap();
    let trained = value("select count(*) from folds where fold = 0 and role in ('train', 'test')");
    let accuracy = value(
        "select 100 * avg(a) from (select avg(correct::int) a from predictions where member = 0 and role = 'test' group by fold)",
    );
    let card = read(&result, "README.md");
    assert!(card.contains(&format!("trained on {trained} texts")), "{card}");
    assert!(
        card.contains("are an estimate") && card.contains(&format!("{accuracy:.1}% over 3 folds")),
        "{card}"
    );

    project.edit(QUICKSTART, "refit: {}", "refit: {reads: [finetune]}");
    assert_refused(&mut project.duda(&format!("run {QUICKSTART} --dry-run")), &["the same `freeze` stage"]);
}
