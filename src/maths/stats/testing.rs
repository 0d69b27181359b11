//! What the tests of the maths share: reference values, a tolerance, repeatable properties and simulations.

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::support::random::{Rng, Seed};

/// One section of what `tests/reference/stats_reference.py` writes.
pub fn reference<T: DeserializeOwned>(name: &str) -> T {
    section(include_str!("../../../tests/reference/stats_reference.json"), name)
}

pub fn section<T: DeserializeOwned>(json: &str, name: &str) -> T {
    let mut sections: Value = serde_json::from_str(json).unwrap();
    let section = sections[name].take();
    assert_ne!(section, Value::Array(Vec::new()), "`{name}` has no cases");
    serde_json::from_value(section).unwrap()
}

#[track_caller]
pub fn assert_close(what: &str, found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{what} is {found}, not {expected} ± {tolerance}");
}

pub fn repeatable() -> Config {
    Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Checks a property on more values than [`repeatable`] gives.
#[track_caller]
pub fn seeded<S: Strategy>(values: S, check: impl Fn(S::Value)) {
    let checked = TestRunner::new(Config { cases: 256, ..repeatable() }).run(&values, |value| {
        check(value);
        Ok(())
    });
    checked.unwrap();
}

/// `make bench` sets this to the number of runs of each full simulation.
pub fn full_runs() -> Option<usize> {
    std::env::var("DUDA_SIMULATED_RUNS").ok().map(|runs| runs.parse().unwrap())
}

/// The share of seeded runs in which something happens. It prints a row for `make bench`.
pub fn simulated_share(name: &str, small_runs: usize, happens: impl Fn(&mut Rng) -> bool + Sync) -> f64 {
    let runs = full_runs().unwrap_or(small_runs);
    let seed = Seed::new(1).named(name);
    let count = (0..runs).into_par_iter().filter(|&run| happens(&mut seed.at("run", run).rng())).count();
    let share = count as f64 / runs as f64;
    eprintln!("| {name} | {runs} | {:.1}% |", 100.0 * share);
    share
}
