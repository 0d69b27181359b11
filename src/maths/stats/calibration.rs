//! Making probabilities honest: temperature scaling, reliability curves and split conformal sets.

use serde::{Deserialize, Serialize};

use super::{Bins, Labels, MetricValue, Platt, argmax};

/// What calibrates a model's probabilities. It is part of a bundle, so its form belongs to that format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Scaling {
    /// What all the logits of a softmax are divided by.
    Temperature(f64),
    EachLabel(Vec<Platt>),
}

impl Scaling {
    pub fn apply(&self, probs: &[f64]) -> Vec<f64> {
        match self {
            Self::Temperature(temperature) => at_temperature(probs, *temperature),
            Self::EachLabel(lines) => probs.iter().zip(lines).map(|(&p, line)| line.apply(p)).collect(),
        }
    }

    /// What it does to one class's logit.
    pub fn line(&self, class: usize) -> Platt {
        match self {
            Self::Temperature(temperature) => Platt { slope: temperature.recip(), intercept: 0.0 },
            Self::EachLabel(lines) => lines[class],
        }
    }

    /// Above 1, the model was too sure. Of several labels, it is the geometric mean.
    pub fn temperature(&self) -> f64 {
        match self {
            Self::Temperature(temperature) => *temperature,
            Self::EachLabel(lines) => {
                (-lines.iter().map(|line| line.slope.ln()).sum::<f64>() / lines.len() as f64).exp()
            }
        }
    }

    pub fn suits(&self, classes: usize) -> bool {
        match self {
            Self::Temperature(temperature) => *temperature > 0.0,
            Self::EachLabel(lines) => lines.len() == classes && lines.iter().all(|line| line.slope > 0.0),
        }
    }
}

/// The temperatures that are searched. A best one outside them is cut to the nearer end.
const TEMPERATURES: (f64, f64) = (0.01, 100.0);

/// A probability of 0 counts as this, so that one sure mistake does not decide the temperature.
fn logits(probs: &[f64]) -> Vec<f64> {
    probs.iter().map(|p| p.max(f64::EPSILON).ln()).collect()
}

/// The softmax of the logits divided by the temperature. Log-probabilities serve as the logits.
fn at_temperature(probs: &[f64], temperature: f64) -> Vec<f64> {
    scaled_softmax(&logits(probs), temperature)
}

fn scaled_softmax(logits: &[f64], temperature: f64) -> Vec<f64> {
    let top = logits[argmax(logits)];
    let weights: Vec<f64> = logits.iter().map(|logit| ((logit - top) / temperature).exp()).collect();
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}

/// The temperature of least log loss (Guo et al., 2017). The loss is convex in 1/T, so its slope is bisected.
pub fn fit_temperature(probs: &[Vec<f64>], labels: &[usize]) -> MetricValue {
    if probs.is_empty() {
        return Err("there are no validation rows to fit a temperature to");
    }
    if probs.iter().zip(labels).all(|(probs, &label)| argmax(probs) == label) {
        return Err("no validation prediction is wrong, so no temperature is best");
    }
    let rows: Vec<Vec<f64>> = probs.iter().map(|probs| logits(probs)).collect();
    let is_too_cold = |temperature: f64| {
        let slope = |(logits, &label): (&Vec<f64>, &usize)| {
            let scaled = scaled_softmax(logits, temperature);
            scaled.iter().zip(logits).map(|(weight, logit)| weight * logit).sum::<f64>() - logits[label]
        };
        rows.iter().zip(labels).map(slope).sum::<f64>() > 0.0
    };
    let (mut low, mut high) = TEMPERATURES;
    for _ in 0..50 {
        let middle = (low * high).sqrt();
        *(if is_too_cold(middle) { &mut low } else { &mut high }) = middle;
    }
    Ok(low)
}

/// The least probability that puts a class in a conformal set: that of the least likely true class in the
/// ⌈(n + 1) · coverage⌉-th surest calibration row. With too few rows it is 0, which admits every class.
pub fn conformal_threshold(probs: &[Vec<f64>], labels: &[Labels], coverage: f64) -> MetricValue {
    if probs.is_empty() {
        return Err("there are no calibration rows; give the split a `calibration` share");
    }
    let least =
        |(probs, labels): (&Vec<f64>, &Labels)| labels.iter().map(|label| probs[label]).fold(1.0, f64::min);
    let mut own: Vec<f64> = probs.iter().zip(labels).map(least).collect();
    own.sort_by(|a, b| b.total_cmp(a));
    Ok(own.get(conformal_rank(own.len(), coverage) - 1).copied().unwrap_or(0.0))
}

/// ⌈(n + 1) · coverage⌉ for n calibration rows.
pub fn conformal_rank(rows: usize, coverage: f64) -> usize {
    // The margin keeps a product such as 100 × 0.07 from rounding up past its whole value.
    ((rows + 1) as f64 * coverage - 1e-9).ceil().max(1.0) as usize
}

/// The forecasts whose probability falls in one bin.
pub struct Level {
    pub bin: usize,
    pub texts: usize,
    pub confidence: f64,
    pub accuracy: f64,
}

/// The equal bins that hold a forecast: a stated probability, and whether it came true.
pub fn reliability(forecasts: impl Iterator<Item = (f64, bool)>, count: usize) -> Vec<Level> {
    let bins = Bins::new(0.0, 1.0, count);
    let mut sums = vec![(0, 0.0, 0.0); count];
    for (probability, came_true) in forecasts {
        let (texts, confidence, right) = &mut sums[bins.containing(probability)];
        *texts += 1;
        *confidence += probability;
        *right += f64::from(came_true);
    }
    let level = |(bin, (texts, confidence, right)): (usize, (usize, f64, f64))| {
        (texts > 0).then(|| Level {
            bin,
            texts,
            confidence: confidence / texts as f64,
            accuracy: right / texts as f64,
        })
    };
    sums.into_iter().enumerate().filter_map(level).collect()
}

/// Σ (forecasts in the bin / forecasts) · |share that came true − mean probability|, over equal bins.
pub fn calibration_error(forecasts: impl Iterator<Item = (f64, bool)>, bins: usize) -> MetricValue {
    if bins == 0 {
        return Err("it needs at least one bin");
    }
    let levels = reliability(forecasts, bins);
    let gap = |level: &Level| level.texts as f64 * (level.accuracy - level.confidence).abs();
    Ok(levels.iter().map(gap).sum::<f64>() / levels.iter().map(|level| level.texts).sum::<usize>() as f64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::maths::stats::one_each;
    use crate::maths::stats::testing::{assert_close, reference, repeatable};

    #[test]
    fn matches_scipy_numpy_and_scikit_learn() {
        #[derive(serde::Deserialize)]
        struct Case {
            probs: Vec<Vec<f64>>,
            labels: Vec<usize>,
            temperature: f64,
            first_scaled: Vec<f64>,
            quantile: f64,
            confidence: Vec<f64>,
            accuracy: Vec<f64>,
        }
        let Case { probs, labels, temperature, first_scaled, quantile, confidence, accuracy } =
            reference("calibration");
        assert_close("temperature", fit_temperature(&probs, &labels).unwrap(), temperature, 1e-6);
        for (found, expected) in at_temperature(&probs[0], temperature).into_iter().zip(first_scaled) {
            assert_close("scaled", found, expected, 1e-12);
        }
        assert_close(
            "threshold",
            conformal_threshold(&probs, &one_each(&labels), 0.9).unwrap(),
            1.0 - quantile,
            1e-12,
        );
        let levels = reliability(
            probs.iter().zip(&labels).map(|(probs, &label)| (probs[argmax(probs)], argmax(probs) == label)),
            15,
        );
        assert_eq!(levels.len(), accuracy.len());
        for (level, (confidence, accuracy)) in levels.iter().zip(confidence.into_iter().zip(accuracy)) {
            assert_close("confidence", level.confidence, confidence, 1e-12);
            assert_close("accuracy", level.accuracy, accuracy, 1e-12);
        }
    }

    #[test]
    fn too_little_data_is_a_reason_or_the_full_set() {
        let sure = [vec![0.2, 0.8], vec![0.0, 1.0]];
        assert!(fit_temperature(&sure, &[1, 1]).is_err());
        assert!(fit_temperature(&sure, &[1, 0]).unwrap().is_finite());
        assert_eq!(conformal_threshold(&sure, &one_each(&[1, 1]), 0.9), Ok(0.0));
        assert!(conformal_threshold(&[], &[], 0.9).is_err());
    }

    proptest! {
        #![proptest_config(repeatable())]

        /// The conformal guarantee itself: any of n + 1 exchangeable rows may be the one held out.
        #[test]
        fn held_out_rows_are_covered_as_promised(
            own in prop::collection::vec(0.0..1.0f64, 2..60),
            coverage in 0.5..0.99f64,
        ) {
            let is_covered = |&held: &usize| {
                let others: Vec<_> = (0..own.len()).filter(|&i| i != held).map(|i| vec![own[i]]).collect();
                own[held] >= conformal_threshold(&others, &vec![Labels::one(0); others.len()], coverage).unwrap()
            };
            let share = (0..own.len()).filter(is_covered).count() as f64 / own.len() as f64;
            prop_assert!(coverage <= share && share < coverage + 1.0 / own.len() as f64);
        }
    }
}
