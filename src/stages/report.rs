//! The `report` stage.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{ExampleRow, PredictionRow};
use crate::artifacts::{
    Ancestor, Calibration, Comparisons, Evaluation, Examples, Latents, Predictions, Role, TextId, Tokens,
    TrainedMember, single_model,
};
use crate::engine::{Port, Setup, Stage, Task};
use crate::maths::stats::argmax;
use crate::maths::uncertainty::{Moments, Projection};
use crate::report::{ReportData, render};
use crate::stages::shared::sweep;
use crate::support::files;

const MOST_POINTS: usize = 1500;

/// Writes `report.html`, and its figures and tables under `report/`. Besides the corpus, `evaluate` and
/// `compare`, it shows what it reads of `tokenize`, `finetune`, `infer`, `extract` and `calibrate`.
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
    const VERSION: u32 = 4;
    const PROVIDES: &[&str] = &[];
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
            Port::optional::<Calibration>(),
            Port::one::<Evaluation>(),
            Port::one::<Comparisons>(),
        ]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        sweep::declare(setup)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let sweep = sweep::choose(task)?;
        let evaluation = task.one::<Evaluation>()?;
        let comparisons = task.one::<Comparisons>()?;
        let selections = comparisons.selections()?;
        let mut metrics = evaluation.metrics()?;
        let mut reliability = Vec::new();
        if let Some(calibration) = task.optional::<Calibration>()? {
            metrics.extend(calibration.metrics()?);
            reliability = calibration.reliability()?;
        }
        let data = ReportData {
            title: self.title.clone(),
            notes: task.notes(),
            sweep,
            audit: task.one::<Examples>()?.audit()?,
            tokens: task.optional::<Tokens>()?.map(|tokens| tokens.audit()).transpose()?,
            training: task
                .all::<TrainedMember>()?
                .iter()
                .map(TrainedMember::epochs)
                .collect::<Result<_>>()?,
            metrics,
            confusion: evaluation.confusion()?,
            series: evaluation.picked_series(&selections)?,
            selections,
            comparisons: comparisons.tests()?,
            choices: evaluation.choices()?,
            risks: comparisons.risks()?,
            reliability,
            errors: self.confident_errors(task)?,
            view: latent_view(task)?,
        };
        let publish = |(name, text)| files::write(&task.dir.join("publish").join(name), text);
        render(&data)?.into_iter().try_for_each(publish)
    }
}

impl Report {
    fn confident_errors(&self, task: &Task) -> Result<Vec<(PredictionRow, ExampleRow)>> {
        let mut errors = Vec::new();
        for predictions in task.all::<Predictions>()? {
            for row in predictions.rows_in(&[Role::Test])? {
                let row = row?;
                errors.extend((row.member == 0 && row.correct == Some(false)).then_some(row));
            }
        }
        let confidence = |row: &PredictionRow| row.probs[argmax(&row.probs)];
        errors.sort_by(|a, b| confidence(b).total_cmp(&confidence(a)).then(a.id.cmp(&b.id)));
        errors.truncate(self.errors);
        let mut examples = BTreeMap::new();
        for row in task.one::<Examples>()?.rows()? {
            let row = row?;
            examples.extend(errors.iter().any(|error| error.id == row.id).then_some((row.id, row)));
        }
        Ok(errors
            .into_iter()
            .filter_map(|error| examples.get(&error.id).cloned().map(|row| (error, row)))
            .collect())
    }
}

/// An even sample of the first fold's test and out-of-domain latents, on the test latents' two principal components.
fn latent_view(task: &Task) -> Result<Vec<(String, (f64, f64))>> {
    let Some(latents) = task.optional::<Latents>()? else { return Ok(Vec::new()) };
    let mut predicted = single_model(&task.all()?, latents.fold()?)?;
    predicted.retain(|row| matches!(row.role, Role::Test | Role::Ood));
    predicted.sort_by_key(|row| row.id);
    // An odd step takes both sides of a corpus of pairs.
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
        let kind = match row.correct {
            None => (0, "out of domain".into()),
            Some(true) => (1, format!("right: {}", row.predicted)),
            Some(false) => (2, "wrong".into()),
        };
        let components = projection.apply(&latent);
        (kind, (components[(0, 0)], components.row(0).iter().nth(1).copied().unwrap_or(0.0)))
    };
    // In the order of drawing, so that the errors lie on top.
    let mut points: Vec<((u8, String), _)> = sample.into_values().map(point).collect();
    points.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(points.into_iter().map(|((_, kind), at)| (kind, at)).collect())
}
