//! Runs a graph of tasks over a content-addressed store. It knows nothing of text or models.

mod devices;
mod forecast;
mod handling;
pub mod interrupt;
mod key;
mod local;
mod plan;
mod progress;
mod retry;
mod scheduler;
mod setup;
mod slurm;
mod stage;
mod store;
mod task;
mod upkeep;
pub mod worker;

pub use devices::{Device, DeviceChoice, Executor, Hardware, driver_version};
pub use forecast::{History, changed_since, forecast};
pub use handling::Handling;
pub use plan::{Axes, Link, Plan, PlannedStage, PlannedTask, describe_value};
pub use scheduler::{Outcome, Schedule};
pub use setup::{Facts, Pins, Preview, Setup, Source, Surroundings};
pub use slurm::Slurm;
pub use stage::{AnyStage, Count, Kind, Port, Stage};
pub use store::{Artifact, Store};
pub use task::{Input, Task};
