//! `duda query`.

use regex::Regex;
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

/// A project with one run, whose only table is `examples`, in a folder that a shell or a glob would misread.
fn with_examples() -> Project {
    let project = Project::shipped();
    project.write("p.yaml", "stages: {corpus: {path: data/pairs.csv, limit: 150}}");
    project.duda("run p.yaml --out").arg("out/it's [a] $b").assert().success();
    project
}

#[test]
fn random_queries_of_all_that_is_supported_give_the_answers_of_duckdb() {
    let project = Project::shipped();
    project.write("p.yaml", "stages: {corpus: {path: data/pairs.csv, limit: 2}}");
    let run = project.json("run p.yaml");
    let list = concat!(env!("CARGO_MANIFEST_DIR"), "/src/engine/query/supported.txt");
    let (seed, rounds) = ("1", "2");
    project.python(
        "random_queries.py",
        &[env!("CARGO_BIN_EXE_duda"), list, run["run"].as_str().unwrap(), seed, rounds],
    );

    let manual = include_str!("../../docs/reference/queries.md");
    for found in Regex::new(r"(?m)^(\w+)\(").unwrap().captures_iter(&project.read(list)) {
        assert!(
            manual.contains(&format!("`{}`", &found[1])),
            "docs/reference/queries.md lacks {}",
            &found[1]
        );
    }
}

#[test]
fn the_rest_is_refused_with_a_command_that_runs_it_in_duckdb() {
    let project = with_examples();
    for (sql, phrase) in [
        ("select id from examples where id = any (select 1)", "id = ANY"),
        ("select label from examples except all select 'simple'", "EXCEPT ALL"),
        ("select * exclude (text) from examples", "cannot be run"),
        ("select mode(label), id from examples group by id", "the function `mode`"),
        ("select pair isnull from examples", "isnull"),
        ("select b from examples e(a, b)", "e (a, b)"),
        ("select id from examples order by 'text'", "orders nothing"),
        ("select id from examples where id = '3'", "(integer, text)"),
        ("select id * 9223372036854775807 from examples", "too large"),
        ("select id % 0 from examples", "division by zero"),
        ("select (select fold as id from (select 1 as fold) where id = 1) from examples", "hides"),
        ("select (select sum(e.id)) from examples e", "outer query"),
    ] {
        assert_refused(project.duda("query").arg(sql), &[phrase, "python3 -c"]);
    }

    let sql =
        "select repeat('`it''s` $HOME!\\', 2) || count(\"id\") || (min(run) like '2%')\nfrom Examples -- all";
    let refused = project.duda("query --all-runs").arg(sql).assert().code(2);
    let said = String::from_utf8_lossy(&refused.get_output().stderr);
    let shown = project.python("shell.py", &[&said[said.find("python3 -c").unwrap()..]]);
    assert!(shown.contains(r"`it's` $HOME!\`it's` $HOME!\300true"), "{shown}");
}

#[test]
fn a_query_of_any_size_is_answered_or_refused_within_the_memory_cap() {
    let project = with_examples();
    let ask = |sql: &str| {
        let mut command = project.limited("-v 2000000", "query");
        command.arg(sql);
        command
    };
    let chain = |count: usize, between: &str, part: fn(usize) -> String| {
        Vec::from_iter((0..count).map(part)).join(between)
    };
    let count = "select count(*) as n from examples";
    for sql in [
        format!("{count} where {}", chain(200, " or ", |id| format!("id = {id}"))),
        format!("{count} where id in ({})", chain(200, ", ", |id| id.to_string())),
        format!("select max({}) as n from examples", chain(200, " + ", |_| "(id >= 0)::int".into())),
    ] {
        ask(&sql).assert().success().stdout("n\n200\n");
    }
    let doubling =
        chain(40, ", ", |n| format!("t{} as (select * from t{n} union all select * from t{n})", n + 1));
    for (sql, phrase) in [
        (format!("{count} where {}", chain(1001, " or ", |id| format!("id = {id}"))), "levels deep"),
        (format!("select {}1", "(".repeat(1000)), "recursion limit"),
        (format!("select {}", chain(30_000, "+", |_| "1".into())), "operators"),
        (
            format!("select id a0, {} from examples", chain(40, ", ", |n| format!("a{n} + a{n} a{}", n + 1))),
            "operators",
        ),
        (format!("with t0 as (select 1), {doubling} select * from t40"), "selects and tables"),
        (format!("{count} a, examples b, examples c, examples d"), "a join pairs"),
        (
            format!("{count} {}", chain(3, " ", |n| format!("join examples e{n} using (corpus)"))),
            "a join pairs",
        ),
        (format!("select replace('{0}', 'a', '{0}')", "a".repeat(40_000)), "GiB of text"),
        (
            format!(
                "select {} from examples a, examples b, (select 1 from examples limit 200)",
                chain(40, ", ", |_| "concat(a.text, b.text)".into())
            ),
            "more memory",
        ),
    ] {
        assert_refused(&mut ask(&sql), &[phrase, "python3 -c"]);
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
    let manual = include_str!("../../docs/reference/queries.md")
        .lines()
        .filter_map(|line| line.strip_prefix("duda query \""));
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
