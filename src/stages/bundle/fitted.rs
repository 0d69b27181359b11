//! Writes a bundle, and has it judge the rows that its model never trained on.

use std::path::Path;

use anyhow::Result;

use super::BundleStage;
use super::judged::{Judged, JudgedText};
use super::material::Material;
use crate::artifacts::tables::{DecisionRow, ExampleRow, RuleRow};
use crate::artifacts::{Examples, FoldId, Role, Tokens, Unit};
use crate::deploy::bundle::Bundle;
use crate::deploy::bundle::card::Tally;
use crate::deploy::bundle::manifest::{FORMAT, Manifest, SCORING};
use crate::deploy::bundle::scoring::Scoring;
use crate::deploy::bundle::thresholds::{Reference, Thresholds};
use crate::engine::Task;
use crate::maths::stats::{ClassCounts, Scope};
use crate::maths::uncertainty::FreeScore;
use crate::model::checkpoint::TextTokenizer;
use crate::model::{Classifier, KnownOutputs, Precision, Rounding};
use crate::stages::shared::rule::Request;
use crate::stages::shared::runtime_options;
use crate::support::files;

/// A bundle with its thresholds, and what it says of each row that is not a training row.
pub struct Fitted {
    pub bundle: Bundle,
    pub texts: Judged,
    /// None for a bundle of pairs, which judges no prose.
    pub sentences: Option<Judged>,
}

impl BundleStage {
    pub(super) fn fit(
        &self,
        task: &Task,
        material: &Material,
        request: &Request,
        dir: &Path,
    ) -> Result<Fitted> {
        self.assemble(task, material, dir)?;
        // From here on the bundle itself does the judging, so its thresholds and its card are of what users will run.
        let mut bundle = Bundle::open_recalling(dir, runtime_options(task), &material.dir)?;
        let fold = &material.fold;
        let mut examples: Vec<ExampleRow> = task.one::<Examples>()?.rows()?.collect::<Result<_>>()?;
        examples.retain(|row| fold.roles[row.id] != Role::Train);
        let judges_prose = !bundle.takes_pairs();
        let mut judge = |unit| Judged::fit(&mut bundle, unit, (&examples, fold), request, self.domain_share);
        let (texts, sentences) =
            (judge(Unit::Texts)?, judges_prose.then(|| judge(Unit::Sentences)).transpose()?);
        bundle.manifest.write(dir)?;
        Ok(Fitted { bundle, texts, sentences })
    }

    /// Writes a whole bundle that has no thresholds yet.
    fn assemble(&self, task: &Task, material: &Material, dir: &Path) -> Result<()> {
        let Material { fold, validation, labels, .. } = material;
        let is_model = |name: &&String| {
            !TextTokenizer::is_file(name) && !name.starts_with("tables/") && !KnownOutputs::is_file(name)
        };
        for name in material.files.iter().filter(is_model).filter(|name| *name != Rounding::FILE) {
            files::link(&material.dir.join(name), &dir.join(name))?;
        }
        material.rounding.write(dir)?;
        task.one::<TextTokenizer>()?.save(dir)?;

        let free = FreeScore::choose(fold.task, &validation.probs, labels, fold.classes.len()).best;
        let training = |visit: &mut dyn FnMut(&[f32], usize)| material.each_training(visit);
        let scoring = Scoring::fit(fold.task, &training, material.width, &self.candidates, free, validation)?;
        files::write(&dir.join(SCORING), serde_json::to_vec(&scoring)?)?;

        let hashed = |name: String| Ok((name.clone(), files::hash(&dir.join(name))?));
        let classifier = Classifier::open(dir)?;
        let corrected = Vec::from_iter(validation.probs.iter().map(|probs| classifier.corrected(probs)));
        let undecided = || Thresholds::undecided(&fold.classes, Reference::default(), 1.0);
        let limit = task.one::<Tokens>()?.audit()?.limit;
        let pair_columns = task.one::<Examples>()?.audit()?.pair_columns;
        let manifest = Manifest {
            format: FORMAT,
            classes: fold.classes.clone(),
            simplify: if pair_columns.is_some() { Vec::new() } else { self.hard_classes(&fold.classes)? },
            pair_columns,
            max_tokens: limit.max_tokens,
            windows: limit.windows,
            latent: material.latent,
            precision: if material.rounding.is_empty() { Precision::F32 } else { material.precision },
            temperature: fold.task.fit_scaling(&corrected, labels).ok(),
            files: files::walk(dir)?.into_iter().map(hashed).collect::<Result<_>>()?,
            texts: undecided(),
            sentences: undecided(),
        };
        manifest.write(dir)
    }
}

impl Fitted {
    pub fn units(&self) -> impl Iterator<Item = &Judged> {
        [&self.texts].into_iter().chain(&self.sentences)
    }

    /// The rule for whole texts, and then that for sentences, as measured on the test rows.
    pub fn rules(&self, request: &Request) -> Vec<RuleRow> {
        self.units().flat_map(|judged| judged.measure(request, &self.bundle.manifest)).collect()
    }

    /// The test texts of each class, with that class right wherever it is found.
    pub fn by_class(&self) -> Vec<Tally> {
        let mut classes = vec![Vec::new(); self.bundle.manifest.classes.len()];
        for row in self.texts.tested() {
            for label in row.labels.iter() {
                classes[label].push((&row.judgement, f64::from(!row.judgement.answer.has(label)), row.group));
            }
        }
        classes.into_iter().map(|rows| Tally::of(rows.into_iter())).collect()
    }

    pub fn class_counts(&self) -> Vec<ClassCounts> {
        let answers = self.texts.rows.iter().map(|row| (&row.labels, &row.judgement.answer));
        ClassCounts::of(self.bundle.manifest.classes.len(), answers)
    }

    pub fn macro_f1(&self) -> f64 {
        let answers = self.texts.tested().map(|row| (&row.labels, &row.judgement.answer));
        let [_, _, f1] =
            ClassCounts::over(&ClassCounts::of(self.bundle.manifest.classes.len(), answers), Scope::Macro);
        f1.unwrap_or(0.0)
    }

    pub fn decisions(&self, fold: FoldId) -> impl Iterator<Item = DecisionRow> {
        self.texts.rows.iter().map(move |row @ JudgedText { judgement, .. }| DecisionRow {
            id: row.id,
            fold,
            role: row.role,
            predicted: judgement.label.clone(),
            probability: judgement.probability,
            uncertainty: judgement.uncertainty,
            out_of_domain: judgement.out_of_domain,
            too_long: judgement.too_long,
            decision: judgement.decision.to_string(),
            correct: !row.is_wrong(),
            loss: row.loss,
        })
    }
}
