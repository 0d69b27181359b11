//! Reads published weights, whatever their file format, float type and naming.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use safetensors::{Dtype, SafeTensors};

use super::view::{Float, View};
use super::{Config, Parameter, pytorch};
use crate::model::weights::map;
use crate::model::{Array, Parameters};
use crate::support::error::{bad_input, require};

pub const WEIGHT_FILES: [&str; 2] = ["model.safetensors", "pytorch_model.bin"];

/// What the checkpoint must hold above its encoder.
#[derive(Clone, Copy, PartialEq)]
pub enum Head {
    Dropped,
    /// A trained classifier.
    Required,
    /// The head that it was pre-trained with, which predicts masked words.
    Masked,
}

pub fn read_parameters(folder: &Path, config: &Config, head: Head) -> Result<Parameters> {
    let Some(path) = WEIGHT_FILES.iter().map(|name| folder.join(name)).find(|path| path.is_file()) else {
        return Err(bad_input!(
            "{} has no weights: it needs `{}`",
            folder.display(),
            WEIGHT_FILES.join("` or `")
        ));
    };
    let damaged = |error: &dyn std::fmt::Display| {
        bad_input!("{} cannot be read as weights ({error}); fetch or save it again", path.display())
    };
    let bytes = map(&path)?;
    let views = if path.ends_with(WEIGHT_FILES[0]) { safetensors(&bytes) } else { pytorch::tensors(&bytes) };
    let views = views.map_err(|error| damaged(&error))?.into_iter();
    let tensors: HashMap<String, View> = views.map(|(name, view)| (canonical(&name), view)).collect();

    let mut wanted = config.embedding_parameters();
    wanted.extend(config.layer_parameters(0..config.layers));
    if head == Head::Required || tensors.contains_key("pooler.dense.weight") {
        wanted.extend(config.pooler_parameters());
    }
    if head == Head::Required {
        let Some(bias) = tensors.get("classifier.bias") else {
            return Err(bad_input!(
                "{} has no classifier: give a checkpoint fine-tuned for sequence classification, or \
                 train this one with the `checkpoint` and `finetune` stages",
                path.display()
            ));
        };
        wanted.extend(config.classifier_parameters(bias.shape.first().copied().unwrap_or(0)));
    }
    if head == Head::Masked {
        require!(
            tensors.contains_key("head.dense.weight"),
            "{} cannot predict masked words: give a pre-trained model such as BETO, not one saved after fine-tuning",
            path.display()
        );
        wanted.extend(config.masked_head_parameters());
        // Unless the decoder has weights of its own, they are the word embeddings.
        wanted.retain(|parameter| {
            parameter.name != "head.decoder.weight" || tensors.contains_key(&parameter.name)
        });
    }
    let read = |Parameter { name, shape }| {
        let place = path.display();
        let tensor = tensors
            .get(&name)
            .ok_or_else(|| bad_input!("{place} lacks `{name}`, which config.json implies"))?;
        require!(
            tensor.shape == shape,
            "{place}: `{name}` has the shape {:?}, but config.json implies {shape:?}; the two files must be of one model",
            tensor.shape
        );
        let values = tensor.values().map_err(|error| damaged(&format!("`{name}`: {error}")))?;
        Ok((name, Array { shape, values }))
    };
    wanted.into_iter().map(read).collect()
}

/// The name in Transformers' `BertModel`. RoBERTa's head is a pooler and a linear layer by other names.
fn canonical(name: &str) -> String {
    let name = ["module.", "bert.", "roberta."]
        .iter()
        .fold(name, |name, prefix| name.strip_prefix(prefix).unwrap_or(name));
    name.replace("LayerNorm.gamma", "LayerNorm.weight")
        .replace("LayerNorm.beta", "LayerNorm.bias")
        .replace("cls.predictions.transform.", "head.")
        .replace("cls.predictions.", "head.")
        .replace("lm_head.layer_norm.", "head.LayerNorm.")
        .replace("lm_head.", "head.")
        .replace("head.bias", "head.decoder.bias")
        .replace("classifier.dense.", "pooler.dense.")
        .replace("classifier.out_proj.", "classifier.")
}

fn safetensors(bytes: &[u8]) -> Result<Vec<(String, View<'_>)>> {
    let view = |tensor: safetensors::tensor::TensorView<'_>| match tensor.dtype() {
        Dtype::F32 => Some(Float::F32),
        Dtype::F16 => Some(Float::F16),
        Dtype::BF16 => Some(Float::Bf16),
        _ => None,
    };
    let tensors = SafeTensors::deserialize(bytes)?.tensors().into_iter().map(|(name, tensor)| {
        let shape = tensor.shape().to_vec();
        let bytes = tensor.data();
        (
            name,
            View {
                float: view(tensor),
                bytes,
                offset: 0,
                strides: vec![shape.last().copied().unwrap_or(1), 1],
                shape,
            },
        )
    });
    Ok(tensors.collect())
}
