//! Runs a graph of tasks over a content-addressed store. It knows nothing of text or models.

mod devices;
mod forecast;
mod key;
mod plan;
mod progress;
mod scheduler;
mod setup;
mod stage;
mod store;
mod task;
pub mod worker;

pub use devices::{Device, DeviceChoice, Hardware, driver_version};
pub use forecast::{History, forecast};
pub use plan::{Axes, Link, Plan, PlannedStage, PlannedTask, describe_value};
pub use scheduler::{Outcome, Schedule};
pub use setup::{Facts, Pins, Preview, Setup, Source, Surroundings};
pub use stage::{AnyStage, Count, Kind, Port, Stage};
pub use store::{Artifact, Store};
pub use task::{Input, Task};
