//! The settings of one fine-tuning.

/// Already checked: every count is at least 1 and every rate is in range.
#[derive(Clone)]
pub struct Hyperparameters {
    pub epochs: usize,
    pub batch_size: usize,
    pub learning_rate: f64,
    pub warmup: f64,
    pub weight_decay: f64,
    pub max_gradient_norm: f64,
    pub patience: usize,
    pub dropout: Option<f64>,
    /// The most tokens that are run at once. A larger batch is run in pieces.
    pub piece_tokens: usize,
}

impl Hyperparameters {
    /// Transformers' linear schedule, at a step counted from 0.
    pub fn rate_at(&self, step: usize, steps: usize) -> f64 {
        let warmup = (self.warmup * steps as f64).ceil() as usize;
        let share = match step < warmup {
            true => step as f64 / warmup as f64,
            false => (steps - step) as f64 / (steps - warmup) as f64,
        };
        self.learning_rate * share
    }
}
