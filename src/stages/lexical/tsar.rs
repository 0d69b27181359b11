//! The `tsar` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::Artifact;
use crate::artifacts::tables::{self, LexicalItemRow, LexicalMetricRow, SubstituteRow};
use crate::engine::{Port, Setup, Stage, Task};
use crate::lexical::MOST_SUBSTITUTES;
use crate::lexical::artifacts::{ItemSet, LexicalMetrics, Substitutes, words_of};
use crate::lexical::tsar::{METRICS, judge};
use crate::maths::stats::{Metric, MetricValue, auroc, bootstrap};
use crate::stages::shared::check_count;
use crate::support::files;
use crate::support::random::{SEED, Seed};

/// Scores each system that it reads with TSAR-2022's metrics, and writes `predictions/SYSTEM.tsv` in its format.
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
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[LexicalMetrics::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<ItemSet>(), Port::many::<Substitutes>()]
    }

    fn prepare(&mut self, _: &mut Setup) -> Result<()> {
        check_count("resamples", self.resamples, 1)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let items: Vec<LexicalItemRow> = ItemSet::rows(task.input::<ItemSet>()?)?;
        let mut rows = Vec::new();
        for (name, lists) in Substitutes::systems(&task.all()?, items.len())? {
            let line = |(item, list): (&LexicalItemRow, &Vec<SubstituteRow>)| {
                let best = list.iter().take(MOST_SUBSTITUTES).map(|row| row.substitute.as_str());
                [&*item.sentence, &item.word].into_iter().chain(best).collect::<Vec<_>>().join("\t") + "\n"
            };
            let text: String = items.iter().zip(&lists).map(line).collect();
            files::write(&task.dir.join(format!("publish/predictions/{name}.tsv")), text)?;
            rows.extend(self.measure(&name, &items, &lists));
        }
        tables::write(task.dir, rows)
    }
}

impl Tsar {
    fn measure(
        &self,
        system: &str,
        items: &[LexicalItemRow],
        lists: &[Vec<SubstituteRow>],
    ) -> Vec<LexicalMetricRow> {
        let scored = || items.iter().zip(lists).filter(|(item, _)| item.scored);
        let parts: Vec<[f64; 10]> =
            scored().map(|(item, list)| judge(&item.word, &item.gold, &words_of(list))).collect();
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
        let column = |(n, metric)| mean(metric, parts.iter().map(|part: &[f64; 10]| part[n]).collect());
        let mut rows: Vec<LexicalMetricRow> = METRICS.into_iter().enumerate().map(column).collect();

        // An item with no substitute is a certain miss, which would flatter the confidence.
        let first =
            scored().zip(&parts).filter_map(|((_, list), part)| Some((list.first()?.confidence?, part[0])));
        let mut sure: Vec<(f64, f64)> = first.collect();
        if sure.len() > 1 {
            sure.sort_by(|a, b| b.0.total_cmp(&a.0));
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
