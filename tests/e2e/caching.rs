//! What reruns, and what is kept.

use serde_json::{Value, json};

use crate::project::{Project, QUICKSTART, assert_refused};

fn stages_run(project: &Project, result: &Value) -> Value {
    project.query(
        result,
        "select coalesce(string_agg(distinct stage, ' ' order by stage), '') from tasks where not cached",
    )[0][0]
        .take()
}

fn reason(forecast: &Value, task: &str) -> Value {
    forecast["tasks"].as_array().unwrap().iter().find(|entry| entry["task"] == task).unwrap()["reason"]
        .clone()
}

#[test]
fn only_what_a_change_reaches_reruns() {
    let project = Project::tiny();
    assert_eq!(reason(&project.run("--dry-run"), "corpus"), "never run");
    assert!(!project.path("out").exists());
    let first = project.run("");
    assert_eq!(first["cached"], 0);
    assert_eq!(project.run("")["cached"], first["ran"]);

    project.edit(QUICKSTART, "stages:", "# A remark.\nstages:");
    std::fs::rename(project.path("data/pairs.csv"), project.path("moved.csv")).unwrap();
    project.edit(QUICKSTART, "data/pairs.csv", "moved.csv");
    assert_eq!(project.run("--jobs 1")["ran"], 0);

    project.edit(QUICKSTART, "bins: 20", "bins: 10");
    let forecast = project.run("--dry-run");
    assert_eq!(reason(&forecast, "density[fold=0,member=0]"), "`bins` changed from 20 to 10");
    assert_eq!(reason(&forecast, "fde_hist[fold=0]"), "it reads `density`, which will run");
    let changed = project.run("");
    assert_eq!(changed["ran"], forecast["would_run"]);
    assert_eq!(stages_run(&project, &changed), "chosen compare density evaluate fde_hist hybrid report");

    // A forced stage gives the same bytes again, so nothing after it runs.
    assert_eq!(stages_run(&project, &project.run("--force finetune")), "finetune");

    let key = project.query(&changed, "select key from tasks where task = 'tokenize'");
    std::fs::remove_file(
        project.path(&format!("out/store/artifacts/{}/tokens.parquet", key[0][0].as_str().unwrap())),
    )
    .unwrap();
    assert_eq!(stages_run(&project, &project.run("")), "tokenize");
}

#[test]
fn named_stages_run_with_what_they_read_and_leave_latest_alone() {
    let project = Project::tiny();
    assert_eq!(stages_run(&project, &project.run("tokenize")), "corpus model tokenize");
    assert!(!project.path("out/latest").exists());
}

#[test]
fn a_failed_task_loses_no_finished_one() {
    let project = Project::tiny();
    project.edit(QUICKSTART, "stages:", "stages:\n  wild: {kind: finetune, reads: [model, tokenize, split], learning_rate: 0.1, weight_decay: 1.0e+30}");
    project.edit(QUICKSTART, "export: {}", "export: {reads: [finetune]}");
    project.edit(QUICKSTART, "report: {}", "report: {reads: [finetune]}");
    let failing = format!("run {QUICKSTART} --out out --keep-going");
    assert_refused(&mut project.duda(&failing), &["wild[", "diverged", "Finished tasks are kept"]);
    assert!(!project.path("out/latest").exists());

    let mended = project.run("--set wild.learning_rate=0.001 --set wild.weight_decay=0");
    assert_eq!(stages_run(&project, &mended), "wild");
    assert_eq!(mended["failed"], json!(0));
    assert!(project.path("out/latest/report.html").exists());
}
