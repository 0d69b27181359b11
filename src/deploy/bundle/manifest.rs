//! `bundle.json`: a bundle's format, its thresholds, and the hashes of its other files.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::thresholds::Thresholds;
use super::{Decision, Judgement};
use crate::artifacts::Unit;
use crate::maths::stats::Scaling;
use crate::model::checkpoint::TokenLimit;
use crate::model::{Latent, Precision};
use crate::support::error::{bad_input, require};
use crate::support::{files, migrations};

pub const FORMAT: u64 = 8;
const MANIFEST: &str = "bundle.json";
pub const SCORING: &str = "scoring.json";
pub const CARD: &str = "README.md";
const REMEDY: &str = "Copy the whole `bundle` folder of its run again";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub format: u64,
    pub classes: Vec<String>,
    /// The classes whose texts are to be simplified.
    pub simplify: Vec<String>,
    /// If it judges pairs of texts, the names of their two columns in the corpus.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pair_columns: Option<[String; 2]>,
    /// In one window.
    pub max_tokens: usize,
    pub windows: usize,
    pub latent: Option<Latent>,
    /// Of the encoder's dense layers: `f32`, `int8`, or `auto` for only those that the study rounded.
    pub precision: Precision,
    /// A number, or with several labels a line for each.
    pub temperature: Option<Scaling>,
    /// The BLAKE3 hash of each file but this one and the card.
    pub files: BTreeMap<String, String>,
    /// For whole texts.
    pub texts: Thresholds,
    /// For the sentences of prose. Those of a bundle of pairs decide nothing.
    pub sentences: Thresholds,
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
        let mut json: Value = files::read_json(&path).map_err(|error| damaged(&error.root_cause()))?;
        let format = json["format"].as_u64().ok_or_else(|| damaged(&"it has no `format`"))?;
        require!(
            format <= FORMAT,
            "{place} has format {format}, and this duda reads up to {FORMAT}. Upgrade duda"
        );
        migrations::bundle_manifest(&mut json);
        let manifest: Self = serde_path_to_error::deserialize(json).map_err(|error| damaged(&error))?;
        if manifest.max_tokens < 3
            || !(1..=TokenLimit::MOST_WINDOWS).contains(&manifest.windows)
            || manifest.classes.len() < 2
            || manifest.temperature.as_ref().is_some_and(|scaling| !scaling.suits(manifest.classes.len()))
            || ![Precision::Auto, Precision::F32, Precision::Int8].contains(&manifest.precision)
        {
            return Err(damaged(
                &"`max_tokens`, `windows`, `classes`, `temperature` or `precision` is out of range",
            ));
        }
        let lacks = |class: &&String| {
            [&manifest.texts, &manifest.sentences].iter().any(|own| !own.uncertainty.contains_key(*class))
        };
        match manifest.classes.iter().find(lacks) {
            Some(class) => Err(damaged(&format!("it lacks a threshold for `{class}`"))),
            None => Ok(manifest),
        }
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

    pub fn limit(&self) -> TokenLimit {
        TokenLimit { max_tokens: self.max_tokens, windows: self.windows }
    }

    pub fn thresholds(&self, unit: Unit) -> &Thresholds {
        if unit == Unit::Texts { &self.texts } else { &self.sentences }
    }

    pub fn thresholds_mut(&mut self, unit: Unit) -> &mut Thresholds {
        if unit == Unit::Texts { &mut self.texts } else { &mut self.sentences }
    }

    /// Sets the flag, the decision and its reason, from the rest of a judgement.
    pub fn decide(&self, unit: Unit, judgement: &mut Judgement) {
        let thresholds = self.thresholds(unit);
        judgement.out_of_domain =
            judgement.distance.zip(thresholds.distance).is_some_and(|(found, most)| found > most);
        let reason = match thresholds.uncertainty.get(&self.classes[judgement.class]).copied().flatten() {
            _ if judgement.is_empty => Some("empty"),
            _ if judgement.too_long => Some("too_long"),
            _ if judgement.out_of_domain => Some("out_of_domain"),
            Some(most) if judgement.uncertainty <= most => None,
            Some(_) => Some("uncertain"),
            None => Some("no_threshold"),
        };
        self.settle(judgement, reason);
    }

    /// Sends a text to review for the reason, or with none decides it by its answer.
    pub fn settle(&self, judgement: &mut Judgement, reason: Option<&'static str>) {
        judgement.reason = reason;
        judgement.decision = if reason.is_some() {
            Decision::Review
        } else if judgement.labels.iter().any(|label| self.simplify.contains(label)) {
            Decision::Simplify
        } else {
            Decision::Keep
        };
    }
}
