//! Keeps idle threads awake between the small products of one text. Waking a thread takes about as long as one of them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A short text's products do not divide well among more.
const MOST_HELPERS: usize = 3;
/// A helper that finds nothing to do for this long goes back to sleep.
const PATIENCE: Duration = Duration::from_micros(500);

/// Runs `work` in the pool, while some of its other threads stand by for whatever that shares out.
pub fn with_helpers<T: Send>(helpers: usize, work: impl FnOnce() -> T + Send) -> T {
    let is_done = AtomicBool::new(false);
    let help = || {
        let mut idle_since = Instant::now();
        while !is_done.load(Ordering::Relaxed) && idle_since.elapsed() < PATIENCE {
            if rayon::yield_now() == Some(rayon::Yield::Executed) {
                idle_since = Instant::now();
            }
        }
    };
    rayon::scope(|scope| {
        (0..helpers.min(MOST_HELPERS)).for_each(|_| scope.spawn(|_| help()));
        let result = work();
        is_done.store(true, Ordering::Relaxed);
        result
    })
}
