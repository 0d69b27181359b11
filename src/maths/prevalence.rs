//! Each class's share of a batch, from a model's answers on all its rows and people's labels on a random sample.
//!
//! It is prediction-powered inference with a tuned weight (PPI++; Angelopoulos, Duchi and Zrnic, 2023): the sample's
//! own share, moved by how far the model's forecasts on the sample lie from those on the other rows. The forecasts are
//! what each answer is worth, and a labelled row's comes from a fit that left it out (Zrnic and Candès, 2024).

use super::stats::mean_sd;
use super::worth::{Checked, Mistakes, Stated, Worth};

/// Of the cross-fitting.
const PARTS: usize = 10;
/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;

/// An answer with its confidence, which is None if it is no class, and how many unlabelled rows have both.
pub type Kind = (Option<Stated>, usize);

/// A row of the sample.
pub struct SampledRow {
    /// Its position among the kinds.
    pub kind: usize,
    pub label: usize,
}

pub struct Prevalence {
    pub share: f64,
    /// At 95%.
    pub low: f64,
    pub high: f64,
}

/// For each class. `sample` is in a random order, and has at least two rows.
pub fn estimate(classes: usize, kinds: &[Kind], sample: &[SampledRow]) -> Vec<Prevalence> {
    let labelled = sample.len() as f64;
    let unlabelled = kinds.iter().map(|(_, rows)| rows).sum::<usize>() as f64;
    let forecasts = centred_forecasts(classes, kinds, sample);
    let centred = |values: Vec<f64>| {
        let mean = mean_sd(&values).0.unwrap_or_default();
        (mean, Vec::from_iter(values.into_iter().map(|value| value - mean)))
    };
    let of_class = |class: usize| {
        let labels = centred(sample.iter().map(|row| f64::from(row.label == class)).collect());
        [labels, centred(forecasts.iter().map(|row| row[class]).collect())]
    };
    let columns = Vec::from_iter((0..classes).map(of_class));

    // One weight for all classes keeps the shares' sum at 1. A model of noise gets none.
    let pairs = || columns.iter().flat_map(|[(_, labels), (_, forecasts)]| labels.iter().zip(forecasts));
    let [covariance, variance] =
        [pairs().map(|(y, f)| y * f).sum::<f64>(), pairs().map(|(_, f)| f * f).sum()];
    let weight = if variance > 0.0 { (covariance / variance).clamp(0.0, 1.0) } else { 0.0 };

    let rows = labelled + unlabelled;
    let prevalence = |[(own_share, labels), (drift, forecasts)]: &[(f64, Vec<f64>); 2]| {
        let residuals = Vec::from_iter(labels.iter().zip(forecasts).map(|(y, f)| y - weight * f));
        // The labelled rows are known, so only the others' share is in doubt.
        let of_batch =
            |of_unlabelled: f64| (labelled * own_share + unlabelled * of_unlabelled.clamp(0.0, 1.0)) / rows;
        let centre = own_share - weight * drift;
        let [down, up] = [-1.0, 1.0].map(|side| margin(&residuals, side, rows / unlabelled.max(1.0)));
        Prevalence {
            share: of_batch(centre),
            low: of_batch(centre.min(1.0) - down),
            high: of_batch(centre.max(0.0) + up),
        }
    };
    columns.iter().map(prevalence).collect()
}

/// Each sampled row's probabilities, less their mean over the unlabelled rows.
fn centred_forecasts(classes: usize, kinds: &[Kind], sample: &[SampledRow]) -> Vec<Vec<f64>> {
    let unlabelled = kinds.iter().map(|(_, rows)| rows).sum::<usize>().max(1) as f64;
    let mut forecasts = vec![Vec::new(); sample.len()];
    for part in 0..PARTS {
        let others = || sample.iter().enumerate().filter(|(index, _)| index % PARTS != part);
        let checked = |(group, row): (usize, &SampledRow)| {
            let stated = kinds[row.kind].0.clone()?;
            Some(Checked { is_right: stated.class == row.label, stated, group })
        };
        let (worth, _) = Worth::fit(&Vec::from_iter(others().filter_map(checked)));
        let mistakes = Mistakes::of(
            classes,
            others().map(|(_, row)| (kinds[row.kind].0.as_ref().map(|stated| stated.class), row.label)),
        );
        let probs = |(stated, _): &Kind| {
            mistakes.probs(stated.as_ref().map(|stated| (stated.class, worth.chance(stated))))
        };
        let mut means = vec![0.0; classes];
        for kind in kinds {
            means
                .iter_mut()
                .zip(probs(kind))
                .for_each(|(mean, own)| *mean += own * kind.1 as f64 / unlabelled);
        }
        for (index, row) in sample.iter().enumerate().skip(part).step_by(PARTS) {
            forecasts[index] =
                probs(&kinds[row.kind]).iter().zip(&means).map(|(own, mean)| own - mean).collect();
        }
    }
    forecasts
}

/// How far the mean of the residuals may lie to one `side`, 1 or −1. `inflation` allows for the chance in the
/// unlabelled rows themselves.
///
/// As in Wilson's interval, the variance is taken at the bound, so it grows toward the side that the residuals lean to.
/// One more mistake to that side is imagined, since a sample can miss all of a good model's few.
fn margin(residuals: &[f64], side: f64, inflation: f64) -> f64 {
    let rows = residuals.len() as f64;
    let moment =
        |power: i32| 1.0 + residuals.iter().map(|residual| (side * residual).powi(power)).sum::<f64>();
    let lean = Z * Z * inflation * (moment(3) / moment(2)).max(0.0) / (2.0 * rows);
    lean + (lean * lean + Z * Z * inflation * moment(2) / (rows * rows)).sqrt()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rayon::prelude::*;

    use super::*;
    use crate::maths::stats::testing::{assert_close, full_runs};
    use crate::maths::stats::wilson;
    use crate::maths::worth::Signal;
    use crate::support::random::{Rng, Seed};

    const LEVELS: usize = 3;

    /// Each row of a batch, as its kind and its label.
    struct Batch {
        classes: usize,
        kinds: Vec<Kind>,
        rows: Vec<SampledRow>,
    }

    impl Batch {
        /// `draw` gives a row's label, answer and level of confidence.
        fn new(classes: usize, rows: usize, draw: impl Fn(&mut Rng) -> [usize; 3]) -> Self {
            let stated = |kind: usize| Stated {
                class: kind / LEVELS,
                signals: vec![Signal::Number((kind % LEVELS) as f64)],
            };
            let mut kinds = Vec::from_iter((0..classes * LEVELS).map(|kind| (Some(stated(kind)), 0)));
            let mut rng = Seed::new(3).rng();
            let row =
                |[label, answer, level]: [usize; 3]| SampledRow { kind: answer * LEVELS + level, label };
            let rows = Vec::from_iter((0..rows).map(|_| row(draw(&mut rng))));
            rows.iter().for_each(|row| kinds[row.kind].1 += 1);
            Self { classes, kinds, rows }
        }

        /// Of two classes, with the share of the second, and the model's chance of error on each.
        fn of_two(share: f64, errors: [f64; 2]) -> Self {
            Self::new(2, 20_000, |rng| {
                let label = usize::from(rng.random_bool(share));
                [label, label ^ usize::from(rng.random_bool(errors[label])), rng.random_range(0..LEVELS)]
            })
        }

        fn estimate(&self, labelled: usize, rng: &mut Rng) -> (Vec<Prevalence>, Vec<SampledRow>) {
            let drawn = rand::seq::index::sample(rng, self.rows.len(), labelled);
            let sample = Vec::from_iter(drawn.iter().map(|row| SampledRow { ..self.rows[row] }));
            let mut kinds = self.kinds.clone();
            sample.iter().for_each(|row| kinds[row.kind].1 -= 1);
            (estimate(self.classes, &kinds, &sample), sample)
        }

        fn truth(&self, class: usize) -> f64 {
            self.rows.iter().filter(|row| row.label == class).count() as f64 / self.rows.len() as f64
        }

        /// Checks how often the last class's interval holds the truth, and gives its width over that of the sample's own.
        fn simulate(&self, name: &str, labelled: usize) -> f64 {
            let class = self.classes - 1;
            let truth = self.truth(class);
            let run = |run: usize| {
                let (found, sample) =
                    self.estimate(labelled, &mut Seed::new(4).named(name).at("run", run).rng());
                assert!(found.iter().all(|own| own.low <= own.share && own.share <= own.high));
                let Prevalence { low, high, .. } = found[class];
                let own = wilson(sample.iter().filter(|row| row.label == class).count(), labelled);
                [f64::from((low..=high).contains(&truth)), high - low, own.1 - own.0]
            };
            let runs = full_runs().unwrap_or(40);
            let outcomes: Vec<[f64; 3]> = (0..runs).into_par_iter().map(run).collect();
            let [covered, width, own] = [0, 1, 2]
                .map(|figure| outcomes.iter().map(|outcome| outcome[figure]).sum::<f64>() / runs as f64);
            eprintln!(
                "| a share's interval holds: {name}, {labelled} labels, {:.2} of the sample's own width | {runs} | {:.1}% |",
                width / own,
                100.0 * covered
            );
            assert!(covered >= if full_runs().is_some() { 0.93 } else { 0.85 }, "{name}: {covered}");
            width / own
        }
    }

    #[test]
    fn simulated_intervals_hold_however_biased_the_model_is_and_narrow_where_it_is_good() {
        for (name, share, errors, labelled, widest) in [
            ("a model that favours one class", 0.5, [0.45, 0.02], 300, 0.9),
            ("a model that favours one class", 0.5, [0.45, 0.02], 30, 1.2),
            ("a model that is mostly wrong", 0.3, [0.9, 0.9], 300, 0.75),
            ("a model of noise", 0.3, [0.5, 0.5], 300, 1.05),
            ("a model that misses 1% of a class", 0.5, [0.0, 0.01], 300, 0.35),
            ("a model that errs on 1% either way", 0.5, [0.005, 0.015], 300, 0.4),
            ("a class of 2%, half missed", 0.02, [0.01, 0.5], 300, 1.15),
            ("a class of 1%, all missed", 0.01, [0.0, 1.0], 300, 1.25),
        ] {
            let ratio = Batch::of_two(share, errors).simulate(name, labelled);
            assert!(ratio <= widest, "{name}: {ratio}");
        }
    }

    #[test]
    fn simulated_intervals_hold_among_many_classes() {
        let batch = Batch::new(10, 20_000, |rng| {
            let (label, level) = (rng.random_range(0..10), rng.random_range(0..LEVELS));
            [
                label,
                if rng.random_bool(0.5 - 0.2 * level as f64) { 9 - rng.random_range(0..3) } else { label },
                level,
            ]
        });
        assert!(batch.simulate("10 classes, with errors drawn to three", 300) < 1.0);
        let (found, _) = batch.estimate(300, &mut Seed::new(5).rng());
        assert_close("the shares' sum", found.iter().map(|own| own.share).sum(), 1.0, 1e-9);
    }

    #[test]
    fn a_batch_that_is_all_labelled_has_no_doubt() {
        let batch = Batch::new(2, 50, |rng| [rng.random_range(0..2), 0, 0]);
        let Prevalence { share, low, high } = batch.estimate(50, &mut Seed::new(5).rng()).0[1];
        [share, low, high]
            .into_iter()
            .for_each(|found| assert_close("the share", found, batch.truth(1), 1e-12));
    }
}
