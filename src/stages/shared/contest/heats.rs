//! The held-out rows that judge the candidates, and what they say of one.

use anyhow::Result;

use super::super::recipe::ids_in;
use super::learner::{Learner, Method, c_for, head};
use crate::artifacts::Role;
use crate::input::corpus::test_folds;
use crate::maths::probe::{Convergence, Probe, Problem};
use crate::maths::stats::{Labels, Scaling, mean_sd};
use crate::maths::task::TaskType;
use crate::model::Parameters;
use crate::model::training::head_logits;
use crate::support::random::Seed;

/// With fewer validation rows, the training rows are cross-validated.
pub const FEWEST_VALIDATION_ROWS: usize = 100;
const FOLDS: usize = 3;
/// The values of C that are tried, for embeddings of variance 1: from the first, by factors of √10.
const LEAST_C: f64 = 0.1;
const VALUES_OF_C: i32 = 11;
/// Where no row can be held out.
const USUAL_C: f64 = 100.0;

/// Rows to train on, and others to judge the result.
pub struct Heat {
    pub name: String,
    pub train: Vec<usize>,
    pub judged: Vec<usize>,
}

pub struct Heats {
    pub all: Vec<Heat>,
    pub is_cross_validated: bool,
    /// Those of each heat's judged rows in turn.
    labels: Vec<Labels>,
    task: TaskType,
}

/// How a candidate did on the judged rows.
#[derive(Clone)]
pub struct Standing {
    pub accuracy: f64,
    /// What calibrates it on those rows.
    pub scaling: Option<Scaling>,
    /// What stands for each label's threshold on those rows, once calibrated.
    pub threshold_weights: Option<Vec<f64>>,
    /// Each row's log loss once calibrated, so that being too sure or too shy costs a candidate nothing.
    pub losses: Vec<f64>,
    unscaled_loss: f64,
}

impl Standing {
    pub fn loss(&self) -> f64 {
        mean_sd(&self.losses).0.unwrap_or(f64::INFINITY)
    }

    /// Whether its loss is the greater by over two standard errors.
    pub fn is_plainly_behind(&self, other: &Self) -> bool {
        let gaps = Vec::from_iter(self.losses.iter().zip(&other.losses).map(|(own, theirs)| own - theirs));
        let (mean, deviation) = mean_sd(&gaps);
        mean.zip(deviation)
            .is_some_and(|(mean, deviation)| mean > 2.0 * deviation / (gaps.len() as f64).sqrt())
    }
}

impl Heats {
    /// There are none if no row can be judged, as with one text a class.
    pub fn new(learner: &Learner, seed: Seed) -> Self {
        let (fold, train) = (learner.fold, &learner.train);
        let validation = ids_in(&fold.roles, Role::Validation);
        let groups = Vec::from_iter(train.iter().map(|&id| fold.groups[id]));
        let is_few = validation.len() < FEWEST_VALIDATION_ROWS;
        let parts = is_few.then(|| test_folds(&learner.labels(train), &groups, FOLDS, seed).ok()).flatten();
        let heat = |parts: &[usize], part: usize| {
            let side =
                |is_judged| train.iter().zip(parts).filter(move |(_, own)| (**own == part) == is_judged);
            let [train, judged] = [false, true].map(|is_judged| side(is_judged).map(|(&id, _)| id).collect());
            Heat { name: format!("part {} of {FOLDS}", part + 1), train, judged }
        };
        let mut all = match &parts {
            Some(parts) => (0..FOLDS).map(|part| heat(parts, part)).collect(),
            None => vec![Heat { name: "all rows".into(), train: train.clone(), judged: validation }],
        };
        // No candidate can get a class right that it never saw.
        for Heat { train, judged, .. } in &mut all {
            let mut is_seen = vec![false; fold.classes.len()];
            train.iter().flat_map(|&id| fold.labels[id].iter()).for_each(|label| is_seen[label] = true);
            judged.retain(|&id| fold.labels[id].iter().all(|label| is_seen[label]));
        }
        all.retain(|heat| !heat.judged.is_empty());
        let labels = all.iter().flat_map(|heat| learner.labels(&heat.judged)).collect();
        Self { all, is_cross_validated: parts.is_some(), labels, task: fold.task }
    }

    /// `logits` are those of each heat's judged rows in turn.
    fn standing(&self, logits: &[f32]) -> Standing {
        let Self { task, labels, .. } = self;
        let probs =
            Vec::from_iter(logits.chunks(logits.len() / labels.len()).map(|row| task.probabilities(row)));
        let scaling = task.fit_scaling(&probs, labels).ok();
        let calibrate =
            |probs: &Vec<f64>| scaling.as_ref().map_or_else(|| probs.clone(), |scaling| scaling.apply(probs));
        let calibrated = Vec::from_iter(probs.iter().map(calibrate));
        let threshold_weights = task.threshold_weights(&calibrated, labels);
        let answer = |probs: &[f64]| task.answer_with(probs, threshold_weights.as_deref());
        let rows = || calibrated.iter().zip(labels);
        Standing {
            accuracy: rows().filter(|(probs, labels)| answer(probs) == **labels).count() as f64
                / labels.len() as f64,
            losses: rows().map(|(probs, labels)| task.log_loss(probs, labels)).collect(),
            unscaled_loss: probs.iter().zip(labels).map(|(probs, labels)| task.log_loss(probs, labels)).sum(),
            scaling,
            threshold_weights,
        }
    }

    /// Judges classifiers that have their head, one for each heat.
    pub fn judge(&self, learner: &Learner, method: &Method, trained: &[Parameters]) -> Result<Standing> {
        let mut logits = Vec::new();
        for (heat, trained) in self.all.iter().zip(trained) {
            logits.extend(head_logits(trained, &learner.embed(method, trained, &heat.judged)?));
        }
        Ok(self.standing(&logits))
    }

    /// Fits probes to the embeddings of each heat's layers at a growing C, until the log loss rises. It gives the
    /// best C.
    pub fn best_probe(
        &self,
        learner: &Learner,
        method: &Method,
        trained: &[Parameters],
    ) -> Result<(f64, Standing)> {
        let mut problems: Vec<(Problem, Vec<f32>, Option<Probe>)> = Vec::new();
        for (heat, trained) in self.all.iter().zip(trained) {
            let judged = learner.embed(method, trained, &heat.judged)?;
            problems.push((learner.problem(method, trained, &heat.train)?, judged, None));
        }
        let least = c_for(LEAST_C, &problems[0].0);
        let mut try_c = |step: i32| {
            let c = least * 10_f64.powf(f64::from(step) / 2.0);
            let mut logits = Vec::new();
            for (problem, judged, last) in &mut problems {
                let probe = problem.fit(c, last.as_ref(), Convergence::Rough);
                logits.extend(head_logits(&head(last.insert(probe)), judged));
            }
            (c, self.standing(&logits))
        };
        // Validation rows will also fit a temperature. Without them, the probabilities must be right as they are.
        let loss = |standing: &Standing| {
            if self.is_cross_validated { standing.unscaled_loss } else { standing.loss() }
        };
        let mut best = try_c(0);
        for step in 1..VALUES_OF_C {
            let next = try_c(step);
            if loss(&next.1) >= loss(&best.1) {
                break;
            }
            best = next;
        }
        Ok(best)
    }
}

/// The C of a probe that no held-out row can choose for.
pub fn usual_c(problem: &Problem) -> f64 {
    c_for(USUAL_C, problem)
}
