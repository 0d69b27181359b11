//! The `report` stage.

mod rule;

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{self, DecisionRow, ExampleRow, PredictionRow, Table};
use crate::artifacts::{
    Ancestor, Artifact, BundleFolder, Calibration, Comparisons, EPOCH, Evaluation, Examples, LabelIssues,
    Latents, NearDuplicates, Predictions, Role, Rows, Shortcuts, Standings, TextId, Tokens, TrainedMember,
    single_model,
};
use crate::deploy::bundle::Decision;
use crate::engine::{Port, Setup, Stage, Task};
use crate::input::corpus::ROLE_COLUMN;
use crate::maths::stats::Labels;
use crate::maths::uncertainty::{Moments, Projection};
use crate::report::rule::Rules;
use crate::report::stated::StatedFindings;
use crate::report::{LatentPoint, ReportData, Source, findable_mistakes, places, render};
use crate::stages::shared::sweep;
use crate::support::files;

const MOST_POINTS: usize = 1500;

/// Writes `report.html`, and its figures and tables under `report/`. Besides the corpus, `evaluate` and
/// `compare`, it shows what it reads of `tokenize`, `finetune`, `race`, `infer`, `extract`, `calibrate`,
/// `label_issues`, `near_duplicates` and `shortcuts`. It finds its classifier's bundles by itself, and describes their
/// rule. With no bundle, it fits a rule on the predictions.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Report {
    /// The page's heading.
    title: String,
    /// How many of the most confident errors to list, with their text. With 0, the page quotes no text.
    errors: usize,
}

impl Default for Report {
    fn default() -> Self {
        Self { title: "How far can this classifier be trusted?".into(), errors: 20 }
    }
}

impl Stage for Report {
    const KIND: &str = "report";
    const VERSION: u32 = 8;
    const PROVIDES: &[&str] = &[];
    const DESCRIBES: Option<Port> = Some(Port::many::<BundleFolder>());
    const CHOOSES: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<Examples>(),
            Port::optional::<Tokens>(),
            Port::optional::<TrainedMember>().gathering(&["fold", "member"]),
            Port::optional::<Predictions>().gathering(&["fold", "member"]),
            Port::optional::<Latents>()
                .gathering(&["fold", "member", "layer", "pooling"])
                .mixing(Ancestor::Extraction),
            Port::optional::<Standings>().gathering(&["fold", "member"]),
            Port::optional::<Calibration>(),
            Port::one::<Evaluation>(),
            Port::one::<Comparisons>(),
            Port::optional::<LabelIssues>(),
            Port::optional::<NearDuplicates>(),
            Port::optional::<Shortcuts>(),
        ]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        setup.environment.own_tables = setup.facts.is_own_tables;
        sweep::declare(setup);
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let sweep = sweep::choose(task)?;
        let evaluation = task.one::<Evaluation>()?;
        let comparisons = task.one::<Comparisons>()?;
        let selections = comparisons.selections()?;
        let mut metrics = evaluation.metrics()?;
        let mut reliability = Vec::new();
        let mut label_calibration = Vec::new();
        if let Some(calibration) = task.optional::<Calibration>()? {
            metrics.extend(calibration.metrics()?);
            reliability = calibration.reliability()?;
            label_calibration = calibration.labels()?;
        }
        let corpus = task.one::<Examples>()?;
        let mut near_duplicates = found(task.optional::<NearDuplicates>()?)?;
        near_duplicates
            .iter_mut()
            .for_each(|rows| rows.sort_by(|a, b| b.similarity.total_cmp(&a.similarity)));
        let mut columns = corpus.further_columns()?.0;
        columns.retain(|column| ![Examples::SOURCE_ID, ROLE_COLUMN].contains(&column.as_str()));
        let rules = rule::rules(task, &comparisons.targets()?)?;
        let places = places(&corpus.table())?;
        let mut candidates = Vec::new();
        for standings in task.all::<Standings>()? {
            candidates.extend(found(Some(standings))?.into_iter().flatten().filter(|row| row.member == 0));
        }
        let mut data = ReportData {
            title: self.title.clone(),
            notes: task.notes(),
            against_winner: sweep
                .as_ref()
                .map(|own| sweep::against_winner(task, own))
                .transpose()?
                .unwrap_or_default(),
            sweep,
            audit: corpus.audit()?,
            tokens: task.optional::<Tokens>()?.map(|tokens| tokens.audit()).transpose()?,
            training: task
                .all::<TrainedMember>()?
                .iter()
                .map(TrainedMember::epochs)
                .collect::<Result<_>>()?,
            epoch: task.index_on(EPOCH),
            by_epoch: task
                .epochs()
                .map(|(epoch, input)| Ok((epoch, Evaluation::open(input)?.metrics()?)))
                .collect::<Result<_>>()?,
            metrics,
            confusion: evaluation.pooled_confusion()?,
            classes: evaluation.classes()?,
            slices: evaluation.slices()?,
            baselines: evaluation.baselines()?,
            candidates,
            columns,
            mistakes: findable_mistakes(evaluation.mistakes()?),
            label_issues: found(task.optional::<LabelIssues>()?)?,
            shortcuts: found(task.optional::<Shortcuts>()?)?,
            near_duplicates,
            stated: self.stated(task, &rules)?,
            rules,
            series: evaluation.picked_series(&selections)?,
            selections,
            comparisons: comparisons.tests()?,
            choices: evaluation.choices()?,
            risks: comparisons.risks()?,
            reliability,
            label_calibration,
            errors: self.confident_errors(task)?,
            view: latent_view(task, &corpus.classes()?, &places)?,
            sources: HashMap::new(),
        };
        data.sources = self.sources(&corpus, &places, data.mentioned())?;
        let publish = |(name, text)| files::write(&task.dir.join("publish").join(name), text);
        render(&data)?.into_iter().try_for_each(publish)
    }
}

/// What a check found. None if the report does not read it, or it had nothing to check.
fn found<T: Table>(artifact: Option<Rows<T>>) -> Result<Option<Vec<T>>> {
    artifact.filter(Rows::has_table).map(|artifact| artifact.rows()?.collect()).transpose()
}

impl Report {
    fn sources(
        &self,
        corpus: &Examples,
        places: &[String],
        wanted: impl Iterator<Item = TextId>,
    ) -> Result<HashMap<TextId, Source>> {
        let rows: Vec<ExampleRow> = corpus.rows()?.collect::<Result<_>>()?;
        let source = |id: TextId| {
            let quoted = rows.get(id.0).filter(|_| self.errors > 0);
            Source {
                text: quoted.map(|row| row.text.clone()).unwrap_or_default(),
                second_text: quoted.and_then(|row| row.second_text.clone()),
                place: places[id.0].clone(),
            }
        };
        Ok(wanted.map(|id| (id, source(id))).collect())
    }

    /// It follows the rule, whose decisions it reads.
    fn stated(&self, task: &Task, rules: &Rules) -> Result<StatedFindings> {
        let mut found = StatedFindings { may_quote: self.errors > 0, ..StatedFindings::default() };
        let fold = rules.own.first().and_then(|row| row.fold);
        for answers in task.all::<Predictions>()?.iter().filter_map(Predictions::stated_answers) {
            let rows = answers.rows()?;
            found.tested.extend(rows.iter().filter(|row| row.role == Role::Test).cloned());
            found.ruled.extend(
                rows.into_iter().filter(|row| Some(row.fold) == fold && row.role != Role::Validation),
            );
        }
        let has_other_signals =
            found.ruled.iter().any(|row| row.token_probability.or(row.agreement).is_some());
        if !found.ruled.is_empty() && !has_other_signals {
            let decisions = tables::read::<DecisionRow>(task.dir)?.into_iter();
            found.is_decided =
                decisions.map(|row| (row.id, row.decision != Decision::Review.to_string())).collect();
        }
        Ok(found)
    }

    fn confident_errors(&self, task: &Task) -> Result<Vec<PredictionRow>> {
        let mut errors = Vec::new();
        for predictions in task.all::<Predictions>()? {
            for row in predictions.rows_in(&[Role::Test])? {
                let row = row?;
                errors
                    .extend((row.member == 0 && row.correct == Some(false)).then(|| (row.confidence(), row)));
            }
        }
        errors.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.id.cmp(&b.1.id)));
        Ok(errors.into_iter().take(self.errors).map(|(_, row)| row).collect())
    }
}

/// An even sample of the first fold's test and out-of-domain latents, on the test latents' two principal components.
fn latent_view(task: &Task, classes: &[String], places: &[String]) -> Result<Vec<LatentPoint>> {
    let Some(latents) = task.optional::<Latents>()? else { return Ok(Vec::new()) };
    let mut predicted = single_model(&task.all()?, latents.fold()?)?;
    predicted.retain(|row| matches!(row.role, Role::Test | Role::Ood));
    predicted.sort_by_key(|row| row.id);
    // An odd step takes both sides of a corpus of rewrites.
    let sample = predicted.iter().step_by(predicted.len().div_ceil(MOST_POINTS) | 1);
    let mut sample: BTreeMap<TextId, (&PredictionRow, Vec<f32>)> =
        sample.map(|row| (row.id, (row, Vec::new()))).collect();
    for row in latents.rows_in(&[Role::Test, Role::Ood])? {
        let row = row?;
        sample.entry(row.id).and_modify(|(_, latent)| *latent = row.latent.0);
    }
    sample.retain(|_, (_, latent)| latent.len() > 1);
    let moments = Moments::of(&|visit: &mut dyn FnMut(&[f32], usize)| {
        sample.values().filter(|(row, _)| row.role == Role::Test).for_each(|(_, latent)| visit(latent, 0));
        Ok(())
    })?;
    let Some(Ok(projection)) = (moments.rows > 2).then(|| Projection::fit(&moments, 2)) else {
        return Ok(Vec::new());
    };
    let point = |(row, latent): (&PredictionRow, Vec<f32>)| {
        let components = projection.apply(&latent);
        let names = row.true_indices.as_ref().map(|labels| labels.names(classes));
        let label = names.as_deref().map_or("", Labels::shown);
        let place = places.get(row.id.0).map_or("", String::as_str);
        LatentPoint {
            is_right: row.correct,
            place: (components[(0, 0)], components.row(0).iter().nth(1).copied().unwrap_or(0.0)),
            label: format!("{place}: {label}, predicted as {}", Labels::shown(&row.predicted)),
        }
    };
    Ok(sample.into_values().map(point).collect())
}
