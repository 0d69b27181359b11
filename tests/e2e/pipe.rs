//! `duda predict` on a pipe that stays open.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;

use crate::project::Project;

const PREDICT: &str = "predict --model bundle --format jsonl";

/// Writes each piece, and waits for its texts before the next. Gives every row.
fn converse(project: &Project, flags: &str, turns: &[(&str, &[&str])]) -> Vec<Value> {
    let mut command = project.command(&format!("{PREDICT} {flags}"));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    let mut rows = Vec::new();
    for (piece, texts) in turns {
        input.write_all(piece.as_bytes()).unwrap();
        for text in *texts {
            // The limit only ends a test that would hang.
            let row: Value =
                serde_json::from_str(&lines.recv_timeout(Duration::from_secs(120)).unwrap()).unwrap();
            assert_eq!(row["text"], *text);
            rows.push(row);
        }
        if texts.is_empty() {
            std::thread::sleep(Duration::from_millis(400));
        }
    }
    drop(input);
    assert!(child.wait().unwrap().success() && lines.recv().is_err());
    rows
}

#[test]
fn each_line_is_answered_as_it_comes_with_the_rows_that_a_file_gives() {
    let project = Project::tiny();
    project.run("bundle");
    let bundle =
        std::fs::read_dir(project.path("out/runs")).unwrap().next().unwrap().unwrap().path().join("bundle");
    std::os::unix::fs::symlink(bundle, project.path("bundle")).unwrap();
    let lines: &[(&str, &[&str])] =
        &[("uno\n", &["uno"]), ("dos\r\n\ntres\ncua", &["dos", "tres"]), ("tro", &[]), ("\n", &["cuatro"])];
    let prose: &[(&str, &[&str])] = &[
        ("Título\n", &["Título"]),
        ("Llegó la carta. ¿Tiene dudas?\n", &["Llegó la carta.", "¿Tiene dudas?"]),
        ("Puede pasar. Llame a la Dra.\n", &["Puede pasar."]),
        ("Ruiz antes de\n", &[]),
        ("las nueve.\n", &["Llame a la Dra. Ruiz antes de las nueve."]),
    ];
    for (flags, turns) in [("--lines", lines), ("", prose)] {
        project.write("whole.txt", String::from_iter(turns.iter().map(|turn| turn.0)));
        let whole = project.duda(&format!("{PREDICT} whole.txt {flags}")).assert().success();
        let rows = serde_json::Deserializer::from_slice(&whole.get_output().stdout).into_iter::<Value>();
        assert_eq!(converse(&project, flags, turns), Vec::from_iter(rows.map(Result::unwrap)));
    }
}
