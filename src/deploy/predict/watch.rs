//! Watches a stream of judged texts for signs that the bundle's promise does not hold for them.

use std::collections::HashSet;

use crate::deploy::bundle::Judgement;
use crate::deploy::bundle::drift::plain_difference;
use crate::deploy::bundle::thresholds::{Reference, Thresholds};

/// A longer stream is tested this many distinct texts at a time, so that memory stays level.
const WINDOW: usize = 20_000;

#[derive(Default)]
pub struct Watch {
    /// A repeated text is no further evidence.
    seen: HashSet<blake3::Hash>,
    window: Reference,
}

impl Watch {
    /// Gives any warning on the window that this text fills.
    pub fn add(&mut self, text: &str, judgement: &Judgement, thresholds: &Thresholds) -> Option<String> {
        if self.seen.insert(blake3::hash(text.as_bytes())) {
            self.window.add(judgement);
        }
        (self.seen.len() == WINDOW).then(|| std::mem::take(self).warning(thresholds))?
    }

    /// A sentence for the user, if the texts are plainly unlike those that set the thresholds.
    pub fn warning(self, thresholds: &Thresholds) -> Option<String> {
        // One text can show nothing, and a service should not wait for the tests.
        if self.seen.len() < 2 {
            return None;
        }
        let difference = plain_difference(&self.window, thresholds)?;
        Some(format!(
            "the bundle's promise does not hold for this input, so its decisions may be wrong more often than its \
             card says. Beside the texts that set the thresholds, it {difference}. Check a sample by hand, or train \
             on texts like these"
        ))
    }
}
