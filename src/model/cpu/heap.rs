//! Memory without needless page faults.

use std::ops::{Deref, DerefMut};

use anyhow::{Context, Result};
use memmap2::MmapMut;

/// As many values as a model has weights, in large pages, which take a fraction of the time to fill.
pub struct Pages(MmapMut);

impl Pages {
    pub fn zeros(count: usize) -> Result<Self> {
        let memory = MmapMut::map_anon(count * size_of::<f32>());
        let memory = memory.context("cannot allocate memory for the model's weights; lower --jobs")?;
        // A kernel without large pages refuses, which is harmless.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(Self(memory))
    }
}

impl Deref for Pages {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Pages {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// By default glibc hands a batch's activations back to the kernel, and the next batch pays a page fault for
/// every page of them. This holds for the whole process, so only the binary asks for it.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn keep_freed_memory() {
    use std::ffi::c_int;

    const M_TRIM_THRESHOLD: c_int = -1;
    const M_TOP_PAD: c_int = -2;
    const M_MMAP_THRESHOLD: c_int = -3;
    unsafe extern "C" {
        safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
    }
    mallopt(M_TRIM_THRESHOLD, c_int::MAX);
    // Setting one threshold fixes the other, so it gets the most that glibc would have raised it to.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    // Otherwise a thread's heap grows by a system call for every page.
    mallopt(M_TOP_PAD, 16 << 20);
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn keep_freed_memory() {}
