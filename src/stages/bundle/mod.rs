//! The `bundle` stage.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{self, DecisionRow, ExampleRow, LatentRow, MetricRow};
use crate::artifacts::{
    Artifact, BundleFolder, Examples, Fold, Latents, MetricWriter, Predictions, Role, Tokens,
    choose_free_score, single_model,
};
use crate::deploy::bundle::card::{Card, Tally};
use crate::deploy::bundle::manifest::{CARD, Manifest, Reference, SCORING};
use crate::deploy::bundle::scoring::{Scoring, Validation};
use crate::deploy::bundle::thresholds::{Known, Targets};
use crate::deploy::bundle::{Bundle, Judgement};
use crate::deploy::prose;
use crate::engine::{Port, Setup, Stage, Task};
use crate::maths::stats::{ClassCounts, fit_temperature};
use crate::maths::uncertainty::Method;
use crate::model::checkpoint::TextTokenizer;
use crate::model::onnx::Precision;
use crate::model::{Classifier, Latent};
use crate::report::class_warnings;
use crate::stages::shared::{runtime_options, use_runtime};
use crate::support::error::{bad_input, require, suggest};
use crate::support::files;

/// Writes `bundle/` for `duda predict`, from the single model of one fold, and measures it on that fold's test rows.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BundleStage {
    /// The error rate to allow among the texts that are decided without a person.
    target_error: f64,
    /// The probability, such as 0.9, that the true error rate is within `target_error`. Without it, the target is met only on average.
    confidence: Option<f64>,
    /// The classes whose texts get the decision `simplify`; `complex` if there is such a class.
    simplify: Option<Vec<String>>,
    /// The share of held-out texts that must count as in domain.
    domain_share: f64,
    /// The scores on latents that may be mixed with the free baseline. The validation rows pick one, and its weight.
    candidates: Vec<Method>,
}

impl Default for BundleStage {
    fn default() -> Self {
        let candidates = vec![
            Method::FdeHist { bins: 20 },
            Method::FdeKde,
            Method::FdeMargin { bins: 20 },
            Method::Mahalanobis,
            Method::RelativeMahalanobis,
            Method::Gmm { components: 16 },
            Method::Knn { k: 10 },
        ];
        Self { target_error: 0.12, confidence: None, simplify: None, domain_share: 0.99, candidates }
    }
}

impl Stage for BundleStage {
    const KIND: &str = "bundle";
    const VERSION: u32 = 2;
    const PROVIDES: &[&str] = &[BundleFolder::PORT];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<Examples>(),
            Port::one::<TextTokenizer>(),
            Port::one::<Tokens>(),
            Port::one::<Fold>(),
            Port::one::<Classifier>(),
            Port::one::<Predictions>(),
            Port::optional::<Latents>(),
        ]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!(
            setup.axes.get("member").is_none_or(|member| member == 0),
            "a bundle holds the single model, so add `member: [0]` to the stage's `matrix`"
        );
        for (key, share) in [("target_error", self.target_error), ("domain_share", self.domain_share)] {
            require!(0.0 < share && share <= 1.0, "`{key}` is {share}; it is a share, above 0 and at most 1");
        }
        if let Some(confidence) = self.confidence {
            require!(
                (0.5..1.0).contains(&confidence),
                "`confidence` is {confidence}; it is a probability such as 0.9, from 0.5 to below 1"
            );
        }
        self.candidates
            .iter()
            .try_for_each(|method| method.check())
            .map_err(|cause| bad_input!("`candidates`: {cause}"))?;
        use_runtime(setup, Precision::F32)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let BundleFolder(dir) = BundleFolder::within(task.dir);
        let index = task.fold()?;
        let fold = task.one::<Fold>()?;
        self.assemble(task, &fold, &dir)?;
        // From here on the bundle itself does the judging, so its thresholds and its card are of what users will run.
        let mut bundle = Bundle::open_on(&dir, runtime_options(task))?;
        let mut examples: Vec<ExampleRow> = task.one::<Examples>()?.rows()?.collect::<Result<_>>()?;
        examples.retain(|row| fold.roles[row.id] != Role::Train);
        let mut judgements = bundle.judge(&examples.iter().map(|row| &row.text).collect::<Vec<_>>())?;
        let know = |row: &ExampleRow| Known {
            role: fold.roles[row.id],
            label: &fold.classes[fold.labels[row.id]],
            group: row.group,
        };
        let known: Vec<Known> = examples.iter().map(know).collect();
        let targets = Targets {
            error: self.target_error,
            confidence: self.confidence,
            domain_share: self.domain_share,
        };
        let price = targets.fit(&mut bundle.manifest, &mut judgements, &known);
        bundle.manifest.write(&dir)?;

        let is_test = |row: &usize| known[*row].role == Role::Test;
        let split = |row: usize| {
            prose::sentences(&examples[row].text).into_iter().map(move |sentence| (sentence, row))
        };
        let (sentences, sources): (Vec<String>, Vec<usize>) =
            (0..known.len()).filter(is_test).flat_map(split).unzip();
        let sentences =
            Tally::of(bundle.judge(&sentences)?.iter().zip(sources.iter().map(|&row| known[row].label)));
        let texts =
            Tally::of((0..known.len()).filter(is_test).map(|row| (&judgements[row], known[row].label)));
        let mut metrics = MetricWriter::new(task.dir);
        for (config, tally) in [("texts", &texts), ("sentences", &sentences)] {
            metrics.add(
                &MetricRow { config: config.into(), ..MetricRow::blank("bundle", Some(index)) },
                tally.figures(),
            )?;
        }
        metrics.finish()?;

        let position = |found: &Judgement| fold.classes.iter().position(|class| *class == found.label);
        let answers = examples.iter().zip(&judgements);
        let answers = answers.filter_map(|(row, found)| Some((fold.labels[row.id], position(found)?)));
        let card = Card {
            corpus: examples.first().map(|row| row.corpus.clone()).unwrap_or_default(),
            fold: index,
            rows: [Role::Train, Role::Validation, Role::Calibration]
                .map(|role| fold.roles.iter().filter(|&&own| own == role).count()),
            targets,
            price,
            warnings: class_warnings(&fold.classes, &ClassCounts::of(fold.classes.len(), answers)),
            texts,
            sentences,
            notes: task.notes(),
        };
        files::write(&dir.join(CARD), card.render(&bundle)?)?;
        card.warnings
            .iter()
            .for_each(|warning| task.note(format!("In the bundle of fold {index}: {warning}")));
        if bundle.manifest.threshold.is_none() {
            task.note("The bundle has no threshold, so it sends every text to review. Its card says why.");
        }
        let row = |((example, judgement), Known { role, label, .. }): ((&ExampleRow, Judgement), Known)| {
            let Judgement {
                label: predicted,
                probability,
                uncertainty,
                out_of_domain,
                too_long,
                decision,
                ..
            } = judgement;
            let id = example.id;
            let correct = predicted == *label;
            let decision = decision.to_string();
            DecisionRow {
                id,
                fold: index,
                role,
                predicted,
                probability,
                uncertainty,
                out_of_domain,
                too_long,
                decision,
                correct,
            }
        };
        tables::write(task.dir, examples.iter().zip(judgements).zip(known).map(row))
    }
}

impl BundleStage {
    /// Writes a whole bundle that has no thresholds yet.
    fn assemble(&self, task: &Task, fold: &Fold, dir: &Path) -> Result<()> {
        for path in task.input_files::<Classifier>()? {
            files::link(&task.input::<Classifier>()?.dir.join(&path), &dir.join(path))?;
        }
        task.one::<TextTokenizer>()?.save(dir)?;

        let mut predictions = single_model(&task.all()?, task.fold()?)?;
        let free = choose_free_score(predictions.iter()).best;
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
        let validation = Validation {
            probs: predictions.iter().map(|row| row.probs.clone()).collect(),
            wrong: predictions.iter().map(|row| row.correct == Some(false)).collect(),
            latents: predictions.iter().filter_map(|row| held.get(&row.id)).flatten().copied().collect(),
        };
        let training = |visit: &mut dyn FnMut(&[f32], usize)| {
            latents.iter().try_for_each(|latents| latents.training(|id| fold.labels[id])(visit))
        };
        let width = first.as_ref().map_or(0, |row| row.latent.0.len());
        let scoring = Scoring::fit(&training, width, &self.candidates, free, &validation)?;
        files::write(&dir.join(SCORING), serde_json::to_vec(&scoring)?)?;

        let latent = |row: LatentRow| {
            anyhow::Ok(Latent { layer: row.layer, pooling: serde_json::from_value(row.pooling.into())? })
        };
        let labels: Vec<usize> = predictions.iter().map(|row| fold.labels[row.id]).collect();
        let hashed = |name: String| Ok((name.clone(), files::hash(&dir.join(name))?));
        let manifest = Manifest {
            format: scoring.format(),
            classes: fold.classes.clone(),
            simplify: self.hard_classes(&fold.classes)?,
            max_tokens: task.one::<Tokens>()?.audit()?.max_tokens,
            latent: first.map(latent).transpose().context("the latents name no pooling")?,
            temperature: fit_temperature(&validation.probs, &labels).ok(),
            threshold: None,
            domain_threshold: None,
            files: files::walk(dir)?.into_iter().map(hashed).collect::<Result<_>>()?,
            reference: Reference::default(),
        };
        manifest.write(dir)
    }

    fn hard_classes(&self, classes: &[String]) -> Result<Vec<String>> {
        let Some(named) = &self.simplify else {
            return Ok(classes
                .iter()
                .filter(|class| class.eq_ignore_ascii_case("complex"))
                .cloned()
                .collect());
        };
        for name in named {
            require!(
                classes.contains(name),
                "`simplify`: no class is named `{name}`; {}",
                suggest(name, classes)
            );
        }
        Ok(named.clone())
    }
}
