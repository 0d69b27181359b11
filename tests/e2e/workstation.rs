//! A project on a machine with one GPU, whose driver and compiler are the stand-ins in `cuda/`.

use assert_cmd::Command;

use crate::project::Project;

const STAND_IN: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/stand-in-cuda");

pub struct Workstation {
    pub project: Project,
    /// The CPU's build of ONNX Runtime.
    runtime: String,
}

impl Workstation {
    pub fn new() -> Self {
        let build = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/cuda/build.sh");
        Command::new(build).arg(STAND_IN).assert().success();
        let project = Project::tiny();
        project.script("nvidia-smi", "echo '0, GPU-aaa, Card A'");
        let checks = project.json("doctor --device cpu --onnx");
        let runtime = checks.as_array().unwrap().iter().find(|check| check["name"] == "runtime").unwrap();
        let (_, runtime) = runtime["finding"].as_str().unwrap().split_once(" at ").unwrap();
        Self { runtime: runtime.into(), project }
    }

    pub fn duda(&self, args: &str) -> Command {
        let mut command = self.project.duda(args);
        command.env("PATH", self.project.search_path()).env_remove("CUDA_VISIBLE_DEVICES");
        command.env("XDG_CACHE_HOME", self.project.path("cache")).env("ORT_DYLIB_PATH", &self.runtime);
        command.env("LD_LIBRARY_PATH", format!("{STAND_IN}/driver"));
        command.env("DUDA_CUDA_PATH", format!("{STAND_IN}/toolkit"));
        command
    }
}

/// What a command that succeeds says.
#[track_caller]
pub fn stderr(command: &mut Command) -> String {
    String::from_utf8(command.assert().success().get_output().stderr.clone()).unwrap()
}
