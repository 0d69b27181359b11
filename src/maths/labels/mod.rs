//! Which labels are likely wrong, by probabilities from models that never trained on them.
//!
//! `noise` ranks the labels, `confident` flags them, and `blend` adds what the latents say.

mod blend;
mod confident;
mod noise;

pub use blend::blend;
pub use confident::confident_learning;
pub use noise::log_odds_of_wrong;
