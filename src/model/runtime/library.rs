//! Finds ONNX Runtime: at `ORT_DYLIB_PATH`, or in the user's cache, where pip installs it once.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use crate::model::wheels::{Wheel, Wheels};
use crate::support::device::CudaRelease;
use crate::support::error::{bad_input, require};

/// The first release that reads a graph from memory and its weights from a folder.
const OLDEST_MINOR: u32 = 21;
const REMEDY: &str = "Install Python 3 with pip, or point ORT_DYLIB_PATH at ONNX Runtime's shared library";

const FOR_CPU: Wheel = Wheel {
    name: "onnxruntime",
    version: "1.32.0",
    megabytes: 28,
    sha256: if cfg!(target_arch = "aarch64") {
        "2303372a85299b6757b0e11e1cbf13e410ddf7e10c37f4b37e99d1c90e7daf7c"
    } else {
        "5a34fc4dfeb5a7b4a74c95dcba1e773d722abda720b474edf1b0c419dc6d163d"
    },
};
/// The last release whose wheel is built for CUDA 12.
const FOR_CUDA_12: Wheel = Wheel {
    name: "onnxruntime-gpu",
    version: "1.26.0",
    megabytes: 277,
    sha256: "4fa231294c2643911d2a7d16469c4808b0bdcdc4b5f4063d3a53744ce25b683a",
};
const FOR_CUDA_13: Wheel = Wheel {
    name: "onnxruntime-gpu",
    version: "1.32.0",
    megabytes: 252,
    sha256: "04d62a0c3df806ece84aa0021b5a5fa7f0ec4a677e96703fb6d7b64c49f12580",
};

/// The build of ONNX Runtime for a release of CUDA, or with none for the CPU.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Runtime(pub Option<CudaRelease>);

impl Runtime {
    pub const CPU: Self = Self(None);

    fn wheels(self) -> Wheels {
        let (title, folder, wheels) = match self.0 {
            None => ("ONNX Runtime", "onnxruntime-1.32.0", &[FOR_CPU]),
            Some(CudaRelease::V13_0) => {
                ("ONNX Runtime for CUDA 13", "onnxruntime-gpu-1.32.0", &[FOR_CUDA_13])
            }
            Some(_) => ("ONNX Runtime for CUDA 12", "onnxruntime-gpu-1.26.0", &[FOR_CUDA_12]),
        };
        Wheels { title, folder, wheels, arrange: |_| Ok(()), remedy: REMEDY }
    }

    fn pinned_version(self) -> &'static str {
        self.wheels().wheels[0].version
    }

    /// The version that tasks will use. Unless `install` is set, a runtime that has yet to be installed is only promised.
    pub fn version(self, install: bool) -> Result<String> {
        static FOUND: Mutex<BTreeMap<Runtime, String>> = Mutex::new(BTreeMap::new());
        if !install && is_pinned() {
            return Ok(self.pinned_version().into());
        }
        let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(version) = found.get(&self) {
            return Ok(version.clone());
        }
        self.install()?;
        Ok(found.entry(self).insert_entry(probe(&self.path()?)?).get().clone())
    }

    /// The shared library, which is installed if it is not there.
    pub fn path(self) -> Result<PathBuf> {
        if let Some(path) = own_path() {
            require!(
                path.is_file(),
                "ORT_DYLIB_PATH names {}, which is not a file. Point it at ONNX Runtime's shared library, or \
                 unset it to have duda install one",
                path.display()
            );
            return Ok(std::path::absolute(path)?);
        }
        let path = self
            .wheels()
            .home()?
            .join(format!("onnxruntime/capi/libonnxruntime.so.{}", self.pinned_version()));
        if !path.is_file() {
            self.install()?;
        }
        Ok(path)
    }

    pub fn is_whole(self) -> bool {
        !is_pinned() || self.wheels().is_whole()
    }

    /// Installs the runtime if it is missing or damaged.
    pub fn install(self) -> Result<()> {
        if is_pinned() { self.wheels().install() } else { Ok(()) }
    }
}

/// Whether the runtime is duda's own choice, and not the user's.
pub fn is_pinned() -> bool {
    own_path().is_none()
}

fn own_path() -> Option<PathBuf> {
    std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Loads the library and asks for its version.
fn probe(path: &Path) -> Result<String> {
    // SAFETY: the symbol is ONNX Runtime's documented entry point, whose results are static. The
    // library is never unloaded, since it does not support that.
    let ask = || unsafe {
        let library = std::mem::ManuallyDrop::new(libloading::Library::new(path)?);
        let entry: libloading::Symbol<unsafe extern "system" fn() -> *const ort::sys::OrtApiBase> =
            library.get(b"OrtGetApiBase")?;
        anyhow::Ok(CStr::from_ptr(((*entry()).GetVersionString)()).to_string_lossy().into_owned())
    };
    let place = path.display();
    let version = ask()
        .map_err(|error| bad_input!("{place} cannot be loaded as ONNX Runtime ({error:#}). {REMEDY}"))?;
    let minor = version.strip_prefix("1.").and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
    require!(
        minor.is_none_or(|minor| minor >= OLDEST_MINOR),
        "{place} is ONNX Runtime {version}, and duda needs 1.{OLDEST_MINOR} or later. Unset ORT_DYLIB_PATH to have duda install one"
    );
    Ok(version)
}
