//! Runs a graph of tasks over a content-addressed store. It knows nothing of text or models.

mod devices;
mod forecast;
pub mod interrupt;
mod key;
mod listing;
mod local;
pub mod pipeline;
mod plan;
mod policy;
mod progress;
pub mod query;
mod queues;
mod retry;
pub mod runs;
mod scheduler;
mod setup;
mod sharing;
mod slurm;
mod stage;
mod store;
mod task;
mod upkeep;
pub mod worker;

pub use devices::{DeviceChoice, Executor, Hardware, Placement};
pub use forecast::{History, changed_since, forecast};
pub use listing::Gpu;
pub use local::own_binary;
pub use plan::{Link, Plan, PlannedStage, PlannedTask, describe_value};
pub use policy::TaskPolicy;
pub use scheduler::{Outcome, Schedule};
pub use setup::{Estimate, ExternalInput, Pins, Preview, RunContext, Setup};
pub use slurm::Slurm;
pub use stage::{AnyStage, Count, Kind, Port, Stage};
pub use store::{ArtifactRecord, Store};
pub use task::Task;
