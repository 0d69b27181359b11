//! Starts CUDA for training, and launches the kernels.

use anyhow::Result;
use burn_cubecl::cubecl::config::cache::CacheConfig;
use burn_cubecl::cubecl::config::{CubeClRuntimeConfig, RuntimeConfig};
use burn_cubecl::cubecl::cuda::CudaRuntime;
use burn_cubecl::cubecl::prelude::{ArrayArg, ComputeClient, CubeCount, CubeDim};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::kernel::matmul::init_matmul_output;
use burn_cubecl::ops::numeric::empty_device_contiguous_dtype;
use burn_cubecl::tensor::CubeTensor;
use burn_cuda::Cuda;
use burn_tensor::{DType, Shape, Tensor};
use cubek::matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek::matmul::launch::{Strategy, launch_ref};
use cubek::std::InputBinding;

use super::backend::{FlatState, Kernels, Matrix, Update};
use super::kernels::{self, WARP};
use super::ops::{primitive, tensor};
use crate::model::Precision;
use crate::model::cuda::driver;
use crate::model::cuda::libraries::Libraries;
use crate::support::device::Work;
use crate::support::error::require;
use crate::support::files;

const BLOCK: usize = 256;
/// Enough partial sums to keep every core of a GPU reading.
const SUMS: usize = 1 << 16;

/// Checks the card, and points CubeCL at the cache of compiled kernels that all tasks share.
pub fn start(precision: Precision) -> Result<()> {
    static CONFIGURED: std::sync::Once = std::sync::Once::new();
    let card = driver::examine(Work::Training)?;
    require!(
        precision.runs_on(card),
        "this GPU has no {} arithmetic, which needs compute capability 8.0. Set `precision: f32`",
        precision.name()
    );
    let libraries = Libraries { work: Work::Training, release: card.release };
    libraries.load()?;
    // CubeCL's own key for a kernel leaves out its code, the compiler and the card.
    let ingredients = libraries.version() + include_str!("kernels.rs");
    let name = format!("sm{}-{}", card.capability, &blake3::hash(ingredients.as_bytes()).to_hex()[..16]);
    let folder = files::cache_dir()?.join("kernels").join(name);
    files::create_dir(&folder)?;
    CONFIGURED.call_once(|| {
        let mut config = CubeClRuntimeConfig::default();
        config.compilation.cache = Some(CacheConfig::File(folder));
        CubeClRuntimeConfig::set(config);
    });
    Ok(())
}

/// A launch that fills a new f32 tensor.
struct Launch {
    client: ComputeClient<CudaRuntime>,
    output: CubeTensor<CudaRuntime>,
    size: usize,
}

impl Launch {
    fn filling<const D: usize>(like: &Tensor<Cuda, D>, shape: Shape) -> Self {
        let CubeTensor { client, device, .. } = primitive(like.clone());
        let size = shape.num_elements();
        let output = empty_device_contiguous_dtype(client.clone(), device, shape, DType::F32);
        Self { client, output, size }
    }

    fn like(x: &Matrix<Cuda>) -> Self {
        Self::filling(x, x.shape())
    }

    fn output(&self) -> ArrayArg<CudaRuntime> {
        self.output.clone().into_array_arg()
    }
}

fn array<const D: usize>(tensor: Tensor<Cuda, D>) -> ArrayArg<CudaRuntime> {
    into_contiguous(primitive(tensor)).into_array_arg()
}

fn blocks(threads: usize) -> CubeCount {
    CubeCount::new_1d(threads.div_ceil(BLOCK) as u32)
}

fn block() -> CubeDim {
    CubeDim::new_1d(BLOCK as u32)
}

impl Kernels for Cuda {
    fn product<const D: usize>(
        left: Tensor<Self, D>,
        right: Tensor<Self, D>,
        precision: Precision,
    ) -> Tensor<Self, D> {
        let left = primitive(left);
        let right = primitive(right);
        let output = init_matmul_output(&left, &right, DType::F32);
        let operand = left.dtype.into();
        let mut types = MatmulElems::from_globals(&MatmulGlobalElems {
            lhs: operand,
            rhs: operand,
            out: DType::F32.into(),
        });
        // `Auto` takes the tensor cores, which round f32 operands to TF32.
        let strategy = if precision == Precision::F32 {
            Strategy::SimpleUnit(Default::default())
        } else {
            Strategy::Auto
        };
        let [left, right] = [left, right].map(|own| InputBinding::new(own.binding(), operand));
        // As in burn's own product, only operands of mismatched shapes can fail here.
        launch_ref(&strategy, &output.client, left, right, output.clone().binding(), &mut types)
            .expect("a matrix product could not be set up");
        tensor(output)
    }

    fn gelu(x: Matrix<Self>) -> Matrix<Self> {
        let launch = Launch::like(&x);
        kernels::gelu::launch(
            &launch.client,
            blocks(launch.size),
            block(),
            array(x),
            launch.output(),
            launch.size,
        );
        tensor(launch.output)
    }

    fn gelu_slope(x: Matrix<Self>, gradient: Matrix<Self>) -> Matrix<Self> {
        let launch = Launch::like(&x);
        kernels::gelu_slope::launch(
            &launch.client,
            blocks(launch.size),
            block(),
            array(x),
            array(gradient),
            launch.output(),
            launch.size,
        );
        tensor(launch.output)
    }

    fn softmax(x: Matrix<Self>) -> Matrix<Self> {
        let [rows, width] = x.dims();
        let launch = Launch::like(&x);
        kernels::softmax::launch(
            &launch.client,
            blocks(rows * WARP),
            block(),
            array(x),
            launch.output(),
            launch.size,
            width,
        );
        tensor(launch.output)
    }

    fn softmax_slope(output: Matrix<Self>, gradient: Matrix<Self>) -> Matrix<Self> {
        let [rows, width] = output.dims();
        let launch = Launch::like(&output);
        kernels::softmax_slope::launch(
            &launch.client,
            blocks(rows * WARP),
            block(),
            array(output),
            array(gradient),
            launch.output(),
            launch.size,
            width,
        );
        tensor(launch.output)
    }

    fn standardise(x: Matrix<Self>, epsilon: f32) -> Matrix<Self> {
        let [rows, width] = x.dims();
        let launch = Launch::like(&x);
        kernels::standardise::launch(
            &launch.client,
            blocks(rows * WARP),
            block(),
            array(x),
            launch.output(),
            launch.size,
            width,
            epsilon,
        );
        tensor(launch.output)
    }

    fn standardise_slope(x: Matrix<Self>, gradient: Matrix<Self>, epsilon: f32) -> Matrix<Self> {
        let [rows, width] = x.dims();
        let launch = Launch::like(&x);
        kernels::standardise_slope::launch(
            &launch.client,
            blocks(rows * WARP),
            block(),
            array(x),
            array(gradient),
            launch.output(),
            launch.size,
            width,
            epsilon,
        );
        tensor(launch.output)
    }

    fn squares(x: Tensor<Self, 1>) -> Tensor<Self, 1> {
        let [size] = x.dims();
        let sums = size.min(SUMS);
        let launch = Launch::filling(&x, Shape::new([sums]));
        kernels::squares::launch(
            &launch.client,
            blocks(sums),
            block(),
            array(x),
            launch.output(),
            size,
            sums,
        );
        tensor(launch.output)
    }

    /// The kernel writes into the state's own buffers.
    fn adamw(state: &mut FlatState<Self>, gradient: Tensor<Self, 1>, update: Update) {
        let [size] = gradient.dims();
        let client = primitive(gradient.clone()).client;
        let [values, first, second] =
            [&state.values, &state.first, &state.second].map(|part| primitive(part.clone()).into_array_arg());
        let Update { clip, stride, unbias, keep, decayed } = update;
        kernels::adamw::launch(
            &client,
            blocks(size),
            block(),
            values,
            first,
            second,
            array(gradient),
            size,
            decayed,
            clip,
            stride,
            unbias,
            keep,
        );
    }
}
