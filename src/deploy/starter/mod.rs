//! A pipeline for a user's own labelled texts, with settings that suit their number, length and classes.

mod answers;
pub mod language;

pub use self::answers::AnswerStage;

use std::collections::HashSet;

use anyhow::Result;
use minijinja::context;
use serde_json::Value;

use crate::input::corpus::{Corpus, Cue};
use crate::maths::task::TaskType;
use crate::model::checkpoint::{Config, TokenLimit};
use crate::support::template::render;

/// With fewer texts, or fewer a class, none is set aside for validation or calibration.
const FEW: usize = 1000;
const FEW_A_CLASS: usize = 15;
/// Validation and calibration each take about this many texts, within the shares that follow.
const HELD_OUT: f64 = 600.0;
const SHARES: (f64, f64) = (0.05, 0.15);
pub const FOLDS: usize = 5;
/// From this many texts, one fold's test rows measure an accuracy to about four points.
const ENOUGH_FOR_ONE_FOLD: usize = 2000;
/// The pipeline mentions class weights if the commonest class is this many times the rarest.
const SKEWED: usize = 10;
/// A class of fewer groups is often missing from a role of a stable fold.
const ENOUGH_FOR_STABLE: usize = 30;
/// Shared texts can chain pairs into a group of over this share of a held-out role. A stable draw may then hold it out
/// by chance, which takes many rows from training and adds little evidence.
const LARGE_GROUP: f64 = 0.2;
/// The output of frozen layers takes about half a kilobyte of disk a character.
const MOST_FROZEN_CHARACTERS: usize = 20_000_000;
const TOP_LAYERS: usize = 2;
/// Fewer than most tokenizers get, so that few texts are cut.
const CHARACTERS_A_TOKEN: usize = 3;

/// What the user asks for. Values go into the YAML as JSON, so that any name stays text.
pub struct Request {
    pub name: Option<String>,
    /// The settings of the `corpus` stage.
    pub corpus: Value,
    pub model: Value,
    pub config: Config,
    /// The most tokens that the model was made to read at once, if it says.
    pub models_tokens: Option<usize>,
    pub has_test_file: bool,
    pub has_gpu: bool,
    pub target_error: f64,
    /// Without a race, the probe is the classifier.
    pub races: bool,
    pub student: bool,
    /// A file of texts for the student, as `distill` takes it.
    pub unlabelled: Option<Value>,
    /// The second step of a cascade, and its costs as `bundle` takes them.
    pub cascade: Option<(AnswerStage, Value)>,
}

/// The settings that follow from the corpus. A test file has no say in them.
pub struct Starter {
    pub request: Request,
    /// The texts of each class.
    pub sizes: Vec<usize>,
    texts: usize,
    task: TaskType,
    /// Of a fold's other rows, for validation, and again for calibration.
    pub held_out_share: f64,
    /// How many folds are run.
    pub folds: usize,
    /// Whether a final model learns from the test rows too.
    pub refits: bool,
    /// None if all train.
    pub top_layers: Option<usize>,
    pub limit: TokenLimit,
    pub has_pairs: bool,
    is_stable: bool,
}

impl Starter {
    pub fn new(corpus: &Corpus, request: Request) -> Self {
        let texts = corpus.examples.len();
        let mut sizes = vec![0; corpus.classes.len()];
        corpus.examples.iter().flat_map(|example| example.labels.iter()).for_each(|label| sizes[label] += 1);
        let mut lengths =
            Vec::from_iter(corpus.examples.iter().map(|example| Cue::Length.measure(example.text_or_pair())));
        lengths.sort_unstable();
        let mut max_tokens = request
            .models_tokens
            .unwrap_or(usize::MAX)
            .min(request.config.max_tokens())
            .min(TokenLimit::USUAL_TOKENS);
        let long_tokens = lengths[(texts - 1) * 99 / 100] / CHARACTERS_A_TOKEN;
        let mut windows = long_tokens
            .div_ceil(max_tokens.max(1))
            .clamp(TokenLimit::USUAL_WINDOWS, TokenLimit::MOST_WINDOWS);
        let has_pairs = corpus.has_pairs();
        if has_pairs {
            (max_tokens, windows) = (max_tokens.max(long_tokens).min(request.config.max_tokens()), 1);
        }
        // Every layer must learn to relate a pair's two texts, which the checkpoint has mostly read one at a time.
        let freezes =
            !has_pairs && !request.has_gpu && lengths.iter().sum::<usize>() <= MOST_FROZEN_CHARACTERS;
        let is_few = texts < FEW.max(FEW_A_CLASS * sizes.len());
        let share = (100.0 * (HELD_OUT / texts as f64).clamp(SHARES.0, SHARES.1)).round() / 100.0;
        let mut group_sizes = vec![0; corpus.groups()];
        corpus.examples.iter().for_each(|example| group_sizes[example.group] += 1);
        let has_large_group = has_pairs
            && !is_few
            && group_sizes.iter().any(|&size| f64::from(size) > LARGE_GROUP * share * texts as f64);
        let runs_all = !request.has_test_file && (is_few || texts < ENOUGH_FOR_ONE_FOLD);
        Self {
            held_out_share: if is_few { 0.0 } else { share },
            folds: if runs_all { FOLDS } else { 1 },
            // A final model has no test rows to measure a cascade on.
            refits: runs_all && request.cascade.is_none(),
            top_layers: freezes.then_some(TOP_LAYERS.min(request.config.layers)),
            limit: TokenLimit { max_tokens, windows },
            is_stable: can_be_stable(corpus, has_large_group),
            has_pairs,
            sizes,
            texts,
            task: corpus.task,
            request,
        }
    }

    /// A first look leaves out the race, the student and the bundle, and keeps the stages whose results those will use.
    pub fn pipeline(&self, is_first_look: bool) -> Result<String> {
        let Self { request, sizes, held_out_share: share, .. } = self;
        let [rarest, commonest] =
            [sizes.iter().min(), sizes.iter().max()].map(|size| size.copied().unwrap_or(0));
        let split = [
            (!request.has_test_file).then(|| format!("folds: {FOLDS}")),
            Some(format!("validation: {share}, calibration: {share}")),
            (!self.is_stable && (*share > 0.0 || !request.has_test_file)).then(|| "stable: false".into()),
            (!request.has_test_file && self.folds == 1).then(|| "matrix: {fold: [0]}".into()),
        ];
        let model = request.model.to_string();
        let context = context! {
            rarest, commonest, model, is_first_look,
            races => request.races && !is_first_look,
            student => request.student,
            has_pairs => self.has_pairs,
            name => request.name.as_deref().map(|name| Value::from(name).to_string()),
            texts => self.texts,
            is_exclusive => self.task.about().is_exclusive,
            classes => sizes.len(),
            corpus => request.corpus.to_string(),
            // E5's authors ask for this prompt, and its files do not state it.
            wants_query => model.contains("intfloat/") && model.contains("e5-") && !model.contains("instruct"),
            split => Vec::from_iter(split.into_iter().flatten()),
            is_few => *share == 0.0,
            is_skewed => self.task.about().is_exclusive && commonest >= SKEWED * rarest,
            max_tokens => self.limit.max_tokens,
            windows => self.limit.windows,
            top_layers => self.top_layers.filter(|_| request.races),
            refits => self.refits,
            second_step => request.cascade.as_ref().map(|(stage, _)| stage.line(true)),
            costs => request.cascade.as_ref().map(|(_, costs)| costs),
            unlabelled => request.unlabelled.as_ref().map(Value::to_string),
            target_error => request.target_error,
        };
        render(include_str!("pipeline.yaml"), context)
    }
}

/// Whether stable folds suit the corpus better than even ones.
fn can_be_stable(corpus: &Corpus, has_large_group: bool) -> bool {
    let mut groups = vec![HashSet::new(); corpus.classes.len()];
    for example in &corpus.examples {
        example.labels.iter().for_each(|label| _ = groups[label].insert(example.group));
    }
    let fewest_groups = groups.iter().map(HashSet::len).min().unwrap_or(0);
    // Even folds must keep a group of each class for training, which the tiniest classes cannot give.
    let can_be_even = fewest_groups >= 3;
    (fewest_groups >= ENOUGH_FOR_STABLE && !has_large_group) || !can_be_even
}
