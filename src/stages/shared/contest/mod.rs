//! Candidates for a fold's classifier compete on held-out rows. The stages `probe` and `contrastive` enter one each,
//! and `race` several.
//!
//! Every candidate that trains the encoder gets a third of the epochs. The leader alone gets the rest, unless it is
//! plainly behind the probe. On pairs of texts, fine-tuning starts behind, with a new head, so it always goes on.
//! `learner` trains, and `heats` judges.

mod heats;
mod learner;
mod names;

use anyhow::Result;
use serde::Serialize;

pub use self::heats::FEWEST_VALIDATION_ROWS;
use self::heats::{Heats, Standing, usual_c};
pub use self::learner::{Candidate, Learner, Method};
use super::recipe::Recipe;
use super::spelled;
use crate::artifacts::tables::CandidateRow;
use crate::artifacts::{Ancestor, Facts, Fold, Preview};
use crate::engine::{Setup, Task};
use crate::model::{Parameters, Precision};
use crate::support::error::require;

/// Unless the epochs are given, they are enough for these steps, or for those of each class, within the bounds.
const FEWEST_STEPS: usize = 150;
const STEPS_A_CLASS: usize = 10;
const EPOCHS: (usize, usize) = (2, 9);
/// On pairs, a new head and attention between the two texts have to be learnt, which takes more steps. Many more would
/// learn the training pairs by heart, since every layer trains.
const FEWEST_STEPS_ON_PAIRS: usize = 400;
const EPOCHS_ON_PAIRS: (usize, usize) = (3, 9);
pub const USUAL_BATCH: usize = 32;
pub const USUAL_TEMPERATURE: f64 = 0.1;

/// The epochs of a candidate that goes all the way, where none are given.
pub fn usual_epochs(rows: usize, classes: usize, batch_size: usize, has_pairs: bool) -> usize {
    let (steps, (fewest, most)) =
        if has_pairs { (FEWEST_STEPS_ON_PAIRS, EPOCHS_ON_PAIRS) } else { (FEWEST_STEPS, EPOCHS) };
    steps.max(STEPS_A_CLASS * classes).div_ceil(rows.div_ceil(batch_size).max(1)).clamp(fewest, most)
}

/// A rate that suits a model 384 wide, for one of this width. A wider model takes smaller steps.
pub fn rate_for(width: usize, rate: f64) -> f64 {
    rate * (384.0 / width as f64).min(10.0)
}

pub struct Contest {
    pub candidates: Vec<Candidate>,
    /// Each is tried with each candidate that trains the encoder. If there is none, one is taken that suits the model.
    pub learning_rates: Vec<f64>,
    pub epochs: Option<usize>,
    /// Of the contrastive loss.
    pub temperature: f64,
    /// Whether the classes' names may serve as training texts.
    pub reads_names: bool,
    /// The other settings of training.
    pub recipe: Recipe,
}

/// A candidate after some rounds.
struct Entry {
    method: Method,
    standing: Standing,
    /// For each heat.
    trained: Vec<Parameters>,
}

impl Contest {
    pub fn new(candidates: Vec<Candidate>, batch_size: usize, precision: Precision, seed: u64) -> Self {
        let mut recipe = Recipe::brief(1, batch_size, 0.0, precision);
        recipe.seed = seed;
        Self {
            candidates,
            learning_rates: Vec::new(),
            epochs: None,
            temperature: USUAL_TEMPERATURE,
            reads_names: false,
            recipe,
        }
    }

    /// Checks the settings of a stage that may train the encoder, and places it.
    pub fn prepare(self, setup: &mut Setup, settings: &impl Serialize) -> Result<()> {
        let Facts { top_layers, token_limit, .. } = setup.facts;
        require!(top_layers != Some(0), "`freeze.top_layers` is 0, which leaves no layer to train. Raise it");
        require!(
            !(setup.facts.has_pairs && self.candidates.contains(&Candidate::Contrastive)),
            "`contrastive` training is not defined for pairs of texts. Use `probe` or `finetune`"
        );
        self.check()?;
        let about = setup.facts.task.unwrap_or_default().about();
        require!(
            about.is_exclusive || !self.candidates.contains(&Candidate::Contrastive),
            "`contrastive` is not defined for {}, since it pulls the texts of one class together. Use `probe` or `finetune`",
            about.title
        );
        setup.preview = Some(Preview::Training { recipe: self.recipe, top_layers });
        self.recipe.place(setup)?;
        setup.originate(Ancestor::Models, &(settings, top_layers, token_limit))
    }

    fn check(&self) -> Result<()> {
        require!(self.temperature > 0.0, "`temperature` must be above 0");
        require!(
            self.recipe.batch_size >= 8 || !self.candidates.contains(&Candidate::Contrastive),
            "`batch_size` must be at least 8, so that a batch holds several texts of several classes to contrast"
        );
        for &rate in self.learning_rates.iter().chain(&[0.0]) {
            Recipe::brief(self.epochs.unwrap_or(1), self.recipe.batch_size, rate, Precision::F32)
                .hyperparameters(0)?;
        }
        Ok(())
    }

    pub fn method(&self, candidate: Candidate, learning_rate: f64, rounds: Vec<usize>) -> Method {
        let mut recipe = self.recipe;
        recipe.learning_rate = learning_rate;
        Method {
            candidate,
            recipe,
            rounds,
            temperature: self.temperature,
            c: None,
            reads_names: self.reads_names,
            scaling: None,
            threshold_weights: None,
        }
    }

    /// Each candidate's first round.
    fn first_rounds(&self, learner: &Learner, epochs: usize) -> Vec<Method> {
        let usual = rate_for(learner.config.width, if learner.frozen.is_some() { 5e-4 } else { 1e-4 });
        let rates = if self.learning_rates.is_empty() { &[usual][..] } else { &self.learning_rates };
        // On pairs the probe stops no one, so a single rate has no rival in the first round.
        let is_alone = rates.len() == 1 && (self.candidates.len() == 1 || learner.has_pairs());
        let first = if is_alone { epochs } else { epochs.div_ceil(3) };
        let methods = |&candidate: &Candidate| match candidate {
            Candidate::Probe => vec![self.method(candidate, 0.0, Vec::new())],
            _ => rates.iter().map(|&rate| self.method(candidate, rate, vec![first])).collect(),
        };
        self.candidates.iter().flat_map(methods).collect()
    }

    /// Writes the winner into the task's folder, and gives how each candidate did.
    pub fn run(&self, task: &Task) -> Result<Vec<CandidateRow>> {
        let (fold, member) = (task.fold()?, task.member()?);
        let split = task.one::<Fold>()?;
        let seed = self.recipe.seed().at("fold", fold.0).at("member", member);
        let learner = Learner::new(task, &split, self.reads_names, seed)?;
        let heats = Heats::new(&learner, seed.named("heats"));
        let epochs = self.epochs.unwrap_or(usual_epochs(
            learner.train.len(),
            split.classes.len(),
            self.recipe.batch_size,
            learner.has_pairs(),
        ));
        let methods = self.first_rounds(&learner, epochs);
        if heats.all.is_empty() {
            task.note("No text could be held out to choose by, so the first candidate is taken, with its usual settings.");
            return write_untried(&learner, methods[0].clone(), task).map(|()| Vec::new());
        }

        let mut entries = Vec::new();
        for method in methods {
            entries.push(advance(&learner, &heats, method, vec![Parameters::new(); heats.all.len()])?);
        }
        let by_loss = |a: &&Entry, b: &&Entry| a.standing.loss().total_cmp(&b.standing.loss());
        let (probes, trained): (Vec<&Entry>, Vec<&Entry>) =
            entries.iter().partition(|entry| entry.method.rounds.is_empty());
        if let Some(leader) = trained.into_iter().min_by(by_loss)
            && leader.method.rounds[0] < epochs
            && (learner.has_pairs()
                || !probes.iter().any(|probe| leader.standing.is_plainly_behind(&probe.standing)))
        {
            let mut method = leader.method.clone();
            method.rounds.push(epochs - method.rounds[0]);
            entries.push(advance(&learner, &heats, method, leader.trained.clone())?);
        }

        let winner =
            entries.iter().enumerate().min_by(|a, b| by_loss(&a.1, &b.1)).map_or(0, |(place, _)| place);
        let row = |(place, Entry { method, standing, .. }): (usize, &Entry)| CandidateRow {
            fold,
            member,
            candidate: spelled(&method.candidate),
            learning_rate: (!method.rounds.is_empty()).then_some(method.recipe.learning_rate),
            epochs: method.rounds.iter().sum(),
            c: method.c,
            n: standing.losses.len(),
            cross_validated: heats.is_cross_validated,
            accuracy: standing.accuracy,
            log_loss: standing.loss(),
            chosen: place == winner,
        };
        let rows = entries.iter().enumerate().map(row).collect();
        let Entry { mut method, standing, mut trained } = entries.swap_remove(winner);
        drop(entries);
        if heats.is_cross_validated {
            // A probe's C has done what one temperature would, but each label still needs its own line.
            method.scaling = standing.scaling.filter(|_| method.c.is_none() || split.task.has_thresholds());
            method.threshold_weights = standing.threshold_weights;
            trained = vec![learner.train_all(&method)?];
        }
        learner.write(&method, trained.swap_remove(0), task.dir)?;
        Ok(rows)
    }
}

/// Runs the method's last round in each heat, from the result of the round before, and judges it.
fn advance(
    learner: &Learner,
    heats: &Heats,
    mut method: Method,
    mut trained: Vec<Parameters>,
) -> Result<Entry> {
    if let Some(round) = method.rounds.len().checked_sub(1) {
        for (heat, trained) in heats.all.iter().zip(&mut trained) {
            *trained = learner.round(&method, round, std::mem::take(trained), &heat.train, &heat.name)?;
        }
    }
    if method.candidate == Candidate::Finetune {
        return Ok(Entry { standing: heats.judge(learner, &method, &trained)?, method, trained });
    }
    let (c, standing) = heats.best_probe(learner, &method, &trained)?;
    method.c = Some(c);
    Ok(Entry { method, standing, trained })
}

fn write_untried(learner: &Learner, mut method: Method, task: &Task) -> Result<()> {
    let trained = learner.train_all(&method)?;
    if method.candidate != Candidate::Finetune {
        method.c = Some(usual_c(&learner.problem(&method, &trained, &learner.train)?));
    }
    learner.write(&method, trained, task.dir)
}
