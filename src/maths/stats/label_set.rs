//! A text's labels, or a classifier's answer for it.

use serde::{Deserialize, Serialize};

/// Positions among the classes, rising and distinct. Where a text has one class, there is exactly one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Labels(Vec<usize>);

impl Labels {
    /// What stands between the names of several labels in one cell of a table.
    pub const JOINER: &str = "|";
    /// What a page or a review sheet shows for a text with no label.
    pub const NONE: &str = "(no label)";

    pub fn one(class: usize) -> Self {
        Self(vec![class])
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.0.iter().copied()
    }

    pub fn has(&self, class: usize) -> bool {
        self.0.contains(&class)
    }

    /// These labels, but for those that `other` has too.
    pub fn without<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = usize> + Clone {
        self.iter().filter(|&class| !other.has(class))
    }

    /// The names as a table's cell, which is empty if there is none.
    pub fn names(&self, classes: &[String]) -> String {
        Vec::from_iter(self.iter().map(|class| classes[class].as_str())).join(Self::JOINER)
    }

    /// A cell from [`Self::names`], for a reader.
    pub fn shown(names: &str) -> &str {
        if names.is_empty() { Self::NONE } else { names }
    }
}

impl FromIterator<usize> for Labels {
    fn from_iter<I: IntoIterator<Item = usize>>(classes: I) -> Self {
        let mut classes = Vec::from_iter(classes);
        classes.sort_unstable();
        classes.dedup();
        Self(classes)
    }
}

#[cfg(test)]
pub fn one_each(classes: &[usize]) -> Vec<Labels> {
    classes.iter().copied().map(Labels::one).collect()
}
