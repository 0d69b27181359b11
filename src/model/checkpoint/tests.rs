//! Small tokenizers in the forms that they are saved in, against Transformers' ids.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::TextTokenizer;
use crate::support::error::assert_refused;

#[derive(Deserialize)]
struct Reference {
    small_texts: Vec<String>,
    /// The files of each tokenizer that the variants start from.
    small_files: BTreeMap<String, BTreeMap<String, Value>>,
    variants: Vec<Variant>,
}

#[derive(Deserialize)]
struct Variant {
    base: String,
    /// For each file, the keys that are replaced.
    changes: BTreeMap<String, BTreeMap<String, Value>>,
    ids: Option<Vec<Vec<u32>>>,
    refusal: Option<String>,
}

#[test]
fn a_tokenizer_gives_the_ids_of_transformers_or_is_refused() {
    let reference = include_str!("../../../tests/reference/tokenizer_reference.json");
    let Reference { small_texts, small_files, variants } = serde_json::from_str(reference).unwrap();
    assert!(variants.len() > 20);
    for Variant { base, changes, ids, refusal } in variants {
        let [folder, saved] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let mut files = small_files[&base].clone();
        for (name, keys) in &changes {
            keys.iter().for_each(|(key, value)| files.entry(name.clone()).or_default()[key] = value.clone());
        }
        for (name, content) in files {
            let text = content.as_str().map_or(content.to_string(), String::from);
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let read = TextTokenizer::read(folder.path()).and_then(|mut tokenizer| tokenizer.save(saved.path()));
        if let Some(phrase) = refusal {
            assert_refused(read, &[&phrase]);
            continue;
        }
        read.unwrap();
        let (texts, _) = TextTokenizer::read(saved.path())
            .unwrap()
            .encode_batch(small_texts.clone(), super::TokenLimit::one_window(99))
            .unwrap();
        let found: Vec<Vec<u32>> = texts.into_iter().map(|text| text.tokens).collect();
        assert_eq!(Some(found), ids, "{base} with {changes:?}");
    }
}
