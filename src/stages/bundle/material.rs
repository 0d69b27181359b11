//! What a bundle is fitted to: a classifier, its fold, and its outputs on the training and validation rows.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::artifacts::tables::LatentRow;
use crate::artifacts::{Fold, Latents, Role, Tokens, single_model};
use crate::deploy::bundle::scoring::Validation;
use crate::engine::Task;
use crate::maths::stats::Labels;
use crate::model::onnx::{EncoderGraph, Output};
use crate::model::{Choice, Classifier, Latent, ModelFormat, Precision, Reader, Rounding, Sample, Text};
use crate::stages::shared::runtime_options;
use crate::support::error::bad_input;

pub struct Material {
    /// The classifier's folder, and its files.
    pub dir: PathBuf,
    pub files: Vec<String>,
    pub fold: Fold,
    pub latent: Option<Latent>,
    /// Those of the outputs, and so of the bundle. `auto` stands for the classifier's own rounding.
    pub precision: Precision,
    pub rounding: Rounding,
    /// The values in a latent; 0 without one.
    pub width: usize,
    pub validation: Validation,
    /// The validation rows'.
    pub labels: Vec<Labels>,
    training: Training,
}

enum Training {
    Stored(Option<Latents>),
    /// The latents one after another, and their classes.
    Computed(Vec<f32>, Vec<usize>),
}

impl Material {
    /// The single model of the task's fold, whose outputs earlier stages have stored.
    pub fn of_fold(task: &Task) -> Result<Self> {
        let fold = task.one::<Fold>()?;
        let mut predictions = single_model(&task.all()?, task.fold()?)?;
        predictions.retain(|row| row.role == Role::Validation);
        let latents = task.optional::<Latents>()?;
        // An imported graph may have no latents, and then there is no first row.
        let first = latents.as_ref().map(Latents::first_training_row).transpose()?.flatten();
        let mut held = BTreeMap::new();
        if let Some(latents) = &latents {
            for row in latents.rows_in(&[Role::Validation])? {
                let row = row?;
                held.insert(row.id, row.latent.0);
            }
        }
        let latent = |row: LatentRow| {
            anyhow::Ok(Latent { layer: row.layer, pooling: serde_json::from_value(row.pooling.into())? })
        };
        Ok(Self {
            dir: task.input::<Classifier>()?.dir.clone(),
            files: task.input_files::<Classifier>()?,
            precision: Precision::Auto,
            rounding: task.one::<Classifier>()?.rounding,
            width: first.as_ref().map_or(0, |row| row.latent.0.len()),
            latent: first.map(latent).transpose().context("the latents name no pooling")?,
            validation: Validation {
                probs: predictions.iter().map(|row| row.answer_probs().clone()).collect(),
                losses: predictions.iter().map(|row| row.loss.unwrap_or_default()).collect(),
                latents: predictions.iter().filter_map(|row| held.get(&row.id)).flatten().copied().collect(),
            },
            labels: predictions.iter().map(|row| fold.labels[row.id].clone()).collect(),
            training: Training::Stored(latents),
            fold,
        })
    }

    /// The same model's outputs in a precision, unless they are these.
    pub fn again_in(&self, task: &Task, precision: Precision) -> Result<Option<Self>> {
        if precision == Precision::Auto || (precision == Precision::F32 && self.rounding.is_empty()) {
            return Ok(None);
        }
        Self::computed(task, self.dir.clone(), self.files.clone(), task.one()?, self.latent, precision)
            .map(Some)
    }

    /// Runs the `classifier` in a folder on its fold.
    pub fn computed(
        task: &Task,
        classifier: PathBuf,
        files: Vec<String>,
        fold: Fold,
        latent: Option<Latent>,
        precision: Precision,
    ) -> Result<Self> {
        let mut model = Classifier::open(&classifier)?;
        match precision {
            Precision::Auto => {}
            Precision::Int8 => model.rounding = all_in_int8(task, &model, &fold)?,
            _ => model.rounding = Rounding::default(),
        }
        let reader = Reader::open(model, latent, runtime_options(task))?;
        let read = |role: Option<Role>| {
            let texts = task.one::<Tokens>()?.texts(|id| Some(fold.roles[id]) == role)?;
            let ids = Vec::from_iter(texts.iter().map(|text| text.id));
            let texts: Vec<Text> =
                texts.into_iter().enumerate().map(|(id, text)| Text { id, ..text }).collect();
            anyhow::Ok((reader.read(&texts)?, ids))
        };
        let ((_, training), ids) = read(latent.and(Some(Role::Train)))?;
        let of_all = fold.latent_classes();
        let classes = Vec::from_iter(ids.into_iter().map(|id| of_all[id]));
        let ((probs, latents), ids) = read(Some(Role::Validation))?;
        let labels = Vec::from_iter(ids.into_iter().map(|id| fold.labels[id].clone()));
        let losses = probs
            .iter()
            .zip(&labels)
            .map(|(probs, labels)| fold.task.loss(labels, &fold.task.answer(probs)))
            .collect();
        Ok(Self {
            files,
            precision,
            rounding: reader.classifier.rounding,
            dir: classifier,
            fold,
            latent,
            width: training.len() / classes.len().max(1),
            validation: Validation { probs, losses, latents },
            labels,
            training: Training::Computed(training, classes),
        })
    }

    /// Hands `visit` each training latent and its class.
    pub fn each_training(&self, visit: &mut dyn FnMut(&[f32], usize)) -> Result<()> {
        match &self.training {
            Training::Stored(latents) => {
                let classes = self.fold.latent_classes();
                latents.iter().try_for_each(|latents| latents.training(|id| classes[id])(visit))
            }
            Training::Computed(latents, classes) => {
                latents
                    .chunks(self.width.max(1))
                    .zip(classes)
                    .for_each(|(latent, &class)| visit(latent, class));
                Ok(())
            }
        }
    }
}

/// The smoothing is measured on the training texts, or on any if the fold has none.
fn all_in_int8(task: &Task, classifier: &Classifier, fold: &Fold) -> Result<Rounding> {
    let ModelFormat::Encoder { config, .. } = &classifier.form else {
        return Err(bad_input!(
            "an imported ONNX graph runs as it was saved; remove `precision`, or import the checkpoint"
        ));
    };
    let has_training = fold.roles.contains(&Role::Train);
    let texts = task.one::<Tokens>()?.texts(|id| !has_training || fold.roles[id] == Role::Train)?;
    let weights = classifier.weights()?;
    let graph = EncoderGraph::plain(config, &weights, Output::Logits);
    Ok(graph.settle(Choice::Given(Precision::Int8), &Sample::of_all(&texts), runtime_options(task))?.rounding)
}
