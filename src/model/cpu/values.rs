//! The values of a forward pass, each kept until its last reader is done.

use std::collections::HashMap;

use super::product::Int8Rows;
use crate::model::encoder::{Encoder, Value};

pub struct Values {
    /// One for each step so far.
    pub all: Vec<Vec<f32>>,
    /// Those that int8 layers read, with those layers' place in the rounding. One that nothing else reads may be empty
    /// in `all`.
    pub rounded: HashMap<(Value, usize), Int8Rows>,
    /// How many readers each still has.
    readers: Vec<usize>,
}

impl Values {
    pub fn new(encoder: &Encoder) -> Self {
        let mut readers = vec![0; encoder.steps.len()];
        for &value in encoder.steps.iter().flat_map(|step| &step.inputs).chain(&encoder.outputs) {
            readers[value] += 1;
        }
        Self { all: Vec::new(), rounded: HashMap::new(), readers }
    }

    /// A value to write over. Only its last reader is spared a copy.
    pub fn take(&mut self, value: Value) -> Vec<f32> {
        if self.readers[value] == 1 { std::mem::take(&mut self.all[value]) } else { self.all[value].clone() }
    }

    pub fn release(&mut self, value: Value) {
        self.readers[value] -= 1;
        if self.readers[value] == 0 {
            self.all[value] = Vec::new();
            self.rounded.retain(|&(own, _), _| own != value);
        }
    }
}
