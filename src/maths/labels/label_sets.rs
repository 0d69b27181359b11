//! Wrong labels where a text has several. A slip adds a label, drops one, or puts one in another's place.

use super::Suspicion;
use crate::maths::probability::chances_of_counts;
use crate::maths::stats::{Labels, logit};

/// The share of texts that is taken to have lost a label. No model is sure enough of a label to count those.
const DROPPED: f64 = 0.04;
/// The most texts that are taken to have one label in another's place.
const MOST_SWAPPED: f64 = 0.05;
/// Added labels are counted among this share of all texts' labels: those that the model finds least likely.
const LEAST_LIKELY: f64 = 0.2;
/// If more of those are given, the model is at fault, and not the labels.
const MOST_ADDED: f64 = 0.05;

/// Weighs each text's labels against every set that is one slip away, and suggests the likeliest of those.
pub fn suspect_label_sets(probs: &[Vec<f64>], labels: &[Labels]) -> Vec<Suspicion> {
    let classes = probs.first().map_or(0, Vec::len);
    let added = classes as f64 * rate_of_adding(probs, labels);
    let size_weights = size_weights(probs, labels);
    let suspect = |(probs, labels): (&Vec<f64>, &Labels)| {
        let absent = Labels::from_iter((0..classes).filter(|&label| !labels.has(label)));
        // How many times likelier the text is without one of its labels, or with one more, summed over those.
        let extra: f64 = labels.iter().map(|label| (-logit(probs[label])).exp()).sum();
        let missing: f64 = absent.iter().map(|label| logit(probs[label]).exp()).sum();
        let (size, others) = (labels.iter().len(), absent.iter().len());
        let resized = |to: usize| size_weights[to] / size_weights[size];

        let by_probability = |a: &usize, b: &usize| probs[*a].total_cmp(&probs[*b]);
        let (weakest, strongest) =
            (labels.iter().min_by(by_probability), absent.iter().max_by(by_probability));
        // Each kind of slip picks its labels evenly. With its chance stand the label to remove and the one to add.
        let slips = [
            (added * extra / (others + 1) as f64 * resized(size.saturating_sub(1)), weakest, None),
            (DROPPED * missing / (size + 1) as f64 * resized(size + 1), None, strongest),
            (added.min(MOST_SWAPPED) * extra * missing / (size * others).max(1) as f64, weakest, strongest),
        ];
        // The model learnt from slips too, so this sum estimates a chance, though it can pass 1.
        let chance: f64 = slips.iter().map(|(chance, ..)| chance).sum();
        let (_, removed, restored) = slips.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        Suspicion {
            log_odds: (2.0 * chance).max(f64::MIN_POSITIVE).ln(),
            is_flagged: chance > 0.5,
            suggested: labels.iter().filter(|&label| Some(label) != removed).chain(restored).collect(),
        }
    };
    probs.iter().zip(labels).map(suspect).collect()
}

/// The chance that a slip gives a text one particular label.
fn rate_of_adding(probs: &[Vec<f64>], labels: &[Labels]) -> f64 {
    let of_text = |(probs, labels): (&Vec<f64>, &Labels)| {
        Vec::from_iter((0..).zip(probs).map(|(label, &p)| (p, labels.has(label))))
    };
    let mut cells = Vec::from_iter(probs.iter().zip(labels).flat_map(of_text));
    cells.sort_by(|a, b| a.0.total_cmp(&b.0));
    // Ties are kept whole, so that the order of the rows does not matter.
    let cut = cells.get((LEAST_LIKELY * cells.len() as f64) as usize).map_or(0.0, |(p, _)| *p);
    cells.retain(|(p, _)| *p <= cut);
    let given = cells.iter().filter(|(_, is_given)| *is_given).count();
    ((given + 1) as f64 / (cells.len() + 1) as f64).min(MOST_ADDED)
}

/// For each number of labels, how many times as many texts have it as independent labels would give. In many corpora a
/// text with none, or with five, is far rarer than the probabilities say.
fn size_weights(probs: &[Vec<f64>], labels: &[Labels]) -> Vec<f64> {
    let most = labels.iter().map(|labels| labels.iter().len()).max().unwrap_or(0) + 1;
    let (mut found, mut expected) = (vec![1.0; most + 1], vec![1.0; most + 1]);
    for (probs, labels) in probs.iter().zip(labels) {
        found[labels.iter().len()] += 1.0;
        let chances = chances_of_counts(probs.iter().copied(), most);
        expected.iter_mut().zip(chances).for_each(|(sum, chance)| *sum += chance);
    }
    found.into_iter().zip(expected).map(|(found, expected)| found / expected).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_slip_is_flagged_and_undone() {
        let truths = Vec::from_iter((0..400).map(|text| Labels::from_iter([text % 5, text % 3])));
        let sure = |labels: &Labels| {
            Vec::from_iter((0..6).map(|label| if labels.has(label) { 0.99 } else { 0.002 }))
        };
        let probs = Vec::from_iter(truths.iter().map(sure));
        let mut labels = truths.clone();
        // Each of these truly has the labels 1 and 2.
        for (text, given) in [(7, &[1, 2, 4][..]), (22, &[2]), (37, &[1, 5])] {
            labels[text] = given.iter().copied().collect();
        }
        let found = suspect_label_sets(&probs, &labels);
        let flagged = Vec::from_iter((0..400).filter(|&text| found[text].is_flagged));
        assert_eq!(flagged, [7, 22, 37]);
        assert!(flagged.into_iter().all(|text| found[text].suggested == truths[text]));

        let reversed = rate_of_adding(
            &Vec::from_iter(probs.iter().rev().cloned()),
            &Vec::from_iter(labels.iter().rev().cloned()),
        );
        assert_eq!(reversed, rate_of_adding(&probs, &labels));
    }
}
