//! Where a method writes its scores, beside the predictions that they are judged against.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::artifacts::Role;
use crate::artifacts::tables::{PredictionRow, ScoreRow, Writer};
use crate::engine::Task;
use crate::maths::uncertainty::Reduction;
use crate::stages::infer::single_model;
use crate::support::error::require;
use crate::support::files;

const LISTINGS: &str = "configs.json";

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

/// A configuration that a task scored, or could not.
#[derive(Clone, Serialize, Deserialize)]
pub struct ScoredConfig {
    pub method: String,
    pub config: String,
    pub fold: usize,
    pub rate: Option<f64>,
    pub n: Option<usize>,
    pub reduction: Option<String>,
    pub cost: usize,
    /// Why it has no scores.
    pub reason: Option<String>,
}

pub struct Sheet {
    pub method: &'static str,
    fold: usize,
    /// Member 0's predictions, by id.
    pub single: BTreeMap<usize, PredictionRow>,
    writer: Writer<ScoreRow>,
    listings: IndexMap<String, ScoredConfig>,
}

impl Sheet {
    pub fn new(task: &Task, method: &'static str) -> Result<Self> {
        let fold = task.index("fold")?;
        let single: BTreeMap<_, _> = single_model(task, fold)?.into_iter().map(|row| (row.id, row)).collect();
        require!(
            !single.is_empty(),
            "scores are judged against member 0, so the predictions must include it"
        );
        Ok(Self { method, fold, single, writer: Writer::new(task.dir), listings: IndexMap::new() })
    }

    /// The roles that were predicted, and so can be scored.
    pub fn roles(&self) -> Vec<Role> {
        Vec::from_iter(self.single.values().map(|row| row.role).collect::<BTreeSet<_>>())
    }

    /// Adds a score, judged against the single model unless `correct` is given. A text that was
    /// not predicted has no score.
    pub fn add(&mut self, id: usize, config: &Config, score: f64, correct: Option<bool>) -> Result<()> {
        let Some(single) = self.single.get(&id) else { return Ok(()) };
        let (role, correct) = (single.role, single.correct.map(|own| correct.unwrap_or(own)));
        if !self.listings.contains_key(&config.label) {
            self.list(config, None);
        }
        let ScoredConfig { method, config, fold, rate, n, reduction, .. } =
            self.listings[&config.label].clone();
        self.writer.push(ScoreRow { id, fold, role, method, config, rate, n, reduction, score, correct })
    }

    /// Records that a configuration has no scores in this fold. Its metrics will be null, with the reason.
    pub fn undefined(&mut self, config: &Config, reason: &str) -> Result<()> {
        self.list(config, Some(reason.into()));
        Ok(())
    }

    fn list(&mut self, &Config { ref label, rate, n, reduction, cost }: &Config, reason: Option<String>) {
        let (method, config, fold) = (self.method.into(), label.clone(), self.fold);
        let reduction = reduction.map(|reduction| reduction.name().into());
        self.listings
            .insert(label.clone(), ScoredConfig { method, config, fold, rate, n, reduction, cost, reason });
    }

    pub fn finish(self, task: &Task) -> Result<()> {
        files::write_json(&task.dir.join(LISTINGS), &Vec::from_iter(self.listings.into_values()))?;
        self.writer.finish()
    }
}

pub fn listings(dir: &Path) -> Result<Vec<ScoredConfig>> {
    files::read_json(&dir.join(LISTINGS))
}
