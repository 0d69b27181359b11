//! What a bundle says of the rows that its model never trained on: of the whole texts, or of their sentences.

use anyhow::Result;

use crate::artifacts::tables::{ExampleRow, RuleRow};
use crate::artifacts::{Fold, Role, TextId, Unit};
use crate::deploy::bundle::card::Tally;
use crate::deploy::bundle::drift::plain_difference;
use crate::deploy::bundle::manifest::Manifest;
use crate::deploy::bundle::thresholds::{Reference, Thresholds};
use crate::deploy::bundle::{Bundle, Judgement};
use crate::deploy::prose;
use crate::maths::rule::{HeldOut, deciding_as_many};
use crate::maths::stats::Labels;
use crate::stages::shared::rule::{Answers, FittedRule, Request};
use crate::support::text_or_pair::TextOrPair;

/// A text, or one of its sentences, which has the text's id, role, label and group.
pub struct JudgedText {
    pub id: TextId,
    pub role: Role,
    pub labels: Labels,
    /// Of the judgement's answer.
    pub loss: f64,
    pub group: usize,
    pub judgement: Judgement,
}

impl JudgedText {
    pub fn is_wrong(&self) -> bool {
        self.loss > 0.0
    }

    pub fn held_out(&self) -> HeldOut {
        let Judgement { class, uncertainty, out_of_domain, too_long, .. } = self.judgement;
        let uncertainty = if out_of_domain || too_long { f64::INFINITY } else { uncertainty };
        HeldOut { predicted: class, uncertainty, loss: self.loss, group: self.group }
    }
}

pub struct Judged {
    pub rows: Vec<JudgedText>,
    pub fitted: FittedRule,
    /// What decides `rows`: the rule's own, unless the rule is a final model's.
    thresholds: Vec<Option<f64>>,
}

impl Judged {
    /// Judges the examples, sets the bundle's thresholds for the unit, and decides every row by them.
    pub fn fit(
        bundle: &mut Bundle,
        unit: Unit,
        (examples, fold): (&[ExampleRow], &Fold),
        request: &Request,
        domain_share: f64,
    ) -> Result<Self> {
        let split = |example: &ExampleRow| {
            if unit == Unit::Sentences { prose::sentences(&example.text) } else { Vec::new() }
        };
        let sentences = Vec::from_iter(examples.iter().map(split));
        let mut sources = Vec::new();
        let mut texts = Vec::new();
        for (example, sentences) in examples.iter().zip(&sentences) {
            match unit {
                Unit::Texts => texts.push(example.text_or_pair()),
                Unit::Sentences => {
                    texts.extend(sentences.iter().map(|sentence| TextOrPair::from(sentence.as_str())))
                }
            }
            sources.resize(texts.len(), example);
        }
        let row = |(&ExampleRow { id, group, .. }, judgement): (&ExampleRow, Judgement)| JudgedText {
            id,
            role: fold.roles[id],
            labels: fold.labels[id].clone(),
            loss: fold.task.loss(&fold.labels[id], &judgement.answer),
            group,
            judgement,
        };
        let mut rows = Vec::from_iter(sources.into_iter().zip(bundle.judge_as(unit, &texts)?).map(row));

        let held_out = || rows.iter().filter(|row| row.role != Role::Test);
        let reference = Reference {
            correct: held_out().map(|row| !row.is_wrong()).collect(),
            ..Reference::of(held_out().map(|row| &row.judgement))
        };
        let manifest = &mut bundle.manifest;
        *manifest.thresholds_mut(unit) = Thresholds::undecided(&fold.classes, reference, domain_share);
        // Texts that are out of domain are never decided, so they are flagged before the rule is fitted.
        rows.iter_mut().for_each(|row| manifest.decide(unit, &mut row.judgement));
        let fitted = request.fit(unit, &answers(&rows));
        let mut judged = Self { rows, thresholds: fitted.rule.thresholds.clone(), fitted };
        judged.decide(manifest);
        Ok(judged)
    }

    fn decide(&mut self, manifest: &mut Manifest) {
        let unit = self.fitted.unit;
        let stored = manifest.thresholds_mut(unit).uncertainty.values_mut();
        stored.zip(&self.thresholds).for_each(|(stored, &threshold)| *stored = threshold);
        self.rows.iter_mut().for_each(|row| manifest.decide(unit, &mut row.judgement));
    }

    /// A final model has no test rows. This model stands in for it, by deciding as many of the held-out texts.
    pub fn stand_in_for(&mut self, shipped: Self, manifest: &mut Manifest) {
        let [theirs, own] = [&shipped.rows, &self.rows].map(|rows| {
            let Answers { validation, calibration, .. } = answers(rows);
            [validation, calibration].concat()
        });
        self.thresholds = deciding_as_many(&shipped.thresholds, &theirs, &own);
        self.fitted = shipped.fitted;
        self.decide(manifest);
    }

    pub fn tested(&self) -> impl Iterator<Item = &JudgedText> {
        self.rows.iter().filter(|row| row.role == Role::Test)
    }

    pub fn measure(&self, request: &Request, manifest: &Manifest) -> Vec<RuleRow> {
        let mut rows = request.measure(&self.fitted, &answers(&self.rows).test, &self.thresholds);
        let tested = Reference::of(self.tested().map(|row| &row.judgement));
        rows[0].drift = plain_difference(&tested, manifest.thresholds(self.fitted.unit));
        rows
    }
}

pub fn tally<'a>(rows: impl IntoIterator<Item = &'a JudgedText>) -> Tally {
    Tally::of(rows.into_iter().map(|row| (&row.judgement, row.loss, row.group)))
}

fn answers(rows: &[JudgedText]) -> Answers {
    Answers::of(rows.iter().map(|row| (row.role, row.held_out())))
}
