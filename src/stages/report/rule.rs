//! The rule that a report describes: its bundle's, or with no bundle one that is fitted here on the predictions.

use std::collections::HashSet;

use anyhow::Result;

use crate::artifacts::tables::{self, DecisionRow, ExampleRow, MetricRow, PredictionRow, RuleRow};
use crate::artifacts::{BundleFolder, Examples, FoldId, MetricWriter, Predictions, Role, Targets, Unit};
use crate::deploy::bundle::Decision;
use crate::engine::Task;
use crate::input::corpus::GroupSeeds;
use crate::maths::rule::HeldOut;

use crate::report::rule::Rules;
use crate::stages::shared::rule::{Answers, Request, figures};
use crate::support::random::{SEED, Seed};

/// The share of their test groups that sets the rule, where they have no calibration rows.
const DRAWN_SHARE: f64 = 0.5;

/// `targets` are those of the `compare` stage.
pub fn rules(task: &Task, targets: &Targets) -> Result<Rules> {
    let mut bundles = Vec::from_iter(task.inputs::<BundleFolder>());
    // The first that has not lost a sweep is the one at the top of the run.
    bundles.sort_by_key(|bundle| Task::has_conceded(bundle));
    let mut of_bundles = bundles.iter().map(|bundle| tables::read::<RuleRow>(&bundle.dir));
    let Some(own) = of_bundles.next().transpose()? else { return fit(task, targets) };
    let others = of_bundles.collect::<Result<Vec<_>>>()?.concat();
    if own.iter().chain(&others).all(|row| row.target_error != targets.target_error) {
        task.note("`compare.target_error` is not the bundle's, so it serves only the comparison of scores in hindsight.");
    }
    let fold = own.first().and_then(|row| row.fold).map(|fold| fold.to_string()).unwrap_or_default();
    let mut origin = match own.first() {
        Some(RuleRow { estimate: true, .. }) => format!(
            "The bundle holds the final model, which has no test texts left. These figures are of fold {fold}'s model, \
             set to decide as many of the held-out texts."
        ),
        _ => format!(
            "This is the rule of the bundle, which holds the model of fold {fold}, on that fold's test texts."
        ),
    };
    if Task::has_conceded(bundles[0]) {
        origin += " That model lost the sweep on this fold, so the `bundle` folder at the top of the run holds another.";
    }
    origin += " `duda predict` applies it, and `bundle.target_error` sets its target.";
    Ok(Rules { own, others, origin, has_bundle: true, cascade: tables::read(&bundles[0].dir)? })
}

/// Fits the rule, and writes its tables.
fn fit(task: &Task, targets: &Targets) -> Result<Rules> {
    let mut rows = Vec::new();
    for predictions in task.all::<Predictions>()? {
        for row in predictions.rows_in(&[Role::Validation, Role::Calibration, Role::Test])? {
            rows.extend(Some(row?).filter(|row| row.member == 0));
        }
    }
    if rows.is_empty() {
        let origin = "There is no rule, since there is no bundle and the report reads no predictions. Add them to its `reads`.";
        return Ok(Rules { origin: origin.into(), ..Rules::default() });
    }
    let corpus = task.one::<Examples>()?;
    let groups: Vec<usize> =
        corpus.rows()?.map(|row| row.map(|ExampleRow { group, .. }| group)).collect::<Result<_>>()?;
    let is_own_tables = task.environment().own_tables;
    let calibrated = rows.iter().filter(|row| row.role == Role::Calibration).map(|row| row.fold).min();
    let fold = calibrated.or(rows.iter().map(|row| row.fold).min().filter(|_| !is_own_tables));
    let source = match fold {
        Some(fold) => {
            rows.retain(|row| row.fold == fold);
            format!(
                "It is set on the calibration rows of fold {fold}, and measured on that fold's test rows."
            )
        }
        None => {
            draw_calibration(
                &mut rows,
                &GroupSeeds::of(&corpus.identities()?, &groups, Seed::new(SEED)),
                &groups,
            );
            "The tables have no calibration rows, so a seeded half of the test rows sets it, and the rest measure it.".into()
        }
    };
    let held_out = |row: &PredictionRow| {
        // A user can compute this uncertainty anywhere.
        let (predicted, uncertainty) = row.class_and_doubt().unwrap_or((0, f64::INFINITY));
        HeldOut { predicted, uncertainty, loss: row.loss.unwrap_or_default(), group: groups[row.id.0] }
    };
    let classes = corpus.classes()?;
    let request = Request::new(fold, (corpus.task()?, &classes), ("compare", targets), !is_own_tables)?;
    let answers = Answers::of(rows.iter().map(|row| (row.role, held_out(row))));
    let fitted = request.fit(Unit::Texts, &answers);
    let thresholds = &fitted.rule.thresholds;
    let own = request.measure(&fitted, &answers.test, thresholds);

    let decision = |row: &PredictionRow| {
        let answer = held_out(row);
        DecisionRow {
            id: row.id,
            fold: row.fold,
            role: row.role,
            predicted: row.predicted.clone(),
            probability: row.confidence(),
            uncertainty: answer.uncertainty.min(1.0),
            out_of_domain: false,
            too_long: false,
            decision: if answer.is_decided(thresholds) { Decision::Keep } else { Decision::Review }
                .to_string(),
            correct: answer.loss == 0.0,
            loss: answer.loss,
        }
    };
    tables::write(task.dir, rows.iter().map(decision))?;
    tables::write(task.dir, own.clone())?;
    tables::write(task.dir, request.thresholds(&fitted))?;
    write_metrics(task, fold, &own[0])?;
    let basis = match rows.iter().any(|row| row.stated_indices.is_some()) {
        true => {
            "The rule keeps an answer if its learnt chance of error is at most that class's threshold".into()
        }
        false => format!(
            "There is no bundle, so the rule is on the model's own probabilities. It keeps an answer if {}",
            request.task.about().plain_rule
        ),
    };
    let origin =
        format!("{basis} in the table `thresholds`. {source} `compare.target_error` sets its target.");
    Ok(Rules { own, origin, ..Rules::default() })
}

/// A group's draw depends only on its own texts, so it keeps its side as the tables grow.
fn draw_calibration(rows: &mut Vec<PredictionRow>, seeds: &GroupSeeds, groups: &[usize]) {
    let drawn = seeds.roles(0, &vec![false; groups.len()], 0.0, DRAWN_SHARE);
    for row in rows.iter_mut().filter(|row| row.role == Role::Test && drawn[row.id] == Role::Calibration) {
        row.role = Role::Calibration;
    }
    // One fold's validation text may be another's test text, and must then have no say.
    let tested: HashSet<usize> =
        rows.iter().filter(|row| row.role != Role::Validation).map(|row| groups[row.id.0]).collect();
    rows.retain(|row| row.role != Role::Validation || !tested.contains(&groups[row.id.0]));
}

fn write_metrics(task: &Task, fold: Option<FoldId>, row: &RuleRow) -> Result<()> {
    let mut metrics = MetricWriter::new(task.dir);
    metrics.add(&MetricRow { config: row.unit.clone(), ..MetricRow::blank("rule", fold) }, figures(row))?;
    metrics.finish()
}
