//! Drives the real binary in temporary folders, with tiny checkpoints. DuckDB reads the results.

mod bad_input;
mod caching;
mod checkpoints;
mod commands;
mod devices;
mod experiment;
mod own_models;
mod precision;
mod project;
mod python;
