//! What both feature density estimates share: dimensions are independent, and a latent's score is
//! −Σ ln(p + ε) over them.

use anyhow::Result;

use super::moments::Labelled;

/// Keeps the logarithm finite where the density is 0. The value is the thesis's.
pub(super) const EPSILON: f64 = 1e-8;

/// One dimension's term of the score.
pub(super) fn surprise(density: f64) -> f64 {
    -(density + EPSILON).ln()
}

/// Shows every training latent to a visitor. A fit calls it twice, and so never holds them.
pub trait Latents: Fn(&mut dyn FnMut(&[f32])) -> Result<()> {}
impl<F: Fn(&mut dyn FnMut(&[f32])) -> Result<()>> Latents for F {}

/// The training latents of all classes together.
pub(super) fn unlabelled(training: &dyn Labelled) -> impl Latents {
    move |visit: &mut dyn FnMut(&[f32])| training(&mut |latent, _| visit(latent))
}

/// A summary of one dimension's finite training values.
#[derive(Clone, Copy)]
pub(super) struct Column {
    pub rows: usize,
    pub low: f64,
    pub high: f64,
    mean: f64,
    squares: f64,
}

impl Column {
    pub const EMPTY: Self =
        Self { rows: 0, low: f64::INFINITY, high: f64::NEG_INFINITY, mean: 0.0, squares: 0.0 };

    /// Welford's update.
    pub fn add(&mut self, value: f64) {
        let deviation = value - self.mean;
        self.rows += 1;
        self.mean += deviation / self.rows as f64;
        self.squares += deviation * (value - self.mean);
        self.low = self.low.min(value);
        self.high = self.high.max(value);
    }

    pub fn sd(&self) -> f64 {
        (self.squares / (self.rows - 1) as f64).sqrt()
    }
}

/// Starts a tally from each dimension's summary, and adds its values. A constant dimension has no
/// density, and gets `None`.
pub(super) fn tally_dimensions<T>(
    latents: impl Latents,
    start: impl Fn(Column) -> T,
    add: impl Fn(&mut T, f64),
) -> Result<Vec<Option<T>>> {
    let mut columns = Vec::new();
    latents(&mut |latent| {
        columns.resize(latent.len(), Column::EMPTY);
        finite(&mut columns, latent).for_each(|(column, value)| column.add(value));
    })?;
    let mut tallies: Vec<_> =
        columns.into_iter().map(|column| (column.low < column.high).then(|| start(column))).collect();
    latents(&mut |latent| {
        for (tally, value) in finite(&mut tallies, latent) {
            tally.iter_mut().for_each(|tally| add(tally, value));
        }
    })?;
    Ok(tallies)
}

fn finite<'a, T>(dimensions: &'a mut [T], latent: &[f32]) -> impl Iterator<Item = (&'a mut T, f64)> {
    dimensions
        .iter_mut()
        .zip(latent.iter().map(|&value| f64::from(value)))
        .filter(|(_, value)| value.is_finite())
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
