//! The level of significance, the Wilcoxon signed-rank test, and Holm's correction for a family of tests.

use statrs::function::erf::erfc;

use super::ranks;

/// The level of significance: a test calls a difference real if its p-value is below this.
pub const LEVEL: f64 = 0.05;

/// The most non-zero differences that get an exact p-value. SciPy switches at the same number.
const EXACT_UP_TO: usize = 50;

/// The outcome of a two-sided signed-rank test of `a` against `b`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wilcoxon {
    /// The number of non-zero differences.
    pub n: usize,
    /// min(W+, W−), the rank sums of the positive and of the negative differences.
    pub w: f64,
    pub p_value: f64,
    /// The p-value if all `n` differences had the same sign.
    pub smallest_p: f64,
    /// The mean of a − b over all pairs, equal ones included.
    pub difference: f64,
    /// The rank-biserial correlation (W+ − W−) / (W+ + W−): positive when `a` is the greater.
    pub effect: f64,
}

/// Drops zero differences and averages tied ranks. Differences tie when they are equal as decimals, so
/// 0.3 − 0.2 and 0.2 − 0.1 do.
pub fn wilcoxon(a: &[f64], b: &[f64]) -> Result<Wilcoxon, &'static str> {
    if a.len() != b.len() {
        return Err("the two lists differ in length");
    }
    if a.is_empty() {
        return Err("there are no pairs");
    }
    if a.iter().zip(b).any(|(a, b)| !(a - b).is_finite()) {
        return Err("a value is not a finite number");
    }
    let differences = nonzero_differences(a, b);
    if differences.is_empty() {
        return Err("every difference is zero");
    }
    let difference = differences.iter().sum::<f64>() / a.len() as f64;

    let ranks = ranks(&differences.iter().map(|d| d.abs()).collect::<Vec<_>>());
    let mut positive = 0.0;
    let mut negative = 0.0_f64;
    for (&d, rank) in differences.iter().zip(&ranks) {
        if d > 0.0 { positive += rank } else { negative += rank }
    }
    let w = negative.min(positive);
    let lower_tail = if ranks.len() <= EXACT_UP_TO { exact_tail } else { normal_tail };
    let two_sided = |w| (2.0 * lower_tail(&ranks, w)).min(1.0);
    Ok(Wilcoxon {
        n: ranks.len(),
        w,
        p_value: two_sided(w),
        smallest_p: two_sided(0.0),
        difference,
        effect: (positive - negative) / (positive + negative),
    })
}

/// From the smallest to the largest. Those that differ in size only by rounding are given the same size.
fn nonzero_differences(a: &[f64], b: &[f64]) -> Vec<f64> {
    // Each value is off its decimal by half a unit in the last place, and arithmetic may add a few more.
    let with_rounding = |(a, b): (&f64, &f64)| (a - b, 8.0 * f64::EPSILON * a.abs().max(b.abs()));
    let mut sorted: Vec<(f64, f64)> = a.iter().zip(b).map(with_rounding).collect();
    sorted.retain(|(difference, rounding)| difference.abs() > *rounding);
    sorted.sort_by(|one, other| one.0.abs().total_cmp(&other.0.abs()));
    let ties = sorted.chunk_by(|one, next| next.0.abs() - one.0.abs() <= one.1 + next.1);
    ties.flat_map(|tie| tie.iter().map(|(difference, _)| tie[0].0.copysign(*difference))).collect()
}

/// P(W+ ≤ w) over all 2ⁿ choices of sign, by counting the subsets of the ranks with each sum.
/// Averaged ranks are multiples of ½, so doubling makes them whole.
fn exact_tail(ranks: &[f64], w: f64) -> f64 {
    let doubled = |value: f64| (2.0 * value) as usize;
    let mut subsets = vec![0_u64; doubled(w) + 1];
    subsets[0] = 1;
    for rank in ranks.iter().map(|&rank| doubled(rank)) {
        for sum in (rank..subsets.len()).rev() {
            subsets[sum] += subsets[sum - rank];
        }
    }
    subsets.iter().sum::<u64>() as f64 / (1_u64 << ranks.len()) as f64
}

/// P(W+ ≤ w) for a normal with mean Σr / 2 and variance Σr² / 4, which is the usual variance with
/// its tie correction. No continuity correction, as in SciPy.
fn normal_tail(ranks: &[f64], w: f64) -> f64 {
    let mean = ranks.iter().sum::<f64>() / 2.0;
    let variance = ranks.iter().map(|rank| rank * rank).sum::<f64>() / 4.0;
    erfc((mean - w) / (2.0 * variance).sqrt()) / 2.0
}

/// Holm's adjusted p-values, in the order given: the i-th smallest of m is multiplied by m − i + 1,
/// raised to the one before it, and capped at 1.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&i, &j| p_values[i].total_cmp(&p_values[j]));
    let mut adjusted = vec![0.0; p_values.len()];
    let mut previous = 0.0;
    for (before, test) in order.into_iter().enumerate() {
        previous = ((p_values.len() - before) as f64 * p_values[test]).min(1.0).max(previous);
        adjusted[test] = previous;
    }
    adjusted
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::maths::stats::testing::{assert_close, reference, repeatable};

    #[test]
    fn reproduces_table_5_4_of_the_thesis() {
        let mcd = [0.4210, 0.4521, 0.4118, 0.4044, 0.4636, 0.4594, 0.4455, 0.4136, 0.4098, 0.4341];
        let deb = [0.3630, 0.3597, 0.3159, 0.3057, 0.3400, 0.3515, 0.2505, 0.3804, 0.3654, 0.3571];
        let fde_hist = [0.2770, 0.5544, 0.3853, 0.4688, 0.5353, 0.3638, 0.3244, 0.3814, 0.5294, 0.3937];
        let fde_kde = [0.2768, 0.4733, 0.3460, 0.4872, 0.5465, 0.3045, 0.2821, 0.4243, 0.5091, 0.3490];
        for (a, b, w, p_value) in [
            (mcd, deb, 0.0, 0.001953125),
            (mcd, fde_hist, 24.0, 0.76953125),
            (mcd, fde_kde, 19.0, 0.431640625),
            (deb, fde_hist, 6.0, 0.02734375),
            (deb, fde_kde, 12.0, 0.130859375),
            (fde_hist, fde_kde, 12.0, 0.130859375),
        ] {
            let test = wilcoxon(&a, &b).unwrap();
            assert_eq!((test.n, test.w, test.p_value, test.smallest_p), (10, w, p_value, 0.001953125));
        }
    }

    #[test]
    fn matches_scipy_with_ties_and_zeros_on_both_sides_of_the_exact_limit() {
        #[derive(serde::Deserialize)]
        struct Case {
            a: Vec<f64>,
            b: Vec<f64>,
            n: usize,
            w: f64,
            p_value: f64,
            smallest_p: f64,
            difference: f64,
            effect: f64,
        }
        for case in reference::<Vec<Case>>("wilcoxon") {
            let test = wilcoxon(&case.a, &case.b).unwrap();
            assert_eq!((test.n, test.w), (case.n, case.w));
            assert_close("p_value", test.p_value, case.p_value, 1e-8 * case.p_value);
            assert_close("smallest_p", test.smallest_p, case.smallest_p, 1e-8 * case.smallest_p);
            assert_close("difference", test.difference, case.difference, 1e-12);
            assert_close("effect", test.effect, case.effect, 1e-12);
        }
    }

    #[test]
    fn an_impossible_test_gives_its_reason() {
        assert_eq!(wilcoxon(&[], &[]), Err("there are no pairs"));
        assert_eq!(wilcoxon(&[1.0, 2.0], &[1.0, 2.0]), Err("every difference is zero"));
        assert_eq!(wilcoxon(&[0.1 + 0.2], &[0.3]), Err("every difference is zero"));
        assert_eq!(wilcoxon(&[1.0, 2.0], &[1.0]), Err("the two lists differ in length"));
        assert_eq!(wilcoxon(&[1.0, f64::NAN], &[0.0, 2.0]), Err("a value is not a finite number"));
    }

    #[test]
    fn holm_steps_down_and_keeps_the_order_given() {
        // Times 5, 4, 3, 2 and 1, the sorted values are 0.15625, 0.5, 0.46875, 1.5 and 0.875.
        assert_eq!(holm(&[0.75, 0.125, 0.03125, 0.875, 0.15625]), [1.0, 0.5, 0.15625, 1.0, 0.5]);
        assert!(holm(&[]).is_empty());
    }

    proptest! {
        #![proptest_config(repeatable())]

        #[test]
        fn the_unit_of_the_values_changes_nothing(
            pairs in prop::collection::vec((40..50, 40..50), 1..12),
            unit in prop_oneof![Just(100.0), Just(1e9), Just(3.0), Just(0.07)],
        ) {
            let test = |unit: f64| {
                let (a, b): (Vec<f64>, Vec<f64>) =
                    pairs.iter().map(|&(a, b)| (f64::from(a) / unit, f64::from(b) / unit)).unzip();
                wilcoxon(&a, &b).map(|test| (test.n, test.w, test.p_value))
            };
            prop_assert_eq!(test(unit), test(1.0));
        }

        #[test]
        fn the_exact_p_is_the_share_of_sign_choices_at_least_as_extreme(
            differences in prop::collection::vec(prop_oneof![-3..0, 1..4].prop_map(f64::from), 1..9),
        ) {
            let zeros = vec![0.0; differences.len()];
            let observed = wilcoxon(&differences, &zeros).unwrap();
            let choices = 1_u32 << differences.len();
            let as_extreme = (0..choices).filter(|signs| {
                let flip = |(i, &d): (usize, &f64)| if (signs >> i) & 1 == 1 { -d } else { d };
                let flipped: Vec<f64> = differences.iter().enumerate().map(flip).collect();
                wilcoxon(&flipped, &zeros).unwrap().w <= observed.w
            });
            prop_assert_eq!(observed.p_value, as_extreme.count() as f64 / f64::from(choices));
        }
    }
}
