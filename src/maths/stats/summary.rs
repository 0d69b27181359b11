//! The centre, spread and extent of a list of values.

/// The mean and the sample standard deviation. They need one and two values, all finite.
pub fn mean_sd(values: &[f64]) -> (Option<f64>, Option<f64>) {
    let n = values.len() as f64;
    let mean = values.iter().sum::<f64>() / n;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    let sd = (values.len() > 1).then(|| (squares / (n - 1.0)).sqrt());
    (mean.is_finite().then_some(mean), sd.filter(|sd| sd.is_finite()))
}

/// The least and the greatest value.
pub fn extent(values: &[f64]) -> Option<(f64, f64)> {
    let first = *values.first()?;
    Some(values.iter().fold((first, first), |(low, high), &value| (low.min(value), high.max(value))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::{assert_close, reference};

    #[test]
    fn matches_numpy() {
        #[derive(serde::Deserialize)]
        struct Case {
            values: Vec<f64>,
            mean: f64,
            sd: f64,
        }
        let case: Case = reference("summary");
        let (mean, sd) = mean_sd(&case.values);
        assert_close("mean", mean.unwrap(), case.mean, 1e-12);
        assert_close("sd", sd.unwrap(), case.sd, 1e-12);
    }

    #[test]
    fn too_few_or_broken_values_give_nothing() {
        assert_eq!(mean_sd(&[]), (None, None));
        assert_eq!(mean_sd(&[3.0]), (Some(3.0), None));
        assert_eq!(mean_sd(&[3.0, f64::NAN]), (None, None));
    }
}
