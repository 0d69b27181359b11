//! One kind of work tried on one GPU, in a process of its own: a driver's crash then ends only the trial.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;

use crate::engine::{Gpu, own_binary};
use crate::model::cuda::driver;
use crate::model::cuda::libraries::Libraries;
use crate::model::{runtime, training};
use crate::support::device::{Card, CudaRelease, Work};
use crate::support::patterns::patterns;

patterns! {
    CUDA_FAILURE = r"CU\w+ failure \d+: [^;]*";
}

/// The hidden command that runs a trial.
pub const COMMAND: &str = "try-gpu";
/// The first trial compiles every kernel.
const TIMEOUT: Duration = Duration::from_secs(900);
const LONGEST_MESSAGE: usize = 600;

/// The card, or in one line why it cannot do the work. With no release, only the driver is asked, which needs no other
/// library. With one, a tiny model also runs on its libraries, and its numbers are held to the CPU's.
pub fn run(gpu: &Gpu, work: Work, release: Option<CudaRelease>) -> Result<Card, String> {
    let start = || {
        let mut command = Command::new(own_binary()?);
        command.args([COMMAND, work.name()]).env("CUDA_VISIBLE_DEVICES", &gpu.id).stdin(Stdio::null());
        if let Some(release) = release {
            command.arg("--step").envs(Libraries { work, release }.variables()?);
        }
        anyhow::Ok(command.output()?)
    };
    let output = start().map_err(|error| format!("{error:#}"))?;
    let answer =
        String::from_utf8_lossy(&output.stdout).lines().find_map(|line| serde_json::from_str(line).ok());
    answer.unwrap_or_else(|| {
        let said = one_line(&String::from_utf8_lossy(&output.stderr));
        Err(format!("its trial crashed ({}) {said}. Reboot, or reinstall NVIDIA's driver", output.status))
    })
}

/// The trial's own process. It prints its answer as one line of JSON.
pub fn serve(work: Work, takes_step: bool) -> Result<()> {
    // CubeCL reports many of the driver's errors by a panic, on a thread of its own.
    std::panic::set_hook(Box::new(move |panic| {
        answer(Err(with_remedy(panic.payload_as_str().unwrap_or("no message"), work)));
    }));
    std::thread::spawn(|| {
        std::thread::sleep(TIMEOUT);
        answer(Err("the GPU does not answer. Reboot".into()));
    });
    let examined = driver::examine(work).map_err(|error| one_line(&format!("{error:#}")));
    answer(examined.and_then(|card| {
        let tried = match work {
            _ if !takes_step => Ok(()),
            Work::Training => training::try_gpu(card),
            Work::Inference => runtime::try_gpu(),
        };
        tried.map(|()| card).map_err(|error| match crate::support::error::is_bad_input(&error) {
            true => one_line(&format!("{error:#}")),
            false => with_remedy(&format!("{error:#}"), work),
        })
    }))
}

fn answer(answer: Result<Card, String>) -> ! {
    // The parent reports a trial that gave no answer.
    let _ = writeln!(std::io::stdout(), "{}", serde_json::json!(answer));
    // Exit handlers would tear the libraries down under the threads that still use them.
    signal_hook::low_level::exit(0)
}

fn with_remedy(message: &str, work: Work) -> String {
    let remedy = match work {
        Work::Training => "Unset any DUDA_CUDA_PATH, delete `kernels` in duda's cache, and update the driver",
        Work::Inference => "Unset any DUDA_CUDA_PATH and ORT_DYLIB_PATH, and update the driver",
    };
    format!("a small step fails ({}). {remedy}", one_line(message))
}

/// CubeCL follows a compiler's message with the kernel's whole source, and ONNX Runtime puts long C++ signatures before CUDA's.
fn one_line(message: &str) -> String {
    let message = CUDA_FAILURE.find(message).map_or(message, |cause| cause.as_str());
    let message = message.split("[Source]").next().unwrap_or_default();
    message.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(LONGEST_MESSAGE).collect()
}
