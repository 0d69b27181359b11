//! A first pipeline for a user's own labelled texts, with settings that suit their number and classes.

use std::collections::HashSet;

use anyhow::Result;
use minijinja::{Environment, context};
use serde_json::Value;

use crate::input::corpus::Corpus;

/// From this many texts, one fold's test rows measure an accuracy to about two points.
const LARGE: usize = 5000;
/// From this many, there are enough validation rows to choose between learning rates.
const ENOUGH_TO_SWEEP: usize = 1500;
/// Classes are weighed if the commonest is this many times the rarest.
const SKEWED: usize = 10;
/// A class of fewer groups is often missing from a role of a stable fold.
const ENOUGH_FOR_STABLE: usize = 30;
/// The output of frozen layers takes about half a kilobyte of disk a character.
const MOST_FROZEN_CHARACTERS: usize = 20_000_000;
/// Fewer than most tokenizers get, so that few texts are cut.
const CHARACTERS_A_TOKEN: usize = 3;

/// The `corpus` stage's `settings` and the `model` go in as JSON, which YAML reads, so any name stays text.
pub fn pipeline(corpus: &Corpus, settings: &Value, model: &Value, has_test_file: bool) -> Result<String> {
    let texts = corpus.examples.len();
    let classes = corpus.classes.len();
    let mut sizes = vec![0; classes];
    let mut groups = vec![HashSet::new(); classes];
    for example in &corpus.examples {
        sizes[example.label] += 1;
        groups[example.label].insert(example.group);
    }
    let rarest = sizes.iter().copied().min().unwrap_or(0);
    let commonest = sizes.iter().copied().max().unwrap_or(0);
    let fewest_groups = groups.iter().map(HashSet::len).min().unwrap_or(0);
    // Even folds must keep a group of each class for training, which the tiniest classes cannot give.
    let can_be_even = fewest_groups >= 3;

    let mut lengths: Vec<usize> =
        corpus.examples.iter().map(|example| example.text.chars().count()).collect();
    lengths.sort_unstable();
    let long = lengths[(texts - 1) * 99 / 100] / CHARACTERS_A_TOKEN;
    let freezes = lengths.iter().sum::<usize>() <= MOST_FROZEN_CHARACTERS;

    let batch_size = if texts >= LARGE { 32 } else { 16 };
    // A head of many classes takes more steps to learn. About two thirds of the texts train.
    let wanted_steps = (20 * classes).max(300);
    let epochs = wanted_steps.div_ceil((texts * 2 / 3).div_ceil(batch_size).max(1)).clamp(3, 20);

    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    let context = context! {
        texts, classes, rarest, commonest, has_test_file, freezes, batch_size, epochs,
        corpus => settings.to_string(),
        model => model.to_string(),
        is_large => texts >= LARGE,
        is_stable => fewest_groups >= ENOUGH_FOR_STABLE || !can_be_even,
        is_skewed => commonest >= SKEWED * rarest,
        sweeps => texts >= ENOUGH_TO_SWEEP,
        rates => if freezes { ["1.0e-3", "3.0e-4"] } else { ["3.0e-5", "1.0e-4"] },
        max_tokens => long.next_power_of_two().clamp(128, 512),
    };
    Ok(environment.render_str(include_str!("pipeline.yaml"), context)? + "\n")
}
