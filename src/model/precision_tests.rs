//! What `auto` chooses, and that a stored rounding gives the same numbers again.

use std::f32::consts::SQRT_2;

use rand::RngExt;
use serde_json::json;

use super::checkpoint::{Checkpoint, Config};
use super::encoder::{Encoder, Pooling};
use super::onnx::{Dropout, EncoderGraph, Output, Sites};
use super::precision_check::error_over_spread;
use super::runtime::LoadedGraph;
use super::testing::{ENGINE, SampleModel, outputs, rounded};
use super::{Activations, Choice, Precision, Rounding, Sample, Settled, Text, Weights};
use crate::support::random::Seed;

const ON_A_CPU: Choice = Choice::Checked(&[Precision::Int8, Precision::Bf16]);
const MUCH_WORK: usize = 100_000;

/// A model just wide enough for `auto`, with weights of a usual size. `change` sees each parameter's name and values.
fn wide_model(change: impl Fn(&str, &mut [f32])) -> SampleModel {
    let config = json!({
        "model_type": "bert", "vocab_size": 50, "hidden_size": 128, "num_hidden_layers": 2,
        "num_attention_heads": 4, "intermediate_size": 128, "max_position_embeddings": 24,
    });
    let mut model = SampleModel::of(Config::parse(&config).unwrap()).unwrap();
    let mut parameters = model.parameters(None);
    for (name, array) in &mut parameters {
        if array.shape.len() == 2 && !name.starts_with("embeddings") {
            array.values.iter_mut().for_each(|weight| *weight /= 4.0);
        }
        change(name, &mut array.values);
    }
    Weights::save(&parameters, &model.dir.path().join("changed")).unwrap();
    model.checkpoint.weights = Weights::open(model.dir.path(), &["changed"]).unwrap();
    let mut rng = Seed::new(3).rng();
    model.texts =
        (0..40).map(|id| Text::whole(id, (0..20).map(|_| rng.random_range(0..50)).collect())).collect();
    model
}

/// Each pair of a layer's hidden units is alike, and the next layer weighs the two by ±`size`. They cancel in f32.
fn fragile_model(size: f32) -> SampleModel {
    wide_model(|name, values| {
        if name.contains("layer.0.intermediate") {
            let half = values.len() / 2;
            values.copy_within(..half, half);
        } else if name.ends_with("layer.0.output.dense.weight") {
            for (cell, weight) in values.iter_mut().enumerate() {
                *weight += size
                    * ((cell / 128 * 64 + cell % 64) as f32).sin()
                    * if cell % 128 < 64 { 1.0 } else { -1.0 };
            }
        }
    })
}

fn settle(model: &SampleModel, texts: &[Text], work: usize) -> Settled {
    model.graph(Output::Tokens { layer: 1 }).settle(ON_A_CPU, &Sample::of(texts, work), ENGINE).unwrap()
}

#[test]
fn auto_takes_the_fastest_precision_that_the_model_bears() {
    let choose = |size| {
        let model = fragile_model(size);
        let Settled { precision, refused, rounding } = settle(&model, &model.texts, MUCH_WORK);
        assert_eq!(rounding.precision(), precision);
        (precision, refused.len())
    };
    let mut found = Vec::from_iter((0..=14).map(|step| choose(SQRT_2.powi(step))));
    found.dedup();
    assert_eq!(found, [(Precision::Int8, 0), (Precision::Bf16, 1), (Precision::F32, 2)]);
}

#[test]
fn auto_stays_in_f32_for_little_work_few_distinct_texts_or_a_narrow_model() {
    let (wide, narrow) = (wide_model(|_, _| ()), SampleModel::tiny());
    let copies = vec![wide.texts[0].clone(); 40];
    for (model, texts, work) in
        [(&wide, &wide.texts, 800), (&wide, &copies, MUCH_WORK), (&narrow, &narrow.texts, MUCH_WORK)]
    {
        let settled = settle(model, texts, work);
        assert!(
            settled.precision == Precision::F32 && settled.rounding.is_empty() && settled.refused.is_empty()
        );
    }
}

#[test]
fn the_choice_depends_on_neither_the_order_of_the_texts_nor_the_threads() {
    let model = wide_model(|_, _| ());
    let reversed = Vec::from_iter(model.texts.iter().rev().cloned());
    let [first, second] = [(1, &model.texts), (3, &reversed)].map(|(threads, texts)| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| settle(&model, texts, 25_000).rounding)
    });
    assert!(first.has(Precision::Int8) && first == second);
}

/// ONNX Runtime's CPU provider stands in for a GPU.
#[test]
fn a_graph_takes_f16_unless_it_overflows() {
    let found = [1.0, 1e7].map(|size| {
        let model = wide_model(|name, values| {
            if name.contains("layer.0.intermediate") {
                values.iter_mut().for_each(|value| *value *= size);
            }
        });
        let dropout = Some(Dropout { sites: Sites::All, rate: 0.1, seed: Seed::new(1), longest: 3 });
        let graph = EncoderGraph { dropout, ..model.graph(Output::Logits) };
        let load = |graph: &EncoderGraph| LoadedGraph::encoder(graph, None, ENGINE);
        let sample = Sample::of(&model.texts, MUCH_WORK);
        graph.settle_on(Choice::Checked(&[Precision::F16]), &sample, Some(load)).unwrap().precision
    });
    assert_eq!(found, [Precision::F16, Precision::F32]);
}

#[test]
fn a_stored_rounding_gives_from_the_tokens_the_bits_that_the_frozen_layers_give() {
    for model in SampleModel::of_each_family() {
        let (checkpoint @ Checkpoint { config, .. }, texts) = (&model.checkpoint, &model.texts);
        for (precision, layer) in
            [(Precision::Int8, 1), (Precision::Bf16, 2), (Precision::Int8, config.layers)]
        {
            let dir = tempfile::tempdir().unwrap();
            let rounding = rounded(&model.graph(Output::Tokens { layer }), precision, texts);
            Activations::compute(dir.path(), checkpoint, (layer, &rounding), texts, ENGINE, |_, _| ())
                .unwrap();
            let stored = &Rounding::read(dir.path()).unwrap();
            let exact = model.graph(Output::LogitsAndLatent);
            let whole = outputs(&EncoderGraph { rounding: stored, ..exact }, None, texts, 1);
            let above = EncoderGraph { frozen: Some(layer), ..exact };
            assert!(whole == outputs(&above, Some(Activations::open(dir.path()).unwrap()), texts, 1));
            assert!(whole != outputs(&exact, None, texts, 1));
        }
    }
}

/// For logits, the last layer's queries read other rows than its keys do, and so are smoothed otherwise.
#[test]
fn a_rounding_stays_right_in_a_graph_that_reads_every_token() {
    for model in SampleModel::of_each_family() {
        let rounding = &rounded(&model.graph(Output::Logits), Precision::Int8, &model.texts);
        let graph = model.graph(Output::Latent { layer: 3, pooling: Pooling::Mean });
        let found = outputs(&EncoderGraph { rounding, ..graph }, None, &model.texts, 1);
        let error = super::sample_model::relative_error(&found, &outputs(&graph, None, &model.texts, 1));
        assert!(error < 0.05, "{error}");
    }
}

#[test]
fn the_rounding_of_another_model_is_refused() {
    let (wide, narrow) = (wide_model(|_, _| ()), SampleModel::tiny());
    let rounding = rounded(&wide.graph(Output::Logits), Precision::Int8, &wide.texts);
    assert!(rounding.check(&Encoder::classifier(&narrow.checkpoint.config, None, 2).unwrap()).is_err());
}

#[test]
fn an_error_counts_against_its_columns_spread_and_not_its_mean() {
    let exact = [1000.0, -2.0, 1002.0, 2.0];
    let found = [1000.5, -2.0, 1001.5, 2.0];
    // The variances are 1 and 4, and the first is raised to 0.3 of the larger middle one.
    assert!((error_over_spread(&found, &exact, 2) - (0.25f32 / 1.2 / 2.0).sqrt()).abs() < 1e-6);
    assert!(error_over_spread(&[f32::NAN; 4], &exact, 2).is_nan());
}
