//! Both trainers against PyTorch on published checkpoints, and against each other with dropout on.

use std::sync::LazyLock;

use super::cpu::CpuTrainer;
use super::epochs::{Trained, train_with};
use super::loss::{Target, cross_entropy};
use super::*;
use crate::maths::stats::testing::{assert_close, section};
use crate::maths::stats::{Labels, one_each};
use crate::maths::task::TaskType;
use crate::model::checkpoint::Embedding;
use crate::model::onnx::Output;
use crate::model::sample_model::relative_error;
use crate::model::task_cases::{self, FirstStep, ModelCase};
use crate::model::testing::{Published, SampleModel, assert_all_close, graph_outputs, outputs};
use crate::model::{Activations, Choice, Precision};

type Make = fn(Network, Parameters) -> Result<Box<dyn Trainer>>;
const BY_HAND: Make = |network, parameters| Ok(Box::new(CpuTrainer::new(network, parameters)?));
#[cfg(feature = "cuda")]
const BURN: Make =
    |network, parameters| Ok(Box::new(tensors::BurnTrainer::<burn_flex::Flex>::new(network, parameters)));
/// The trainers of this build.
const TRAINERS: &[Make] = &[
    BY_HAND,
    #[cfg(feature = "cuda")]
    BURN,
];

const CLASSES: [usize; 12] = [0, 1, 0, 1, 1, 1, 0, 0, 1, 0, 0, 1];
static LABELS: LazyLock<Vec<Labels>> = LazyLock::new(|| one_each(&CLASSES));
const CLASS_WEIGHTS: [f64; 2] = [0.25, 3.0];
/// The hyperparameters of `tests/reference/model_reference.py`.
const HYPERPARAMETERS: Hyperparameters = Hyperparameters {
    epochs: 4,
    batch_size: 4,
    learning_rate: 2e-5,
    warmup: 0.0,
    weight_decay: 0.01,
    max_gradient_norm: 1.0,
    patience: 10,
    dropout: Some(0.0),
    // Small enough that most batches are run in pieces.
    piece_tokens: 40,
};

/// Trains on the first `train` texts, and validates on the rest.
fn fit(
    sample_model: &SampleModel,
    frozen: Option<&Activations>,
    class_weights: Option<Vec<f64>>,
    train: usize,
    hyperparameters: &Hyperparameters,
    make: Make,
) -> Trained {
    let parameters = sample_model.parameters(frozen.map(Activations::layers));
    train_with(
        &TrainingJob {
            frozen,
            objective: Objective::Classes {
                task: TaskType::OneClass,
                labels: &LABELS,
                weights: class_weights.as_deref(),
            },
            ..job(sample_model, train)
        },
        hyperparameters,
        parameters,
        Seed::new(7),
        make,
        |_| {},
    )
    .unwrap()
}

fn job(sample_model: &SampleModel, train: usize) -> TrainingJob<'_> {
    TrainingJob {
        config: &sample_model.checkpoint.config,
        texts: &sample_model.texts,
        objective: Objective::Classes { task: TaskType::OneClass, labels: &LABELS, weights: None },
        frozen: None,
        train: (0..train).collect(),
        validation: (train..sample_model.texts.len()).collect(),
        resume: None,
        after_epoch: None,
    }
}

#[test]
fn both_trainers_go_on_from_a_saved_epoch_to_the_same_bits() {
    let sample_model = SampleModel::tiny();
    let hyperparameters = Hyperparameters { learning_rate: 1e-3, dropout: None, ..HYPERPARAMETERS };
    for (make, train) in TRAINERS.iter().map(|&make| (make, 12)).chain([(BY_HAND, 8)]) {
        let dir = tempfile::tempdir().unwrap();
        let job = TrainingJob { resume: Some(dir.path()), ..job(&sample_model, train) };
        let run = || {
            let steps = std::cell::Cell::new(0);
            let count = |_| steps.set(steps.get() + 1);
            let trained =
                train_with(&job, &hyperparameters, sample_model.parameters(None), Seed::new(7), make, count)
                    .unwrap();
            (steps.get(), (trained.parameters, trained.best, serde_json::json!(trained.epochs)))
        };
        // The first run leaves its third epoch behind.
        let (all, whole) = run();
        let (rest, resumed) = run();
        assert_eq!((all, rest), (train, train / 4));
        assert!(whole == resumed);
        std::fs::write(dir.path().join("epoch.safetensors"), "damaged").unwrap();
        assert!(run() == (all, whole));
    }
}

#[test]
fn each_step_reports_its_epoch_and_the_mean_loss_so_far() {
    let sample_model = SampleModel::tiny();
    let reports = std::cell::RefCell::new(Vec::new());
    let keep = |report| reports.borrow_mut().push(report);
    let parameters = sample_model.parameters(None);
    let trained =
        train_with(&job(&sample_model, 10), &HYPERPARAMETERS, parameters, Seed::new(7), BY_HAND, keep);
    let reports = reports.into_inner();
    let StepReport { step, steps, epoch, epochs, loss } = reports[5];
    assert_eq!([step, steps, epoch, epochs], [6, 12, 2, 4]);
    assert_close("the loss", loss, trained.unwrap().epochs[1].train_loss, 1e-12);
    assert_close("the loss of one batch", reports[3].loss, loss, 0.5);
}

fn logits(sample_model: &SampleModel, make: Make) -> Vec<f32> {
    let config = &sample_model.checkpoint.config;
    let encoder = Encoder::classifier(config, None, 2).unwrap();
    let network = Network::new(config, encoder, &HYPERPARAMETERS, 160, Seed::new(0));
    let windows = Vec::from_iter(sample_model.texts.iter().flat_map(|text| text.windows()));
    let batch = Batch::of(&windows, config, None, |token| token as usize).unwrap();
    make(network, sample_model.parameters(None)).unwrap().outputs(&batch, None).unwrap()
}

fn follows_pytorch(key: &str) {
    let published = Published::named(key);
    let sample_model = published.sample_model();
    assert_all_close("a logit", &logits(&sample_model, BY_HAND), &published.logits, 1e-4);
    let frozen = sample_model.freeze();
    for (frozen, weights, losses) in [
        (None, None, &published.all_layers_losses),
        (Some(&frozen), None, &published.top_layers_losses),
        (Some(&frozen), Some(CLASS_WEIGHTS.into()), &published.weighted_losses),
    ] {
        let epochs = fit(&sample_model, frozen, weights, 4, &HYPERPARAMETERS, BY_HAND).epochs;
        assert_eq!(epochs.len(), losses.len());
        for (epoch, &expected) in epochs.iter().zip(losses) {
            assert_close("a step's loss", epoch.train_loss, expected, 1e-4);
        }
    }
}

#[test]
fn minilm_follows_pytorch() {
    follows_pytorch("minilm");
}

#[test]
#[ignore = "downloads 1.8 GB"]
fn multilingual_bert_and_xlm_roberta_follow_pytorch() {
    follows_pytorch("mbert");
    follows_pytorch("xlmr");
}

#[test]
#[ignore = "downloads 0.9 GB"]
fn distilbert_and_modernbert_follow_pytorch() {
    follows_pytorch("distilbert");
    follows_pytorch("modernbert");
}

#[test]
#[ignore = "downloads 0.4 GB"]
fn mpnet_follows_pytorch() {
    follows_pytorch("mpnet");
}

#[test]
fn every_objective_trains_alike_whole_and_in_pieces_with_either_trainer_on_texts_of_several_windows() {
    let mut sample_model = SampleModel::tiny();
    sample_model.checkpoint.config.embedding = Some(Embedding { is_first_token: false, is_normalised: true });
    sample_model.texts.iter_mut().for_each(|text| text.window = 8);
    let logits = CLASSES.map(|class| vec![1.0, 2.0 * class as f32]);
    for objective in [
        Objective::Classes { task: TaskType::OneClass, labels: &LABELS, weights: Some(&CLASS_WEIGHTS) },
        Objective::Teacher { task: TaskType::OneClass, logits: &logits, temperature: 2.0 },
        Objective::Contrast { labels: &LABELS, temperature: 0.1 },
    ] {
        let losses = |make: Make, piece_tokens| -> Vec<f32> {
            let job = TrainingJob { objective, ..job(&sample_model, 12) };
            let settings = Hyperparameters {
                piece_tokens,
                batch_size: 12,
                learning_rate: 1e-3,
                dropout: None,
                ..HYPERPARAMETERS
            };
            let trained =
                train_with(&job, &settings, sample_model.parameters(None), Seed::new(7), make, |_| {});
            trained.unwrap().epochs.iter().map(|epoch| epoch.train_loss as f32).collect()
        };
        let whole = losses(BY_HAND, 4096);
        TRAINERS.iter().for_each(|&make| assert_all_close("a loss", &losses(make, 40), &whole, 1e-4));
    }
}

#[test]
fn both_trainers_give_the_logits_of_onnx_runtime() {
    for sample_model in SampleModel::of_each_family() {
        let expected = graph_outputs(&sample_model.graph(Output::Logits), None, &sample_model.texts, 1);
        for &make in TRAINERS {
            assert_all_close("a logit", &logits(&sample_model, make), &expected, 1e-5);
        }
    }
}

#[test]
#[cfg(feature = "cuda")]
fn gradients_by_hand_match_automatic_ones_with_dropout_on() {
    for sample_model in SampleModel::of_each_family() {
        let hyperparameters = Hyperparameters {
            learning_rate: 1e-3,
            warmup: 0.2,
            dropout: None,
            weight_decay: 0.1,
            ..HYPERPARAMETERS
        };
        for (frozen, weights) in [(None, None), (Some(&sample_model.freeze()), Some(CLASS_WEIGHTS.to_vec()))]
        {
            let [by_hand, burn] = [BY_HAND, BURN]
                .map(|make| fit(&sample_model, frozen, weights.clone(), 10, &hyperparameters, make));
            assert_eq!(by_hand.epochs.len(), 4);
            for (a, b) in by_hand.epochs.iter().zip(&burn.epochs) {
                assert_close("a training loss", a.train_loss, b.train_loss, 1e-5);
                assert_close(
                    "a validation loss",
                    a.validation_loss.unwrap(),
                    b.validation_loss.unwrap(),
                    1e-5,
                );
            }
            // Softmax ignores the keys' bias, so its gradient is rounding noise, which AdamW magnifies.
            for (name, array) in by_hand.parameters.iter().filter(|(name, _)| {
                !["key.bias", "k_lin.bias", "attn.k.bias"].iter().any(|end| name.ends_with(end))
            }) {
                assert_all_close(name, &array.values, &burn.parameters[name].values, 5e-5);
            }
        }
    }
}

#[test]
fn training_stops_after_its_patience_and_keeps_the_best_epoch() {
    let sample_model = SampleModel::tiny();
    let hyperparameters = Hyperparameters { epochs: 50, learning_rate: 1e-2, patience: 2, ..HYPERPARAMETERS };
    let Trained { epochs, best, parameters } = fit(&sample_model, None, None, 8, &hyperparameters, BY_HAND);
    assert_eq!(epochs.len(), best + 3);
    assert!(epochs.iter().all(|epoch| epoch.validation_loss >= epochs[best].validation_loss));

    let dir = tempfile::tempdir().unwrap();
    crate::model::Weights::save(&parameters, &dir.path().join("kept")).unwrap();
    let weights = &crate::model::Weights::open(dir.path(), &["kept"]).unwrap();
    let graph = crate::model::onnx::EncoderGraph { weights, ..sample_model.graph(Output::Logits) };
    let targets: Vec<Target> = LABELS[8..].iter().map(|labels| Target { labels, weight: 1.0 }).collect();
    let loss =
        cross_entropy(TaskType::OneClass, &outputs(&graph, None, &sample_model.texts[8..], 1), &targets).0;
    assert_close("the kept weights' loss", loss, epochs[best].validation_loss.unwrap(), 1e-4);
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let sample_model = SampleModel::tiny();
    let hyperparameters = Hyperparameters { learning_rate: 1e-3, dropout: None, ..HYPERPARAMETERS };
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| fit(&sample_model, None, None, 10, &hyperparameters, BY_HAND).parameters)
    });
    assert!(one == three);
}

/// The error of each weight matrix's gradient in a precision, against f32's.
fn gradient_errors(model: &SampleModel, precision: Precision) -> Vec<f32> {
    let config = &model.checkpoint.config;
    let windows = &Vec::from_iter(model.texts.iter().flat_map(|text| text.windows()));
    let batch = Batch::of(windows, config, None, |token| token as usize).unwrap();
    let settings = Hyperparameters { max_gradient_norm: f64::MAX, piece_tokens: 4096, ..HYPERPARAMETERS };
    let [exact, found] = [Precision::F32, precision].map(|precision| {
        let encoder = Encoder::classifier(config, None, 2).unwrap();
        let mut parameters = model.parameters(None);
        let job = job(model, model.texts.len());
        let rounding =
            job.settle(Choice::Given(precision), &settings, &parameters, Device::Cpu).unwrap().rounding;
        let fixed =
            Parameters::from_iter(encoder.offset_bias().and_then(|name| parameters.shift_remove_entry(name)));
        let network =
            Network { fixed, rounding, ..Network::new(config, encoder, &settings, 512, Seed::new(0)) };
        let mut trainer = BY_HAND(network, parameters).unwrap();
        let draws = Draws::new(windows.iter().map(|_| Seed::new(0)));
        trainer.learn(&batch, &Loss { objective: job.objective, windows }, draws, 0.0).unwrap();
        trainer.part(Part::First).unwrap()
    });
    let matrices = exact.iter().filter(|(_, array)| array.shape.len() == 2);
    matrices.map(|(name, array)| relative_error(&found[name].values, &array.values)).collect()
}

#[test]
fn rounded_gradients_stay_close_to_those_in_f32() {
    for model in SampleModel::of_each_family() {
        for (precision, tolerance) in [(Precision::Int8, 0.2), (Precision::Bf16, 0.1)] {
            let errors = gradient_errors(&model, precision);
            assert!(
                errors.iter().all(|&error| 0.0 < error && error < tolerance),
                "{precision:?}: {errors:?}"
            );
        }
    }
}

/// Holds each trainer's first step on all the texts, whole and in pieces, to Transformers'.
fn first_step_follows(expected: &FirstStep, model: &SampleModel, objective: Objective) {
    let config = &model.checkpoint.config;
    let windows = &Vec::from_iter(model.texts.iter().flat_map(|text| text.windows()));
    let batch = Batch::of(windows, config, None, |token| token as usize).unwrap();
    for (make, piece_tokens) in TRAINERS.iter().flat_map(|make| [(make, 40), (make, 4096)]) {
        let settings = Hyperparameters { max_gradient_norm: f64::MAX, piece_tokens, ..HYPERPARAMETERS };
        let encoder = Encoder::classifier(config, None, 3).unwrap();
        let mut parameters = initial_parameters(&model.checkpoint, None, 3, Seed::new(0)).unwrap();
        let fixed =
            Parameters::from_iter(encoder.offset_bias().and_then(|name| parameters.shift_remove_entry(name)));
        let network = Network { fixed, ..Network::new(config, encoder, &settings, 16, Seed::new(0)) };
        let mut trainer = make(network, parameters).unwrap();
        assert_all_close("a logit", &trainer.outputs(&batch, None).unwrap(), &expected.logits, 1e-5);
        let draws = Draws::new(windows.iter().map(|_| Seed::new(0)));
        let loss = trainer.learn(&batch, &Loss { objective, windows }, draws, 1e-3).unwrap();
        assert_close("the loss", loss, expected.loss, 1e-5);
        // After one step, AdamW's first moment is a share of the gradient.
        let mut gradients = trainer.part(Part::First).unwrap();
        gradients
            .values_mut()
            .flat_map(|array| &mut array.values)
            .for_each(|value| *value /= (1.0 - BETA_1) as f32);
        expected.assert_gradients(model, &gradients);
    }
}

#[test]
fn the_first_step_on_pairs_follows_transformers() {
    let labels = one_each(&section::<Vec<usize>>(task_cases::REFERENCE, "classes"));
    for (case, tokenizer) in ModelCase::all() {
        first_step_follows(
            &case.pairs,
            &case.on_pairs(&tokenizer),
            Objective::Classes { task: TaskType::OneClass, labels: &labels, weights: None },
        );
    }
}

#[test]
fn training_on_pairs_starts_from_their_loss_and_moves_both_token_types() {
    const TYPES: &str = "embeddings.token_type_embeddings.weight";
    let labels = one_each(&section::<Vec<usize>>(task_cases::REFERENCE, "classes"));
    let (case, tokenizer) = ModelCase::all().remove(0);
    let model = case.on_pairs(&tokenizer);
    let job = TrainingJob {
        objective: Objective::Classes { task: TaskType::OneClass, labels: &labels, weights: None },
        ..job(&model, labels.len())
    };
    let settings =
        Hyperparameters { epochs: 1, batch_size: labels.len(), weight_decay: 0.0, ..HYPERPARAMETERS };
    let start = initial_parameters(&model.checkpoint, None, 3, Seed::new(0)).unwrap();
    for &make in TRAINERS {
        let trained = train_with(&job, &settings, start.clone(), Seed::new(7), make, |_| {}).unwrap();
        assert_close("the loss", trained.epochs[0].train_loss, case.pairs.loss, 1e-5);
        assert!(
            trained.parameters[TYPES]
                .values
                .iter()
                .zip(&start[TYPES].values)
                .all(|(after, before)| after != before)
        );
    }
}

#[test]
fn the_first_step_on_several_labels_follows_transformers() {
    let labels: Vec<Labels> = section(task_cases::REFERENCE, "label_sets");
    let objective = Objective::Classes { task: TaskType::SeveralLabels, labels: &labels, weights: None };
    for (case, tokenizer) in ModelCase::all() {
        let model = case.on_single_texts(&tokenizer);
        first_step_follows(&case.labels, &model, objective);
        for run in [outputs, graph_outputs] {
            assert_all_close(
                "a logit",
                &run(&model.graph(Output::Logits), None, &model.texts, 1),
                &case.labels.logits,
                1e-5,
            );
        }
    }
}

#[test]
fn the_validation_loss_of_several_labels_is_that_of_transformers() {
    let labels: Vec<Labels> = section(task_cases::REFERENCE, "label_sets");
    let (case, tokenizer) = ModelCase::all().remove(0);
    let model = case.on_single_texts(&tokenizer);
    let job = TrainingJob {
        objective: Objective::Classes { task: TaskType::SeveralLabels, labels: &labels, weights: None },
        validation: (0..labels.len()).collect(),
        ..job(&model, 2)
    };
    // At a rate of 0, the weights stay the reference's.
    let settings = Hyperparameters { epochs: 1, learning_rate: 0.0, ..HYPERPARAMETERS };
    for &make in TRAINERS {
        let start = initial_parameters(&model.checkpoint, None, 3, Seed::new(0)).unwrap();
        let trained = train_with(&job, &settings, start, Seed::new(7), make, |_| {}).unwrap();
        assert_close("the loss", trained.epochs[0].validation_loss.unwrap(), case.labels.loss, 1e-5);
    }
}
