//! Several labels a text: the forms that they come in, a study, a bundle, own tables, and what is refused.

use serde_json::{Value, json};

use crate::project::{OWN_TABLES, Project, assert_refused};

const SCRIPT: &str = "several_labels.py";
const STUDY: &str = "study train.jsonl --test test.jsonl --model tiny --target-error 0.2";
const PIPELINE: &str = "run out/train/pipeline.yaml --out out/train";

fn project() -> Project {
    let project = Project::shipped();
    project.checkpoint("tiny", "plain", 0);
    project.python(SCRIPT, &["write"]);
    project
}

fn metric(project: &Project, result: &Value, name: &str) -> f64 {
    let sql = format!(
        "select value from metrics where method = 'classifier' and metric = '{name}' and fold is null"
    );
    project.query(result, &sql)[0][0].as_f64().unwrap()
}

fn printed(project: &Project, command: &str) -> String {
    String::from_utf8(project.duda(command).assert().success().get_output().stdout.clone()).unwrap()
}

#[test]
fn every_form_of_one_corpus_reads_alike_and_a_doubtful_one_is_refused() {
    let project = project();
    let expected = project.json("inspect train.jsonl --text text --label tags");
    assert_eq!([&expected["task"], &expected["texts"]], [&json!("several_labels"), &json!(1200)]);
    for form in [
        "printed.csv --text text --label tags",
        "lists.parquet --text text --label tags",
        "hub.parquet --text text --label tags",
        "joined.csv --text text --label tags --label-separator ; --empty-label none",
        "wide.csv --text text --label card --label fees --label loan --label rare",
        "slots.xlsx --text text --label tag0 --label tag1 --label tag2 --label tag3 --empty-label none",
    ] {
        assert_eq!(project.json(&format!("inspect {form}"))["digest"], expected["digest"], "{form}");
    }
    let sizes = |audit: &Value| Vec::from_iter(audit["labels"].as_object().unwrap().values().cloned());
    for form in [
        "hot.parquet --text text --label tags",
        "bare.tsv --no-header --text 1 --label 2 --label-separator , --empty-label none",
        "bare.xlsx --no-header --text column_1 --label 2 --label 3 --label 4 --label 5",
    ] {
        let found = project.json(&format!("inspect {form}"));
        assert_eq!((sizes(&found), &found["texts"]), (sizes(&expected), &expected["texts"]), "{form}");
    }
    let without_empty = project.json("inspect joined.csv --text text --label tags --label-separator ;");
    assert!(without_empty["empty"].as_u64() > Some(200));

    for (command, phrase) in [
        ("joined.csv --text text --label tags", "`label_separator`"),
        ("bare.tsv --text 1 --label 2", "--no-header"),
        ("wide.csv --no-header --text 1 --label 2 --label 3", "row 1: `column_2` is `card`"),
        ("wide.csv --text text --label card --empty-label none", "`empty_label` is for several labels"),
        ("train.jsonl --text tags --label text", "`tags` holds a list"),
    ] {
        assert_refused(&mut project.duda(&format!("inspect {command}")), &[phrase]);
    }
}

#[test]
fn a_study_agrees_with_scikit_learn_and_its_bundle_does_what_the_report_says() {
    let project = project();
    let result = project.json(&format!("{STUDY} --student"));
    let expected: Value =
        serde_json::from_str(&project.python(SCRIPT, &["figures", result["run"].as_str().unwrap()])).unwrap();
    for name in ["accuracy", "brier", "macro_f1", "mean_loss", "micro_f1"] {
        assert!((metric(&project, &result, name) - expected[name].as_f64().unwrap()).abs() < 1e-9, "{name}");
    }
    assert!(metric(&project, &result, "micro_f1") > 0.85);
    let auroc = project.query(&result, "select auroc from label_calibration where class = 'card'");
    assert!((auroc[0][0].as_f64().unwrap() - expected["auroc"].as_f64().unwrap()).abs() < 1e-9);
    // The listed thresholds are those that gave the answers.
    let sql = "select bool_and((probs[1] >= threshold) = contains(predicted, 'card')), min(threshold) != 0.5 \
               from predictions, label_calibration where class = 'card'";
    assert_eq!(project.query(&result, sql), json!([[true, true]]));
    let sql = "select string_agg(distinct candidate, ' ' order by candidate), (select min(metric) from baselines) from candidates";
    assert_eq!(project.query(&result, sql), json!([["finetune probe", "macro_f1"]]));
    assert!(result["answers"][0]["short"].as_str().unwrap().starts_with("Macro F1 0."));
    assert!(
        result["alarms"].to_string().contains("Too rare to judge, with under 20 held-out texts each: `rare`")
    );

    let rows =
        printed(&project, "predict test.jsonl --text text --model out/train/latest/bundle --format jsonl");
    let rows = Vec::from_iter(rows.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let judged =
        Value::from_iter(rows.iter().map(|row| json!([row["label"], row["probability"], row["decision"]])));
    let sql = "select predicted, probability, decision from decisions where role = 'test' order by id";
    assert_eq!(judged, project.query(&result, sql));
    for labels in [json!([]), json!(["card", "fees"])] {
        assert!(rows.iter().any(|row| row["labels"] == labels), "{labels}");
    }
    let sql = "select decided > 0.5, abs(error - (select avg(loss) from decisions where role = 'test' and decision = 'keep')) < 1e-9 \
               from rules where unit = 'texts'";
    assert_eq!(project.query(&result, sql), json!([[true, true]]));
    let card = project.read("out/train/latest/student/README.md");
    assert!(card.contains("any of 4 labels") && card.contains("macro F1 is 0."), "{card}");
    project.duda("export out/train/latest/bundle exported").assert().success();
    assert!(project.read("exported/config.json").contains("multi_label_classification"));

    for (setting, phrase) in [
        ("race.candidates=[contrastive]", "`contrastive` is not defined for several labels a text"),
        ("probe.class_weights=balanced", "`class_weights` is not defined for several labels a text"),
        ("bundle.each_class=true", "`each_class` and `class_targets` are not defined"),
    ] {
        assert_refused(&mut project.duda(&format!("{PIPELINE} --set {setting}")), &[phrase]);
    }
}

#[test]
fn fine_tuning_gets_every_score_and_its_export_is_imported_only_for_the_same_task() {
    let project = project();
    project.edit(
        "pipelines/quickstart.yaml",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "../tiny",
    );
    let corpus = "--set corpus.path=test.jsonl --set corpus.text=text --set corpus.label=tags --set corpus.complex=null \
                  --set corpus.simple=null --set split.folds=2 --set gmm.components=[1]";
    let result = project.run(corpus);
    let methods = project.methods(&result);
    assert_eq!(methods.as_str().unwrap().replace("free ", ""), crate::project::EVERY_METHOD);
    assert_eq!(
        project.query(&result, "select bool_and(weighted_probs != probs) from predictions"),
        json!([[true]])
    );

    project.duda("export out/latest/bundle exported").assert().success();
    project.write("four.csv", "text,label\na,card\nb,fees\nc,loan\nd,rare\ne,card\nf,fees\n");
    project.write(
        "import.yaml",
        "stages:\n  corpus: {path: test.jsonl, text: text, label: tags}\n  \
         split: {folds: 2, validation: 0, calibration: 0, stable: true}\n  import: {path: exported}\n  tokenize: {}\n  infer: {}\n",
    );
    let imported = project.json("run import.yaml --out imported");
    let rows = printed(&project, "predict test.jsonl --text text --model out/latest/bundle --format jsonl");
    let labels = rows.lines().map(|line| json!([serde_json::from_str::<Value>(line).unwrap()["label"]]));
    assert_eq!(
        project.query(&imported, "select predicted from predictions order by id"),
        Value::from_iter(labels)
    );
    assert_refused(
        &mut project
            .duda("run import.yaml --out imported --set corpus.path=four.csv --set corpus.label=label"),
        &["was trained for several labels a text, and the corpus has one class a text"],
    );
}

#[test]
fn own_tables_get_thresholds_a_promise_label_issues_corrections_and_gates() {
    let project = Project::shipped();
    project.python(SCRIPT, &["tables"]);
    let run = format!("{OWN_TABLES} --set corpus.predictions=own.parquet");
    let result = project.json(&run);
    let sql = "select decided > 0.5, error < target_error, task_type from rules";
    assert_eq!(project.query(&result, sql), json!([[true, true, "several_labels"]]));
    let sql = "select avg((id % 30 = 0)::int) > 0.4 from label_issues where rank <= 50";
    assert_eq!(project.query(&result, sql), json!([[true]]));
    let sql = "select bool_and(calibrated_ece < ece), bool_and(abs(mean_probability - share) < 0.03) from label_calibration";
    assert_eq!(project.query(&result, sql), json!([[true, true]]));

    project.python(SCRIPT, &["correct", "out/latest/label_review.xlsx"]);
    let corrected = project.json(&format!("{run} --set corpus.corrections=corrected.xlsx"));
    assert_eq!(
        project.query(&corrected, "select label from corrections order by line"),
        json!([["card|loan"], [""]])
    );

    // With two labels' columns swapped, the model is plainly worse.
    project.python(SCRIPT, &["swap"]);
    let pipeline = project.read("pipelines/own-tables.yaml");
    project.write(
        "pipelines/own-tables.yaml",
        pipeline + "gates:\n  - {metric: macro_f1, significance: 0.05}\n  - {metric: recall, class: card, largest_drop: 0.1}\n",
    );
    let tripped = project.duda(&run).assert().failure();
    let said = String::from_utf8_lossy(&tripped.get_output().stderr).into_owned();
    assert!(
        said.contains("macro_f1 of") && said.contains("recall of") && said.contains("fell from"),
        "{said}"
    );

    assert_refused(
        &mut project.duda(&format!("{OWN_TABLES} --set corpus.predictions=logits.csv")),
        &["logits.csv: row 2", "apply a sigmoid"],
    );
}
