//! Where a method writes its scores, beside the predictions that they are judged against.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::engine::Task;
use crate::error::require;
use crate::files;
use crate::tables::{self, PredictionRow, ScoreRow, Writer};
use crate::uncertainty::Reduction;

const COSTS: &str = "costs.json";

/// One configuration of a method.
#[derive(Default)]
pub struct Config {
    pub label: String,
    pub rate: Option<f64>,
    pub n: Option<usize>,
    pub reduction: Option<Reduction>,
    /// Passes through the encoder, for each text.
    pub cost: usize,
}

impl Config {
    pub fn one_pass(label: String) -> Self {
        Self { label, cost: 1, ..Self::default() }
    }

    /// Every size with every reduction. `prefix` starts each label.
    pub fn grid(prefix: &str, sizes: &[usize], reductions: &[Reduction]) -> Vec<Self> {
        let config = |n: usize, reduction: Reduction| Self {
            label: format!("{prefix}n={n},reduction={}", reduction.name()),
            rate: None,
            n: Some(n),
            reduction: Some(reduction),
            cost: n,
        };
        reductions.iter().flat_map(|&reduction| sizes.iter().map(move |&n| config(n, reduction))).collect()
    }

    /// The first passes or members serve every smaller number of them.
    pub fn reduce(&self, samples: &[Vec<f64>]) -> Result<f64> {
        let n = self.n.unwrap_or(samples.len());
        require!(n <= samples.len(), "`n` has {n}, and there are only {} passes or members", samples.len());
        Ok(self.reduction.unwrap_or(Reduction::Entropy).apply(&samples[..n]))
    }
}

pub struct Sheet {
    method: &'static str,
    /// Member 0's predictions, by id.
    pub single: BTreeMap<usize, PredictionRow>,
    writer: Writer<ScoreRow>,
    costs: BTreeMap<String, usize>,
}

impl Sheet {
    pub fn new(task: &Task, method: &'static str) -> Result<Self> {
        let first =
            task.inputs("predictions").find(|input| input.index("member").is_ok_and(|member| member == 0));
        require!(first.is_some(), "scores are judged against member 0, so the predictions must include it");
        let rows: Vec<PredictionRow> = first.map_or(Ok(Vec::new()), |input| tables::read(&input.dir))?;
        let single = rows.into_iter().map(|row| (row.id, row)).collect();
        Ok(Self { method, single, writer: Writer::new(task.dir), costs: BTreeMap::new() })
    }

    /// Adds a score, judged against the single model unless `correct` is given. A text that was
    /// not predicted has no score.
    pub fn add(&mut self, id: usize, config: &Config, score: f64, correct: Option<bool>) -> Result<()> {
        let Some(single) = self.single.get(&id) else { return Ok(()) };
        if !self.costs.contains_key(&config.label) {
            self.costs.insert(config.label.clone(), config.cost);
        }
        self.writer.push(ScoreRow {
            id,
            fold: single.fold,
            role: single.role,
            method: self.method.into(),
            config: config.label.clone(),
            rate: config.rate,
            n: config.n,
            reduction: config.reduction.map(|reduction| reduction.name().into()),
            score,
            correct: correct.unwrap_or(single.correct),
        })
    }

    pub fn finish(self, task: &Task) -> Result<()> {
        files::write_json(&task.dir.join(COSTS), &self.costs)?;
        self.writer.finish()
    }
}

/// Each configuration's passes through the encoder.
pub fn costs(dir: &Path) -> Result<BTreeMap<String, usize>> {
    files::read_json(&dir.join(COSTS))
}
