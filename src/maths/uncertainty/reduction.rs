//! The ways to reduce one text's sampled probabilities to one score.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::maths::probability::{entropy, mean_probs};
use crate::maths::stats::{argmax, histogram};
use crate::maths::task::TaskType;

const HISTOGRAM_BINS: usize = 10;

/// How the probabilities of several passes or members become one score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reduction {
    /// The entropy of the mean probabilities, in bits.
    Entropy,
    /// The population variance of each class's probability, averaged over the classes.
    Variance,
    /// The entropy, in bits, of a 10-bin histogram of the predicted class's sampled probability.
    HistogramEntropy,
    /// The entropy of the mean less the mean of the entropies, in bits (BALD).
    MutualInformation,
    /// One minus the greatest mean probability.
    SampledMaxProbability,
    /// The share of the samples that do not vote for the most voted class.
    VariationRatio,
}

impl Reduction {
    /// The name that settings and reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Entropy => "entropy",
            Self::Variance => "variance",
            Self::HistogramEntropy => "histogram_entropy",
            Self::MutualInformation => "mutual_information",
            Self::SampledMaxProbability => "sampled_max_probability",
            Self::VariationRatio => "variation_ratio",
        }
    }

    /// Scores one row of class probabilities per pass or member, as the sum over the task's questions.
    pub fn apply(self, task: TaskType, samples: &[Vec<f64>]) -> f64 {
        let mut questions: Vec<Vec<Vec<f64>>> = Vec::new();
        for sample in samples {
            let own = task.questions(sample);
            questions.resize(own.len(), Vec::new());
            questions.iter_mut().zip(own).for_each(|(question, options)| question.push(options));
        }
        questions.iter().fold(0.0, |sum, samples| sum + self.of_question(samples))
    }

    /// Without samples, the score is 0.
    fn of_question(self, samples: &[Vec<f64>]) -> f64 {
        let mean = mean_probs(samples);
        if mean.is_empty() {
            return 0.0;
        }
        match self {
            Self::Entropy => entropy(&mean),
            Self::Variance => variance(samples, &mean),
            Self::HistogramEntropy => histogram_entropy(samples, argmax(&mean)),
            Self::MutualInformation => mutual_information(samples, &mean),
            Self::SampledMaxProbability => 1.0 - mean[argmax(&mean)],
            Self::VariationRatio => variation_ratio(samples, mean.len()),
        }
    }
}

fn variance(samples: &[Vec<f64>], mean: &[f64]) -> f64 {
    let squares =
        samples.iter().flat_map(|sample| sample.iter().zip(mean).map(|(p, mean)| (p - mean).powi(2)));
    squares.sum::<f64>() / (samples.len() * mean.len()) as f64
}

fn histogram_entropy(samples: &[Vec<f64>], class: usize) -> f64 {
    let probs: Vec<f64> = samples.iter().filter_map(|sample| sample.get(class).copied()).collect();
    let mut counts = histogram(&probs, 0.0, 1.0, HISTOGRAM_BINS);
    // The same counts in other bins must tie exactly, or rounding would decide their ranks.
    counts.sort_unstable();
    entropy(&counts.into_iter().map(|count| count as f64 / samples.len() as f64).collect::<Vec<_>>())
}

/// Rounding can leave the difference just under 0 when the samples agree.
fn mutual_information(samples: &[Vec<f64>], mean: &[f64]) -> f64 {
    let expected = samples.iter().map(|sample| entropy(sample)).sum::<f64>() / samples.len() as f64;
    (entropy(mean) - expected).max(0.0)
}

fn variation_ratio(samples: &[Vec<f64>], classes: usize) -> f64 {
    let votes: Vec<usize> = samples.iter().map(|sample| argmax(sample)).collect();
    let against = |class| votes.iter().filter(|&&vote| vote != class).count();
    (0..classes).map(against).min().unwrap_or(0) as f64 / samples.len() as f64
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Reduction::*;
    use super::*;
    use crate::maths::probability::softmax;
    use crate::maths::stats::testing::{assert_close, repeatable};
    use crate::maths::uncertainty::testing::{Passes, reference};

    const ALL: [Reduction; 6] =
        [Entropy, Variance, HistogramEntropy, MutualInformation, SampledMaxProbability, VariationRatio];

    #[test]
    fn matches_scipy() {
        for case in reference::<Vec<Passes>>("reductions") {
            for reduction in ALL {
                let name = reduction.name();
                assert_close(
                    name,
                    reduction.apply(TaskType::OneClass, &case.samples),
                    case.scores[name],
                    1e-12,
                );
            }
        }
    }

    #[test]
    fn names_are_those_of_the_settings() {
        for reduction in ALL {
            assert_eq!(serde_json::to_value(reduction).unwrap(), reduction.name());
        }
    }

    #[test]
    fn no_samples_score_zero() {
        assert_eq!(ALL.map(|reduction| reduction.apply(TaskType::OneClass, &[])), [0.0; 6]);
        assert_eq!(ALL.map(|reduction| reduction.apply(TaskType::OneClass, &[vec![]])), [0.0; 6]);
    }

    #[test]
    fn the_most_voted_class_need_not_be_the_predicted_one() {
        assert_eq!(
            VariationRatio.apply(TaskType::OneClass, &[vec![0.6, 0.4], vec![0.6, 0.4], vec![0.0, 1.0]]),
            1.0 / 3.0
        );
    }

    proptest! {
        #![proptest_config(repeatable())]

        #[test]
        fn samples_that_agree_show_no_spread(logits in any::<[i8; 3]>(), passes in 1..30_usize) {
            let samples = vec![softmax(&logits.map(|logit| f32::from(logit) / 32.0)); passes];
            for reduction in [Variance, HistogramEntropy, MutualInformation, VariationRatio] {
                prop_assert!((0.0..1e-12).contains(&reduction.apply(TaskType::OneClass, &samples)), "{}", reduction.name());
            }
        }

        #[test]
        fn histograms_with_the_same_counts_tie(mut counts in prop::array::uniform5(1..9_usize)) {
            let score = |counts: [usize; 5]| {
                let bins = [0.55, 0.65, 0.75, 0.85, 0.95].into_iter().zip(counts);
                HistogramEntropy.apply(TaskType::OneClass, &bins.flat_map(|(p, n)| vec![vec![p, 1.0 - p]; n]).collect::<Vec<_>>())
            };
            let before = score(counts);
            counts.reverse();
            prop_assert_eq!(score(counts), before);
        }
    }
}
