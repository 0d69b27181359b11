//! The chance that a prediction is right, as a falling function of its uncertainty.

use super::rank::SortOrder;

/// An isotonic regression, by pooling adjacent violators.
pub struct ChanceOfRight(Vec<Block>);

/// A run of scores that share one chance.
struct Block {
    low: f64,
    high: f64,
    rows: f64,
    right: f64,
}

impl Block {
    fn chance(&self) -> f64 {
        self.right / self.rows
    }
}

impl ChanceOfRight {
    /// None if there are no rows, or not one flag for each.
    pub fn fit(scores: &[f64], correct: &[bool]) -> Option<Self> {
        if scores.is_empty() || scores.len() != correct.len() {
            return None;
        }
        let mut blocks: Vec<Block> = Vec::new();
        for tie in SortOrder::of(scores).ties() {
            let score = scores[tie[0]];
            let right = tie.iter().filter(|&&row| correct[row]).count() as f64;
            let mut block = Block { low: score, high: score, rows: tie.len() as f64, right };
            while let Some(surer) = blocks.pop_if(|surer| surer.chance() <= block.chance()) {
                block.low = surer.low;
                block.rows += surer.rows;
                block.right += surer.right;
            }
            blocks.push(block);
        }
        Some(Self(blocks))
    }

    /// Interpolates between blocks, and is level beyond the ends.
    pub fn at(&self, score: f64) -> f64 {
        let next = self.0.partition_point(|block| block.low <= score);
        let before = &self.0[next.saturating_sub(1)];
        match self.0.get(next).filter(|_| score > before.high) {
            Some(after) => {
                let along = (score - before.high) / (after.low - before.high);
                before.chance() + along * (after.chance() - before.chance())
            }
            None => before.chance(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::{assert_close, reference};

    #[test]
    fn matches_scikit_learn() {
        #[derive(serde::Deserialize)]
        struct Case {
            scores: Vec<f64>,
            correct: Vec<bool>,
            queries: Vec<f64>,
            chances: Vec<f64>,
        }
        let case: Case = reference("isotonic");
        let fitted = ChanceOfRight::fit(&case.scores, &case.correct).unwrap();
        for (query, chance) in case.queries.into_iter().zip(case.chances) {
            assert_close("the chance", fitted.at(query), chance, 1e-12);
        }
        assert!(ChanceOfRight::fit(&case.scores, &[]).is_none());
    }
}
