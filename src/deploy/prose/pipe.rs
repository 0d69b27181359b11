//! Tells a reader when a pipe has run dry, so that what has come can be answered before more is waited for.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;

/// In place of a line or a sentence: nothing more has come yet. Reading can go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pause {
    /// Nothing is waiting at this moment.
    Short,
    /// Nothing has come for a tenth of a second.
    Long,
}

impl Pause {
    pub fn is<T>(result: &anyhow::Result<T>) -> bool {
        result.as_ref().is_err_and(anyhow::Error::is::<Self>)
    }
}

impl std::fmt::Display for Pause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("no more input has come yet")
    }
}

impl std::error::Error for Pause {}

/// Before it waits for input, it fails with a short [`Pause`] and then with a long one. A regular file never waits.
pub struct Pausing {
    file: File,
    last_pause: Option<Pause>,
}

impl Pausing {
    pub fn new(file: File) -> Self {
        Self { file, last_pause: None }
    }

    fn is_ready_within(&self, milliseconds: libc::c_int) -> bool {
        let mut request = libc::pollfd { fd: self.file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: `poll` writes only to the one request that it is given.
        unsafe { libc::poll(&mut request, 1, milliseconds) != 0 }
    }
}

impl Read for Pausing {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.last_pause = match self.last_pause {
            None if !self.is_ready_within(0) => Some(Pause::Short),
            Some(Pause::Short) if !self.is_ready_within(100) => Some(Pause::Long),
            _ => None,
        };
        self.last_pause.map_or_else(|| self.file.read(buffer), |pause| Err(io::Error::other(pause)))
    }
}
