//! Fits the decision rule on a model's held-out answers, and measures it on the test rows.

use anyhow::Result;

use crate::artifacts::tables::{RuleRow, ThresholdRow};
use crate::artifacts::{FoldId, Role, Targets, Unit};
use crate::maths::rule::{Aim, HeldOut, Rule, Shortfall};
use crate::maths::stats::{Metric, MetricValue, Outcome, Share};
use crate::maths::task::TaskType;
use crate::report::percent;

/// Nobody is told to label more calibration texts than this.
const MOST_TEXTS_TO_ASK_FOR: f64 = 100_000.0;

/// A model's answers on the texts that it never trained on, by role.
#[derive(Default)]
pub struct Answers {
    pub validation: Vec<HeldOut>,
    pub calibration: Vec<HeldOut>,
    pub test: Vec<HeldOut>,
}

impl Answers {
    pub fn of(rows: impl IntoIterator<Item = (Role, HeldOut)>) -> Self {
        let mut answers = Self::default();
        for (role, row) in rows {
            match role {
                Role::Validation => answers.validation.push(row),
                Role::Calibration => answers.calibration.push(row),
                Role::Test => answers.test.push(row),
                Role::Train | Role::Ood => {}
            }
        }
        answers
    }
}

/// What a study asks of its rule.
pub struct Request<'a> {
    pub fold: Option<FoldId>,
    pub task: TaskType,
    pub classes: &'a [String],
    aim: Aim,
    /// The stage that has the targets among its settings.
    stage: &'static str,
    /// Whether a split gives the calibration rows, and not the user's own tables.
    has_split: bool,
}

pub struct FittedRule {
    pub unit: Unit,
    pub rule: Rule,
    calibration: Vec<HeldOut>,
}

impl<'a> Request<'a> {
    pub fn new(
        fold: Option<FoldId>,
        (task, classes): (TaskType, &'a [String]),
        (stage, targets): (&'static str, &Targets),
        has_split: bool,
    ) -> Result<Self> {
        Ok(Self { fold, task, classes, aim: targets.aim(task, classes)?, stage, has_split })
    }

    pub fn fit(&self, unit: Unit, answers: &Answers) -> FittedRule {
        let rule = self.aim.fit(&answers.validation, &answers.calibration);
        FittedRule { unit, rule, calibration: answers.calibration.clone() }
    }

    pub fn thresholds(&self, fitted: &FittedRule) -> Vec<ThresholdRow> {
        let row = |(class, &threshold): (&String, &Option<f64>)| ThresholdRow {
            fold: self.fold,
            unit: fitted.unit.name().into(),
            class: class.clone(),
            threshold,
        };
        self.classes.iter().zip(&fitted.rule.thresholds).map(row).collect()
    }

    /// A row for all classes together, and then one for each class that has a promise of its own. The test rows are
    /// decided by `thresholds`, which are the rule's own unless another model gave the answers.
    pub fn measure(&self, fitted: &FittedRule, test: &[HeldOut], thresholds: &[Option<f64>]) -> Vec<RuleRow> {
        let row = |class: Option<usize>, target_error: f64| {
            let is_covered = |row: &&HeldOut| class.is_none_or(|class| row.predicted == class);
            let n = test.iter().filter(is_covered).count();
            let decided = test.iter().filter(is_covered).filter(|row| row.is_decided(thresholds));
            let outcomes = Vec::from_iter(decided.map(|row| Outcome { group: row.group, loss: row.loss }));
            let errors = Share::of(&outcomes).map(Share::complement);
            let (error_low, error_high) = errors.map(|errors| errors.interval()).unzip();
            RuleRow {
                fold: self.fold,
                unit: fitted.unit.name().into(),
                class: class.map(|class| self.classes[class].clone()),
                target_error,
                confidence: self.aim.confidence,
                calibration_n: fitted.calibration.iter().filter(is_covered).count(),
                n,
                decided: (n > 0).then(|| outcomes.len() as f64 / n as f64),
                error: errors.map(|errors| errors.value()),
                error_low,
                error_high,
                missed: error_low.is_some_and(|low| low > target_error),
                reason: self.reason(fitted, test, class, target_error),
                drift: None,
                estimate: false,
                task_type: Some(self.task),
            }
        };
        let promised = self.aim.class_targets.iter().enumerate();
        let of_classes = promised.filter_map(|(class, target)| Some(row(Some(class), (*target)?)));
        [row(None, self.aim.target)].into_iter().chain(of_classes).collect()
    }

    /// Why a promise could not be made, and what would change that.
    fn reason(
        &self,
        fitted: &FittedRule,
        test: &[HeldOut],
        class: Option<usize>,
        target: f64,
    ) -> Option<String> {
        let Rule { thresholds, shortfalls } = &fitted.rule;
        let unit = fitted.unit.name();
        let more_rows = if self.has_split { "raise `split.calibration`, or add rows" } else { "add rows" };
        if fitted.calibration.is_empty() && !shortfalls.is_empty() {
            let needed = match self.aim.texts_needed(test) {
                (_, Some(likely)) => format!("about {} more labelled {unit}", likely.next_multiple_of(10)),
                (fewest, None) => {
                    format!("at least {fewest} more labelled {unit}, and likely a better model")
                }
            };
            let how = if self.has_split {
                "Set them aside with `split.calibration`"
            } else {
                "Give them the role `calibration`"
            };
            return Some(format!(
                "There are no calibration {unit} to set a threshold on. Going by the test {unit}, a promise of {} needs \
                 {needed}. {how}.",
                percent(Some(self.aim.target))
            ));
        }
        let decides_nothing = thresholds.iter().all(Option::is_none);
        let Some(&(_, Shortfall { texts, times_needed, reachable })) =
            shortfalls.iter().find(|(own, _)| *own == class)
        else {
            return (class.is_none() && decides_nothing).then(|| {
                format!("No class can be promised its own target. Each class's row of `rules` says why; {more_rows}.")
            });
        };
        let whose = match class {
            Some(_) => " that are given this class",
            None if self.aim.class_targets.iter().any(Option::is_some) => {
                " of the classes with no target of their own"
            }
            None => "",
        };
        let [target, confidence] = [target, self.aim.confidence].map(Some).map(percent);
        let cause = format!(
            "The {texts} calibration {unit}{whose} cannot show an error rate within {target} with a confidence of \
             {confidence}."
        );
        let by_rows = match times_needed {
            // With no more texts than these, a pass was likely, so these were unlucky.
            Some(times) if times * texts as f64 <= MOST_TEXTS_TO_ASK_FOR => {
                format!("About {:.1} times as many should do, so {more_rows}.", times.max(1.5))
            }
            Some(_) => {
                "Even the surest seem to be wrong nearly that often, so it takes a better model.".into()
            }
            None if texts == 0 => format!("To get some, {more_rows}."),
            None => {
                "Even the surest seem to be wrong more often than that, so it takes a better model.".into()
            }
        };
        let setting = if class.is_some() { "class_targets" } else { "target_error" };
        let by_target = reachable.map(|reachable| {
            format!(" They could promise {:.0}%, which `{}.{setting}` sets.", 100.0 * reachable, self.stage)
        });
        Some(format!("{cause} {by_rows}{}", by_target.unwrap_or_default()))
    }
}

/// A rule's figures as the `metrics` table has them, for gates and the history.
pub fn figures(row: &RuleRow) -> [(Metric, MetricValue); 4] {
    let of_decided = |figure: Option<f64>| figure.ok_or("no text was decided");
    [
        (Metric::Decided, row.decided.ok_or("there is no test text")),
        (Metric::DecidedError, of_decided(row.error)),
        (Metric::DecidedErrorLow, of_decided(row.error_low)),
        (Metric::DecidedErrorHigh, of_decided(row.error_high)),
    ]
}
