//! How often each class is mislabelled as each other, and from that the odds that one label is wrong.

use std::collections::BTreeMap;

use statrs::function::gamma::ln_gamma;

use crate::maths::stats::argmax;

/// The gain in log-likelihood that it takes to believe that some pairs of classes are mixed up more than others.
const LEAST_EVIDENCE: f64 = 3.0;
/// A gamma prior of this shape leaves every pair at the common rate.
const UNIFORM: f64 = 1e6;

/// The labels of the anchors: the surer half of the texts that are predicted as each class. Their predicted
/// class is taken to be true, so another label is a slip.
struct Slips {
    /// By predicted class.
    anchors: Vec<f64>,
    /// By label, and then by predicted class.
    counts: Vec<BTreeMap<usize, f64>>,
    /// The share of the anchors that slipped.
    share: f64,
}

impl Slips {
    fn of(probs: &[Vec<f64>], labels: &[usize], classes: usize) -> Self {
        let mut predicted: Vec<Vec<(f64, usize)>> = vec![Vec::new(); classes];
        for (probs, &label) in probs.iter().zip(labels) {
            let class = argmax(probs);
            predicted[class].push((probs[class], label));
        }
        let mut anchors = vec![0.0; classes];
        let mut counts = vec![BTreeMap::new(); classes];
        let mut slips = 0.0;
        for (class, texts) in predicted.iter_mut().enumerate().filter(|(_, texts)| !texts.is_empty()) {
            texts.sort_by(|a, b| a.0.total_cmp(&b.0));
            let median = texts[texts.len() / 2].0;
            for &(_, label) in texts.iter().filter(|(probability, _)| *probability >= median) {
                anchors[class] += 1.0;
                if label != class {
                    *counts[label].entry(class).or_default() += 1.0;
                    slips += 1.0;
                }
            }
        }
        let share = (slips + 0.5) / (anchors.iter().sum::<f64>() + 1.0);
        Self { anchors, counts, share }
    }

    /// The chance of a slip to one given class, if all are alike.
    fn common_rate(&self) -> f64 {
        self.share / (self.anchors.len() - 1) as f64
    }

    /// Of the counts, up to a constant, if each pair's rate is drawn from a gamma of this shape.
    fn log_likelihood(&self, shape: f64) -> f64 {
        let expected = |class: usize| self.anchors[class] * self.common_rate();
        let others = (self.anchors.len() - 1) as f64;
        let of_none =
            (0..self.anchors.len()).map(|class| -others * shape * (expected(class) / shape).ln_1p());
        let of_some = self.counts.iter().flatten().map(|(&class, &count)| {
            ln_gamma(count + shape) - ln_gamma(shape) - count * (shape + expected(class)).ln()
        });
        of_none.chain(of_some).sum()
    }

    /// The shape that fits best, by empirical Bayes.
    fn shape(&self) -> f64 {
        let shapes = (-10..=10).map(|power| f64::from(power).exp2());
        let fits = shapes.map(|shape| (shape, self.log_likelihood(shape)));
        let needed = self.log_likelihood(UNIFORM) + LEAST_EVIDENCE;
        fits.filter(|(_, fit)| *fit > needed)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map_or(UNIFORM, |(shape, _)| shape)
    }

    /// For each class, the chance that one of its texts is given this label by a slip.
    fn rates_into(&self, label: usize, shape: f64) -> Vec<f64> {
        let common = self.common_rate();
        let rate = |(class, anchors): (usize, &f64)| {
            let count = self.counts[label].get(&class).unwrap_or(&0.0);
            if class == label { 0.0 } else { common * (count + shape) / (anchors * common + shape) }
        };
        self.anchors.iter().enumerate().map(rate).collect()
    }
}

/// ln Σₖ p(k) · rate(k → label) − ln p(label) · (1 − share of slips). Where slips are even between the
/// classes, this ranks as the label's own probability does.
pub fn log_odds_of_wrong(probs: &[Vec<f64>], labels: &[usize]) -> Vec<f64> {
    let classes = probs.first().map_or(0, Vec::len);
    let slips = Slips::of(probs, labels, classes);
    let shape = slips.shape();
    let rates: Vec<Vec<f64>> = (0..classes).map(|label| slips.rates_into(label, shape)).collect();
    let log_odds = |(probs, &label): (&Vec<f64>, &usize)| {
        let slipped: f64 = probs.iter().zip(&rates[label]).map(|(p, rate)| p * rate).sum();
        let kept = probs[label] * (1.0 - slips.share);
        slipped.max(f64::MIN_POSITIVE).ln() - kept.max(f64::MIN_POSITIVE).ln()
    };
    probs.iter().zip(labels).map(log_odds).collect()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::maths::probability::softmax;
    use crate::maths::stats::auroc;
    use crate::support::random::Seed;

    /// The AUROC of the ranking, and of the label's own probability, with a tenth of the labels flipped.
    fn aurocs(is_between_neighbours: bool) -> [f64; 2] {
        const CLASSES: usize = 20;
        let mut rng = Seed::new(1).rng();
        let mut probs = Vec::new();
        let mut labels = Vec::new();
        let mut flipped = Vec::new();
        for text in 0..4000 {
            let class = text % CLASSES;
            let logit = |other| rng.sample::<f32, _>(StandardNormal) + if other == class { 2.5 } else { 0.0 };
            probs.push(softmax(&Vec::from_iter((0..CLASSES).map(logit))));
            let is_flipped = rng.random_bool(0.1);
            let step = if is_between_neighbours { 1 } else { rng.random_range(1..CLASSES) };
            labels.push((class + step * usize::from(is_flipped)) % CLASSES);
            flipped.push(is_flipped);
        }
        let doubts = probs.iter().zip(&labels).map(|(probs, &label)| -probs[label]).collect();
        [log_odds_of_wrong(&probs, &labels), doubts].map(|scores| auroc(&scores, &flipped).unwrap())
    }

    #[test]
    fn even_slips_rank_as_the_labels_probability_and_slips_between_neighbours_better() {
        let [ranking, plain] = aurocs(false);
        assert!((ranking - plain).abs() < 1e-5, "{ranking} against {plain}");
        let [ranking, plain] = aurocs(true);
        assert!(1.0 - ranking < 0.6 * (1.0 - plain), "{ranking} against {plain}");
    }

    #[test]
    fn probabilities_of_zero_and_one_give_finite_odds_in_order() {
        let odds = log_odds_of_wrong(&[vec![1.0, 0.0], vec![1.0, 0.0], vec![0.5, 0.5]], &[0, 1, 1]);
        assert!(
            odds.iter().all(|odds| odds.is_finite()) && odds[0] < odds[2] && odds[2] < odds[1],
            "{odds:?}"
        );
    }
}
