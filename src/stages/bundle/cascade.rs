//! Fits a cascade of the bundle and a second step, and measures it against each step alone.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result};

use super::BundleStage;
use super::fitted::Fitted;
use crate::artifacts::tables::{self, AnswerRow, CascadeRow, MetricRow};
use crate::artifacts::{Facts, MetricWriter, Role, StatedAnswers, Targets, TextId};
use crate::deploy::bundle::card::CascadeSummary;
use crate::deploy::bundle::cascade::{CASCADE, StoredCascade};
use crate::engine::Task;
use crate::input::answers::ModelAnswer;
use crate::maths::rule::{Aim, BothAnswers, Cascade, HeldOut, Routed, SecondOpinion};
use crate::maths::stats::{Metric, Outcome, Share, bootstrap, mean_sd};
use crate::report::cascade::Route;
use crate::report::stated::no_class_warning;
use crate::support::error::require;
use crate::support::files;
use crate::support::random::{SEED, Seed};

/// In reviews, where nothing says what either costs.
const USUAL_CALL_COST: f64 = 0.05;
/// The report's plot has a rule at each of these too.
const PLOTTED_TARGETS: [f64; 9] = [0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4];
const RESAMPLES: usize = 2000;

/// One role's texts.
#[derive(Default)]
struct Rows {
    first: Vec<HeldOut>,
    /// As it would stand with no first step.
    second: Vec<HeldOut>,
    both: Vec<BothAnswers>,
}

/// Everything that the three routes are fitted to and measured on.
struct Trial {
    validation: Rows,
    calibration: Rows,
    test: Rows,
    /// Of the calibration rows, and of the test rows.
    steps: [Vec<[HeldOut; 2]>; 2],
    /// In reviews.
    call_cost: f64,
}

impl BundleStage {
    pub(super) fn check_cascade(&self, facts: &Facts) -> Result<()> {
        let Self { call_cost, review_cost, .. } = *self;
        if !facts.states_answers {
            require!(
                call_cost.or(review_cost).is_none(),
                "`call_cost` and `review_cost` are for a cascade. Add a `chat` or `answers` stage as its second step, or remove them"
            );
            return Ok(());
        }
        require!(
            !self.each_class && self.class_targets.is_empty(),
            "a cascade makes one promise, for all classes together. Remove `each_class` and `class_targets`"
        );
        require!(
            !facts.has_final_model,
            "a cascade cannot be measured for a final model, which has no test rows. Remove the `refit` stage"
        );
        require!(
            call_cost.is_none_or(|cost| cost >= 0.0) && review_cost.is_none_or(|cost| cost > 0.0),
            "`review_cost` must be above 0, and `call_cost` at least 0"
        );
        require!(
            call_cost.is_none() || review_cost.is_some(),
            "`call_cost` is weighed against `review_cost`. Give that too, in the same currency"
        );
        require!(
            review_cost.is_none() || call_cost.is_some() || facts.prices_answers,
            "`review_cost` is weighed against the cost of a call. Give `call_cost`, or the `chat` stage's `prices`"
        );
        Ok(())
    }

    /// Writes the table `cascade`, and puts the cascade in the bundle if its second step is a chat model.
    pub(super) fn write_cascade(
        &self,
        task: &Task,
        answers: &StatedAnswers,
        (fitted, dir): (&mut Fitted, &Path),
        metrics: &mut MetricWriter,
    ) -> Result<CascadeSummary> {
        let rows = answers.rows()?;
        let tested = Vec::from_iter(rows.iter().filter(|row| row.role == Role::Test).cloned());
        no_class_warning(&tested)
            .into_iter()
            .for_each(|warning| task.note(format!("In the cascade's second step: {warning}")));
        let [validation, calibration, test] = by_role(fitted, &rows)?;
        if validation.both.is_empty() {
            task.note("A cascade learns from validation rows, and there are none. Set `split.validation`.");
        }
        let opinion = SecondOpinion::fit(&validation.both);
        let steps =
            [&calibration, &test].map(|rows| rows.both.iter().map(|row| opinion.steps(row)).collect());
        let priced = mean_sd(&Vec::from_iter(
            rows.iter().filter(|row| row.role != Role::Test).filter_map(|row| row.cost),
        ))
        .0;
        let call_cost = self
            .review_cost
            .zip(self.call_cost.or(priced))
            .map_or(USUAL_CALL_COST, |(review, call)| call / review);
        let trial = Trial { validation, calibration, test, steps, call_cost };

        let fold = task.fold()?;
        let mut table = Vec::new();
        let mut chosen = None;
        let others = PLOTTED_TARGETS.into_iter().filter(|&target| target != self.target_error);
        for target_error in [self.target_error].into_iter().chain(others) {
            let aim = Targets { target_error, ..self.targets() }
                .aim(fitted.bundle.task(), &fitted.bundle.manifest.classes)?;
            let is_chosen = target_error == self.target_error;
            let (cascade, routes) = trial.routes(&aim);
            for (route, routed) in Route::ALL.into_iter().zip(&routes) {
                let outcomes = Vec::from_iter(
                    routed
                        .iter()
                        .filter_map(|text| text.decided)
                        .map(|row| Outcome { group: row.group, loss: row.loss }),
                );
                let errors = Share::of(&outcomes).map(Share::complement);
                let (error_low, error_high) = errors.map(|errors| errors.interval()).unzip();
                let mean =
                    |of: &dyn Fn(&Routed) -> f64| routed.iter().map(of).sum::<f64>() / routed.len() as f64;
                let review = self.review_cost.unwrap_or(1.0);
                let saving = is_chosen.then(|| trial.saving(&routes[0], routed)).flatten();
                let (saving_low, saving_high) =
                    saving.map(|(low, high)| (low * review, high * review)).unzip();
                table.push(CascadeRow {
                    fold,
                    route: route.name().into(),
                    target_error,
                    is_chosen,
                    n: routed.len(),
                    decided: outcomes.len() as f64 / routed.len() as f64,
                    calls: mean(&|text| text.is_asked.into()),
                    error: errors.map(|errors| errors.value()),
                    error_low,
                    error_high,
                    cost: review * mean(&|text| text.cost(call_cost)),
                    call_cost: review * call_cost,
                    review_cost: self.review_cost,
                    saving_low,
                    saving_high,
                });
            }
            chosen = chosen.or(cascade.filter(|_| is_chosen));
        }
        tables::write(task.dir, table.clone())?;
        let own = Route::Cascade.chosen_row(&table).context("the cascade has no row")?;
        let error = |figure: Option<f64>| figure.ok_or("no text was decided");
        let figures = [
            (Metric::Decided, Ok(own.decided)),
            (Metric::Calls, Ok(own.calls)),
            (Metric::DecidedError, error(own.error)),
            (Metric::DecidedErrorLow, error(own.error_low)),
            (Metric::DecidedErrorHigh, error(own.error_high)),
        ];
        metrics.add(&MetricRow::blank("cascade", Some(fold)), figures)?;

        let mut held = None;
        if let Some((thresholds, path)) = chosen.zip(answers.chat_model()) {
            let stored = StoredCascade { model: files::read_json(&path)?, opinion, thresholds };
            files::write(&dir.join(CASCADE), serde_json::to_vec(&stored)?)?;
            fitted.bundle.manifest.files.insert(CASCADE.into(), files::hash(&dir.join(CASCADE))?);
            fitted.bundle.manifest.write(dir)?;
            held = Some(stored.model.question.model().into());
        }
        Ok(CascadeSummary { rows: table, held })
    }
}

/// The validation, calibration and test rows.
fn by_role(fitted: &Fitted, answers: &[AnswerRow]) -> Result<[Rows; 3]> {
    let answers: HashMap<TextId, &AnswerRow> = answers.iter().map(|row| (row.id, row)).collect();
    let mut roles: BTreeMap<Role, Rows> = BTreeMap::new();
    for judged in &fitted.texts.rows {
        let answer = *answers.get(&judged.id).context("the second step lacks a held-out text")?;
        let (first, loss) = (judged.held_out(), f64::from(!answer.correct));
        let (predicted, uncertainty) =
            answer.class_index.map_or((0, f64::INFINITY), |class| (class, 1.0 - answer.chance));
        let rows = roles.entry(judged.role).or_default();
        rows.first.push(first);
        rows.second.push(HeldOut { predicted, uncertainty, loss, ..first });
        let second = ModelAnswer::from(answer).stated();
        rows.both.push(BothAnswers {
            first,
            first_probability: judged.judgement.probability,
            second,
            second_loss: loss,
        });
    }
    Ok([Role::Validation, Role::Calibration, Role::Test].map(|role| roles.remove(&role).unwrap_or_default()))
}

impl Trial {
    /// The cascade, and what becomes of the test texts on each of [`Route::ALL`]. With no cascade, the first step stands for it.
    fn routes<'a>(&'a self, aim: &Aim) -> (Option<Cascade>, [Vec<Routed<'a>>; 3]) {
        let alone =
            |of: fn(&Rows) -> &Vec<HeldOut>, is_asked: bool| {
                let thresholds = aim.fit(of(&self.validation), of(&self.calibration)).thresholds;
                Vec::from_iter(of(&self.test).iter().map(|row| Routed {
                    is_asked,
                    decided: Some(row).filter(|row| row.is_decided(&thresholds)),
                }))
            };
        let first = alone(|rows| &rows.first, false);
        let [calibration, test] = &self.steps;
        let cascade = aim.fit_cascade(&self.validation.first, calibration, self.call_cost);
        let both = cascade
            .as_ref()
            .map_or(first.clone(), |cascade| test.iter().map(|steps| cascade.route(steps)).collect());
        (cascade, [first, alone(|rows| &rows.second, true), both])
    }

    /// A 95% interval of what a text costs less on the second route, in reviews. Groups are resampled whole.
    fn saving(&self, before: &[Routed], after: &[Routed]) -> Option<(f64, f64)> {
        let mut groups: BTreeMap<usize, (f64, f64)> = BTreeMap::new();
        for ((row, before), after) in self.test.first.iter().zip(before).zip(after) {
            let (saved, texts) = groups.entry(row.group).or_default();
            *saved += before.cost(self.call_cost) - after.cost(self.call_cost);
            *texts += 1.0;
        }
        let groups = Vec::from_iter(groups.into_values());
        let mean = |drawn: &[usize]| {
            let sum = |of: fn(&(f64, f64)) -> f64| drawn.iter().map(|&group| of(&groups[group])).sum::<f64>();
            Ok(sum(|group| group.0) / sum(|group| group.1))
        };
        bootstrap(groups.len(), RESAMPLES, Seed::new(SEED), mean)
            .filter(|_| groups.len() > 1)
            .map(|resampled| resampled.interval(0.05))
    }
}
