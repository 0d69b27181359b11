//! What the tests of the maths share: reference values, a tolerance and repeatable properties.

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde::de::DeserializeOwned;
use serde_json::Value;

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
