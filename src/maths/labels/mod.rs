//! Which labels are likely wrong, by probabilities from models that never trained on them.
//!
//! `noise` ranks the labels, `confident` flags them, and `blend` adds what the latents say. `label_sets`
//! ranks and flags where a text has several labels.

mod blend;
mod confident;
mod label_sets;
mod noise;

pub use blend::blend;
pub use confident::confident_learning;
pub use label_sets::suspect_label_sets;
pub use noise::log_odds_of_wrong;

use super::stats::Labels;

/// What a model that never trained on a text makes of its labels.
pub struct Suspicion {
    /// That they are wrong.
    pub log_odds: f64,
    pub is_flagged: bool,
    pub suggested: Labels,
}
