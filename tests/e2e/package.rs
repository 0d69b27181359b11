//! The Python package, installed by pip around the binary that these tests drive. Its own tests are in `python/tests`.

use std::process::Command;

use crate::project::Project;
use crate::python::{PACKAGES, output};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_package_installs_and_passes_its_tests() {
    let project = Project::tiny();
    let python = |program: &str| {
        let mut command = Command::new(program);
        command.current_dir(project.path("")).env("PYTHONPATH", &*PACKAGES).env("CUDA_VISIBLE_DEVICES", "");
        command
    };
    output(python("python3").args(["-m", "venv", "--without-pip", "venv"]));
    let install = ["-m", "pip", "--python", "venv", "install", "--no-deps", "--no-build-isolation", CHECKOUT];
    output(python("python3").args(install).env("DUDA", env!("CARGO_BIN_EXE_duda")));
    let tests =
        ["-m", "pytest", "-p", "no:cacheprovider", "--basetemp=scratch", &format!("{CHECKOUT}/python/tests")];
    output(python(project.path("venv/bin/python").to_str().unwrap()).args(tests));
}
