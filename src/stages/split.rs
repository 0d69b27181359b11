//! The `split` stage.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::corpus;
use crate::artifacts::Role;
use crate::artifacts::tables::{self, ExampleRow, FoldRow};
use crate::engine::{Facts, Port, Setup, Stage, Task};
use crate::input::corpus::{roles, test_folds};
use crate::support::error::{bad_input, require};
use crate::support::files;
use crate::support::random::{SEED, Seed};

/// Deals the corpus into grouped, stratified, seeded folds. It has one task a fold, and so gives
/// the `fold` axis to the stages after it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Split {
    /// How many folds. Each text is a test text in one of them.
    folds: usize,
    /// The share of a fold's other groups that serves early stopping.
    validation: f64,
    /// The share that is set aside for thresholds.
    calibration: f64,
    /// Keep pairs, repeated texts and the corpus's groups together. Off, test texts leak into training.
    grouped: bool,
    /// A corpus column that gives each row's test fold, from 0: for models trained on your own folds.
    fold_column: Option<String>,
    /// A corpus column of `train`, `validation`, `calibration` and `test`: for one split of your own.
    role_column: Option<String>,
    /// Seeds the deal.
    seed: u64,
}

impl Default for Split {
    fn default() -> Self {
        Self {
            folds: 10,
            validation: 0.1,
            calibration: 0.0,
            grouped: true,
            fold_column: None,
            role_column: None,
            seed: SEED,
        }
    }
}

/// One fold, with all that later stages need to know of each text, by id.
#[derive(Serialize, Deserialize)]
pub struct Fold {
    pub classes: Vec<String>,
    pub labels: Vec<usize>,
    pub groups: Vec<usize>,
    pub roles: Vec<Role>,
}

impl Fold {
    pub const FILE: &str = "fold.json";

    pub fn read(dir: &Path) -> Result<Self> {
        files::read_json(&dir.join(Self::FILE))
    }

    /// Notes it if these texts of one group have different roles.
    pub fn check_groups(&self, task: &Task, groups: &[usize], mut ids: impl Iterator<Item = usize>) {
        let mut first = HashMap::new();
        if ids.any(|id| *first.entry(groups[id]).or_insert(self.roles[id]) != self.roles[id]) {
            task.note("The split separates texts of one pair or group, so the figures are optimistic.");
        }
    }

    pub fn write(&self, dir: &Path) -> Result<()> {
        files::write(&dir.join(Self::FILE), serde_json::to_vec(self)?)
    }
}

impl Stage for Split {
    const KIND: &str = "split";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &["fold"];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one("examples")]
    }

    fn axis(&self, _: &Facts) -> Option<(&'static str, usize)> {
        Some(("fold", if self.role_column.is_some() { 1 } else { self.folds.max(1) }))
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        let Self { folds, validation, calibration, .. } = *self;
        require!(
            self.fold_column.is_none() || self.role_column.is_none(),
            "give `fold_column` or `role_column`, not both"
        );
        require!(
            validation >= 0.0 && calibration >= 0.0 && validation + calibration < 1.0,
            "`validation` and `calibration` are shares, and must add up to less than 1"
        );
        if self.role_column.is_none() {
            require!(
                folds >= 2,
                "`folds` must be at least 2. To run one fold only, add `matrix: {{fold: [0]}}`"
            );
            let groups =
                setup.facts.get(if self.grouped { "groups" } else { "texts" }).copied().unwrap_or(usize::MAX);
            require!(
                folds <= groups,
                "`folds` is {folds}, but the corpus has only {groups} groups. Lower `folds`, or add rows"
            );
        }
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (source, fold) = (&task.input("examples")?.dir, task.index("fold")?);
        let (mut labels, mut true_groups, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        tables::for_each(source, |example: ExampleRow| {
            labels.extend(example.label_index);
            true_groups.push(example.group);
            rows.push(example.source_row);
            Ok(())
        })?;
        let groups = if self.grouped { true_groups.clone() } else { (0..labels.len()).collect() };
        let seed = Seed::new(self.seed);

        let roles = if let Some(column) = &self.role_column {
            let wanted = "`train`, `validation`, `calibration` or `test`";
            parse_column(source, "role_column", column, &rows, wanted, |cell| {
                Role::parse(&cell.to_lowercase()).filter(|&role| role != Role::Ood)
            })?
        } else {
            let folds = match &self.fold_column {
                None => test_folds(&labels, &groups, self.folds, seed.named("folds"))?,
                Some(column) => {
                    let wanted =
                        format!("a fold from 0 to {}, since `folds` is {}", self.folds - 1, self.folds);
                    parse_column(source, "fold_column", column, &rows, &wanted, |cell| {
                        cell.parse().ok().filter(|&fold| fold < self.folds)
                    })?
                }
            };
            let is_test: Vec<bool> = folds.iter().map(|&test| test == fold).collect();
            roles(&labels, &groups, &is_test, self.validation, self.calibration, seed.at("fold", fold))?
        };
        require!(
            roles.contains(&Role::Test),
            "fold {fold} has no test row; check the column that assigns them"
        );

        tables::write(task.dir, roles.iter().enumerate().map(|(id, &role)| FoldRow { id, fold, role }))?;
        let fold = Fold { classes: corpus::classes(source)?, labels, groups, roles };
        fold.check_groups(task, &true_groups, 0..true_groups.len());
        fold.write(task.dir)
    }
}

fn parse_column<T>(
    source: &Path,
    key: &str,
    column: &str,
    rows: &[usize],
    wanted: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Vec<T>> {
    let cell = |(cell, row): (&String, &usize)| {
        parse(cell).ok_or_else(|| {
            bad_input!("row {row} of the corpus has `{cell}` in `{column}`; it must be {wanted}")
        })
    };
    corpus::source_column(source, key, column)?.iter().zip(rows).map(cell).collect()
}
