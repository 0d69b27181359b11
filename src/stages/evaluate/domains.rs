//! How well a score tells each out-of-domain corpus from the test texts.

use anyhow::Result;

use super::Texts;
use super::classifiers::Tested;
use crate::artifacts::tables::MetricRow;
use crate::artifacts::{FoldId, MetricWriter, TextId};
use crate::maths::stats::{Metric, auroc, fpr_at_95_tpr, unit_ranks};

/// One fold's scores.
pub struct Contrast<'a> {
    pub fold: FoldId,
    pub test: &'a [f64],
    /// For each out-of-domain corpus.
    pub outside: &'a [Vec<f64>],
}

/// `row` names the score. The out-of-domain texts are the positives.
pub fn judge(row: &MetricRow, folds: &[Contrast], texts: &Texts, metrics: &mut MetricWriter) -> Result<()> {
    for (domain, name) in texts.domains.iter().enumerate() {
        let mut add = |fold: Option<FoldId>, scores: &[f64], is_outside: &[bool]| {
            let figures = [auroc, fpr_at_95_tpr].map(|measure| {
                measure(scores, is_outside).map_err(|_| "the corpus's texts did not get this score")
            });
            let row = MetricRow { fold, corpus: Some(name.clone()), ..row.clone() };
            metrics.add(&row, [Metric::OodAuroc, Metric::OodFpr95].into_iter().zip(figures))
        };
        let mut ranks = Vec::new();
        let mut flags = Vec::new();
        for Contrast { fold, test, outside } in folds {
            let scores = [test, &outside[domain][..]].concat();
            let is_outside: Vec<bool> = (0..scores.len()).map(|index| index >= test.len()).collect();
            add(Some(*fold), &scores, &is_outside)?;
            ranks.extend(unit_ranks(&scores));
            flags.extend(is_outside);
        }
        add(None, &ranks, &flags)?;
    }
    Ok(())
}

/// What length alone achieves. Which way it points depends on the corpus, so both are measured.
pub fn judge_length(texts: &Texts, tested: &Tested, metrics: &mut MetricWriter) -> Result<()> {
    for (config, sign) in [("longer", 1.0), ("shorter", -1.0)] {
        let score = |id: TextId| Some(sign * texts.all[id].cues?[0] as f64);
        let of_domain =
            |domain| (0..texts.all.len()).map(TextId).filter(move |&id| texts.all[id].domain == Some(domain));
        let outside: Vec<Vec<f64>> =
            (0..texts.domains.len()).map(|domain| of_domain(domain).filter_map(score).collect()).collect();
        let tests: Vec<Vec<f64>> =
            tested.values().map(|ids| ids.iter().copied().filter_map(score).collect()).collect();
        if outside.iter().any(|scores| !scores.is_empty()) {
            let contrast = |(&fold, test)| Contrast { fold, test, outside: &outside };
            let folds: Vec<_> = tested.keys().zip(tests.iter().map(Vec::as_slice)).map(contrast).collect();
            let row = MetricRow { config: config.into(), ..MetricRow::blank("length", None) };
            judge(&row, &folds, texts, metrics)?;
        }
    }
    Ok(())
}
