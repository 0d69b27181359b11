//! Kills, Ctrl-C, time-outs, a full disk, broken downloads, damaged artifacts, and two runs on one store.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::chat::asking;
use crate::chat_server::{Answer, ChatServer, says};
use crate::project::{Project, QUICKSTART, signal, wait_for};

pub static UNDISTURBED: LazyLock<Value> = LazyLock::new(|| {
    let project = Project::tiny();
    project.digests(&project.run("--jobs 1"))
});

pub fn workers(parent: &Child) -> Vec<u32> {
    let threads = std::fs::read_dir(format!("/proc/{}/task", parent.id())).unwrap().flatten();
    let lists: Vec<String> =
        threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("children"))).collect();
    lists.iter().flat_map(|list| list.split_whitespace()).map(|id| id.parse().unwrap()).collect()
}

fn is_running(process: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn thirty_kills_at_random_moments_change_no_table() {
    let project = Project::tiny();
    let mut rng = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(30);
    for kill in 0..30 {
        let mut run = project.command(&format!("run {QUICKSTART} --out out --jobs 2"));
        let mut child = run.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let mut starts = lines.filter(|line| line.starts_with("start"));
        assert!(starts.nth(rng.random_range(0..3)).is_some(), "the run ended before kill {kill}");
        std::thread::sleep(Duration::from_micros(rng.random_range(0..15_000)));
        let workers = workers(&child);
        workers.iter().filter(|_| kill % 2 == 1).for_each(|&worker| signal("KILL", worker));
        child.kill().and_then(|()| child.wait()).unwrap();
        wait_for("the workers to go", || !workers.iter().any(|&worker| is_running(worker)));
    }
    let result = project.run("--jobs 2");
    assert!(result["cached"] != 0 && result["ran"] != 0);
    assert_eq!(project.digests(&result), *UNDISTURBED);
}

#[test]
fn two_runs_share_one_store() {
    let project = Project::tiny();
    let results = std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| project.run("--jobs 2"))).map(|run| run.join().unwrap())
    });
    assert!(results.iter().all(|result| project.digests(result) == *UNDISTURBED));
    assert_eq!(project.json("verify")["damaged"], serde_json::json!([]));
}

#[test]
fn a_full_disk_and_a_cut_or_deleted_artifact_cost_only_the_work() {
    let project = Project::tiny();
    // A limit on a file's size fails a write as a full disk does.
    let full = project
        .limited("-f 100", &format!("run {QUICKSTART} --out out"))
        .assert()
        .code(1)
        .get_output()
        .stderr
        .clone();
    assert!(String::from_utf8(full).unwrap().contains("cannot write"));
    assert!(!project.path("out/latest").exists());

    let result = project.run("");
    let artifact = |task: &str| {
        let key =
            project.query(&result, &format!("select key from tasks where task = '{task}'"))[0][0].take();
        project.path("out/store/artifacts").join(key.as_str().unwrap())
    };
    let tokens = artifact("tokenize").join("tokens.parquet");
    std::fs::remove_file(&tokens).and_then(|()| std::fs::write(&tokens, "PAR1")).unwrap();
    std::fs::remove_dir_all(artifact("finetune[fold=1,member=0]")).unwrap();
    let mended = project.run("");
    assert_eq!(mended["ran"], 2);
    assert_eq!(project.digests(&mended), *UNDISTURBED);
}

#[test]
fn a_killed_worker_is_tried_again_and_its_training_goes_on_from_its_last_epoch() {
    let project = Project::tiny();
    let run = format!(
        "run {QUICKSTART} finetune --set finetune.matrix.member=1 --set split.matrix.fold=[0] --set finetune.epochs=150 --set finetune.patience=150"
    );
    let mut child = project.spawn(&format!("{run} --out killed"));
    let saved = || {
        std::fs::read_dir(project.path("killed/store/resume"))
            .into_iter()
            .flatten()
            .flatten()
            .any(|dir| dir.path().join("epoch.safetensors").exists())
    };
    wait_for("an epoch", saved);
    workers(&child).into_iter().for_each(|worker| signal("KILL", worker));
    assert!(child.wait().unwrap().success() && !saved());

    let first = std::fs::read_dir(project.path("killed/runs")).unwrap().next().unwrap().unwrap().path();
    let log = std::fs::read_to_string(first.join("logs/finetune-00000.log")).unwrap();
    assert!(log.contains("SIGKILL") && log.contains("resuming after epoch"), "{log}");
    let digest = |out: &str| {
        let result = project.json(&format!("{run} --out {out}"));
        let manifest: Value = serde_json::from_str(
            &project.read(&format!("{}/manifest.json", result["run"].as_str().unwrap())),
        )
        .unwrap();
        manifest["tasks"].as_array().unwrap().last().unwrap()["digest"].clone()
    };
    assert_eq!(digest("killed"), digest("calm"));
}

#[test]
fn no_worker_outlives_a_kill_or_ctrl_c() {
    let server = ChatServer::start(|_, _| Answer::Silence);
    let (project, run) = asking("a", &server.url);
    for (round, (name, code)) in
        [("KILL", None), ("TERM", Some(130)), ("INT", Some(130))].into_iter().enumerate()
    {
        let mut child = project.spawn(&run);
        wait_for("the request", || server.asked().len() > round);
        let [worker] = workers(&child)[..] else { panic!("there is not one worker") };
        signal(name, child.id());
        assert_eq!(child.wait().unwrap().code(), code);
        wait_for("the worker to go", || !is_running(worker));
    }
    let said = project.duda("diff").assert().success().get_output().stdout.clone();
    assert!(String::from_utf8(said).unwrap().contains("(interrupted)"));
}

#[test]
fn a_task_that_hangs_is_stopped_at_its_timeout_and_retried() {
    let server =
        ChatServer::start(|_, before| if before.len() < 2 { Answer::Silence } else { says("uno, dos") });
    let (project, run) = asking("a", &server.url);
    let run = format!("{run} --set generate.timeout=3s");
    let error = project.duda(&run).assert().code(1).get_output().stderr.clone();
    assert!(String::from_utf8(error).unwrap().contains("ran past its `timeout` of 3s"));
    assert_eq!(project.json(&format!("{run} --set generate.retries=1"))["failed"], 0);
}

#[test]
fn a_broken_download_is_tried_again_and_leaves_nothing() {
    let project = Project::shipped();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let body = "complex,simple\nabonar,pagar\n";
    let url = format!("http://{}/pairs.csv", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (request, mut stream) in listener.incoming().flatten().enumerate() {
            let _ = stream.read(&mut [0; 4096]);
            let sent = if request < 4 { &body[..9] } else { body };
            let _ = write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{sent}", body.len());
        }
    });
    project.write("url.yaml", format!("stages: {{corpus: {{url: '{url}', sha256: e907f5bda6501f2b7bc8fe3007a6a465505e83c78b8eb5db7eaf7bdaafc9500c}}}}"));
    let run = || project.duda("run url.yaml").env("XDG_CACHE_HOME", project.path("cache")).assert();
    assert!(String::from_utf8_lossy(&run().code(2).get_output().stderr).contains("the download failed"));
    assert_eq!(std::fs::read_dir(project.path("cache/duda/downloads")).unwrap().count(), 0);
    run().success();
}
