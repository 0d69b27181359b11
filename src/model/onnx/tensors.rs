//! The tensors inside a user's graph, among which its latent is found.

use std::collections::{HashMap, HashSet};

use super::proto::Node;

const DENSE: [&str; 7] = [
    "Gemm",
    "MatMul",
    "FusedGemm",
    "MatMulInteger",
    "MatMulIntegerToFloat",
    "DynamicQuantizeMatMul",
    "MatMulNBits",
];
/// What may stand between the final dense layer and the class scores: its bias, a scale, or a new shape.
const AFTER_DENSE: [&str; 12] = [
    "Add",
    "Sub",
    "Mul",
    "Div",
    "Cast",
    "Identity",
    "Reshape",
    "Squeeze",
    "Flatten",
    "Dropout",
    "Softmax",
    "LogSoftmax",
];

/// The tensors that depend on the text, each with the node that computes it.
pub struct Tensors<'a> {
    nodes: &'a [Node],
    inputs: HashSet<&'a str>,
    producers: HashMap<&'a str, &'a Node>,
}

impl<'a> Tensors<'a> {
    /// ONNX lists a node after those that it reads.
    pub(super) fn new(nodes: &'a [Node], inputs: impl Iterator<Item = &'a str>) -> Self {
        let mut tensors = Self { nodes, inputs: inputs.collect(), producers: HashMap::new() };
        for node in nodes {
            if node.input.iter().any(|input| tensors.varies(input)) {
                tensors.producers.extend(node.output.iter().map(|output| (output.as_str(), node)));
            }
        }
        tensors
    }

    pub fn contains(&self, name: &str) -> bool {
        self.producers.contains_key(name)
    }

    fn varies(&self, name: &str) -> bool {
        self.contains(name) || self.inputs.contains(name)
    }

    /// The input of the dense layer that gives the class scores, if they come from one.
    pub fn final_dense_input(&self, logits: &str) -> Option<&'a str> {
        let mut node = *self.producers.get(logits)?;
        // The bound ends the walk in a damaged graph that has a cycle.
        for _ in self.nodes {
            let mut varying = node.input.iter().filter(|input| self.varies(input));
            let input = varying.next()?;
            let earlier = *self.producers.get(input.as_str())?;
            if DENSE.contains(&node.op_type.as_str()) && !self.varies(node.input.get(1)?) {
                let is_quantised = earlier.op_type == "DynamicQuantizeLinear";
                return Some(if is_quantised { earlier.input.first()? } else { input });
            }
            let joins_branches = node.op_type == "Add" && varying.next().is_some();
            if joins_branches || !AFTER_DENSE.contains(&node.op_type.as_str()) {
                return None;
            }
            node = earlier;
        }
        None
    }

    /// The tensors that the class scores are computed from, the last first.
    pub fn before(&self, logits: &str) -> Vec<&'a str> {
        let mut found: Vec<&str> = Vec::new();
        let mut read = HashSet::from([logits]);
        for node in self.nodes.iter().rev() {
            let outputs: Vec<&str> =
                node.output.iter().map(String::as_str).filter(|name| read.contains(name)).collect();
            if !outputs.is_empty() && node.op_type != "Shape" {
                found.extend(outputs.into_iter().filter(|&name| name != logits && self.contains(name)));
                read.extend(node.input.iter().map(String::as_str));
            }
        }
        found
    }
}
