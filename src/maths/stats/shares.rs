//! The share of right answers among texts that come in groups, and whether a slice's is below the rest's.

use std::collections::BTreeMap;

use super::{LEVEL, fisher_greater, holm, wilson_of_share};

/// A slice is judged only if it and the rest are each worth this many independent texts.
pub const FEWEST_IN_SLICE: usize = 20;

/// A test text's group, and its loss from 0 to 1.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub group: usize,
    pub loss: f64,
}

impl Outcome {
    /// For an accuracy, where an answer is wholly right or else wrong.
    pub fn of_match(group: usize, is_right: bool) -> Self {
        Self { group, loss: f64::from(!is_right) }
    }
}

#[derive(Clone, Copy)]
pub struct Share {
    pub texts: usize,
    right: f64,
    /// What the texts are worth as independent ones.
    worth: f64,
}

impl Share {
    /// None without texts.
    pub fn of(outcomes: &[Outcome]) -> Option<Self> {
        let all = Tally::of(outcomes.iter());
        (!outcomes.is_empty()).then(|| Self::new(all.texts, all.right, all.squares(), all.correlation()))
    }

    /// `squares` is the sum of the groups' squared sizes. The design effect is Kish's.
    fn new(texts: usize, right: f64, squares: usize, correlation: f64) -> Self {
        let design_effect = 1.0 + (squares as f64 / texts.max(1) as f64 - 1.0).max(0.0) * correlation;
        Self { texts, right, worth: texts as f64 / design_effect }
    }

    /// The share of wrong answers.
    pub fn complement(self) -> Self {
        Self { right: self.texts as f64 - self.right, ..self }
    }

    pub fn value(&self) -> f64 {
        self.right / self.texts as f64
    }

    /// Wilson's, at 95%.
    pub fn interval(&self) -> (f64, f64) {
        wilson_of_share(self.value(), self.worth)
    }

    fn as_independent(&self) -> (usize, usize) {
        ((self.value() * self.worth.round()).round() as usize, self.worth.round() as usize)
    }
}

struct Tally {
    texts: usize,
    /// The sum of one minus each loss, and of the squares.
    right: f64,
    right_squared: f64,
    /// Each group's texts and right answers.
    groups: BTreeMap<usize, (usize, f64)>,
}

impl Tally {
    fn of<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> Self {
        let mut tally = Self { texts: 0, right: 0.0, right_squared: 0.0, groups: BTreeMap::new() };
        for &Outcome { group, loss } in outcomes {
            let (texts, right) = tally.groups.entry(group).or_default();
            *texts += 1;
            *right += 1.0 - loss;
            tally.texts += 1;
            tally.right += 1.0 - loss;
            tally.right_squared += (1.0 - loss).powi(2);
        }
        tally
    }

    fn squares(&self) -> usize {
        self.groups.values().map(|(texts, _)| texts * texts).sum()
    }

    /// The correlation of two outcomes of one group, by analysis of variance, from 0 to 1. It is 1 where the
    /// outcomes cannot tell.
    fn correlation(&self) -> f64 {
        let texts = self.texts as f64;
        let groups = self.groups.len() as f64;
        let right = self.right;
        let explained: f64 = self.groups.values().map(|&(size, hits)| hits * hits / size as f64).sum();
        let between = (explained - right * right / texts) / (groups - 1.0);
        let within = (self.right_squared - explained) / (texts - groups);
        let usual_size = (texts - self.squares() as f64 / texts) / (groups - 1.0);
        let correlation = (between - within) / (between + (usual_size - 1.0) * within);
        if correlation.is_finite() { correlation.clamp(0.0, 1.0) } else { 1.0 }
    }
}

pub struct JudgedSlice {
    pub share: Share,
    /// None if the slice is all the texts.
    pub rest_accuracy: Option<f64>,
    /// None if the slice or the rest is too small to judge.
    pub p_holm: Option<f64>,
}

impl JudgedSlice {
    pub fn is_weak(&self) -> bool {
        self.p_holm.is_some_and(|p| p < LEVEL)
    }
}

/// Each slice lists its outcomes' positions. Its p is twice that of Fisher's exact test that the rest is
/// right more often, and Holm's correction runs over all the slices that are judged.
pub fn judge_slices(outcomes: &[Outcome], slices: &[Vec<usize>]) -> Vec<JudgedSlice> {
    let all = Tally::of(outcomes.iter());
    let correlation = all.correlation();
    let all_squares = all.squares();
    let judge = |positions: &Vec<usize>| {
        let own = Tally::of(positions.iter().map(|&position| &outcomes[position]));
        let lost_squares = own.groups.iter().map(|(group, (taken, _))| {
            let size = all.groups[group].0;
            size.pow(2) - (size - taken).pow(2)
        });
        let rest_squares = all_squares - lost_squares.sum::<usize>();
        let share = Share::new(own.texts, own.right, own.squares(), correlation);
        let rest = Share::new(all.texts - own.texts, all.right - own.right, rest_squares, correlation);
        let is_judged = share.worth.min(rest.worth) >= FEWEST_IN_SLICE as f64;
        let p = is_judged.then(|| 2.0 * fisher_greater(rest.as_independent(), share.as_independent()));
        JudgedSlice { share, rest_accuracy: (rest.texts > 0).then(|| rest.value()), p_holm: p }
    };
    let mut judged: Vec<JudgedSlice> = slices.iter().map(judge).collect();
    let raw: Vec<f64> = judged.iter().filter_map(|slice| Some(slice.p_holm?.min(1.0))).collect();
    for (p, corrected) in judged.iter_mut().filter_map(|slice| slice.p_holm.as_mut()).zip(holm(&raw)) {
        *p = corrected;
    }
    judged
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::maths::stats::testing::{assert_close, simulated_share};
    use crate::maths::stats::wilson;
    use crate::support::random::Rng;

    /// 2,400 texts in groups of `size`, with four columns of 2 to 12 values that follow the groups. Groups differ
    /// in how hard they are. The first slice of the last column is right less often by `weakness`.
    fn study(rng: &mut Rng, size: usize, weakness: f64) -> (Vec<Outcome>, Vec<JudgedSlice>) {
        let mut outcomes = Vec::new();
        let mut slices = vec![Vec::new(); 23];
        for group in 0..2400 / size {
            let places = [0..2, 2..5, 5..11, 11..23].map(|range| rng.random_range(range));
            let chance =
                if rng.random_bool(0.2) { 0.4 } else { 0.9 } - if places[3] == 11 { weakness } else { 0.0 };
            for _ in 0..size {
                places.iter().for_each(|&place| slices[place].push(outcomes.len()));
                outcomes.push(Outcome::of_match(group, rng.random_bool(chance)));
            }
        }
        let judged = judge_slices(&outcomes, &slices);
        (outcomes, judged)
    }

    #[test]
    fn simulated_slices_with_no_weak_one_are_seldom_named_and_a_planted_one_is_found() {
        for size in [1, 2, 20] {
            let name = format!("a weak slice named where there is none: groups of {size}");
            let named =
                simulated_share(&name, 300, |rng| study(rng, size, 0.0).1.iter().any(JudgedSlice::is_weak));
            assert!(named <= 0.05, "{name}: {named}");
            let name = format!("an accuracy's interval holds the truth: groups of {size}");
            let covered = simulated_share(&name, 300, |rng| {
                let (low, high) = Share::of(&study(rng, size, 0.0).0).unwrap().interval();
                (low..high).contains(&0.8)
            });
            assert!((0.91..0.99).contains(&covered), "{name}: {covered}");
        }
        let name = "a slice of 200 texts found that is right 15 points less often";
        assert!(simulated_share(name, 100, |rng| study(rng, 1, 0.15).1[11].is_weak()) > 0.85);
    }

    #[test]
    fn single_texts_get_wilsons_interval_and_fishers_p_and_a_small_slice_is_not_judged() {
        let outcomes: Vec<Outcome> = (0..200).map(|group| Outcome::of_match(group, group >= 25)).collect();
        let judged = judge_slices(&outcomes, &[(0..19).collect(), (15..55).collect(), (0..200).collect()]);
        assert!(judged[0].share.right == 0.0 && judged[0].p_holm.is_none() && !judged[0].is_weak());
        assert_eq!(judged[1].share.interval(), wilson(30, 40));
        assert_close("p", judged[1].p_holm.unwrap(), 2.0 * fisher_greater((145, 160), (30, 40)), 1e-15);
        assert!(judged[2].p_holm.is_none() && judged[2].rest_accuracy.is_none());
    }
}
