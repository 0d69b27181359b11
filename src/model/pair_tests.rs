//! Pairs of texts: their ids and logits against Transformers, and the probe on pairs against its definition.

use super::checkpoint::{Config, Embedding, RawText, TokenLimit};
use super::encoder::{CLASSIFIER_BIAS, CLASSIFIER_WEIGHT, Pooling};
use super::onnx::{Dropout, EncoderGraph, Output, Sites};
use super::task_cases::{ModelCase, TokenizerCase};
use super::testing::{ENGINE, SampleModel, assert_all_close, graph_outputs, outputs};
use super::{
    Activations, Array, Classifier, HeadMeaning, KnownOutputs, Latent, Model, ModelFormat, Parameters,
    Reader, Text, Weights,
};
use super::{Precision, Rounding};
use crate::maths::probability::softmax;
use crate::maths::task::TaskType;
use crate::support::error::assert_refused;
use crate::support::random::Seed;

#[test]
fn a_pair_has_the_ids_and_the_types_of_transformers_and_is_known_to_be_cut() {
    for (name, case) in TokenizerCase::all() {
        for expected in &case.encoded {
            let (pairs, is_cut) = case.pairs(expected.max_tokens);
            let windows = Vec::from_iter(pairs.iter().flat_map(Text::windows));
            assert_eq!(Vec::from_iter(windows.iter().map(|pair| pair.tokens)), expected.ids, "{name}");
            let types = Vec::from_iter(windows.iter().map(|pair| Vec::from_iter(pair.types())));
            assert_eq!(types, expected.types, "{name}");
            assert_eq!(is_cut, expected.is_cut, "{name}");
            assert_eq!(windows[0].sides().unwrap().map(|side| side.tokens), case.first_sides, "{name}");
            assert_eq!(case.tokenizer().gives_token_types(), types.concat().contains(&1), "{name}");
        }
    }
}

#[test]
fn a_pair_has_the_prompt_on_each_side_and_one_window_with_room_for_both() {
    let mut tokenizer = TokenizerCase::all()["bert"].tokenizer();
    tokenizer.prompt = "la ".into();
    let mut encode = |limit| {
        let mut pairs = Vec::new();
        let pair = RawText { first: "casa ".repeat(9000), second: Some("casa".into()) };
        let audit = tokenizer.encode([Ok(pair)], limit, |tokens| {
            pairs.push(Text::whole(0, tokens.into()));
            Ok(())
        })?;
        anyhow::Ok((pairs.remove(0), [audit.tokens, audit.windowed, audit.truncated]))
    };
    let (pair, counts) = encode(TokenLimit::one_window(8)).unwrap();
    let sides = pair.windows().next().unwrap().sides().unwrap().map(|side| side.tokens);
    assert_eq!(sides, [&[3, 6, 5, 5, 4][..], &[3, 6, 5, 4]]);
    assert_eq!(counts, [8, 0, 1]);
    assert_refused(encode(TokenLimit::one_window(6)).map(drop), &["`max_tokens` is 6"]);
    assert_refused(encode(TokenLimit { max_tokens: 8, windows: 2 }).map(drop), &["`windows` is 2"]);
}

#[test]
fn every_backend_gives_a_pair_the_logits_of_transformers() {
    for (case, tokenizer) in ModelCase::all() {
        let model = case.on_pairs(&tokenizer);
        let (graph, texts, dir) = (model.graph(Output::Logits), &model.texts, model.dir.path());
        let published = super::checkpoint::Checkpoint::open(dir).unwrap();
        Activations::compute(dir, &published, (1, Rounding::NONE), texts, ENGINE, |_, _| ()).unwrap();
        let above = EncoderGraph { frozen: Some(1), ..graph };
        for run in [outputs, graph_outputs] {
            assert_all_close("a logit", &run(&graph, None, texts, 1), &case.pairs.logits, 1e-5);
            let found = run(&above, Some(Activations::open(dir).unwrap()), texts, 1);
            assert_all_close("a logit above frozen layers", &found, &case.pairs.logits, 1e-5);
        }
        let dropout = Some(Dropout { sites: Sites::All, rate: 0.2, seed: Seed::new(1), longest: 12 });
        let [found, expected] =
            [graph_outputs, outputs].map(|run| run(&EncoderGraph { dropout, ..graph }, None, texts, 3));
        assert_all_close("a pass's logit", &found, &expected, 2e-5);

        // The exported graph, read as a user's own.
        let form = ModelFormat::Encoder { config: graph.config.clone(), frozen: None };
        let classifier = Classifier {
            rounding: Rounding::default(),
            form,
            outputs: vec![0, 1, 2],
            task: TaskType::OneClass,
            class_weights: None,
            dir: dir.into(),
        };
        classifier.save().unwrap();
        let foreign = Model::foreign(&classifier, "logits", Pooling::Cls, None, ENGINE).unwrap();
        assert_all_close(
            "an exported logit",
            &foreign.all(texts, |_, _| ()).unwrap(),
            &case.pairs.logits,
            1e-5,
        );
    }
}

#[test]
fn a_model_of_pairs_refuses_single_texts_and_the_reverse() {
    let (case, tokenizer) = ModelCase::all().remove(0);
    let [of_pairs, of_singles] = [case.on_pairs(&tokenizer), SampleModel::tiny()];
    for (model, other, phrase) in
        [(&of_pairs, &of_singles, "reads a pair"), (&of_singles, &of_pairs, "reads one text")]
    {
        let model = Model::encoder(&model.graph(Output::Logits), None, ENGINE).unwrap();
        assert_refused(model.all(&other.texts, |_, _| ()), &[phrase]);
    }
}

/// A stored probe on pairs of the tiny model's texts, and the model that embeds one text as the probe does.
fn pair_probe() -> (Classifier, Vec<Text>, SampleModel) {
    let mut model = SampleModel::tiny();
    model.checkpoint.config.embedding = Some(Embedding { is_first_token: false, is_normalised: true });
    let side = |text: usize| &model.texts[text % 5].tokens[..];
    let pairs = Vec::from_iter((0..7).map(|id| Text::pair(id, &[1], &[], [side(id), side(id * id)])));
    let config = model.checkpoint.config.for_texts(&pairs);
    let array = |shape: Vec<usize>| Array {
        values: (0..shape.iter().product()).map(|cell: usize| (cell as f32).sin()).collect(),
        shape,
    };
    let head = Parameters::from([
        (CLASSIFIER_WEIGHT.into(), array(vec![2, config.latent_width()])),
        (CLASSIFIER_BIAS.into(), array(vec![2])),
    ]);
    let dir = &model.dir.path().join("probe");
    std::fs::create_dir(dir).unwrap();
    Weights::save(&head, &dir.join(Classifier::TRAINED)).unwrap();
    let meaning = HeadMeaning { task: TaskType::OneClass, class_weights: None };
    Classifier::complete_trained(
        dir,
        ModelFormat::Encoder { config, frozen: None },
        meaning,
        Rounding::NONE,
        model.dir.path(),
    )
    .unwrap();
    (Classifier::open(dir).unwrap(), pairs, model)
}

fn config_of(classifier: &Classifier) -> &Config {
    let ModelFormat::Encoder { config, .. } = &classifier.form else { panic!("it is a graph") };
    config
}

#[test]
fn a_probe_on_pairs_reads_each_side_alone_whatever_the_batch() {
    let (classifier, pairs, model) = pair_probe();
    let (config, weights) = (&config_of(&classifier).clone(), &classifier.weights().unwrap());
    let embedded = outputs(&model.graph(Output::usual_latent(config)), None, &model.texts, 1);
    let embeddings = Vec::from_iter(embedded.chunks(config.width));
    let (mut expected, mut latents) = (Vec::new(), Vec::new());
    for id in 0..pairs.len() {
        let cells = || embeddings[id % 5].iter().zip(embeddings[id * id % 5]);
        let parts: [fn(f32, f32) -> f32; 4] = [|u, _| u, |_, v| v, |u, v| (u - v).abs(), |u, v| u * v];
        let features = Vec::from_iter(parts.iter().flat_map(|part| cells().map(move |(&u, &v)| part(u, v))));
        let rows = weights.get(CLASSIFIER_WEIGHT).unwrap().values.chunks(features.len());
        for (row, bias) in rows.zip(weights.get(CLASSIFIER_BIAS).unwrap().values) {
            expected.push(bias + row.iter().zip(&features).map(|(a, b)| a * b).sum::<f32>());
        }
        expected.extend(&features);
        latents.extend(features);
    }
    let graph = EncoderGraph { config, weights, ..model.graph(Output::LogitsAndLatent) };
    for run in [outputs, graph_outputs] {
        assert_all_close("a value", &run(&graph, None, &pairs, 1), &expected, 2e-5);
    }
    for precision in [Precision::F32, Precision::Int8] {
        let rounding = &super::testing::rounded(&graph, precision, &pairs);
        let graph = &EncoderGraph { rounding, ..graph };
        let alone = Vec::from_iter(pairs.chunks(1).flat_map(|pair| outputs(graph, None, pair, 1)));
        assert_eq!(outputs(graph, None, &pairs, 1), alone);
    }

    // Some pairs are recalled, and the others are run.
    KnownOutputs::write(&classifier.dir, &pairs[2..4], outputs(&graph, None, &pairs[2..4], 1)).unwrap();
    let logits = outputs(&EncoderGraph { output: Output::Logits, ..graph }, None, &pairs, 1);
    let latent = Some(Latent { layer: None, pooling: Pooling::Pooler });
    let found = Reader::open(classifier, latent, ENGINE).unwrap().read(&pairs).unwrap();
    assert_eq!(found, (logits.chunks(2).map(softmax).collect(), latents));
}

#[test]
fn a_probe_on_pairs_has_no_dropout_passes_no_graph_and_no_student() {
    let (classifier, _, model) = pair_probe();
    let (config, weights) = (config_of(&classifier), &classifier.weights().unwrap());
    let graph = EncoderGraph { config, weights, ..model.graph(Output::Logits) };
    let dropout = Some(Dropout { sites: Sites::Head, rate: 0.1, seed: Seed::new(1), longest: 22 });
    assert_refused(
        Model::encoder(&EncoderGraph { dropout, ..graph }, None, ENGINE).map(drop),
        &["no dropout passes"],
    );
    assert_refused(graph.write().map(drop), &["a probe on pairs"]);
    assert_refused(super::student::with_layers(config, weights, 1, 2).map(drop), &["a probe on pairs"]);
    assert!(!classifier.dir.join(Classifier::GRAPH).exists());
}
