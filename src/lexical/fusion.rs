//! Joins several systems' ranked lists for one item.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fusion {
    /// UniHD's: each list gives max(5.5 − 0.5 · rank, 0) points, with ranks from 1.
    #[default]
    Unihd,
    /// Each list gives one point to every substitute in it.
    Vote,
}

impl Fusion {
    fn points(self, rank: usize) -> f64 {
        match self {
            Self::Unihd => (5.5 - 0.5 * rank as f64).max(0.0),
            Self::Vote => 1.0,
        }
    }

    /// The substitutes with their points, best first. Ties go to the first seen.
    pub fn fuse(self, lists: &[Vec<String>]) -> Vec<(String, f64)> {
        let mut points: IndexMap<String, f64> = IndexMap::new();
        for (substitute, rank) in lists.iter().flat_map(|list| list.iter().zip(1..)) {
            *points.entry(substitute.clone()).or_default() += self.points(rank);
        }
        points.sort_by(|_, a, _, b| b.total_cmp(a));
        points.into_iter().collect()
    }

    /// How far the lists agree: a substitute's points, as a share of those for heading every list.
    pub fn agreement(self, points: f64, lists: usize) -> f64 {
        points / (self.points(1) * lists as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_add_up_and_ties_go_to_the_first_seen() {
        let lists = [["b", "a", "c"], ["a", "b", "d"]].map(|list| list.map(String::from).to_vec());
        let fused = |fusion: Fusion| format!("{:?}", fusion.fuse(&lists));
        assert_eq!(fused(Fusion::Unihd), r#"[("b", 9.5), ("a", 9.5), ("c", 4.0), ("d", 4.0)]"#);
        assert_eq!(fused(Fusion::Vote), r#"[("b", 2.0), ("a", 2.0), ("c", 1.0), ("d", 1.0)]"#);
        assert_eq!((Fusion::Unihd.agreement(9.5, 2), Fusion::Unihd.points(12)), (0.95, 0.0));
    }
}
