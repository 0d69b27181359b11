//! Pipelines and inputs as people name them: merged keys, `~`, `.json`, Parquet in parts, and cached models.

use serde_json::json;

use crate::project::{Project, assert_refused, closed_address};

#[test]
fn a_merged_mapping_may_merge_another() {
    let project = Project::shipped();
    project.write(
        "p.yaml",
        "stages:
  corpus: {path: data/pairs.csv}
  a: &a {kind: split, reads: [corpus], folds: 2}
  b: &b {<<: *a, seed: 1}
  c: &c {<<: *b, folds: 3}
  d: {<<: [*c, *a], seed: 2}",
    );
    assert_eq!(project.json("run p.yaml --dry-run")["would_run"], 1 + 2 + 2 + 3 + 3);
}

#[test]
fn a_leading_tilde_is_the_home_folder() {
    let project = Project::shipped();
    project.write("p.yaml", "stages: {corpus: {path: ~/pairs.csv}}");
    for args in ["", "--set corpus.path=~/pairs.csv", "--out=~/out"] {
        project.duda(&format!("run p.yaml {args}")).env("HOME", project.path("data")).assert().success();
    }
    assert!(project.path("data/out/latest").exists() && !project.path("~").exists());
}

#[test]
fn json_and_parquet_in_any_of_their_forms_give_the_rows_of_the_csv() {
    let project = Project::shipped();
    project.python("forms.py", &["data/pairs.csv"]);
    let digest = |file: &str| project.json(&format!("inspect {file}"))["digest"].take();
    for form in ["lines.json", "array.json", "brotli.parquet", "parts", "parts.parquet"] {
        assert_eq!(digest(form), digest("data/pairs.csv"), "{form}");
    }
    assert_refused(&mut project.duda("inspect partitioned"), &["`half=0` in it is no .parquet file"]);
    assert_refused(
        &mut project.duda("inspect unlike"),
        &["unlike: part.1.parquet", "not those of the first part"],
    );

    project.write("p.yaml", "stages: {corpus: {path: parts}}");
    let rows = || project.query(&project.json("run p.yaml"), "select count(*) from examples")[0][0].as_u64();
    let all = rows();
    std::fs::remove_file(project.path("parts/part.10.parquet")).unwrap();
    assert!(rows() < all);
}

#[test]
fn own_tables_may_come_in_parts() {
    let project = Project::shipped();
    let run = project.own_tables(json!({}));
    let whole = project.digests(&project.json(&run));
    project.python("forms.py", &["latents.parquet"]);
    assert_eq!(project.digests(&project.json(&format!("{run} --set corpus.latents=parts"))), whole);
}

#[test]
fn offline_a_cached_hub_model_is_used_without_a_pin() {
    let project = Project::shipped();
    let commit = "0123456789".repeat(4);
    let cached = "hub/models--owner--model";
    project.checkpoint(&format!("{cached}/snapshots/{commit}"), "plain", 0);
    std::fs::create_dir(project.path(&format!("{cached}/refs"))).unwrap();
    project.write(&format!("{cached}/refs/main"), &commit);
    project.write("p.yaml", "stages: {checkpoint: {name: owner/model}}");
    let offline = |args: &str| {
        let mut command = project.duda(args);
        command
            .env("HF_HUB_OFFLINE", "1")
            .env("HF_HUB_CACHE", project.path("hub"))
            .env("HF_ENDPOINT", closed_address());
        command
    };
    // The tokenizer's settings are optional, but the cache must say that the model has none.
    assert_refused(&mut offline("run p.yaml"), &["tokenizer_config.json", "HF_HUB_OFFLINE"]);
    let absent = format!("{cached}/.no_exist/{commit}");
    std::fs::create_dir_all(project.path(&absent)).unwrap();
    project.write(&format!("{absent}/tokenizer_config.json"), "");
    offline("run p.yaml").assert().success();
    assert!(project.read("p.lock").contains(&commit));
    assert_refused(
        &mut offline("run p.yaml --set checkpoint.name=owner/other"),
        &["owner/other", "HF_HUB_OFFLINE"],
    );
}
