//! A loaded graph.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow};
use ort::environment::Environment;
use ort::ep::ExecutionProvider;
use ort::session::SessionInputValue;
use ort::session::builder::GraphOptimizationLevel;
use ort::value::Tensor;

use super::Runtime;
use crate::model::cuda::driver;
use crate::model::cuda::libraries::Libraries;
use crate::support::device::{Device, Work};
use crate::support::error::{bad_input, require};

/// What a graph runs on.
#[derive(Clone, Copy)]
pub struct RuntimeOptions {
    pub device: Device,
    /// ONNX Runtime's. duda's own kernels use the process's pool.
    pub threads: usize,
    /// Whether a GPU's tensor cores may round the factors of f32 products.
    pub(super) allows_tf32: bool,
}

impl RuntimeOptions {
    pub const fn new(device: Device, threads: usize) -> Self {
        Self { device, threads, allows_tf32: false }
    }
}

pub enum Feed {
    Floats(Vec<f32>),
    Ints(Vec<i64>),
    SmallInts(Vec<i32>),
}

pub struct Session(ort::session::Session);

impl Session {
    /// `folder` holds the files that the graph's weights point into.
    pub fn open(model: &[u8], folder: &Path, options: RuntimeOptions) -> Result<Self> {
        let card = (options.device == Device::Cuda).then(|| driver::examine(Work::Inference)).transpose()?;
        let cuda = card.map(|card| card.release);
        let environment = environment(Runtime(cuda))?;
        let configure = || -> ort::Result<_> {
            Ok(ort::session::Session::builder(&environment)?
                .with_optimization_level(GraphOptimizationLevel::All)?
                .with_intra_threads(options.threads)?
                .with_deterministic_compute(true)?
                // A pattern is planned per input shape, and nearly every batch has a new one.
                .with_memory_pattern(false)?
                .with_config_entry(
                    "session.model_external_initializers_file_folder_path",
                    folder.to_string_lossy(),
                )?)
        };
        let mut builder = configure()?;
        if let Some(release) = cuda {
            require!(
                ort::ep::CUDA::is_available()?,
                "ONNX Runtime cannot use CUDA: ORT_DYLIB_PATH names a build without it. Unset that"
            );
            Libraries { work: Work::Inference, release }.load()?;
            // Left alone, a failed provider falls back to the CPU in silence, and f32 means TF32.
            let cuda = ort::ep::CUDA::default().with_tf32(options.allows_tf32).build().error_on_failure();
            builder = builder.with_execution_providers([cuda]).map_err(|error| {
                bad_input!(
                    "ONNX Runtime cannot use CUDA ({error}). Unset any ORT_DYLIB_PATH and DUDA_CUDA_PATH, and \
                     update the driver"
                )
            })?;
        }
        Ok(Self(builder.commit_from_memory(model).context("ONNX Runtime refused the graph")?))
    }

    /// Feeds named tensors, and gives one output's shape and values.
    pub fn run(
        &mut self,
        feeds: Vec<(&str, Vec<usize>, Feed)>,
        output: &str,
    ) -> Result<(Vec<usize>, Vec<f32>)> {
        let mut inputs: Vec<(&str, SessionInputValue)> = Vec::new();
        for (name, shape, feed) in feeds {
            inputs.push(match feed {
                Feed::Floats(values) => (name, Tensor::from_array((shape, values))?.into()),
                Feed::Ints(values) => (name, Tensor::from_array((shape, values))?.into()),
                Feed::SmallInts(values) => (name, Tensor::from_array((shape, values))?.into()),
            });
        }
        let outputs = self.0.run(inputs)?;
        let value = outputs.get(output).with_context(|| format!("the graph has no output `{output}`"))?;
        let (shape, values) = value.try_extract_tensor::<f32>()?;
        Ok((shape.iter().map(|&size| size as usize).collect(), values.to_vec()))
    }
}

fn environment(runtime: Runtime) -> Result<Environment> {
    static SHARED: Mutex<Option<Environment>> = Mutex::new(None);
    let mut shared = SHARED.lock().map_err(|_| anyhow!("ONNX Runtime failed to start"))?;
    if let Some(environment) = &*shared {
        return Ok(environment.clone());
    }
    let builder =
        ort::init_from(runtime.path()?).map_err(|error| bad_input!("cannot load ONNX Runtime: {error}"))?;
    Ok(shared.insert(builder.with_telemetry(false).build()?).clone())
}
