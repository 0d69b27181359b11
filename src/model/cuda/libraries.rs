//! CUDA's libraries and headers: duda's own pinned copies, or the folder in `DUDA_CUDA_PATH`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::wheels::{Wheel, Wheels};
use crate::support::device::{Variables, Work};
use crate::support::error::{bad_input, require};
use crate::support::files;

const REMEDY: &str = "Run `duda fetch --device cuda` with a network, Python 3 and pip, or point \
                      DUDA_CUDA_PATH at a CUDA 13 toolkit";
const NVRTC: &str = "libnvrtc.so.13";

const fn wheel(name: &'static str, version: &'static str, megabytes: u32, sha256: &'static str) -> Wheel {
    Wheel { name, version, megabytes, sha256: Some(sha256) }
}

const RUNTIME: Wheel = wheel(
    "nvidia-cuda-runtime",
    "13.0.96",
    3,
    "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548",
);

/// What ONNX Runtime's CUDA provider links to.
const FOR_INFERENCE: Wheels = Wheels {
    title: "CUDA's runtime with cuBLAS and cuRAND",
    folder: "cuda-libraries-13.0.2",
    wheels: &[
        RUNTIME,
        wheel(
            "nvidia-cublas",
            "13.1.0.3",
            424,
            "ee8722c1f0145ab246bccb9e452153b5e0515fd094c3678df50b2a0888b8b171",
        ),
        wheel(
            "nvidia-curand",
            "10.4.0.35",
            60,
            "1aee33a5da6e1db083fe2b90082def8915f30f3248d5896bcec36a579d941bfc",
        ),
    ],
    is_portable: false,
    remedy: REMEDY,
};

/// NVRTC, and the headers that CubeCL's kernels include. A later NVRTC would need a later driver.
const FOR_TRAINING: Wheels = Wheels {
    title: "CUDA's compiler",
    folder: "cuda-compiler-13.0.2",
    wheels: &[
        RUNTIME,
        wheel(
            "nvidia-cuda-nvrtc",
            "13.0.88",
            91,
            "ad9b6d2ead2435f11cbb6868809d2adeeee302e9bb94bcf0539c7a40d80e8575",
        ),
        wheel(
            "nvidia-cuda-crt",
            "13.0.88",
            1,
            "2c8043c7c9e02492716426e9919fc78d2c5b3b2a7a768a88e952676b08aa55a4",
        ),
        wheel(
            "nvidia-cuda-cccl",
            "13.0.85",
            4,
            "e0da7ad981f3a8aff08241b5bfc1af868742a63e2762f53a5171c492ef242649",
        ),
    ],
    is_portable: false,
    remedy: REMEDY,
};

fn wheels(work: Work) -> Wheels {
    match work {
        Work::Training => FOR_TRAINING,
        Work::Inference => FOR_INFERENCE,
    }
}

fn own_folder() -> Option<PathBuf> {
    std::path::absolute(std::env::var_os("DUDA_CUDA_PATH")?).ok()
}

/// The folder that holds `include`, and `lib` or `lib64`.
fn root(work: Work) -> Result<PathBuf> {
    own_folder().map_or_else(|| Ok(wheels(work).home()?.join("nvidia/cu13")), Ok)
}

fn library_folder(work: Work) -> Result<PathBuf> {
    let root = root(work)?;
    Ok(root.join(if root.join("lib64").is_dir() { "lib64" } else { "lib" }))
}

/// What a task's key says of the libraries.
pub fn version(work: Work) -> String {
    own_folder().map_or(wheels(work).folder.into(), |folder| {
        format!("those in {}", folder.canonicalize().unwrap_or(folder).display())
    })
}

pub fn are_whole(work: Work) -> bool {
    own_folder().is_some() || wheels(work).is_whole()
}

pub fn install(work: Work) -> Result<()> {
    if own_folder().is_none() {
        wheels(work).install()?;
    }
    Ok(())
}

/// What a process must start with so that CubeCL takes these libraries and not a system toolkit's.
/// It asks first for a bare `libnvrtc.so`, which no wheel has, so a folder of links leads the path.
pub fn variables(work: Work) -> Result<Variables> {
    if work == Work::Inference {
        return Ok(Variables::new());
    }
    let inherited = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let inherited = std::env::split_paths(&inherited).filter(|folder| !folder.as_os_str().is_empty());
    let folders = [link_folder()?, library_folder(work)?].into_iter().chain(inherited);
    let path = std::env::join_paths(folders).map_err(|_| {
        bad_input!("the path of the CUDA libraries holds a colon. Set XDG_CACHE_HOME to one without")
    })?;
    Ok(Variables::from([
        ("LD_LIBRARY_PATH".into(), path.to_string_lossy().into()),
        ("CUDA_PATH".into(), root(work)?.to_string_lossy().into()),
    ]))
}

fn link_folder() -> Result<PathBuf> {
    let nvrtc = library_folder(Work::Training)?.join(NVRTC);
    let name = blake3::hash(nvrtc.as_os_str().as_encoded_bytes()).to_hex();
    let folder = files::cache_dir()?.join("cuda-links").join(&name[..16]);
    files::create_dir(&folder)?;
    match std::os::unix::fs::symlink(nvrtc, folder.join("libnvrtc.so")) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(folder),
    }
}

/// Loads the libraries by their paths. Whatever later asks for one by name gets the loaded one.
pub fn load(work: Work) -> Result<()> {
    let folder = library_folder(work)?;
    if !folder.is_dir() {
        install(work)?;
    }
    let names: &[&str] = match work {
        Work::Training => &[NVRTC],
        Work::Inference => &["libcudart.so.13", "libcublasLt.so.13", "libcublas.so.13", "libcurand.so.10"],
    };
    names.iter().try_for_each(|name| load_one(&folder.join(name)))
}

fn load_one(path: &Path) -> Result<()> {
    require!(path.is_file(), "there is no {}. {REMEDY}", path.display());
    // SAFETY: these are NVIDIA's libraries, which are made to be loaded, and they are never unloaded.
    let library = unsafe { libloading::Library::new(path) }.map_err(anyhow::Error::from);
    library
        .map(std::mem::forget)
        .map_err(|error| bad_input!("cannot load {} ({error:#}). {REMEDY}", path.display()))
}
