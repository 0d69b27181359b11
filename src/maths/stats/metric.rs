//! Every metric: its stored name, its title, which way is better, and how it is printed.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Which values of a metric are the better ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Higher,
    Lower,
    /// The metric describes, and does not judge.
    Neither,
}

/// How a metric's values are printed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notation {
    Percent,
    Decimal,
}

macro_rules! metrics {
    ($($variant:ident: $name:literal, $title:literal, $direction:ident, $notation:ident;)*) => {
        /// What a figure measures. Tables, gates and the history spell it by [`Metric::name`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Metric {
            $($variant,)*
            /// A name that this release does not know, such as one in a later release's run.
            Unknown(&'static str),
        }

        impl Metric {
            pub fn named(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    _ => Self::Unknown(interned(name)),
                }
            }

            /// The name in tables and gates, which is a public contract.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Unknown(name) => name,
                }
            }

            /// The heading of a column or an axis.
            pub fn title(self) -> &'static str {
                match self {
                    $(Self::$variant => $title,)*
                    Self::Unknown(name) => name,
                }
            }

            pub fn direction(self) -> Direction {
                match self {
                    $(Self::$variant => Direction::$direction,)*
                    Self::Unknown(_) => Direction::Neither,
                }
            }

            pub fn notation(self) -> Notation {
                match self {
                    $(Self::$variant => Notation::$notation,)*
                    Self::Unknown(_) => Notation::Decimal,
                }
            }
        }
    };
}

metrics! {
    // A classifier's answers and probabilities.
    Accuracy: "accuracy", "Accuracy", Higher, Percent;
    AccuracyLow: "accuracy_low", "Accuracy, at least", Higher, Percent;
    AccuracyHigh: "accuracy_high", "Accuracy, at most", Higher, Percent;
    BalancedAccuracy: "balanced_accuracy", "Mean recall", Higher, Percent;
    Precision: "precision", "Precision", Higher, Decimal;
    Recall: "recall", "Recall", Higher, Decimal;
    F1: "f1", "F1", Higher, Decimal;
    MicroF1: "micro_f1", "Micro F1", Higher, Decimal;
    MacroF1: "macro_f1", "Macro F1", Higher, Decimal;
    MeanLoss: "mean_loss", "Wrong labels", Lower, Percent;
    Ece: "ece", "ECE", Lower, Decimal;
    Nll: "nll", "NLL", Lower, Decimal;
    Brier: "brier", "Brier", Lower, Decimal;
    Texts: "texts", "Texts", Neither, Decimal;
    AccuracyWithLeaks: "accuracy_with_leaks", "Accuracy with leaks", Higher, Percent;
    AccuracyWithoutLeaks: "accuracy_without_leaks", "Accuracy without leaks", Higher, Percent;
    PairsWithSharedText: "pairs_with_shared_text", "Test pairs with a shared text", Lower, Decimal;
    AccuracyWithSharedText: "accuracy_with_shared_text", "Accuracy with a shared text", Higher, Percent;
    AccuracyWithoutSharedText: "accuracy_without_shared_text", "Accuracy without a shared text", Higher, Percent;
    TestLabelsChanged: "test_labels_changed", "Test labels changed", Neither, Decimal;
    AccuracyOnSourceLabels: "accuracy_on_source_labels", "Accuracy on the source's labels", Higher, Percent;

    // How well an uncertainty score finds errors, and texts of another domain.
    JsDistance: "js_distance", "JS distance", Higher, Decimal;
    JsDivergence: "js_divergence", "JS divergence", Higher, Decimal;
    JsFloor: "js_floor", "JS floor", Neither, Decimal;
    Auroc: "auroc", "AUROC", Higher, Decimal;
    Emd: "emd", "EMD", Higher, Decimal;
    Aupr: "aupr", "AUPR", Higher, Decimal;
    Aurc: "aurc", "AURC", Lower, Decimal;
    Augrc: "augrc", "AUGRC", Lower, Decimal;
    ForwardPasses: "forward_passes", "Passes", Lower, Decimal;
    OodAuroc: "ood_auroc", "Out-of-domain AUROC", Higher, Decimal;
    OodFpr95: "ood_fpr95", "FPR at 95% TPR", Lower, Decimal;

    // Temperature scaling and conformal sets.
    Temperature: "temperature", "Temperature", Neither, Decimal;
    Threshold: "threshold", "Threshold", Neither, Decimal;
    TargetCoverage: "target_coverage", "Target coverage", Neither, Percent;
    Coverage: "coverage", "Measured coverage", Higher, Percent;
    SetSize: "set_size", "Mean size", Lower, Decimal;
    SingleShare: "single_share", "Sets of one class", Higher, Percent;
    SingleAccuracy: "single_accuracy", "Of those, right", Higher, Percent;

    // A decision rule, a bundle and its student.
    Decided: "decided", "Decided alone", Higher, Percent;
    DecidedError: "decided_error", "Wrong among those", Lower, Percent;
    DecidedErrorLow: "decided_error_low", "Wrong, at least", Lower, Percent;
    DecidedErrorHigh: "decided_error_high", "Wrong, at most", Lower, Percent;
    Calls: "calls", "Calls", Lower, Percent;
    DecidedByFreeScore: "decided_by_free_score", "Decided by the free score", Higher, Percent;
    OutOfDomain: "out_of_domain", "Out of domain", Lower, Percent;
    Speed: "speed", "Speed", Higher, Decimal;

    // Drift in a new batch.
    Drifted: "drifted", "Drifted", Lower, Decimal;
    PValue: "p_value", "p", Neither, Decimal;
    Excess: "excess", "Excess out of domain", Lower, Percent;
    Flooded: "flooded", "Copies of a few texts", Lower, Percent;
    Empty: "empty", "Empty rows", Lower, Percent;
    Shift: "shift", "Shift in the classes' shares", Lower, Percent;
    Review: "review", "Sent to review", Lower, Percent;
    EstimatedAccuracy: "estimated_accuracy", "Estimated accuracy", Higher, Percent;
    EstimatedAccuracyLow: "estimated_accuracy_low", "Estimated accuracy, at least", Higher, Percent;
    EstimatedAccuracyHigh: "estimated_accuracy_high", "Estimated accuracy, at most", Higher, Percent;

    // Lexical simplification.
    AccAt1: "acc@1", "ACC@1", Higher, Percent;
    AccAt1Top1: "acc@1@top1", "ACC@1@top1", Higher, Percent;
    AccAt2Top1: "acc@2@top1", "ACC@2@top1", Higher, Percent;
    AccAt3Top1: "acc@3@top1", "ACC@3@top1", Higher, Percent;
    MapAt3: "map@3", "MAP@3", Higher, Decimal;
    MapAt5: "map@5", "MAP@5", Higher, Decimal;
    MapAt10: "map@10", "MAP@10", Higher, Decimal;
    PotentialAt3: "potential@3", "Potential@3", Higher, Percent;
    PotentialAt5: "potential@5", "Potential@5", Higher, Percent;
    PotentialAt10: "potential@10", "Potential@10", Higher, Percent;
    ConfidenceAuroc: "confidence_auroc", "Hit AUROC", Higher, Decimal;
    AccAt1SurerHalf: "acc@1_surer_half", "ACC@1, surer half", Higher, Percent;
    AccAt1OtherHalf: "acc@1_other_half", "ACC@1, other half", Higher, Percent;
}

impl Metric {
    /// For a figure whose metric is not stated.
    pub const UNNAMED: Self = Self::Unknown("");
    /// These judge a classifier's probabilities. Its other metrics judge the answers, which class weights move.
    pub const OF_PROBABILITIES: [Self; 3] = [Self::Ece, Self::Nll, Self::Brier];

    /// A value or a difference of this metric, signed so that higher is better.
    pub fn merit(self, value: f64) -> f64 {
        if self.direction() == Direction::Lower { -value } else { value }
    }
}

/// Keeps one copy of each unknown name until the process ends, so that a [`Metric`] can be `Copy`.
fn interned(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = names.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
    names.insert(kept);
    kept
}

impl fmt::Display for Metric {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl Serialize for Metric {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Metric {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|name| Self::named(&name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_and_unknown_names_survive_storage() {
        let stored = r#"["acc@1","nll","from_a_later_release"]"#;
        let metrics: Vec<Metric> = serde_json::from_str(stored).unwrap();
        assert_eq!(metrics, [Metric::AccAt1, Metric::Nll, Metric::Unknown("from_a_later_release")]);
        assert_eq!(serde_json::to_string(&metrics).unwrap(), stored);
    }
}
