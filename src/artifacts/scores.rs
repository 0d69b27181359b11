//! One method's uncertainty scores in one fold, beside the predictions that they are judged against.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::tables::{self, ChoiceRow, PredictionRow, ScoreRow, Writer};
use super::{Ancestor, Artifact, FoldId, Input, OF_OUTPUTS, Predictions, Role, TextId, single_model};
use crate::maths::task::TaskType;
use crate::maths::uncertainty::Reduction;
use crate::support::error::require;
use crate::support::files;

const CONFIGS: &str = "configs.json";

/// One configuration of a method.
#[derive(Default)]
pub struct ScoreConfig {
    pub label: String,
    pub rate: Option<f64>,
    pub n: Option<usize>,
    pub reduction: Option<Reduction>,
    /// Passes through the encoder, for each text.
    pub cost: usize,
}

impl ScoreConfig {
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
    pub fn reduce(&self, task: TaskType, samples: &[Vec<f64>]) -> Result<f64> {
        let n = self.n.unwrap_or(samples.len());
        require!(n <= samples.len(), "`n` has {n}, and there are only {} passes or members", samples.len());
        Ok(self.reduction.unwrap_or(Reduction::Entropy).apply(task, &samples[..n]))
    }
}

/// A configuration that a task scored, or could not.
#[derive(Clone, Serialize, Deserialize)]
pub struct ScoredConfig {
    pub method: String,
    pub config: String,
    pub fold: FoldId,
    pub rate: Option<f64>,
    pub n: Option<usize>,
    pub reduction: Option<String>,
    pub cost: usize,
    /// Why it has no scores.
    pub reason: Option<String>,
}

impl ScoredConfig {
    pub fn row(&self, id: TextId, role: Role, score: f64, loss: Option<f64>) -> ScoreRow {
        let Self { method, config, fold, rate, n, reduction, .. } = self.clone();
        ScoreRow {
            id,
            fold,
            role,
            method,
            config,
            rate,
            n,
            reduction,
            score,
            correct: loss.map(|loss| loss == 0.0),
            loss,
        }
    }
}

pub struct ScoreWriter {
    pub method: &'static str,
    fold: FoldId,
    /// Member 0's predictions, by id.
    pub single: BTreeMap<TextId, PredictionRow>,
    dir: PathBuf,
    rows: Writer<ScoreRow>,
    configs: IndexMap<String, ScoredConfig>,
}

impl ScoreWriter {
    pub fn new(dir: &Path, method: &'static str, fold: FoldId, predictions: &[Predictions]) -> Result<Self> {
        let single: BTreeMap<_, _> =
            single_model(predictions, fold)?.into_iter().map(|row| (row.id, row)).collect();
        require!(
            !single.is_empty(),
            "scores are judged against member 0, so the predictions must include it"
        );
        Ok(Self {
            method,
            fold,
            single,
            dir: dir.to_owned(),
            rows: Writer::new(dir),
            configs: IndexMap::new(),
        })
    }

    pub fn task(&self) -> TaskType {
        self.single.values().next().map(PredictionRow::task).unwrap_or_default()
    }

    /// The roles that were predicted, and so can be scored.
    pub fn roles(&self) -> Vec<Role> {
        Vec::from_iter(self.single.values().map(|row| row.role).collect::<BTreeSet<_>>())
    }

    /// Adds a score, judged against the single model unless another's `loss` is given. A text that was
    /// not predicted has no score.
    pub fn add(&mut self, id: TextId, config: &ScoreConfig, score: f64, loss: Option<f64>) -> Result<()> {
        let Some(single) = self.single.get(&id) else { return Ok(()) };
        let role = single.role;
        let loss = single.loss.map(|own| loss.unwrap_or(own));
        if !self.configs.contains_key(&config.label) {
            self.list(config, None);
        }
        self.rows.push(self.configs[&config.label].row(id, role, score, loss))
    }

    /// Records that a configuration has no scores in this fold. Its metrics will be null, with the reason.
    pub fn undefined(&mut self, config: &ScoreConfig, reason: &str) -> Result<()> {
        self.list(config, Some(reason.into()));
        Ok(())
    }

    fn list(
        &mut self,
        &ScoreConfig { ref label, rate, n, reduction, cost }: &ScoreConfig,
        reason: Option<String>,
    ) {
        let method = self.method.into();
        let config = label.clone();
        let fold = self.fold;
        let reduction = reduction.map(|reduction| reduction.name().into());
        self.configs
            .insert(label.clone(), ScoredConfig { method, config, fold, rate, n, reduction, cost, reason });
    }

    pub fn finish(self) -> Result<()> {
        files::write_json(&self.dir.join(CONFIGS), &Vec::from_iter(self.configs.into_values()))?;
        self.rows.finish()
    }
}

pub struct Scores {
    dir: PathBuf,
}

impl Artifact for Scores {
    const PORT: &str = "scores";
    const ANCESTORS: &[Ancestor] = OF_OUTPUTS;

    fn open(input: &Input) -> Result<Self> {
        Ok(Self { dir: input.dir.clone() })
    }
}

impl Scores {
    pub fn configs(&self) -> Result<Vec<ScoredConfig>> {
        files::read_json(&self.dir.join(CONFIGS))
    }

    pub fn rows(&self) -> Result<impl Iterator<Item = Result<ScoreRow>> + use<>> {
        tables::stream(&self.dir)
    }

    pub fn rows_in(&self, roles: &[Role]) -> Result<impl Iterator<Item = Result<ScoreRow>> + use<>> {
        tables::stream_in(&self.dir, roles)
    }

    /// What a method that picks among other scores has picked.
    pub fn choices(&self) -> Result<Vec<ChoiceRow>> {
        tables::read(&self.dir)
    }
}
