//! A stage that reads from two corpora, splits or models is refused, unless the mix is sound.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::project::{Project, QUICKSTART, assert_refused};

type Stages = Map<String, Value>;

/// With every input named, since among twins none has only one source.
fn quickstart(project: &Project) -> Stages {
    let mut pipeline: Value = serde_yaml::from_str(&project.read(QUICKSTART)).unwrap();
    let mut stages: Stages = serde_json::from_value(pipeline["stages"].take()).unwrap();
    stages.values_mut().for_each(|stage| stage["reads"] = json!([]));
    let graph =
        project.duda(&format!("dag {QUICKSTART} --dot")).assert().success().get_output().stdout.clone();
    for edge in String::from_utf8(graph).unwrap().lines().filter(|line| line.contains("->")) {
        let parts = Vec::from_iter(edge.split('"'));
        stages[parts[3]]["reads"]
            .as_array_mut()
            .unwrap()
            .extend((parts[1] != "bundle").then(|| parts[1].into()));
    }
    stages
}

fn reads(stage: &Value) -> Vec<String> {
    serde_json::from_value(stage["reads"].clone()).unwrap_or_default()
}

/// Adds a copy of every stage, named with `_2`. The copies read each other.
fn with_twins(stages: &Stages) -> Stages {
    let mut all = stages.clone();
    for (name, stage) in stages {
        let mut twin = stage.clone();
        twin["kind"] = stage.get("kind").cloned().unwrap_or(json!(name));
        twin["reads"] = reads(stage).iter().map(|read| format!("{read}_2")).collect();
        all.insert(format!("{name}_2"), twin);
    }
    all
}

fn save(project: &Project, stages: &Stages) {
    project.write("pipelines/twins.yaml", json!({"stages": stages}).to_string());
}

/// A checkpoint whose vocabulary is not the tiny one's.
fn other_vocabulary(project: &Project, folder: &str, form: &str) {
    project.python("checkpoints.py", &["data/notice.txt", folder, form, "1"]);
}

/// The digest of each task's result in the latest run.
fn results(project: &Project, run: &Value) -> BTreeMap<String, Value> {
    let manifest = project.read(&format!("{}/manifest.json", run["run"].as_str().unwrap()));
    let manifest: Value = serde_json::from_str(&manifest).unwrap();
    let tasks = manifest["tasks"].as_array().unwrap().iter();
    tasks.map(|task| (task["task"].as_str().unwrap().to_owned(), task["digest"].clone())).collect()
}

#[test]
fn each_input_of_the_quickstart_rewired_is_refused_or_changes_no_result() {
    let project = Project::tiny();
    project.checkpoint("same-words", "plain", 1);
    other_vocabulary(&project, "other-words", "plain");
    let stages = quickstart(&project);
    let expected = results(&project, &project.run(""));
    let runs = || std::fs::read_dir(project.path("out/runs")).unwrap().count();

    for (root, key, value) in [
        ("corpus", "limit", json!(50)),
        ("corpus", "limit", json!(70)),
        ("split", "seed", json!(7)),
        ("model", "name", json!("../same-words")),
        ("model", "name", json!("../other-words")),
    ] {
        let mut twins = with_twins(&stages);
        twins[&format!("{root}_2")][key] = value.clone();
        save(&project, &twins);
        let mut refused = 0;
        let mut sound = 0;
        for (name, stage) in &stages {
            // A probe on another checkpoint is a sound baseline, with figures of its own.
            for read in reads(stage).into_iter().filter(|read| (root, read.as_str()) != ("model", "probe")) {
                let rewire = |own: String| if own == read { format!("{own}_2") } else { own };
                let rewired: Vec<String> = reads(stage).into_iter().map(rewire).collect();
                let case = format!("{name} reads {read}_2, with {root}_2.{key} = {value}");
                let runs_before = runs();
                let command = format!(
                    "run pipelines/twins.yaml report bundle --out out --json --set {name}.reads=[{}]",
                    rewired.join(",")
                );
                let output = project.duda(&command).output().unwrap();
                let error = String::from_utf8(output.stderr).unwrap();
                if output.status.success() {
                    let found = results(&project, &serde_json::from_slice(&output.stdout).unwrap());
                    let is_same = |(task, digest): (&String, &Value)| {
                        expected[&task.replace("_2", "")] == *digest || task.starts_with("model_2")
                    };
                    assert!(found.iter().all(is_same), "{case}: it ran, and a result differs");
                    sound += 1;
                } else {
                    assert_eq!(output.status.code(), Some(2), "{case}: {error}");
                    assert_eq!(runs(), runs_before, "{case}: work began");
                    assert!(
                        error.contains(&format!("`{root}`")) && error.contains(&format!("`{root}_2`")),
                        "{case}: {error}"
                    );
                    refused += 1;
                }
            }
        }
        assert!(refused > 50 && sound > 0, "{root}: {refused} refused and {sound} sound");
    }
}

#[test]
fn other_mixes_of_two_stages_are_refused_too() {
    let project = Project::tiny();
    let mut stages = quickstart(&project);
    stages.insert(
        "ood".into(),
        json!({"reads": ["corpus", "model", "tokenize"], "corpora": {"a": {"path": "../data/notice.txt"}}}),
    );
    save(&project, &with_twins(&stages));
    for (changes, phrase) in [
        (
            "finetune_2.epochs=1 mcd.reads=[infer,dropout_2]",
            "`infer` (from `finetune`) and `dropout_2` (from `finetune_2`)",
        ),
        (
            "freeze_2.top_layers=1 bundle.reads=[corpus,model,tokenize,split,export_2,infer]",
            "different classifiers",
        ),
        (
            "tokenize_2.max_tokens=9 finetune.reads=[model,tokenize_2,split,freeze]",
            "different `tokenize` stages",
        ),
        ("extract_2.pooling=mean fde_kde.reads=[infer,extract,kde_2]", "different `extract` stages"),
        ("compare.reads=[evaluate_2]", "different `evaluate` stages"),
        (
            "ood_2.corpora.a.limit=1 infer.reads=[export,tokenize,split,ood] evaluate.reads=[corpus,infer,softmax,ood_2]",
            "different out-of-domain corpora",
        ),
    ] {
        let changes = changes.replace(' ', " --set ");
        assert_refused(&mut project.duda(&format!("run pipelines/twins.yaml --set {changes}")), &[phrase]);
    }

    project.checkpoint("models/fold-0/member-0", "classifier", 0);
    other_vocabulary(&project, "other-words", "plain");
    let import =
        "run pipelines/own-models.yaml --set import.path=models/fold-0/member-0 --set import.matrix.member=1";
    assert_refused(
        &mut project.duda(&format!("{import} --set tokenizer.name=other-words")),
        &["different tokenizers"],
    );

    project.write(
        "lexical.yaml",
        "stages:
  items: {path: data/lexical.tsv}
  fewer: {kind: items, path: data/lexical.tsv, limit: 2}
  masked_model: {name: tiny-masked}
  fill: {reads: [items, masked_model]}
  tsar: {reads: [fewer, fill]}",
    );
    assert_refused(&mut project.duda("run lexical.yaml"), &["`fewer` and `fill` (from `items`)"]);
    assert!(!project.path("out").exists());
}

#[test]
fn sound_mixes_run() {
    let project = Project::tiny();
    let mut twins = with_twins(&quickstart(&project));
    // An ensemble that was trained apart is judged by its own errors.
    twins["finetune_2"]["epochs"] = json!(1);
    twins["deb"]["reads"] = json!(["infer_2", "split"]);
    // A tokenizer by itself is the checkpoint's, and a model may be run on shorter texts than it learnt from.
    twins.insert("alone".into(), json!({"kind": "tokenizer", "name": "../tiny"}));
    twins.insert("short".into(), json!({"kind": "tokenize", "reads": ["corpus", "alone"], "max_tokens": 9}));
    twins["dropout"]["reads"] = json!(["export", "short", "split"]);
    save(&project, &twins);
    let run = project.json("run pipelines/twins.yaml report --out out");

    let manifest = project.read(&format!("{}/manifest.json", run["run"].as_str().unwrap()));
    let manifest: Value = serde_json::from_str(&manifest).unwrap();
    let softmax = manifest["tasks"].as_array().unwrap().iter().find(|task| task["task"] == "softmax[fold=0]");
    let ancestors = json!({"corpus": "corpus", "split": "split", "checkpoint": "model", "tokenizer": "model", "models": "finetune"});
    assert_eq!(softmax.unwrap()["descends_from"], ancestors);
}

#[test]
fn an_input_is_found_wherever_its_only_source_stands_and_two_sources_must_be_told_apart() {
    let project = Project::tiny();
    let short = project.run("");
    let named = quickstart(&project);
    save(&project, &named.clone().into_iter().rev().collect());
    assert_eq!(project.json("run pipelines/twins.yaml --out out infer calibrate")["ran"], 0);
    assert_eq!(project.query(&short, "select count(*) from baselines where name = 'probe'"), json!([[1]]));

    let reads = |stage: &str, stages: &str| {
        project.write(
            "p.yaml",
            format!("stages: {{{stages}, corpus: , split: , tokenize: , checkpoint: {{name: tiny}}}}"),
        );
        let output = project.duda("dag p.yaml").output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        said.lines().find(|line| line.starts_with(stage) || line.starts_with("error")).unwrap().to_owned()
    };
    assert!(reads("finetune", "finetune: , freeze: ").ends_with("checkpoint, tokenize, split, freeze"));
    assert!(
        reads("finetune", "finetune: {reads: [split]}, freeze: ").ends_with("split, checkpoint, tokenize")
    );
    assert!(reads("infer", "infer: , embed: , probe: , race: ").ends_with("race, tokenize, split"));
    let doubtful = reads("finetune", "finetune: , other: {kind: split}");
    assert!(
        doubtful.ends_with("it could take `fold` from `other` or `split`. Name one in its `reads`"),
        "{doubtful}"
    );
}
