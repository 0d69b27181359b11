//! How the systems differ from each other, and how a system differs from one sample to the next.

use super::ReportData;
use crate::artifacts::tables::LexicalComparisonRow;
use crate::lexical::tsar::METRICS;
use crate::maths::stats::{Metric, extent, mean_sd};
use crate::report::grid::{Grid, line};
use crate::report::page::Answer;
use crate::report::{figure, interval, p_clause, p_value, percent};
use crate::support::error::some_of;

/// What one pair's tests show of its system `a`: in a word or two, and then as the end of "It is …".
pub fn reading(rows: &[LexicalComparisonRow]) -> (&'static str, String) {
    let [better, worse] = [true, false].map(|is_better| {
        let found = rows.iter().filter(|row| row.is_better() == Some(is_better));
        Vec::from_iter(found.map(|row| row.metric.to_string()))
    });
    let listed = |metrics: &[String]| match metrics.len() == METRICS.len() {
        true => "all ten metrics".into(),
        false => metrics.join(", "),
    };
    match (better.is_empty(), worse.is_empty()) {
        (true, true) => ("Within noise", "not shown to differ in any metric".into()),
        (false, true) => ("Better", format!("better in {}", listed(&better))),
        (true, false) => ("Worse", format!("worse in {}", listed(&worse))),
        (false, false) => {
            ("Mixed", format!("better in {}, and worse in {}", listed(&better), listed(&worse)))
        }
    }
}

impl ReportData {
    /// The best system against the second.
    pub(super) fn lead(&self) -> Option<Answer> {
        let pair = self.comparisons.get(..METRICS.len())?;
        let first = &pair[0];
        let short = if first.is_better().is_some() { "Yes" } else { "Not shown" };
        let detail = format!(
            "The first substitute of {} is right on {} of the items, and that of {} on {} (corrected {}). The former is {}.",
            some_of(&[&first.a]),
            percent(Some(first.value_a)),
            some_of(&[&first.b]),
            percent(Some(first.value_b)),
            p_clause(&p_value(Some(first.p_corrected))),
            reading(pair).1
        );
        Some(Answer::new("Is the best system right more often than the next?", "#pairs", short, detail))
    }

    /// Every pair in ACC@1, and the best system against each other in every metric.
    pub(super) fn pair_tables(&self) -> Vec<Grid> {
        let grid = |name: &str, caption: &str, is_shown: &dyn Fn(&&LexicalComparisonRow) -> bool| {
            let row = |row: &LexicalComparisonRow| {
                let reading = match row.is_better() {
                    Some(true) => "better",
                    Some(false) => "worse",
                    None => "no difference is shown",
                };
                let figures = [
                    figure(Some(row.difference)),
                    interval(row.low, row.high),
                    p_value(Some(row.p_corrected)),
                ];
                let cells = [row.metric.to_string()].into_iter().chain(figures).chain([reading.into()]);
                line(format!("{} against {}", row.a, row.b), cells)
            };
            let header = ["Pair", "Metric", "Difference", "Likely difference", "p", "Reading"];
            Grid::new(name, caption, header, self.comparisons.iter().filter(is_shown).map(row))
        };
        let best = self.comparisons.first().map(|row| &row.a);
        vec![
            grid("paired", "The best system against each other one", &|row| Some(&row.a) == best),
            grid("paired_others", "The other pairs, in ACC@1", &|row| {
                Some(&row.a) != best && row.metric == Metric::AccAt1
            }),
        ]
    }

    fn sample_values(&self, system: &str, metric: Metric) -> Vec<f64> {
        let own = self.samples.iter().filter(|row| row.system == system && row.metric == metric);
        own.map(|row| row.value).collect()
    }

    /// The systems that have several samples, best first.
    fn sampled(&self) -> impl Iterator<Item = &str> {
        let systems = self.ranking().into_iter().map(|row| row.system.as_str());
        systems.filter(|system| !self.sample_values(system, Metric::AccAt1).is_empty())
    }

    /// None unless a chat model was asked.
    pub(super) fn variation(&self) -> Option<Answer> {
        const QUESTION: &str = "Would asking again give the same figure?";
        let Some(system) = self.sampled().next() else {
            let detail = "Each prompt was asked once. Set `generate.samples` to ask it several times.";
            return (!self.replies.is_empty())
                .then(|| Answer::new(QUESTION, "#replies-section", "Not measured", detail));
        };
        let values = self.sample_values(system, Metric::AccAt1);
        let (least, most) = extent(&values)?;
        let detail = format!(
            "That is how often the first substitute of {} is right, over {} samples. Its standard deviation is {:.1} points. \
             A further sample may fall outside this range, with a chance of up to {:.0}%.",
            some_of(&[system]),
            values.len(),
            100.0 * mean_sd(&values).1?,
            // Of n + 1 samples, any is as likely to be the least, or the greatest.
            200.0 / (values.len() + 1) as f64
        );
        let short = format!("From {} to {}", percent(Some(least)), percent(Some(most)));
        Some(Answer::new(QUESTION, "#samples", short, detail))
    }

    pub(super) fn spread_table(&self) -> Grid {
        let row = |system: &str| {
            let spread = METRICS.map(|metric| {
                let values = self.sample_values(system, metric);
                let (least, most) = extent(&values).unzip();
                format!("{} ({}\u{a0}to\u{a0}{})", figure(mean_sd(&values).1), figure(least), figure(most))
            });
            line(
                system,
                [self.sample_values(system, Metric::AccAt1).len().to_string()].into_iter().chain(spread),
            )
        };
        let header = ["system", "samples"]
            .map(String::from)
            .into_iter()
            .chain(METRICS.map(|metric| metric.to_string()));
        let caption = "The standard deviation over the samples, and in brackets the least and the greatest";
        Grid::new("samples", caption, header, self.sampled().map(row))
    }
}
