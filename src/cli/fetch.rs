//! `duda fetch`.

use anyhow::Result;

use super::print;
use crate::cli::launch::RunRequest;
use crate::engine::{DeviceChoice, Executor, Hardware};
use crate::model::runtime::Runtime;
use crate::support::device::Work;

pub fn run(request: RunRequest) -> Result<()> {
    let hardware = match (request.executor, request.device) {
        (Executor::Slurm, _) | (_, DeviceChoice::Cpu) => {
            Hardware::for_executor(request.device, request.executor)?
        }
        // The GPU that will run the pipeline may be busy now, or in another machine.
        (Executor::Local, choice) => {
            let here = Hardware::detect(DeviceChoice::Auto)?;
            let has_remote_gpu = choice == DeviceChoice::Cuda || !here.gpus.is_empty();
            Hardware { has_remote_gpu, gpus: Vec::new(), ..here }
        }
    };
    // Checking the whole pipeline gets the runtime, CUDA's libraries and the files named by URL.
    let whole = request.prepare_on(hardware, false)?;
    if whole.hardware.remote_releases.contains_key(&Work::Inference) {
        // A run takes the CPU when its GPU does not work, and a user's own graph then needs this.
        Runtime::CPU.install()?;
    }
    // The stages that fetch a model are those that name one.
    let stages = whole
        .plan
        .stages
        .iter()
        .filter(|stage| whole.plan.tasks[stage.tasks.start].sources.contains_key("name"));
    let stages: Vec<String> = stages.map(|stage| stage.name.clone()).collect();
    if !stages.is_empty() {
        let models =
            RunRequest { stages, executor: Executor::Local, device: DeviceChoice::Cpu, ..whole.request }
                .prepare(false)?;
        models.check(&models.execute(&models.store.root().join("logs"))?)?;
    }
    print(format!(
        "{} can now run with no network, with the store {}",
        whole.document.name,
        whole.store.root().display()
    ))
}
