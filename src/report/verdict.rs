//! The verdict: what the tests against the free baseline do and do not show, in plain words.

use indexmap::IndexSet;
use serde::Serialize;

use super::comparison::evidence::{Series, over_guessing, series_of};
use super::grid::{Grid, line};
use super::{ReportData, figure, interval, p_clause, p_value, percent};
use crate::artifacts::Conclusion;
use crate::artifacts::tables::ComparisonRow;
use crate::maths::stats::{FEWEST_ERRORS, Gain, LEVEL, Metric};
use crate::maths::uncertainty::{FREE, LEARNT, baseline};

#[derive(Serialize)]
pub struct Verdict {
    headline: String,
    details: Vec<String>,
    /// The score to use, if there is one.
    pub choice: Option<String>,
    /// Why, without the field's terms.
    pub plainly: String,
    pub alarm: Option<String>,
}

fn in_words(test: &ComparisonRow) -> String {
    match (test.conclusion, test.reason.as_deref()) {
        (Some(Conclusion::Better), _) => format!("better than {}", test.b),
        (Some(Conclusion::Worse), _) => format!("worse than {}", test.b),
        (Some(Conclusion::TooFewErrors), _) => "too few errors to tell".into(),
        (Some(Conclusion::NotShown), Some(reason)) => reason.into(),
        (Some(Conclusion::NotShown), None) if test.low > Some(0.0) => {
            "not significant, though the interval favours it".into()
        }
        (Some(Conclusion::NotShown), None) if test.high.is_some_and(|high| high < 0.0) => {
            "not significant, though the interval is against it".into()
        }
        (Some(Conclusion::NotShown), None) => "no difference shown".into(),
        (None, reason) => format!("not tested: {}", reason.unwrap_or("no data")),
    }
}

impl ReportData {
    pub(super) fn auroc(&self, method: &str) -> Option<f64> {
        self.spread(method, Metric::Auroc, Metric::Auroc).0
    }

    /// Whether the whole interval of its AUROC is below guessing.
    fn is_inverted(&self, method: &str) -> bool {
        self.auroc(method).is_some_and(|auroc| auroc < 0.5)
            && is_below_guessing(&series_of(method, &self.series))
    }

    pub(super) fn passes(&self, method: &str) -> f64 {
        self.spread(method, Metric::Auroc, Metric::ForwardPasses).0.unwrap_or(1.0)
    }

    pub(super) fn baseline(&self) -> &'static str {
        baseline(self.methods().into_iter())
    }

    /// The largest gain first.
    fn tests(&self, family: &str) -> Vec<&ComparisonRow> {
        let mut tests: Vec<&ComparisonRow> =
            self.comparisons.iter().filter(|row| row.family == family).collect();
        tests.sort_by(|a, b| b.difference.unwrap_or(0.0).total_cmp(&a.difference.unwrap_or(0.0)));
        tests
    }

    fn concluded(&self, conclusion: Conclusion) -> Vec<&ComparisonRow> {
        self.tests("verdict").into_iter().filter(|test| test.conclusion == Some(conclusion)).collect()
    }

    /// The score to use, or the free one if none can be judged.
    pub(super) fn recommended(&self) -> &str {
        self.concluded(Conclusion::Better).first().map_or(self.baseline(), |best| &best.a)
    }

    /// The methods by falling AUROC.
    pub(super) fn best_first(&self) -> Vec<&str> {
        let mut methods =
            Vec::from_iter(self.methods().into_iter().map(|method| (method, self.auroc(method))));
        methods.sort_by(|a, b| b.1.unwrap_or(-1.0).total_cmp(&a.1.unwrap_or(-1.0)));
        methods.into_iter().map(|(method, _)| method).collect()
    }
}

fn is_below_guessing(series: &Series) -> bool {
    over_guessing(series).ok().and_then(|gain| gain.auroc_interval()).is_some_and(|(_, high)| high < 0.5)
}

pub fn of(findings: &ReportData) -> Verdict {
    let baseline = findings.baseline();
    let free = figure(findings.auroc(baseline));
    let series = series_of(baseline, &findings.series);
    let better = findings.concluded(Conclusion::Better);
    let mut details = Vec::new();
    let (own, of_own, name) = match baseline {
        LEARNT => ("The learnt chance", "the learnt chance", "learnt chance"),
        FREE => ("Its own confidence", "the model's own confidence", "best free score"),
        _ => ("Its own confidence", "the model's own confidence", "free softmax score"),
    };
    let mut choice = Some(better.first().map_or(own, |best| &best.a).to_owned());
    let mut alarm = None;
    let plainly;

    let headline = match (better.first(), over_guessing(&series)) {
        (Some(best), _) => {
            details.extend(grounds(findings, best, &better[1..]));
            let auroc = figure(findings.auroc(&best.a));
            let cost = match findings.passes(&best.a) {
                ..=1.0 => String::new(),
                passes => format!(", at {passes:.0} times the cost"),
            };
            plainly = format!(
                "This one is shown to find errors better than {of_own} (AUROC {auroc} against \
                 {free}){cost}."
            );

            format!("Use {}: it finds errors better than the {name} (AUROC {auroc} against {free}).", best.a)
        }
        (None, Err(reason)) => {
            choice = None;
            plainly = format!("None can be judged: {reason}.");
            format!("No score can be judged: {reason}.")
        }
        (None, Ok(gain)) => match too_few_errors(findings, &gain) {
            Some(errors) => {
                let is_mostly_wrong =
                    findings.overall("classifier", Metric::Accuracy).is_some_and(|share| share < 0.5);
                let scarce = if is_mostly_wrong { "right answers" } else { "errors" };
                plainly = format!(
                    "There are too few {scarce} to compare them, and this one, `{baseline}` (AUROC {free}), costs nothing."
                );
                details.push(format!(
                    "A verdict takes about {:.1} times as many test texts. Errors count for less where they share \
                     a group or repeat a text. Where right answers are scarcer than errors, they are counted instead.",
                    FEWEST_ERRORS as f64 / errors.max(1) as f64
                ));
                format!(
                    "Too little to tell: a verdict needs {FEWEST_ERRORS} independent errors, and those on the test texts \
                     are worth {errors}. Use {baseline} for now, since it costs nothing."
                )
            }
            None if gain.p_better() >= LEVEL => {
                choice = None;
                plainly = format!(
                    "None is shown to do so better than guessing: `{baseline}` has an AUROC of {free}."
                );
                alarm = Some("No score is shown to tell its wrong predictions from its right ones.".into());
                format!(
                    "No score is shown to find this classifier's errors: {baseline} has an AUROC of {free}, and none is shown to beat it."
                )
            }
            None => {
                plainly =
                    format!("This one, `{baseline}` (AUROC {free}), costs nothing. {}", rivals(findings));
                details.extend(nearest_miss(findings));
                let others = match findings.tests("verdict").is_empty() {
                    true => "it is the only score that was tried",
                    false => "no other score is shown to find errors better",
                };
                format!("Use {baseline} (AUROC {free}): it costs nothing, and {others}.")
            }
        },
    };
    details.extend((baseline == FREE).then(|| what_is_free(findings)));
    details.extend(the_rest(findings));
    details.extend(in_practice(findings, findings.recommended()));
    Verdict { headline, details, choice, plainly, alarm }
}

/// Whether the free score's place is settled, open, or uncontested.
fn rivals(findings: &ReportData) -> String {
    let tests = findings.tests("verdict");
    let is_open = |test: &&&ComparisonRow| test.high.is_none_or(|high| high >= 0.0);
    match tests.iter().find(is_open) {
        _ if tests.is_empty() => "It is the only one that was tried.".into(),
        None => "That is settled: every other that was tried does worse.".into(),
        Some(test) if test.high.is_none() => format!("`{}` could not be tested against it.", test.a),
        Some(test) => {
            format!("`{}` ({}) is too close to it to tell.", test.a, figure(findings.auroc(&test.a)))
        }
    }
}

/// The independent errors, if they are too few to judge any score.
fn too_few_errors(findings: &ReportData, of_baseline: &Gain) -> Option<usize> {
    let most = findings.tests("verdict").iter().filter_map(|test| test.errors).max();
    Some(most.unwrap_or(of_baseline.whole_errors())).filter(|&errors| errors < FEWEST_ERRORS)
}

fn what_is_free(findings: &ReportData) -> String {
    let measures = findings.audit.task.measures(findings.audit.labels.len());
    let chosen = findings.choices.iter().filter(|row| row.method == FREE);
    let chosen: IndexSet<&str> = chosen.map(|row| row.chosen_method.as_str()).collect();
    let choice = match Vec::from_iter(chosen).join(", ") {
        none if none.is_empty() => "No validation rows could choose, so it is the first".into(),
        names => format!("The validation rows chose {names}"),
    };
    format!(
        "The score named free is the best that the probabilities give for nothing, each as it is or calibrated: {}. {choice}.",
        Vec::from_iter(measures.iter().map(|measure| measure.description())).join(", ")
    )
}

/// What the gain buys, in texts that need no person.
fn texts_decided(test: &ComparisonRow) -> String {
    let [target, of_a, of_b] = [test.target_error, test.decided_a, test.decided_b].map(percent);
    format!(
        "With thresholds set in hindsight for an error rate of {target}, {} would decide {of_a} of the test texts, and \
         {} {of_b}.",
        test.a, test.b
    )
}

/// The score that is nearest to a recommendation, and how much more evidence it would take.
fn nearest_miss(findings: &ReportData) -> Option<String> {
    let open = findings.concluded(Conclusion::NotShown);
    let (test, needed) =
        open.iter().filter_map(|test| Some((test, test.errors_needed?))).min_by_key(|(_, needed)| *needed)?;
    let errors = test.errors?;
    let times = needed as f64 / errors as f64;
    let more = match times {
        ..100.0 => format!("about {needed}, so {times:.1} times as many test texts"),
        _ => "over a hundred times as many".into(),
    };
    Some(format!(
        "{} leads by {}, which {errors} independent errors cannot tell from chance. If the lead is real, showing \
         it takes {more}. {}",
        test.a,
        figure(test.difference),
        texts_decided(test)
    ))
}

/// How sure the winner is, and what it costs.
fn grounds(findings: &ReportData, best: &ComparisonRow, others: &[&ComparisonRow]) -> Vec<String> {
    let method = &best.a;
    let passes = findings.passes(method);
    let mut sureness = format!(
        "The gain is {}, with a 95% interval of {}. It rests on {} independent errors, and {}, corrected for \
         all the scores that were tried.",
        figure(best.difference),
        interval(best.low, best.high),
        best.errors.unwrap_or_default(),
        p_clause(&corrected_p(best.p_better))
    );
    sureness += &match best.p_holm.filter(|&p| p < LEVEL) {
        Some(p) => format!(" Wilcoxon's test over {} folds agrees, with a corrected p of {}.", best.n, p_value(Some(p))),
        None => " That holds for the models tested. For a model trained again it is provisional, since the folds are \
                 too few or too uneven for Wilcoxon's test to confirm it."
            .into(),
    };
    let cost = match method.as_str() {
        "deb" => format!(
            "It costs {passes:.0} trained models, and a pass through each for every text. It is judged on its own ensemble's errors, unless set otherwise."
        ),
        _ if passes > 1.0 => format!("It costs {passes:.0} passes through the model for every text."),
        _ => "It costs no pass through the model beyond the prediction's own.".into(),
    };
    let other = |test: &&ComparisonRow| {
        format!(
            "{} ({}, {:.0}× the passes)",
            test.a,
            figure(findings.auroc(&test.a)),
            findings.passes(&test.a)
        )
    };
    let others = (!others.is_empty()).then(|| {
        let listed = Vec::from_iter(others.iter().map(other)).join(", ");
        format!("Also better than {}, and not tested here against {method}: {listed}.", best.b)
    });
    [sureness, texts_decided(best), cost].into_iter().chain(others).collect()
}

/// The scores that are inverted, worse or no better.
fn the_rest(findings: &ReportData) -> Vec<String> {
    let baseline = findings.baseline();
    let with = |conclusion: Conclusion| -> Vec<&str> {
        let methods = findings.concluded(conclusion).into_iter().map(|test| test.a.as_str());
        methods
            .filter(|method| conclusion == Conclusion::TooFewErrors || !findings.is_inverted(method))
            .collect()
    };
    let unjudged = with(Conclusion::TooFewErrors);
    let mut judged = findings.methods();
    judged.retain(|method| !unjudged.contains(method) && (unjudged.is_empty() || *method != baseline));
    let (inverted, mut misleading): (Vec<&str>, Vec<&str>) =
        judged.into_iter().partition(|method| findings.is_inverted(method));
    misleading.retain(|method| {
        findings.spread(method, Metric::JsDistance, Metric::Auroc).0.is_some_and(|auroc| auroc < 0.5)
    });
    let lists = [
        (
            "Inverted".into(),
            inverted,
            " With an AUROC below 0.5, the errors get the surer scores, which Jensen-Shannon distance cannot show.",
        ),
        (
            "An AUROC below 0.5 in the configuration that Jensen-Shannon distance picks".into(),
            misleading,
            " The table below has the one that AUROC picks.",
        ),
        (format!("Worse than {baseline}"), with(Conclusion::Worse), ""),
        (format!("Not shown to be better than {baseline}"), with(Conclusion::NotShown), ""),
        ("Too few errors to judge".into(), unjudged, ""),
    ];
    let lists = lists.into_iter().filter(|(_, methods, _)| !methods.is_empty());
    lists.map(|(title, methods, why)| format!("{title}: {}.{why}", methods.join(", "))).collect()
}

/// How often the classifier is right, and what abstaining by the recommended score buys.
fn in_practice(findings: &ReportData, method: &str) -> Vec<String> {
    let accuracy = |method: &str| percent(findings.overall(method, Metric::Accuracy));
    let texts = findings.overall("classifier", Metric::Texts).unwrap_or(0.0);
    let mut lines = vec![format!(
        "The classifier is {} on {} of {texts} test texts.",
        findings.audit.task.about().right,
        accuracy("classifier")
    )];
    if findings.overall("length", Metric::Accuracy).is_some() {
        lines[0] += &format!(
            " Length alone gets {}, and sentence count alone {}.",
            accuracy("length"),
            accuracy("sentence_count")
        );
    }
    let risk = |kept: f64| {
        findings.risks.iter().find(|row| row.method == method && row.coverage == kept).map(|row| row.risk)
    };
    if risk(1.0) > Some(0.0) {
        let [all, most] = [1.0, 0.8].map(risk).map(percent);
        lines.push(format!("In hindsight, setting aside the fifth of texts that {method} doubts most takes the error rate from {all} to {most}."));
    }
    lines
}

/// The correction is approximate, and cannot tell smaller ones apart.
fn corrected_p(p: Option<f64>) -> String {
    if p.is_some_and(|p| p < 0.001) { "< 0.001".into() } else { p_value(p) }
}

const TEST_HEADER: [&str; 4] = ["95% interval", "Errors", "p", "Reading"];

fn test_cells(test: &ComparisonRow) -> [String; 5] {
    let errors = test.errors.map_or(figure(None), |errors| errors.to_string());
    // The p is that of the difference which the texts show, in whichever direction.
    let p = corrected_p(test.p_worse.or(test.p_better));
    [figure(test.difference), interval(test.low, test.high), errors, p, in_words(test)]
}

pub fn table(findings: &ReportData) -> Grid {
    let tests = findings.tests("verdict");
    let row = |method: &str| {
        let mut tested = match tests.iter().find(|test| test.a == method) {
            Some(test) => test_cells(test),
            None => [figure(None), figure(None), figure(None), figure(None), "the free baseline".into()],
        };
        if findings.is_inverted(method) {
            tested[4].insert_str(0, "inverted; ");
        }
        let figures = [findings.auroc(method), findings.spread(method, Metric::Auroc, Metric::JsDistance).0]
            .map(figure);
        line(method, figures.into_iter().chain([format!("{:.0}", findings.passes(method))]).chain(tested))
    };
    let header = ["Score", "AUROC", "JS distance", "Passes", "Gain"].into_iter().chain(TEST_HEADER);
    let caption = format!(
        "Means over the folds, with each method's configuration picked by AUROC. The gain is in AUROC, over {}",
        findings.baseline()
    );
    Grid::new("verdict", caption, header, findings.best_first().into_iter().map(row))
}

pub fn one_pass(findings: &ReportData) -> Grid {
    let tests = findings.tests("one_pass").into_iter();
    let rows = tests.map(|test| line(format!("{} against {}", test.a, test.b), test_cells(test)));
    let header = ["Pair", "Difference in AUROC"].into_iter().chain(TEST_HEADER);
    Grid::new("one_pass", "Scores picked on validation rows, against the costly ones", header, rows)
}
