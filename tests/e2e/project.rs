//! A folder made by `duda init`, whose quickstart is cut down to a tiny checkpoint and 60 pairs.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use assert_cmd::Command;
use serde_json::Value;

use crate::python;

pub const QUICKSTART: &str = "pipelines/quickstart.yaml";
const LEXICAL: &str = "pipelines/lexical.yaml";
const MINILM: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
pub const OWN_TABLES: &str = "run pipelines/own-tables.yaml --out out";
pub const EVERY_METHOD: &str =
    "chosen deb fde_hist fde_kde fde_margin gmm hybrid knn mahalanobis mcd relative_mahalanobis softmax";

pub struct Project(tempfile::TempDir);

impl Project {
    pub fn empty() -> Self {
        Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    /// As `duda init` leaves it.
    pub fn shipped() -> Self {
        let project = Self::empty();
        project.duda("init .").assert().success();
        project
    }

    pub fn tiny() -> Self {
        let project = Self::shipped();
        project.checkpoint("tiny", "plain", 0);
        project.edit(QUICKSTART, MINILM, "../tiny");
        project.edit(QUICKSTART, "pairs.csv", "pairs.csv\n    limit: 60");
        project.edit(QUICKSTART, "folds: 5", "folds: 3");
        project.edit(QUICKSTART, "calibration: 0.2", "calibration: 0.05");
        project.checkpoint("tiny-masked", "masked", 0);
        project.edit(LEXICAL, MINILM, "../tiny");
        project.edit(LEXICAL, "FacebookAI/xlm-roberta-base", "../tiny-masked");
        project
    }

    pub fn checkpoint(&self, folder: &str, form: &str, seed: usize) {
        self.python("checkpoints.py", &["data/pairs.csv", folder, form, &seed.to_string()]);
    }

    pub fn python(&self, script: &str, args: &[&str]) -> String {
        python::run(self.0.path(), script, args)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Writes a stand-in for a program, which a command finds on [`Self::search_path`].
    pub fn script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        std::fs::set_permissions(self.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn search_path(&self) -> String {
        format!("{}:{}", self.0.path().display(), std::env::var("PATH").unwrap())
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} lacks `{old}`");
        self.write(name, text.replacen(old, new, 1));
    }

    /// A command whose arguments are split at spaces. It sees no GPU.
    pub fn duda(&self, args: &str) -> Command {
        Command::from_std(self.command(args))
    }

    pub fn command(&self, args: &str) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_duda"));
        command.args(args.split_whitespace()).current_dir(self.0.path());
        command.env("CUDA_VISIBLE_DEVICES", "").env_remove("OPENAI_API_KEY");
        command
    }

    /// A command under the shell's `ulimit`.
    pub fn limited(&self, limit: &str, args: &str) -> Command {
        let mut command = Command::new("sh");
        command.args([
            "-c",
            &format!("trap '' XFSZ; ulimit {limit}; exec \"$0\" \"$@\""),
            env!("CARGO_BIN_EXE_duda"),
        ]);
        command.args(args.split_whitespace()).current_dir(self.0.path()).env("CUDA_VISIBLE_DEVICES", "");
        command
    }

    pub fn spawn(&self, args: &str) -> Child {
        self.command(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    pub fn json(&self, args: &str) -> Value {
        serde_json::from_slice(&self.duda(args).arg("--json").assert().success().get_output().stdout).unwrap()
    }

    /// Runs the quickstart into `out`.
    pub fn run(&self, args: &str) -> Value {
        self.json(&format!("run {QUICKSTART} --out out {args}"))
    }

    /// The rows of a query over the run that `result` names.
    pub fn query(&self, result: &Value, sql: &str) -> Value {
        serde_json::from_str(&self.python("query.py", &[result["run"].as_str().unwrap(), sql])).unwrap()
    }

    /// The methods that gave scores.
    pub fn methods(&self, result: &Value) -> Value {
        self.query(result, "select string_agg(distinct method, ' ' order by method) from scores")[0][0].take()
    }

    /// Has pandas write synthetic tables, and gives the command that scores them. `tables.py` has the settings.
    pub fn own_tables(&self, settings: Value) -> String {
        self.python("tables.py", &[&settings.to_string()]);
        let extension = if settings["form"].is_null() { "parquet" } else { "csv" };
        let files =
            ["predictions", "samples", "latents"].map(|key| format!("--set corpus.{key}={key}.{extension}"));
        format!("{OWN_TABLES} {}", files.join(" "))
    }

    /// Writes predictions with planted faults, and gives the command that scores them. `study.py` has the settings.
    pub fn study(&self, settings: Value) -> String {
        self.python("study.py", &[&settings.to_string()]);
        format!("{OWN_TABLES} --set corpus.predictions=study.parquet")
    }

    /// The digest of every table but `tasks`, by name.
    pub fn digests(&self, result: &Value) -> Value {
        let tables = std::fs::read_dir(self.path(result["run"].as_str().unwrap()).join("tables")).unwrap();
        let names = tables
            .map(|table| table.unwrap().file_name().into_string().unwrap())
            .filter(|name| name != "tasks");
        let parts: Vec<String> = names
            .map(|name| format!("select '{name}', md5(string_agg(t::text order by t::text)) from {name} t"))
            .collect();
        self.query(result, &format!("{} order by 1", parts.join(" union all ")))
    }

    /// A digest of a table's rows, whatever their order.
    pub fn digest(&self, result: &Value, table: &str) -> Value {
        self.query(result, &format!("select md5(string_agg(t::text order by t::text)) from {table} t"))
    }
}

/// A path in the public data. A test that calls this is marked `ignore`.
pub fn test_data(path: &str) -> String {
    format!("{}/{path}", std::env::var("DUDA_TEST_DATA").expect("this test needs DUDA_TEST_DATA"))
}

/// A loopback address that was ours a moment ago, and where nothing listens now.
pub fn closed_address() -> String {
    format!("http://{}", std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap())
}

/// The process may have ended already.
pub fn signal(name: &str, process: u32) {
    Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).output().unwrap();
}

/// The limit only ends a test that would hang.
#[track_caller]
pub fn wait_for(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(300), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Expects exit code 2, and each phrase in the error.
#[track_caller]
pub fn assert_refused(command: &mut Command, phrases: &[&str]) {
    let error = String::from_utf8(command.assert().code(2).get_output().stderr.clone()).unwrap();
    for phrase in phrases {
        assert!(error.contains(phrase), "`{phrase}` is not in: {error}");
    }
}

/// From 0 to 1, and always the same for a name.
pub fn draw(name: impl ToString) -> f64 {
    let hash = blake3::hash(name.to_string().as_bytes());
    f64::from(u16::from_le_bytes([hash.as_bytes()[0], hash.as_bytes()[1]])) / 65536.0
}
