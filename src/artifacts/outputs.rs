//! A model's predictions, dropout samples and latents, and what the checks found in them. Each is one table.

use std::marker::PhantomData;
use std::path::PathBuf;

use anyhow::Result;

use super::tables::{
    self, CandidateRow, LabelIssueRow, LatentRow, NearDuplicateRow, PredictionRow, SampleRow, ShortcutRow,
    Table,
};
use super::{
    Ancestor, Artifact, Axes, FoldId, Input, OF_OUTPUTS, Role, StatedAnswers, TextId, axis_index,
    of_outputs_and,
};
use crate::maths::uncertainty::{FreeChoice, FreeScore, Labelled};

/// An artifact that is one table, written by a [`tables::Writer`]. A task with nothing to give writes no file.
pub struct Rows<T> {
    dir: PathBuf,
    axes: Axes,
    row: PhantomData<T>,
}

macro_rules! artifact {
    ($name:ident, $row:ty, $port:literal, $ancestors:expr) => {
        pub type $name = Rows<$row>;

        impl Artifact for $name {
            const PORT: &str = $port;
            const ANCESTORS: &[Ancestor] = $ancestors;

            fn open(input: &Input) -> Result<Self> {
                Ok(Self::of(input))
            }
        }
    };
}

artifact!(Predictions, PredictionRow, "predictions", OF_OUTPUTS);
artifact!(Samples, SampleRow, "samples", OF_OUTPUTS);
artifact!(Latents, LatentRow, "latents", &of_outputs_and(Ancestor::Extraction));
artifact!(LabelIssues, LabelIssueRow, "label_issues", OF_OUTPUTS);
artifact!(NearDuplicates, NearDuplicateRow, "near_duplicates", OF_OUTPUTS);
artifact!(Shortcuts, ShortcutRow, "shortcuts", OF_OUTPUTS);
artifact!(Standings, CandidateRow, "candidates", OF_OUTPUTS);

impl<T: Table> Rows<T> {
    pub fn of(input: &Input) -> Self {
        Self { dir: input.dir.clone(), axes: input.axes.clone(), row: PhantomData }
    }

    pub fn fold(&self) -> Result<FoldId> {
        axis_index(&self.axes, "fold").map(FoldId)
    }

    pub fn has_table(&self) -> bool {
        self.dir.join(T::FILE).exists()
    }

    pub fn rows(&self) -> Result<impl Iterator<Item = Result<T>> + use<T>> {
        tables::stream(&self.dir)
    }

    pub fn rows_in(&self, roles: &[Role]) -> Result<impl Iterator<Item = Result<T>> + use<T>> {
        tables::stream_in(&self.dir, roles)
    }
}

impl Predictions {
    /// Those of a model in a sweep, which may be a cascade's second step.
    pub fn of_rival(input: &Input) -> Self {
        let aside = Some(input.dir.join(StatedAnswers::SECOND_STEP)).filter(|folder| folder.exists());
        Self { dir: aside.unwrap_or(input.dir.clone()), ..Self::of(input) }
    }

    /// The answers behind them, unless the model gave probabilities.
    pub fn stated_answers(&self) -> Option<StatedAnswers> {
        StatedAnswers::within(&self.dir)
    }
}

/// The predictions of member 0 in one fold.
pub fn single_model(all: &[Predictions], fold: FoldId) -> Result<Vec<PredictionRow>> {
    let mut rows = Vec::new();
    for predictions in all {
        // A user's own tables have no `member` axis: they hold all members in one artifact.
        let member = axis_index(&predictions.axes, "member").unwrap_or(0);
        if predictions.fold()? != fold || member != 0 {
            continue;
        }
        for row in predictions.rows()? {
            rows.extend(Some(row?).filter(|row| row.member == 0));
        }
    }
    Ok(rows)
}

/// The free score that the validation rows choose, among one model's predictions in one fold.
pub fn choose_free_score<'a>(predictions: impl Iterator<Item = &'a PredictionRow> + Clone) -> FreeChoice {
    let (task, classes) =
        predictions.clone().next().map(|row| (row.task(), row.probs.len())).unwrap_or_default();
    let validation = predictions.filter(|row| row.role == Role::Validation);
    let (probs, labels): (Vec<_>, Vec<_>) =
        validation.filter_map(|row| Some((row.answer_probs().clone(), row.true_indices.clone()?))).unzip();
    FreeScore::choose(task, &probs, &labels, classes)
}

impl Latents {
    /// It shows the layer, the pooling and the width. Without one, no score can be fitted.
    pub fn first_training_row(&self) -> Result<Option<LatentRow>> {
        self.rows_in(&[Role::Train])?.next().transpose()
    }

    /// The training latents, to fit a score to. `label` gives the class of the text with an id.
    pub fn training(&self, label: impl Fn(TextId) -> usize) -> impl Labelled {
        move |visit: &mut dyn FnMut(&[f32], usize)| {
            for row in self.rows_in(&[Role::Train])? {
                let row = row?;
                visit(&row.latent.0, label(row.id));
            }
            Ok(())
        }
    }
}
