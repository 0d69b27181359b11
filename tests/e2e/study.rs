//! `duda study`, from a file to a bundle: the probe, the race, few labels, long texts and the student.

use std::ops::Range;

use serde_json::{Value, json};

use crate::project::{Project, assert_refused};

const CLASSES: [&str; 3] = ["card", "fees", "loan"];
const CUES: [&str; 3] = ["el", "que", "no"];

/// One word gives the class. The file is sorted by it, and a tenth of the labels are wrong.
fn rows(numbers: Range<usize>, filler: &str) -> String {
    let row = |n: usize| {
        let class = 3 * (n - numbers.start) / numbers.len();
        let label = if n.is_multiple_of(10) { (class + 1) % 3 } else { class };
        // The number makes each text unique, and says nothing of its class.
        let number = 10_000 + n * 7919 % 89_989;
        format!("{filler}cuenta {number} {0} {0},{1}\n", CUES[class], CLASSES[label])
    };
    format!("text,intent\n{}", String::from_iter(numbers.clone().map(row)))
}

fn project(train: usize) -> Project {
    let project = Project::shipped();
    project.checkpoint("tiny", "plain", 0);
    project.write("train.csv", rows(0..train, ""));
    project.write("test.csv", rows(5000..5300, ""));
    project
}

fn accuracy(project: &Project, result: &Value) -> f64 {
    let sql =
        "select value from metrics where method = 'classifier' and metric = 'accuracy' and fold is null";
    project.query(result, sql)[0][0].as_f64().unwrap()
}

fn predict(project: &Project, file: &str, bundle: &str) -> Vec<Value> {
    let done = project
        .duda(&format!("predict {file} --text text --model {bundle} --format jsonl"))
        .assert()
        .success();
    let lines = String::from_utf8(done.get_output().stdout.clone()).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The bundle, which runs its model, says of the test texts what the run's tables do, which took kept outputs.
fn assert_bundle_does_as_reported(project: &Project, result: &Value) {
    let judged = predict(project, "test.csv", result["bundle"].as_str().unwrap());
    let judged =
        Value::from_iter(judged.iter().map(|row| json!([row["label"], row["probability"], row["decision"]])));
    let reported = project.query(
        result,
        "select predicted, probability, decision from decisions where role = 'test' order by id",
    );
    assert_eq!(judged, reported);
}

#[test]
fn a_quick_study_ships_a_probe_that_agrees_with_scikit_learn_and_its_pipeline_is_the_users_to_run_and_edit() {
    let project = project(1500);
    let study = "study train.csv --test test.csv --model tiny --effort quick --target-error 0.2";
    let done = project.duda(study).assert().success();
    let [said, logged] =
        [&done.get_output().stdout, &done.get_output().stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(said.contains("How good is it? ") && said.ends_with("out/train/latest/report.html\n"), "{said}");
    assert!(
        logged.contains("1500 texts in 3 classes") && logged.contains("the report in about "),
        "{logged}"
    );
    let pipeline = project.read("out/train/pipeline.yaml");
    assert!(pipeline.lines().count() <= 30 && !pipeline.contains("race"), "{pipeline}");

    let result = project.json(study);
    assert_eq!([&result["ran"], &project.json("run out/train/pipeline.yaml")["ran"]], [0, 0]);
    assert!(accuracy(&project, &result) > 0.85);
    let gap: f64 = project.python("probe.py", &[result["run"].as_str().unwrap()]).trim().parse().unwrap();
    assert!(gap < 2e-3, "{gap}");
    let baselines = project.query(
        &result,
        "select string_agg(name, ' ' order by name), max(difference) filter (name = 'probe') from baselines",
    );
    assert_eq!(baselines, json!([["commonest length ngrams probe", 0.0]]));
    assert_eq!(
        project.query(&result, "select target_error, decided > 0.5 from rules where unit = 'texts'"),
        json!([[0.2, true]])
    );
    assert_bundle_does_as_reported(&project, &result);
    assert!(!project.path("out/train/latest/bundle/known").exists());

    project.duda("export out/train/latest/bundle exported").assert().success();
    let dense: Value = serde_json::from_str(&project.read("exported/3_Dense/config.json")).unwrap();
    assert_eq!([&dense["in_features"], &dense["out_features"]], [32, 3]);

    project.edit("out/train/pipeline.yaml", "probe: {}", "probe: {c: 1}");
    assert_refused(
        &mut project.duda(study),
        &["has been edited", "duda run out/train/pipeline.yaml --out out/train"],
    );
    assert!(project.read("out/train/pipeline.yaml").contains("c: 1"));
}

#[test]
fn a_full_study_reports_first_then_runs_only_the_winner_and_teaches_a_student() {
    let project = project(1500);
    project.write(
        "train.csv",
        project.read("train.csv") + "cuenta 9001 el el,\ncuenta 9002 no no,\nCUENTA 17759 el el,\n",
    );
    let result =
        project.json("study train.csv --test test.csv --model tiny --student --out out --target-error 0.2");
    let query = |sql: &str| project.query(&result, sql);
    let first =
        std::fs::read_dir(project.path("out/runs")).unwrap().map(|run| run.unwrap().path()).min().unwrap();
    assert!(first.join("report.html").exists() && !first.join("tables/candidates").exists());
    assert_eq!(
        query("select bool_and(cached) from tasks where stage in ('freeze', 'embed', 'probe')"),
        json!([[true]])
    );

    // Both trained for a third of the epochs, and at most the better went on.
    let rounds = query("select candidate, epochs from candidates where epochs <= 2 order by 1");
    assert_eq!(rounds, json!([["contrastive", 2], ["finetune", 2], ["probe", 0]]));
    let race = "select count(*) filter (epochs > 2) <= 1, min(log_loss) = min(log_loss) filter (chosen), sum(chosen::int) from candidates";
    assert_eq!(query(race), json!([[true, true, 1]]));
    let judged = "select avg(correct::int) = (select accuracy from candidates where chosen) from predictions where role = 'validation'";
    assert_eq!(query(judged), json!([[true]]));
    assert_eq!(query("select count(*) from tasks where stage in ('infer', 'bundle')"), json!([[2]]));
    assert_bundle_does_as_reported(&project, &result);

    let card = project.read("out/latest/student/README.md");
    assert!(
        card.contains("## Beside its teacher") && card.contains("also learnt from 2 unlabelled texts"),
        "{card}"
    );
    let judged = predict(&project, "test.csv", "out/latest/student");
    let share = |holds: fn(&Value) -> bool| judged.iter().filter(|row| holds(row)).count() as f64 / 300.0;
    let figures = query(
        "select value from metrics where method = 'student' and metric in ('accuracy', 'decided', 'speed') order by metric",
    );
    assert_eq!(
        [figures[0][0].as_f64(), figures[1][0].as_f64()],
        [Some(share(|row| row["label"] == row["intent"])), Some(share(|row| row["decision"] != "review"))]
    );
    assert!(figures[0][0].as_f64().unwrap() > 0.8 && figures[2][0].as_f64().unwrap() > 2.5, "{figures}");
}

#[test]
fn few_labels_all_train_are_cross_validated_and_are_told_how_many_more_a_promise_needs() {
    let project = project(60);
    let tested = project.json("study train.csv --test test.csv --model tiny --out tested --target-error 0.3");
    assert_eq!(
        project.query(&tested, "select bool_and(cross_validated), max(n) from candidates"),
        json!([[true, 60]])
    );
    let reason = project.query(&tested, "select reason from rules where unit = 'texts'")[0][0].take();
    assert!(reason.as_str().unwrap().contains("more labelled texts"), "{reason}");

    // The test labels choose nothing.
    project.write("test.csv", project.read("test.csv").replace("card", "fees"));
    let relabelled =
        project.json("study train.csv --test test.csv --model tiny --out tested --target-error 0.3");
    for table in ["candidates", "(select id, probs from predictions)"] {
        assert_eq!(project.digest(&relabelled, table), project.digest(&tested, table));
    }

    let folded = project.json("study train.csv --model tiny --out folded");
    assert_eq!(project.query(&folded, "select count(distinct id) from predictions"), json!([[60]]));
    for out in ["tested", "folded"] {
        assert!(project.read(&format!("{out}/latest/bundle/README.md")).contains("trained on 60 texts"));
    }

    project.write("two.csv", "text,label\nel banco,a\nno cuenta,b\n");
    project.write("other.csv", "text,label\nel que,a\nno de,b\n");
    project.json("study two.csv --test other.csv --model tiny --out two");
}

#[test]
fn a_long_text_is_judged_whole_and_can_be_decided() {
    let project = project(0);
    project.write("tiny/sentence_bert_config.json", r#"{"max_seq_length": 12}"#);
    let start = "de la ".repeat(5);
    project.write("train.csv", rows(0..1500, &start));
    project.write("test.csv", rows(5000..5300, &start));
    let result =
        project.json("study train.csv --test test.csv --model tiny --effort quick --target-error 0.2");
    assert!(accuracy(&project, &result) > 0.85);
    let judged = predict(&project, "test.csv", "out/train/latest/bundle");
    assert!(judged.iter().filter(|row| row["decision"] == "keep").count() > 150);
    project.write("long.csv", format!("text\n{}\n", "el ".repeat(161)));
    assert_eq!(predict(&project, "long.csv", "out/train/latest/bundle")[0]["reason"], "too_long");
}

#[test]
fn a_checkpoints_own_pooling_normalising_and_prompt_are_followed() {
    let project = project(60);
    project.write(
        "p.yaml",
        "stages:\n  corpus: {path: train.csv, text: text, label: intent}\n  checkpoint: {name: tiny}\n  \
         split: {folds: 2, matrix: {fold: [0]}}\n  tokenize: {}\n  embed: {}\n  probe: {}\n  extract: {}\n",
    );
    let latent = |settings: &str| -> Vec<f64> {
        let result = project.json(&format!("run p.yaml {settings}"));
        serde_json::from_value(project.query(&result, "select latent from latents where id = 0")[0][0].take())
            .unwrap()
    };
    let [mean, first] = ["mean", "cls"].map(|pooling| latent(&format!("--set extract.pooling={pooling}")));
    let length = mean.iter().map(|value| value * value).sum::<f64>().sqrt();
    assert!(latent("").iter().zip(&mean).all(|(own, mean)| (own - mean / length).abs() < 1e-6));

    std::fs::create_dir(project.path("tiny/1_Pooling")).unwrap();
    project.write("tiny/modules.json", r#"[{"type": "a.Transformer"}, {"type": "a.Pooling"}]"#);
    for pooling in [
        r#"{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}"#,
        r#"{"pooling_mode": "cls"}"#,
    ] {
        project.write("tiny/1_Pooling/config.json", pooling);
        assert_eq!(latent(""), first);
    }
    project.write(
        "tiny/config_sentence_transformers.json",
        r#"{"prompts": {"q": "banco: "}, "default_prompt_name": "q"}"#,
    );
    let prompted = latent("");
    assert_eq!(latent("--set checkpoint.prompt=''"), first);
    project.write("train.csv", project.read("train.csv").replace("cuenta", "banco: cuenta"));
    assert_eq!(latent("--set checkpoint.prompt=''"), prompted);

    project.write("tiny/1_Pooling/config.json", r#"{"pooling_mode": "max"}"#);
    latent("");
    assert!(project.read("out/p/latest/manifest.json").contains("asks for max pooling"));
}

#[test]
fn a_file_whose_columns_are_in_doubt_or_a_bad_flag_is_refused_before_anything_is_written() {
    let project = project(60);
    project.write("wide.csv", "text,topic,source\na,x,p\nb,y,q\n");
    for (arguments, phrases) in [
        ("wide.csv", &["no column is named `label`", "`topic`", "--label"][..]),
        ("train.csv --target-error 5", &["a share such as 0.05"]),
        ("train.csv --classes a,b", &["not in `classes`"]),
        ("train.csv --test wide.csv", &["wide.csv", "`intent`"]),
        ("missing.csv", &["missing.csv", "cannot be read"]),
    ] {
        assert_refused(&mut project.duda(&format!("study {arguments} --model tiny")), phrases);
    }
    assert!(!project.path("out").exists());
}
