//! Whether a run is better, worse or within noise of another, on the texts that both tested.

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;

use super::lexical::{PairedSystem, paired_systems};
use super::shared::{ChangedText, Shared};
use super::tested::{Ranked, TestText, Tested};
use crate::engine::describe_value;
use crate::engine::runs::Run;
use crate::maths::stats::{
    Change, Figure, Gain, LEVEL, Metric, PairedFold, PairedText, Scope, auroc, paired_change,
};
use crate::maths::task::TaskType;
use crate::maths::uncertainty::BASELINES;
use crate::report::{in_a_sentence, p_clause, resampled_p, shown};
use crate::support::random::{SEED, Seed};

pub const RESAMPLES: usize = 1999;
const NO_TEXTS: &str = "the runs share no test text";

/// One figure in two runs. Its fields are a public contract.
#[derive(Serialize)]
pub struct PairedFigure {
    pub metric: Metric,
    /// `classifier`, or an uncertainty method.
    pub method: String,
    /// The later run's stage of predictions, with any axes of its own.
    pub classifier: String,
    pub n: usize,
    pub a: Option<f64>,
    pub b: Option<f64>,
    /// b − a.
    pub difference: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub p_value: Option<f64>,
    /// Why any of them is null.
    pub reason: Option<&'static str>,
    #[serde(skip)]
    resamples: usize,
}

impl PairedFigure {
    pub fn shown_p(&self) -> String {
        resampled_p(self.p_value, self.resamples)
    }

    /// Whether the later run is the worse, if the difference is significant at this level.
    pub fn is_worse(&self, level: f64) -> Option<bool> {
        let difference = self.difference.filter(|_| self.p_value.is_some_and(|p| p < level))?;
        Some(self.metric.merit(difference) < 0.0)
    }

    /// Whether the later run is worse, beyond chance at the usual level.
    pub fn has_dropped(&self) -> bool {
        self.is_worse(LEVEL) == Some(true)
    }

    /// Of a classifier's accuracy and its figure over the classes, the one to judge a run by. Accuracy can hold, or even rise, while a
    /// rare class is lost. Where neither has dropped, it is the one that heads the report.
    pub fn telling<'a>(accuracy: &'a Self, over_classes: &'a Self) -> &'a Self {
        let is_headline = TaskType::ALL.iter().any(|task| task.about().headline == over_classes.metric);
        let [first, second] = if is_headline { [over_classes, accuracy] } else { [accuracy, over_classes] };
        if second.has_dropped() && !first.has_dropped() { second } else { first }
    }

    /// What a change in one of those shows, in a word or two and then in a clause.
    pub fn reading(&self) -> (&'static str, String) {
        if let Some(reason) = self.reason.filter(|_| self.p_value.is_none()) {
            return ("Not comparable", format!("{reason}."));
        }
        let reading = match self.is_worse(LEVEL) {
            Some(true) => "Worse",
            Some(false) => "Better",
            None => "Within noise",
        };
        let [before, after] = [self.a, self.b].map(|value| shown(self.metric, value));
        let name = match self.metric {
            Metric::BalancedAccuracy => "mean recall over the classes".into(),
            metric => in_a_sentence(metric),
        };
        let texts = self.n;
        let p = p_clause(&self.shown_p());
        (
            reading,
            format!("{name} went from {before} to {after} on the {texts} texts that both runs tested ({p})."),
        )
    }
}

/// A setting's or a version's value, with a hash cut short.
pub fn shown_value(value: &Value) -> String {
    match value {
        Value::Null => "–".into(),
        Value::String(hash) if hash.len() >= 40 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            hash[..10].into()
        }
        _ => describe_value(value),
    }
}

impl Shared<'_> {
    /// A class narrows precision, recall or F1 to itself.
    pub fn of_classifier(&self, metric: Metric, class: Option<usize>, resamples: usize) -> PairedFigure {
        let overall = self.sides[1].task.overall_scope(self.class_count());
        let figure = Figure::of_metric(metric, class.map_or(overall, Scope::Class));
        let counts = |text: &&PairedText| !matches!(figure, Some(Figure::Recall(Scope::Class(class))) if !text.labels.has(class));
        let texts: Vec<PairedText> = self.texts.iter().filter(counts).cloned().collect();
        let change = match figure {
            None => Err("the metric cannot be paired"),
            Some(_) if texts.is_empty() => Err(NO_TEXTS),
            Some(figure) => paired_change(&texts, self.class_count(), figure, resamples, Seed::new(SEED)),
        };
        PairedFigure { resamples, ..self.figure(metric, "classifier", texts.len(), change) }
    }

    /// The AUROC of each configuration of a score that both runs have.
    pub fn of_score(&self, method: &str) -> Result<Vec<(String, PairedFigure)>> {
        let earlier = self.sides[0].scores(method)?;
        let later = self.sides[1].scores(method)?;
        let figure = |(config, b): (String, Ranked)| {
            let fold = self.scored([earlier.get(&config)?, &b]);
            Some((config, self.figure(Metric::Auroc, method, fold.groups.len(), auroc_change(fold))))
        };
        Ok(later.into_iter().filter_map(figure).collect())
    }

    /// The later run is the fold's `a`, since a gain is `a` less `b`.
    fn scored(&self, ranked: [&Ranked; 2]) -> PairedFold {
        let row = |(pair, text): (&[&TestText; 2], &PairedText)| {
            let [earlier, later] =
                [0, 1].map(|side| ranked[side].get(&(pair[side].fold, pair[side].id)).copied());
            Some((text.group, later?, earlier?))
        };
        let (groups, (a, a_wrong), (b, b_wrong)) =
            self.pairs.iter().zip(&self.texts).filter_map(row).collect();
        PairedFold { groups, a, a_wrong, b, b_wrong }
    }

    fn figure(
        &self,
        metric: Metric,
        method: &str,
        n: usize,
        change: Result<Change, &'static str>,
    ) -> PairedFigure {
        let found = change.as_ref().ok();
        let (low, high) = found.and_then(|change| change.interval.ok()).unzip();
        PairedFigure {
            metric,
            method: method.into(),
            classifier: self.sides[1].name.clone(),
            n,
            a: found.map(|change| change.values[0]),
            b: found.map(|change| change.values[1]),
            difference: found.map(|change| change.values[1] - change.values[0]),
            low,
            high,
            p_value: found.and_then(|change| change.p_value.ok()),
            reason: change.and_then(|change| change.interval.and(change.p_value)).err(),
            resamples: RESAMPLES,
        }
    }
}

fn auroc_change(fold: PairedFold) -> Result<Change, &'static str> {
    if fold.groups.is_empty() {
        return Err(NO_TEXTS);
    }
    let values = [auroc(&fold.b, &fold.b_wrong)?, auroc(&fold.a, &fold.a_wrong)?];
    let gain = Gain::of(&[fold])?;
    let gain =
        gain.has_enough_errors().then_some(&gain).ok_or("there are too few independent errors to test");
    Ok(Change { values, interval: gain.map(Gain::interval), p_value: gain.map(Gain::p_two_sided) })
}

/// All that `duda diff` says of the texts. Its fields are a public contract.
#[derive(Default, Serialize)]
pub struct PairedRuns {
    pub paired: Vec<PairedFigure>,
    pub fixed: Vec<ChangedText>,
    pub broken: Vec<ChangedText>,
    #[serde(serialize_with = "PairedSystem::serialize_all")]
    pub lexical: Vec<PairedSystem>,
    pub notes: Vec<String>,
}

impl PairedRuns {
    pub fn of(a: &Run, b: &Run) -> Result<Self> {
        let earlier = Tested::all(a)?;
        let later = Tested::all(b)?;
        let (classifiers, notes) = Shared::all(&earlier, &later);
        let (lexical, of_systems) = paired_systems([a, b])?;
        let mut runs = Self { lexical, notes: [notes, of_systems].concat(), ..Self::default() };
        for shared in classifiers {
            let about = shared.sides[1].task.about();
            let f1 =
                if about.further_metrics.contains(&Metric::MicroF1) { Metric::MicroF1 } else { Metric::F1 };
            runs.paired.par_extend(
                [Metric::Accuracy, about.over_classes, f1, Metric::Nll]
                    .into_par_iter()
                    .map(|metric| shared.of_classifier(metric, None, RESAMPLES)),
            );
            let mut baseline = Vec::new();
            for method in BASELINES {
                if baseline.is_empty() {
                    baseline = shared.of_score(method)?;
                }
            }
            runs.paired.extend(baseline.into_iter().map(|(_, figure)| figure));
            runs.fixed.extend(shared.right_only_in(1));
            runs.broken.extend(shared.right_only_in(0));
            let fresh: Vec<String> =
                shared.notes.into_iter().filter(|note| !runs.notes.contains(note)).collect();
            runs.notes.extend(fresh);
        }
        Ok(runs)
    }
}
