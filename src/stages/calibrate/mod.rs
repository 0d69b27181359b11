//! The `calibrate` stage.

mod each_label;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{MetricRow, PredictionRow, PredictionSetRow, ReliabilityRow, Writer};
use crate::artifacts::{
    Artifact, Calibration, Fold, FoldId, MetricWriter, Predictions, Role, axis_index, single_model,
};
use crate::engine::{Port, Setup, Stage, Task};
use crate::maths::stats::{
    Labels, Metric, MetricValue, Scaling, conformal_rank, conformal_threshold, reliability,
};
use crate::maths::task::{TaskType, judge_classifier};
use crate::stages::shared::check_count;
use crate::support::error::require;

/// Fits each fold's temperature on its validation rows and its conformal threshold on its calibration
/// rows, and measures both on the test rows. It uses the single model. Where a text may have several labels, each
/// label is calibrated by itself.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Calibrate {
    /// The share of texts whose conformal set should hold the true class.
    coverage: f64,
    /// Equal-width bins of the reliability curve and of the calibration error.
    bins: usize,
}

impl Default for Calibrate {
    fn default() -> Self {
        Self { coverage: 0.9, bins: 15 }
    }
}

/// Test texts, of one fold or of several.
#[derive(Default)]
struct Tested {
    task: TaskType,
    raw: Labelled,
    scaled: Labelled,
    /// Each conformal set's size, and whether it holds the label.
    sets: Vec<(usize, bool)>,
}

type Labelled = (Vec<Vec<f64>>, Vec<Labels>);

impl Stage for Calibrate {
    const KIND: &str = "calibrate";
    const VERSION: u32 = 2;
    const PROVIDES: &[&str] = &[Calibration::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<Predictions>().gathering(&["fold", "member"]),
            Port::one::<Fold>().gathering(&["fold"]),
        ]
    }

    fn prepare(&mut self, _: &mut Setup) -> Result<()> {
        let Self { coverage, bins } = *self;
        require!(0.0 < coverage && coverage < 1.0, "`coverage` is {coverage}; it must lie between 0 and 1");
        check_count("bins", bins, 1)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let mut metrics = MetricWriter::new(task.dir);
        let mut sets = Writer::new(task.dir);
        let mut pooled = Tested::default();
        let mut each_label = each_label::Folds::default();
        let mut no_temperature = None;
        let mut no_threshold = None;
        let predictions = task.all::<Predictions>()?;
        for input in task.inputs::<Fold>() {
            let fold = FoldId(axis_index(&input.axes, "fold")?);
            let Fold { task: task_type, classes, labels, groups, .. } = Fold::open(input)?;
            let rows = single_model(&predictions, fold)?;
            if rows.is_empty() {
                continue;
            }
            let (tested, temperature, threshold) =
                self.fit_and_test(task_type, fold, &rows, &labels, &mut sets)?;
            if threshold == Ok(0.0) {
                let count = rows.iter().filter(|row| row.role == Role::Calibration).count();
                let cause = match conformal_rank(count, self.coverage) > count {
                    true => "too few calibration rows",
                    false => "too many calibration rows that give their own label a probability of 0",
                };
                task.note(format!(
                    "A fold has {cause} for the coverage asked, so its conformal sets hold every class."
                ));
            }
            metrics.add(&MetricRow::blank("calibrated", Some(fold)), [(Metric::Temperature, temperature)])?;
            metrics.add(&MetricRow::blank("conformal", Some(fold)), [(Metric::Threshold, threshold)])?;
            self.judge(
                &tested,
                Some(fold),
                classes.len(),
                [temperature.err(), threshold.err()],
                &mut metrics,
            )?;
            no_temperature = temperature.err().or(no_temperature);
            no_threshold = threshold.err().or(no_threshold);
            if task_type.has_thresholds() {
                each_label.add(&classes, &rows, &groups);
            }
            pooled.raw.extend(tested.raw.0.into_iter().zip(tested.raw.1));
            pooled.scaled.extend(tested.scaled.0.into_iter().zip(tested.scaled.1));
            pooled.task = task_type;
            pooled.sets.extend(tested.sets);
        }
        let classes = pooled.raw.0.first().map_or(0, Vec::len);
        self.judge(&pooled, None, classes, [no_temperature, no_threshold], &mut metrics)?;

        let mut curves = Writer::new(task.dir);
        for (method, (probs, labels)) in [("classifier", &pooled.raw), ("calibrated", &pooled.scaled)] {
            let forecasts =
                probs.iter().zip(labels).flat_map(|(probs, labels)| pooled.task.forecasts(probs, labels));
            for level in reliability(forecasts, self.bins) {
                let bin = level.bin;
                let texts = level.texts;
                let confidence = level.confidence;
                let accuracy = level.accuracy;
                curves.push(ReliabilityRow { method: method.into(), bin, texts, confidence, accuracy })?;
            }
        }
        curves.finish()?;
        each_label.write(task.dir, &pooled, self.bins)?;
        sets.finish()?;
        metrics.finish()
    }
}

impl Calibrate {
    /// A fold's test texts, its temperature and its conformal threshold.
    fn fit_and_test(
        &self,
        task: TaskType,
        fold: FoldId,
        rows: &[PredictionRow],
        labels: &[Labels],
        sets: &mut Writer<PredictionSetRow>,
    ) -> Result<(Tested, MetricValue, MetricValue)> {
        let of_role = |role: Role, scaling: Option<&Scaling>| -> Labelled {
            let scale = |probs: &Vec<f64>| scaling.map_or(probs.clone(), |scaling| scaling.apply(probs));
            rows.iter()
                .filter(|row| row.role == role)
                .map(|row| (scale(&row.probs), labels[row.id.0].clone()))
                .unzip()
        };
        let (probs, known) = of_role(Role::Validation, None);
        let scaling = task.fit_scaling(&probs, &known);
        let temperature = scaling.as_ref().map(Scaling::temperature).map_err(|&reason| reason);
        let (probs, known) = of_role(Role::Calibration, scaling.as_ref().ok());
        let threshold = conformal_threshold(&probs, &known, self.coverage);

        let mut tested = Tested { task, raw: of_role(Role::Test, None), ..Tested::default() };
        let scaled = of_role(Role::Test, scaling.as_ref().ok());
        if let Ok(least) = threshold {
            let test_rows = rows.iter().filter(|row| row.role == Role::Test);
            for (&PredictionRow { id, .. }, probs) in test_rows.zip(&scaled.0) {
                let in_set: Vec<bool> = probs.iter().map(|&p| p >= least).collect();
                let size = in_set.iter().filter(|&&is_in| is_in).count();
                let covered = labels[id.0].iter().all(|label| in_set[label]);
                tested.sets.push((size, covered));
                sets.push(PredictionSetRow { id, fold, probs: probs.clone(), in_set, size, covered })?;
            }
        }
        if temperature.is_ok() {
            tested.scaled = scaled;
        }
        Ok((tested, temperature, threshold))
    }

    /// The reasons say why a temperature or a threshold is missing. They stand in where no text is left.
    fn judge(
        &self,
        Tested { task, scaled: (probs, labels), sets, .. }: &Tested,
        fold: Option<FoldId>,
        classes: usize,
        [no_temperature, no_threshold]: [Option<&'static str>; 2],
        metrics: &mut MetricWriter,
    ) -> Result<()> {
        let figures = judge_classifier(*task, probs, labels, classes, self.bins).into_iter();
        let figures = figures.filter(|(metric, _)| Metric::OF_PROBABILITIES.contains(metric));
        let figures =
            figures.map(|(metric, figure)| (metric, figure.map_err(|own| no_temperature.unwrap_or(own))));
        metrics.add(&MetricRow::blank("calibrated", fold), figures)?;

        let mean = |values: Vec<f64>| -> MetricValue {
            let reason = no_threshold.filter(|_| sets.is_empty()).unwrap_or("no set holds just one class");
            crate::maths::stats::mean_sd(&values).0.ok_or(reason)
        };
        let single = sets.iter().filter(|(size, _)| *size == 1);
        metrics.add(
            &MetricRow::blank("conformal", fold),
            [
                (Metric::TargetCoverage, Ok(self.coverage)),
                (Metric::Coverage, mean(sets.iter().map(|&(_, covered)| covered.into()).collect())),
                (Metric::SetSize, mean(sets.iter().map(|&(size, _)| size as f64).collect())),
                (Metric::SingleShare, mean(sets.iter().map(|&(size, _)| (size == 1).into()).collect())),
                (Metric::SingleAccuracy, mean(single.map(|&(_, covered)| covered.into()).collect())),
            ],
        )
    }
}
