//! What a study is about to do, and about how long that takes.

use std::time::Instant;

use anyhow::Result;

use super::super::labelled::Prepared;
use crate::deploy::starter::{FOLDS, Starter};
use crate::input::corpus::{Corpus, Cue};
use crate::model::Array;
use crate::model::encoder::{CLASSIFIER_BIAS, CLASSIFIER_WEIGHT, Encoder, Wanted};
use crate::model::training::head_logits;
use crate::stages::{USUAL_BATCH, usual_epochs};
use crate::support::text_or_pair::TextOrPair;

/// In English and in Spanish, with the small models' tokenizers.
const CHARACTERS_A_TOKEN: usize = 4;

/// A line for each thing to say.
pub fn describe(
    Prepared { starter, corpus, test, model }: &Prepared,
    looks_first: bool,
) -> Result<Vec<String>> {
    let races = starter.request.races;
    let testing = match (test, starter.folds) {
        (Some(test), _) => format!("tested on {} more", test.examples.len()),
        (None, 1) => "of which a fifth are held out as a test".into(),
        (None, folds) => format!("each tested in one of {folds} folds"),
    };
    let classes = corpus.classes.len();
    let mean = corpus.examples.iter().map(|example| example.labels.iter().len()).sum::<usize>() as f64
        / corpus.examples.len() as f64;
    let labelled = match corpus.task.about().is_exclusive {
        true => format!("in {classes} classes"),
        false => format!("with {mean:.1} of {classes} labels each, on average"),
    };
    let texts = if starter.has_pairs { "pairs of texts" } else { "texts" };
    let mut lines = vec![
        format!("Studying {} {texts} {labelled}, {testing}.", corpus.examples.len()),
        format!("The model is {model}."),
    ];

    if starter.held_out_share == 0.0 {
        lines
            .push("The labels are few, so all of them train, and cross-validation makes the choices.".into());
    }
    let [probe, race, student] = seconds(starter, corpus, test.as_ref())?.map(in_words);
    let report = if looks_first { "a first report" } else { "the report" };
    lines.push(match races && !looks_first {
        true => format!("A probe on its embeddings takes {probe}."),
        false => format!("A probe on its embeddings gives {report} in {probe}."),
    });
    lines.extend(races.then(|| match starter.has_pairs {
        true => format!("Every layer is then fine-tuned on both texts together, for {race}."),
        false if !corpus.task.about().is_exclusive => format!("Fine-tuning then races it, for {race}."),
        false => format!("Contrastive training and fine-tuning then race it, for {race}."),
    }));
    lines.extend(
        starter.request.student.then(|| format!("A student then learns from the best, for {student}.")),
    );
    let device = if starter.request.has_gpu {
        "A GPU takes far less than these times for the CPU"
    } else {
        "Downloads come on top"
    };
    lines.push(format!("{device}, and work that was done before is not done again."));
    Ok(lines)
}

/// For the probe, the race and the student, from their multiplications.
fn seconds(starter: &Starter, corpus: &Corpus, test: Option<&Corpus>) -> Result<[f64; 3]> {
    let config = &starter.request.config;
    let layers = Encoder::new(config, None, &[Wanted::Tokens { layer: config.layers }])?;
    let pass_over = |corpus: &Corpus| -> f64 {
        let of_text = |text: TextOrPair| {
            let tokens = 2 + Cue::Length.measure(text) / CHARACTERS_A_TOKEN;
            let windows = tokens.div_ceil(starter.limit.max_tokens);
            (windows.min(starter.limit.windows) * layers.multiplications(tokens / windows)) as f64
        };
        corpus.examples.iter().map(|example| of_text(example.text_or_pair())).sum()
    };
    let (own, tested) = (pass_over(corpus), test.map_or(0.0, pass_over));
    let trains =
        (1.0 - 2.0 * starter.held_out_share) * if test.is_some() { 1.0 } else { 1.0 - 1.0 / FOLDS as f64 };
    let epochs = usual_epochs(
        (trains * corpus.examples.len() as f64) as usize,
        corpus.classes.len(),
        USUAL_BATCH,
        starter.has_pairs,
    ) as f64;
    // A step of training costs about four passes: one forward, two back, and the optimiser.
    let training = 4.0 * epochs * trains * own;
    let top = starter.top_layers.map_or(1.0, |top| top as f64 / config.layers as f64);
    // The loser trains for the first round. Cross-validation repeats all that on twice the rows, before the winner trains.
    let heat = if starter.has_pairs || !corpus.task.about().is_exclusive {
        1.0
    } else {
        1.0 + (epochs / 3.0).ceil() / epochs
    };
    let trainings = if starter.held_out_share == 0.0 { 2.0 * heat + 1.0 } else { heat };
    let race = starter.folds as f64 * trainings + f64::from(starter.refits);
    // A bundle also reads the held-out texts a sentence at a time, and the shortcuts are tried on them.
    let reading = 1.5 * (own + tested);
    let speed = multiplications_a_second();
    Ok([reading, top * race * training + reading, (2.0 * training + reading) / 3.0]
        .map(|work| 5.0 + work / speed))
}

/// Of this machine's cores on a dense layer.
fn multiplications_a_second() -> f64 {
    const SIZE: usize = 512;
    let array = |shape: Vec<usize>| Array { values: vec![0.5; shape.iter().product()], shape };
    let weight = (CLASSIFIER_WEIGHT.into(), array(vec![SIZE, SIZE]));
    let layer = [weight, (CLASSIFIER_BIAS.into(), array(vec![SIZE]))].into();
    let rows = vec![0.5; 4 * SIZE * SIZE];
    let time = |_| {
        let start = Instant::now();
        std::hint::black_box(head_logits(&layer, &rows));
        start.elapsed().as_secs_f64()
    };
    (rows.len() * SIZE) as f64 / (0..5).map(time).fold(f64::INFINITY, f64::min)
}

fn in_words(seconds: f64) -> String {
    match seconds {
        ..80.0 => format!("about {} seconds", (seconds / 10.0).ceil() * 10.0),
        ..5400.0 => format!("about {} minutes", (seconds / 60.0).ceil()),
        _ => format!("about {} hours", (seconds / 3600.0).ceil()),
    }
}
