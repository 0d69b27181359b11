//! `duda query`.

use serde_json::{Value, json};

use crate::project::{Project, assert_refused};

/// Equal, but for the last digits of numbers, which depend on the order of a sum.
fn is_close(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_close(a, b))
        }
        (Value::Number(a), Value::Number(b)) => {
            a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= 1e-9 * b.abs().max(1.0))
        }
        _ => found == expected,
    }
}

#[test]
fn everyday_queries_give_the_answers_of_duckdb() {
    let project = Project::tiny();
    let run = project.run("");
    let queries: Vec<&str> =
        include_str!("queries.sql").lines().filter(|line| !line.starts_with("--")).collect();
    let answers = project.python("query.py", &[&[run["run"].as_str().unwrap()], &queries[..]].concat());
    assert_eq!(answers.lines().count(), queries.len());
    for (sql, expected) in queries.iter().zip(answers.lines()) {
        let done = project.duda("query --format json").arg(sql).assert().success();
        let records: Vec<serde_json::Map<_, _>> = serde_json::from_slice(&done.get_output().stdout).unwrap();
        let found: Value = records.into_iter().map(|record| Value::from_iter(record.into_values())).collect();
        assert!(is_close(&found, &serde_json::from_str(expected).unwrap()), "{sql}\n{found}\n{expected}");
    }
}

#[test]
fn it_answers_as_duckdb_does_over_one_run_or_all() {
    let project = Project::shipped();
    assert_refused(project.duda("query").arg("select 1"), &["holds no run"]);
    let command = project.own_tables(json!({"text": "=1+1"}));
    let [first, second] = ["", "--set knn.k=[3]"].map(|change| project.json(&format!("{command} {change}")));
    let ask = |flags: &str, sql: &str| {
        let done = project.duda(&format!("query {flags}")).arg(sql).assert().success();
        String::from_utf8(done.get_output().stdout.clone()).unwrap()
    };
    let rows = |flags: &str, sql: &str| -> Value {
        let records: Vec<serde_json::Map<_, _>> =
            serde_json::from_str(&ask(&format!("--format json {flags}"), sql)).unwrap();
        records.into_iter().map(|record| Value::from_iter(record.into_values())).collect()
    };
    for sql in [
        "select method, count(*) as n, max(score) as top from scores where not correct group by method order by method",
        "select p.id, label, probs, correct from predictions p join examples e on p.id = e.id order by p.id limit 3",
        "select fold, latent from latents order by id limit 1",
        "select fold, value from metrics where method = 'knn' and metric = 'auroc' order by fold nulls last",
    ] {
        assert_eq!(rows("", sql), project.query(&second, sql), "{sql}");
    }

    let id = |result: &Value| result["run"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
    let configs = "select distinct run, config from scores where method = 'knn' order by run";
    assert_eq!(rows("--all-runs", configs), json!([[id(&first), "k=10"], [id(&second), "k=3"]]));
    let config = "select distinct config from scores where method = 'knn'";
    assert_eq!(ask(&format!("--run {}", id(&first)), config), "config\nk=10\n");
    assert_eq!(
        ask("--format csv", "select text, -1 as n from examples where id = 0"),
        "text,n\n'=1+1 0,-1\n"
    );
    let manual =
        include_str!("../../docs/queries.md").lines().filter_map(|line| line.strip_prefix("duda query \""));
    let recipes = manual.map(|line| line.rsplit_once('"').unwrap()).map(|(sql, flags)| ask(flags, sql));
    assert_eq!(recipes.filter(|answer| answer.lines().count() > 1).count(), 3);

    for (sql, phrases) in [
        ("select * from metric", ["no table `metric`", "did you mean `metrics`"]),
        ("select valeu from metrics", ["valeu", "`metric`, `value`"]),
        ("select m.valeu from metrics m", ["valeu", "`metric`, `value`"]),
        (
            "select id from scores join examples on scores.id = examples.id",
            ["several tables have a column `id`", "table's name"],
        ),
        ("select method, score from scores group by method", ["`score` must be in `group by`", "avg"]),
        ("select (select id from examples)", ["gave several rows", "`in`"]),
        ("selct 1", ["cannot be run", "selct"]),
    ] {
        assert_refused(project.duda("query").arg(sql), &phrases);
    }
}
