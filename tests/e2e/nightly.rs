//! Gates, `duda diff`, `duda verify`, `duda gc`, `duda fetch` and `make nightly`.

use serde_json::{Value, json};

use crate::chat::asking;
use crate::chat_server::{Answer, ChatServer, says};
use crate::project::{Project, QUICKSTART, assert_refused, wait_for};

/// A pipeline whose ACC@1 is the share of its words that start with `a`.
fn scored(words: &str, gates: &str) -> (Project, String) {
    let server = ChatServer::start(|asked, _| {
        says(if asked.prompt.starts_with('a') { "uno, tres" } else { "tres, uno" })
    });
    let (project, run) = asking(words, &server.url);
    project.write("chat.yaml", format!("{}\ngates: {gates}", project.read("chat.yaml")));
    (project, run)
}

fn count(project: &Project, folder: &str) -> usize {
    std::fs::read_dir(project.path(folder)).unwrap().count()
}

#[test]
fn a_gate_exits_with_3_and_leaves_latest_alone_and_diff_says_what_changed() {
    let (project, run) = scored("aa ab ba bb bc", "[{metric: acc@1, at_least: 0.45, largest_drop: 0.4}]");
    let good = project.json(&format!("{run} --set items.limit=2"));
    let tripped = |limit: usize| {
        let output = project
            .duda(&format!("{run} --set items.limit={limit} --json"))
            .assert()
            .code(3)
            .get_output()
            .clone();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["gates"].take()
    };
    assert_eq!(tripped(4), json!(["acc@1 of word-0shot-t0.3 fell from 1.0000 to 0.5000, by more than 0.4"]));
    assert_eq!(tripped(5)[0], "acc@1 of word-0shot-t0.3 is 0.4000, below 0.45");
    assert_eq!(
        project.path("out/latest").canonicalize().unwrap(),
        project.path(good["run"].as_str().unwrap()).canonicalize().unwrap()
    );

    let changes = project.json("diff")["changes"].take();
    assert_eq!(changes[0], json!({"kind": "setting", "name": "items.limit", "a": 2, "b": 5}));
    assert!(
        changes
            .as_array()
            .unwrap()
            .contains(&json!({"kind": "metric", "name": "acc@1 of word-0shot-t0.3", "a": 1.0, "b": 0.4}))
    );
    assert_eq!(project.json("diff latest out/latest")["changes"], json!([]));
    project.edit("items.tsv", "Dice", "Dijo");
    project.json(&format!("{run} --set items.limit=2"));
    assert_eq!(project.json("diff")["changes"][0]["name"], "items.path");

    project.edit("chat.yaml", "metric: acc@1", "metric: acc1");
    assert!(tripped(2)[0].as_str().unwrap().contains("did you mean `acc@1`"));
    project.edit("chat.yaml", "at_least", "floor");
    assert_refused(&mut project.duda(&run), &["`gates`", "`floor`"]);
}

#[test]
fn verify_finds_a_changed_byte_and_recomputes_a_run() {
    let project = Project::tiny();
    let result = project.run("");
    assert_eq!(project.json("verify --recompute")["differing"], json!([]));

    let key = project.query(&result, "select key from tasks where task = 'report'")[0][0].take();
    let page = format!("out/store/artifacts/{}/publish/report.html", key.as_str().unwrap());
    let changed = project.read(&page).replace("Verdict", "verdict");
    std::fs::remove_file(project.path(&page)).unwrap();
    project.write(&page, changed);
    let found = project.duda("verify").assert().code(1).get_output().stdout.clone();
    assert!(String::from_utf8(found).unwrap().contains("publish/report.html has been changed"));
    assert_eq!(project.json("verify --repair")["repaired"], 1);
    assert_eq!(project.run("")["ran"], 1);

    project.edit(QUICKSTART, "bins: 20", "bins: 9");
    assert_refused(&mut project.duda("verify --recompute"), &["density[fold=0", "are not those of the run"]);
}

#[test]
fn verify_names_a_task_that_does_not_reproduce() {
    let (project, run) = scored("aa", "[]");
    project.json(&run);
    let reply = format!(
        "out/store/replies/{}",
        std::fs::read_dir(project.path("out/store/replies"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .file_name()
            .display()
    );
    project.edit(&reply, "uno, tres", "dos, tres");
    let found = project.duda("verify --recompute").assert().code(1).get_output().stdout.clone();
    assert!(String::from_utf8(found).unwrap().contains("generate gave another result"));
}

#[test]
fn gc_keeps_recent_runs_other_pipelines_artifacts_and_every_reply() {
    let (project, run) = scored("aa ab ac ad", "[]");
    let other = format!("{} --store out/store --set items.limit=1", run.replace("--out out", "--out other"));
    project.json(&other);
    for limit in 2..=4 {
        project.json(&format!("{run} --set items.limit={limit}"));
    }
    let sizes =
        || ["out/runs", "out/store/artifacts", "out/store/replies"].map(|folder| count(&project, folder));
    assert_eq!(project.json("gc --keep 1 --dry-run")["artifacts"].as_array().unwrap().len(), 12);
    project.json("gc --keep 0 --days 1");
    assert_eq!(sizes(), [3, 24, 4]);
    project.json("gc --keep 0");
    assert_eq!(sizes(), [1, 12, 4]);
    assert_eq!(
        [&other, &format!("{run} --set items.limit=4")].map(|run| project.json(run)["ran"].take()),
        [0, 0]
    );
}

#[test]
fn gc_takes_nothing_from_a_live_or_a_killed_run() {
    let server =
        ChatServer::start(|_, before| if before.is_empty() { Answer::Silence } else { says("uno, dos") });
    let (project, run) = asking("a", &server.url);
    let mut child = project.spawn(&run);
    wait_for("the request", || server.asked().len() == 1);
    let swept = project.json("gc --keep 0");
    assert_eq!(json!([swept["busy"], swept["runs"], swept["artifacts"]]), json!([true, [], []]));
    child.kill().and_then(|()| child.wait()).unwrap();
    wait_for("the worker to go", || project.json("gc")["busy"] == false);
    assert_eq!(project.json(&run)["cached"], 2);
}

#[test]
fn make_nightly_reports_the_changes_and_keeps_the_runs_exit_code() {
    let (project, run) = scored("aa ba", "[{metric: acc@1, at_least: 0.9}]");
    let nightly = |limit: usize| {
        let mut make = assert_cmd::Command::new("make");
        make.args([
            "--file",
            concat!(env!("CARGO_MANIFEST_DIR"), "/Makefile"),
            concat!("DUDA=", env!("CARGO_BIN_EXE_duda")),
        ]);
        let flags = format!("ARGS=--set {} --set items.limit={limit}", run.rsplit(' ').next().unwrap());
        let output = make
            .args(["nightly", "PIPELINE=chat.yaml", "KEEP=1", &flags])
            .current_dir(project.path("."))
            .output()
            .unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(nightly(1).contains("no good run before it"));
    let said = nightly(2);
    assert!(said.contains("-0.5000") && said.contains("Error 3"), "{said}");
    assert_eq!(count(&project, "out/chat/runs"), 2);
}

#[test]
fn after_fetch_a_run_needs_no_hub() {
    let project = Project::shipped();
    project.duda(&format!("fetch {QUICKSTART}")).assert().success();
    let mut run = project.duda(&format!("run {QUICKSTART} tokenize"));
    run.env("HF_ENDPOINT", crate::project::closed_address())
        .env("HF_HOME", project.path("none"))
        .assert()
        .success();
    let script = project.duda("completions bash").assert().success().get_output().stdout.clone();
    assert!(String::from_utf8(script).unwrap().contains("--executor"));
}
