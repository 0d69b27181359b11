//! Cuts a blueprint down to the work that some outputs need.
//!
//! Where only each text's first token is read, as by BERT's classifier, the steps below compute only
//! that row, down to the keys and values of the nearest attention.

use std::collections::HashMap;

use crate::model::blueprint::{Operation, Rows, Step, Value};

/// The steps that are left, and where the outputs are among them.
pub fn trim(steps: Vec<Step>, outputs: &[Value]) -> (Vec<Step>, Vec<Value>) {
    let needs = needed_rows(&steps, outputs);
    let mut trimmed = Trimmed::default();
    for (value, (step, rows)) in steps.into_iter().zip(needs).enumerate() {
        let Some(rows) = rows else { continue };
        let inputs = step.inputs.iter().enumerate();
        let inputs: Vec<Value> = inputs
            .map(|(place, &input)| trimmed.get(input, rows_read(&step.operation, place, rows)))
            .collect();
        let new = match step.operation {
            Operation::First => inputs[0],
            Operation::Embed(_) | Operation::Frozen => trimmed.push(step),
            _ => trimmed.push(Step { inputs, rows, ..step }),
        };
        trimmed.places.insert(value, new);
    }
    let outputs = outputs.iter().map(|output| trimmed.places[output]).collect();
    (trimmed.steps, outputs)
}

/// For each value, the rows that some output depends on.
fn needed_rows(steps: &[Step], outputs: &[Value]) -> Vec<Option<Rows>> {
    let mut needs = vec![None; steps.len()];
    for &output in outputs {
        needs[output] = Some(steps[output].rows);
    }
    for (value, step) in steps.iter().enumerate().rev() {
        let Some(rows) = needs[value] else { continue };
        for (place, &input) in step.inputs.iter().enumerate() {
            if needs[input] != Some(Rows::Tokens) {
                needs[input] = Some(rows_read(&step.operation, place, rows));
            }
        }
    }
    needs
}

/// The rows of its input number `place` that an operation reads, to give these rows of its own.
fn rows_read(operation: &Operation, place: usize, own: Rows) -> Rows {
    match operation {
        Operation::Mean => Rows::Tokens,
        Operation::Attention { .. } if place > 0 => Rows::Tokens,
        _ => own,
    }
}

#[derive(Default)]
struct Trimmed {
    steps: Vec<Step>,
    /// Where each of the blueprint's values now is.
    places: HashMap<Value, Value>,
    /// Where its first tokens are, if it has all tokens and they were asked for alone.
    firsts: HashMap<Value, Value>,
}

impl Trimmed {
    fn get(&mut self, value: Value, rows: Rows) -> Value {
        let whole = self.places[&value];
        if self.steps[whole].rows == rows {
            return whole;
        }
        if !self.firsts.contains_key(&value) {
            let width = self.steps[whole].width;
            let first = self.push(Step { operation: Operation::First, inputs: vec![whole], rows, width });
            self.firsts.insert(value, first);
        }
        self.firsts[&value]
    }

    fn push(&mut self, step: Step) -> Value {
        self.steps.push(step);
        self.steps.len() - 1
    }
}
