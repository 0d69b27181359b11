//! Every table's columns. They are a public contract: add to them, and never rename or remove.

use super::io::table;
use super::{Cell, Column, Table, Vector};
use crate::artifacts::{Conclusion, FoldId, Role, TextId};
use crate::maths::stats::{Labels, Metric, argmax, unit_ranks};
use crate::maths::task::{Measure, TaskType};
use crate::support::text_or_pair::TextOrPair;

table! {
    /// The cleaned corpus, and any out-of-domain texts. The source's other columns follow these, as text.
    ExampleRow in "tables/" "examples" {
        /// The text's number, from 0.
        id: TextId,
        /// The corpus's name.
        corpus: String,
        /// The text in NFC, with whitespace collapsed. Of a pair, the first.
        text: String,
        /// The class's name, or the names of several labels joined by `|`; null for an out-of-domain text.
        label: Option<String>,
        /// The class's position in every `probs`; null where a text may have several labels.
        label_index: Option<usize>,
        /// Texts of one group always share a role.
        group: usize,
        /// The complex and simple sides of a rewrite share it; null in any other corpus.
        pair: Option<usize>,
        /// The line or row of the source file.
        source_row: usize,
        /// The position of each of its labels in every `probs`; null for an out-of-domain text.
        label_indices: Option<Labels>,
        /// The second text of a pair; null in a corpus of single texts.
        second_text: Option<String>,
    }
}

impl ExampleRow {
    pub fn text_or_pair(&self) -> TextOrPair<'_> {
        TextOrPair::new(&self.text, &self.second_text)
    }

    /// None for an out-of-domain text. A run of an earlier release has only `label_index`.
    pub fn labels(&self) -> Option<Labels> {
        self.label_indices.clone().or(self.label_index.map(Labels::one))
    }

    pub fn set_labels(&mut self, task: TaskType, labels: &Labels, classes: &[String]) {
        self.label = Some(labels.names(classes));
        self.label_index = only_class(task, labels);
        self.label_indices = Some(labels.clone());
    }
}

fn only_class(task: TaskType, labels: &Labels) -> Option<usize> {
    labels.iter().next().filter(|_| task.about().is_exclusive)
}

table! {
    FoldRow in "tables/" "folds" {
        /// The text.
        id: TextId,
        /// The fold, from 0.
        fold: FoldId,
        /// `train`, `validation`, `calibration` or `test`.
        role: Role,
    }
}

table! {
    TokenRow in "" "tokens" {
        id: TextId,
        tokens: Vec<u32>,
    }
}

table! {
    TrainingRow in "tables/" "training" {
        /// The fold.
        fold: FoldId,
        /// The ensemble member, from 0.
        member: usize,
        /// The epoch, from 1.
        epoch: usize,
        /// Mean cross-entropy over the epoch's steps, with dropout on.
        train_loss: f64,
        /// Mean cross-entropy on the validation rows; null if there are none.
        validation_loss: Option<f64>,
        /// Whether it has the least validation loss, and so is the one that is kept unless `keep_epochs` keeps all.
        best: bool,
    }
}

table! {
    PredictionRow in "tables/" "predictions" {
        /// The text.
        id: TextId,
        /// The fold.
        fold: FoldId,
        /// The text's role in the fold, or `ood`.
        role: Role,
        /// The ensemble member. Member 0 is also the single model.
        member: usize,
        /// Each class's probability, without dropout, in the order of `examples.label_index`.
        probs: Vec<f64>,
        /// The answer: the likeliest class, or every label of at least 0.5, joined by `|`. Any `weighted_probs` give it.
        predicted: String,
        /// Whether that is the label, or all the labels and no other; null for an out-of-domain text.
        correct: Option<bool>,
        /// The label's position in `probs`; null for an out-of-domain text, and where a text may have several labels.
        true_index: Option<usize>,
        /// `probs` with each class's odds multiplied by its class weight, or moved so that each label's threshold lies at 0.5; null with neither.
        weighted_probs: Option<Vec<f64>>,
        /// The position of each of the text's labels in `probs`; null for an out-of-domain text.
        true_indices: Option<Labels>,
        /// How wrong the answer is, from 0 to 1. With several labels, the share of wrong ones among those that the text has or is given.
        loss: Option<f64>,
        /// `one_class` or `several_labels`.
        task_type: Option<TaskType>,
        /// For a model that states answers, the position of `predicted`, or none if that is no class. `probs` are then learnt, and another class may be likelier. Null for other models.
        stated_indices: Option<Labels>,
    }
}

/// What a model gave for a text, and the text's labels if it has any.
pub struct Predicted<'a> {
    pub task: TaskType,
    pub classes: &'a [String],
    pub probs: Vec<f64>,
    pub weighted_probs: Option<Vec<f64>>,
    pub labels: Option<Labels>,
}

impl PredictionRow {
    pub fn new(id: TextId, fold: FoldId, role: Role, member: usize, predicted: Predicted) -> Self {
        Self::answering(id, fold, role, member, predicted, None)
    }

    /// The answer is `stated`, or else the one that the probabilities give.
    pub fn answering(
        id: TextId,
        fold: FoldId,
        role: Role,
        member: usize,
        predicted: Predicted,
        stated: Option<Labels>,
    ) -> Self {
        let Predicted { task, classes, probs, weighted_probs, labels } = predicted;
        let answer = stated.clone().unwrap_or_else(|| task.answer(weighted_probs.as_ref().unwrap_or(&probs)));
        let loss = labels.as_ref().map(|labels| task.loss(labels, &answer));
        Self {
            id,
            fold,
            role,
            member,
            probs,
            predicted: answer.names(classes),
            correct: loss.map(|loss| loss == 0.0),
            true_index: labels.as_ref().and_then(|labels| only_class(task, labels)),
            weighted_probs,
            true_indices: labels,
            loss,
            task_type: Some(task),
            stated_indices: stated,
        }
    }

    /// A run of an earlier release names none.
    pub fn task(&self) -> TaskType {
        self.task_type.unwrap_or_default()
    }

    /// What gives the answer, and so what the uncertainty scores read.
    pub fn answer_probs(&self) -> &Vec<f64> {
        self.weighted_probs.as_ref().unwrap_or(&self.probs)
    }

    /// The positions of `predicted`.
    pub fn answer(&self) -> Labels {
        self.stated_indices.clone().unwrap_or_else(|| self.task().answer(self.answer_probs()))
    }

    /// The class whose threshold applies to the answer, and its expected loss. None for an answer that is no class.
    pub fn class_and_doubt(&self) -> Option<(usize, f64)> {
        let probs = self.answer_probs();
        match &self.stated_indices {
            Some(stated) => stated.iter().next().map(|class| (class, 1.0 - probs[class])),
            None => Some((argmax(probs), self.task().doubt(Measure::ExpectedLoss, probs, probs))),
        }
    }

    /// The probability of the model's own answer.
    pub fn confidence(&self) -> f64 {
        if self.stated_indices == Some(Labels::default()) {
            return 0.0;
        }
        self.task().chance_of(&self.probs, &self.answer())
    }
}

table! {
    SampleRow in "tables/" "samples" {
        /// The text.
        id: TextId,
        /// The fold.
        fold: FoldId,
        /// The text's role in the fold, or `ood`.
        role: Role,
        /// The ensemble member that was sampled.
        member: usize,
        /// Where dropout was on: `all` or `head`; null in a user's own tables.
        sites: Option<String>,
        /// The dropout rate; null if a user's own table does not say.
        rate: Option<f64>,
        /// The Monte Carlo pass, from 0.
        pass: usize,
        /// Each class's probability in this pass, not corrected for any class weights.
        probs: Vec<f64>,
    }
}

table! {
    LatentRow in "tables/" "latents" {
        /// The text.
        id: TextId,
        /// The fold.
        fold: FoldId,
        /// The text's role in the fold, or `ood`.
        role: Role,
        /// The ensemble member.
        member: usize,
        /// The layer, from 0 (the embeddings); null for a user's own ONNX graph or table.
        layer: Option<usize>,
        /// `cls`, `mean` or `pooler`; null in a user's own tables.
        pooling: Option<String>,
        /// The latent vector, from a pass without dropout.
        latent: Vector,
    }
}

table! {
    ScoreRow in "tables/" "scores" {
        /// The text.
        id: TextId,
        /// The fold.
        fold: FoldId,
        /// The text's role in the fold, or `ood`.
        role: Role,
        /// The uncertainty method.
        method: String,
        /// A label that tells this configuration from the method's others.
        config: String,
        /// The dropout rate, for `mcd`.
        rate: Option<f64>,
        /// Passes for `mcd`, members for `deb`.
        n: Option<usize>,
        /// How the passes or members were reduced to one number.
        reduction: Option<String>,
        /// Higher means less sure.
        score: f64,
        /// Whether the prediction that the score is judged against is right; null for an out-of-domain text.
        correct: Option<bool>,
        /// That prediction's loss, as in `predictions`.
        loss: Option<f64>,
    }
}

table! {
    /// One configuration's scores on one fold's test texts, in the order of their ids.
    SeriesRow in "" "series" {
        method: String,
        config: String,
        fold: FoldId,
        groups: Vec<u32>,
        scores: Vec<f64>,
        losses: Vec<f64>,
    }
}

impl SeriesRow {
    /// Whether each answer has any fault.
    pub fn wrong(&self) -> Vec<bool> {
        self.losses.iter().map(|&loss| loss > 0.0).collect()
    }

    /// The scores and losses of several folds. Each fold's model has its own scale, so its scores become ranks.
    pub fn pooled<'a>(folds: impl Iterator<Item = &'a Self>) -> (Vec<f64>, Vec<f64>) {
        folds.flat_map(|fold| unit_ranks(&fold.scores).into_iter().zip(fold.losses.iter().copied())).unzip()
    }
}

table! {
    MetricRow in "tables/" "metrics" {
        /// The fold; null for the folds pooled.
        fold: Option<FoldId>,
        /// An uncertainty method, `classifier` (member 0), `ensemble`, `calibrated`, `conformal`, `bundle`, `student`, `drift`, or a baseline: `length`, `sentence_count`.
        method: String,
        /// As in `scores`; `default` for the classifiers and baselines.
        config: String,
        /// As in `scores`.
        rate: Option<f64>,
        /// As in `scores`.
        n: Option<usize>,
        /// As in `scores`.
        reduction: Option<String>,
        /// The out-of-domain corpus, for the metrics named `ood_…`.
        corpus: Option<String>,
        /// The metric's name. All but `temperature`, `threshold` and those of `drift` are measured on test rows.
        metric: Metric,
        /// Null where the metric is undefined.
        value: Option<f64>,
        /// Why the value is null.
        reason: Option<String>,
    }
}

impl MetricRow {
    /// A row with no figure yet, for a method that has one configuration.
    pub fn blank(method: &str, fold: Option<FoldId>) -> Self {
        let method = method.into();
        let config = "default".into();
        let metric = Metric::UNNAMED;
        let rate = None;
        let n = None;
        let reduction = None;
        let corpus = None;
        Self { fold, method, config, rate, n, reduction, corpus, metric, value: None, reason: None }
    }
}

table! {
    ChoiceRow in "tables/" "choices" {
        /// The fold.
        fold: FoldId,
        /// `chosen`, `hybrid` or `free`.
        method: String,
        /// The score that did best on the fold's validation rows.
        chosen_method: String,
        /// Its configuration.
        chosen_config: String,
        /// Its share of the mix with the free baseline; 1 for `chosen` and `free`.
        weight: f64,
        /// The AUROC that it was picked for. As the best of several, it is optimistic.
        validation_auroc: f64,
    }
}

table! {
    PredictionSetRow in "tables/" "prediction_sets" {
        /// A test text.
        id: TextId,
        /// The fold.
        fold: FoldId,
        /// The single model's probabilities, after temperature scaling if the fold has a temperature.
        probs: Vec<f64>,
        /// For each class, whether it is in the conformal set.
        in_set: Vec<bool>,
        /// The classes in the set. Any number but 1 is an abstention.
        size: usize,
        /// Whether the label is in the set.
        covered: bool,
    }
}

table! {
    ReliabilityRow in "tables/" "reliability" {
        /// `classifier`, or `calibrated` after temperature scaling.
        method: String,
        /// The bin of the top probability, or with several labels of each label's, from 0. Empty bins have no row.
        bin: usize,
        /// Test texts in the bin, over all folds.
        texts: usize,
        /// Their mean top probability.
        confidence: f64,
        /// The share of them that is predicted right.
        accuracy: f64,
    }
}

table! {
    RiskRow in "tables/" "risk_coverage" {
        /// The uncertainty method, with the configurations picked by AUROC.
        method: String,
        /// The share of test texts that is kept, surest first, from 0.01 to 1.
        coverage: f64,
        /// The error rate among them.
        risk: f64,
    }
}

table! {
    ConfusionRow in "tables/" "confusion" {
        /// The fold; null for the folds pooled.
        fold: Option<FoldId>,
        /// `classifier` (member 0) or `ensemble`.
        method: String,
        /// The true class. With several labels, one that was found or missed, or `(no label)` beside one that was only added.
        label: String,
        /// The predicted class. With several labels, the one found, one given in its place, or `(no label)`.
        predicted: String,
        /// Test texts. With over 1,000 classes, the rows where this is 0 are left out.
        count: usize,
    }
}

table! {
    SelectionRow in "tables/" "selections" {
        /// The metric that the configuration was picked by.
        metric: Metric,
        /// The uncertainty method.
        method: String,
        /// The fold.
        fold: FoldId,
        /// The configuration that stands for the method in this fold.
        config: String,
        /// The metric's value for it in this fold; null where undefined.
        value: Option<f64>,
    }
}

table! {
    ComparisonRow in "tables/" "comparisons" {
        /// `pairs` (all pairs), `verdict` (each against the free baseline: `softmax` with two classes, `free` with more) or `one_pass` (`chosen` and `hybrid` against `mcd` and `deb`).
        family: String,
        /// The metric whose per-fold values are compared.
        metric: Metric,
        /// The first method.
        a: String,
        /// The second method.
        b: String,
        /// The configuration picked for `a`; if the folds differ, all of them, joined by ` | `.
        config_a: String,
        /// The same for `b`.
        config_b: String,
        /// Folds where both values exist and differ.
        n: usize,
        /// The mean of `a` minus `b`.
        difference: Option<f64>,
        /// Wilcoxon's statistic: the smaller sum of signed ranks.
        w: Option<f64>,
        /// Of Wilcoxon's test over the folds, two-sided.
        p_value: Option<f64>,
        /// After Holm's correction over the family and metric.
        p_holm: Option<f64>,
        /// The smallest `p_value` that `n` folds can give.
        p_smallest: Option<f64>,
        /// The rank-biserial correlation.
        effect: Option<f64>,
        /// The low end of a 95% bootstrap interval of `difference`; null in the family `pairs`, and with too few errors.
        low: Option<f64>,
        /// Its high end.
        high: Option<f64>,
        /// The low end of that interval, widened by Bonferroni's correction over the family.
        low_corrected: Option<f64>,
        /// Its high end.
        high_corrected: Option<f64>,
        /// Why a test or an interval is null, or what `a` lacks to be `better`.
        reason: Option<String>,
        /// What the test texts show of `a`: `better`, `worse`, `not_shown` or `too_few_errors`. This column and the rest are null in the family `pairs`.
        conclusion: Option<Conclusion>,
        /// The one-sided p-value behind `better`, corrected for all the scores and configurations tried.
        p_better: Option<f64>,
        /// What the errors are worth as independent ones.
        errors: Option<usize>,
        /// About how many a verdict would take; null if there is one, or if `a` does not lead.
        errors_needed: Option<usize>,
        /// The study's target error rate, at which the next two are measured.
        target_error: Option<f64>,
        /// The largest share of the test texts that `a` decides within that rate, with the threshold set in hindsight.
        decided_a: Option<f64>,
        /// The same for `b`.
        decided_b: Option<f64>,
        /// The p-value behind `worse`, corrected in the same way as `p_better`; null if `a` leads.
        p_worse: Option<f64>,
    }
}

table! {
    TaskRow in "tables/" "tasks" {
        /// The stage's name.
        stage: String,
        /// The stage with its axes, such as `finetune[fold=0,member=1]`.
        task: String,
        /// The artifact's folder in the store; null if the task did not finish.
        key: Option<String>,
        /// `ran`, `cached`, `failed` or `not_run`.
        status: String,
        /// Whether an earlier run's artifact was used.
        cached: bool,
        /// How long the work took when it was done, in this run or the earlier one.
        seconds: Option<f64>,
        /// `cpu` or `cuda`.
        device: String,
    }
}
