//! Drives the real binary in temporary folders, with tiny checkpoints. DuckDB reads the results.

mod bad_input;
mod browser;
mod bundle;
mod caching;
mod chat;
mod chat_server;
mod checkpoints;
mod classes;
mod commands;
mod devices;
mod experiment;
mod faults;
mod folds;
mod formats;
#[cfg(feature = "cuda")]
mod gpu_training;
mod layout;
mod lexical;
mod limits;
mod lineage;
mod nightly;
mod ood;
mod own_models;
mod own_tables;
mod paired;
mod paths;
mod precision;
mod project;
mod python;
mod query;
mod released;
mod slurm;
mod slurm_faults;
mod store;
mod verdict;
mod workstation;
