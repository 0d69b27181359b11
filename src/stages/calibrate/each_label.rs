//! The table `label_calibration`: each label's threshold, and how honest and how telling its probability is.

use std::path::Path;

use anyhow::Result;

use super::{Labelled, Tested};
use crate::artifacts::Role;
use crate::artifacts::tables::{self, LabelRow, PredictionRow};
use crate::maths::probability::sigmoid;
use crate::maths::stats::{Gain, PairedFold, calibration_error, logit, mean_sd};

#[derive(Default)]
pub struct Folds {
    classes: Vec<String>,
    /// For each fold, each label's.
    thresholds: Vec<Vec<f64>>,
    /// For each fold, the group of each test text.
    groups: Vec<Vec<usize>>,
}

impl Folds {
    /// `rows` are the fold's predictions by the single model.
    pub fn add(&mut self, classes: &[String], rows: &[PredictionRow], groups: &[usize]) {
        self.classes = classes.into();
        self.thresholds.push((0..classes.len()).map(|label| threshold(rows, label)).collect());
        self.groups
            .push(rows.iter().filter(|row| row.role == Role::Test).map(|row| groups[row.id.0]).collect());
    }

    /// `pooled` has the folds' test texts in turn. With no fold, there is no table.
    pub fn write(&self, dir: &Path, pooled: &Tested, bins: usize) -> Result<()> {
        if self.groups.is_empty() {
            return Ok(());
        }
        let row = |(label, class): (usize, &String)| {
            let forecasts = |(probs, labels): &Labelled| {
                Vec::from_iter(
                    probs.iter().zip(labels).map(|(probs, labels)| (probs[label], labels.has(label))),
                )
            };
            let [raw, scaled] = [&pooled.raw, &pooled.scaled].map(forecasts);
            let ece = |forecasts: &[(f64, bool)]| calibration_error(forecasts.iter().copied(), bins).ok();
            let mean = |values: Vec<f64>| mean_sd(&values).0.unwrap_or(0.0);
            let calibrated = if scaled.is_empty() { &raw } else { &scaled };
            let n = raw.iter().filter(|(_, has)| *has).count();
            let gain = self.gain_over_guessing(&raw);
            let (auroc_low, auroc_high) = gain.as_ref().and_then(Gain::auroc_interval).unzip();
            LabelRow {
                class: class.clone(),
                n,
                share: n as f64 / raw.len().max(1) as f64,
                mean_probability: mean(calibrated.iter().map(|(probability, _)| *probability).collect()),
                threshold: mean(self.thresholds.iter().map(|of_fold| of_fold[label]).collect()),
                ece: ece(&raw).unwrap_or(0.0),
                calibrated_ece: ece(&scaled).filter(|_| !scaled.is_empty()),
                auroc: gain.map(|gain| 0.5 + gain.plain_difference),
                auroc_low,
                auroc_high,
            }
        };
        tables::write(dir, self.classes.iter().enumerate().map(row))
    }

    fn gain_over_guessing(&self, forecasts: &[(f64, bool)]) -> Option<Gain> {
        let mut forecasts = forecasts.iter().copied();
        let of_fold = |groups: &Vec<usize>| {
            let (a, has): (Vec<f64>, Vec<bool>) = forecasts.by_ref().take(groups.len()).unzip();
            PairedFold {
                groups: groups.clone(),
                b: vec![0.0; a.len()],
                a,
                a_wrong: has.clone(),
                b_wrong: has,
            }
        };
        Gain::of(&Vec::from_iter(self.groups.iter().map(of_fold))).ok()
    }
}

/// Every row's logit is moved alike to put the threshold at a half. The least sure row shows the move most exactly.
fn threshold(rows: &[PredictionRow], label: usize) -> f64 {
    let logits = rows.iter().map(|row| [&row.probs, row.answer_probs()].map(|probs| logit(probs[label])));
    let size = |logits: &[f64; 2]| logits[0].abs().max(logits[1].abs());
    logits.min_by(|a, b| size(a).total_cmp(&size(b))).map_or(0.5, |[own, moved]| sigmoid(own - moved))
}
