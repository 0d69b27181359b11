//! Fits a bundle's thresholds on the texts that its model never trained on. Test rows have no say.

use super::manifest::{Manifest, Reference};
use super::{Decision, Judgement};
use crate::artifacts::Role;
use crate::maths::stats::{HeldOut, Promise, threshold_for_error};

/// What is known of a text that the bundle has judged.
pub struct Known<'a> {
    pub role: Role,
    pub label: &'a String,
    pub group: usize,
}

#[derive(Clone, Copy)]
pub struct Targets {
    pub error: f64,
    pub confidence: Option<f64>,
    pub domain_share: f64,
}

/// What a promised error rate takes.
#[derive(serde::Serialize)]
pub struct Price {
    /// The independent calibration texts that must be decided, if none is wrong.
    pub fewest: usize,
    /// About how many calibration texts would do; none if the held-out texts cannot say.
    pub needed: Option<usize>,
    /// The share of the test texts that a threshold with no promise decides.
    pub decided_without: f64,
}

impl Targets {
    /// Sets both thresholds, and decides every text by them.
    pub fn fit(
        self,
        manifest: &mut Manifest,
        judgements: &mut [Judgement],
        known: &[Known],
    ) -> Option<Price> {
        let held_out = judgements.iter().zip(known).filter(|(_, known)| known.role != Role::Test);
        manifest.reference = Reference {
            correct: held_out.clone().map(|(found, known)| found.label == *known.label).collect(),
            ..Reference::of(held_out.map(|(found, _)| found))
        };
        let mut distances = manifest.reference.distance.clone();
        distances.sort_by(f64::total_cmp);
        let within = (self.domain_share * distances.len() as f64).ceil() as usize;
        manifest.domain_threshold = distances[..within].last().copied().filter(|_| self.domain_share < 1.0);
        decide(manifest, judgements);

        let validation = rows_of(Role::Validation, judgements, known);
        let calibration = rows_of(Role::Calibration, judgements, known);
        let open = calibration.iter().filter(|row| row.score.is_finite());
        let (scores, wrong): (Vec<f64>, Vec<bool>) = open.map(|row| (row.score, row.wrong)).unzip();
        manifest.threshold = threshold_for_error(&scores, &wrong, self.error);
        decide(manifest, judgements);

        let promise = Promise { target: self.error, confidence: self.confidence? };
        let tested = judgements.iter().zip(known).filter(|(_, known)| known.role == Role::Test);
        let decided = tested.clone().filter(|(found, _)| found.decision != Decision::Review).count();
        let price = Price {
            fewest: promise.fewest_texts(),
            needed: promise.texts_needed(&validation, &calibration),
            decided_without: decided as f64 / tested.count().max(1) as f64,
        };
        manifest.threshold = promise.threshold(&validation, &calibration);
        decide(manifest, judgements);
        Some(price)
    }
}

fn decide(manifest: &Manifest, judgements: &mut [Judgement]) {
    judgements.iter_mut().for_each(|judgement| manifest.decide(judgement));
}

fn rows_of(role: Role, judgements: &[Judgement], known: &[Known]) -> Vec<HeldOut> {
    let row = |(found, known): (&Judgement, &Known)| HeldOut {
        score: if found.out_of_domain || found.too_long { f64::INFINITY } else { found.uncertainty },
        wrong: found.label != *known.label,
        group: known.group,
    };
    judgements.iter().zip(known).filter(|(_, known)| known.role == role).map(row).collect()
}
