//! Connected components, by union-find.

use std::collections::HashMap;
use std::hash::Hash;

use indexmap::IndexSet;

/// Each item's component, numbered from 0 by first appearance. Items that share a tie are connected.
pub fn components<T: Hash + Eq>(ties: impl Iterator<Item = impl IntoIterator<Item = T>>) -> Vec<usize> {
    let mut parents = Vec::new();
    let mut first_with = HashMap::new();
    for (item, own) in ties.enumerate() {
        parents.push(item);
        for tie in own {
            let theirs = root(&mut parents, *first_with.entry(tie).or_insert(item));
            let ours = root(&mut parents, item);
            parents[ours] = theirs;
        }
    }
    let mut roots = IndexSet::new();
    (0..parents.len()).map(|item| roots.insert_full(root(&mut parents, item)).0).collect()
}

fn root(parents: &mut [usize], mut item: usize) -> usize {
    while parents[item] != item {
        parents[item] = parents[parents[item]];
        item = parents[item];
    }
    item
}
