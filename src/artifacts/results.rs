//! What was measured on the test rows: by `calibrate`, by `evaluate` and by `compare`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::tables::{
    self, BaselineRow, ChoiceRow, ClassRow, ComparisonRow, ConfusionRow, LabelRow, MetricRow, MistakeRow,
    ReliabilityRow, RiskRow, SelectionRow, SeriesRow, SliceRow,
};
use super::{Ancestor, Artifact, Input, OF_OUTPUTS, Targets, of_outputs_and};
use crate::maths::stats::Metric;
use crate::support::files;

pub struct Calibration {
    dir: PathBuf,
}

impl Artifact for Calibration {
    const PORT: &str = "calibration";
    const ANCESTORS: &[Ancestor] = OF_OUTPUTS;

    fn open(input: &Input) -> Result<Self> {
        Ok(Self { dir: input.dir.clone() })
    }
}

impl Calibration {
    pub fn metrics(&self) -> Result<Vec<MetricRow>> {
        tables::read(&self.dir)
    }

    /// Empty where a text has one class.
    pub fn labels(&self) -> Result<Vec<LabelRow>> {
        tables::read(&self.dir)
    }

    pub fn reliability(&self) -> Result<Vec<ReliabilityRow>> {
        tables::read(&self.dir)
    }
}

pub struct Evaluation {
    dir: PathBuf,
}

impl Artifact for Evaluation {
    const PORT: &str = "metrics";
    const ANCESTORS: &[Ancestor] = &of_outputs_and(Ancestor::Evaluation);

    fn open(input: &Input) -> Result<Self> {
        Ok(Self { dir: input.dir.clone() })
    }
}

impl Evaluation {
    /// A folder with a copy of the scores' `choices`, so that the report need not read every score.
    const CHOICES: &str = "choices";

    pub fn write_choices(dir: &Path, choices: Vec<ChoiceRow>) -> Result<()> {
        tables::write(&dir.join(Self::CHOICES), choices)
    }

    pub fn choices(&self) -> Result<Vec<ChoiceRow>> {
        tables::read(&self.dir.join(Self::CHOICES))
    }

    pub fn metrics(&self) -> Result<Vec<MetricRow>> {
        tables::read(&self.dir)
    }

    /// The single model's, over all folds.
    pub fn pooled_confusion(&self) -> Result<Vec<ConfusionRow>> {
        let is_other = |row: &ConfusionRow| row.fold.is_some() || row.method != "classifier";
        tables::stream(&self.dir)?.filter(|row| !row.as_ref().is_ok_and(is_other)).collect()
    }

    pub fn classes(&self) -> Result<Vec<ClassRow>> {
        tables::read(&self.dir)
    }

    pub fn baselines(&self) -> Result<Vec<BaselineRow>> {
        tables::read(&self.dir)
    }

    pub fn slices(&self) -> Result<Vec<SliceRow>> {
        tables::read(&self.dir)
    }

    /// The pairs of a label and another predicted class, the commonest first.
    pub fn mistakes(&self) -> Result<Vec<MistakeRow>> {
        tables::read(&self.dir)
    }

    /// Shows each configuration's scores, a row for each fold, holding one configuration at a time.
    pub fn each_series(&self, mut visit: impl FnMut(Vec<SeriesRow>)) -> Result<()> {
        let mut folds: Vec<SeriesRow> = Vec::new();
        for row in tables::stream::<SeriesRow>(&self.dir)? {
            let row = row?;
            if folds.first().is_some_and(|first| (&first.method, &first.config) != (&row.method, &row.config))
            {
                visit(std::mem::take(&mut folds));
            }
            folds.push(row);
        }
        if !folds.is_empty() {
            visit(folds);
        }
        Ok(())
    }

    /// The scores that stand for each method in each fold, when AUROC picks its configuration.
    pub fn picked_series<'a>(
        &self,
        selections: impl IntoIterator<Item = &'a SelectionRow>,
    ) -> Result<Vec<SeriesRow>> {
        let by_auroc = selections.into_iter().filter(|row| row.metric == Metric::Auroc);
        let picked: HashSet<_> = by_auroc.map(|row| (&row.method, &row.config, row.fold)).collect();
        let mut series = Vec::new();
        for row in tables::stream::<SeriesRow>(&self.dir)? {
            let row = row?;
            if picked.contains(&(&row.method, &row.config, row.fold)) {
                series.push(row);
            }
        }
        Ok(series)
    }
}

pub struct Comparisons {
    dir: PathBuf,
}

impl Artifact for Comparisons {
    const PORT: &str = "comparisons";
    const ANCESTORS: &[Ancestor] = Evaluation::ANCESTORS;

    fn open(input: &Input) -> Result<Self> {
        Ok(Self { dir: input.dir.clone() })
    }
}

impl Comparisons {
    const TARGETS: &str = "targets.json";

    pub fn write_targets(dir: &Path, targets: &Targets) -> Result<()> {
        files::write_json(&dir.join(Self::TARGETS), targets)
    }

    pub fn targets(&self) -> Result<Targets> {
        files::read_json(&self.dir.join(Self::TARGETS))
    }

    pub fn tests(&self) -> Result<Vec<ComparisonRow>> {
        tables::read(&self.dir)
    }

    pub fn selections(&self) -> Result<Vec<SelectionRow>> {
        tables::read(&self.dir)
    }

    pub fn risks(&self) -> Result<Vec<RiskRow>> {
        tables::read(&self.dir)
    }
}
