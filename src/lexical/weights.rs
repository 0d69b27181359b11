//! The small YAML files that hold fitted weights.

use std::path::Path;

use anyhow::Result;
use serde::de::DeserializeOwned;

use crate::input::table::{Format, read_text};
use crate::support::error::{bad_input, require};

/// Three decimals, which keeps a file readable.
pub fn rounded(weight: f64) -> f64 {
    (weight * 1000.0).round() / 1000.0
}

/// `name` is the one that its stage gives such a file, and `format` the newest that this build knows.
pub fn read_weights<T: DeserializeOwned>(path: &Path, format: u32, name: &str) -> Result<T> {
    let place = path.display();
    let unreadable = |cause| bad_input!("{place}: {cause}. Give a run's {name}");
    let text = read_text(path, &Format::default())?;
    let value: serde_yaml::Value = serde_yaml::from_str(&text).map_err(unreadable)?;
    require!(
        value["format"].as_u64() <= Some(format.into()),
        "{place} is from a newer duda; upgrade this one"
    );
    let sections = value.as_mapping().into_iter().flat_map(|sections| sections.values());
    let mut numbers =
        sections.filter_map(|section| section.as_mapping()).flat_map(|section| section.values());
    require!(
        numbers.all(|number| number.as_f64().is_none_or(f64::is_finite)),
        "{place}: a weight is not finite. Correct it"
    );
    serde_yaml::from_str(&text).map_err(unreadable)
}
