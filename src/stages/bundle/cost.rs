//! What int8 costs a bundle, against the bundle that the same model makes in f32.

use super::fitted::Fitted;
use crate::deploy::bundle::card::PrecisionCost;
use crate::maths::stats::auroc;

pub fn precision_cost(exact: &Fitted, rounded: &Fitted) -> PrecisionCost {
    let pairs = || exact.tested().zip(rounded.tested()).map(|((_, exact), (_, rounded))| (exact, rounded));
    let finds_errors = |fitted: &Fitted| {
        let judged =
            fitted.tested().map(|(row, found)| (found.uncertainty, found.label != *fitted.label(row)));
        let (uncertainties, wrong): (Vec<f64>, Vec<bool>) = judged.unzip();
        auroc(&uncertainties, &wrong).ok()
    };
    PrecisionCost {
        exact: exact.texts(),
        aurocs: [exact, rounded].map(finds_errors),
        other_labels: pairs().filter(|(exact, rounded)| exact.label != rounded.label).count(),
        other_decisions: pairs().filter(|(exact, rounded)| exact.decision != rounded.decision).count(),
    }
}
