//! Keeps the memory that one batch frees, for the next.

/// By default glibc hands a batch's activations back to the kernel, and the next batch pays a page fault for
/// every page of them. This holds for the whole process, so only the binary asks for it.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn keep_freed_memory() {
    use std::ffi::c_int;

    const M_TRIM_THRESHOLD: c_int = -1;
    const M_MMAP_THRESHOLD: c_int = -3;
    unsafe extern "C" {
        safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
    }
    mallopt(M_TRIM_THRESHOLD, c_int::MAX);
    // Setting one threshold fixes the other, so it gets the most that glibc would have raised it to.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn keep_freed_memory() {}
