//! Shows how far a download has come.

use std::io::{self, Read};
use std::sync::OnceLock;

use indicatif::{ProgressBar, ProgressStyle};

use super::log::{Pace, log};

const MEGABYTE: u64 = 1_000_000;

/// Takes the bytes that have come, their total, and what they are.
type Report = fn(u64, u64, &str);

static REPORT: OnceLock<Report> = OnceLock::new();

/// For a worker, whose progress its parent shows.
pub fn report_to(report: Report) {
    let _ = REPORT.set(report);
}

/// A download that shows its progress as it is read: by a bar on a terminal, and by lines in a log.
pub struct Meter<R> {
    source: R,
    what: String,
    done: u64,
    total: Option<u64>,
    bar: Option<ProgressBar>,
    pace: Pace,
}

impl<R> Meter<R> {
    /// `done` bytes came earlier, and `left` are to come, if the server says.
    pub fn new(source: R, name: &str, done: u64, left: Option<u64>) -> Self {
        let total = left.map(|left| done + left);
        let size = total.map(|total| format!(", {} MB", total.div_ceil(MEGABYTE))).unwrap_or_default();
        Self {
            source,
            what: format!("downloading {name}{size}"),
            done,
            total,
            bar: None,
            pace: Pace::default(),
        }
    }

    fn show(&mut self) {
        let total = self.total.unwrap_or(self.done);
        if let Some(report) = REPORT.get() {
            return report(self.done, total, &self.what);
        }
        let bar = self.bar.get_or_insert_with(|| {
            log(&self.what);
            let style = ProgressStyle::with_template("{bar:24} {decimal_bytes}, {eta} left");
            ProgressBar::new(total).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        });
        bar.set_position(self.done);
        if bar.is_hidden() && self.pace.is_due() {
            log(format!("       {} MB so far", self.done / MEGABYTE));
        }
    }
}

impl<R: Read> Read for Meter<R> {
    /// Progress is shown at each megabyte, so a small file shows none.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        let megabytes = self.done / MEGABYTE;
        self.done += length as u64;
        if self.done / MEGABYTE > megabytes {
            self.show();
        }
        Ok(length)
    }
}
