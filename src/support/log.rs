//! Lines for the user on standard error.

use std::io::Write;

/// A full or closed log must not stop the work, so a failed write is ignored, where `eprintln!` would panic.
pub fn log(line: impl AsRef<str>) {
    let _ = writeln!(std::io::stderr(), "{}", line.as_ref());
}
