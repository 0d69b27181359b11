//! What the report says of test pairs that share a text with a training pair.

use super::{ReportData, percent};
use crate::maths::stats::Metric;

/// With this share of the test pairs, the accuracy says little of pairs of new texts, whatever the two accuracies are.
const ALARMING_SHARE: f64 = 0.1;
/// A smaller share is alarming if this much of the accuracy rests on it.
const ALARMING_GAIN: f64 = 0.01;

pub struct SharedTexts {
    /// Test pairs that share a text, and all test pairs.
    sharing: f64,
    tested: f64,
    accuracy_with: Option<f64>,
    accuracy_without: Option<f64>,
}

impl SharedTexts {
    /// None for single texts, and where the training pairs are not known.
    pub fn of(findings: &ReportData) -> Option<Self> {
        let figure = |metric| findings.overall("classifier", metric);
        Some(Self {
            sharing: figure(Metric::PairsWithSharedText)?,
            tested: figure(Metric::Texts)?,
            accuracy_with: figure(Metric::AccuracyWithSharedText),
            accuracy_without: figure(Metric::AccuracyWithoutSharedText),
        })
    }

    pub fn summary(&self) -> String {
        let Self { sharing, tested, accuracy_with, accuracy_without } = *self;
        let [with, without] = [accuracy_with, accuracy_without].map(percent);
        match (accuracy_with, accuracy_without) {
            (None, _) => "No test pair shares a text with a training pair.".into(),
            (_, None) => format!(
                "All {tested} test pairs share a text with a training pair, so the accuracy on pairs of new texts is not known."
            ),
            _ => format!(
                "{sharing} of {tested} test pairs share a text with a training pair. The accuracy is {with} on those, and \
                 {without} on the other {}.",
                tested - sharing
            ),
        }
    }

    pub fn alarm(&self) -> Option<String> {
        let share = self.sharing / self.tested;
        let gain =
            self.accuracy_with.zip(self.accuracy_without).map(|(with, without)| share * (with - without));
        (share >= ALARMING_SHARE || gain >= Some(ALARMING_GAIN)).then(|| self.summary())
    }
}
