//! A training that keeps the model of every epoch, and the stages that then run on each.

use serde_json::json;

use crate::project::{Project, QUICKSTART, assert_refused, signal, wait_for};

/// The shipped study, on the tiny checkpoint and the sample.
pub const EPOCHS: &str = "run pipelines/epochs.yaml --out out --set corpus.path=data/pairs.csv --set corpus.complex=null \
                          --set corpus.simple=null --set corpus.limit=120 --set model.name=./tiny --set split.folds=3 \
                          --set finetune.matrix.fold=[0,1] --set finetune.epochs=4 --set finetune.learning_rate=0.003";

#[test]
fn each_epochs_model_is_scored_after_one_training_and_the_report_plots_them() {
    let project = Project::tiny();
    let result = project.json(&format!("{EPOCHS} --set finetune.patience=1"));
    let query = |sql: &str| project.query(&result, sql);
    assert_eq!(query("select count(*) from tasks where stage = 'finetune'"), json!([[2]]));
    // An epoch's predictions give the loss that the training measured after it, so each is that epoch's own model.
    let losses = "select fold, epoch, avg(-ln(probs[true_index + 1])) loss from predictions where role = 'validation' group by all";
    let matched = format!(
        "select count(*), count(distinct loss), max(abs(loss - validation_loss)) < 1e-3 from ({losses}) join training using (fold, epoch)"
    );
    assert_eq!(query(&matched), json!([[8, 8, true]]));

    let table = project.read("out/latest/report/tables/by_epoch.csv");
    for (metric, name) in [("auroc", "AUROC"), ("js_distance", "JS")] {
        let means = query(&format!(
            "select avg(value) from metrics where method = 'fde_kde' and metric = '{metric}' and fold is not null \
             group by epoch order by epoch"
        ));
        let means = Vec::from_iter(
            means.as_array().unwrap().iter().map(|row| format!("{:.3}", row[0].as_f64().unwrap())),
        );
        assert!(table.contains(&format!("\"fde_kde, {name}\",{}\n", means.join(","))), "{means:?} {table}");
        let figure = project.read(&format!("out/latest/report/figures/{metric}_by_epoch.svg"));
        assert!(
            figure
                .contains(&format!("fde_kde: epoch 4, {}", if name == "JS" { "JS distance" } else { name }))
        );
        assert!(means.iter().all(|mean| figure.contains(mean)));
    }
    assert!(project.read("out/latest/report.html").contains("Of 4 models, `epoch="));

    let fewer = project.json(&format!("{EPOCHS} --set finetune.patience=1 --set export.matrix.epoch=[2,4]"));
    assert_eq!(
        project.query(&fewer, "select distinct stage from tasks where not cached"),
        json!([["report"]])
    );
    assert!(project.read("out/latest/report/tables/by_epoch.csv").contains("Score,Epoch 2,Epoch 4\n"));
}

#[test]
fn the_best_of_the_kept_models_is_the_one_that_plain_training_keeps_and_a_bundle_is_the_winners() {
    let project = Project::tiny();
    let settings = "--set finetune.epochs=3 --set finetune.patience=3 --set finetune.matrix.member=2 --set dropout.matrix.rate=[0.1]";
    let plain = project.run(&format!("infer {settings}"));
    let kept = project.run(&format!("{settings} --set finetune.keep_epochs=true"));
    let digest = "select md5(string_agg(probs::text order by fold, member, id)) from predictions";
    assert_eq!(
        project.query(&kept, &format!("{digest} join training using (fold, member, epoch) where best")),
        project.query(&plain, digest)
    );
    let chosen = |page: &str| {
        let text = project.read(&format!("out/latest/{page}"));
        (1..=3)
            .find(|epoch| text.contains(&format!("`epoch={epoch}`, the one that the sweep chose")))
            .unwrap()
    };
    assert_eq!(chosen("report.html"), chosen("bundle/README.md"));
}

#[test]
fn a_stopped_training_keeps_the_epochs_that_it_had_finished() {
    let project = Project::tiny();
    let run = format!(
        "{EPOCHS} infer --set finetune.matrix.fold=[0] --set finetune.epochs=40 --set export.matrix.epoch=[1,40]"
    );
    let whole = project.json(&run.replace("--out out", "--out whole"));
    let mut stopped = project.spawn(&run);
    let folders = || std::fs::read_dir(project.path("out/store/resume")).into_iter().flatten().flatten();
    wait_for("a third epoch", || folders().any(|folder| folder.path().join("epoch-3").exists()));
    signal("TERM", stopped.id());
    stopped.wait().unwrap();
    assert_eq!(project.digest(&project.json(&run), "predictions"), project.digest(&whole, "predictions"));
}

#[test]
fn settings_that_cannot_go_with_kept_epochs_are_refused() {
    let project = Project::tiny();
    for (settings, phrase) in [
        ("--set export.matrix.epoch=[0]", "only [1,2,3,4]"),
        ("--set export.matrix.epoch=[2] --set finetune.keep_epochs=false", "Set `finetune.keep_epochs`"),
        ("--set finetune.epochs=null --set finetune.matrix.epochs=[2,3]", "neither can be in the `matrix`"),
    ] {
        assert_refused(&mut project.duda(&format!("{EPOCHS} --dry-run {settings}")), &[phrase]);
    }
    project.edit(QUICKSTART, "  bundle:", "  refit: {}\n  bundle:");
    let refit = format!("run {QUICKSTART} --dry-run --set finetune.keep_epochs=true");
    assert_refused(&mut project.duda(&refit), &["stage `refit`", "keeps every epoch"]);
}
