//! What int8 costs a bundle, against the bundle that the same model makes in f32.

use super::fitted::Fitted;
use super::judged::tally;
use crate::deploy::bundle::card::PrecisionCost;
use crate::maths::stats::auroc;

pub fn precision_cost(exact: &Fitted, rounded: &Fitted) -> PrecisionCost {
    let pairs = || {
        let tested = exact.texts.tested().zip(rounded.texts.tested());
        tested.map(|(exact, rounded)| (&exact.judgement, &rounded.judgement))
    };
    let finds_errors = |fitted: &Fitted| {
        let judged = fitted.texts.tested().map(|row| (row.judgement.uncertainty, row.is_wrong()));
        let (uncertainties, wrong): (Vec<f64>, Vec<bool>) = judged.unzip();
        auroc(&uncertainties, &wrong).ok()
    };
    PrecisionCost {
        tallies: [exact, rounded].map(|fitted| tally(fitted.texts.tested())),
        aurocs: [exact, rounded].map(finds_errors),
        other_labels: pairs().filter(|(exact, rounded)| exact.label != rounded.label).count(),
        other_decisions: pairs().filter(|(exact, rounded)| exact.decision != rounded.decision).count(),
    }
}
