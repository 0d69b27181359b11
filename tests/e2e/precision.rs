//! Running and training in lower precisions.

use serde_json::{Value, json};

use crate::bundle::{EASY, rows, write_easy_corpus};
use crate::project::{Project, QUICKSTART, assert_refused};

/// A project whose model is wide enough for `auto` to round, with enough texts for that to pay.
fn wide_project() -> Project {
    let project = Project::tiny();
    project.checkpoint("wide", "wide", 0);
    project.edit(QUICKSTART, "../tiny", "../wide");
    project.edit(QUICKSTART, "limit: 60", "limit: 150");
    project.edit(QUICKSTART, "member: 3", "member: 1");
    project.edit(QUICKSTART, "epochs: 4", "epochs: 2");
    project.edit(QUICKSTART, "rate: [0.1, 0.3]", "rate: [0.1]");
    project
}

/// The manifest's precision, and whether `duda predict` gives the test texts the very probabilities of `infer`.
fn bundle_repeats_its_study(project: &Project, result: &Value) -> (Value, bool) {
    let bundle = format!("{}/bundle", result["run"].as_str().unwrap());
    let manifest: Value = serde_json::from_str(&project.read(&format!("{bundle}/bundle.json"))).unwrap();
    let tested = "select text, ln(list_max(probs) / list_min(probs)) from predictions join examples using (id) \
                  where role = 'test' and fold = 0 order by id";
    let tested: Vec<(String, f64)> = serde_json::from_value(project.query(result, tested)).unwrap();
    project.write(
        "tested.jsonl",
        String::from_iter(tested.iter().map(|row| format!("{}\n", json!({"text": row.0})))),
    );
    let found = rows(&mut project.duda(&format!("predict tested.jsonl --model {bundle}")));
    assert_eq!(found.len(), tested.len());
    let is_same = |(found, (_, log_odds)): (&Value, &(String, f64))| {
        let expected = 1.0 / (1.0 + (-log_odds / manifest["temperature"].as_f64().unwrap_or(1.0)).exp());
        (found["probability"].as_f64().unwrap() - expected).abs() < 1e-4
    };
    (manifest["precision"].clone(), found.iter().zip(&tested).all(is_same))
}

#[test]
#[cfg(target_arch = "x86_64")]
fn by_default_every_heavy_stage_is_rounded_and_reported_and_repeats_on_any_jobs() {
    let project = wide_project();
    let result = project.run("--jobs 2");
    let report = project.read("out/latest/report.html");
    for work in ["frozen layers", "embeddings", "matrix products", "dropout passes"] {
        assert!(
            report.contains(&format!("{work} were computed in int8 (cpu), which stayed close")),
            "{work}"
        );
    }
    let again = project.json(&format!("run {QUICKSTART} --out again --jobs 1"));
    assert_eq!(project.digests(&again), project.digests(&result));
    assert_eq!(bundle_repeats_its_study(&project, &result), (json!("auto"), true));
    assert!(project.read("out/latest/bundle/README.md").contains("rounded exactly as in the study"));

    let exact = project.run("bundle --set bundle.precision=f32");
    assert_eq!(bundle_repeats_its_study(&project, &exact).0, "f32");
    assert!(!project.path(exact["run"].as_str().unwrap()).join("bundle/rounding.json").exists());
}

#[test]
#[cfg(target_arch = "x86_64")]
fn by_default_a_roberta_learns_in_f32_and_only_infers_in_int8() {
    let project = wide_project();
    let mut config: Value = serde_json::from_str(&project.read("wide/config.json")).unwrap();
    config["model_type"] = json!("xlm-roberta");
    project.write("wide/config.json", config.to_string());
    let losses = "select train_loss from training order by fold, epoch";
    let by_default = project.query(&project.run(""), losses);
    assert!(project.read("out/latest/report.html").contains("dropout passes were computed in int8"));
    let exact = project.run("finetune --set freeze.precision=f32 --set finetune.precision=f32");
    assert_eq!(project.query(&exact, losses), by_default);
}

#[test]
fn a_probes_bundle_keeps_the_rounding_of_its_frozen_layers_and_its_embeddings() {
    let project = wide_project();
    project.edit(QUICKSTART, "  export: {}\n", "");
    project.edit(QUICKSTART, "  finetune:\n    matrix: {member: 1}\n    epochs: 2\n    batch_size: 16\n    learning_rate: 3.0e-4\n", "");
    let result = project.run("bundle --set freeze.precision=int8 --set embed.precision=bf16");
    assert_eq!(bundle_repeats_its_study(&project, &result), (json!("auto"), true));
    let rounding = project.read(&format!("{}/bundle/rounding.json", result["run"].as_str().unwrap()));
    assert!(rounding.contains("int8") && rounding.contains("bf16"));
}

#[test]
fn a_precision_that_is_given_is_in_the_key_and_the_report() {
    let project = Project::tiny();
    project.run("");
    assert!(!project.read("out/latest/report.html").contains("int8"));
    let result = project.run("--set dropout.precision=int8");
    let rerun = "select count(*) from tasks where stage in ('dropout', 'infer') and not cached";
    assert_eq!(project.query(&result, rerun), json!([[6]]));
    assert!(
        project
            .read("out/latest/report.html")
            .contains("dropout passes were computed in int8 (cpu), as asked")
    );
    let in_f16 = format!("run {QUICKSTART} --dry-run --set finetune.precision=f16");
    assert_refused(&mut project.duda(&in_f16), &["`precision: f16` cannot train"]);
}

#[test]
fn an_int8_bundle_is_fitted_on_its_own_outputs_and_its_card_gives_the_cost() {
    let project = Project::tiny();
    write_easy_corpus(&project);
    let texts = "select text, uncertainty, decision, correct::int from decisions join examples using (id) \
                 where role = 'test' order by id";
    let [(exact, exact_manifest), (rounded, manifest)] = ["f32", "int8"].map(|precision| {
        let result = project.run(&format!("bundle {EASY} --set bundle.precision={precision}"));
        let folder = result["run"].as_str().unwrap();
        std::fs::remove_file(project.path("bundle")).ok();
        std::os::unix::fs::symlink(project.path(folder).join("bundle"), project.path("bundle")).unwrap();
        let manifest: Value = serde_json::from_str(&project.read("bundle/bundle.json")).unwrap();
        (project.query(&result, texts).as_array().unwrap().clone(), manifest)
    });
    assert_eq!(exact_manifest["precision"], "f32");
    assert_eq!(manifest["precision"], "int8");
    for fitted in ["temperature", "texts"] {
        assert_ne!(manifest[fitted], exact_manifest[fitted]);
    }

    let table: String = rounded.iter().map(|row| format!("{}\n", json!({"text": row[0]}))).collect();
    project.write("tested.jsonl", table);
    let found = rows(&mut project.duda("predict tested.jsonl --model bundle --device auto"));
    assert_eq!(found.len(), rounded.len());
    for (found, stored) in found.iter().zip(&rounded) {
        assert!((found["uncertainty"].as_f64().unwrap() - stored[1].as_f64().unwrap()).abs() < 1e-4);
        assert_eq!(found["decision"], stored[2]);
    }

    let card = project.read("bundle/README.md");
    let changed = |column: usize| exact.iter().zip(&rounded).filter(|(a, b)| a[column] != b[column]).count();
    assert!(
        card.contains(&format!("{} change label and {} change decision", changed(3), changed(2))),
        "{card}"
    );
    for (name, rows) in [("in f32", &exact), ("in int8", &rounded)] {
        let accuracy = 100.0 * rows.iter().filter(|row| row[3] == 1).count() as f64 / rows.len() as f64;
        assert!(card.contains(&format!("| {name} | {} | {accuracy:.1}% |", rows.len())), "{card}");
    }

    let on_a_gpu = "run pipelines/quickstart.yaml --dry-run --set bundle.precision=f16";
    assert_refused(&mut project.duda(on_a_gpu), &["precision", "f16", "int8"]);
}

#[test]
fn precision_as_an_axis_becomes_a_column() {
    let project = Project::tiny();
    let result = project.run("infer --set infer.matrix.precision=[f32,int8]");
    let gaps = "select max(probs[1]) - min(probs[1]) gap, count(distinct precision) n from predictions \
                group by fold, member, id";
    let summary = format!("select min(n), max(gap) between 1e-7 and 0.05 from ({gaps})");
    assert_eq!(project.query(&result, &summary), json!([[2, true]]));
}

#[test]
fn training_in_bf16_on_a_cpu_follows_f32_repeats_on_any_jobs_and_is_in_the_report() {
    let project = Project::tiny();
    let losses = |flags: &str| {
        let result = project.run(flags);
        let losses = project.query(&result, "select train_loss from training order by fold, member, epoch");
        serde_json::from_value::<Vec<[f64; 1]>>(losses).unwrap().concat()
    };
    let exact = losses("finetune");
    let rounded = losses("--set finetune.precision=bf16 --set extract.precision=int8 --jobs 2");
    assert!(rounded != exact && rounded.iter().zip(&exact).all(|(a, b)| (a - b).abs() < 1e-2));
    let report = project.read("out/latest/report.html");
    assert!(
        report.contains("matrix products were computed in bf16 (cpu)") && report.contains("extract in f32")
    );
    assert_eq!(losses("finetune --set finetune.precision=bf16 --force finetune --jobs 1"), rounded);
}
