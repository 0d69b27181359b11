//! How far down a ranking the error rate is within a target, with a stated confidence: Learn-then-Test
//! (Angelopoulos et al., 2021), with the cuts tested in a fixed order.

use std::collections::HashMap;

use statrs::distribution::{ContinuousCDF, Normal};
use statrs::function::beta::checked_beta_reg;

use super::HeldOut;
use super::order::RiskOrder;
use crate::maths::probability::sigmoid;

/// The cuts decide 1/STEPS, 2/STEPS … all of the texts.
const STEPS: usize = 100;
/// The chance that the texts which a [`Shortfall`] asks for do give a threshold.
const POWER: f64 = 0.8;

#[derive(Clone, Copy)]
pub struct Promise {
    /// The error rate to allow among the decided texts.
    pub target: f64,
    /// The chance to allow that the true rate is above it.
    pub level: f64,
    pub is_loss_binary: bool,
}

/// Why a promise could not be made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shortfall {
    /// The texts that it was tested on.
    pub texts: usize,
    /// About how many times as many would do. None if not even the surest seem to be within the target.
    pub times_needed: Option<f64>,
    /// The least whole percentage that these texts could promise, if one is below a half.
    pub reachable: Option<f64>,
}

/// The texts that one cut decides, with the sums over their groups that the design effect takes.
#[derive(Clone, Copy, Default)]
struct Decided {
    /// The greatest that is decided.
    risk: f64,
    texts: f64,
    errors: f64,
    /// By the ranking's own chances, which are far smoother than the errors.
    expected_errors: f64,
    sizes_squared: f64,
    errors_squared: f64,
    sizes_by_errors: f64,
}

/// The risks that part the texts into [`STEPS`] even runs. Each lies midway between two texts', so that it splits no tie.
fn cuts(mut risks: Vec<f64>) -> Vec<f64> {
    risks.sort_by(f64::total_cmp);
    let after = |step: usize| {
        let risk = *risks.get((step * risks.len()).div_ceil(STEPS).checked_sub(1)?)?;
        let next = risks.get(risks.partition_point(|&other| other <= risk));
        Some(next.map_or(f64::INFINITY, |next| risk.midpoint(*next)))
    };
    let mut cuts = Vec::from_iter((1..=STEPS).filter_map(after));
    cuts.dedup();
    cuts
}

impl Decided {
    fn of<'a>(rows: impl Iterator<Item = &'a HeldOut>) -> Self {
        let mut groups: HashMap<usize, (f64, f64)> = HashMap::new();
        let mut sums = Self::default();
        rows.for_each(|row| sums.add(row, groups.entry(row.group).or_default()));
        sums
    }

    /// Takes the texts and the errors of the row's group so far.
    fn add(&mut self, row: &HeldOut, (size, errors): &mut (f64, f64)) {
        let wrong = row.loss;
        self.texts += 1.0;
        self.errors += wrong;
        self.sizes_squared += 2.0 * *size + 1.0;
        self.errors_squared += wrong * (2.0 * *errors + wrong);
        self.sizes_by_errors += *errors + wrong * (*size + 1.0);
        *size += 1.0;
        *errors += wrong;
    }

    /// From strict to lax.
    fn at_each_cut(rows: &[HeldOut], order: &RiskOrder) -> Vec<Self> {
        let open = Vec::from_iter(rows.iter().filter(|row| row.uncertainty.is_finite()));
        let risks = Vec::from_iter(open.iter().map(|row| order.risk(row)));
        // Within one class the ranking is the uncertainty's own, which no label has a say in.
        let is_one_class = open.windows(2).all(|pair| pair[0].predicted == pair[1].predicted);
        let tested = if order.learnt_from_calibration && !is_one_class {
            order.left_out_risks(&open)
        } else {
            risks.clone()
        };
        let mut ranked = Vec::from_iter(tested.into_iter().zip(open));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut ranked = ranked.into_iter().peekable();
        let mut groups: HashMap<usize, (f64, f64)> = HashMap::new();
        let mut sums = Self::default();
        let at = |cut: f64| {
            while let Some((_, row)) = ranked.next_if(|&(risk, _)| risk <= cut) {
                sums.add(row, groups.entry(row.group).or_default());
                sums.expected_errors += sigmoid(order.risk(row));
            }
            (sums.texts > 0.0).then_some(Self { risk: cut, ..sums })
        };
        cuts(risks).into_iter().filter_map(at).collect()
    }

    /// The size of the group that a text is in, on average.
    fn usual_group(&self) -> f64 {
        self.sizes_squared / self.texts
    }

    /// How many times the error rate's variance is that of independent texts. It counts in one more group that is all
    /// wrong, so that a few groups which happen to be sound cannot pass for independent texts.
    fn design_effect(&self) -> f64 {
        let group = self.usual_group();
        let texts = self.texts + group;
        let rate = (self.errors + group) / texts;
        let squares = self.errors_squared - 2.0 * rate * self.sizes_by_errors
            + rate.powi(2) * self.sizes_squared
            + (group * (1.0 - rate)).powi(2);
        let independent = texts * rate * (1.0 - rate);
        if independent > 0.0 { (squares / independent).clamp(1.0, group) } else { group }
    }

    /// The chance of so few errors if the true rate were the target, on what the texts are worth as independent ones (Korn
    /// and Graubard, 1998). Losses of 0 or 1 take the exact binomial test, and others the Hoeffding-Bentkus bound (Bates
    /// et al., 2021).
    fn p_value(&self, Promise { target, is_loss_binary, .. }: Promise) -> f64 {
        let [texts, errors] = [self.texts, self.errors].map(|count| count / self.design_effect());
        let binomial =
            |errors: f64| checked_beta_reg(texts - errors, errors + 1.0, 1.0 - target).unwrap_or(1.0);
        if is_loss_binary {
            return binomial(errors);
        }
        let rate = (errors / texts).min(target);
        let term = |own: f64, expected: f64| if own > 0.0 { own * (own / expected).ln() } else { 0.0 };
        let hoeffding = (-texts * (term(rate, target) + term(1.0 - rate, 1.0 - target))).exp();
        hoeffding.min(std::f64::consts::E * binomial(errors.ceil()))
    }
}

/// The fewest independent texts that can pass either test, which they do if none is wrong.
pub fn fewest_texts(target: f64, level: f64) -> usize {
    ((level.ln() / (1.0 - target).ln()).ceil() as usize).max(1)
}

impl Promise {
    /// The greatest risk that may be decided.
    pub fn greatest_risk(self, calibration: &[HeldOut], order: &RiskOrder) -> Result<f64, Shortfall> {
        if self.target >= 1.0 {
            return Ok(f64::INFINITY);
        }
        let cuts = Decided::at_each_cut(calibration, order);
        self.laxest(&cuts).ok_or_else(|| {
            let laxer = (1..50).map(|percent| f64::from(percent) / 100.0);
            Shortfall {
                texts: calibration.len(),
                times_needed: cuts.iter().filter_map(|cut| self.times_needed(cut)).reduce(f64::min),
                reachable: laxer
                    .filter(|&target| target > self.target)
                    .find(|&target| Self { target, ..self }.laxest(&cuts).is_some()),
            }
        })
    }

    /// About how many calibration texts would pass, going by these. None if not even the surest seem to be within the target.
    pub fn texts_needed(self, rows: &[HeldOut], order: &RiskOrder) -> Option<usize> {
        // Even a model that guesses is right on its few surest texts now and then.
        const FEWEST_TO_GO_BY: f64 = 10.0;
        let times = Decided::at_each_cut(rows, order)
            .iter()
            .filter(|cut| cut.texts >= FEWEST_TO_GO_BY)
            .filter_map(|cut| self.times_needed(cut))
            .reduce(f64::min)?;
        Some((times * rows.len() as f64).ceil() as usize)
    }

    /// The laxest cut before the first that fails. The strictest cuts would fail by one unlucky error and end the
    /// search, so it starts where the ranking's chances make a pass likeliest.
    fn laxest(self, cuts: &[Decided]) -> Option<f64> {
        let possible = cuts
            .iter()
            .enumerate()
            .filter_map(|(index, cut)| Some((index, self.room(cut, cut.expected_errors)?)));
        let (start, _) = possible.max_by(|a, b| a.1.total_cmp(&b.1))?;
        let passed = cuts[start..].iter().take_while(|cut| cut.p_value(self) <= self.level);
        passed.last().map(|cut| cut.risk)
    }

    /// How far so many errors would leave the texts within the target, on the scale of a test. None if they are too few to pass.
    fn room(self, cut: &Decided, errors: f64) -> Option<f64> {
        let could_pass = cut.texts / cut.usual_group() >= fewest_texts(self.target, self.level) as f64;
        could_pass.then(|| (self.target - errors / cut.texts) * cut.texts.sqrt())
    }

    /// The room that these texts have, if their losses are the expected ones.
    pub fn room_in<'a>(self, decided: impl Iterator<Item = &'a HeldOut>) -> Option<f64> {
        let decided = Decided::of(decided);
        self.room(&decided, decided.errors)
    }

    /// Whether these decided calibration texts show an error rate within the target.
    pub fn holds_on<'a>(self, decided: impl Iterator<Item = &'a HeldOut>) -> bool {
        let decided = Decided::of(decided);
        decided.texts > 0.0 && (self.target >= 1.0 || decided.p_value(self) <= self.level)
    }

    /// How many times as many texts would pass at this cut, going by these.
    fn times_needed(self, cut: &Decided) -> Option<f64> {
        // The Hoeffding-Bentkus bound is about e times the binomial one.
        let level = if self.is_loss_binary { self.level } else { self.level / std::f64::consts::E };
        let [sure, lucky] = [1.0 - level, POWER].map(|chance| Normal::standard().inverse_cdf(chance));
        let spread = |rate: f64| (rate * (1.0 - rate)).sqrt();
        // The ranking's expectation keeps a few flawless texts from passing for a rate of 0.
        let rate = (cut.errors + cut.expected_errors) / (2.0 * cut.texts);
        let gap = self.target - rate;
        let independent = ((sure * spread(self.target) + lucky * spread(rate)) / gap).powi(2);
        (gap > 0.0).then(|| {
            independent.max(fewest_texts(self.target, self.level) as f64) * cut.design_effect() / cut.texts
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROMISE: Promise = Promise { target: 0.12, level: 0.1, is_loss_binary: true };

    /// The first `errors` texts are wrong, and all are equally sure.
    fn promised(texts: usize, group_size: usize, errors: usize) -> Result<f64, Shortfall> {
        let row = |row| HeldOut {
            predicted: 0,
            uncertainty: 0.5,
            loss: (row < errors).into(),
            group: row / group_size,
        };
        let rows = Vec::from_iter((0..texts).map(row));
        PROMISE.greatest_risk(&rows, &RiskOrder::fit(1, &[], &rows))
    }

    #[test]
    fn a_few_lucky_answers_give_no_number_of_texts_needed() {
        // After the surest `lucky` texts, every other one is wrong.
        let needed = |lucky: usize| {
            let row = |row: usize| HeldOut {
                predicted: 0,
                uncertainty: row as f64 / 100.0,
                loss: (row >= lucky && (row - lucky).is_multiple_of(2)).into(),
                group: row,
            };
            let rows = Vec::from_iter((0..100).map(row));
            PROMISE.texts_needed(&rows, &RiskOrder::fit(1, &[], &rows))
        };
        assert_eq!(needed(4), None);
        assert!(
            needed(60)
                .is_some_and(|texts| (fewest_texts(PROMISE.target, PROMISE.level)..200).contains(&texts)),
            "{:?}",
            needed(60)
        );
    }

    /// SciPy: `binom.cdf(0, n, 0.12)` is 0.1002 for 18 and 0.0881 for 19. With 3 errors it is 0.1065 for 53
    /// and 0.0983 for 54. Of a million, `binom.ppf(0.1, n, 0.12)` is 119,584.
    #[test]
    fn it_passes_where_the_exact_binomial_test_does_and_counts_a_group_that_errs_together_once() {
        let passes = |texts, group_size, errors| promised(texts, group_size, errors).is_ok();
        assert_eq!(fewest_texts(PROMISE.target, PROMISE.level), 19);
        assert_eq!([passes(18, 1, 0), passes(19, 1, 0)], [false, true]);
        assert_eq!([passes(53, 1, 3), passes(54, 1, 3)], [false, true]);
        assert_eq!([passes(180, 10, 0), passes(190, 10, 0)], [false, true]);
        assert_eq!([passes(530, 10, 30), passes(540, 10, 30)], [false, true]);

        let of_a_million = |errors: f64| {
            let texts = 1e6;
            let sums = Decided { texts, errors, sizes_squared: texts, ..Decided::default() };
            Decided { errors_squared: errors, sizes_by_errors: errors, ..sums }.p_value(PROMISE)
        };
        assert!(of_a_million(119_583.0) < 0.1 && of_a_million(119_584.0) > 0.1);
    }

    /// SciPy: `binom.cdf(20, 100, t)` is 0.1027 at 26% and 0.0684 at 27%.
    #[test]
    fn a_shortfall_says_whether_more_texts_or_a_laxer_target_would_do() {
        let too_few = promised(10, 1, 0).unwrap_err();
        assert!(too_few.times_needed.is_some_and(|times| (1.9..6.0).contains(&times)), "{too_few:?}");
        let too_wrong = Shortfall { texts: 100, times_needed: None, reachable: Some(0.27) };
        assert_eq!(promised(100, 1, 20), Err(too_wrong));
    }
}
