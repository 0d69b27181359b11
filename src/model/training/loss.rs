//! The cross-entropy, with a weight for each class.

/// A text's class, and how much its loss counts.
#[derive(Clone, Copy)]
pub struct Target {
    pub class: usize,
    pub weight: f64,
}

pub fn total_weight(targets: &[Target]) -> f64 {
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

/// The weighted mean cross-entropy of rows of logits, as PyTorch's `CrossEntropyLoss`, and its gradient.
pub fn cross_entropy(logits: &[f32], targets: &[Target]) -> (f64, Vec<f32>) {
    let total = total_weight(targets);
    let mut loss = 0.0;
    let mut gradient = Vec::with_capacity(logits.len());
    for (row, target) in logits.chunks(logits.len() / targets.len()).zip(targets) {
        let top = f64::from(row.iter().copied().fold(f32::MIN, f32::max));
        let log_sum = top + row.iter().map(|&logit| (f64::from(logit) - top).exp()).sum::<f64>().ln();
        loss += (log_sum - f64::from(row[target.class])) * target.weight;
        let slope = |(class, &logit): (usize, &f32)| {
            (f64::from(logit) - log_sum).exp() - f64::from(class == target.class)
        };
        gradient.extend(row.iter().enumerate().map(|cell| (slope(cell) * target.weight / total) as f32));
    }
    (loss / total, gradient)
}

#[cfg(test)]
mod tests {
    #[test]
    fn balanced_weights_are_those_of_scikit_learns_documentation() {
        assert_eq!(super::balanced_weights([1, 1, 1, 1, 0, 0].into_iter(), 3), [1.5, 0.75, 1.0]);
    }
}
