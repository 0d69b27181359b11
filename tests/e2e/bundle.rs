//! Bundles, `duda predict` and drift.

use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::project::{Project, assert_refused};

#[expect(dead_code)]
#[path = "../../examples/judge.rs"]
mod example;

pub const EASY: &str = "--set corpus.path=easy.jsonl --set corpus.text=text --set corpus.label=label --set corpus.limit=null \
    --set split.calibration=0.2 --set split.validation=0.2 --set finetune.learning_rate=0.003 --set finetune.epochs=12 \
    --set finetune.patience=12 --set bundle.target_error=0.1 --set tokenize.max_tokens=64";

/// One run. The tests write files of their own beside it.
pub static RUN: LazyLock<(Project, Value)> = LazyLock::new(|| {
    let project = Project::tiny();
    write_easy_corpus(&project);
    let result = project.run(EASY);
    copy(&project, "moved");
    // Everything is hard and nothing is in doubt for this one, so that `simplify` has work whatever the model says.
    copy(&project, "eager");
    let mut manifest: Value = serde_json::from_str(&project.read("eager/bundle.json")).unwrap();
    manifest["simplify"] = json!(["simple", "complex"]);
    for unit in ["texts", "sentences"] {
        manifest[unit]["uncertainty"] = json!({"simple": 1, "complex": 1});
        manifest[unit]["distance"] = json!(null);
    }
    project.write("eager/bundle.json", manifest.to_string());
    (project, result)
});

/// A tiny random model can learn this: most texts start with a word that gives their class away.
pub fn write_easy_corpus(project: &Project) {
    let pairs = project.read("data/pairs.csv");
    let row = |(n, line): (usize, &str)| {
        let words: Vec<&str> = line.split(' ').skip(1).take(5).collect();
        let text = ["el ", "no "][n % 2].repeat(n % 7) + &words.join(" ");
        let label = ["simple", "complex"][n % 2];
        format!("{}\n", json!({"text": text, "label": label}))
    };
    project.write("easy.jsonl", pairs.lines().skip(1).enumerate().map(row).collect::<String>());
}

fn copy(project: &Project, name: &str) {
    let copied = Command::new("cp")
        .args(["-r", "--no-preserve=mode", "out/latest/bundle", name])
        .current_dir(project.path("."))
        .status();
    assert!(copied.unwrap().success());
}

pub fn rows(command: &mut assert_cmd::Command) -> Vec<Value> {
    let printed = command.args(["--format", "jsonl"]).assert().success().get_output().stdout.clone();
    String::from_utf8(printed).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Writes the first fold's test texts as a table.
pub fn test_texts(name: &str) -> Value {
    let (project, result) = &*RUN;
    let rows = project.query(
        result,
        "select text, list_max(p.probs), score, decision from decisions d join examples using (id) join prediction_sets p using (id, fold) \
         join scores using (id, fold) where d.role = 'test' and method = 'hybrid' order by id",
    );
    project.write(
        name,
        rows.as_array()
            .unwrap()
            .iter()
            .map(|row| format!("{}\n", json!({"text": row[0]})))
            .collect::<String>(),
    );
    rows
}

#[test]
fn a_moved_bundle_gives_its_runs_probabilities_and_scores() {
    let expected = test_texts("test.jsonl");
    let found = rows(&mut RUN.0.duda("predict test.jsonl --model moved"));
    assert!(found.len() > 190 && found.len() == expected.as_array().unwrap().len());
    for (found, expected) in found.iter().zip(expected.as_array().unwrap()) {
        let gap = |key: &str, column: usize| {
            (found[key].as_f64().unwrap() - expected[column].as_f64().unwrap()).abs()
        };
        assert!(gap("probability", 1) < 1e-5 && gap("uncertainty", 2) < 1e-3, "{found} and {expected}");
        assert_eq!(found["decision"], expected[3]);
    }
    for decision in ["keep", "simplify", "review"] {
        assert!(found.iter().any(|row| row["decision"] == decision), "no {decision}");
    }
    let judged =
        duda::Bundle::open(RUN.0.path("moved")).unwrap().judge(&[expected[0][0].as_str().unwrap()]).unwrap();
    assert_eq!(json!(judged[0].probability), found[0]["probability"]);
}

#[test]
fn the_librarys_example_runs() {
    let printed = example::judge(RUN.0.path("eager").to_str().unwrap()).unwrap();
    assert_eq!(printed.matches(", sure): ").count(), 2, "{printed}");
}

#[test]
fn the_card_has_the_test_figures_and_says_when_no_threshold_reaches_the_target() {
    let (project, result) = &*RUN;
    let error = "select avg((not correct)::int) from decisions where decision <> 'review' and role = ";
    assert!(project.query(result, &format!("{error}'calibration'"))[0][0].as_f64().unwrap() <= 0.1);
    let tested = project.query(result, &format!("{error}'test'"))[0][0].as_f64().unwrap();
    let card = project.read("moved/README.md");
    assert!(
        card.contains(&format!("| {:.1}% (", 100.0 * tested)) && card.contains("| single sentences |"),
        "{card}"
    );

    let strict = Project::tiny();
    let run = strict.run("bundle --set bundle.target_error=0.001")["run"].as_str().unwrap().to_owned();
    assert!(strict.read(&format!("{run}/bundle/README.md")).contains("Of texts it decides nothing"));
    let found = rows(&mut strict.duda(&format!("predict data/notice.txt --model {run}/bundle")));
    assert!(found.len() == 5 && found.iter().all(|row| row["decision"] == "review"));
}

#[test]
fn prose_keeps_its_offsets_in_every_format_and_long_text_is_flagged() {
    let project = &RUN.0;
    let source = format!("=¿Vino la Dra. Ruiz? Sí.\r\n\r\n{}", "El banco cobra ".repeat(1000));
    project.write("prose.txt", &source);
    let found = rows(&mut project.duda("predict prose.txt --model eager"));
    let brief: Vec<Value> = found
        .iter()
        .map(|row| json!([row["line"], row["start"], row["end"], row["too_long"], row["decision"]]))
        .collect();
    assert_eq!(
        json!(brief),
        json!([
            [1, 0, 20, false, "simplify"],
            [1, 21, 24, false, "simplify"],
            [3, 28, 15027, true, "review"]
        ])
    );
    assert_eq!(rows(project.duda("predict --model eager").write_stdin(source)), found);

    for extension in ["csv", "parquet"] {
        project
            .duda(&format!("predict prose.txt --model eager --output prose.{extension}"))
            .assert()
            .success();
        let read =
            project.query(&RUN.1, &format!("select \"end\", probability from 'prose.{extension}' limit 1"));
        assert_eq!(read, json!([[20, found[0]["probability"]]]));
    }
    assert!(project.read("prose.csv").contains(",'=¿Vino"));
    project.write("table.csv", "id;Frase;label\n-7;Hola. Adiós.;x\n8;;y\n");
    let table = rows(&mut project.duda("predict table.csv --text frase --model eager"));
    assert_eq!(
        json!([table.len(), table[0]["text"], table[0]["id"], table[0]["source_label"]]),
        json!([1, "Hola. Adiós.", "-7", "x"])
    );
}

#[test]
fn empty_input_gives_empty_output_and_no_file_is_replaced_or_left_partial() {
    let project = &RUN.0;
    std::fs::create_dir(project.path("safe")).unwrap();
    for (command, file) in
        [("predict", "safe/empty.txt"), ("predict", "safe/empty.csv"), ("simplify", "safe/empty.md")]
    {
        project.write(file, "\n");
        project.duda(&format!("{command} {file} --model moved")).assert().success().stdout("");
    }
    project.write("safe/in.csv", "text\nHola.\n");
    std::os::unix::fs::symlink("in.csv", project.path("safe/link.csv")).unwrap();
    for output in ["safe/in.csv", "safe/link.csv", "moved/scoring.json --format csv"] {
        assert_refused(
            &mut project.duda(&format!("predict safe/in.csv --model moved --output {output}")),
            &["inputs"],
        );
    }
    project.write("safe/bad.txt", ["Una frase. ".repeat(2000).as_bytes(), b"\n\nAdi\xf3s."].concat());
    assert_refused(
        &mut project.duda("predict safe/bad.txt --model moved -o safe/out.csv"),
        &["bad.txt", "line 3", "`encoding`"],
    );
    project
        .limited("-f 4", "predict safe/bad.txt --encoding latin1 --model moved -o safe/in.csv")
        .assert()
        .code(1);
    assert_eq!(project.read("safe/in.csv"), "text\nHola.\n");
    assert_eq!(std::fs::read_dir(project.path("safe")).unwrap().count(), 6);
}

#[test]
fn a_damaged_incomplete_or_newer_bundle_is_refused() {
    let project = &RUN.0;
    let refused = |phrases: &[&str]| {
        assert_refused(&mut project.duda("predict data/notice.txt --model broken"), phrases)
    };
    refused(&["broken/bundle.json"]);
    copy(project, "broken");
    let mut weights = std::fs::read(project.path("broken/trained.safetensors")).unwrap();
    *weights.last_mut().unwrap() ^= 1;
    project.write("broken/trained.safetensors", weights);
    refused(&["trained.safetensors is damaged"]);
    std::fs::remove_file(project.path("broken/tokenizer.json")).unwrap();
    refused(&["lacks broken/tokenizer.json"]);
    // A threshold that would have no effect where it was put.
    project.edit("broken/bundle.json", "{", "{\"threshold\": 1,");
    refused(&["unknown field `threshold`"]);
    project.edit("broken/bundle.json", "\"format\": 8", "\"format\": 9");
    refused(&["format 9", "Upgrade"]);
    project.write("broken/bundle.json", "{\"form");
    refused(&["bundle.json is damaged"]);
}

#[test]
fn drift_trips_on_other_texts_only_and_its_export_is_a_corpus_once_labelled() {
    let project = &RUN.0;
    let run = |file: &str| {
        format!("run pipelines/drift.yaml --out drift --set drift.model=moved --set drift.path={file}")
    };
    test_texts("same.jsonl");
    let figure = |result: &Value, config: &str, metric: &str| {
        let sql = format!("select value from metrics where config = '{config}' and metric = '{metric}'");
        project.query(result, &sql)[0][0].as_f64()
    };
    let estimate = figure(&project.json(&run("same.jsonl")), "default", "estimated_accuracy").unwrap();
    assert!((estimate - figure(&RUN.1, "texts", "accuracy").unwrap()).abs() < 0.06, "{estimate}");
    project.write("other.txt", (0..40).map(|n| format!("Xq{n} zzz wk.\n")).collect::<String>());
    let tripped: Value = serde_json::from_slice(
        &project.duda(&run("other.txt")).arg("--json").assert().code(3).get_output().stdout,
    )
    .unwrap();
    assert_eq!(figure(&tripped, "default", "estimated_accuracy"), None);
    let export = project.read(&format!("{}/to_label.csv", tripped["run"].as_str().unwrap()));
    project.write("labelled.csv", export.replacen(".,,", ".,complex,", 5).replacen(".,,", ".,simple,", 7));
    assert_eq!(
        project.json("inspect labelled.csv --text text --label label")["labels"],
        json!({"complex": 5, "simple": 7})
    );

    let strangers = (0..30).map(|n| format!("{}\n", json!({"text": format!("Xq{n} zzz wk.")})));
    project.write("mixed.jsonl", project.read("same.jsonl") + &String::from_iter(strangers));
    let mixed = project.duda(&run("mixed.jsonl")).arg("--set=drift.least_auroc=1").assert().code(3);
    assert!(String::from_utf8_lossy(&mixed.get_output().stderr).contains("has more texts out of domain"));
}

#[test]
fn drift_counts_repeats_and_empty_rows_and_sees_a_shift_in_the_classes() {
    let project = &RUN.0;
    test_texts("batch.jsonl");
    let judged = rows(&mut project.duda("predict batch.jsonl --model moved"));
    let texts = |wanted: &dyn Fn(&&Value) -> bool| {
        String::from_iter(
            judged.iter().filter(wanted).map(|row| format!("{}\n", json!({"text": row["text"]}))),
        )
    };
    let all = texts(&|_| true);
    let run = |name: &str, batch: String, code: i32| {
        project.write(name, batch);
        let mut command = project.duda(&format!(
            "run pipelines/drift.yaml --out batches --set drift.model=moved --json --set drift.path={name}"
        ));
        let result: Value = serde_json::from_slice(&command.assert().code(code).get_output().stdout).unwrap();
        project.read(&format!("{}/manifest.json", result["run"].as_str().unwrap()))
    };
    let count = judged.len();
    assert!(run("thrice.jsonl", all.repeat(3), 0).contains(&format!("Of the batch's {} rows", 3 * count)));
    let flood = all.clone() + &"{\"text\": \"Error 500\"}\n".repeat(9 * count);
    assert!(run("flood.jsonl", flood, 3).contains("90.0% of its rows are copies"));
    for (name, row) in
        [("null.jsonl", "{\"text\": null}\n"), ("blank.jsonl", "{\"text\": \" \", \"id\": 1}\n")]
    {
        assert!(run(name, all.clone() + &row.repeat(9 * count), 3).contains("90.0% of its rows are empty"));
    }
    let one_class = texts(&|row| row["label"] == "complex");
    assert!(run("complex.jsonl", one_class, 3).contains("100.0% are answered `complex`"));
}
