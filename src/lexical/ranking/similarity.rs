//! How near a substitute is to the hard word and to its sentence, by their embeddings.

use std::path::Path;

use anyhow::Result;
use indexmap::IndexSet;

use crate::lexical::cloze::Viewer;
use crate::lexical::items::Item;
use crate::maths::choice::dot;
use crate::model::embed;
use crate::model::runtime::RuntimeOptions;

/// Three cosines. Two are taken about the mean of the item's substitutes, since short and vague words are
/// otherwise near everything.
#[derive(Clone, Copy, Default)]
pub struct Similarity {
    pub plain: f64,
    pub centred: f64,
    pub to_sentence: f64,
}

/// `dir` holds a Sentence Transformers model.
pub fn similarities(
    dir: &Path,
    options: RuntimeOptions,
    viewer: &Viewer,
    items: &[Item],
    lists: &[Vec<String>],
) -> Result<Vec<Vec<Similarity>>> {
    let targets: Vec<String> = items.iter().map(|item| item.word.to_lowercase()).collect();
    let sentences: Vec<String> = items.iter().map(|item| viewer.around(item).concat()).collect();
    let texts: IndexSet<&str> =
        lists.iter().flatten().chain(&targets).chain(&sentences).map(String::as_str).collect();
    let vectors = embed(dir, &Vec::from_iter(texts.iter().copied()), options)?;
    let vector = |text: &String| -> Vec<f64> {
        texts
            .get_index_of(text.as_str())
            .into_iter()
            .flat_map(|n| &vectors[n])
            .map(|&value| value.into())
            .collect()
    };
    let item = |((target, sentence), list): ((&String, &String), &Vec<String>)| {
        let target = vector(target);
        let sentence = vector(sentence);
        let list: Vec<Vec<f64>> = list.iter().map(vector).collect();
        let mean = |n: usize| list.iter().map(|vector| vector[n]).sum::<f64>() / list.len() as f64;
        let mean: Vec<f64> = (0..target.len()).map(mean).collect();
        let centred =
            |vector: &[f64]| vector.iter().zip(&mean).map(|(value, mean)| value - mean).collect::<Vec<_>>();
        let centred_target = centred(&target);
        let similarity = |vector: &Vec<f64>| {
            let own = centred(vector);
            Similarity {
                plain: cosine(&target, vector),
                centred: cosine(&centred_target, &own),
                to_sentence: cosine(&sentence, &own),
            }
        };
        list.iter().map(similarity).collect()
    };
    Ok(targets.iter().zip(&sentences).zip(lists).map(item).collect())
}

fn cosine(a: &[f64], b: &[f64]) -> f64 {
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1e-12)
}
