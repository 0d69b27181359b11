//! The numbers of texts and of folds, as types of their own so that neither is taken for another count.

use std::fmt;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

/// A text's place in the corpus, from 0. Out-of-domain texts follow the corpus's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TextId(pub usize);

/// A fold's number, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FoldId(pub usize);

impl fmt::Display for TextId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for FoldId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T> Index<TextId> for Vec<T> {
    type Output = T;

    fn index(&self, id: TextId) -> &T {
        &self[id.0]
    }
}

impl<T> IndexMut<TextId> for Vec<T> {
    fn index_mut(&mut self, id: TextId) -> &mut T {
        &mut self[id.0]
    }
}
