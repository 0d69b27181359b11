//! Writes a bundle, and has it judge the rows that its model never trained on.

use std::path::Path;

use anyhow::Result;

use super::BundleStage;
use super::material::Material;
use crate::artifacts::tables::{DecisionRow, ExampleRow};
use crate::artifacts::{Examples, Fold, FoldId, Role, Tokens};
use crate::deploy::bundle::card::Tally;
use crate::deploy::bundle::manifest::{Manifest, Reference, SCORING, oldest_format};
use crate::deploy::bundle::scoring::Scoring;
use crate::deploy::bundle::thresholds::{Known, Price};
use crate::deploy::bundle::{Bundle, Judgement};
use crate::deploy::prose;
use crate::engine::Task;
use crate::maths::stats::{ClassCounts, fit_temperature};
use crate::maths::uncertainty::FreeScore;
use crate::model::Classifier;
use crate::model::checkpoint::TextTokenizer;
use crate::model::onnx::Precision;
use crate::stages::shared::runtime_options;
use crate::support::files;

/// A bundle with its thresholds, and what it says of each row that is not a training row.
pub struct Fitted<'a> {
    pub bundle: Bundle,
    pub price: Option<Price>,
    pub examples: Vec<ExampleRow>,
    judgements: Vec<Judgement>,
    fold: &'a Fold,
}

impl BundleStage {
    pub(super) fn fit<'a>(&self, task: &Task, material: &'a Material, dir: &Path) -> Result<Fitted<'a>> {
        self.assemble(task, material, dir)?;
        // From here on the bundle itself does the judging, so its thresholds and its card are of what users will run.
        let mut bundle = Bundle::open_on(dir, runtime_options(task))?;
        let fold = &material.fold;
        let mut examples: Vec<ExampleRow> = task.one::<Examples>()?.rows()?.collect::<Result<_>>()?;
        examples.retain(|row| fold.roles[row.id] != Role::Train);
        let mut judgements = bundle.judge(&examples.iter().map(|row| &row.text).collect::<Vec<_>>())?;
        let know =
            |row: &ExampleRow| Known { role: fold.roles[row.id], label: label(fold, row), group: row.group };
        let known: Vec<Known> = examples.iter().map(know).collect();
        let price = self.targets().fit(&mut bundle.manifest, &mut judgements, &known);
        bundle.manifest.write(dir)?;
        Ok(Fitted { bundle, price, examples, judgements, fold })
    }

    /// Writes a whole bundle that has no thresholds yet.
    fn assemble(&self, task: &Task, material: &Material, dir: &Path) -> Result<()> {
        let Material { fold, validation, labels, .. } = material;
        for name in material.files.iter().filter(|name| *name != TextTokenizer::FILE) {
            files::link(&material.dir.join(name), &dir.join(name))?;
        }
        let mut tokenizer = task.one::<TextTokenizer>()?;
        tokenizer.save(dir)?;

        let free = FreeScore::choose(&validation.probs, labels, fold.classes.len()).best;
        let training = |visit: &mut dyn FnMut(&[f32], usize)| material.each_training(visit);
        let scoring = Scoring::fit(&training, material.width, &self.candidates, free, validation)?;
        files::write(&dir.join(SCORING), serde_json::to_vec(&scoring)?)?;

        let hashed = |name: String| Ok((name.clone(), files::hash(&dir.join(name))?));
        let manifest = Manifest {
            format: oldest_format(&Classifier::open(dir)?, &tokenizer, &scoring, material.precision)?,
            classes: fold.classes.clone(),
            simplify: self.hard_classes(&fold.classes)?,
            max_tokens: task.one::<Tokens>()?.audit()?.max_tokens,
            latent: material.latent,
            precision: Some(material.precision).filter(|&own| own != Precision::F32),
            temperature: fit_temperature(&validation.probs, labels).ok(),
            threshold: None,
            domain_threshold: None,
            files: files::walk(dir)?.into_iter().map(hashed).collect::<Result<_>>()?,
            reference: Reference::default(),
        };
        manifest.write(dir)
    }
}

fn label<'a>(fold: &'a Fold, row: &ExampleRow) -> &'a String {
    &fold.classes[fold.labels[row.id]]
}

impl Fitted<'_> {
    pub fn label(&self, row: &ExampleRow) -> &String {
        label(self.fold, row)
    }

    pub fn tested(&self) -> impl Iterator<Item = (&ExampleRow, &Judgement)> {
        self.examples.iter().zip(&self.judgements).filter(|(row, _)| self.fold.roles[row.id] == Role::Test)
    }

    pub fn texts(&self) -> Tally {
        Tally::of(self.tested().map(|(row, found)| (found, label(self.fold, row))))
    }

    /// The test texts of each class.
    pub fn by_class(&self) -> Vec<Tally> {
        let mut classes = vec![Vec::new(); self.fold.classes.len()];
        for (row, found) in self.tested() {
            classes[self.fold.labels[row.id]].push((found, label(self.fold, row)));
        }
        classes.into_iter().map(|judged| Tally::of(judged.into_iter())).collect()
    }

    /// The test texts' sentences, each with its text's label.
    pub fn sentences(&mut self) -> Result<Tally> {
        let fold = self.fold;
        let mut sentences = Vec::new();
        let mut labels = Vec::new();
        for (row, _) in self.tested() {
            sentences.extend(prose::sentences(&row.text));
            labels.resize(sentences.len(), label(fold, row));
        }
        Ok(Tally::of(self.bundle.judge(&sentences)?.iter().zip(labels)))
    }

    pub fn class_counts(&self) -> Vec<ClassCounts> {
        let position = |found: &Judgement| self.fold.classes.iter().position(|class| *class == found.label);
        let answers = self.examples.iter().zip(&self.judgements);
        let answers = answers.filter_map(|(row, found)| Some((self.fold.labels[row.id], position(found)?)));
        ClassCounts::of(self.fold.classes.len(), answers)
    }

    pub fn decisions(&self, fold: FoldId) -> impl Iterator<Item = DecisionRow> {
        self.examples.iter().zip(&self.judgements).map(move |(row, found)| DecisionRow {
            id: row.id,
            fold,
            role: self.fold.roles[row.id],
            predicted: found.label.clone(),
            probability: found.probability,
            uncertainty: found.uncertainty,
            out_of_domain: found.out_of_domain,
            too_long: found.too_long,
            decision: found.decision.to_string(),
            correct: found.label == *label(self.fold, row),
        })
    }
}
