//! Finds ONNX Runtime: at `ORT_DYLIB_PATH`, or in the user's cache, where pip installs it once.

use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;

use crate::model::wheels::{Wheel, Wheels};
use crate::support::device::Device;
use crate::support::error::{bad_input, require};

const PINNED: &str = "1.32.0";
/// The first release that reads a graph from memory and its weights from a folder.
const OLDEST_MINOR: u32 = 21;
const REMEDY: &str = "Install Python 3 with pip, or point ORT_DYLIB_PATH at ONNX Runtime's shared library";

/// The version of the runtime that tasks will use. Unless `install` is set, a runtime that has yet
/// to be installed is only promised.
pub fn version(device: Device, install: bool) -> Result<String> {
    static FOUND: [OnceLock<String>; 2] = [const { OnceLock::new() }; 2];
    let found = &FOUND[device as usize];
    if let Some(version) = found.get() {
        return Ok(version.clone());
    }
    if install {
        self::install(device)?;
    }
    let version = if !install && is_pinned() { PINNED.to_owned() } else { probe(&path(device)?)? };
    Ok(found.get_or_init(|| version).clone())
}

pub fn path(device: Device) -> Result<PathBuf> {
    if find(device)?.is_none() {
        install(device)?;
    }
    find(device)?.ok_or_else(|| {
        bad_input!("the {} wheel holds no library for this system. {REMEDY}", wheels(device).folder)
    })
}

/// Whether the runtime is duda's own choice, and not the user's.
pub fn is_pinned() -> bool {
    std::env::var_os("ORT_DYLIB_PATH").is_none_or(|path| path.is_empty())
}

pub fn is_whole(device: Device) -> bool {
    !is_pinned() || wheels(device).is_whole()
}

fn wheels(device: Device) -> Wheels {
    match device {
        Device::Cpu => Wheels {
            title: "ONNX Runtime",
            folder: "onnxruntime-1.32.0",
            wheels: &[Wheel { name: "onnxruntime", version: PINNED, megabytes: 28, sha256: None }],
            is_portable: false,
            remedy: REMEDY,
        },
        Device::Cuda => Wheels {
            title: "ONNX Runtime for GPUs",
            folder: "onnxruntime-gpu-1.32.0",
            wheels: &[Wheel {
                name: "onnxruntime-gpu",
                version: PINNED,
                megabytes: 252,
                sha256: Some("04d62a0c3df806ece84aa0021b5a5fa7f0ec4a677e96703fb6d7b64c49f12580"),
            }],
            is_portable: false,
            remedy: REMEDY,
        },
    }
}

fn find(device: Device) -> Result<Option<PathBuf>> {
    if let Some(path) = std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty()).map(PathBuf::from)
    {
        require!(
            path.is_file(),
            "ORT_DYLIB_PATH names {}, which is not a file. Point it at ONNX Runtime's shared library, or \
             unset it to have duda install one",
            path.display()
        );
        return Ok(Some(std::path::absolute(path)?));
    }
    let folder = wheels(device).home()?.join("onnxruntime/capi");
    let names = [format!("libonnxruntime.so.{PINNED}"), format!("libonnxruntime.{PINNED}.dylib")];
    Ok(names.iter().map(|name| folder.join(name)).find(|path| path.is_file()))
}

/// Installs the runtime if it is missing or damaged.
pub fn install(device: Device) -> Result<()> {
    if is_pinned() { wheels(device).install() } else { Ok(()) }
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
