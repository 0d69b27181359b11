//! `report.html`, one page that needs no network, and its figures and tables as files of their own.
//!
//! `verdict` reads the tests. `thesis` and `sections` fill each `grid`, and `figures` each `chart`.

mod audit;
mod chart;
mod classes;
pub mod comparison;
mod figures;
mod grid;
pub mod lexical;
pub mod nights;
mod sections;
pub mod sweep;
mod thesis;
mod verdict;

use anyhow::Result;
use indexmap::IndexMap;
use minijinja::{Environment, context};

pub use self::audit::audit_lines;
pub use self::classes::class_warnings;
pub use self::grid::{Grid, line};
use crate::artifacts::tables::{
    ChoiceRow, ComparisonRow, ConfusionRow, ExampleRow, MetricRow, PredictionRow, ReliabilityRow, RiskRow,
    SelectionRow, SeriesRow, TrainingRow,
};
use crate::artifacts::{Audit, FoldId};
use crate::maths::stats::mean_sd;
use crate::model::checkpoint::TokenAudit;

/// Everything that a report shows.
pub struct ReportData {
    pub title: String,
    pub notes: Vec<String>,
    pub sweep: Option<sweep::Sweep>,
    pub audit: Audit,
    pub tokens: Option<TokenAudit>,
    /// One list of epochs for each fold and member.
    pub training: Vec<Vec<TrainingRow>>,
    pub metrics: Vec<MetricRow>,
    pub confusion: Vec<ConfusionRow>,
    /// Only those of the configurations picked by AUROC.
    pub series: Vec<SeriesRow>,
    pub selections: Vec<SelectionRow>,
    pub comparisons: Vec<ComparisonRow>,
    pub choices: Vec<ChoiceRow>,
    pub risks: Vec<RiskRow>,
    pub reliability: Vec<ReliabilityRow>,
    /// The most confident first.
    pub errors: Vec<(PredictionRow, ExampleRow)>,
    /// Latents in two dimensions, each with the kind of text that it is.
    pub view: Vec<(String, (f64, f64))>,
}

/// The report's files, by their paths in the run.
pub fn render(findings: &ReportData) -> Result<Vec<(String, String)>> {
    let mut tables = IndexMap::from([
        ("verdict", vec![verdict::table(findings)]),
        ("sweep", findings.sweep.iter().map(sweep::Sweep::table).collect()),
        ("one_pass", vec![verdict::one_pass(findings)]),
        ("abstention", vec![sections::abstention(findings), sections::decided(findings)]),
        ("calibration", sections::calibration(findings)),
        ("domains", sections::domains(findings)),
        ("by_fold", vec![thesis::by_fold(findings)]),
        ("sweeps", thesis::sweep_tables(findings)),
        ("tests", thesis::pairwise_tests(findings, false)),
        ("classifier", sections::classifier(findings)),
        ("errors", vec![sections::errors(findings)]),
        ("audit", vec![sections::audit(findings)]),
        ("picked", vec![thesis::picked(findings)]),
        ("choices", vec![sections::choices(findings)]),
        ("pooled", vec![thesis::pooled(findings)]),
        ("all_tests", thesis::pairwise_tests(findings, true)),
    ]);
    tables.values_mut().for_each(|grids| grids.retain(|grid| !grid.is_empty()));
    let figures = IndexMap::from([
        ("trade_offs", figures::trade_offs(findings)?),
        ("thesis", figures::thesis(findings)?),
        ("histograms", figures::histograms(findings)?),
        ("reliability", figures::reliability(findings)?),
        ("model", figures::model(findings)?),
    ]);

    let page = page(
        include_str!("report.html"),
        context! {
            title => findings.title,
            notes => findings.notes,
            sweep => findings.sweep.as_ref().map(sweep::Sweep::remarks).unwrap_or_default(),
            verdict => verdict::of(findings),
            undefined => sections::undefined(findings),
            tables,
            figures,
        },
    )?;
    let mut files = with_tables(page, tables.values().flatten())?;
    let figures = figures.into_values().flatten();
    files.extend(figures.map(|figure| (format!("report/figures/{}.svg", figure.name), figure.svg)));
    Ok(files)
}

/// Fills in a template that extends `page.html`.
pub fn page(template: &str, context: minijinja::Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.add_global("version", env!("CARGO_PKG_VERSION"));
    environment.add_template("page.html", include_str!("page/page.html"))?;
    environment.add_template("parts.html", include_str!("page/parts.html"))?;
    // The `.html` in the name turns escaping on.
    Ok(environment.render_named_str("main.html", template, context)?)
}

/// A report, and each of its tables in three forms.
fn with_tables<'a>(page: String, grids: impl Iterator<Item = &'a Grid>) -> Result<Vec<(String, String)>> {
    let mut files = vec![("report.html".into(), page)];
    for grid in grids {
        let forms = [("csv", grid.csv()?), ("md", grid.markdown()), ("tex", grid.latex())];
        files.extend(
            forms.map(|(extension, text)| (format!("report/tables/{}.{extension}", grid.name), text)),
        );
    }
    Ok(files)
}

impl ReportData {
    fn value(&self, method: &str, config: &str, fold: Option<FoldId>, metric: &str) -> Option<f64> {
        let wanted = |row: &&MetricRow| {
            row.fold == fold && row.metric == metric && row.method == method && row.config == config
        };
        self.metrics.iter().find(wanted)?.value
    }

    /// A metric over all folds, of a method that has one configuration.
    fn overall(&self, method: &str, metric: &str) -> Option<f64> {
        self.value(method, "default", None, metric)
    }

    fn methods(&self) -> Vec<&str> {
        let methods: indexmap::IndexSet<&str> =
            self.selections.iter().map(|row| row.method.as_str()).collect();
        methods.into_iter().collect()
    }

    /// A method's configuration in each fold, when they are picked by the metric `by`.
    fn picked(&self, method: &str, by: &str) -> Vec<&SelectionRow> {
        self.selections.iter().filter(|row| row.method == method && row.metric == by).collect()
    }

    /// Any metric's value in each fold that has one, for those configurations.
    fn values(&self, method: &str, by: &str, metric: &str) -> Vec<f64> {
        let value = |row: &&SelectionRow| self.value(method, &row.config, Some(row.fold), metric);
        self.picked(method, by).iter().filter_map(value).collect()
    }

    /// Their mean and standard deviation.
    fn spread(&self, method: &str, by: &str, metric: &str) -> (Option<f64>, Option<f64>) {
        mean_sd(&self.values(method, by, metric))
    }
}

const UNDEFINED: &str = "–";

pub fn figure(value: Option<f64>) -> String {
    value.map_or(UNDEFINED.into(), |value| format!("{value:.3}").replace("-0.000", "0.000").replace('-', "−"))
}

pub fn interval(low: Option<f64>, high: Option<f64>) -> String {
    if low.is_some() { format!("{} to {}", figure(low), figure(high)) } else { figure(None) }
}

pub fn p_value(p: Option<f64>) -> String {
    p.map_or(UNDEFINED.into(), |p| if p < 1e-4 { format!("{p:.1e}") } else { format!("{p:.4}") })
}

pub fn percent(share: Option<f64>) -> String {
    share.map_or(UNDEFINED.into(), |share| format!("{:.1}%", 100.0 * share))
}
