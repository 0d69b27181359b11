//! Asks NVIDIA's driver whether the first visible GPU can do a kind of work.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::ManuallyDrop;

use anyhow::Result;
use libloading::Library;

use super::release::{self, UPGRADE};
use crate::support::device::{Card, Work, driver_version};
use crate::support::error::{bad_input, require};

const LEAST_FREE_MEMORY: u64 = 1 << 30;

// From `cuda.h`.
const ERROR_OUT_OF_MEMORY: c_int = 2;
const ATTRIBUTE_MAJOR: c_int = 75;
const ATTRIBUTE_MINOR: c_int = 76;

const FREE_SOME: &str = "Stop what `nvidia-smi` shows on it, or pick another with CUDA_VISIBLE_DEVICES";

/// Calls a function of the driver, whose C signature is given, and checks its status.
macro_rules! call {
    ($driver:expr, $name:literal, $($argument:expr => $type:ty),*) => {{
        // SAFETY: each signature is that of `cuda.h`, and each pointer is to a live local.
        let status = unsafe { $driver.get::<unsafe extern "C" fn($($type),*) -> c_int>($name)?($($argument),*) };
        check($driver, $name, status)?
    }};
}

/// The card, or the cause and the remedy.
pub fn examine(work: Work) -> Result<Card> {
    let card = read_card(work).map_err(|error| old_driver().unwrap_or(error))?;
    let free_memory = card.free_memory;
    require!(
        free_memory >= LEAST_FREE_MEMORY,
        "the GPU is out of memory, with {} MiB free. {FREE_SOME}",
        free_memory >> 20
    );
    Ok(card)
}

/// An old driver may fail in any way. With NVIDIA's compatibility package it may also work.
fn old_driver() -> Option<anyhow::Error> {
    let version = driver_version().ok()??;
    (release::newest_run_by(&version)? == 0)
        .then(|| bad_input!("the driver, {version}, is too old for CUDA 12. {UPGRADE}"))
}

fn read_card(work: Work) -> Result<Card> {
    // SAFETY: the driver is made to be loaded, and it is never unloaded.
    let library = unsafe { Library::new("libcuda.so.1") }.map_err(anyhow::Error::from);
    let library = library.map_err(|error| {
        bad_input!("the driver cannot be loaded ({error:#}). {UPGRADE}, or start the container with its GPUs")
    })?;
    let driver: &Library = &ManuallyDrop::new(library);

    let mut version = 0;
    call!(driver, "cuDriverGetVersion", &mut version => *mut c_int);

    let mut device = 0;
    let mut major = 0;
    let mut minor = 0;
    call!(driver, "cuInit", 0 => u32);
    call!(driver, "cuDeviceGet", &mut device => *mut c_int, 0 => c_int);
    call!(driver, "cuDeviceGetAttribute", &mut major => *mut c_int, ATTRIBUTE_MAJOR => c_int, device => c_int);
    call!(driver, "cuDeviceGetAttribute", &mut minor => *mut c_int, ATTRIBUTE_MINOR => c_int, device => c_int);

    let capability = (10 * major + minor) as u32;
    let release = release::choose(work, version as u32, capability)?;

    let mut context = std::ptr::null_mut();
    let mut free = 0;
    let mut total = 0;
    call!(driver, "cuDevicePrimaryCtxRetain", &mut context => *mut *mut c_void, device => c_int);
    call!(driver, "cuCtxSetCurrent", context => *mut c_void);
    call!(driver, "cuMemGetInfo_v2", &mut free => *mut usize, &mut total => *mut usize);
    Ok(Card { capability, free_memory: free as u64, release })
}

fn check(driver: &Library, function: &str, status: c_int) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    require!(status != ERROR_OUT_OF_MEMORY, "the GPU is out of memory. {FREE_SOME}");
    let mut text = std::ptr::null();
    // SAFETY: the driver leaves the pointer null or points it at a static string.
    let said = unsafe {
        driver.get::<unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int>("cuGetErrorString")?(
            status, &mut text,
        );
        if text.is_null() { "no message".into() } else { CStr::from_ptr(text).to_string_lossy() }
    };
    Err(bad_input!(
        "the driver's {function} fails with error {status} ({said}). Check `nvidia-smi` and \
         CUDA_VISIBLE_DEVICES; after a driver's upgrade, reboot"
    ))
}
