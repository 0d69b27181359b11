//! A student's bundle, with a rule of its own and its teacher's figures beside its own.

use anyhow::{Result, bail};

use super::fitted::Fitted;
use super::judged::tally;
use super::material::Material;
use super::{BundleStage, role_counts};
use crate::artifacts::tables::MetricRow;
use crate::artifacts::{BundleFolder, MetricWriter, Role, Student, Tokens};
use crate::deploy::bundle::card::{Card, Distilled, Measured};
use crate::deploy::bundle::manifest::CARD;
use crate::engine::Task;
use crate::maths::stats::Metric;
use crate::model::checkpoint::Config;
use crate::model::encoder::Encoder;
use crate::model::{Classifier, Latent, ModelFormat, Text};
use crate::stages::shared::rule::{self, Request};
use crate::support::files;

fn config(classifier: &Classifier) -> Result<&Config> {
    match &classifier.form {
        ModelFormat::Encoder { config, .. } => Ok(config),
        ModelFormat::Onnx { .. } => bail!("an ONNX graph has no student"),
    }
}

/// A model's figures on the test texts, with the work that a CPU does for them.
fn measured(classifier: &Classifier, fitted: &Fitted, texts: &[Text]) -> Result<Measured> {
    let config = config(classifier)?;
    let encoder = Encoder::classifier(config, None, classifier.outputs.len())?.folded();
    let work =
        texts.iter().flat_map(Text::windows).map(|window| encoder.multiplications(window.tokens.len()));
    Ok(Measured { tally: tally(fitted.texts.tested()), layers: config.layers, multiplications: work.sum() })
}

impl BundleStage {
    /// `teacher` is the bundle of the fold's own model.
    pub(super) fn write_student(
        &self,
        task: &Task,
        Student(student): &Student,
        teacher: &Fitted,
        request: &Request,
        metrics: &mut MetricWriter,
    ) -> Result<()> {
        let BundleFolder(dir) = BundleFolder::of_student(task.dir);
        let latent = Some(Latent { layer: None, pooling: config(student)?.usual_pooling() });
        let files = task.input_files::<Student>()?;
        let material =
            Material::computed(task, student.dir.clone(), files, task.one()?, latent, self.precision())?;
        let fitted = self.fit(task, &material, request, &dir)?;
        let tested = task.one::<Tokens>()?.texts(|id| material.fold.roles[id] == Role::Test)?;
        let distilled = Distilled {
            teacher: measured(&task.one()?, teacher, &tested)?,
            student: measured(student, &fitted, &tested)?,
        };
        let rules = fitted.rules(request);
        let subject =
            MetricRow { config: rules[0].unit.clone(), ..MetricRow::blank("student", request.fold) };
        metrics.add(
            &subject,
            [(Metric::Accuracy, distilled.student.tally.accuracy()), (Metric::Speed, Ok(distilled.speed()))],
        )?;
        metrics.add(&subject, rule::figures(&rules[0]))?;
        let summary = distilled.summary();
        let card = Card {
            rows: role_counts(&material.fold),
            distilled: Some(distilled),
            ..self.card(task, &fitted, rules)?
        };
        files::write(&dir.join(CARD), card.render(&fitted.bundle)?)?;
        task.note(summary);
        Ok(())
    }
}
