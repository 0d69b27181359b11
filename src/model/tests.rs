//! Inference: against Transformers on published checkpoints, against the graph that a GPU runs, and against itself.

use super::checkpoint::{Checkpoint, Head, ModelFiles, TextTokenizer, TokenLimit, hub};
use super::encoder::Pooling;
use super::onnx::{Dropout, EncoderGraph, Output, Sites};
use super::testing::{
    ENGINE, Published, REFERENCE, SampleModel, assert_all_close, graph_outputs, outputs, rounded,
};
use super::{Cloze, MaskedLanguageModel, Precision, Text};
use crate::maths::stats::testing::section;
use crate::support::random::Seed;

fn token_ids(reference: &str, folder: &std::path::Path, max_tokens: usize) -> Vec<Vec<u32>> {
    let texts: Vec<String> = section(reference, "texts");
    let mut found = Vec::new();
    let take = |ids: &[u32]| {
        found.push(ids.to_vec());
        Ok(())
    };
    TextTokenizer::read(folder)
        .unwrap()
        .encode(texts.into_iter().map(Ok), TokenLimit::one_window(max_tokens), take)
        .unwrap();
    found
}

fn agrees_with_transformers(key: &str, tolerance: f64) {
    let published = Published::named(key);
    assert_eq!(token_ids(REFERENCE, &published.folder(), published.max_tokens), published.ids);
    let sample_model = published.sample_model();
    let layers = sample_model.checkpoint.config.layers;
    let cases = [
        ("a logit", Output::Logits, &published.logits),
        ("a [CLS] latent", Output::Latent { layer: layers, pooling: Pooling::Cls }, &published.last_cls),
        (
            "a mean latent",
            Output::Latent { layer: layers / 2, pooling: Pooling::Mean },
            &published.middle_mean,
        ),
    ];
    for (what, output, expected) in cases {
        assert_all_close(
            what,
            &outputs(&sample_model.graph(output), None, &sample_model.texts, 1),
            expected,
            tolerance,
        );
    }
}

#[test]
fn minilm_agrees_with_transformers() {
    agrees_with_transformers("minilm", 1e-4);
}

#[test]
#[ignore = "downloads 1.8 GB"]
fn multilingual_bert_and_xlm_roberta_agree_with_transformers() {
    agrees_with_transformers("mbert", 1e-4);
    agrees_with_transformers("xlmr", 1e-4);
}

#[test]
#[ignore = "downloads 0.9 GB"]
fn distilbert_and_modernbert_agree_with_transformers_also_past_the_local_window() {
    agrees_with_transformers("distilbert", 1e-4);
    assert!(Published::named("modernbert").ids.iter().any(|ids| ids.len() > 129));
    agrees_with_transformers("modernbert", 1e-3);
}

#[test]
#[ignore = "downloads 2.7 GB"]
fn masked_words_agree_with_transformers() {
    #[derive(serde::Deserialize)]
    struct Case {
        name: String,
        commit: String,
        pieces: Vec<Vec<usize>>,
        values: Vec<Vec<f32>>,
    }
    let reference = include_str!("../../tests/reference/masked_reference.json");
    let [sentence, word]: [String; 2] = section(reference, "item");
    let at = sentence.find(&word).unwrap();
    for Case { name, commit, pieces, values } in section::<Vec<Case>>(reference, "cases") {
        let folder = hub::fetch(&name, &commit, ModelFiles::Everything).unwrap();
        let dir = tempfile::tempdir().unwrap();
        TextTokenizer::read(&folder).unwrap().save(dir.path()).unwrap();
        Checkpoint::convert(&folder, dir.path(), Head::Masked).unwrap();
        let cloze = Cloze {
            first: Some(sentence.clone()),
            text: sentence.clone(),
            gap: at..at + word.len(),
            masks: 2,
        };
        let mut found = Vec::new();
        let take = |_, masks: &[Vec<f32>]| {
            found.extend(
                masks.iter().zip(&pieces).flat_map(|(mask, pieces)| pieces.iter().map(|&piece| mask[piece])),
            );
            Ok(())
        };
        MaskedLanguageModel::open(dir.path(), ENGINE).unwrap().predict(&[cloze], take).unwrap();
        assert_all_close("a log-probability", &found, &values.concat(), 1e-3);
    }
}

#[test]
#[ignore = "needs DUDA_TEST_DATA"]
fn betos_vocabulary_gives_the_ids_of_transformers() {
    let data = std::env::var_os("DUDA_TEST_DATA").expect("this test needs DUDA_TEST_DATA");
    let expected: Vec<Vec<u32>> = section(REFERENCE, "beto_ids");
    assert_eq!(token_ids(REFERENCE, &std::path::Path::new(&data).join("beto"), 40), expected);
}

#[test]
fn a_tokenizers_settings_count_as_in_transformers_and_survive_saving() {
    #[derive(serde::Deserialize)]
    struct Case {
        name: String,
        commit: String,
        settings: serde_json::Value,
        ids: Vec<Vec<u32>>,
    }
    let reference = include_str!("../../tests/reference/tokenizer_reference.json");
    for Case { name, commit, settings, ids } in section::<Vec<Case>>(reference, "cases") {
        hub::fetch(&name, &commit, ModelFiles::Config).unwrap();
        let published = hub::fetch(&name, &commit, ModelFiles::Tokenizer).unwrap();
        let [changed, saved] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        for file in
            ["config.json", "tokenizer.json", "vocab.txt"].iter().filter(|file| published.join(file).exists())
        {
            std::fs::copy(published.join(file), changed.path().join(file)).unwrap();
        }
        std::fs::write(changed.path().join("tokenizer_config.json"), settings.to_string()).unwrap();
        TextTokenizer::read(changed.path()).unwrap().save(saved.path()).unwrap();
        assert_eq!(token_ids(reference, saved.path(), 32), ids, "{name} with {settings}");
    }
}

fn sampling(sample_model: &SampleModel, sites: Sites, rate: f64) -> EncoderGraph<'_> {
    EncoderGraph {
        dropout: Some(Dropout { sites, rate, seed: Seed::new(1), longest: 22 }),
        ..sample_model.graph(Output::Logits)
    }
}

#[test]
fn a_text_scores_the_same_alone_or_in_a_batch() {
    for sample_model in SampleModel::of_each_family() {
        let latent = sample_model.graph(Output::Latent { layer: 3, pooling: Pooling::Pooler });
        let graphs = [
            (sample_model.graph(Output::Logits), 1),
            (latent, 1),
            (sample_model.graph(Output::Latent { layer: 2, pooling: Pooling::Mean }), 1),
            (sampling(&sample_model, Sites::All, 0.2), 20),
            (sampling(&sample_model, Sites::Head, 0.2), 20),
        ];
        for (graph, passes) in graphs {
            for precision in [Precision::F32, Precision::Bf16, Precision::Int8] {
                let rounding = &rounded(&graph, precision, &sample_model.texts);
                let graph = &EncoderGraph { rounding, ..graph };
                let alone: Vec<f32> = sample_model
                    .texts
                    .chunks(1)
                    .flat_map(|text| outputs(graph, None, text, passes))
                    .collect();
                assert_eq!(outputs(graph, None, &sample_model.texts, passes), alone);
            }
        }
    }
}

#[test]
fn passes_differ_and_more_passes_extend_fewer() {
    for sample_model in SampleModel::of_each_family() {
        for sites in [Sites::All, Sites::Head] {
            let passes =
                |count| outputs(&sampling(&sample_model, sites, 0.3), None, &sample_model.texts[..1], count);
            let many = passes(30);
            let distinct: std::collections::HashSet<u32> = many.iter().map(|logit| logit.to_bits()).collect();
            // Behind a ReLU, two masks may differ only in units that are off.
            assert!(distinct.len() >= 56);
            assert_eq!(passes(10), many[..20]);
        }
    }
}

#[test]
fn passes_at_rate_zero_are_the_plain_prediction() {
    for sample_model in SampleModel::of_each_family() {
        let plain = outputs(&sample_model.graph(Output::Logits), None, &sample_model.texts, 1);
        let expected: Vec<f32> = plain.chunks(2).flat_map(|logits| logits.repeat(10)).collect();
        for sites in [Sites::All, Sites::Head] {
            let found = outputs(&sampling(&sample_model, sites, 0.0), None, &sample_model.texts, 10);
            assert_all_close("a logit", &found, &expected, 1e-5);
        }
    }
}

#[test]
fn starting_from_frozen_activations_changes_nothing() {
    for sample_model in SampleModel::of_each_family() {
        let whole = outputs(&sample_model.graph(Output::Logits), None, &sample_model.texts, 1);
        let top = EncoderGraph { frozen: Some(1), ..sample_model.graph(Output::Logits) };
        assert_all_close(
            "a logit",
            &outputs(&top, Some(sample_model.freeze()), &sample_model.texts, 1),
            &whole,
            1e-6,
        );
    }
}

#[test]
fn lower_precisions_stay_close_to_f32_under_the_same_masks() {
    for sample_model in SampleModel::of_each_family() {
        for (graph, passes) in
            [(sample_model.graph(Output::Logits), 1), (sampling(&sample_model, Sites::All, 0.1), 10)]
        {
            let exact = outputs(&graph, None, &sample_model.texts, passes);
            let texts = &sample_model.texts;
            for (precision, tolerance) in
                [(Precision::Int8, 0.2), (Precision::Bf16, 0.05), (Precision::F16, 0.005)]
            {
                let run = if precision == Precision::F16 { graph_outputs } else { outputs };
                let rounding = &rounded(&graph, precision, texts);
                let found = run(&EncoderGraph { rounding, ..graph }, None, texts, passes);
                assert_all_close("a logit", &found, &exact, tolerance);
                let error = super::sample_model::relative_error(&found, &exact);
                assert!(0.0 < error && error < 0.05, "{error}");
            }
        }
    }
}

#[test]
#[ignore = "downloads 0.9 GB"]
fn int8_passes_of_distilbert_and_modernbert_follow_those_in_f32() {
    for key in ["distilbert", "modernbert"] {
        let sample_model = Published::named(key).sample_model();
        let dropout = Dropout { sites: Sites::All, rate: 0.1, seed: Seed::new(1), longest: 64 };
        let [exact, found] = [Precision::F32, Precision::Int8].map(|precision| {
            let graph = EncoderGraph { dropout: Some(dropout), ..sample_model.graph(Output::Logits) };
            let rounding = &rounded(&graph, precision, &sample_model.texts[2..]);
            outputs(&EncoderGraph { rounding, ..graph }, None, &sample_model.texts[..2], 10)
        });
        let error = super::sample_model::relative_error(&found, &exact);
        println!("{key}: int8 is off by {error}");
        assert!(error < 0.3, "{key}: {error}");
    }
}

#[test]
fn the_graph_that_a_gpu_runs_gives_the_outputs_of_the_cpu() {
    for sample_model in SampleModel::of_each_family() {
        let texts = &sample_model.texts;
        let graphs = [
            (sample_model.graph(Output::LogitsAndLatent), 1),
            (sample_model.graph(Output::Latent { layer: 3, pooling: Pooling::Pooler }), 1),
            (sample_model.graph(Output::Latent { layer: 2, pooling: Pooling::Mean }), 1),
            (sample_model.graph(Output::Tokens { layer: 0 }), 1),
            (sampling(&sample_model, Sites::All, 0.2), 13),
            (sampling(&sample_model, Sites::Head, 0.2), 13),
        ];
        for (graph, passes) in graphs {
            let expected = outputs(&graph, None, texts, passes);
            assert_all_close("a value", &graph_outputs(&graph, None, texts, passes), &expected, 2e-5);
        }
        let top = EncoderGraph { frozen: Some(1), ..sample_model.graph(Output::Logits) };
        let [found, expected] =
            [graph_outputs, outputs].map(|run| run(&top, Some(sample_model.freeze()), texts, 1));
        assert_all_close("a logit", &found, &expected, 2e-5);
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let sample_model = SampleModel::tiny();
    for precision in [Precision::F32, Precision::Int8] {
        let graph = sampling(&sample_model, Sites::All, 0.1);
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                let rounding = &rounded(&graph, precision, &sample_model.texts);
                outputs(&EncoderGraph { rounding, ..graph }, None, &sample_model.texts, 70)
            })
        });
        assert!(one.len() == 12 * 70 * 2 && one == three);
    }
}

#[test]
#[ignore = "downloads 0.4 GB"]
fn mpnet_agrees_with_transformers() {
    agrees_with_transformers("mpnet", 1e-4);
}

#[test]
fn a_long_texts_output_is_the_mean_of_its_windows_by_their_tokens_also_above_frozen_layers() {
    let mut sample_model = SampleModel::tiny();
    sample_model.texts.iter_mut().for_each(|text| text.window = 8);
    let graph = sample_model.graph(Output::Logits);
    let mean = |text: &Text| {
        let parts = Vec::from_iter(text.tokens.chunks(8).map(|tokens| Text::whole(0, tokens.into())));
        let logits = outputs(&graph, None, &parts, 1);
        [0, 1].map(|class| {
            let weighed =
                parts.iter().zip(logits.chunks(2)).map(|(part, row)| part.tokens.len() as f32 * row[class]);
            weighed.sum::<f32>() / text.tokens.len() as f32
        })
    };
    let expected = Vec::from_iter(sample_model.texts.iter().flat_map(mean));
    let above = EncoderGraph { frozen: Some(1), ..sample_model.graph(Output::Logits) };
    for run in [outputs, graph_outputs] {
        assert_all_close("a logit", &run(&graph, None, &sample_model.texts, 1), &expected, 1e-5);
        assert_all_close(
            "a logit",
            &run(&above, Some(sample_model.freeze()), &sample_model.texts, 1),
            &expected,
            1e-5,
        );
    }
}

#[test]
fn every_window_has_the_special_tokens_and_the_prompt_and_no_word_is_lost_before_the_last() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("vocab.txt"), "[UNK]\n[CLS]\n[SEP]\nq\na\nb\nc\n[PAD]\n[MASK]\n").unwrap();
    let mut tokenizer = TextTokenizer::read(dir.path()).unwrap();
    tokenizer.prompt = "q ".into();
    let texts = ["a b", "a b c", "a b c a b"].map(String::from);
    let (found, is_cut) =
        tokenizer.encode_batch(Vec::from(texts), TokenLimit { max_tokens: 5, windows: 2 }).unwrap();
    let found = Vec::from_iter(found.into_iter().map(|text| text.tokens));
    assert_eq!(found, [&[1, 3, 4, 5, 2][..], &[1, 3, 4, 5, 2, 1, 3, 6, 2], &[1, 3, 4, 5, 2, 1, 3, 6, 4, 2]]);
    assert_eq!(is_cut, [false, false, true]);
}
