//! What is made from a covariance matrix: its principal axes, its whitening and its shrinkage.

use faer::{Mat, Side};

use super::moments::Fit;

/// A variance below this share of the greatest is rounding: f32 holds seven digits of a deviation.
const NEGLIGIBLE: f64 = 1e-11;

/// The directions in which the data vary, from the greatest variance down.
pub struct Axes {
    pub variances: Vec<f64>,
    /// One unit column for each variance.
    pub directions: Mat<f64>,
}

impl Axes {
    pub fn of(covariance: &Mat<f64>) -> Fit<Self> {
        let eigen =
            covariance.self_adjoint_eigen(Side::Lower).map_err(|_| "the covariance cannot be decomposed")?;
        // faer gives the eigenvalues in rising order.
        let mut variances: Vec<f64> = eigen.S().column_vector().iter().rev().copied().collect();
        let floor = variances.first().map_or(0.0, |greatest| greatest * NEGLIGIBLE);
        variances.retain(|&variance| variance > floor);
        let width = covariance.nrows();
        let directions = Mat::from_fn(width, variances.len(), |row, axis| eigen.U()[(row, width - 1 - axis)]);
        Ok(Self { variances, directions })
    }

    /// The matrix W for which |x W|² is the squared Mahalanobis length of x; none if there is no inverse.
    pub fn whitening(&self) -> Option<Mat<f64>> {
        let width = self.directions.nrows();
        let scaled = |row: usize, axis: usize| self.directions[(row, axis)] / self.variances[axis].sqrt();
        (self.variances.len() == width).then(|| Mat::from_fn(width, width, scaled))
    }
}

fn mean_variance(covariance: &Mat<f64>) -> f64 {
    (0..covariance.nrows()).map(|i| covariance[(i, i)]).sum::<f64>() / covariance.nrows() as f64
}

/// (1 − amount) Σ + amount · (the mean variance) I.
pub fn shrunk(covariance: &Mat<f64>, amount: f64) -> Mat<f64> {
    let ridge = amount * mean_variance(covariance);
    Mat::from_fn(covariance.nrows(), covariance.ncols(), |i, j| {
        (1.0 - amount) * covariance[(i, j)] + if i == j { ridge } else { 0.0 }
    })
}

/// The amount of Ledoit and Wolf (2004): the covariance's sampling error over its distance from a
/// sphere. `fourth` is the mean of |x|⁴ over the centred rows.
pub fn ledoit_wolf(covariance: &Mat<f64>, fourth: f64, rows: usize) -> f64 {
    let size = covariance.squared_norm_l2();
    let distance = size - covariance.nrows() as f64 * mean_variance(covariance).powi(2);
    let error = (fourth - size) / rows as f64;
    if distance > 0.0 { (error / distance).clamp(0.0, 1.0) } else { 0.0 }
}
