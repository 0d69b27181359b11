//! `bundle.json`: a bundle's format, its thresholds, and the hashes of its other files.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::scoring::Scoring;
use super::{Decision, Judgement};
use crate::model::checkpoint::TextTokenizer;
use crate::model::onnx::Precision;
use crate::model::onnx::foreign::ForeignGraph;
use crate::model::{Classifier, Latent, ModelFormat};
use crate::support::error::{bad_input, require};
use crate::support::files;

/// The newest format. A bundle is written in its [`oldest_format`].
pub const FORMAT: u64 = 4;
const MANIFEST: &str = "bundle.json";
pub const SCORING: &str = "scoring.json";
pub const CARD: &str = "README.md";
const REMEDY: &str = "Copy the whole `bundle` folder of its run again";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub format: u64,
    pub classes: Vec<String>,
    /// The classes whose texts are to be simplified.
    pub simplify: Vec<String>,
    pub max_tokens: usize,
    pub latent: Option<Latent>,
    /// Of the encoder's dense layers: `int8`, or else f32.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<Precision>,
    pub temperature: Option<f64>,
    /// The greatest uncertainty that is decided without a person. With none, nothing is.
    pub threshold: Option<f64>,
    /// The greatest distance that counts as in domain.
    pub domain_threshold: Option<f64>,
    /// The BLAKE3 hash of each file but this one and the card.
    pub files: BTreeMap<String, String>,
    pub reference: Reference,
}

/// The values of held-out texts, against which drift is measured.
#[derive(Default, Serialize, Deserialize)]
pub struct Reference {
    pub uncertainty: Vec<f64>,
    pub distance: Vec<f64>,
    /// Whether each was predicted right. Older bundles lack it.
    #[serde(default)]
    pub correct: Vec<bool>,
}

/// Format 2 adds `free` to the scoring. Format 3 adds the families other than BERT's, a latent from inside
/// a graph, and a tokenizer that cuts a text's start. Format 4 adds the precision.
pub fn oldest_format(
    classifier: &Classifier,
    tokenizer: &TextTokenizer,
    scoring: &Scoring,
    precision: Precision,
) -> Result<u64> {
    let has_newer_model = match &classifier.form {
        ModelFormat::Encoder { config, .. } => config.published.is_some(),
        ModelFormat::Onnx { latent: None, .. } => false,
        ModelFormat::Onnx { latent: Some(latent), .. } => {
            let graph = ForeignGraph::read(&classifier.dir.join(Classifier::GRAPH))?;
            graph.outputs.iter().all(|output| output.name != *latent)
        }
    };
    Ok(match scoring.free {
        _ if precision != Precision::F32 => 4,
        _ if has_newer_model || tokenizer.cuts_start() => 3,
        Some(_) => 2,
        None => 1,
    })
}

impl Reference {
    pub fn of<'a>(judgements: impl Iterator<Item = &'a Judgement> + Clone) -> Self {
        let uncertainty = judgements.clone().map(|judgement| judgement.uncertainty).collect();
        let distance = judgements.filter_map(|judgement| judgement.distance).collect();
        Self { uncertainty, distance, correct: Vec::new() }
    }
}

impl Manifest {
    pub fn path(dir: &Path) -> std::path::PathBuf {
        dir.join(MANIFEST)
    }

    pub fn read(dir: &Path) -> Result<Self> {
        let path = Self::path(dir);
        let place = path.display();
        require!(
            path.is_file(),
            "there is no {place}. Name a run's `bundle` folder, such as out/quickstart/latest/bundle"
        );
        let damaged = |cause: &dyn std::fmt::Display| bad_input!("{place} is damaged ({cause}). {REMEDY}");
        let json: Value = files::read_json(&path).map_err(|error| damaged(&error.root_cause()))?;
        let format = json["format"].as_u64().ok_or_else(|| damaged(&"it has no `format`"))?;
        require!(
            format <= FORMAT,
            "{place} has format {format}, and this duda reads up to {FORMAT}. Upgrade duda"
        );
        let manifest: Self = serde_path_to_error::deserialize(json).map_err(|error| damaged(&error))?;
        if manifest.max_tokens < 3
            || manifest.classes.len() < 2
            || manifest.temperature.is_some_and(|value| value <= 0.0)
            || manifest.precision.is_some_and(|precision| precision != Precision::Int8)
        {
            return Err(damaged(&"`max_tokens`, `classes`, `temperature` or `precision` is out of range"));
        }
        Ok(manifest)
    }

    pub fn write(&self, dir: &Path) -> Result<()> {
        files::write_json(&Self::path(dir), self)
    }

    /// Checks the files whose names pass `wanted`.
    pub fn verify(&self, dir: &Path, wanted: impl Fn(&str) -> bool) -> Result<()> {
        for (name, hash) in self.files.iter().filter(|(name, _)| wanted(name)) {
            let path = dir.join(name);
            require!(path.is_file(), "the bundle lacks {}. {REMEDY}", path.display());
            require!(
                files::hash(&path)? == *hash,
                "{} is damaged: its hash is not the one in {MANIFEST}. {REMEDY}",
                path.display()
            );
        }
        Ok(())
    }

    /// Sets the flag, the decision and its reason, from the rest of a judgement.
    pub fn decide(&self, judgement: &mut Judgement) {
        judgement.out_of_domain =
            judgement.distance.zip(self.domain_threshold).is_some_and(|(found, most)| found > most);
        judgement.reason = match self.threshold {
            _ if judgement.too_long => Some("too_long"),
            _ if judgement.out_of_domain => Some("out_of_domain"),
            Some(most) if judgement.uncertainty <= most => None,
            Some(_) => Some("uncertain"),
            None => Some("no_threshold"),
        };
        judgement.decision = if judgement.reason.is_some() {
            Decision::Review
        } else if self.simplify.contains(&judgement.label) {
            Decision::Simplify
        } else {
            Decision::Keep
        };
    }
}
