//! The `split` stage.

mod given;

use std::collections::HashSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{ExampleRow, FoldRow, Table};
use crate::artifacts::{
    Ancestor, Artifact, Examples, Facts, Fold, FoldId, Preview, Role, TextId, axis_index,
};
use crate::engine::{Port, Setup, Stage, Task};
use crate::input::corpus::{GroupSeeds, ROLE_COLUMN, roles, test_folds, twins_identity};
use crate::input::table::position;
use crate::model::checkpoint::TextTokenizer;
use crate::support::error::{bad_input, require, some_of, suggest};
use crate::support::random::{SEED, Seed};

/// Deals the corpus into grouped, seeded folds. It has one task a fold, and so gives
/// the `fold` axis to the stages after it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Split {
    /// How many folds; 10 unless given. Each text is a test text in one of them. For an imported model, this, the two shares and `stable` must be given.
    folds: Option<usize>,
    /// The share of a fold's other groups that serves early stopping; 0.1 unless given, or 0 with `role_column`. Where the corpus gives the roles, it is drawn from the training rows.
    validation: Option<f64>,
    /// The share that sets the decision rule's thresholds, drawn in the same way; 0.1 unless given, or 0 for an imported model with `role_column`.
    calibration: Option<f64>,
    /// Keep the sides of a rewrite, repeated texts, pairs that share a text and the corpus's groups together. Off, test texts leak into training.
    grouped: bool,
    /// True unless given: a group's fold and roles depend only on its own texts and the seed, so they stay as the corpus grows. If false, each fold gets an even share of each class, which suits rare classes.
    stable: Option<bool>,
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
            folds: None,
            validation: None,
            calibration: None,
            grouped: true,
            stable: None,
            fold_column: None,
            role_column: None,
            seed: SEED,
        }
    }
}

impl Stage for Split {
    const KIND: &str = "split";
    const VERSION: u32 = 3;
    const PROVIDES: &[&str] = &[Fold::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Examples>()]
    }

    fn axis(&self, surveyed: &Facts) -> Option<(&'static str, usize)> {
        Some(("fold", if self.role_column.is_some() || surveyed.has_roles { 1 } else { self.folds().max(1) }))
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        let has_roles = setup.facts.has_roles;
        // Of the stages that read a split, only `import` brings a tokenizer.
        if setup.read_for.contains(&TextTokenizer::PORT) {
            self.check_for_import(has_roles)?;
        }
        let folds = *self.folds.get_or_insert(Self::FOLDS);
        // Roles that the corpus gives may include calibration rows, and a share that was asked for is then noted.
        if self.role_column.is_none() && !has_roles {
            self.calibration.get_or_insert(Self::CALIBRATION);
            self.validation.get_or_insert(Self::VALIDATION);
            self.stable.get_or_insert(true);
        }
        let calibration = self.calibration();
        let validation = self.validation.unwrap_or(if has_roles { Self::VALIDATION } else { 0.0 });
        require!(
            !has_roles || (self.fold_column.is_none() && self.role_column.is_none()),
            "the corpus's `path` already gives each file a role. Remove `fold_column` and `role_column`, or give a list of files"
        );
        setup.environment.roles_from_files = has_roles;
        require!(
            self.fold_column.is_none() || self.role_column.is_none(),
            "give `fold_column` or `role_column`, not both"
        );
        require!(
            validation >= 0.0 && calibration >= 0.0 && validation + calibration < 1.0,
            "`validation` and `calibration` are shares, and must add up to less than 1"
        );
        if self.role_column.is_none() && !has_roles {
            require!(
                folds >= 2,
                "`folds` must be at least 2. To run one fold only, add `matrix: {{fold: [0]}}`"
            );
            let groups =
                if self.grouped { setup.facts.groups } else { setup.facts.texts }.unwrap_or(usize::MAX);
            require!(
                folds <= groups,
                "`folds` is {folds}, but the corpus has only {groups} groups. Lower `folds`, or add rows"
            );
        }
        if let Some(corpus) = setup.corpus_copy() {
            let fold = FoldId(axis_index(setup.axes, "fold")?);
            setup.preview = Some(Preview::Fold(self.deal(corpus, fold, has_roles, &mut Vec::new())?));
        }
        setup.originate(Ancestor::Split, self)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let fold = task.fold()?;
        let mut notes = Vec::new();
        let split = self.deal(&task.one()?, fold, task.environment().roles_from_files, &mut notes)?;
        notes.into_iter().for_each(|note| task.note(note));
        split.write(
            task.dir,
            split.roles.iter().enumerate().map(|(id, &role)| FoldRow { id: TextId(id), fold, role }),
        )
    }
}

impl Split {
    const FOLDS: usize = 10;
    const VALIDATION: f64 = 0.1;
    const CALIBRATION: f64 = 0.1;

    /// `has_roles` says whether the corpus's files give them, and `notes` gets what the user should know.
    fn deal(
        &self,
        examples: &Examples,
        fold: FoldId,
        has_roles: bool,
        notes: &mut Vec<String>,
    ) -> Result<Fold> {
        let all: Vec<ExampleRow> = examples.rows()?.collect::<Result<_>>()?;
        let texts = Vec::from_iter(all.iter().map(ExampleRow::text_or_pair));
        let mut labels = Vec::new();
        let mut true_groups = Vec::new();
        let mut rows = Vec::new();
        for example in &all {
            labels.extend(example.labels());
            true_groups.push(example.group);
            rows.push(example.source_row);
        }
        let groups = if self.grouped { true_groups.clone() } else { (0..labels.len()).collect() };
        let seed = Seed::new(self.seed);
        let identities = self.stable.unwrap_or(true).then(|| examples.identities()).transpose()?;
        let stable = identities.map(|texts| GroupSeeds::of(&texts, &groups, seed));

        let role_column = self.role_column.as_deref().or(has_roles.then_some(ROLE_COLUMN));

        let roles = if let Some(column) = role_column {
            if ![1, Self::FOLDS].contains(&self.folds()) {
                notes
                    .push("`split.folds` has no effect, since the corpus gives one split of its own.".into());
            }
            let wanted = "`train`, `validation`, `calibration` or `test`";
            parse_column(examples, "role_column", column, &rows, wanted, |cell| {
                Role::parse(&cell.to_lowercase()).filter(|&role| role != Role::Ood)
            })?
        } else {
            let folds = match (&self.fold_column, &stable) {
                (Some(column), _) => self.given_folds(examples, column, &rows)?,
                (None, Some(stable)) => stable.test_folds(self.folds()),
                (None, None) => test_folds(&labels, &groups, self.folds(), seed.named("folds"))?,
            };
            let is_test: Vec<bool> = folds.iter().map(|&test| FoldId(test) == fold).collect();
            let validation = self.validation.unwrap_or(Self::VALIDATION);
            let calibration = self.calibration();
            match &stable {
                Some(stable) => stable.roles(fold.0, &is_test, validation, calibration),
                None => roles(&labels, &groups, &is_test, validation, calibration, seed.at("fold", fold.0))?,
            }
        };

        let is_dealt_by_group = self.grouped && role_column.is_none();
        let mut split = Fold {
            task: examples.task()?,
            classes: examples.classes()?,
            labels,
            groups,
            roles,
            is_dealt_by_group,
        };
        if role_column.is_some() {
            self.draw_missing(notes, &mut split, stable.as_ref())?;
            notes.extend(given::test_warnings(&split, &texts));
        } else if stable.is_some() {
            self.check_draw(notes, &split, fold)?;
        }
        require!(
            split.roles.contains(&Role::Test),
            "fold {fold} has no test row; check the column that assigns them"
        );
        // Repeated texts in a given split have been counted already.
        let mut seen = HashSet::new();
        let ids = (0..texts.len()).filter(|&id| {
            role_column.is_none() || texts[id].first.is_empty() || seen.insert(twins_identity(texts[id]))
        });
        notes.extend(split.leak_warning(&true_groups, ids.map(TextId)).map(String::from));
        Ok(split)
    }

    fn folds(&self) -> usize {
        self.folds.unwrap_or(Self::FOLDS)
    }

    fn calibration(&self) -> f64 {
        self.calibration.unwrap_or(Self::CALIBRATION)
    }

    /// An imported model was trained before this split was drawn, so a default could hold out its training rows.
    fn check_for_import(&mut self, has_roles: bool) -> Result<()> {
        let has_column = self.role_column.is_some();
        if has_column {
            self.calibration.get_or_insert(0.0);
        }
        let draws_folds = !has_column && !has_roles && self.fold_column.is_none();
        let draws_shares =
            self.validation.map_or(!has_column, |share| share > 0.0) || self.calibration() > 0.0;
        let stated = [
            ("folds: 10", self.folds.is_some() || has_roles || has_column),
            ("validation: 0.1", self.validation.is_some() || has_column),
            ("calibration: 0", self.calibration.is_some()),
            ("stable: true or false", self.stable.is_some() || !(draws_folds || draws_shares)),
        ];
        let missing = Vec::from_iter(stated.iter().filter(|(_, is_given)| !is_given).map(|(line, _)| *line));
        require!(
            missing.is_empty(),
            "a split for an imported model must state its folds and shares, so that it holds out only rows that the \
             model never trained on. Add the values that it was trained with, such as `{}`, or name a `role_column`. \
             The manifest.json of the run that trained it has them, and `stable` is false if it is null there. Such \
             balanced folds repeat only with the same corpus and version of duda, so take them from that run's \
             `folds` table, with `fold_column`",
            missing.join("` and `")
        );
        Ok(())
    }

    fn given_folds(&self, examples: &Examples, column: &str, rows: &[usize]) -> Result<Vec<usize>> {
        let wanted = format!("a fold from 0 to {}, since `folds` is {}", self.folds() - 1, self.folds());
        parse_column(examples, "fold_column", column, rows, &wanted, |cell| {
            cell.parse().ok().filter(|&fold| fold < self.folds())
        })
    }

    /// Stable groups are drawn one by one, so chance may leave a role without a class, or empty.
    fn check_draw(&self, notes: &mut Vec<String>, split: &Fold, fold: FoldId) -> Result<()> {
        let roles = [
            (Role::Train, true),
            (Role::Validation, self.validation != Some(0.0)),
            (Role::Calibration, self.calibration() > 0.0),
            (Role::Test, true),
        ];
        let mut gaps = Vec::new();
        for (role, _) in roles.into_iter().filter(|&(_, is_wanted)| is_wanted) {
            let missing = split.classes_without(role);
            let is_needed = role == Role::Train || (role == Role::Test && self.fold_column.is_none());
            require!(
                !is_needed || missing.len() < split.classes.len(),
                "fold {fold} drew no `{}` row, since the corpus has too few groups for stable folds. Add rows, \
                 lower `folds`, or set `stable: false`",
                role.name()
            );
            if !missing.is_empty() {
                let effect =
                    if role == Role::Train { ", which a model trained on it cannot learn" } else { "" };
                gaps.push(format!("no `{}` text of {}{effect}", role.name(), some_of(&missing)));
            }
        }
        if !gaps.is_empty() {
            notes.push(format!("Fold {fold} has {}.", gaps.join("; ")));
        }
        Ok(())
    }
}

fn parse_column<T>(
    examples: &Examples,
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
    source_column(examples, key, column)?.iter().zip(rows).map(cell).collect()
}

/// A column of the user's file, by id. `key` is the setting that names it.
fn source_column(examples: &Examples, key: &str, name: &str) -> Result<Vec<String>> {
    let columns = examples.column_names()?;
    let own = ExampleRow::columns().len();
    let others = &columns[own..];
    // A user's column that has the name of one of duda's is stored with `source_` in front.
    let renamed = position(others, &format!("source_{name}")).map(|index| own + index);
    let Some(column) = renamed.or_else(|| position(&columns, name)) else {
        return Err(bad_input!("`{key}`: the corpus has no column `{name}`; {}", suggest(name, others)));
    };
    Ok(examples.column(column)?.iter().map(|cell| cell.trim().to_owned()).collect())
}
