//! The artifacts that hold a model, or a part of one. `model` has the formats of their files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::tables::{self, TrainingRow};
use super::{Ancestor, Artifact, Fold, Input};
use crate::model::{
    Activations, Classifier, HeadMeaning, KnownOutputs, ModelFormat, Parameters, Rounding, Weights,
};

use crate::maths::stats::Labels;
use crate::model::checkpoint::{Checkpoint, TextTokenizer};
use crate::support::error::bad_input;
use crate::support::files;

/// The file that stands in place of a tokenizer that was refused, and says why.
pub const TOKENIZER_REFUSAL: &str = "tokenizer-refusal.txt";

impl Artifact for TextTokenizer {
    const PORT: &str = "tokenizer";
    const ANCESTORS: &[Ancestor] = &[Ancestor::Tokenizer];

    fn open(input: &Input) -> Result<Self> {
        match std::fs::read_to_string(input.dir.join(TOKENIZER_REFUSAL)) {
            Ok(cause) => Err(bad_input!("{cause}")),
            Err(_) => Self::read(&input.dir),
        }
    }
}

impl Artifact for Checkpoint {
    const PORT: &str = "checkpoint";
    const ANCESTORS: &[Ancestor] = &[Ancestor::Checkpoint, Ancestor::Tokenizer];

    fn open(input: &Input) -> Result<Self> {
        Self::open(&input.dir)
    }
}

impl Artifact for Activations {
    const PORT: &str = "activations";
    const ANCESTORS: &[Ancestor] =
        &[Ancestor::Corpus, Ancestor::Checkpoint, Ancestor::Tokenizer, Ancestor::Tokenization];

    fn open(input: &Input) -> Result<Self> {
        Self::open(&input.dir)
    }
}

/// The engine knows a classifier only by this name.
pub const CLASSIFIER_PORT: &str = "classifier";

impl Artifact for Classifier {
    const PORT: &str = CLASSIFIER_PORT;
    const ANCESTORS: &[Ancestor] =
        &[Ancestor::Corpus, Ancestor::Split, Ancestor::Checkpoint, Ancestor::Tokenizer, Ancestor::Models];

    fn open(input: &Input) -> Result<Self> {
        Self::open(&input.dir)
    }
}

/// A checkpoint with the head that predicts masked words, and its tokenizer.
pub struct MaskedCheckpoint {
    pub dir: PathBuf,
}

impl Artifact for MaskedCheckpoint {
    const PORT: &str = "masked_model";
    const ANCESTORS: &[Ancestor] = &[];

    fn open(input: &Input) -> Result<Self> {
        Ok(Self { dir: input.dir.clone() })
    }
}

/// The weights that one ensemble member learnt on one fold, and its loss in each epoch.
pub struct TrainedMember {
    dir: PathBuf,
}

impl Artifact for TrainedMember {
    const PORT: &str = "training";
    const ANCESTORS: &[Ancestor] =
        &[Ancestor::Corpus, Ancestor::Split, Ancestor::Checkpoint, Ancestor::Tokenizer, Ancestor::Models];

    fn open(input: &Input) -> Result<Self> {
        Ok(Self { dir: input.dir.clone() })
    }
}

impl TrainedMember {
    /// The best epoch's model or, if the training kept them all, the given epoch's.
    pub fn model(&self, epoch: Option<usize>) -> TrainedModel {
        TrainedModel::within(&self.dir, epoch)
    }

    /// That of the frozen layers that it learnt from.
    pub fn rounding(&self) -> Result<Rounding> {
        Rounding::read(&self.dir)
    }

    pub fn epochs(&self) -> Result<Vec<TrainingRow>> {
        tables::read(&self.dir)
    }
}

/// The files of one of a [`TrainedMember`]'s models.
pub struct TrainedModel {
    dir: PathBuf,
}

impl TrainedModel {
    const FORMAT: &str = "form.json";
    const HEAD: &str = "head.json";
    const FILES: [&str; 3] = [Classifier::TRAINED, Self::FORMAT, Self::HEAD];

    pub fn within(dir: &Path, epoch: Option<usize>) -> Self {
        Self { dir: epoch.map_or_else(|| dir.to_owned(), |epoch| dir.join(format!("epoch-{epoch}"))) }
    }

    pub fn write(&self, parameters: &Parameters, format: &ModelFormat, head: &HeadMeaning) -> Result<()> {
        files::create_dir(&self.dir)?;
        Weights::save(parameters, &self.weights_file())?;
        files::write_json(&self.dir.join(Self::FORMAT), format)?;
        files::write_json(&self.dir.join(Self::HEAD), head)
    }

    /// Writes new files, and waits until they are on the disk, since a resumed training counts on them.
    pub fn replace(&self, parameters: &Parameters, format: &ModelFormat, head: &HeadMeaning) -> Result<()> {
        files::remove(&self.dir)?;
        self.write(parameters, format, head)?;
        Self::FILES.iter().try_for_each(|name| Ok(std::fs::File::open(self.dir.join(name))?.sync_all()?))
    }

    pub fn link_to(&self, other: &Self) -> Result<()> {
        Self::FILES.iter().try_for_each(|name| files::link(&self.dir.join(name), &other.dir.join(name)))
    }

    pub fn format(&self) -> Result<ModelFormat> {
        files::read_json(&self.dir.join(Self::FORMAT))
    }

    pub fn head(&self) -> Result<HeadMeaning> {
        files::read_json(&self.dir.join(Self::HEAD))
    }

    pub fn weights_file(&self) -> PathBuf {
        self.dir.join(Classifier::TRAINED)
    }
}

/// A checkpoint's embedding of every text of a corpus.
pub struct Embeddings {
    pub known: KnownOutputs,
    pub rounding: Rounding,
}

impl Artifact for Embeddings {
    const PORT: &str = "embeddings";
    const ANCESTORS: &[Ancestor] = Activations::ANCESTORS;

    fn open(input: &Input) -> Result<Self> {
        Ok(Self { known: KnownOutputs::open(&input.dir)?, rounding: Rounding::read(&input.dir)? })
    }
}

/// A probe as the baseline of another classifier.
pub struct ProbeAnswers {
    /// For each text of the corpus, by id.
    pub answers: Vec<Labels>,
}

impl Artifact for ProbeAnswers {
    const PORT: &str = "probe";
    const ANCESTORS: &[Ancestor] = &[Ancestor::Corpus, Ancestor::Split];

    fn open(input: &Input) -> Result<Self> {
        let Classifier { task, outputs, .. } = Classifier::open(&input.dir)?;
        let known = KnownOutputs::open(&input.dir)?;
        let answer = |row: &[f32]| task.answer(&task.probabilities(&row[..outputs.len()]));
        Ok(Self { answers: known.all()?.chunks(known.width).map(answer).collect() })
    }
}

/// A smaller classifier that learnt from a fold's own.
pub struct Student(pub Classifier);

impl Artifact for Student {
    const PORT: &str = "student";
    const ANCESTORS: &[Ancestor] = Classifier::ANCESTORS;

    fn open(input: &Input) -> Result<Self> {
        Classifier::open(&input.dir).map(Self)
    }
}

/// A model that was trained on the test rows too, so that only the folds' models could be measured.
#[derive(Serialize, Deserialize)]
pub struct FinalModel {
    /// The role that each text had for it.
    pub fold: Fold,
    /// The test accuracy of each fold's single model.
    pub accuracies: Vec<f64>,
    #[serde(skip)]
    pub classifier: PathBuf,
}

impl Artifact for FinalModel {
    const PORT: &str = "final_model";
    const ANCESTORS: &[Ancestor] = Classifier::ANCESTORS;

    fn open(input: &Input) -> Result<Self> {
        Ok(Self {
            classifier: Self::classifier_in(&input.dir),
            ..files::read_json(&input.dir.join(Self::FILE))?
        })
    }
}

impl FinalModel {
    const FILE: &str = "final.json";

    pub fn classifier_in(dir: &Path) -> PathBuf {
        dir.join("classifier")
    }

    pub fn write(dir: &Path, fold: Fold, accuracies: Vec<f64>) -> Result<()> {
        let model = Self { fold, accuracies, classifier: Self::classifier_in(dir) };
        files::write(&dir.join(Self::FILE), serde_json::to_vec(&model)?)
    }
}

/// Where a bundle stands in its task's folder.
pub struct BundleFolder(pub PathBuf);

impl Artifact for BundleFolder {
    const PORT: &str = "bundle";
    const ANCESTORS: &[Ancestor] =
        &[Ancestor::Corpus, Ancestor::Split, Ancestor::Checkpoint, Ancestor::Tokenizer, Ancestor::Models];

    fn open(input: &Input) -> Result<Self> {
        Ok(Self::within(&input.dir))
    }
}

impl BundleFolder {
    pub fn within(dir: &Path) -> Self {
        Self(dir.join("publish/bundle"))
    }

    pub fn of_student(dir: &Path) -> Self {
        Self(dir.join("publish/student"))
    }
}
