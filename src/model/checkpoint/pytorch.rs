//! The tensors of a `pytorch_model.bin`, in the zip format or in that of PyTorch before 1.6.

use std::collections::HashMap;
use std::io::Cursor;

use anyhow::{Context, Result};

use super::pickle::{self, Object};
use super::view::{Float, View};

/// A tensor before its storage is found.
struct TensorHeader<'a> {
    name: &'a str,
    storage_type: &'a str,
    storage_key: &'a str,
    offset: usize,
    shape: Vec<usize>,
    strides: Vec<usize>,
}

pub fn tensors(file: &[u8]) -> Result<Vec<(String, View<'_>)>> {
    let (state, storages) = if file.starts_with(b"PK") { zipped(file)? } else { legacy(file)? };
    let view = |tensor: TensorHeader| {
        let float = match tensor.storage_type {
            "torch.FloatStorage" => Some(Float::F32),
            "torch.HalfStorage" => Some(Float::F16),
            "torch.BFloat16Storage" => Some(Float::Bf16),
            _ => None,
        };
        let bytes =
            storages.get(tensor.storage_key).with_context(|| format!("`{}` has no data", tensor.name))?;
        let TensorHeader { name, offset, shape, strides, .. } = tensor;
        Ok((name.to_owned(), View { float, bytes, offset, shape, strides }))
    };
    describe(&state).map(view).collect()
}

/// A state dict is key, value, key, value; an `OrderedDict` has its callee and arguments in front.
fn describe(state: &Object) -> impl Iterator<Item = TensorHeader<'_>> {
    state.items().as_chunks().0.iter().filter_map(|[name, value]| {
        let call = match value.items() {
            [callee, arguments] if callee.text()? == "torch._utils._rebuild_parameter" => {
                arguments.items().first()?
            }
            _ => value,
        };
        let [callee, arguments] = call.items() else { return None };
        let [storage, offset, shape, strides, ..] = arguments.items() else { return None };
        let [_, storage_type, storage_key, ..] = storage.items() else { return None };
        let numbers = |tuple: &Object| tuple.items().iter().map(Object::int).collect::<Option<Vec<_>>>();
        callee.text()?.starts_with("torch._utils._rebuild_tensor").then_some(TensorHeader {
            name: name.text()?,
            storage_type: storage_type.text()?,
            storage_key: storage_key.text()?,
            offset: offset.int()?,
            shape: numbers(shape)?,
            strides: numbers(strides)?,
        })
    })
}

type Storages<'a> = HashMap<String, &'a [u8]>;

/// `NAME/data.pkl`, and one uncompressed `NAME/data/KEY` per storage.
fn zipped(file: &[u8]) -> Result<(Object, Storages<'_>)> {
    let mut archive = zip::ZipArchive::new(Cursor::new(file))?;
    let mut entries = Storages::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index)?;
        anyhow::ensure!(entry.compression() == zip::CompressionMethod::Stored, "it has been compressed");
        let bytes =
            entry.data_start().and_then(|start| file.get(start as usize..)?.get(..entry.size() as usize));
        let name = String::from_utf8_lossy(entry.name_raw());
        let name = name.split_once('/').map_or("", |(_, rest)| rest);
        entries.insert(name.trim_start_matches("data/").to_owned(), bytes.context("it ends too soon")?);
    }
    let mut pickled = *entries.get("data.pkl").context("it has no data.pkl")?;
    Ok((pickle::read(&mut pickled)?, entries))
}

/// Five pickles (a magic number, a version, the system, the state dict and its storages' keys),
/// then each storage as a count of elements and the elements.
fn legacy(mut file: &[u8]) -> Result<(Object, Storages<'_>)> {
    for _ in 0..3 {
        pickle::read(&mut file)?;
    }
    let state = pickle::read(&mut file)?;
    let keys = pickle::read(&mut file)?;
    let types: HashMap<&str, &str> =
        describe(&state).map(|tensor| (tensor.storage_key, tensor.storage_type)).collect();
    let mut storages = Storages::new();
    for key in keys.items().iter().filter_map(Object::text) {
        let size = match types.get(key).context("it is not a plain state dict")?.trim_start_matches("torch.")
        {
            "DoubleStorage" | "LongStorage" => 8,
            "FloatStorage" | "IntStorage" => 4,
            "HalfStorage" | "BFloat16Storage" | "ShortStorage" => 2,
            _ => 1,
        };
        let count = pickle::number(&mut file, 8)?;
        storages.insert(key.to_owned(), pickle::take(&mut file, count.saturating_mul(size))?);
    }
    drop(types);
    Ok((state, storages))
}
