//! From a YAML file to a checked graph of tasks.
//!
//! `document` reads the file and applies `--set`, `reads` finds the inputs that it leaves unsaid, and `wiring` orders
//! the stages and matches ports and axes. `expand` fans each stage out into prepared tasks, whose inputs `descent`
//! holds to one lineage.

mod descent;
mod document;
mod expand;
mod gate;
mod matrix;
mod pins;
mod reads;
mod reference;
mod schema;
mod sweeps;
mod wired;
mod wiring;
mod yaml;

pub use document::Document;
pub use expand::plan;
pub use gate::Gate;
pub use pins::{load_pins, save_pins};
pub use reference::reference;
pub use schema::json_schema;
pub use wiring::wire;
