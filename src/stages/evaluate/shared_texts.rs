//! What it does to the accuracy that some test pairs share a text with a training pair.

use anyhow::Result;

use super::baselines::Split;
use crate::artifacts::tables::{ExampleRow, MetricRow};
use crate::artifacts::{Examples, MetricWriter};
use crate::engine::Task;
use crate::input::corpus::KnownSides;
use crate::maths::stats::{Metric, Outcome, Share};

/// `outcomes` are the single model's, in the order of the splits' test rows. It adds nothing for single texts, or where the training
/// pairs are not known.
pub fn judge(task: &Task, splits: &[Split], outcomes: &[Outcome], metrics: &mut MetricWriter) -> Result<()> {
    let corpus = task.one::<Examples>()?;
    let audit = corpus.audit()?;
    if audit.pair_columns.is_none()
        || audit.without_text > 0
        || splits.iter().any(|split| split.train.is_empty())
    {
        return Ok(());
    }
    let examples: Vec<ExampleRow> = corpus.rows()?.collect::<Result<_>>()?;
    let mut shares_a_text = Vec::new();
    for split in splits {
        let trained = KnownSides::of(split.train.iter().map(|&id| examples[id].text_or_pair()));
        shares_a_text.extend(split.test.iter().map(|&id| trained.has_any_of(examples[id].text_or_pair())));
    }
    let [with, without] = [true, false].map(|wanted| {
        let own = outcomes.iter().zip(&shares_a_text).filter(|(_, shares)| **shares == wanted);
        Vec::from_iter(own.map(|(outcome, _)| *outcome))
    });
    // With none that shares a text, there is nothing to compare.
    let accuracies = Share::of(&with).map(|share| {
        let others = Share::of(&without).ok_or("every test pair shares a text with a training pair");
        [
            (Metric::AccuracyWithSharedText, Ok(share.value())),
            (Metric::AccuracyWithoutSharedText, others.map(|share| share.value())),
        ]
    });
    let count = (Metric::PairsWithSharedText, Ok(with.len() as f64));
    let subject = MetricRow { n: Some(1), ..MetricRow::blank("classifier", None) };
    metrics.add(&subject, [count].into_iter().chain(accuracies.into_iter().flatten()))
}
