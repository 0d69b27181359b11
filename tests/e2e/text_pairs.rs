//! Pairs of texts, from a file to a bundle at work.

use std::ops::Range;

use serde_json::{Value, json};

use crate::project::{Project, assert_refused};

const CLASSES: [&str; 3] = ["none", "one", "both"];
const CUES: [&str; 2] = ["el", "no"];
const STUDY: &str =
    "study train.csv --test test.csv --text premise --text claim --model tiny --target-error 0.3";

/// The label counts the texts that have one cue, so either text alone gives half of it. Rows 2k and 2k + 1 share their
/// premise.
fn rows(numbers: Range<usize>) -> String {
    let row = |n: usize| {
        let cues = [n / 2 % 2, n % 2];
        let [first, second] = cues.map(|cue| [CUES[cue]; 3].join(" "));
        let [premise, claim] = [n / 2, n].map(|number| 1000 + number * 7919 % 8999);
        format!("la cuenta {premise} {first},{second} que {claim} es,{}\n", CLASSES[cues[0] + cues[1]])
    };
    String::from_iter(numbers.map(row))
}

/// Ten test pairs have a premise of the training file.
fn project() -> Project {
    let project = Project::shipped();
    project.checkpoint("tiny", "plain", 0);
    project.write("train.csv", format!("premise,claim,label\n{}", rows(0..1000)));
    project.write(
        "test.csv",
        format!("premise,claim,label\n{}{}", rows(0..10).replace(" es,", " de,"), rows(2000..2090)),
    );
    project
}

fn printed(project: &Project, args: &str) -> [String; 2] {
    let output = project.duda(args).assert().success().get_output().clone();
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
}

fn figure(project: &Project, result: &Value, metric: &str) -> f64 {
    let sql = format!(
        "select value from metrics where method = 'classifier' and metric = '{metric}' and fold is null"
    );
    project.query(result, &sql)[0][0].as_f64().unwrap()
}

/// The bundle finds the corpus's two columns by itself.
fn assert_bundle_does_as_reported(project: &Project, result: &Value) {
    let [lines, _] = printed(
        project,
        &format!("predict test.csv --format jsonl --model {}", result["bundle"].as_str().unwrap()),
    );
    let rows = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let judged = Value::from_iter(
        rows.map(|row| json!([row["text"], row["second_text"], row["label"], row["decision"]])),
    );
    let sql = "select text, second_text, predicted, decision from decisions join examples using (id) where role = 'test' order by id";
    assert_eq!(judged, project.query(result, sql));
}

#[test]
fn a_probe_reads_both_texts_and_the_report_says_what_a_shared_text_leaks() {
    let project = project();
    let result = project.json(&format!("{STUDY} --effort quick"));
    assert!(figure(&project, &result, "accuracy") > 0.9);
    let sql = "select name, accuracy > 0.9 from baselines where name in ('ngrams', 'first_text', 'second_text') order by 1";
    assert_eq!(
        project.query(&result, sql),
        json!([["first_text", false], ["ngrams", true], ["second_text", false]])
    );
    let most_roles = "select max(n) from (select count(distinct role) n from examples join folds using (id) where role != 'test' group by text)";
    assert_eq!(project.query(&result, most_roles), json!([[1]]));
    let sharing = "with rows as (select * from examples join folds using (id)) \
    select count(*) from rows where role = 'test' and text in (select text from rows where role = 'train')";
    let sharing = project.query(&result, sharing)[0][0].as_f64().unwrap();
    assert!(sharing > 0.0 && figure(&project, &result, "pairs_with_shared_text") == sharing);
    let page = project.read("out/train/latest/report.html");
    assert!(page.contains(&format!(
        "{sharing} of 100 test pairs share a text with a training pair. The accuracy is "
    )));
    assert!(page.contains(" ‖ el el el que ") || page.contains(" ‖ no no no que "));
    assert_eq!(project.query(&result, "select distinct unit from rules"), json!([["texts"]]));
    assert_bundle_does_as_reported(&project, &result);

    let bundle = duda::Bundle::open(project.path("out/train/latest/bundle")).unwrap();
    let judged = bundle
        .judge_pairs(&[("la cuenta 1234 no no no", "no no no que 4321 es"), ("la cuenta", " ")])
        .unwrap();
    assert_eq!((judged[0].label.as_str(), judged[1].reason), ("both", Some("empty")));
    assert!(bundle.judge(&["la cuenta"]).unwrap_err().to_string().contains("pairs of texts"));

    for (command, phrase) in [
        ("predict data/notice.txt", "as prose"),
        ("predict test.csv --text premise", "Name two"),
        ("simplify data/notice.txt", "`duda simplify`"),
    ] {
        assert_refused(
            &mut project.duda(&format!("{command} --model out/train/latest/bundle")),
            &["pairs of texts", phrase],
        );
    }
    assert_refused(&mut project.duda("export out/train/latest/bundle exported"), &["a probe on pairs"]);

    project.json("run pipelines/drift.yaml --set drift.path=test.csv --set drift.model=out/train/latest/bundle --set drift.least_auroc=1 --set drift.least_excess=1 --out drift");
    assert!(project.read("drift/latest/to_label.csv").starts_with("\u{feff}text,second_text,label,"));

    // A correction finds its own pair, and not the one that shares its premise.
    let sheet = "out/train/latest/label_review.xlsx";
    let suspect = serde_json::from_str::<Value>(&project.python("review.py", &[sheet])).unwrap()[0].take();
    let corrected = CLASSES.iter().find(|class| suspect["label"] != **class).unwrap();
    project.python("review.py", &[sheet, "fixed.xlsx", &json!([[2, "corrected", corrected]]).to_string()]);
    let fixed =
        project.json("run out/train/pipeline.yaml corpus --out fixed --set corpus.corrections=fixed.xlsx");
    assert_eq!(
        project.query(&fixed, "select text, second_text from corrections join examples using (id)"),
        json!([[suspect["text"], suspect["second_text"]]])
    );
}

#[test]
fn fine_tuning_reads_the_texts_together_and_has_a_student_and_an_export() {
    let project = project();
    project
        .duda(&format!(
            "init . --from {}",
            STUDY.strip_prefix("study ").unwrap().replace(" --target-error 0.3", "")
        ))
        .assert()
        .success();
    let pipeline = "pipelines/my-train.yaml";
    assert!(!project.read(pipeline).contains("freeze"));
    project.edit(pipeline, "  race: {}", "  race: {epochs: 3, learning_rates: [0.003]}\n  distill: {epochs: 1}\n  ood: {corpora: {other: {path: ../data/pairs.csv, text: [complex, simple], limit: 20}}}");
    let run = format!("run {pipeline} --out out");
    for (setting, phrase) in [
        ("tokenize.windows=2", "one window"),
        ("race.candidates=[contrastive]", "`contrastive` training is not defined"),
        ("ood.corpora.other.text=complex", "two columns"),
    ] {
        assert_refused(&mut project.duda(&format!("{run} --set {setting}")), &[phrase]);
    }

    let raced = project.json(&format!("{run} race"));
    assert_eq!(
        project.query(&raced, "select candidate, epochs from candidates"),
        json!([["probe", 0], ["finetune", 3]])
    );

    let mut result = project.json(&format!("{run} --set race.candidates=[finetune]"));
    assert!(figure(&project, &result, "accuracy") > 0.9);
    assert_eq!(
        project.query(&result, "select count(second_text) from examples where corpus = 'other'"),
        json!([[20]])
    );
    result["bundle"] = "out/latest/bundle".into();
    assert_bundle_does_as_reported(&project, &result);
    let [table, _] = printed(&project, "predict test.csv --model out/latest/student --format csv");
    assert!(table.starts_with("line,start,end,text,second_text,label,"), "{table}");
    let [_, usage] = printed(&project, "export out/latest/bundle exported");
    assert!(usage.contains("`claim` as `text_pair`"), "{usage}");
    assert!(project.read("exported/tokenizer_config.json").contains("token_type_ids"));
}

#[test]
fn a_few_pairs_may_have_several_labels_each() {
    let project = project();
    for (file, numbers) in [("train.csv", 0..160), ("test.csv", 2000..2040)] {
        let labelled =
            rows(numbers).replace(",none", ",any").replace(",one", ",any|one").replace(",both", ",one|both");
        project.write(file, format!("premise,claim,label\n{labelled}"));
    }
    project.duda("init . --from train.csv --test test.csv --text premise --text claim --label-separator | --model tiny").assert().success();
    let mut result = project.json("run pipelines/my-train.yaml --out out --set race.candidates=[finetune] --set race.learning_rates=[0.003]");
    assert!(figure(&project, &result, "macro_f1") > 0.8);
    result["bundle"] = "out/latest/bundle".into();
    assert_bundle_does_as_reported(&project, &result);
}

#[test]
fn a_second_column_of_prose_that_explains_conflicting_labels_is_named() {
    let project = Project::empty();
    project.write("train.csv", format!("premise,claim,label\n{}", rows(0..40)));
    let [_, warned] = printed(&project, "inspect train.csv --text premise --label label");
    assert!(
        warned.contains("20 texts have conflicting labels") && warned.contains("--text premise --text claim"),
        "{warned}"
    );
    let audit = project.json("inspect train.csv --text premise --text claim --label label");
    assert_eq!([&audit["conflicting_labels"], &audit["repeats"], &audit["groups"]], [0, 0, 20]);
    assert_refused(
        &mut project.duda("inspect train.csv --text claim --text claim --label label"),
        &["given twice"],
    );
}

#[test]
fn own_predictions_on_pairs_are_matched_between_runs_by_both_texts() {
    let project = Project::empty();
    project.write("own.yaml", "stages: {tables: {predictions: own.jsonl}, unpack: {}, softmax: {kind: score, method: softmax}, evaluate: {}}");
    // The second run has the rows in the other order, and one more mistake.
    for (order, mistakes) in [(Vec::from_iter(0..40), 4), ((0..40).rev().collect(), 5)] {
        let row = |(id, n): (usize, usize)| {
            let probs = if n < mistakes { [0.4, 0.6] } else { [0.9, 0.1] };
            let probs = if n < 20 { probs } else { [probs[1], probs[0]] };
            format!(
                "{}\n",
                json!({"id": id, "label": n / 20, "probs": probs, "text": format!("p{}", n / 2), "second_text": format!("h{n}")})
            )
        };
        project.write("own.jsonl", String::from_iter(order.into_iter().enumerate().map(row)));
        project.json("run own.yaml --out out");
    }
    let diff = project.json("diff --out out");
    let broken = Value::from_iter(
        diff["broken"].as_array().unwrap().iter().map(|row| json!([row["text"], row["second_text"]])),
    );
    assert_eq!((broken, &diff["fixed"]), (json!([["p2", "h4"]]), &json!([])));
}
