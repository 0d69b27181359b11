//! Choosing devices and checking a machine, without a GPU.

use std::os::unix::fs::PermissionsExt;

use assert_cmd::Command;

use crate::project::{Project, QUICKSTART, assert_refused};

/// A command that finds this script as `nvidia-smi`, and the CPU's build of ONNX Runtime.
fn with_driver(project: &Project, script: &str, args: &str) -> Command {
    let checks = project.json("doctor --device cpu");
    let runtime = checks.as_array().unwrap().iter().find(|check| check["name"] == "runtime").unwrap();
    let (_, library) = runtime["finding"].as_str().unwrap().split_once(" at ").unwrap();
    project.write("nvidia-smi", format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(project.path("nvidia-smi"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = project.duda(args);
    command.env("PATH", project.path("")).env("ORT_DYLIB_PATH", library).env_remove("CUDA_VISIBLE_DEVICES");
    command
}

const TWO_GPUS: &str = "printf '0, GPU-aaa, Card A\\n1, GPU-bbb, Card B\\n'";

#[test]
fn cuda_without_a_gpu_is_refused_and_auto_says_what_it_chose() {
    let project = Project::tiny();
    assert_refused(&mut project.duda(&format!("run {QUICKSTART} --device cuda")), &["needs an NVIDIA GPU"]);
    assert_refused(
        &mut project.duda(&format!("run {QUICKSTART} --set dropout.precision=f16")),
        &["f16` needs a GPU"],
    );
    let auto = project.duda(&format!("run {QUICKSTART} corpus")).assert().success();
    assert!(String::from_utf8_lossy(&auto.get_output().stderr).contains("no GPU was found"));
}

#[test]
fn tasks_get_a_gpu_each_and_never_fall_back_to_the_cpu() {
    let project = Project::tiny();
    let mut run = with_driver(&project, TWO_GPUS, &format!("run {QUICKSTART} freeze --jobs 2"));
    project.edit(QUICKSTART, "top_layers: 2", "matrix: {top_layers: [1, 2]}");
    let phrases = [
        "on cuda (Card A, Card B)",
        "freeze[top_layers=1] on GPU GPU-aaa",
        "freeze[top_layers=2] on GPU GPU-bbb",
        "ONNX Runtime cannot use CUDA",
    ];
    assert_refused(&mut run, &phrases);
}

#[test]
fn doctor_gives_a_remedy_for_each_fault() {
    let project = Project::shipped();
    let assert_faults = |command: &mut Command, remedies: &[&str]| {
        let printed = String::from_utf8(command.assert().code(2).get_output().stdout.clone()).unwrap();
        for remedy in remedies {
            assert!(
                printed.lines().any(|line| line.starts_with("FAULT") && line.contains(remedy)),
                "{printed}"
            );
        }
    };
    assert_faults(&mut project.duda("doctor --device cuda"), &["--device cpu"]);
    assert_faults(&mut with_driver(&project, "echo mismatch; exit 18", "doctor"), &["(mismatch). Reboot"]);
    assert_faults(&mut with_driver(&project, TWO_GPUS, "doctor"), &["cuDNN"]);
    assert_faults(
        project
            .duda("doctor")
            .env("ORT_DYLIB_PATH", "absent")
            .env("XDG_CACHE_HOME", project.path("data/pairs.csv")),
        &["unset it", "Point XDG_CACHE_HOME"],
    );
}
