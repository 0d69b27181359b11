//! Runs the scripts in `python/`, whose packages are installed under the target folder on first use.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const REQUIREMENTS: &str = include_str!("python/requirements.txt");

pub static PACKAGES: LazyLock<PathBuf> = LazyLock::new(|| {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let lock = std::fs::File::create(scratch.join("python.lock")).unwrap();
    lock.lock().unwrap();
    let packages = scratch.join("python");
    let installed = scratch.join("python/requirements.txt");
    if std::fs::read_to_string(&installed).ok().as_deref() != Some(REQUIREMENTS) {
        let _ = std::fs::remove_dir_all(&packages);
        let pip = ["-m", "pip", "install", "--quiet", "--target"];
        output(Command::new("python3").args(pip).arg(&packages).args(REQUIREMENTS.lines()));
        std::fs::write(installed, REQUIREMENTS).unwrap();
    }
    packages
});

pub fn run(dir: &Path, script: &str, args: &[&str]) -> String {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/python").join(script);
    output(Command::new("python3").arg(script).args(args).env("PYTHONPATH", &*PACKAGES).current_dir(dir))
}

pub fn output(command: &mut Command) -> String {
    let output = command.output().expect("the tests need python3, with pip");
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&[output.stdout.clone(), output.stderr].concat())
    );
    String::from_utf8(output.stdout).unwrap()
}
