//! What every other folder may use: errors, files, HTTP, seeds, the migrations of stored files, and the names of devices.

pub mod components;
pub mod device;
pub mod error;
pub mod files;
pub mod http;
pub mod language;
pub mod log;
pub mod meter;
pub mod migrations;
pub mod patterns;
pub mod precision;
pub mod random;
pub mod spreadsheet;
pub mod template;
pub mod text_or_pair;
