//! Lines for the user on standard error.

use std::io::Write;
use std::time::{Duration, Instant};

/// A full or closed log must not stop the work, so a failed write is ignored, where `eprintln!` would panic.
pub fn log(line: impl AsRef<str>) {
    let _ = writeln!(std::io::stderr(), "{}", line.as_ref());
}

/// When a long piece of work writes a line to a log: after 5 seconds, 20 more, and then each minute.
pub struct Pace {
    last: Instant,
    wait: Duration,
}

impl Default for Pace {
    fn default() -> Self {
        Self { last: Instant::now(), wait: Duration::from_secs(5) }
    }
}

impl Pace {
    /// If a line is due, the wait for the next one starts.
    pub fn is_due(&mut self) -> bool {
        let is_due = self.last.elapsed() > self.wait;
        if is_due {
            *self = Self { last: Instant::now(), wait: Duration::from_secs(60).min(4 * self.wait) };
        }
        is_due
    }
}
