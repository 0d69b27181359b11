//! A user's own ONNX classifier: what it takes and gives, and its `Dropout` nodes made seeded.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use prost::Message;
use prost::bytes::Bytes;

use super::Dropout;
use super::builder::{Builder, Dim};
use super::proto::{self, FLOAT16, INT64, Model, Tensor, ValueInfo};
use super::tensors::Tensors;
use crate::model::masks::{MaskPool, POOL_ROWS};
use crate::model::weights::map;
use crate::support::error::{bad_input, require};

const INT32: i32 = 6;
const KNOWN_INPUTS: [&str; 3] = ["input_ids", "attention_mask", "token_type_ids"];
const POOL_WIDTH: usize = 256;

/// The input that takes, for each `Dropout` node, where its mask starts in the pool.
pub const OFFSETS: &str = "duda/offsets";
/// The output that gives the tensor that was asked for, in f32.
pub const OUTPUT: &str = "duda/output";
pub const POOL_SIZE: usize = POOL_ROWS * POOL_WIDTH;

pub struct ForeignGraph {
    model: Model,
    /// Whether any weight is in half precision.
    has_halves: bool,
    pub inputs: Vec<GraphOutput>,
    pub outputs: Vec<GraphOutput>,
    /// The files beside it that hold its weights.
    pub data_files: BTreeSet<PathBuf>,
}

#[derive(Clone)]
pub struct GraphOutput {
    pub name: String,
    pub is_int32: bool,
    /// Each dimension's size, where it is fixed.
    pub shape: Vec<Option<usize>>,
}

impl ForeignGraph {
    pub fn read(path: &Path) -> Result<Self> {
        let place = path.display();
        let damaged = |error| bad_input!("{place} is not an ONNX model ({error}); export it again");
        let model = Model::decode(Bytes::from_owner(map(path)?)).map_err(damaged)?;
        let constants = model.graph.initializer.iter().map(|bytes| Tensor::decode(bytes.clone()));
        let constants: Vec<Tensor> = constants.collect::<Result<_, _>>().map_err(damaged)?;
        let outlets = |encoded: &[Bytes]| {
            encoded
                .iter()
                .map(|bytes| ValueInfo::decode(bytes.clone()).map(outlet))
                .collect::<Result<Vec<_>, _>>()
        };
        let mut inputs = outlets(&model.graph.input).map_err(damaged)?;
        inputs.retain(|input| constants.iter().all(|constant| constant.name != input.name));
        let outputs = outlets(&model.graph.output).map_err(damaged)?;

        let names: Vec<&str> = inputs.iter().map(|input| input.name.as_str()).collect();
        require!(
            names.contains(&KNOWN_INPUTS[0])
                && names.iter().all(|name| KNOWN_INPUTS.contains(name))
                && !outputs.is_empty(),
            "{place} takes the inputs {names:?}; duda feeds `input_ids` and, if the graph has them, \
             `attention_mask` and `token_type_ids`. Export it with those names"
        );
        require!(
            inputs.iter().all(|input| input.shape.first().copied().flatten().is_none_or(|texts| texts == 1)),
            "{place} takes batches of a fixed size; export it with a dynamic batch axis, or for one text"
        );
        let locations =
            constants.iter().flat_map(|tensor| &tensor.external_data).filter(|entry| entry.key == "location");
        let data_files: BTreeSet<PathBuf> = locations.map(|entry| PathBuf::from(&entry.value)).collect();
        for file in &data_files {
            let inside =
                file.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
            require!(
                inside && path.with_file_name(file).is_file(),
                "{place} keeps weights in `{}`, which is not in its folder; put it there",
                file.display()
            );
        }
        let has_halves = constants.iter().any(|tensor| tensor.data_type == FLOAT16);
        Ok(Self { model, has_halves, inputs, outputs, data_files })
    }

    pub fn tensors(&self) -> Tensors<'_> {
        Tensors::new(&self.model.graph.node, self.inputs.iter().map(|input| input.name.as_str()))
    }

    pub fn dropout_nodes(&self) -> usize {
        self.model.graph.node.iter().filter(|node| node.op_type == "Dropout").count()
    }

    /// The model that gives `tensor`, with every `Dropout` node off or, given a rate, multiplying by a stretch of a
    /// seeded pool. The nodes themselves draw in the order of calls, and the optimiser drops them.
    pub fn rewrite(&self, tensor: &str, dropout: Option<Dropout>) -> Vec<u8> {
        let mut b = Builder::editing(proto::Graph { node: Vec::new(), ..self.model.graph.clone() });
        let pool = dropout.map(|dropout| {
            b.input(OFFSETS, INT64, &[Dim::Fixed(self.dropout_nodes())]);
            b.floats(
                &[POOL_SIZE],
                &MaskPool::new(POOL_WIDTH, dropout.rate, dropout.seed.named("hidden")).factors(),
            )
        });
        let mut site = 0;
        for node in &self.model.graph.node {
            let (true, [x, ..], [y, ..]) = (node.op_type == "Dropout", &node.input[..], &node.output[..])
            else {
                b.graph.node.push(node.clone());
                continue;
            };
            let Some(pool) = &pool else {
                b.op_into("Identity", &[x], &[], y);
                continue;
            };
            let [zero, one, size, index] = [0, 1, POOL_SIZE, site].map(|value| b.int(value));
            let count = b.op("Size", &[x]);
            let shape = b.op("Shape", &[x]);
            let places = b.op("Range", &[&zero, &count, &one]);
            let offset = b.op("Gather", &[OFFSETS, &index]);
            let places = b.op("Add", &[&places, &offset]);
            let places = b.op("Mod", &[&places, &size]);
            let mask = b.op("Gather", &[pool, &places]);
            let mask = b.op("Reshape", &[&mask, &shape]);
            let mask = match self.has_halves {
                false => mask,
                true if self.model.opset_import.iter().any(has_cast_like) => b.op("CastLike", &[&mask, x]),
                true => b.cast(&mask, FLOAT16),
            };
            b.op_into("Mul", &[x, &mask], &[], y);
            site += 1;
        }
        b.cast_output(OUTPUT, tensor);
        Model { graph: b.graph, ..self.model.clone() }.encode_to_vec()
    }
}

fn has_cast_like(opset: &proto::Opset) -> bool {
    opset.domain.is_empty() && opset.version >= 15
}

fn outlet(info: ValueInfo) -> GraphOutput {
    let tensor = info.r#type.tensor_type;
    let size = |dim: &proto::Dimension| dim.dim_value.filter(|&size| size > 0).map(|size| size as usize);
    GraphOutput {
        name: info.name,
        is_int32: tensor.elem_type == INT32,
        shape: tensor.shape.unwrap_or_default().dim.iter().map(size).collect(),
    }
}
