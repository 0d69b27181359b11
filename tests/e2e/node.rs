//! Runs the scripts in `node/`, which drive Chromium. Their packages are installed under the target folder.

use std::path::Path;
use std::sync::LazyLock;

use assert_cmd::Command;
use serde_json::Value;

use crate::project::Project;

static PACKAGES: LazyLock<String> = LazyLock::new(|| {
    let folder = concat!(env!("CARGO_TARGET_TMPDIR"), "/node");
    let packages = ["axe-core@4.14.1", "puppeteer-core@24.10.0"];
    Command::new("npm")
        .args(["install", "--silent", "--no-audit", "--prefix", folder])
        .args(packages)
        .assert()
        .success();
    format!("{folder}/node_modules")
});

/// What the script found on the page.
pub fn open(project: &Project, script: &str, page: &str) -> Value {
    open_with(project, script, page, &[])
}

pub fn open_with(project: &Project, script: &str, page: &str, args: &[&str]) -> Value {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/node").join(script);
    let mut node = Command::new("sh");
    node.args(["-c", r#"page=$1; shift; node "$0" "$page" "$(command -v chromium)" "$@""#]);
    node.arg(script).arg(project.path(page)).args(args);
    node.env("NODE_PATH", &*PACKAGES).current_dir(project.path("."));
    serde_json::from_slice(&node.assert().success().get_output().stdout).unwrap()
}
