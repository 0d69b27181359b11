//! The winner of a sweep over models, as the validation rows choose it.

use super::{Grid, line, percent};
use super::{figure, p_value};
use crate::artifacts::FoldId;
use crate::maths::stats::{ClassCounts, LEVEL, Labels, mcnemar};

#[derive(Clone, Copy, PartialEq)]
pub enum Criterion {
    Accuracy,
    /// Where rare classes count as much as common ones, which accuracy would defeat.
    MacroF1,
}

/// One model's answers on the same rows as its rivals'.
#[derive(Default)]
pub struct Answers {
    pub classes: usize,
    /// Each text's labels and answer.
    pub texts: Vec<(Labels, Labels)>,
    /// The sum of the log losses.
    pub loss: f64,
}

impl Answers {
    pub fn right(&self) -> usize {
        self.texts.iter().filter(|(label, predicted)| label == predicted).count()
    }

    fn figure(&self, criterion: Criterion) -> f64 {
        if criterion == Criterion::Accuracy {
            return self.right() as f64 / self.texts.len() as f64;
        }
        let counts =
            ClassCounts::of(self.classes, self.texts.iter().map(|(labels, answer)| (labels, answer)));
        let present = counts.iter().filter(|class| class.actual > 0);
        let scores =
            present.clone().map(|class| 2.0 * class.hits as f64 / (class.actual + class.predicted) as f64);
        scores.sum::<f64>() / present.count() as f64
    }
}

/// The best by the criterion. The least loss breaks a tie, and then the order.
pub fn best(rivals: &[Answers], criterion: Criterion, except: Option<usize>) -> usize {
    let order = |&a: &usize, &b: &usize| {
        let by_figure = rivals[b].figure(criterion).total_cmp(&rivals[a].figure(criterion));
        by_figure.then(rivals[a].loss.total_cmp(&rivals[b].loss))
    };
    (0..rivals.len()).filter(|&rival| Some(rival) != except).min_by(order).unwrap_or(0)
}

pub struct Sweep {
    /// Each model's settings, such as `learning_rate=0.0003`.
    pub names: Vec<String>,
    pub fold: FoldId,
    pub validation: Vec<Answers>,
    pub criterion: Criterion,
    /// The model that this page or bundle is of.
    pub own: usize,
    /// With several folds: the test accuracy if each takes the winner of its own validation rows.
    pub nested_accuracy: Option<f64>,
}

/// A model's test accuracy beside the winner's, text by text.
pub struct AgainstWinner {
    pub accuracy: f64,
    pub difference: f64,
    /// Corrected for every pair of models, since the winner may have been chosen on another fold's test texts.
    pub p_value: Option<f64>,
}

impl Sweep {
    pub fn winner(&self) -> usize {
        best(&self.validation, self.criterion, None)
    }

    pub fn is_won(&self) -> bool {
        self.own == self.winner()
    }

    fn criterion_name(&self) -> &'static str {
        if self.criterion == Criterion::Accuracy { "accuracy" } else { "macro F1" }
    }

    /// Who won, and whether by more than chance.
    pub fn outcome(&self) -> String {
        let winner = self.winner();
        let name = &self.names[winner];
        let first = &self.validation[winner];
        if first.texts.is_empty() {
            return format!(
                "The sweep has no validation predictions to choose by, so the first, `{name}`, is taken. Set \
                 `split.validation`, and keep `validation` in `infer.roles`."
            );
        }
        let runner_up = best(&self.validation, self.criterion, Some(winner));
        let second = &self.validation[runner_up];
        let only_right = |one: &Answers, other: &Answers| {
            one.texts
                .iter()
                .zip(&other.texts)
                .filter(|(own, theirs)| own.0 == own.1 && theirs.0 != theirs.1)
                .count()
        };
        let is_close = mcnemar(only_right(first, second), only_right(second, first)) >= LEVEL;
        format!(
            "Of {} models, `{name}` won on the {} validation texts of fold {}: {} {} against {} for `{}`.{}",
            self.names.len(),
            first.texts.len(),
            self.fold,
            self.criterion_name(),
            percent(Some(first.figure(self.criterion))),
            percent(Some(second.figure(self.criterion))),
            self.names[runner_up],
            if is_close { " Their accuracies differ by no more than chance." } else { "" }
        )
    }

    /// What a page says besides the outcome.
    pub fn remarks(&self) -> Vec<String> {
        let place =
            if self.is_won() { "the one that the sweep chose" } else { "which the sweep did not choose" };
        let nested = self.nested_accuracy.map(|accuracy| {
            format!(
                "Those validation texts are test texts in other folds. If each fold takes its own winner, so that no \
                 test text has a say, the test accuracy is {}.",
                percent(Some(accuracy))
            )
        });
        [format!("This is the model with `{}`, {place}.", self.names[self.own])]
            .into_iter()
            .chain(nested)
            .collect()
    }

    /// Each model against the winner, on the same test texts.
    pub fn paired_table(&self, tested: &[AgainstWinner]) -> Grid {
        let row = |(index, (name, own)): (usize, (&String, &AgainstWinner))| {
            let reading = match own.p_value {
                _ if index == self.winner() => "the chosen one",
                Some(p) if p < LEVEL => {
                    if own.difference > 0.0 {
                        "better"
                    } else {
                        "worse"
                    }
                }
                _ => "no difference is shown",
            };
            line(
                name,
                [
                    percent(Some(own.accuracy)),
                    figure(Some(own.difference)),
                    p_value(own.p_value),
                    reading.into(),
                ],
            )
        };
        let caption = "The sweep's models on the same test texts, with p corrected for their number";
        Grid::new(
            "sweep_paired",
            caption,
            ["model", "Accuracy", "Less the chosen one's", "p", "Reading"],
            self.names.iter().zip(tested).enumerate().map(row),
        )
    }

    pub fn table(&self) -> Grid {
        let winner = self.winner();
        let row = |(index, (name, answers)): (usize, (&String, &Answers))| {
            let loss = format!("{:.3}", answers.loss / answers.texts.len() as f64);
            let mark = if index == winner { "yes" } else { "no" };
            line(name, [percent(Some(answers.figure(self.criterion))), loss, mark.into()])
        };
        let rivals = self.names.iter().zip(&self.validation).filter(|(_, answers)| !answers.texts.is_empty());
        let caption =
            format!("The sweep, on the validation texts of fold {}. The log loss breaks a tie.", self.fold);
        Grid::new(
            "sweep",
            caption,
            ["model", self.criterion_name(), "log loss", "chosen"],
            rivals.enumerate().map(row),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn macro_f1_prefers_the_model_that_finds_a_rare_class_and_the_loss_breaks_ties() {
        let answers = |counts: &[((usize, usize), usize)], loss| Answers {
            classes: 2,
            texts: counts
                .iter()
                .flat_map(|&((label, predicted), times)| {
                    vec![(Labels::one(label), Labels::one(predicted)); times]
                })
                .collect(),
            loss,
        };
        let ignoring = [((0, 0), 95), ((1, 0), 5)];
        let finding = [((0, 0), 89), ((0, 1), 6), ((1, 1), 5)];
        let rivals = [answers(&ignoring, 20.0), answers(&finding, 30.0), answers(&ignoring, 19.0)];
        assert_eq!(best(&rivals, Criterion::Accuracy, None), 2);
        assert_eq!(best(&rivals, Criterion::MacroF1, None), 1);
    }
}
