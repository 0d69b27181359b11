//! A probe: logistic regression with an L2 penalty, on embeddings. It minimises scikit-learn's objective,
//! C · Σ cross-entropy + ‖weights‖² / 2.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::choice::dot;
use super::lbfgs::minimise;
use super::stats::Labels;
use super::task::TaskType;

/// Rows are summed in blocks of a fixed size, so that the threads change no bit.
const BLOCK: usize = 512;
/// The logit of a class that no row has, which would otherwise fall for ever.
const NEVER: f32 = -30.0;

/// How near to the least a fit must come.
#[derive(Clone, Copy)]
pub enum Convergence {
    /// Enough to compare two penalties.
    Rough,
    /// As near as f32 allows.
    Full,
}

#[derive(Clone)]
pub struct Probe {
    /// A row for each class.
    pub weights: Vec<f32>,
    pub biases: Vec<f32>,
    /// The solver's own form of the two, for a later fit to start from.
    solution: Vec<f64>,
}

/// Labelled embeddings, laid out once for fits at several penalties.
pub struct Problem {
    /// A column for each row: its embedding less the mean, and then a 1. With each, the labels' places in `present`.
    blocks: Vec<(Mat<f32>, Vec<Labels>)>,
    task: TaskType,
    mean: Vec<f64>,
    /// The sum of each column times itself, transposed.
    scatter: Mat<f64>,
    /// The classes that some row has.
    present: Vec<usize>,
    classes: usize,
    rows: usize,
}

impl Problem {
    /// There must be a row.
    pub fn new(task: TaskType, embeddings: &[f32], labels: &[Labels], classes: usize) -> Self {
        let rows = labels.len();
        let width = embeddings.len() / rows;
        let mut mean = vec![0.0; width];
        for row in embeddings.chunks(width) {
            mean.iter_mut().zip(row).for_each(|(mean, &value)| *mean += f64::from(value) / rows as f64);
        }
        let present = Vec::from_iter(Labels::from_iter(labels.iter().flat_map(Labels::iter)).iter());
        let block = |(values, labels): (&[f32], &[Labels])| {
            let cell = |place: usize, row: usize| {
                mean.get(place).map_or(1.0, |&mean| values[row * width + place] - mean as f32)
            };
            let place = |label: usize| present.partition_point(|&other| other < label);
            let places = labels.iter().map(|labels| labels.iter().map(place).collect());
            (Mat::from_fn(width + 1, labels.len(), cell), places.collect())
        };
        let blocks = Vec::from_iter(embeddings.chunks(BLOCK * width).zip(labels.chunks(BLOCK)).map(block));
        let mut scatter = Mat::zeros(width + 1, width + 1);
        for (x, _) in &blocks {
            let own: Mat<f32> = x * x.transpose();
            scatter += Mat::from_fn(width + 1, width + 1, |row, column| f64::from(own[(row, column)]));
        }
        Self { blocks, task, mean, scatter, present, classes, rows }
    }

    /// The embeddings' mean squared distance from their mean. A penalty's effect depends on C times this.
    pub fn variance(&self) -> f64 {
        (0..self.mean.len()).map(|place| self.scatter[(place, place)]).sum::<f64>() / self.rows as f64
    }

    /// `start` is an earlier fit to the same rows.
    pub fn fit(&self, c: f64, start: Option<&Probe>, convergence: Convergence) -> Probe {
        let (width, count) = (self.mean.len(), self.present.len());
        if count == 0 {
            return self.probe(Vec::new());
        }
        // For two classes scikit-learn fits one row, the difference of these two, whose squared length is twice theirs.
        let penalty = if count == 2 && self.task.about().is_exclusive { 2.0 } else { 1.0 } / c;
        let start = start.map_or_else(|| vec![0.0; count * (width + 1)], |start| start.solution.clone());
        // A row's cross-entropy curves by p (1 − p) for each class, which the loss so far gives roughly.
        let loss = self.objective(&start, 0.0).0 / self.rows as f64;
        let curvature = loss.clamp(0.02, 0.5) / count as f64;
        let hessian = Mat::from_fn(width + 1, width + 1, |row, column| {
            curvature * self.scatter[(row, column)] + if row == column { penalty } else { 0.0 }
        });
        let inverse = hessian.partial_piv_lu().inverse();
        let precondition = |gradient: &[f64]| {
            let product = MatRef::from_column_major_slice(gradient, count, width + 1) * &inverse;
            (0..=width).flat_map(|column| product.col_as_slice(column)).copied().collect()
        };
        let tolerance = match convergence {
            Convergence::Rough => 1e-4,
            Convergence::Full => 1e-8,
        };
        self.probe(minimise(start, tolerance, |point| self.objective(point, penalty), precondition))
    }

    /// The value and the gradient. A point has the classes' weights for each dimension in turn, and then their biases.
    fn objective(&self, point: &[f64], penalty: f64) -> (f64, Vec<f64>) {
        let (width, count) = (self.mean.len(), self.present.len());
        let weights = Mat::from_fn(count, width + 1, |class, place| point[place * count + class] as f32);
        let of_block = |(x, labels): &(Mat<f32>, Vec<Labels>)| {
            let mut slopes: Mat<f32> = &weights * x;
            clear_wide_registers();
            let mut loss = 0.0;
            for (row, labels) in labels.iter().enumerate() {
                loss += self.task.quick_cross_entropy(slopes.col_as_slice_mut(row), labels);
            }
            (loss, slopes * x.transpose())
        };
        let penalised = &point[..count * width];
        let mut value = penalty * dot(penalised, penalised) / 2.0;
        let mut gradient = Vec::from_iter(penalised.iter().map(|weight| penalty * weight));
        gradient.resize(point.len(), 0.0);
        for (loss, slopes) in self.blocks.par_iter().map(of_block).collect::<Vec<(f64, Mat<f32>)>>() {
            value += loss;
            for (place, sums) in gradient.chunks_mut(count).enumerate() {
                sums.iter_mut()
                    .zip(slopes.col_as_slice(place))
                    .for_each(|(sum, &slope)| *sum += f64::from(slope));
            }
        }
        (value, gradient)
    }

    fn probe(&self, solution: Vec<f64>) -> Probe {
        let (width, count) = (self.mean.len(), self.present.len());
        let mut weights = vec![0.0; self.classes * width];
        let mut biases = vec![NEVER; self.classes];
        for (place, &class) in self.present.iter().enumerate() {
            let own = Vec::from_iter(solution[place..].iter().step_by(count).copied());
            weights[class * width..][..width]
                .iter_mut()
                .zip(&own)
                .for_each(|(weight, &own)| *weight = own as f32);
            biases[class] = (own[width] - dot(&own, &self.mean)) as f32;
        }
        Probe { weights, biases, solution }
    }
}

/// faer's products leave data in the upper halves of the AVX registers. On AMD Zen 3, every later call of `exp` then
/// stalls, which makes a fit several times slower.
fn clear_wide_registers() {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        simd.avx._mm256_zeroupper();
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;
    use crate::maths::probability::softmax;
    use crate::maths::stats::one_each;
    use crate::maths::stats::testing::{assert_close, section};

    #[derive(Deserialize)]
    struct Case {
        c: f64,
        rows: Vec<f32>,
        labels: Vec<usize>,
        probs: Vec<Vec<f64>>,
    }

    fn cases() -> Vec<Case> {
        section(include_str!("../../tests/reference/candidates_reference.json"), "probes")
    }

    #[test]
    fn it_gives_scikit_learns_probabilities_with_two_classes_or_more_and_with_classes_missing() {
        for Case { c, rows, labels, probs } in cases() {
            let Probe { weights, biases, .. } =
                Problem::new(TaskType::OneClass, &rows, &one_each(&labels), 4).fit(
                    c,
                    None,
                    Convergence::Full,
                );
            for (row, expected) in rows.chunks(6).zip(probs) {
                let logit = |(weights, bias): (&[f32], &f32)| {
                    bias + weights.iter().zip(row).map(|(a, b)| a * b).sum::<f32>()
                };
                let found = softmax(&Vec::from_iter(weights.chunks(6).zip(&biases).map(logit)));
                found
                    .into_iter()
                    .zip(expected)
                    .for_each(|(found, expected)| assert_close("a probability", found, expected, 1e-3));
            }
        }
    }

    #[test]
    fn rows_that_are_all_alike_or_of_one_class_give_the_classes_shares() {
        for (labels, share) in [([0, 1, 1, 1], 0.75), ([1; 4], 1.0)] {
            let probe = Problem::new(TaskType::OneClass, &[0.5; 8], &one_each(&labels), 2).fit(
                1e6,
                None,
                Convergence::Full,
            );
            assert_eq!(probe.weights, [0.0; 4]);
            assert_close("a share", softmax(&probe.biases)[1], share, 1e-3);
        }
    }

    #[test]
    fn the_number_of_threads_changes_no_bit() {
        let Case { c, rows, labels, .. } = cases().swap_remove(0);
        let problem = Problem::new(TaskType::OneClass, &rows.repeat(30), &one_each(&labels.repeat(30)), 4);
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| problem.fit(c, None, Convergence::Full).weights)
        });
        assert_eq!(one, three);
    }
}
