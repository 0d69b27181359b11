//! The `tsar` stage.

use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{
    self, LexicalComparisonRow, LexicalItemRow, LexicalMetricRow, LexicalSampleRow, SubstituteRow,
};
use crate::artifacts::{Artifact, DRAW};
use crate::engine::{Port, Setup, Stage, Task};
use crate::lexical::MOST_SUBSTITUTES;
use crate::lexical::artifacts::{ItemSet, LexicalMetrics, Lists, SampledLists, Substitutes};
use crate::lexical::comparison::{compare, correct, group_of};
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
    /// Bootstrap resamples of the hard words, each with all its items.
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
        let words = Vec::from_iter(items.iter().filter(|item| item.scored).map(|item| item.word.as_str()));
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
            metrics.extend(self.measure(&name, &words, &parts, &first_substitutes(&items, &samples[0])));
            by_sample.extend(sample_rows(&name, &items, &samples));
            judged.push((name, parts));
        }
        tables::write(task.dir, metrics)?;
        tables::write(task.dir, by_sample)?;
        tables::write(task.dir, all_pairs(&words, judged))
    }
}

fn in_tsar_format(items: &[LexicalItemRow], lists: &Lists) -> String {
    let line = |(item, list): (&LexicalItemRow, &Vec<SubstituteRow>)| {
        let best = list.iter().take(MOST_SUBSTITUTES).map(|row| row.substitute.as_str());
        [&*item.sentence, &item.word].into_iter().chain(best).collect::<Vec<_>>().join("\t") + "\n"
    };
    items.iter().zip(lists).map(line).collect()
}

struct FirstSubstitute<'a> {
    /// The item's hard word.
    word: &'a str,
    confidence: f64,
    is_hit: bool,
}

/// Those that have a confidence, from the surest. An item with no substitute is a certain miss, which would flatter
/// the confidence.
fn first_substitutes<'a>(items: &'a [LexicalItemRow], lists: &Lists) -> Vec<FirstSubstitute<'a>> {
    let first = |(item, parts): (&'a LexicalItemRow, Parts)| {
        let confidence = lists[item.item].first()?.confidence?;
        Some(FirstSubstitute { word: &item.word, confidence, is_hit: parts[0] > 0.0 })
    };
    let scored = items.iter().filter(|item| item.scored).zip(judge_samples(items, [lists]));
    let mut sure = Vec::from_iter(scored.filter_map(first));
    sure.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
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
fn all_pairs(words: &[&str], mut systems: Vec<(String, Vec<Parts>)>) -> Vec<LexicalComparisonRow> {
    systems.sort_by(|(_, a), (_, b)| mean_parts(b)[0].total_cmp(&mean_parts(a)[0]));
    let mut rows = Vec::new();
    for (place, (a, of_a)) in systems.iter().enumerate() {
        for (b, of_b) in &systems[place + 1..] {
            let both = of_a.iter().zip(of_b).map(<[&Parts; 2]>::from);
            rows.extend(compare([a, b], &Vec::from_iter(words.iter().copied().zip(both))));
        }
    }
    correct(&mut rows);
    rows
}

impl Tsar {
    /// `words` and `parts` are those of the scored items.
    fn measure(
        &self,
        system: &str,
        words: &[&str],
        parts: &[Parts],
        sure: &[FirstSubstitute],
    ) -> Vec<LexicalMetricRow> {
        let row = |metric: Metric, words: &[&str], figure: &dyn Fn(&[usize]) -> MetricValue| {
            let items = words.len();
            let value = figure(&Vec::from_iter(0..items));
            let (low, high) = value.ok().and_then(|_| self.interval(words, figure)).unzip();
            let system = system.into();
            let reason = value.err().map(String::from);
            LexicalMetricRow { system, metric, value: value.ok(), low, high, items, reason }
        };
        let mean = |metric: Metric, words: &[&str], values: &[f64]| {
            row(metric, words, &|drawn| match drawn.len() {
                0 => Err("no item has gold"),
                count => Ok(drawn.iter().map(|&item| values[item]).sum::<f64>() / count as f64),
            })
        };
        let column =
            |(n, metric)| mean(metric, words, &Vec::from_iter(parts.iter().map(|part: &Parts| part[n])));
        let mut rows: Vec<LexicalMetricRow> = METRICS.into_iter().enumerate().map(column).collect();

        if sure.len() > 1 {
            let (words, hits): (Vec<&str>, Vec<f64>) =
                sure.iter().map(|first| (first.word, f64::from(first.is_hit))).unzip();
            rows.push(row(Metric::ConfidenceAuroc, &words, &|drawn| {
                let (confidence, hit): (Vec<f64>, Vec<bool>) =
                    drawn.iter().map(|&n| (sure[n].confidence, sure[n].is_hit)).unzip();
                auroc(&confidence, &hit).map_err(|_| "the first substitutes are all hits or all misses")
            }));
            let half = sure.len() / 2;
            rows.extend([
                mean(Metric::AccAt1SurerHalf, &words[..half], &hits[..half]),
                mean(Metric::AccAt1OtherHalf, &words[half..], &hits[half..]),
            ]);
        }
        rows
    }

    /// The 95% interval of a figure of some items, which are drawn again by their words.
    fn interval(&self, words: &[&str], figure: &dyn Fn(&[usize]) -> MetricValue) -> Option<(f64, f64)> {
        let mut groups: IndexMap<String, Vec<usize>> = IndexMap::new();
        words
            .iter()
            .enumerate()
            .for_each(|(item, word)| groups.entry(group_of(word)).or_default().push(item));
        let of_groups = |drawn: &[usize]| {
            figure(&Vec::from_iter(drawn.iter().flat_map(|&group| &groups[group]).copied()))
        };
        Some(bootstrap(groups.len(), self.resamples, Seed::new(self.seed), of_groups)?.interval(0.05))
    }
}
