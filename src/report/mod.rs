//! `report.html`: one page that needs no network. `verdict` reads the tests, `sections` lays out
//! the tables, and `figures` draws.

mod audit;
mod figures;
mod sections;
mod verdict;

use anyhow::Result;
use minijinja::{Environment, context};
use serde::Serialize;

pub use self::audit::audit_lines;
use crate::corpus::Audit;
use crate::model::checkpoint::TokenAudit;
use crate::stats::mean_sd;
use crate::tables::{ComparisonRow, ConfusionRow, MetricRow, SelectionRow, SeriesRow, TrainingRow};

/// Everything that a report shows.
pub struct Findings {
    pub title: String,
    pub notes: Vec<String>,
    pub audit: Audit,
    pub tokens: Option<TokenAudit>,
    /// One list of epochs for each fold and member.
    pub training: Vec<Vec<TrainingRow>>,
    pub metrics: Vec<MetricRow>,
    pub confusion: Vec<ConfusionRow>,
    pub series: Vec<SeriesRow>,
    pub selections: Vec<SelectionRow>,
    pub comparisons: Vec<ComparisonRow>,
}

/// A table of text, which the template escapes.
#[derive(Serialize)]
struct Grid {
    caption: String,
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Grid {
    fn new<S: ToString>(
        caption: impl Into<String>,
        header: impl IntoIterator<Item = S>,
        rows: Vec<Vec<String>>,
    ) -> Self {
        Self {
            caption: caption.into(),
            header: header.into_iter().map(|cell| cell.to_string()).collect(),
            rows,
        }
    }
}

pub fn render(findings: &Findings) -> Result<String> {
    let mut environment = Environment::new();
    // The `.html` in the name turns escaping on.
    environment.add_template("report.html", include_str!("report.html"))?;
    Ok(environment.get_template("report.html")?.render(context! {
        title => findings.title,
        notes => findings.notes,
        verdict => verdict::of(findings),
        classifier => sections::classifier(findings),
        by_fold => sections::by_fold(findings),
        tests => sections::pairwise_tests(findings),
        grids => sections::grids(findings),
        pooled => sections::pooled(findings),
        undefined => sections::undefined(findings),
        audit => sections::audit(findings),
        histograms => figures::histograms(findings)?,
        losses => figures::losses(&findings.training)?,
        version => env!("CARGO_PKG_VERSION"),
    })?)
}

impl Findings {
    fn value(&self, method: &str, config: &str, fold: Option<usize>, metric: &str) -> Option<f64> {
        let wanted = |row: &&MetricRow| {
            row.fold == fold && row.metric == metric && row.method == method && row.config == config
        };
        self.metrics.iter().find(wanted)?.value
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

    /// The mean and standard deviation over folds of any metric, for those configurations.
    fn spread(&self, method: &str, by: &str, metric: &str) -> (Option<f64>, Option<f64>) {
        let value = |row: &&SelectionRow| self.value(method, &row.config, Some(row.fold), metric);
        mean_sd(&self.picked(method, by).iter().filter_map(value).collect::<Vec<_>>())
    }
}

const UNDEFINED: &str = "–";

pub fn figure(value: Option<f64>) -> String {
    value.map_or(UNDEFINED.into(), |value| format!("{value:.3}").replace('-', "−"))
}

pub fn p_value(p: Option<f64>) -> String {
    p.map_or(UNDEFINED.into(), |p| if p < 1e-4 { format!("{p:.1e}") } else { format!("{p:.4}") })
}

fn percent(share: Option<f64>) -> String {
    share.map_or(UNDEFINED.into(), |share| format!("{:.1}%", 100.0 * share))
}
