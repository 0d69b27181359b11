//! What both feature density estimates share: dimensions are independent, and a latent's score is
//! −Σ ln(p + ε) over them.

use crate::stats::extent;

/// Keeps the logarithm finite where the density is 0. The value is the thesis's.
pub(super) const EPSILON: f64 = 1e-8;

/// One dimension's term of the score.
pub(super) fn surprise(density: f64) -> f64 {
    -(density + EPSILON).ln()
}

/// The finite training values of one dimension, with `low < high`.
pub(super) struct Column {
    pub values: Vec<f64>,
    pub low: f64,
    pub high: f64,
}

/// Fits each dimension of row-major latents. A constant one has no density, and gets `None`.
pub(super) fn fit_dimensions<T>(latents: &[f32], width: usize, fit: impl Fn(Column) -> T) -> Vec<Option<T>> {
    let column = |dimension: usize| {
        let values = latents.chunks_exact(width).map(|row| f64::from(row[dimension]));
        let values: Vec<f64> = values.filter(|value| value.is_finite()).collect();
        let (low, high) = extent(&values).filter(|(low, high)| low < high)?;
        Some(Column { values, low, high })
    };
    (0..width).map(|dimension| column(dimension).map(&fit)).collect()
}

/// Sums the terms of the fitted dimensions. A value that is not finite has density 0.
pub(super) fn sum_dimensions<T>(
    dimensions: &[Option<T>],
    latent: &[f32],
    term: impl Fn(&T, f64) -> f64,
) -> f64 {
    let fitted = dimensions.iter().zip(latent).filter_map(|(fitted, &value)| Some((fitted.as_ref()?, value)));
    fitted.fold(0.0, |sum, (fitted, value)| {
        sum + if value.is_finite() { term(fitted, f64::from(value)) } else { surprise(0.0) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::uncertainty::{Bandwidth, HistogramDensity, KernelDensity, Lookup};

    fn scores(latents: &[f32], width: usize, latent: &[f32]) -> [f64; 2] {
        [
            HistogramDensity::fit(latents, width, 4).score(latent, Lookup::Containing),
            KernelDensity::fit(latents, width, Bandwidth::Scott).score(latent),
        ]
    }

    #[test]
    fn a_constant_dimension_adds_nothing() {
        let padded = scores(&[0.1, 1.0, 0.1, 2.0, 0.1, 4.0], 2, &[50.0, 2.5]);
        assert_eq!(padded, scores(&[1.0, 2.0, 4.0], 1, &[2.5]));
    }

    #[test]
    fn too_little_data_scores_zero() {
        assert_eq!(scores(&[], 0, &[]), [0.0; 2]);
        assert_eq!(scores(&[], 2, &[1.0, 2.0]), [0.0; 2]);
        assert_eq!(scores(&[5.0, 6.0], 2, &[1.0, 2.0]), [0.0; 2]);
    }

    #[test]
    fn a_value_that_is_not_finite_is_not_learnt_and_has_no_density() {
        let clean = [1.0, 2.0, 4.0];
        assert_eq!(scores(&[1.0, f32::NAN, 2.0, f32::INFINITY, 4.0], 1, &[2.0]), scores(&clean, 1, &[2.0]));
        assert_eq!(scores(&clean, 1, &[f32::NAN]), [surprise(0.0); 2]);
    }
}
