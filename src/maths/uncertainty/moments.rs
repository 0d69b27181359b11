//! The class means and the scatter of the training latents, from two passes that hold one block.

use anyhow::Result;
use faer::{Mat, MatRef};

/// Rows that are multiplied at once.
pub const BLOCK_ROWS: usize = 256;

/// Shows every training latent to a visitor, with its class.
pub trait Labelled: Fn(&mut dyn FnMut(&[f32], usize)) -> Result<()> {}
impl<F: Fn(&mut dyn FnMut(&[f32], usize)) -> Result<()>> Labelled for F {}

/// Something fitted to the training latents, or the reason that it cannot be.
pub type Fit<T> = Result<T, &'static str>;

/// A fitted score.
pub trait LatentScore {
    /// One score for each of the latents, which follow one another.
    fn scores(&self, latents: &[f32]) -> Vec<f64>;

    /// What a reader of its scores should be told.
    fn caveat(&self) -> Option<String> {
        None
    }
}

pub struct Class {
    pub label: usize,
    pub rows: usize,
    pub mean: Vec<f64>,
}

pub struct Moments {
    pub rows: usize,
    pub mean: Vec<f64>,
    /// Those that have a training row.
    pub classes: Vec<Class>,
    /// The covariance about each row's own class mean, divided by n.
    pub within: Mat<f64>,
    /// The mean of |x − class mean|⁴, for Ledoit and Wolf's shrinkage.
    pub fourth: f64,
}

impl Moments {
    pub fn of(training: &impl Labelled) -> Result<Self> {
        let mut classes: Vec<Class> = Vec::new();
        training(&mut |latent, label| {
            classes.extend((classes.len()..=label).map(|label| Class {
                label,
                rows: 0,
                mean: vec![0.0; latent.len()],
            }));
            let class = &mut classes[label];
            class.rows += 1;
            for (mean, &value) in class.mean.iter_mut().zip(latent) {
                *mean += (f64::from(value) - *mean) / class.rows as f64;
            }
        })?;
        let width = classes.first().map_or(0, |class| class.mean.len());
        let rows: usize = classes.iter().map(|class| class.rows).sum();
        let mut scatter = Mat::zeros(width, width);
        let mut fourth = 0.0;
        each_block(training, |latents, labels| {
            let centred = Mat::from_fn(labels.len(), width, |row, column| {
                f64::from(latents[row * width + column]) - classes[labels[row]].mean[column]
            });
            scatter += centred.transpose() * &centred;
            fourth += squared_norms(centred.as_ref()).iter().map(|norm| norm * norm).sum::<f64>();
        })?;
        classes.retain(|class| class.rows > 0);
        let n = rows as f64;
        let mean = |column| classes.iter().map(|class| class.mean[column] * class.rows as f64 / n).sum();
        let mean = (0..width).map(mean).collect();
        let within = scatter / n;
        Ok(Self { rows, mean, classes, within, fourth: fourth / n })
    }

    /// The covariance of the class means. With `within`, it makes the covariance of all rows.
    pub fn between(&self) -> Mat<f64> {
        let offsets = Mat::from_fn(self.classes.len(), self.mean.len(), |class, column| {
            let Class { rows, mean, .. } = &self.classes[class];
            (mean[column] - self.mean[column]) * (*rows as f64 / self.rows as f64).sqrt()
        });
        offsets.transpose() * &offsets
    }
}

/// Visits the training latents a block at a time, with the block's classes.
pub fn each_block(training: &impl Labelled, mut visit: impl FnMut(&[f32], &[usize])) -> Result<()> {
    let mut latents = Vec::new();
    let mut labels = Vec::new();
    training(&mut |latent, label| {
        latents.extend_from_slice(latent);
        labels.push(label);
        if labels.len() == BLOCK_ROWS {
            visit(&latents, &labels);
            latents.clear();
            labels.clear();
        }
    })?;
    if !labels.is_empty() {
        visit(&latents, &labels);
    }
    Ok(())
}

/// The latents as rows, less a mean.
pub fn centred(latents: &[f32], mean: &[f64]) -> Mat<f64> {
    let width = mean.len();
    Mat::from_fn(latents.len() / width, width, |row, column| {
        f64::from(latents[row * width + column]) - mean[column]
    })
}

pub fn squared_norms(rows: MatRef<f64>) -> Vec<f64> {
    rows.row_iter().map(|row| row.iter().map(|value| value * value).sum()).collect()
}
