//! Deals whole groups into test folds, and a fold's other groups into roles.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::artifacts::Role;
use crate::maths::stats::Labels;
use crate::support::error::{bad_input, require};
use crate::support::random::{Rng, Seed};

#[derive(Default)]
struct Group {
    rows: Vec<usize>,
    /// Rows per class.
    counts: BTreeMap<usize, usize>,
}

impl Group {
    fn commonest_class(&self) -> Option<usize> {
        self.counts.iter().max_by_key(|(_, count)| **count).map(|(class, _)| *class)
    }
}

/// The groups of these rows, largest first. Those of one make-up are adjacent, in random order.
fn gather(
    labels: &[Labels],
    groups: &[usize],
    rows: impl Iterator<Item = usize>,
    rng: &mut Rng,
) -> Vec<Group> {
    let mut by_id: BTreeMap<usize, Group> = BTreeMap::new();
    for row in rows {
        let group = by_id.entry(groups[row]).or_default();
        group.rows.push(row);
        labels[row].iter().for_each(|label| *group.counts.entry(label).or_default() += 1);
    }
    let mut gathered: Vec<Group> = by_id.into_values().collect();
    gathered.shuffle(rng);
    gathered.sort_by(|a, b| (Reverse(a.rows.len()), &a.counts).cmp(&(Reverse(b.rows.len()), &b.counts)));
    gathered
}

/// Each example's test fold: grouped, stratified, seeded and balanced in size.
pub fn test_folds(labels: &[Labels], groups: &[usize], folds: usize, seed: Seed) -> Result<Vec<usize>> {
    require!(folds >= 2, "`folds` is {folds}, which leaves nothing to train on. Set it to 2 or more");
    let groups = gather(labels, groups, 0..labels.len(), &mut seed.rng());
    require!(
        folds <= groups.len(),
        "`folds` is {folds}, but the corpus has only {} groups of texts that must stay together. Lower \
         `folds`, add rows, or choose a finer `group` column",
        groups.len()
    );
    let mut totals = vec![0; labels.iter().flat_map(Labels::iter).max().map_or(0, |last| last + 1)];
    for label in labels.iter().flat_map(Labels::iter) {
        totals[label] += 1;
    }
    let mut held = vec![vec![0; totals.len()]; folds];
    let mut sizes = vec![0; folds];
    let mut fold_of = vec![0; labels.len()];
    for group in groups {
        // Greedily minimises Σ held² / total over folds and classes, which is the chi-squared distance
        // from equal shares up to constants. An empty fold costs nothing, so none stays empty.
        let cost = |fold: usize| -> f64 {
            group.counts.iter().map(|(&class, n)| (held[fold][class] * n) as f64 / totals[class] as f64).sum()
        };
        let cheapest = (0..folds).min_by(|&a, &b| cost(a).total_cmp(&cost(b)).then(sizes[a].cmp(&sizes[b])));
        let fold = cheapest.unwrap_or_default();
        sizes[fold] += group.rows.len();
        for row in group.rows {
            labels[row].iter().for_each(|label| held[fold][label] += 1);
            fold_of[row] = fold;
        }
    }
    Ok(fold_of)
}

/// Each example's role within one fold. `validation` and `calibration` are shares of the groups that are
/// not test, and a share above 0 gets at least one.
pub fn roles(
    labels: &[Labels],
    groups: &[usize],
    is_test: &[bool],
    validation: f64,
    calibration: f64,
    seed: Seed,
) -> Result<Vec<Role>> {
    let mut rng = seed.rng();
    let mut spare = gather(labels, groups, (0..labels.len()).filter(|&row| !is_test[row]), &mut rng);
    let available = spare.len();

    // Each class's largest group always trains, so that no draw can leave a rare class unlearnt.
    let mut untrained: BTreeSet<usize> = labels.iter().flat_map(Labels::iter).collect();
    spare.retain(|group| group.counts.keys().filter(|class| untrained.remove(class)).count() == 0);
    if let Some(class) = untrained.first() {
        return Err(bad_input!(
            "class {} (counting from 1, as `duda inspect` lists them) has no training row in a fold, since \
             all its texts are tested there. Give it texts in more groups, or remove it",
            class + 1
        ));
    }

    let mut roles: Vec<Role> =
        is_test.iter().map(|&test| if test { Role::Test } else { Role::Train }).collect();
    spare.sort_by_cached_key(Group::commonest_class);
    for (role, share) in [(Role::Validation, validation), (Role::Calibration, calibration)] {
        require!((0.0..1.0).contains(&share), "`{}` is {share}. Give a share from 0 to below 1", role.name());
        if share == 0.0 {
            continue;
        }
        let count = ((share * available as f64).round() as usize).max(1);
        let total = spare.len();
        require!(
            count <= total,
            "`validation` ({validation}) and `calibration` ({calibration}) leave too few of a fold's \
             {available} groups to train on every class. Lower them, or add rows"
        );
        // Systematic sampling: evenly spaced picks from a list sorted by class and size are stratified
        // by both.
        let mut credit = rng.random_range(0..total);
        spare.retain(|group| {
            credit += count;
            let is_picked = credit >= total;
            if is_picked {
                credit -= total;
                group.rows.iter().for_each(|&row| roles[row] = role);
            }
            !is_picked
        });
    }
    Ok(roles)
}
