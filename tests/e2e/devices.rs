//! Choosing devices and checking a machine, with a stand-in for `nvidia-smi` and for the driver.

use crate::project::{Project, QUICKSTART, assert_refused};
use crate::workstation::{Workstation, stderr};

const TRAIN: &str = "run pipelines/quickstart.yaml finetune";

#[test]
fn cuda_without_a_gpu_is_refused_and_auto_says_what_it_chose() {
    let project = Project::tiny();
    assert_refused(&mut project.duda(&format!("run {QUICKSTART} --device cuda")), &["needs an NVIDIA GPU"]);
    for (stage, precision) in [("dropout", "f16"), ("finetune", "tf32")] {
        let command = format!("run {QUICKSTART} --set {stage}.precision={precision}");
        assert_refused(&mut project.duda(&command), &[&format!("`precision: {precision}` needs a GPU")]);
    }
    assert!(stderr(&mut project.duda(&format!("run {QUICKSTART} corpus"))).contains("no GPU was found"));
}

#[test]
fn each_fault_has_its_own_cause_and_auto_keeps_the_finished_tasks() {
    let workstation = Workstation::new();
    workstation.project.run("finetune");
    for (variable, value, cause) in [
        ("STAND_IN_CUDA_VERSION", "11080", "too old: it runs CUDA 11.8"),
        ("STAND_IN_CAPABILITY", "52", "compute capability is 5.2"),
        ("DUDA_CUDA", "12", "Give 12.0, 12.8 or 13.0"),
        ("STAND_IN_FREE_MEMORY", "104857600", "with 100 MiB free"),
        ("CUDA_VISIBLE_DEVICES", "", "CUDA_VISIBLE_DEVICES is empty"),
        ("CUDA_VISIBLE_DEVICES", "7", "names none of the GPUs"),
    ] {
        let said = stderr(workstation.duda(&format!("{TRAIN} --out out")).env(variable, value));
        assert!(said.contains(cause) && said.contains("tasks on cpu") && !said.contains("start "), "{said}");
        assert_refused(
            workstation.duda(&format!("{TRAIN} --device cuda --out refused")).env(variable, value),
            &[cause],
        );
        assert!(!workstation.project.path("refused/runs").exists());
    }
    let mut unsupported = workstation.duda(&format!("{TRAIN} --device cuda"));
    unsupported.env("STAND_IN_CUDA_VERSION", "12020").env("DUDA_CUDA", "13.0");
    assert_refused(&mut unsupported, &["CUDA 13.0 does not suit", "DUDA_CUDA=12.0"]);
}

/// pip is a stand-in that fails, and says what it was asked for.
#[test]
fn the_driver_and_the_card_choose_what_is_installed() {
    let workstation = Workstation::new();
    let project = &workstation.project;
    project.script("python3", r#"for own; do case $own in *.txt) cat "$own" >>asked;; esac; done; exit 1"#);
    for (driver, card, nvrtc, runtime) in [
        ("12020", "86", "nvrtc-cu12==12.0.", "onnxruntime-gpu==1.26."),
        ("12080", "120", "nvrtc-cu12==12.8.", "onnxruntime-gpu==1.26."),
        ("13000", "86", "nvrtc==13.0.", "onnxruntime-gpu==1.32."),
        ("13000", "70", "nvrtc-cu12==12.8.", "onnxruntime-gpu==1.26."),
        ("13000", "100", "nvrtc==13.0.", "onnxruntime-gpu==1.26."),
    ] {
        project.write("asked", "");
        let mut doctor = workstation.duda("doctor");
        doctor.env_remove("ORT_DYLIB_PATH").env_remove("DUDA_CUDA_PATH");
        doctor.env("STAND_IN_CUDA_VERSION", driver).env("STAND_IN_CAPABILITY", card).assert().code(2);
        let asked = project.read("asked");
        assert!(
            asked.contains(runtime) && asked.contains(nvrtc) == cfg!(feature = "cuda"),
            "{driver} {card}: {asked}"
        );
        assert!(asked.lines().all(|line| line.contains(" --hash=sha256:")), "{asked}");
    }
}

#[test]
fn a_cpu_needs_no_python_and_no_onnx_runtime() {
    let project = Project::tiny();
    for args in [
        "doctor",
        "study data/pairs.csv --model tiny --effort quick",
        "predict data/notice.txt --model out/pairs/latest/bundle",
    ] {
        let mut bare = project.duda(args);
        bare.env("PATH", "").env_remove("ORT_DYLIB_PATH").env("XDG_CACHE_HOME", project.path("cache"));
        bare.assert().success();
    }
    assert!(!project.path("cache/duda/onnxruntime-1.32.0").exists());
}

#[test]
fn doctor_gives_a_remedy_for_each_fault() {
    let workstation = Workstation::new();
    let project = &workstation.project;
    let assert_faults = |command: &mut assert_cmd::Command, remedies: &[&str]| {
        let printed = String::from_utf8(command.assert().code(2).get_output().stdout.clone()).unwrap();
        for remedy in remedies {
            assert!(
                printed.lines().any(|line| line.starts_with("FAULT") && line.contains(remedy)),
                "{printed}"
            );
        }
    };
    assert_faults(&mut project.duda("doctor --device cuda"), &["--device cpu"]);
    assert_faults(workstation.duda("doctor").env("STAND_IN_CUDA_VERSION", "11080"), &["driver 525"]);
    project.script("nvidia-smi", "echo mismatch; exit 18");
    assert_faults(&mut workstation.duda("doctor"), &["(mismatch). Reboot"]);
    assert_faults(
        project
            .duda("doctor")
            .env("ORT_DYLIB_PATH", "absent")
            .env("XDG_CACHE_HOME", project.path("data/pairs.csv")),
        &["unset it", "Point XDG_CACHE_HOME"],
    );
}

#[test]
fn a_damaged_library_is_named_and_installed_again() {
    let project = Project::shipped();
    let doctor = || {
        let mut command = project.duda("doctor --device cpu --onnx");
        command.env("XDG_CACHE_HOME", project.path("cache")).env_remove("ORT_DYLIB_PATH");
        command
    };
    assert!(stderr(&mut doctor()).contains("downloading 28 MB"));
    let library = project.path("cache/duda/onnxruntime-1.32.0/onnxruntime/capi/libonnxruntime.so.1.32.0");
    let whole = std::fs::read(&library).unwrap();
    std::fs::write(&library, &whole[..whole.len() / 2]).unwrap();

    let offline = doctor().env("PATH", "").assert().code(2);
    let printed = String::from_utf8_lossy(&offline.get_output().stdout);
    assert!(printed.contains("libonnxruntime.so.1.32.0 is damaged, and pip could not"), "{printed}");
    assert!(stderr(&mut doctor()).contains("is damaged: downloading"));
    assert!(std::fs::read(&library).unwrap() == whole);
}
