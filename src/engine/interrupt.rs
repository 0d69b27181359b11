//! Ctrl-C and SIGTERM, as a flag that the scheduler and its threads look at.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::support::error::Stop;

/// How often a waiting thread looks.
pub const GLANCE: Duration = Duration::from_millis(100);

static RAISED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The first signal raises the flag, and a second ends the process.
pub fn watch() -> Result<()> {
    static IS_WATCHED: AtomicBool = AtomicBool::new(false);
    // A second pair of handlers would take the first signal for a second one.
    if IS_WATCHED.swap(true, Ordering::SeqCst) {
        return Ok(());
    }
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, RAISED.clone())?;
        signal_hook::flag::register(signal, RAISED.clone())?;
    }
    Ok(())
}

/// Calls `stop` on a thread of its own once standard input closes, as it does when the parent process ends.
pub fn on_closed_input(stop: fn()) {
    std::thread::spawn(move || {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        stop();
    });
}

pub fn check() -> Result<()> {
    if RAISED.load(Ordering::SeqCst) { Err(Stop::Interrupted.into()) } else { Ok(()) }
}
