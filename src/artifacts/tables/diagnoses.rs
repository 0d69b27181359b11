//! Where a classifier fails, and why it may look better or worse than it is. The columns are a public contract:
//! add to them, and never rename or remove.

use super::io::table;
use super::{Cell, Column, Table};
use crate::artifacts::{FoldId, Role, TextId};
use crate::maths::stats::Metric;

table! {
    ClassRow in "tables/" "classes" {
        /// The class. The figures are the single model's, over the test texts of all folds.
        class: String,
        /// Test texts with this label.
        n: usize,
        /// The share of the texts predicted as this class that have its label.
        precision: Option<f64>,
        /// The share of its texts that are predicted right.
        recall: Option<f64>,
        /// Their harmonic mean.
        f1: Option<f64>,
        /// Test texts predicted as this class.
        predicted: usize,
        /// The low end of a 95% interval of `recall`.
        recall_low: Option<f64>,
        /// Its high end.
        recall_high: Option<f64>,
        /// Why a figure is null, or that the class is too rare to judge.
        reason: Option<String>,
    }
}

table! {
    LabelRow in "tables/" "label_calibration" {
        /// One of several labels that a text may have. The figures are the single model's, over the test texts of all folds.
        class: String,
        /// Test texts with this label.
        n: usize,
        /// Their share of the test texts.
        share: f64,
        /// The mean of the label's calibrated probability, which should be near that share.
        mean_probability: f64,
        /// The least of `predictions.probs` at which the label is given, averaged over the folds.
        threshold: f64,
        /// The label's expected calibration error, as predicted.
        ece: f64,
        /// The same after calibration; null if no validation rows could calibrate.
        calibrated_ece: Option<f64>,
        /// The chance that a text with the label gets a higher probability of it than one without; null if no test text has it.
        auroc: Option<f64>,
        /// The low end of its 95% interval; null with under 30 independent texts that have the label.
        auroc_low: Option<f64>,
        /// Its high end.
        auroc_high: Option<f64>,
    }
}

table! { SliceRow in "tables/" "slices" {
        /// A further column of `examples`, or `length`. In SQL, write `"column"`.
        column: String,
        /// Its value, a month or year of its dates, a range of lengths in characters, or `(empty)`.
        value: String,
        /// Test texts in the slice, over all folds.
        n: usize,
        /// The single model's accuracy on them.
        accuracy: f64,
        /// The low end of its 95% interval.
        low: f64,
        /// The high end.
        high: f64,
        /// Of the test that the other texts are predicted better, after Holm's correction; null if the slice is too small to judge.
        p_holm: Option<f64>,
        /// Whether `p_holm` is below 0.05.
        weak: bool,
        /// The accuracy on all the other test texts.
        rest_accuracy: Option<f64>,
    }
}

table! {
    MistakeRow in "" "mistakes" {
        label: String,
        predicted: String,
        count: usize,
        /// The surest of them.
        examples: Vec<u32>,
    }
}

table! {
    LabelIssueRow in "tables/" "label_issues" {
        /// A text that some model did not train on.
        id: TextId,
        /// 1 is the likeliest to be wrong.
        rank: usize,
        /// Its label in this run.
        label: String,
        /// The likeliest class, which is the label itself far down the ranking.
        suggested: String,
        /// From 0 to 1, higher where the label is likelier wrong. It orders the texts, and is no calibrated probability.
        score: f64,
        /// Whether confident learning takes the label to be wrong, and no correction has settled it.
        flagged: bool,
        /// `test`, or else `validation` or `calibration` for a text that no fold tests.
        role: Role,
    }
}

table! {
    CorrectionRow in "tables/" "corrections" {
        /// A text whose label the review sheet corrects or confirms.
        id: TextId,
        /// The label that the source file gives it.
        source_label: String,
        /// The label in this run.
        label: String,
        /// The line or row of the sheet.
        line: usize,
    }
}

table! {
    ShortcutRow in "tables/" "shortcuts" {
        /// `all` the characters that leak the label, the `invisible` ones, or `one` of them.
        scope: String,
        /// Those that were removed, with spaces between them.
        characters: String,
        /// Test texts that held any.
        texts: usize,
        /// Of those, the ones that the single model got right only with the characters.
        broken: usize,
        /// The ones that it got right only without them.
        fixed: usize,
        /// The change in accuracy over all test texts; below 0 if it falls.
        difference: f64,
        /// The low end of its 95% interval; null if under ten answers change.
        low: Option<f64>,
        /// The high end.
        high: Option<f64>,
        /// Two-sided, and not corrected for the other rows.
        p_value: Option<f64>,
    }
}

table! {
    NearDuplicateRow in "tables/" "near_duplicates" {
        /// A test text that is nearly the same as a training text of its fold.
        id: TextId,
        /// The fold.
        fold: FoldId,
        /// The most alike training text.
        train_id: TextId,
        /// The share of their runs of four characters that both have, from 0 to 1.
        similarity: f64,
        /// Whether the two have one label.
        same_label: bool,
        /// Whether the single model got the test text right.
        correct: bool,
    }
}

table! {
    BaselineRow in "tables/" "baselines" {
        /// `commonest`, `length`, `ngrams`, `probe`, or `column:` and a column's name. For pairs, `first_text` and `second_text` are n-grams on one side alone.
        name: String,
        /// On the test texts of all folds. Each baseline learns from the fold's training rows.
        accuracy: f64,
        /// Its `value` less the single model's on the same texts, so above 0 where the baseline does better.
        difference: f64,
        /// Of the paired test, two-sided.
        p_value: f64,
        /// After Holm's correction over the baselines.
        p_holm: f64,
        /// Whether it is a column that gives the label away: it makes under a third of the errors of `commonest`.
        leaks: bool,
        /// What is compared: `accuracy`, or with several labels `macro_f1`.
        metric: Metric,
        /// Its value of that metric.
        value: f64,
    }
}

table! {
    CandidateRow in "tables/" "candidates" {
        /// The fold.
        fold: FoldId,
        /// The ensemble member.
        member: usize,
        /// `probe`, `contrastive` or `finetune`. One that went on to the second round has a row for each.
        candidate: String,
        /// AdamW's rate; null for the probe.
        learning_rate: Option<f64>,
        /// The epochs that it had trained for.
        epochs: usize,
        /// The inverse penalty of its logistic regression, as scikit-learn's `C`; null for `finetune`.
        c: Option<f64>,
        /// The held-out texts that judged it. None is a test text.
        n: usize,
        /// Whether they are training texts, by cross-validation, and not the validation texts.
        cross_validated: bool,
        /// Its accuracy on them.
        accuracy: f64,
        /// Its mean log loss on them, after temperature scaling. The least wins.
        log_loss: f64,
        /// Whether it won.
        chosen: bool,
    }
}
