//! The `drift` stage.

use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::MetricRow;
use crate::artifacts::{BundleFolder, MetricWriter};
use crate::deploy::bundle::drift::{Limits, estimate_accuracy, flood};
use crate::deploy::bundle::manifest::Manifest;
use crate::deploy::bundle::thresholds::{Reference, Thresholds};
use crate::deploy::bundle::{Bundle, Decision, Judgement};
use crate::deploy::predict::Passages;
use crate::engine::{Port, Setup, Stage, Task};
use crate::input::TextColumns;
use crate::input::table::Format;
use crate::maths::stats::Metric;
use crate::maths::uncertainty::Ranking;
use crate::model::{Classifier, ModelFormat, Precision};
use crate::report::percent;
use crate::stages::shared::{runtime_options, use_runtime};
use crate::support::device::Device;
use crate::support::error::{bad_input, require};
use crate::support::text_or_pair::TextOrPair;
use crate::support::{files, spreadsheet};

/// With fewer, the test's normal approximation is poor and it finds only gross drift.
const FEWEST_TEXTS: usize = 20;

/// Says whether a new batch is less certain than a bundle's held-out texts, further from its training texts,
/// more often out of domain, of other classes, or flooded with empty or repeated rows. If not, it estimates the batch's accuracy. It writes the texts most worth
/// labelling to `to_label.csv`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Drift {
    /// The batch: prose or a table, as `duda predict` takes them.
    path: PathBuf,
    /// A table's column of texts; `text` unless given. For a bundle of pairs, a list of two, which are its corpus's unless given.
    text: Option<TextColumns>,
    /// If true, each line of the file is one text, and is not read as prose.
    lines: bool,
    /// A bundle's folder, if the stage reads no `bundle` stage.
    model: Option<PathBuf>,
    /// The chance of a false alarm to allow, shared between the four tests.
    alpha: f64,
    /// The least AUROC of the batch against the reference that matters, however large the batch.
    least_auroc: f64,
    /// The least rise in the share of out-of-domain texts that matters, however large the batch.
    least_excess: f64,
    /// The least share of the answers that must have moved to other classes, however large the batch.
    least_shift: f64,
    /// The share of the rows that may be empty, or copies of a text that fills over 5% of the batch.
    most_flooded: f64,
    /// How many texts to export.
    to_label: usize,
    /// As in the `corpus` stage.
    encoding: Option<String>,
    /// As in the `corpus` stage.
    separator: Option<String>,
    /// As in the `corpus` stage.
    sheet: Option<String>,
    /// As in the `corpus` stage.
    header: Option<bool>,
}

impl Default for Drift {
    fn default() -> Self {
        let path = PathBuf::new();
        Self {
            path,
            text: None,
            lines: false,
            model: None,
            alpha: 0.01,
            least_auroc: 0.6,
            least_excess: 0.02,
            least_shift: 0.1,
            most_flooded: 0.2,
            to_label: 100,
            encoding: None,
            separator: None,
            sheet: None,
            header: None,
        }
    }
}

impl Stage for Drift {
    const KIND: &str = "drift";
    const VERSION: u32 = 4;
    const PROVIDES: &[&str] = &[];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        if self.model.is_some() { Vec::new() } else { vec![Port::one::<BundleFolder>()] }
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!(
            0.0 < self.alpha && self.alpha < 1.0,
            "`alpha` is {}; it must lie between 0 and 1",
            self.alpha
        );
        require!(
            (0.5..=1.0).contains(&self.least_auroc),
            "`least_auroc` is {}; it must be from 0.5 to 1",
            self.least_auroc
        );
        let Self { least_excess, least_shift, most_flooded, .. } = *self;
        for (key, share) in
            [("least_excess", least_excess), ("least_shift", least_shift), ("most_flooded", most_flooded)]
        {
            require!((0.0..=1.0).contains(&share), "`{key}` is {share}; it must be from 0 to 1");
        }
        setup.file("path", &mut self.path)?;
        if let Some(model) = &mut self.model {
            *model = setup.resolve("model", model);
            Manifest::read(model)?;
            setup.facts.has_own_graph =
                Classifier::open(model).is_ok_and(|own| matches!(own.form, ModelFormat::Onnx { .. }));
            // The manifest has the hashes of the other files, which are checked when the bundle is opened.
            let content = setup.hash(&Manifest::path(model))?.unwrap_or_default();
            setup.source("model", model.display(), content);
        }
        use_runtime(setup, Precision::F32)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let format = Format {
            encoding: self.encoding.clone(),
            separator: self.separator.clone(),
            sheet: self.sheet.clone(),
            has_no_header: self.header == Some(false),
            ..Format::default()
        };
        let dir = match &self.model {
            Some(model) => model.clone(),
            None => task.one::<BundleFolder>()?.0,
        };
        let manifest = Manifest::read(&dir)?;
        let columns = Passages::columns_for(
            manifest.pair_columns.as_ref(),
            &self.path,
            self.text.clone(),
            self.lines,
            &format,
        )?;
        let passages = match (self.lines, columns) {
            (true, Some(_)) => return Err(bad_input!("`text` names a table's column, so leave out `lines`")),
            (true, None) => Passages::lines(&self.path, &format)?,
            (false, text) => Passages::open(&self.path, text.as_ref(), &format)?,
        };
        let unit = passages.unit;
        let batch = Batch::read(passages)?;
        let count = batch.lines.len();
        require!(
            count >= FEWEST_TEXTS,
            "{} has {count} distinct texts, and drift takes {FEWEST_TEXTS}. Gather more. {}",
            self.path.display(),
            batch.describe()
        );
        let mut options = runtime_options(task);
        if options.device == Device::Cuda && manifest.precision != Precision::F32 {
            task.note("The bundle is rounded for a CPU, so it judged the new texts on one.");
            options.device = Device::Cpu;
        }
        let bundle = Bundle::open_on(&dir, options)?;
        let judgements = bundle.judge_as(
            unit,
            &Vec::from_iter(batch.lines.keys().map(|(text, second)| TextOrPair::new(text, second))),
        )?;
        let thresholds = bundle.manifest.thresholds(unit);
        self.test(task, &batch, &judgements, thresholds)?;
        self.export(task, &batch.lines, &judgements, &thresholds.reference)
    }
}

/// The distinct texts of a file. The tests take each once, since a copy is no further evidence, and the shares count
/// every copy.
struct Batch {
    /// The first line of each text, with any second text of its pair.
    lines: IndexMap<(String, Option<String>), usize>,
    copies: Vec<usize>,
    empty_rows: usize,
}

impl Batch {
    fn read(passages: Passages) -> Result<Self> {
        let mut batch = Self { lines: IndexMap::new(), copies: Vec::new(), empty_rows: passages.empty_rows };
        for passage in passages.rows {
            let passage = passage?;
            let entry = batch.lines.entry((passage.text, passage.second_text));
            let index = entry.index();
            entry.or_insert(passage.line);
            batch.copies.resize(batch.lines.len(), 0);
            batch.copies[index] += 1;
        }
        Ok(batch)
    }

    fn texts(&self) -> usize {
        self.copies.iter().sum()
    }

    fn describe(&self) -> String {
        let (rows, repeats) = (self.texts() + self.empty_rows, self.texts() - self.lines.len());
        format!(
            "Of the batch's {rows} rows, {repeats} repeat an earlier one and {} are empty.",
            self.empty_rows
        )
    }
}

impl Drift {
    fn test(
        &self,
        task: &Task,
        batch: &Batch,
        judgements: &[Judgement],
        thresholds: &Thresholds,
    ) -> Result<()> {
        require!(
            !thresholds.reference.uncertainty.is_empty(),
            "the bundle has no held-out texts to compare with. Make it with `split.validation` above 0"
        );
        let Self { alpha, least_auroc, least_excess, .. } = *self;
        let mut metrics = MetricWriter::new(task.dir);
        let mut signs = Vec::new();
        let found = Reference::of(judgements.iter());
        let limits = Limits { alpha, least_auroc, least_excess };
        let classes = limits.class_shift(&found.answers, thresholds, self.least_shift);
        if let (_, Err(reason)) = classes.figures[0] {
            task.note(format!("The classes' shares are not tested: {reason}."));
        }
        let rows = flood(&batch.copies, batch.empty_rows, self.most_flooded);
        for signal in limits.test(&found, thresholds).into_iter().chain([classes, rows]) {
            let row = MetricRow { config: signal.name.into(), ..MetricRow::blank("drift", None) };
            metrics.add(&row, signal.figures)?;
            signs.extend(signal.sign);
        }
        let accuracy = match signs.is_empty() {
            true => estimate_accuracy(&found.uncertainty, &batch.copies, &thresholds.reference),
            false => Err("the batch has drifted, so the held-out texts do not speak for it"),
        };
        let share = |holds: fn(&Judgement) -> bool| {
            let copies = judgements.iter().zip(&batch.copies).filter(|(judgement, _)| holds(judgement));
            Ok(copies.map(|(_, count)| count).sum::<usize>() as f64 / batch.texts() as f64)
        };
        let figures = [
            (Metric::Drifted, Ok(f64::from(!signs.is_empty()))),
            (Metric::Review, share(|judgement| judgement.decision == Decision::Review)),
            (Metric::OutOfDomain, share(|judgement| judgement.out_of_domain)),
            (Metric::EstimatedAccuracy, accuracy.map(|[estimate, _, _]| estimate)),
            (Metric::EstimatedAccuracyLow, accuracy.map(|[_, low, _]| low)),
            (Metric::EstimatedAccuracyHigh, accuracy.map(|[_, _, high]| high)),
        ];
        metrics.add(&MetricRow::blank("drift", None), figures)?;
        if batch.texts() + batch.empty_rows > judgements.len() {
            task.note(batch.describe());
        }
        task.note(match signs.is_empty() {
            true => format!("No drift was found in {} texts.", judgements.len()),
            false => format!(
                "Drift: beside the bundle's held-out texts, the batch {}, so the bundle's promise does not hold for \
                 it. Check its source, or label to_label.csv and retrain.",
                signs.join(" and ")
            ),
        });
        task.note(match accuracy.map(|figures| figures.map(Some).map(percent)) {
            Ok([estimate, low, high]) => format!(
                "The batch's accuracy is estimated at {estimate} ({low} to {high}), if its texts are labelled as the held-out ones were."
            ),
            Err(reason) => format!("The batch's accuracy is not estimated: {reason}."),
        });
        metrics.finish()
    }

    /// Those that are both uncertain and unlike the training texts come first. `label` is left for a person.
    fn export(
        &self,
        task: &Task,
        lines: &IndexMap<(String, Option<String>), usize>,
        judgements: &[Judgement],
        reference: &Reference,
    ) -> Result<()> {
        let distances = Ranking::among(&reference.distance);
        let worth = |found: &Judgement| {
            found.uncertainty + found.distance.map_or(0.0, |distance| distances.rank(distance))
        };
        let mut ranked: Vec<_> = lines.iter().zip(judgements).collect();
        ranked.sort_by(|a, b| worth(b.1).total_cmp(&worth(a.1)));
        let rows = ranked.into_iter().take(self.to_label).map(|(((text, second), line), found)| {
            let others = [
                String::new(),
                line.to_string(),
                format!("{:.3}", found.uncertainty),
                found.out_of_domain.to_string(),
            ];
            TextOrPair::new(text, second).sides().map(spreadsheet::as_text).chain(others).collect()
        });
        let second = lines.keys().any(|(_, second)| second.is_some()).then_some("second_text");
        let names =
            ["text"].into_iter().chain(second).chain(["label", "line", "uncertainty", "out_of_domain"]);
        let header = Vec::from_iter(names.map(String::from));
        files::write(
            &task.dir.join("publish/to_label.csv"),
            format!("\u{feff}{}", spreadsheet::csv([header].into_iter().chain(rows))?),
        )
    }
}
