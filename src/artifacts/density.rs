//! A density of each latent dimension, fitted to a fold's training rows.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Ancestor, Artifact, Input, Latents};
use crate::support::files;

const FILE: &str = "density.json";

#[derive(Clone, Copy, PartialEq)]
pub enum Estimator {
    Histogram,
    Kde,
}

pub struct Density {
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct FittedDensity<D> {
    /// The settings and the latent, for a score's `config`.
    pub config: String,
    /// The digest of the latents that it was fitted to.
    pub latents: String,
    pub density: D,
}

impl Artifact for Density {
    const PORT: &str = "density";
    const ANCESTORS: &[Ancestor] = Latents::ANCESTORS;

    fn open(input: &Input) -> Result<Self> {
        Ok(Self { path: input.dir.join(FILE) })
    }
}

impl Density {
    pub fn write(dir: &Path, fitted: &FittedDensity<impl Serialize>) -> Result<()> {
        files::write(&dir.join(FILE), serde_json::to_vec(fitted)?)
    }

    /// None if there were no latents to fit.
    pub fn fitted<D: DeserializeOwned>(&self) -> Result<Option<FittedDensity<D>>> {
        self.path.exists().then(|| files::read_json(&self.path)).transpose()
    }
}
