//! Properties of folds and roles.

use std::collections::HashMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::maths::stats::one_each;
use crate::support::random::Seed;

fn spread(counts: impl Iterator<Item = usize> + Clone) -> usize {
    counts.clone().max().unwrap() - counts.min().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn nothing_shared_crosses_roles(
        rows in vec((0..400, 0..400, proptest::option::of(0..100)), 40..80),
        folds in 2..6usize,
        seed: u64,
    ) {
        let line = |(c, s, doc): &(i32, i32, Option<i32>)| {
            format!("{c},{s},{}\n", doc.map(|doc| doc.to_string()).unwrap_or_default())
        };
        let csv = format!("c,s,doc\n{}", rows.iter().map(line).collect::<String>());
        let reading = CorpusSettings { group: Some("doc".into()), ..rewrites("c", "s") };
        let examples = corpus(&csv, &reading).unwrap().examples;
        let (labels, groups): (Vec<_>, Vec<_>) = examples.iter().map(|e| (e.labels.iter().next().unwrap(), e.group)).unzip();
        let fold_of = test_folds(&one_each(&labels), &groups, folds, Seed::new(seed)).unwrap();
        let mut times_tested = vec![0; examples.len()];
        for fold in 0..folds {
            let is_test: Vec<bool> = fold_of.iter().map(|&f| f == fold).collect();
            let roles = roles(&one_each(&labels), &groups, &is_test, 0.1, 0.2, Seed::new(seed)).unwrap();
            for role in [Role::Train, Role::Validation, Role::Calibration, Role::Test] {
                prop_assert!(roles.contains(&role));
            }
            let mut role_of = HashMap::new();
            for (i, (example, role)) in examples.iter().zip(roles).enumerate() {
                times_tested[i] += usize::from(role == Role::Test);
                let pair = example.rewrite.unwrap().to_string();
                for tie in [("text", &example.text), ("pair", &pair), ("doc", &example.extra[0])] {
                    let first = *role_of.entry((tie.0, tie.1.clone())).or_insert(role);
                    prop_assert!(tie.1.is_empty() || first == role, "{tie:?}");
                }
            }
        }
        prop_assert!(times_tested.iter().all(|&times| times == 1));
    }

    #[test]
    fn folds_are_stratified_to_within_one_group(
        shape in vec((prop_oneof![6 => Just(0usize), 3 => Just(1), 1 => Just(2)], 1..=4usize), 20..200),
        largest in 1..=4usize,
        folds in 2..=10usize,
        seed: u64,
    ) {
        let rows = shape.iter().enumerate().flat_map(|(g, &(label, n))| vec![(label, g); n.min(largest)]);
        let (labels, groups): (Vec<_>, Vec<_>) = rows.unzip();
        let fold_of = test_folds(&one_each(&labels), &groups, folds, Seed::new(seed)).unwrap();
        let count = |fold, class: Option<usize>| {
            fold_of.iter().zip(&labels).filter(|&(&f, &l)| f == fold && class.is_none_or(|c| c == l)).count()
        };
        for class in 0..3 {
            prop_assert!(spread((0..folds).map(|fold| count(fold, Some(class)))) <= largest);
        }
        let allowed = if largest == 1 { 1 } else { 3 * largest };
        prop_assert!(spread((0..folds).map(|fold| count(fold, None))) <= allowed);
    }

    #[test]
    fn held_out_shares_are_stratified(sizes in vec(1..150usize, 2..5), seed: u64) {
        let mut labels: Vec<usize> = sizes.iter().enumerate().flat_map(|(l, &n)| vec![l; n]).collect();
        labels.extend([0; 20]);
        let groups: Vec<usize> = (0..labels.len()).collect();
        let roles = roles(&one_each(&labels), &groups, &vec![false; labels.len()], 0.1, 0.2, Seed::new(seed)).unwrap();
        for (role, share) in [(Role::Validation, 0.1), (Role::Calibration, 0.2)] {
            let picked = roles.iter().filter(|&&r| r == role).count();
            prop_assert_eq!(picked as f64, (share * labels.len() as f64).round());
            for class in 0..sizes.len() {
                let of_class = || roles.iter().zip(&labels).filter(|&(_, &l)| l == class).map(|(r, _)| *r);
                let due = share * of_class().count() as f64;
                prop_assert!((of_class().filter(|&r| r == role).count() as f64 - due).abs() < 2.0);
                prop_assert!(of_class().any(|r| r == Role::Train));
            }
        }
    }
}

#[test]
fn the_seed_decides_the_split() {
    let (labels, groups): (Vec<_>, Vec<_>) = (0..100).map(|i| (i % 2, i / 2)).unzip();
    let folds = |seed| test_folds(&one_each(&labels), &groups, 5, Seed::new(seed)).unwrap();
    let roles = |seed| roles(&one_each(&labels), &groups, &[false; 100], 0.2, 0.0, Seed::new(seed)).unwrap();
    assert!(folds(1) == folds(1) && folds(1) != folds(2));
    assert!(roles(1) == roles(1) && roles(1) != roles(2));
    assert!(!roles(1).contains(&Role::Calibration));
}

#[test]
fn impossible_splits_are_refused() {
    let labels = [0, 1, 0, 1];
    let groups = [0, 0, 1, 1];
    let seed = Seed::new(0);
    assert_refused(test_folds(&one_each(&labels), &groups, 3, seed), &["only 2 groups"]);
    assert_refused(test_folds(&one_each(&labels), &groups, 1, seed), &["`folds` is 1"]);
    let is_test = [true, true, false, false];
    assert_refused(
        roles(&one_each(&labels), &groups, &is_test, 0.1, 0.0, seed),
        &["`validation`", "too few"],
    );
    assert_refused(
        roles(&one_each(&labels), &groups, &is_test, 0.0, f64::NAN, seed),
        &["`calibration` is NaN"],
    );
    assert_refused(
        roles(&one_each(&[0, 1, 0, 0]), &groups, &is_test, 0.0, 0.0, seed),
        &["class 2", "no training row"],
    );
}

#[test]
fn a_role_has_one_name() {
    for role in [Role::Train, Role::Validation, Role::Calibration, Role::Test] {
        assert_eq!(serde_json::to_value(role).unwrap(), role.name());
        assert_eq!(Role::parse(role.name()), Some(role));
    }
}
