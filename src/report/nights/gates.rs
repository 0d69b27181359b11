//! Holds a run to the pipeline's gates.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};

use super::paired::{PairedFigure, RESAMPLES};
use super::shared::Shared;
use super::tested::Tested;
use crate::engine::pipeline::{Document, Gate};
use crate::engine::runs::{self, Run, Subject, describe, figures};
use crate::input::text::loose;
use crate::maths::stats::{Figure, Metric, Scope};
use crate::report::p_clause;
use crate::support::error::suggest;
use crate::support::files;

type Figures = BTreeMap<Subject, Option<f64>>;

/// Each gate, with the run that it is pinned to.
pub struct Gates<'a>(Vec<(&'a Gate, Option<Run>)>);

impl<'a> Gates<'a> {
    /// Finds the pinned runs, so that a missing one is refused before any work.
    pub fn of(document: &'a Document, out: &Path) -> Result<Self> {
        let find = |name: &String| {
            let found = match name.contains('/') {
                true => Run::open(&files::parent(&document.path).join(files::expand_home(name.as_ref()))),
                false => runs::named(Some(out), name),
            };
            found.with_context(|| format!("{}: `gates`: `against`", document.path.display()))
        };
        let pinned = |gate: &'a Gate| Ok((gate, gate.against.as_ref().map(find).transpose()?));
        document.gates.iter().map(pinned).collect::<Result<_>>().map(Self)
    }

    /// The ids of the pinned runs.
    pub fn pinned(&self) -> BTreeSet<String> {
        self.0.iter().filter_map(|(_, run)| Some(run.as_ref()?.id.clone())).collect()
    }

    /// A sentence for each fault.
    pub fn tripped(&self, run: &Run, out: &Path) -> Result<Vec<String>> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        let latest = out.join("latest");
        let last_good = latest.exists().then(|| Run::open(&latest)).transpose()?;
        let with_texts = self.0.iter().any(|(gate, _)| gate.class().is_some() || gate.significance.is_some());
        let now = Measured::read(run, with_texts)?;
        let mut earlier_runs = BTreeMap::new();
        let mut tripped = Vec::new();
        for (gate, pinned) in &self.0 {
            let against = pinned.as_ref().or(last_good.as_ref());
            if let Some(unread) = against.filter(|run| !earlier_runs.contains_key(&run.dir)) {
                earlier_runs.insert(unread.dir.clone(), Measured::read(unread, with_texts)?);
            }
            let before = against.map(|run| &earlier_runs[&run.dir]);
            let earlier = before.map(|before| before.figures_for(gate)).unwrap_or_default();
            let faults = bounds(gate, &now.figures_for(gate), &earlier);
            tripped.extend(match before.zip(gate.significance) {
                Some((before, level)) if faults.is_empty() => significant_losses(gate, level, before, &now)?,
                _ => faults,
            });
        }
        Ok(tripped)
    }
}

/// What the gates read of a run.
struct Measured<'a> {
    run: &'a Run,
    metrics: Figures,
    /// Empty unless a gate needs the texts.
    classifiers: Vec<Tested<'a>>,
}

impl<'a> Measured<'a> {
    fn read(run: &'a Run, with_texts: bool) -> Result<Self> {
        let classifiers = if with_texts { Tested::all(run)? } else { Vec::new() };
        Ok(Self { run, metrics: figures(&run.dir)?, classifiers })
    }

    /// The figures among which a gate finds its own: a class's come from the predictions, and the rest from the metrics.
    fn figures_for(&self, gate: &Gate) -> Cow<'_, Figures> {
        let Some(wanted) = gate.class() else { return Cow::Borrowed(&self.metrics) };
        let mut found = Figures::new();
        for tested in &self.classifiers {
            for (index, class) in tested.classes.iter().enumerate() {
                let mut subject = gate.subject();
                subject.extend((self.classifiers.len() > 1).then(|| ("stage".into(), tested.name.clone())));
                if loose(class) == loose(&wanted) {
                    found.insert(subject, class_figure(tested, gate.metric, index));
                } else {
                    // The other classes are there only to be suggested for a misspelt one.
                    subject.insert("class".into(), class.clone());
                    found.insert(subject, None);
                }
            }
        }
        Cow::Owned(found)
    }
}

fn class_figure(tested: &Tested, metric: Metric, class: usize) -> Option<f64> {
    let answers = tested.answers();
    let figure = Figure::of_metric(metric, Scope::Class(class))?;
    figure.of(tested.classes.len(), answers.iter().map(|(labels, answer)| (labels, answer, 1))).ok()
}

/// The faults that the two runs' own figures show.
fn bounds(gate: &Gate, now: &Figures, before: &Figures) -> Vec<String> {
    let wanted = gate.subject();
    let is_wanted = |subject: &Subject| wanted.iter().all(|(key, value)| subject.get(key) == Some(value));
    // A gate on nothing would pass for ever.
    if !now.keys().any(is_wanted) {
        let key = if wanted.contains_key("class") { "class" } else { "metric" };
        let names: BTreeSet<_> = now.keys().filter_map(|subject| subject.get(key)).collect();
        let hint = match names.contains(&wanted[key]) {
            true => "check the gate's other keys".into(),
            false => suggest(&wanted[key], names),
        };
        return vec![format!("the run has no {}; {hint}", describe(&wanted).trim_end_matches(" of "))];
    }
    let mut tripped = Vec::new();
    for (subject, value) in now.iter().filter(|(subject, _)| is_wanted(subject)) {
        let before = before.get(subject).copied().flatten();
        let faults = value.map_or(vec!["is undefined".into()], |value| faults(gate, value, before));
        tripped.extend(faults.into_iter().map(|fault| format!("{} {fault}", describe(subject))));
    }
    tripped
}

fn faults(gate: &Gate, value: f64, before: Option<f64>) -> Vec<String> {
    let mut faults = vec![
        gate.at_least.filter(|least| value < *least).map(|least| format!("is {value:.4}, below {least}")),
        gate.at_most.filter(|most| value > *most).map(|most| format!("is {value:.4}, above {most}")),
    ];
    // With `significance`, a change is measured on the texts that both runs tested.
    if gate.significance.is_none() {
        faults.push(match before {
            Some(before) => too_far(gate, before, value)
                .map(|most| format!("{}, by more than {most}", movement(before, value))),
            None => gate.against.as_ref().map(|pinned| format!("has no value in the pinned run {pinned}")),
        });
    }
    faults.into_iter().flatten().collect()
}

/// The bound that a change passes, if any. A negative bound demands a change the other way.
fn too_far(gate: &Gate, before: f64, value: f64) -> Option<f64> {
    let drop = gate.largest_drop.filter(|most| before - value > *most);
    drop.or(gate.largest_rise.filter(|most| value - before > *most))
}

fn movement(before: f64, value: f64) -> String {
    format!("{} from {before:.4} to {value:.4}", if value < before { "fell" } else { "rose" })
}

fn significant_losses(gate: &Gate, level: f64, before: &Measured, now: &Measured) -> Result<Vec<String>> {
    let (classifiers, _) = Shared::all(&before.classifiers, &now.classifiers);
    // Each figure that the gate covers takes a share of the level, and the resamples must be able to reach it.
    let resamples = RESAMPLES.max((10.0 * classifiers.len() as f64 / level) as usize);
    let mut found: Vec<(Subject, PairedFigure)> = Vec::new();
    for shared in &classifiers {
        let mut subject = gate.subject();
        subject.extend((classifiers.len() > 1).then(|| ("stage".into(), shared.sides[1].name.clone())));
        if gate.metric != Metric::Auroc {
            let class = gate.class().and_then(|class| shared.class(&class));
            found.push((subject, shared.of_classifier(gate.metric, class, resamples)));
            continue;
        }
        for (config, figure) in shared.of_score(&subject["method"])? {
            let mut subject = subject.clone();
            if *subject.entry("config".into()).or_insert(config.clone()) == config {
                found.push((subject, figure));
            }
        }
    }

    let untestable = |subject: &Subject, reason: &str| {
        format!(
            "{} cannot be tested against {}: {reason}. Pin another run with `against`, or run once without the gate",
            describe(subject),
            before.run.id
        )
    };
    if found.is_empty() {
        return Ok(vec![untestable(&gate.subject(), "the runs do not both have it")]);
    }
    let each_level = level / found.len() as f64;
    let fault = |(subject, figure): &(Subject, PairedFigure)| {
        let (Some(a), Some(b), Some(_)) = (figure.a, figure.b, figure.p_value) else {
            return Some(untestable(subject, figure.reason.unwrap_or_default()));
        };
        let has_size = gate.largest_drop.or(gate.largest_rise).is_some();
        let is_loss =
            figure.is_worse(each_level) == Some(true) && (!has_size || too_far(gate, a, b).is_some());
        is_loss.then(|| {
            let p = p_clause(&figure.shown_p());
            format!("{} {} on {} shared test texts, with {p}", describe(subject), movement(a, b), figure.n)
        })
    };
    Ok(found.iter().filter_map(fault).collect())
}
