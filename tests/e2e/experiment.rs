//! What a whole run leaves behind.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::project::{EVERY_METHOD, Project};

const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/queries.md");

/// One run, which these tests only read.
static RUN: LazyLock<(Project, Value)> = LazyLock::new(|| {
    let project = Project::tiny();
    let result = project.run("--set split.calibration=0.1 --set corpus.group=topic --set corpus.limit=200");
    (project, result)
});

fn query(sql: &str) -> Value {
    RUN.0.query(&RUN.1, sql)
}

#[test]
fn duckdb_reads_every_table_with_its_documented_columns() {
    let documented: Value = serde_json::from_str(&RUN.0.read("schemas/tables.json")).unwrap();
    let is_classifiers = |name: &String| {
        !name.starts_with("lexical_")
            && ![
                "replies",
                "substitutes",
                "corrections",
                "candidates",
                "label_calibration",
                "answers",
                "cascade",
            ]
            .contains(&&**name)
    };
    let tables: Vec<_> =
        documented.as_object().unwrap().iter().filter(|(name, _)| is_classifiers(name)).collect();
    assert_eq!(std::fs::read_dir(RUN.0.path("out/latest/tables")).unwrap().count(), tables.len());
    for (name, table) in tables {
        let columns = table.as_array().unwrap().iter();
        let counts: Vec<String> = columns.map(|column| format!("count({})", column["name"])).collect();
        let rows = query(&format!("select count(*) > 0, {} from {name}", counts.join(", ")));
        assert!(rows[0][0] == true || ["near_duplicates", "shortcuts"].contains(&&**name), "{name} is empty");
    }
}

#[test]
fn no_pair_text_or_group_crosses_roles_within_a_fold() {
    for unit in ["pair", "text", "\"group\"", "topic"] {
        let roles = format!(
            "select count(distinct role) n from folds join examples using (id) group by fold, {unit}"
        );
        assert_eq!(query(&format!("select max(n) from ({roles})")), json!([[1]]), "{unit}");
    }
    assert_eq!(query("select count(distinct role) from folds"), json!([[4]]));
    assert_eq!(
        query("select count(*), count(distinct id) from folds where role = 'test'"),
        json!([[400, 400]])
    );
}

#[test]
fn every_pass_and_every_member_differs() {
    let passes = "select count(distinct probs) n from samples group by fold, id, rate";
    assert_eq!(query(&format!("select min(n), count(*) from ({passes})")), json!([[10, 800]]));
    let members = "select count(distinct probs) n from predictions group by fold, id";
    assert_eq!(query(&format!("select min(n) from ({members})")), json!([[3]]));
}

#[test]
fn the_metrics_follow_from_the_tables() {
    let reported = |method: &str, metric: &str, fold: &str| {
        format!(
            "(select value from metrics where method = '{method}' and metric = '{metric}' and fold {fold})"
        )
    };
    let accuracy = "(select avg((predicted = label)::int) from predictions join examples using (id) \
                    where role = 'test' and member = 0)";
    let auroc = "(with s as (from scores where method = 'fde_kde' and role = 'test' and fold = 1) \
                 select avg((sign(w.score - r.score) + 1) / 2) from s w, s r where r.correct and not w.correct)";
    for (found, expected) in [
        (reported("classifier", "accuracy", "is null"), accuracy),
        (reported("fde_kde", "auroc", "= 1"), auroc),
    ] {
        assert_eq!(query(&format!("select abs({found} - {expected}) < 1e-12")), json!([[true]]), "{found}");
    }
    assert_eq!(RUN.0.methods(&RUN.1), EVERY_METHOD);
}

#[test]
fn the_chosen_score_is_the_best_on_the_validation_rows() {
    let aurocs = "with s as (from scores where role = 'validation' and method not in ('softmax', 'deb', 'chosen', 'hybrid')) \
                  select fold, method, avg((sign(w.score - r.score) + 1) / 2) auroc from s w join s r using (fold, method) \
                  where r.correct and not w.correct group by all";
    let agreeing = format!(
        "select count(*) from choices c join (select fold, max(auroc) best from ({aurocs}) group by 1) using (fold) \
         where c.method = 'chosen' and abs(best - validation_auroc) < 1e-12"
    );
    assert_eq!(query(&agreeing), json!([[3]]));
    let copied = "select count(*) from choices c join scores a using (fold, method) join scores b using (fold, id, score) \
                  where c.method = 'chosen' and b.method = chosen_method and a.role = 'test'";
    assert_eq!(query(copied), json!([[400]]));
}

#[test]
fn the_manuals_recipes_agree() {
    let answers: Value = serde_json::from_str(&RUN.0.python("recipes.py", &[MANUAL, "out/latest"])).unwrap();
    let accuracy = query(
        "select value from metrics where method = 'classifier' and metric = 'accuracy' and fold is null",
    );
    let wrong = (400.0 * (1.0 - accuracy[0][0].as_f64().unwrap())).round() as u64;
    assert_eq!(answers, json!([wrong, wrong, wrong]));
}

#[test]
fn the_manifest_names_the_settings_and_the_inputs() {
    let manifest: Value = serde_json::from_str(&RUN.0.read("out/latest/manifest.json")).unwrap();
    assert_eq!(manifest["format"], 1);
    assert_eq!(manifest["status"], "succeeded");
    let hash = blake3::hash(RUN.0.read("data/pairs.csv").as_bytes());
    assert!(manifest.to_string().contains(hash.to_hex().as_str()));
    assert!(manifest.to_string().contains("\"calibration\":0.1"));
}

#[test]
fn three_labelled_classes_run_and_their_names_stay_text_in_the_report() {
    let project = Project::tiny();
    let labels = ["<script>a</script>", "b & c", "d"];
    let rows = (0..90)
        .map(|n| format!("{}\n", json!({"frase": format!("El banco cobra {n}."), "nivel": labels[n % 3]})));
    project.write("texts.jsonl", rows.collect::<String>());
    let result =
        project.run("--set corpus.path=texts.jsonl --set corpus.text=frase --set corpus.label=nivel");
    assert_eq!(project.query(&result, "select distinct len(probs) from predictions"), json!([[3]]));
    let report = project.read("out/latest/report.html");
    assert!(report.contains("&lt;script&gt;a") && !report.contains("<script>"));
}

#[test]
fn the_thesis_protocol_runs_cut_down() {
    let project = Project::tiny();
    let result = project.json(
        "run pipelines/thesis.yaml --set model.name=tiny --set corpus.path=data/pairs.csv --set corpus.limit=40 \
         --set corpus.complex=complex --set corpus.simple=simple --set split.folds=2 --set finetune.epochs=1",
    );
    let grid = "select method, count(distinct config) from scores where method in ('deb', 'mcd') and reduction = 'entropy' \
                group by 1 order by 1";
    assert_eq!(project.query(&result, grid), json!([["deb", 7], ["mcd", 50]]));
}
