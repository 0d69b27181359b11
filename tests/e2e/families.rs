//! Each family of encoders, from its checkpoint to an exported folder.

use serde_json::{Value, json};

use crate::project::{EVERY_METHOD, Project, QUICKSTART, assert_refused};

/// The exported folder comes back in, with its own tokenizer.
const IMPORT: &str = "stages:
  corpus: {path: data/pairs.csv, limit: 60}
  split: {reads: [corpus], folds: 3, stable: true, validation: 0.1, calibration: 0.05, matrix: {fold: [0]}}
  import: {reads: [split]}
  tokenize: {reads: [corpus, import]}
  infer: {reads: [import, tokenize, split]}
";

#[test]
fn each_family_gets_every_method_and_its_export_gives_the_same_probabilities() {
    let project = Project::tiny();
    project.write("import.yaml", IMPORT);
    for family in ["tiny", "distilbert", "modernbert", "mpnet"] {
        if family != "tiny" {
            project.python("families.py", &["tiny", family, family]);
        }
        let trained = project.run(&format!("--set model.name=./{family} --set split.matrix.fold=[0]"));
        assert_eq!(project.methods(&trained), EVERY_METHOD, "{family}");

        let export = format!("export out/latest/bundle exported/{family}");
        project.duda(&export).assert().success();
        assert_refused(&mut project.duda(&export), &["is there already"]);
        let config: Value =
            serde_json::from_str(&project.read(&format!("exported/{family}/config.json"))).unwrap();
        assert_eq!(config["id2label"], json!({"0": "simple", "1": "complex"}));
        let imported = project.json(&format!("run import.yaml --set import.name=./exported/{family}"));
        let [trained, imported] = [trained, imported].map(|run| {
            let rows = project.query(&run, "select probs[1] from predictions where member = 0 order by id");
            serde_json::from_value::<Vec<[f64; 1]>>(rows).unwrap().concat()
        });
        assert!(trained.len() > 30 && trained.len() == imported.len());
        assert!(trained.iter().zip(&imported).all(|(a, b)| (a - b).abs() < 1e-5), "{family}");
    }
}

#[test]
fn an_unsupported_family_or_setting_and_a_missing_shard_are_refused_before_any_work() {
    let project = Project::tiny();
    project.python("families.py", &["tiny", "modern", "modernbert"]);
    let run = || project.duda(&format!("run {QUICKSTART} --out out --set model.name=./modern"));
    let sound: Value = serde_json::from_str(&project.read("modern/config.json")).unwrap();
    for (key, value, named) in [
        ("model_type", json!("deberta-v2"), "`deberta-v2`"),
        ("hidden_activation", json!("silu"), "`hidden_activation` is `silu`"),
        ("rope_parameters", json!({"full_attention": {"rope_type": "yarn"}}), "`rope_type` is `yarn`"),
    ] {
        let mut config = sound.clone();
        config[key] = value;
        project.write("modern/config.json", config.to_string());
        assert_refused(&mut run(), &["config.json", named, "ONNX graph"]);
    }
    project.write("modern/config.json", sound.to_string());
    std::fs::remove_file(project.path("modern/model-00002-of-00002.safetensors")).unwrap();
    assert_refused(&mut run(), &["lacks `model-00002-of-00002.safetensors`"]);
    assert!(!project.path("out/runs").exists());
}

#[test]
fn each_family_races_and_has_a_student() {
    let project = Project::tiny();
    let pairs =
        Vec::from_iter(project.read("data/pairs.csv").lines().take(21).map(|line| format!("{line}\n")));
    project.write("few.csv", pairs.concat());
    for family in ["distilbert", "modernbert", "mpnet"] {
        project.python("families.py", &["tiny", family, family]);
        project.json(&format!(
            "study few.csv --test data/pairs.csv --model {family} --student --out out/{family}"
        ));
        project.duda(&format!("export out/{family}/latest/student exported/{family}")).assert().success();
        let config: Value =
            serde_json::from_str(&project.read(&format!("exported/{family}/config.json"))).unwrap();
        assert_eq!(config["num_hidden_layers"].as_u64().or(config["n_layers"].as_u64()), Some(1), "{family}");
    }
}
