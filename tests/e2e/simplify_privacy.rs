//! What `duda simplify` leaves on the disk, however it ends.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use crate::bundle::RUN;
use crate::chat::asking;
use crate::chat_server::{Answer, ChatServer, says};
use crate::project::{Project, signal, wait_for};

const SECRET: &str = "La paciente Zuleika Marmolejo presenta insuficiencia respiratoria exacerbada.";
const NAME: &str = "Marmolejo";

/// The command in a project whose data folder and temporary folder are both `home`.
fn duda(project: &Project, args: &str) -> Command {
    fs::create_dir_all(project.path("home")).unwrap();
    let mut command = project.command(args);
    command.envs(["XDG_DATA_HOME", "TMPDIR"].map(|name| (name, project.path("home")))).stdout(Stdio::null());
    command
}

fn simplify(project: &Project, pipeline: &str, flags: &str) -> Command {
    project.write("secret.txt", SECRET);
    let mut command = duda(project, &format!("simplify secret.txt --max-words 1 {flags}"));
    command
        .arg("--model")
        .arg(RUN.0.path("eager"))
        .arg("--pipeline")
        .arg(RUN.0.path(&format!("pipelines/{pipeline}.yaml")));
    command
}

fn chat(project: &Project, server: &ChatServer, flags: &str) -> Command {
    simplify(project, "unihd", &format!("--set generate.url={} {flags}", server.url))
}

fn listed(project: &Project, folder: &str) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(project.path("home/duda/store").join(folder)).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn is_private(path: impl AsRef<std::path::Path>) -> bool {
    path.as_ref().metadata().unwrap().permissions().mode() & 0o077 == 0
}

#[test]
fn only_the_replies_stay_for_their_owner_alone_and_one_command_removes_them() {
    let project = Project::empty();
    let server = ChatServer::start(|_, _| says("1. pagar 2. dar"));
    for flags in ["", "--set generate.samples=3"] {
        assert!(chat(&project, &server, flags).status().unwrap().success());
    }
    assert_eq!((server.asked().len(), project.files_with(NAME, "home")), (6, Vec::new()));
    assert!(listed(&project, "artifacts").is_empty() && listed(&project, "scratch").is_empty());
    let replies = listed(&project, "replies");
    assert!(
        replies.len() == 6 && replies.iter().all(is_private) && is_private(project.path("home/duda/store"))
    );

    assert!(chat(&project, &server, "--keep-sentences").status().unwrap().success());
    let kept = listed(&project, "artifacts");
    assert!(!kept.is_empty() && kept.iter().all(is_private));
    assert!(duda(&project, "gc --simplify").status().unwrap().success());
    assert!(listed(&project, "artifacts").is_empty() && listed(&project, "replies").is_empty());
}

#[test]
fn models_are_converted_once_and_nothing_else_is_kept() {
    let project = Project::empty();
    let run = || {
        let output = simplify(&project, "lexical", "").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let records = listed(&project, "artifacts").into_iter().map(|dir| dir.join("artifact.json"));
        let mut records = Vec::from_iter(records.map(|record| fs::read_to_string(record).unwrap()));
        records.sort();
        records
    };
    let [first, second] = [run(), run()];
    for kind in ["masked_model", "checkpoint", "words", "thesaurus"] {
        assert!(first.iter().any(|record| record.contains(&format!(r#""kind": "{kind}""#))), "{kind}");
    }
    assert!(first.len() == 4 && first == second);
}

#[test]
fn no_sentence_outlasts_a_failure_or_ctrl_c_and_the_next_command_removes_a_killed_ones() {
    let project = Project::empty();
    let failing = ChatServer::start(|_, _| Answer::Http(404, "", String::new()));
    assert_eq!(chat(&project, &failing, "").status().unwrap().code(), Some(2));
    assert!(listed(&project, "scratch").is_empty());

    for (name, code, left) in [("INT", Some(130), 0), ("KILL", None, 1)] {
        let silent = ChatServer::start(|_, _| Answer::Silence);
        let mut child = chat(&project, &silent, "").spawn().unwrap();
        wait_for("a request", || !silent.asked().is_empty());
        // Another command leaves the folder of one that is at work.
        chat(&project, &failing, "").status().unwrap();
        assert_eq!(listed(&project, "scratch").len(), 1);
        signal(name, child.id());
        assert_eq!(child.wait().unwrap().code(), code);
        let folders = listed(&project, "scratch");
        assert!(folders.len() == left && folders.iter().all(is_private));
    }
    wait_for("the killed command's worker to go", || {
        chat(&project, &failing, "").status().unwrap();
        listed(&project, "scratch").is_empty()
    });
    assert_eq!(project.files_with(NAME, "home"), [""; 0]);
}

#[test]
fn ctrl_c_during_a_download_leaves_no_sentence() {
    let project = Project::empty();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/synonyms.dat", listener.local_addr().unwrap());
    let flags = format!("--set thesaurus.url={url} --set thesaurus.sha256={}", "a".repeat(64));
    let mut child = simplify(&project, "lexical", &flags).spawn().unwrap();
    listener.set_nonblocking(true).unwrap();
    let mut connection = None;
    wait_for("the download", || {
        connection = listener.accept().ok();
        connection.is_some()
    });
    signal("INT", child.id());
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(project.files_with(NAME, "home"), [""; 0]);
}

#[test]
fn gc_removes_what_an_earlier_release_left_but_not_the_replies_of_a_study() {
    let server = ChatServer::start(|_, _| says("uno, dos"));
    let (project, run) = asking(NAME, &server.url);
    project.json(&format!("{run} --store home/duda/store"));
    assert!(chat(&project, &server, "").status().unwrap().success());
    assert_eq!(listed(&project, "replies").len(), 1 + 6);
    assert!(duda(&project, "gc --simplify").status().unwrap().success());
    assert_eq!(listed(&project, "replies").len(), 1);

    // With no study, the store is as an earlier `duda simplify` left it.
    crate::store::shell(
        &project,
        &format!("cd home/duda/store; rm -r users; mkdir logs; echo {NAME} > logs/items-00000.log"),
    );
    assert!(duda(&project, "gc --simplify").status().unwrap().success());
    assert!(listed(&project, "artifacts").is_empty() && project.files_with(NAME, "home").is_empty());
}
