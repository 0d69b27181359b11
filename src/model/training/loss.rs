//! A batch's loss and its gradient: against labels, against a teacher, or by contrast within the batch.

use anyhow::Result;

use crate::maths::choice::log_sum_exp;
use crate::maths::stats::Labels;
use crate::maths::task::TaskType;
use crate::model::Window;
use crate::model::cpu::norm::{to_unit_length, unit_length_slope};

/// What a network learns, with an entry for each text of the corpus.
#[derive(Clone, Copy)]
pub enum Objective<'a> {
    /// The cross-entropy of its logits. Without weights, all classes count alike.
    Classes { task: TaskType, labels: &'a [Labels], weights: Option<&'a [f64]> },
    /// To give a teacher's probabilities, once both sides' logits are divided by the temperature.
    Teacher { task: TaskType, logits: &'a [Vec<f32>], temperature: f32 },
    /// To give texts of one class alike embeddings.
    Contrast { labels: &'a [Labels], temperature: f64 },
}

/// The loss of one batch, which has a row of outputs for each window.
pub struct Loss<'a> {
    pub objective: Objective<'a>,
    pub windows: &'a [Window<'a>],
}

impl Loss<'_> {
    /// Whether a row's gradient depends on that row alone.
    pub fn is_by_row(&self) -> bool {
        !matches!(self.objective, Objective::Contrast { .. })
            && self.windows.iter().all(|window| window.start == 0)
    }

    fn ids(&self) -> impl Iterator<Item = usize> {
        self.windows.iter().filter(|window| window.start == 0).map(|window| window.id)
    }

    fn targets<'a>(&self, labels: &'a [Labels], weights: Option<&[f64]>) -> Vec<Target<'a>> {
        let target = |labels: &'a Labels| {
            let weight = weights.map_or(1.0, |weights| labels.iter().map(|class| weights[class]).product());
            Target { labels, weight }
        };
        self.ids().map(|id| target(&labels[id])).collect()
    }

    /// How much the batch counts beside others.
    pub fn weight(&self) -> f64 {
        match self.objective {
            Objective::Classes { labels, weights, .. } => total_weight(&self.targets(labels, weights)),
            _ => self.ids().count() as f64,
        }
    }

    /// The mean loss over the texts, and its gradient at each row. A text's output is the mean of its windows'.
    pub fn of(&self, outputs: &[f32]) -> (f64, Vec<f32>) {
        let width = outputs.len() / self.windows.len();
        let mut means: Vec<Vec<f32>> = Vec::new();
        let mut owners = Vec::new();
        for (window, row) in self.windows.iter().zip(outputs.chunks(width)) {
            means.extend((window.start == 0).then(Vec::new));
            let owner = means.len() - 1;
            window.add_to(&mut means[owner], row);
            owners.push(owner);
        }
        let means = means.concat();
        let (loss, gradient) = match self.objective {
            Objective::Classes { task, labels, weights } => {
                cross_entropy(task, &means, &self.targets(labels, weights))
            }
            Objective::Teacher { task, logits, temperature } => {
                distillation(task, &means, &Vec::from_iter(self.ids().map(|id| &logits[id][..])), temperature)
            }
            Objective::Contrast { labels, temperature } => {
                contrast(means, &Vec::from_iter(self.ids().map(|id| &labels[id])), temperature)
            }
        };
        let of_window = |(window, owner): (&Window, usize)| {
            let share = window.share;
            gradient[owner * width..][..width].iter().map(move |slope| slope * share)
        };
        (loss, self.windows.iter().zip(owners).flat_map(of_window).collect())
    }
}

/// The loss of a batch that is too large to run at once.
pub struct LossInPieces<'a> {
    loss: &'a Loss<'a>,
    outputs: Vec<f32>,
    /// The whole batch's, once every piece has been seen.
    pub value: f64,
}

impl<'a> LossInPieces<'a> {
    /// Where the rows' gradients depend on each other, `all_outputs` is called for a first pass over the batch.
    pub fn new(loss: &'a Loss<'a>, all_outputs: impl FnOnce() -> Result<Vec<f32>>) -> Result<Self> {
        Ok(Self { loss, outputs: if loss.is_by_row() { Vec::new() } else { all_outputs()? }, value: 0.0 })
    }

    /// The gradient of the whole batch's loss at some of its rows, whose outputs these are.
    pub fn gradient(&mut self, rows: &[usize], outputs: &[f32]) -> Vec<f32> {
        let width = outputs.len() / rows.len();
        self.outputs.resize(self.loss.windows.len() * width, 0.0);
        for (row, output) in rows.iter().zip(outputs.chunks(width)) {
            self.outputs[row * width..][..width].copy_from_slice(output);
        }
        let (value, gradient) = self.loss.of(&self.outputs);
        self.value = value;
        rows.iter().flat_map(|row| &gradient[row * width..][..width]).copied().collect()
    }
}

/// A text's labels, and how much its loss counts.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub labels: &'a Labels,
    pub weight: f64,
}

fn total_weight(targets: &[Target]) -> f64 {
    targets.iter().map(|target| target.weight).sum()
}

/// Weights under which every class counts alike, as scikit-learn's `balanced`: texts / (classes × the class's
/// texts). A class with no text keeps the weight 1.
pub fn balanced_weights(labels: impl Iterator<Item = usize>, classes: usize) -> Vec<f64> {
    let mut counts = vec![0.0; classes];
    labels.for_each(|label| counts[label] += 1.0);
    let mean = counts.iter().sum::<f64>() / counts.iter().filter(|&&count| count > 0.0).count() as f64;
    counts.iter().map(|&count| if count > 0.0 { mean / count } else { 1.0 }).collect()
}

/// The weighted mean cross-entropy of rows of logits, and its gradient.
pub fn cross_entropy(task: TaskType, logits: &[f32], targets: &[Target]) -> (f64, Vec<f32>) {
    let total = total_weight(targets);
    let mut loss = 0.0;
    let mut gradient = Vec::with_capacity(logits.len());
    for (row, target) in logits.chunks(logits.len() / targets.len()).zip(targets) {
        let (own, slopes) = task.cross_entropy(row, target.labels);
        loss += own * target.weight;
        gradient.extend(slopes.into_iter().map(|slope| (slope * target.weight / total) as f32));
    }
    (loss / total, gradient)
}

/// The mean Kullback-Leibler divergence from the teacher, times the temperature's square (Hinton et al., 2015).
fn distillation(task: TaskType, logits: &[f32], teacher: &[&[f32]], temperature: f32) -> (f64, Vec<f32>) {
    let softened =
        |logits: &[f32]| task.probabilities(&Vec::from_iter(logits.iter().map(|logit| logit / temperature)));
    let scale = f64::from(temperature) / teacher.len() as f64;
    let mut divergence = 0.0;
    let mut gradient = Vec::new();
    for (own, theirs) in logits.chunks(logits.len() / teacher.len()).zip(teacher) {
        let (own, theirs) = (softened(own), softened(theirs));
        for (own, theirs) in task.questions(&own).concat().into_iter().zip(task.questions(&theirs).concat()) {
            divergence +=
                if theirs > 0.0 { theirs * (theirs / own.max(f64::MIN_POSITIVE)).ln() } else { 0.0 };
        }
        gradient.extend(own.iter().zip(theirs).map(|(own, theirs)| (scale * (own - theirs)) as f32));
    }
    (divergence * scale * f64::from(temperature), gradient)
}

/// The supervised contrastive loss on cosines (Khosla et al., 2020). Each text that has others of its class in the
/// batch is to pick those out from the rest.
fn contrast(mut embeddings: Vec<f32>, labels: &[&Labels], temperature: f64) -> (f64, Vec<f32>) {
    let width = embeddings.len() / labels.len();
    let scales = to_unit_length(&mut embeddings, width);
    let row = |text: usize| &embeddings[text * width..][..width];
    let others = |text: usize| (0..labels.len()).filter(move |&other| other != text);
    let partners = |text: usize| others(text).filter(|&other| labels[other] == labels[text]).count() as f64;
    let anchors = Vec::from_iter((0..labels.len()).filter(|&text| partners(text) > 0.0));
    let count = anchors.len() as f64;
    let mut loss = 0.0;
    let mut gradient = vec![0.0; embeddings.len()];
    for anchor in anchors {
        let cosine = |other| f64::from(row(anchor).iter().zip(row(other)).map(|(a, b)| a * b).sum::<f32>());
        let scores = Vec::from_iter(others(anchor).map(|other| cosine(other) / temperature));
        let (total, partners) = (log_sum_exp(&scores), partners(anchor));
        for (other, score) in others(anchor).zip(scores) {
            let wanted = f64::from(labels[other] == labels[anchor]) / partners;
            loss += wanted * (total - score) / count;
            let slope = (((score - total).exp() - wanted) / temperature / count) as f32;
            for (to, from) in [(anchor, other), (other, anchor)] {
                gradient[to * width..]
                    .iter_mut()
                    .zip(row(from))
                    .for_each(|(sum, value)| *sum += slope * value);
            }
        }
    }
    unit_length_slope(&mut gradient, &embeddings, &scales);
    (loss, gradient)
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;
    use crate::maths::stats::one_each;
    use crate::maths::stats::testing::{assert_close, section};
    use crate::model::Text;
    use crate::model::testing::assert_all_close;

    const REFERENCE: &str = include_str!("../../../tests/reference/candidates_reference.json");

    #[derive(Deserialize)]
    struct Case {
        outputs: Vec<f32>,
        loss: f64,
        gradient: Vec<f32>,
    }

    #[test]
    fn contrast_and_distillation_follow_pytorch_and_a_texts_windows_share_its_gradient() {
        let (labels, logits): (Vec<usize>, Vec<Vec<f32>>) =
            (section(REFERENCE, "labels"), section(REFERENCE, "teacher"));
        // The last text has windows of three tokens and of one.
        let texts = Vec::from_iter((0..6).map(|id| Text {
            id,
            tokens: vec![0; if id == 5 { 4 } else { 2 }],
            window: 3,
        }));
        let windows = &Vec::from_iter(texts.iter().flat_map(Text::windows));
        for (name, objective) in [
            ("contrast", Objective::Contrast { labels: &one_each(&labels), temperature: 0.1 }),
            (
                "distillation",
                Objective::Teacher { task: TaskType::OneClass, logits: &logits, temperature: 2.0 },
            ),
        ] {
            let Case { outputs, loss, gradient } = section(REFERENCE, name);
            let with_last = |rows: &[f32], first: fn(&f32) -> f32, second: fn(&f32) -> f32| -> Vec<f32> {
                let (others, last) = rows.split_at(15);
                others.iter().copied().chain(last.iter().map(first)).chain(last.iter().map(second)).collect()
            };
            let found =
                Loss { objective, windows }.of(&with_last(&outputs, |mean| mean + 1.0, |mean| mean - 3.0));
            assert_close(name, found.0, loss, 1e-5);
            assert_all_close(
                name,
                &found.1,
                &with_last(&gradient, |slope| 0.75 * slope, |slope| 0.25 * slope),
                1e-5,
            );
        }
    }

    #[test]
    fn each_tasks_distillation_has_the_slope_of_its_loss_and_no_loss_at_the_teachers_logits() {
        const STEP: f32 = 1.0 / 64.0;
        let teacher: [&[f32]; 2] = [&[2.0, -1.0, 0.5], &[-3.0, -2.0, 4.0]];
        let logits = [0.25, 1.5, -2.0, 1.0, -0.5, 0.0];
        for task in TaskType::ALL {
            let loss = |logits: &[f32]| distillation(task, logits, &teacher, 2.0);
            assert_close("the loss", loss(&teacher.concat()).0, 0.0, 1e-12);
            for (cell, slope) in loss(&logits).1.into_iter().enumerate() {
                let [above, below] = [STEP, -STEP].map(|step| {
                    let mut moved = logits;
                    moved[cell] += step;
                    loss(&moved).0
                });
                assert_close("a slope", slope.into(), (above - below) / f64::from(2.0 * STEP), 1e-4);
            }
        }
    }

    #[test]
    fn balanced_weights_are_those_of_scikit_learns_documentation() {
        assert_eq!(super::balanced_weights([1, 1, 1, 1, 0, 0].into_iter(), 3), [1.5, 0.75, 1.0]);
    }
}
