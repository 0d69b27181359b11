//! CUDA's libraries and headers: duda's own pinned copies, or the folder in `DUDA_CUDA_PATH`.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{pins, release};
use crate::model::wheels::Wheels;
use crate::support::device::CudaRelease::{V12_0, V12_8, V13_0};
use crate::support::device::{CudaRelease, Variables, Work};
use crate::support::error::{bad_input, require};
use crate::support::files;

const REMEDY: &str = "Run `duda fetch --device cuda` with a network, Python 3 and pip, or point DUDA_CUDA_PATH at a \
                      CUDA toolkit and give its release in DUDA_CUDA";
/// Among the installed wheels, the folder that has all their files as a toolkit would.
const TOOLKIT: &str = "toolkit";

/// What one kind of work needs of one release.
#[derive(Clone, Copy)]
pub struct Libraries {
    pub work: Work,
    pub release: CudaRelease,
}

impl Libraries {
    fn wheels(self) -> Wheels {
        let (title, folder, wheels) = match (self.work, self.release) {
            (Work::Training, V12_0) => ("CUDA 12.0's compiler", "cuda-compiler-12.0", pins::TRAINING_12_0),
            (Work::Training, V12_8) => ("CUDA 12.8's compiler", "cuda-compiler-12.8", pins::TRAINING_12_8),
            (Work::Training, V13_0) => ("CUDA 13.0's compiler", "cuda-compiler-13.0", pins::TRAINING_13_0),
            (Work::Inference, V12_0 | V12_8) => {
                ("CUDA 12's set of libraries", "cuda-libraries-12", pins::INFERENCE_12)
            }
            (Work::Inference, V13_0) => {
                ("CUDA 13's set of libraries", "cuda-libraries-13", pins::INFERENCE_13)
            }
        };
        Wheels { title, folder, wheels, arrange: link_toolkit, remedy: REMEDY }
    }

    /// The files to load, each after those that it needs.
    fn names(self) -> &'static [&'static str] {
        match (self.work, self.release) {
            (Work::Training, V12_0 | V12_8) => &["libnvrtc.so.12"],
            (Work::Training, V13_0) => &["libnvrtc.so.13"],
            (Work::Inference, V12_0 | V12_8) => &[
                "libcudart.so.12",
                "libcublasLt.so.12",
                "libcublas.so.12",
                "libcurand.so.10",
                "libcufft.so.11",
            ],
            (Work::Inference, V13_0) => {
                &["libcudart.so.13", "libcublasLt.so.13", "libcublas.so.13", "libcurand.so.10"]
            }
        }
    }

    /// The folder that holds `include`, and `lib` or `lib64`.
    fn root(self) -> Result<PathBuf> {
        own_folder().map_or_else(|| Ok(self.wheels().home()?.join(TOOLKIT)), Ok)
    }

    fn library_folder(self) -> Result<PathBuf> {
        let root = self.root()?;
        Ok(root.join(if root.join("lib64").is_dir() { "lib64" } else { "lib" }))
    }

    /// What a task's key says of the libraries.
    pub fn version(self) -> String {
        own_folder().map_or(self.wheels().folder.into(), |folder| {
            format!("those in {}", folder.canonicalize().unwrap_or(folder).display())
        })
    }

    pub fn are_whole(self) -> bool {
        own_folder().is_some() || self.wheels().is_whole()
    }

    pub fn install(self) -> Result<()> {
        if own_folder().is_none() {
            self.wheels().install()?;
        }
        Ok(())
    }

    /// What a process must start with so that it takes these libraries, and not a system toolkit's. CubeCL asks first
    /// for a bare `libnvrtc.so`, which no wheel has, so a folder of links leads the path.
    pub fn variables(self) -> Result<Variables> {
        let mut variables = Variables::from([(release::VARIABLE.into(), self.release.name().into())]);
        if self.work == Work::Training {
            let inherited = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
            let inherited = std::env::split_paths(&inherited).filter(|folder| !folder.as_os_str().is_empty());
            let folders = [self.link_folder()?, self.library_folder()?].into_iter().chain(inherited);
            let path = std::env::join_paths(folders).map_err(|_| {
                bad_input!("the path of the CUDA libraries holds a colon. Set XDG_CACHE_HOME to one without")
            })?;
            variables.insert("LD_LIBRARY_PATH".into(), path.to_string_lossy().into());
            variables.insert("CUDA_PATH".into(), self.root()?.to_string_lossy().into());
        }
        Ok(variables)
    }

    fn link_folder(self) -> Result<PathBuf> {
        let nvrtc = self.library_folder()?.join(self.names()[0]);
        let name = blake3::hash(nvrtc.as_os_str().as_encoded_bytes()).to_hex();
        let folder = files::cache_dir()?.join("cuda-links").join(&name[..16]);
        link(&nvrtc, &folder.join("libnvrtc.so"))?;
        Ok(folder)
    }

    /// Loads the libraries by their paths. Whatever later asks for one by name gets the loaded one.
    pub fn load(self) -> Result<()> {
        let folder = self.library_folder()?;
        if !folder.is_dir() {
            self.install()?;
        }
        self.names().iter().try_for_each(|name| load_one(&folder.join(name)))?;
        // A toolkit has no cuDNN, and ONNX Runtime then looks for the system's.
        let cudnn = folder.join("libcudnn.so.9");
        if self.work == Work::Inference && cudnn.exists() { load_one(&cudnn) } else { Ok(()) }
    }
}

fn own_folder() -> Option<PathBuf> {
    std::path::absolute(std::env::var_os("DUDA_CUDA_PATH")?).ok()
}

/// Each wheel may have an `include` and a `lib` of its own, and CubeCL takes just one of each.
fn link_toolkit(home: &Path) -> Result<()> {
    for package in files::entries(&home.join("nvidia"))? {
        for part in ["include", "lib"].into_iter().filter(|part| package.join(part).is_dir()) {
            for file in files::entries(&package.join(part))? {
                let target = Path::new("../..").join(file.strip_prefix(home)?);
                link(&target, &home.join(TOOLKIT).join(part).join(&*files::name(&file)))?;
            }
        }
    }
    Ok(())
}

/// A link that is already there stays.
fn link(target: &Path, path: &Path) -> Result<()> {
    files::create_dir(files::parent(path))?;
    match symlink(target, path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(()),
    }
}

fn load_one(path: &Path) -> Result<()> {
    require!(path.is_file(), "there is no {}. {REMEDY}", path.display());
    // SAFETY: these are NVIDIA's libraries, which are made to be loaded, and they are never unloaded.
    let library = unsafe { libloading::Library::new(path) }.map_err(anyhow::Error::from);
    library
        .map(std::mem::forget)
        .map_err(|error| bad_input!("cannot load {} ({error:#}). {REMEDY}", path.display()))
}
