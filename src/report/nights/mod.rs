//! One run beside another.
//!
//! `tested` reads what a run's classifiers said, `shared` matches two runs' texts, `paired` measures the
//! change on them, and `gates` holds a run to its pipeline's bounds. `lexical` pairs lexical systems.

mod gates;
mod lexical;
mod paired;
mod shared;
mod tested;

pub use gates::Gates;
pub use lexical::PairedSystem;
pub use paired::{PairedFigure, PairedRuns, RESAMPLES, shown_value};
pub use shared::{ChangedText, Shared};
pub use tested::{TestText, Tested};
