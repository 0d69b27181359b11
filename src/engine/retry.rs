//! Tries a task until it succeeds or should not be tried again, and keeps its log.

use std::io::Write;
use std::path::Path;

use super::interrupt;
use super::worker::Failure;
use crate::support::error::is_out_of_memory;
use crate::support::files;

const MOST_MEMORY_FAILURES: u32 = 4;
const RETRIES_WHEN_LOST: u32 = 2;

pub struct Retrier<'a> {
    pub task: &'a str,
    pub retries: Option<u32>,
    pub on_gpu: bool,
    pub log: &'a Path,
}

impl Retrier<'_> {
    /// `attempt` is told how often the GPU's memory has run out, so that it can take smaller batches.
    pub fn run<T>(
        &self,
        mut attempt: impl FnMut(u32) -> Result<T, Failure>,
        warn: impl Fn(String),
    ) -> Result<T, Failure> {
        let mut memory_failures = 0;
        let mut retries = 0;
        loop {
            self.note("started");
            let failure = match attempt(memory_failures) {
                Ok(done) => {
                    self.note("done");
                    return Ok(done);
                }
                Err(failure) => failure,
            };
            self.note(&format!("failed: {}", failure.message));
            let allowed = self.retries.unwrap_or(if failure.lost { RETRIES_WHEN_LOST } else { 0 });
            if self.on_gpu && is_out_of_memory(&failure.message) && memory_failures < MOST_MEMORY_FAILURES {
                memory_failures += 1;
            } else if retries < allowed && !failure.bad_input {
                retries += 1;
                // Ctrl-C reaches a worker and its parent at slightly different moments.
                std::thread::sleep(interrupt::GLANCE);
            } else {
                return Err(failure);
            }
            interrupt::check()?;
            warn(format!("retry  {}: {}", self.task, failure.message));
        }
    }

    /// A full disk is for the task to report, so a failed write is ignored.
    fn note(&self, what: &str) {
        let _ = files::append_to(self.log)
            .map(|mut log| writeln!(log, "{:.0} {} {what}", jiff::Timestamp::now(), self.task));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_can_mend_is_tried_again_and_not_for_ever() {
        let dir = tempfile::tempdir().unwrap();
        for (message, lost, bad_input, retries, expected) in [
            ("out of memory", false, false, None, &[0, 1, 2, 3, 4][..]),
            ("killed", true, false, None, &[0, 0, 0]),
            ("killed", true, false, Some(0), &[0]),
            ("no space", false, false, None, &[0]),
            ("no space", false, false, Some(1), &[0, 0]),
            ("no column", false, true, Some(1), &[0]),
        ] {
            let mut seen = Vec::new();
            let attempt = |memory_failures| {
                seen.push(memory_failures);
                Err::<(), _>(Failure { message: message.into(), bad_input, lost })
            };
            assert!(
                Retrier { task: "t", retries, on_gpu: true, log: &dir.path().join("log") }
                    .run(attempt, drop)
                    .is_err()
            );
            assert_eq!(seen, expected, "{message}");
        }
    }
}
