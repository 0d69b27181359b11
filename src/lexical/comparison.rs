//! Whether one system beats another, on the same items, in each of TSAR's metrics.

use super::tsar::{METRICS, Parts};
use crate::artifacts::tables::LexicalComparisonRow;
use crate::maths::stats::{LEVEL, Metric, holm, paired_means};

/// Items with one hard word tend to get the same substitutes, so intervals and tests count them as one group.
pub fn group_of(word: &str) -> String {
    word.to_lowercase()
}

/// Each item is its hard word, and its parts under the systems `a` and `b`. The rows still need [`correct`].
pub fn compare([a, b]: [&str; 2], items: &[(&str, [&Parts; 2])]) -> Vec<LexicalComparisonRow> {
    let words = Vec::from_iter(items.iter().map(|(word, _)| group_of(word)));
    let row = |(column, metric): (usize, Metric)| {
        let values = items.iter().map(|(_, [of_a, of_b])| [of_b[column], of_a[column]]);
        let change = paired_means(words.iter().zip(values)).ok()?;
        let [value_b, value_a] = change.values;
        let (low, high) = change.interval.ok().unzip();
        Some(LexicalComparisonRow {
            a: a.into(),
            b: b.into(),
            metric,
            items: items.len(),
            value_a,
            value_b,
            difference: value_a - value_b,
            low,
            high,
            p_value: change.p_value.ok()?,
            p_corrected: 1.0,
            reason: change.interval.err().map(Into::into),
        })
    };
    METRICS.into_iter().enumerate().filter_map(row).collect()
}

/// Corrects for every pair and metric among the rows.
pub fn correct(rows: &mut [LexicalComparisonRow]) {
    let corrected = holm(&Vec::from_iter(rows.iter().map(|row| row.p_value)));
    rows.iter_mut().zip(corrected).for_each(|(row, p)| row.p_corrected = p);
}

impl LexicalComparisonRow {
    /// Whether `a` is the better, if the difference is beyond chance.
    pub fn is_better(&self) -> Option<bool> {
        (self.p_corrected < LEVEL).then_some(self.difference > 0.0)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::lexical::tsar::{judge, mean_parts};
    use crate::maths::stats::testing::simulated_share;
    use crate::support::random::Rng;

    /// Ten substitutes, each in the gold with this chance, and less often further down the list.
    fn sample(rng: &mut Rng, chance: f64) -> Parts {
        let gold = ["0", "0", "1", "2", "3", "4", "5", "6", "7", "8", "9"].map(String::from);
        let first = rng.random_range(0..3);
        let substitute = |rank: usize| match rng.random_bool(chance / (1.0 + rank as f64).sqrt()) {
            true => ((first + rank) % 10).to_string(),
            false => format!("miss {rank}"),
        };
        judge("word", &gold, &Vec::from_iter((0..10).map(substitute)))
    }

    /// Every pair of some systems, each given as its skill and its number of samples. A word is as hard for all of
    /// them, and its `copies` get the same substitutes.
    fn simulated(
        rng: &mut Rng,
        systems: &[(f64, usize)],
        words: usize,
        copies: usize,
    ) -> Vec<LexicalComparisonRow> {
        let word = |word: usize| {
            let ease = rng.random_range(0.2..1.0);
            let parts = |&(skill, samples): &(f64, usize)| {
                mean_parts(&Vec::from_iter((0..samples).map(|_| sample(rng, skill * ease))))
            };
            (word.to_string(), Vec::from_iter(systems.iter().map(parts)))
        };
        let judged = Vec::from_iter((0..words).map(word));
        let mut rows = Vec::new();
        for (a, b) in (0..systems.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let items =
                judged.iter().flat_map(|(word, parts)| vec![(&**word, [&parts[a], &parts[b]]); copies]);
            rows.extend(compare(["a", "b"], &Vec::from_iter(items)));
        }
        correct(&mut rows);
        rows
    }

    #[test]
    fn simulated_equal_lexical_systems_seldom_differ_in_any_metric() {
        for (name, samples, words, copies) in [
            ("two on 12 items", &[1, 1][..], 12, 1),
            ("two on 368 items", &[1, 1], 368, 1),
            ("two on 60 words, five times each", &[1, 1], 60, 5),
            ("one sampled five times and one once, on 100 items", &[5, 1], 100, 1),
            ("four on 50 items", &[1; 4], 50, 1),
        ] {
            let systems = Vec::from_iter(samples.iter().map(|&samples| (0.8, samples)));
            let share = simulated_share(&format!("equal lexical systems told apart: {name}"), 400, |rng| {
                simulated(rng, &systems, words, copies).iter().any(|row| row.is_better().is_some())
            });
            assert!(share <= 0.05, "{name}: {share}");
        }
    }

    #[test]
    fn simulated_lexical_gains_are_found_and_their_intervals_hold_them() {
        let systems = [(0.6, 1), (0.8, 1)];
        let found = simulated_share(
            "lexical gain of 12 points in ACC@1 found in some metric: 368 items",
            100,
            |rng| simulated(rng, &systems, 368, 1).iter().any(|row| row.is_better() == Some(true)),
        );
        assert!(found > 0.9, "{found}");
        // The mean ease is 0.6, so the gain in ACC@1 is 0.6 × 0.2.
        let held =
            simulated_share("that gain within its interval: 100 words, three times each", 400, |rng| {
                let first = simulated(rng, &systems, 100, 3).swap_remove(0);
                first.low <= Some(0.12) && Some(0.12) <= first.high
            });
        assert!((0.92..0.98).contains(&held), "{held}");
    }
}
