//! `report.html`, one page that needs no network, and its figures and tables as files of their own.
//!
//! `answers` is the first screen, `rule` the decision rule, and `verdict` reads the tests. `rivals`, `failures`, `suspects`, `sections` and `thesis`
//! fill each `grid`, and `figures` each `chart`. `page` is the frame of this page and of the others.

mod answers;
mod audit;
pub mod cascade;
mod chart;
mod classes;
pub mod comparison;
mod epochs;
mod failures;
mod figures;
mod grid;
pub mod history;
pub mod lexical;
pub mod nights;
mod page;
mod places;
mod rivals;
pub mod rule;
mod sections;
mod shared_texts;
pub mod stated;
mod suspects;
pub mod sweep;
mod terms;
mod thesis;
mod verdict;

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexMap;
use minijinja::context;

pub use self::audit::audit_lines;
pub use self::classes::class_warnings;
pub use self::failures::findable_mistakes;
pub use self::figures::LatentPoint;
pub use self::grid::{Grid, line};

pub use self::page::{FirstScreen, page, page_with_script};
pub use self::places::places;
use crate::artifacts::tables::{
    BaselineRow, CandidateRow, ChoiceRow, ClassRow, ComparisonRow, ConfusionRow, LabelIssueRow, LabelRow,
    MetricRow, MistakeRow, NearDuplicateRow, PredictionRow, ReliabilityRow, RiskRow, SelectionRow, SeriesRow,
    ShortcutRow, SliceRow, TrainingRow,
};
use crate::artifacts::{Audit, FoldId, TextId};
use crate::maths::stats::{Metric, Notation, mean_sd};
use crate::model::checkpoint::TokenAudit;
use crate::support::error::some_of;
use crate::support::text_or_pair::TextOrPair;

/// With more classes, the page leaves the confusion matrix to its file.
const MOST_CLASSES_IN_MATRIX: usize = 8;
const MOST_QUOTED_CHARACTERS: usize = 400;

/// Everything that a report shows.
pub struct ReportData {
    pub title: String,
    pub notes: Vec<String>,
    pub sweep: Option<sweep::Sweep>,
    /// For each of the sweep's models.
    pub against_winner: Vec<sweep::AgainstWinner>,
    pub audit: Audit,
    pub tokens: Option<TokenAudit>,
    /// One list of epochs for each fold and member.
    pub training: Vec<Vec<TrainingRow>>,
    /// That of the page's model, if the training kept them all.
    pub epoch: Option<usize>,
    /// Empty unless several epochs were evaluated.
    pub by_epoch: epochs::ByEpoch,
    pub metrics: Vec<MetricRow>,
    /// The single model's, over all folds.
    pub confusion: Vec<ConfusionRow>,
    pub classes: Vec<ClassRow>,
    pub slices: Vec<SliceRow>,
    pub baselines: Vec<BaselineRow>,
    /// Those of the single model's race in each fold.
    pub candidates: Vec<CandidateRow>,
    /// The corpus's columns.
    pub columns: Vec<String>,
    /// The commonest first, and how many kinds there are in all.
    pub mistakes: (Vec<MistakeRow>, usize),
    /// By rank. This and the next two are None if they were not looked for.
    pub label_issues: Option<Vec<LabelIssueRow>>,
    pub shortcuts: Option<Vec<ShortcutRow>>,
    /// The most alike first.
    pub near_duplicates: Option<Vec<NearDuplicateRow>>,
    /// Only those of the configurations picked by AUROC.
    pub series: Vec<SeriesRow>,
    pub selections: Vec<SelectionRow>,
    pub comparisons: Vec<ComparisonRow>,
    pub rules: rule::Rules,
    /// Empty unless the classifier states answers.
    pub stated: stated::StatedFindings,
    pub choices: Vec<ChoiceRow>,
    pub risks: Vec<RiskRow>,
    pub reliability: Vec<ReliabilityRow>,
    pub label_calibration: Vec<LabelRow>,
    /// The most confident first.
    pub errors: Vec<PredictionRow>,
    pub view: Vec<LatentPoint>,
    /// Those of [`Self::mentioned`].
    pub sources: HashMap<TextId, Source>,
}

/// A text as the user knows it.
pub struct Source {
    /// Empty if the page is to quote none.
    pub text: String,
    pub second_text: Option<String>,
    /// The user's id for it, its row, and its file if there are several.
    pub place: String,
}

/// The report's files, by their paths in the run.
pub fn render(findings: &ReportData) -> Result<Vec<(String, String)>> {
    let mut tables = IndexMap::from([
        (
            "sweep",
            findings
                .sweep
                .iter()
                .flat_map(|sweep| [sweep.table(), sweep.paired_table(&findings.against_winner)])
                .collect(),
        ),
        ("rivals", vec![rivals::baselines(findings), rivals::candidates(findings)]),
        ("classes", vec![failures::classes(findings)]),
        ("confused", vec![failures::confused_pairs(findings)]),
        ("slices", vec![failures::slices(findings)]),
        ("errors", vec![sections::errors(findings)]),
        ("labels", vec![suspects::labels(findings)]),
        ("shortcuts", vec![suspects::shortcuts(findings)]),
        ("duplicates", vec![suspects::near_duplicates(findings)]),
        ("rules", vec![rule::table(&findings.rules.own), rule::other_bundles(&findings.rules)]),
        ("cascade", vec![cascade::table(&findings.rules.cascade)]),
        ("worth", vec![stated::worth_table(findings), findings.stated.no_class_table()]),
        ("abstention", vec![sections::decided(findings), sections::abstention(findings)]),
        ("verdict", vec![verdict::table(findings)]),
        ("one_pass", vec![verdict::one_pass(findings)]),
        ("epochs", vec![epochs::table(findings)]),
        ("calibration", sections::calibration(findings)),
        ("domains", sections::domains(findings)),
        ("classifier", vec![sections::classifier(findings)]),
        ("confusion", vec![sections::confusion(findings)]),
        ("audit", vec![sections::audit(findings)]),
        ("picked", vec![thesis::picked(findings)]),
        ("choices", vec![sections::choices(findings)]),
        ("pooled", vec![thesis::pooled(findings)]),
        ("by_fold", vec![thesis::by_fold(findings)]),
        ("sweeps", thesis::sweep_tables(findings)),
        ("tests", thesis::pairwise_tests(findings, false)),
        ("all_tests", thesis::pairwise_tests(findings, true)),
    ]);
    tables.values_mut().for_each(|grids| grids.retain(|grid| !grid.is_empty()));
    let verdict = verdict::of(findings);
    let figures = IndexMap::from([
        ("failures", failures::figures(findings)?),
        ("cascade", cascade::figures(&findings.rules.cascade)?),
        ("risk", figures::risk(findings)?),
        ("quality", figures::quality(findings, verdict.choice.is_some())?),
        ("epochs", epochs::figures(findings)?),
        ("reliability", figures::reliability(findings)?),
        ("model", figures::model(findings)?),
        ("histograms", figures::histograms(findings)?),
        ("thesis", figures::thesis(findings)?),
    ]);
    let mut answers = vec![
        answers::accuracy(findings),
        rule::answer(&findings.rules),
        answers::score(&verdict),
        answers::failure(findings),
        answers::labels(findings),
    ];
    answers.splice(2..2, cascade::answer(&findings.rules.cascade));
    answers.extend(rivals::answer(findings));
    let first_screen = FirstScreen { alarms: answers::alarms(findings, &verdict), answers };
    let is_unsliced = |column: &&String| findings.slices.iter().all(|slice| slice.column != **column);
    let unsliced = Vec::from_iter(findings.columns.iter().filter(is_unsliced));

    let context = context! {
        title => findings.title,
        has_several_labels => !findings.audit.task.about().is_exclusive,
        first_screen,
        epoch => findings.epoch,
        rule => findings.rules.origin,
        promises => Vec::from_iter(findings.rules.own.iter().filter(|row| row.class.is_none()).map(rule::promise)),
        notes => findings.notes,
        bill => stated::bill(&findings.stated),
        sweep => findings.sweep.as_ref().map(sweep::Sweep::remarks).unwrap_or_default(),
        unsliced => (!unsliced.is_empty()).then(|| some_of(&unsliced)),
        labels => suspects::label_summary(findings),
        has_sheet => findings.label_issues.is_some(),
        has_probe => findings.baselines.iter().any(|row| row.name == "probe"),
        shortcuts => suspects::shortcut_summary(findings),
        shared_texts => shared_texts::SharedTexts::of(findings).map(|found| found.summary()),
        pair_columns => findings.audit.pair_columns,
        duplicates => suspects::duplicate_summary(findings),
        verdict,
        scores => Vec::from_iter(findings.best_first().into_iter().filter_map(terms::score)),
        has_few_classes => findings.classes.len() <= MOST_CLASSES_IN_MATRIX,
        undefined => sections::undefined(findings),
        tables,
        figures,
    };
    let mut files = vec![("report.html".into(), page(include_str!("report.html"), context)?)];
    files.push(first_screen.into_file()?);
    files.extend(page::table_files(tables.values().flatten())?);
    files.extend(figures.into_values().flatten().map(chart::Figure::into_file));
    Ok(files)
}

impl ReportData {
    /// The texts that the page quotes or places.
    pub fn mentioned(&self) -> impl Iterator<Item = TextId> {
        let mistakes =
            self.mistakes.0.iter().flat_map(|mistake| &mistake.examples).map(|&id| TextId(id as usize));
        let labels = self.suspect_labels().map(|issue| issue.id);
        let pairs = self.near_duplicates.iter().flatten().take(suspects::DUPLICATES_SHOWN);
        let pairs = pairs.flat_map(|pair| [pair.id, pair.train_id]);
        self.errors.iter().map(|error| error.id).chain(mistakes).chain(labels).chain(pairs)
    }

    fn quote(&self, id: TextId) -> String {
        self.sources
            .get(&id)
            .map(|source| quoted(TextOrPair::new(&source.text, &source.second_text)))
            .unwrap_or_default()
    }

    fn place(&self, id: TextId) -> String {
        self.sources.get(&id).map(|source| source.place.clone()).unwrap_or_default()
    }

    fn value(&self, method: &str, config: &str, fold: Option<FoldId>, metric: Metric) -> Option<f64> {
        value_in(&self.metrics, method, config, fold, metric)
    }

    /// A metric over all folds, of a method that has one configuration.
    fn overall(&self, method: &str, metric: Metric) -> Option<f64> {
        self.value(method, "default", None, metric)
    }

    fn methods(&self) -> Vec<&str> {
        let methods: indexmap::IndexSet<&str> =
            self.selections.iter().map(|row| row.method.as_str()).collect();
        methods.into_iter().collect()
    }

    /// A method's configuration in each fold, when they are picked by the metric `by`.
    fn picked(&self, method: &str, by: Metric) -> Vec<&SelectionRow> {
        self.selections.iter().filter(|row| row.method == method && row.metric == by).collect()
    }

    /// Any metric's value in each fold that has one, for those configurations.
    fn values(&self, method: &str, by: Metric, metric: Metric) -> Vec<f64> {
        let value = |row: &&SelectionRow| self.value(method, &row.config, Some(row.fold), metric);
        self.picked(method, by).iter().filter_map(value).collect()
    }

    /// Their mean and standard deviation.
    fn spread(&self, method: &str, by: Metric, metric: Metric) -> (Option<f64>, Option<f64>) {
        mean_sd(&self.values(method, by, metric))
    }
}

fn value_in(
    metrics: &[MetricRow],
    method: &str,
    config: &str,
    fold: Option<FoldId>,
    metric: Metric,
) -> Option<f64> {
    let wanted = |row: &&MetricRow| {
        row.fold == fold && row.metric == metric && row.method == method && row.config == config
    };
    metrics.iter().find(wanted)?.value
}

/// A long text, and each long side of a pair, is quoted by its start.
fn quoted(text: TextOrPair) -> String {
    text.shown_by(|side| match side.char_indices().nth(MOST_QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{}…", &side[..end]),
        None => side.into(),
    })
}

const UNDEFINED: &str = "–";

/// A value in its metric's notation.
pub fn shown(metric: Metric, value: Option<f64>) -> String {
    match metric.notation() {
        Notation::Percent => percent(value),
        Notation::Decimal => figure(value),
    }
}

/// An interval in its metric's notation.
pub fn shown_interval(metric: Metric, low: Option<f64>, high: Option<f64>) -> String {
    match metric.notation() {
        Notation::Percent => percent_interval(low, high),
        Notation::Decimal => interval(low, high),
    }
}

pub fn figure(value: Option<f64>) -> String {
    value.map_or(UNDEFINED.into(), |value| format!("{value:.3}").replace("-0.000", "0.000").replace('-', "−"))
}

pub fn interval(low: Option<f64>, high: Option<f64>) -> String {
    if low.is_some() { format!("{} to {}", figure(low), figure(high)) } else { figure(None) }
}

pub fn percent_interval(low: Option<f64>, high: Option<f64>) -> String {
    if low.is_some() { format!("{} to {}", percent(low), percent(high)) } else { figure(None) }
}

pub fn p_value(p: Option<f64>) -> String {
    p.map_or(UNDEFINED.into(), |p| if p < 1e-4 { format!("{p:.1e}") } else { format!("{p:.4}") })
}

/// The least p that so many resamples can give is only a bound. There are always over 1,000 of them.
pub fn resampled_p(p: Option<f64>, resamples: usize) -> String {
    if p == Some(1.0 / (resamples + 1) as f64) { "< 0.001".into() } else { p_value(p) }
}

/// A p as it is shown, in a sentence: `p = 0.0312`, or `p < 0.001`.
pub fn p_clause(shown: &str) -> String {
    format!("p = {shown}").replace("= <", "<")
}

pub fn percent(share: Option<f64>) -> String {
    share.map_or(UNDEFINED.into(), |share| format!("{:.1}%", 100.0 * share))
}

/// A metric's title as part of a sentence, such as "macro F1".
pub fn in_a_sentence(metric: Metric) -> String {
    let (first, rest) = metric.title().split_at(1);
    let is_acronym = !rest.starts_with(char::is_lowercase);
    if is_acronym { metric.title().into() } else { first.to_lowercase() + rest }
}
