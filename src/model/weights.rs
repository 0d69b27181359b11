//! Named f32 tensors in safetensors files, mapped into memory and shared between processes.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use memmap2::Mmap;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

pub type Parameters = IndexMap<String, Array>;

const NOTE: &str = "duda";

#[derive(Clone)]
pub struct Weights {
    pub dir: PathBuf,
    /// What [`Weights::save_with`] was given.
    pub note: Option<String>,
    files: Vec<(&'static str, Arc<Mmap>)>,
    tensors: HashMap<String, (usize, Vec<usize>, Range<usize>)>,
}

/// A tensor, and where it lies, for an ONNX graph to point at.
pub struct Stored<'a> {
    pub shape: &'a [usize],
    pub values: &'a [f32],
    pub file: &'a str,
    pub bytes: Range<usize>,
}

impl Weights {
    /// A tensor in a later file takes the place of its namesake in an earlier one.
    pub fn open(dir: &Path, names: &[&'static str]) -> Result<Self> {
        let mut weights =
            Self { dir: dir.to_owned(), note: None, files: Vec::new(), tensors: HashMap::new() };
        for &name in names {
            let path = dir.join(name);
            let bytes = map(&path)?;
            let (header, metadata) = SafeTensors::read_metadata(&bytes)
                .with_context(|| format!("cannot read {}", path.display()))?;
            weights.note = metadata.metadata().as_ref().and_then(|entries| entries.get(NOTE).cloned());
            let start = size_of::<u64>() + header;
            for (tensor, info) in metadata.tensors() {
                let bytes = start + info.data_offsets.0..start + info.data_offsets.1;
                weights.tensors.insert(tensor, (weights.files.len(), info.shape.clone(), bytes));
            }
            weights.files.push((name, Arc::new(bytes)));
        }
        Ok(weights)
    }

    pub fn save(parameters: &Parameters, path: &Path) -> Result<()> {
        Self::save_with(parameters.iter().map(|(name, array)| (name.clone(), array)), None, path)
    }

    pub fn save_with<'a>(
        arrays: impl Iterator<Item = (String, &'a Array)>,
        note: Option<String>,
        path: &Path,
    ) -> Result<()> {
        Self::write(arrays, note.map(|note| (NOTE.into(), note)), path)
    }

    /// With the mark that Transformers looks for.
    pub fn publish(parameters: &Parameters, path: &Path) -> Result<()> {
        let arrays = parameters.iter().map(|(name, array)| (name.clone(), array));
        Self::write(arrays, Some(("format".into(), "pt".into())), path)
    }

    fn write<'a>(
        arrays: impl Iterator<Item = (String, &'a Array)>,
        metadata: Option<(String, String)>,
        path: &Path,
    ) -> Result<()> {
        let mut views = Vec::new();
        for (name, array) in arrays {
            views.push((
                name,
                TensorView::new(Dtype::F32, array.shape.clone(), bytemuck::cast_slice(&array.values))?,
            ));
        }
        safetensors::serialize_to_file(views, metadata.map(|entry| [entry].into()), path)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    pub fn get(&self, name: &str) -> Result<Stored<'_>> {
        let (file, shape, bytes) =
            self.tensors.get(name).with_context(|| format!("the weights lack `{name}`"))?;
        let (file, mapped) = &self.files[*file];
        let values = bytemuck::try_cast_slice(&mapped[bytes.clone()]).ok().context("misaligned weights")?;
        Ok(Stored { shape, values, file, bytes: bytes.clone() })
    }
}

pub fn map(path: &Path) -> Result<Mmap> {
    // SAFETY: the map is only read. Artifacts never change; a user's file must not while it is read.
    let mapped = std::fs::File::open(path).and_then(|file| unsafe { Mmap::map(&file) });
    mapped.with_context(|| format!("cannot read {}", path.display()))
}
