//! Whether two systems differ in a figure that is a mean over the same rows.

use std::hash::Hash;

use indexmap::IndexMap;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::paired::FEWEST_GROUPS;
use super::{Change, mcnemar, mean_sd};

/// Values are shares from 0 to 1, so anything smaller than this is rounding.
const ROUNDING: f64 = 1e-9;

/// Each row is its group and its value under each system. Rows of one group are not independent, so their
/// differences are summed first. The interval and the test are then Student's. Where all the groups that differ do so
/// by one amount, as hits and misses do, the test is McNemar's exact one.
pub fn paired_means<G: Hash + Eq>(
    rows: impl IntoIterator<Item = (G, [f64; 2])>,
) -> Result<Change, &'static str> {
    let mut by_group: IndexMap<G, f64> = IndexMap::new();
    let mut totals = [0.0; 2];
    let mut count = 0.0;
    for (group, [first, second]) in rows {
        *by_group.entry(group).or_default() += second - first;
        totals = [totals[0] + first, totals[1] + second];
        count += 1.0;
    }
    let sums = Vec::from_iter(by_group.into_values());
    let (mean, deviation) = mean_sd(&sums);
    let mean = mean.ok_or("there are no items")?;
    let groups = sums.len() as f64;
    let student = deviation.filter(|&sd| sd > ROUNDING).zip(StudentsT::new(0.0, 1.0, groups - 1.0).ok());
    let student = student.map(|(deviation, distribution)| (deviation / groups.sqrt(), distribution));

    let differing = Vec::from_iter(sums.iter().filter(|sum| sum.abs() > ROUNDING));
    let have_one_size = differing.iter().all(|sum| (sum.abs() - differing[0].abs()).abs() <= ROUNDING);
    let gains = differing.iter().filter(|sum| sum.is_sign_positive()).count();
    let p_value = match &student {
        Some((error, distribution)) if !have_one_size => 2.0 * distribution.sf((mean / error).abs()),
        _ => mcnemar(gains, differing.len() - gains),
    };
    let interval = student.filter(|_| differing.len() >= FEWEST_GROUPS).map(|(error, distribution)| {
        let reach = distribution.inverse_cdf(0.975) * error;
        let end = |sum: f64| (sum * groups / count).clamp(-1.0, 1.0);
        (end(mean - reach), end(mean + reach))
    });
    Ok(Change {
        values: totals.map(|total| total / count),
        interval: interval.ok_or("the items differ too seldom, or too evenly, for an interval"),
        p_value: Ok(p_value),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::{assert_close, reference};

    #[test]
    fn matches_scipy_on_hits_on_shares_and_on_groups() {
        #[derive(serde::Deserialize)]
        struct Case {
            rows: Vec<(usize, [f64; 2])>,
            interval: (f64, f64),
            p_value: f64,
        }
        for case in reference::<Vec<Case>>("paired_means") {
            let change = paired_means(case.rows).unwrap();
            assert_close("p", change.p_value.unwrap(), case.p_value, 1e-7 * case.p_value);
            assert_close("the low end", change.interval.unwrap().0, case.interval.0, 1e-7);
            assert_close("the high end", change.interval.unwrap().1, case.interval.1, 1e-7);
        }
    }

    #[test]
    fn few_or_even_differences_get_an_exact_p_and_no_interval() {
        // A hundred copies of one item are one piece of evidence.
        let copies = vec![(0, [0.0, 1.0]); 100];
        let apart = |row: [f64; 2], count: usize| Vec::from_iter((0..count).map(|group| (group, row)));
        for (rows, p) in
            [(copies, 1.0), (apart([0.1 + 0.2, 0.3], 50), 1.0), (apart([0.0, 1.0], 12), 2.0 / 4096.0)]
        {
            let change = paired_means(rows).unwrap();
            assert_close("p", change.p_value.unwrap(), p, 1e-12);
            assert!(change.interval.is_err());
        }
        assert_eq!(paired_means(apart([0.0, 1.0], 0)).err(), Some("there are no items"));
    }
}
