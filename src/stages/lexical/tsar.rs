//! The `tsar` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{
    self, LexicalComparisonRow, LexicalItemRow, LexicalMetricRow, LexicalSampleRow, SubstituteRow,
};
use crate::artifacts::{Artifact, DRAW};
use crate::engine::{Port, Setup, Stage, Task};
use crate::lexical::MOST_SUBSTITUTES;
use crate::lexical::artifacts::{ItemSet, LexicalMetrics, Lists, SampledLists, Substitutes};
use crate::lexical::comparison::{compare, correct};
use crate::lexical::tsar::{METRICS, Parts, judge_samples, mean_parts};
use crate::maths::stats::{Metric, MetricValue, auroc, bootstrap};
use crate::stages::shared::check_count;
use crate::support::files;
use crate::support::random::{SEED, Seed};

/// Scores each system that it reads with TSAR-2022's metrics, tests each pair of them, and writes
/// `predictions/SYSTEM.tsv` in its format.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tsar {
    /// Bootstrap resamples of the items.
    resamples: usize,
    /// The bootstrap's seed.
    seed: u64,
}

impl Default for Tsar {
    fn default() -> Self {
        Self { resamples: 2000, seed: SEED }
    }
}

impl Stage for Tsar {
    const KIND: &str = "tsar";
    const VERSION: u32 = 2;
    const PROVIDES: &[&str] = &[LexicalMetrics::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<ItemSet>(), Port::many::<Substitutes>().gathering(&[DRAW])]
    }

    fn prepare(&mut self, _: &mut Setup) -> Result<()> {
        check_count("resamples", self.resamples, 1)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let items: Vec<LexicalItemRow> = ItemSet::rows(task.input::<ItemSet>()?)?;
        let mut metrics = Vec::new();
        let mut by_sample = Vec::new();
        let mut judged = Vec::new();
        for (name, samples) in Substitutes::samples(&task.all()?, items.len())? {
            for (place, (draw, lists)) in samples.iter().enumerate() {
                let folder =
                    draw.filter(|_| place > 0).map_or(String::new(), |draw| format!("{DRAW}-{draw}/"));
                let path = task.dir.join(format!("publish/predictions/{folder}{name}.tsv"));
                files::write(&path, in_tsar_format(&items, lists))?;
            }
            let parts = judge_samples(&items, samples.values());
            metrics.extend(self.measure(&name, &parts, &first_substitutes(&items, &samples[0])));
            by_sample.extend(sample_rows(&name, &items, &samples));
            judged.push((name, parts));
        }
        tables::write(task.dir, metrics)?;
        tables::write(task.dir, by_sample)?;
        tables::write(task.dir, all_pairs(&items, judged))
    }
}

fn in_tsar_format(items: &[LexicalItemRow], lists: &Lists) -> String {
    let line = |(item, list): (&LexicalItemRow, &Vec<SubstituteRow>)| {
        let best = list.iter().take(MOST_SUBSTITUTES).map(|row| row.substitute.as_str());
        [&*item.sentence, &item.word].into_iter().chain(best).collect::<Vec<_>>().join("\t") + "\n"
    };
    items.iter().zip(lists).map(line).collect()
}

/// The confidence of each first substitute that has one, and whether it is a hit, from the surest. An item with no
/// substitute is a certain miss, which would flatter the confidence.
fn first_substitutes(items: &[LexicalItemRow], lists: &Lists) -> Vec<(f64, f64)> {
    let scored = items.iter().filter(|item| item.scored).zip(judge_samples(items, [lists]));
    let first = scored.filter_map(|(item, parts)| Some((lists[item.item].first()?.confidence?, parts[0])));
    let mut sure = Vec::from_iter(first);
    sure.sort_by(|a, b| b.0.total_cmp(&a.0));
    sure
}

/// Each sample's own metrics, if there are several.
fn sample_rows(system: &str, items: &[LexicalItemRow], samples: &SampledLists) -> Vec<LexicalSampleRow> {
    if samples.len() < 2 || !items.iter().any(|item| item.scored) {
        return Vec::new();
    }
    let rows = |(draw, lists): (&Option<usize>, &Lists)| {
        let draw = draw.unwrap_or_default();
        let values = METRICS.into_iter().zip(mean_parts(&judge_samples(items, [lists])));
        values.map(move |(metric, value)| LexicalSampleRow { system: system.into(), draw, metric, value })
    };
    samples.iter().flat_map(rows).collect()
}

/// In the order of their ACC@1, so the first pair is the best system and the second.
fn all_pairs(items: &[LexicalItemRow], mut systems: Vec<(String, Vec<Parts>)>) -> Vec<LexicalComparisonRow> {
    systems.sort_by(|(_, a), (_, b)| mean_parts(b)[0].total_cmp(&mean_parts(a)[0]));
    let mut rows = Vec::new();
    for (place, (a, of_a)) in systems.iter().enumerate() {
        for (b, of_b) in &systems[place + 1..] {
            let words = items.iter().filter(|item| item.scored).map(|item| item.word.as_str());
            let both = of_a.iter().zip(of_b).map(<[&Parts; 2]>::from);
            rows.extend(compare([a, b], &Vec::from_iter(words.zip(both))));
        }
    }
    correct(&mut rows);
    rows
}

impl Tsar {
    /// `sure` is what [`first_substitutes`] gives.
    fn measure(&self, system: &str, parts: &[Parts], sure: &[(f64, f64)]) -> Vec<LexicalMetricRow> {
        let row = |metric: Metric, items: usize, figure: &dyn Fn(&[usize]) -> MetricValue| {
            let value = figure(&(0..items).collect::<Vec<_>>());
            let resampled =
                value.ok().and_then(|_| bootstrap(items, self.resamples, Seed::new(self.seed), figure));
            let (low, high) = resampled.map(|values| values.interval(0.05)).unzip();
            let system = system.into();
            let reason = value.err().map(String::from);
            LexicalMetricRow { system, metric, value: value.ok(), low, high, items, reason }
        };
        let mean = |metric: Metric, values: Vec<f64>| {
            row(metric, values.len(), &|drawn| match drawn.len() {
                0 => Err("no item has gold"),
                count => Ok(drawn.iter().map(|&item| values[item]).sum::<f64>() / count as f64),
            })
        };
        let column = |(n, metric)| mean(metric, parts.iter().map(|part: &Parts| part[n]).collect());
        let mut rows: Vec<LexicalMetricRow> = METRICS.into_iter().enumerate().map(column).collect();

        if sure.len() > 1 {
            rows.push(row(Metric::ConfidenceAuroc, sure.len(), &|drawn| {
                let (confidence, hit): (Vec<f64>, Vec<bool>) =
                    drawn.iter().map(|&n| (sure[n].0, sure[n].1 > 0.0)).unzip();
                auroc(&confidence, &hit).map_err(|_| "the first substitutes are all hits or all misses")
            }));
            let hits: Vec<f64> = sure.iter().map(|(_, hit)| *hit).collect();
            let (surer, other) = hits.split_at(hits.len() / 2);
            rows.extend([
                mean(Metric::AccAt1SurerHalf, surer.into()),
                mean(Metric::AccAt1OtherHalf, other.into()),
            ]);
        }
        rows
    }
}
