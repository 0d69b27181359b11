//! The verdict: what the tests against `softmax` do and do not show, in plain words.

use serde::Serialize;

use super::grid::{Grid, line};
use super::{ReportData, figure, p_value, percent};
use crate::artifacts::tables::ComparisonRow;

const LEVEL: f64 = 0.05;

#[derive(Serialize)]
pub struct Verdict {
    headline: String,
    details: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Conclusion {
    Better,
    Worse,
    /// The folds are too few to test, but the corrected interval lies above zero.
    LikelyBetter,
    LikelyWorse,
    /// Too few folds for the test to reach the level, whatever the data.
    Underpowered,
    NotShown,
    Untested,
}

/// `family` is the number of tests that Holm's correction covers.
fn read(test: &ComparisonRow, family: usize) -> Conclusion {
    let above = test.low_corrected.is_some_and(|low| low > 0.0);
    let below = test.high_corrected.is_some_and(|high| high < 0.0);
    match (test.p_holm, test.p_smallest) {
        (Some(p), _) if p < LEVEL && test.effect > Some(0.0) => Conclusion::Better,
        (Some(p), _) if p < LEVEL => Conclusion::Worse,
        (_, Some(smallest)) if smallest * (family as f64) < LEVEL => Conclusion::NotShown,
        (_, Some(_)) if above => Conclusion::LikelyBetter,
        (_, Some(_)) if below => Conclusion::LikelyWorse,
        (_, Some(_)) => Conclusion::Underpowered,
        _ => Conclusion::Untested,
    }
}

fn readings<'a>(findings: &'a ReportData, family: &str) -> Vec<(&'a ComparisonRow, Conclusion)> {
    let tests = findings.comparisons.iter().filter(|row| row.family == family);
    let size = tests.clone().filter(|test| test.p_value.is_some()).count();
    tests.map(|test| (test, read(test, size))).collect()
}

fn in_words(test: &ComparisonRow, reading: Conclusion) -> String {
    let other = &test.b;
    match reading {
        Conclusion::Better => format!("better than {other}"),
        Conclusion::Worse => format!("worse than {other}"),
        Conclusion::LikelyBetter => format!("likely better than {other}"),
        Conclusion::LikelyWorse => format!("likely worse than {other}"),
        Conclusion::Underpowered => "too few folds to tell".into(),
        Conclusion::NotShown if test.low > Some(0.0) => {
            "not significant, though the interval favours it".into()
        }
        Conclusion::NotShown => "no difference shown".into(),
        Conclusion::Untested => format!("not tested: {}", test.reason.as_deref().unwrap_or("no data")),
    }
}

fn interval(low: Option<f64>, high: Option<f64>) -> String {
    if low.is_some() { format!("{} to {}", figure(low), figure(high)) } else { figure(None) }
}

impl ReportData {
    fn auroc(&self, method: &str) -> Option<f64> {
        self.spread(method, "auroc", "auroc").0
    }

    fn is_inverted(&self, method: &str) -> bool {
        self.auroc(method).is_some_and(|auroc| auroc < 0.5)
    }

    fn passes(&self, method: &str) -> f64 {
        self.spread(method, "auroc", "forward_passes").0.unwrap_or(1.0)
    }
}

pub fn of(findings: &ReportData) -> Verdict {
    let tests = readings(findings, "verdict");
    let better = tests.iter().filter(|(test, reading)| {
        matches!(reading, Conclusion::Better | Conclusion::LikelyBetter) && !findings.is_inverted(&test.a)
    });
    let mut better: Vec<(&ComparisonRow, Conclusion)> = better.copied().collect();
    better.sort_by(|a, b| b.0.difference.unwrap_or(0.0).total_cmp(&a.0.difference.unwrap_or(0.0)));
    let too_few = [Conclusion::Underpowered, Conclusion::LikelyBetter, Conclusion::LikelyWorse];
    let smallest = tests.iter().filter(|(_, reading)| too_few.contains(reading));
    let smallest = smallest.filter_map(|(test, _)| test.p_smallest).reduce(f64::min);

    let free = findings.auroc("softmax");
    let mut details = Vec::new();
    let headline = match (better.first(), free, figure(free)) {
        (Some(&(best, reading)), _, free) => {
            details.extend(grounds(findings, best, reading, &better));
            let method = &best.a;
            let auroc = figure(findings.auroc(&best.a));
            format!(
                "Use {method}: it finds errors better than the free softmax score (AUROC {auroc} against {free})."
            )
        }
        (None, None, _) => "No score can be judged: no fold has both right and wrong predictions.".into(),
        (None, Some(value), free) if value <= 0.5 => format!(
            "No score is shown to find this classifier's errors: softmax has an AUROC of {free}, and none is shown to beat it."
        ),
        (None, _, free) if smallest.is_some() => {
            format!(
                "Use softmax for now (AUROC {free}): it is free, and no score is shown to be better on so few folds."
            )
        }
        (None, _, free) => {
            format!(
                "Use softmax (AUROC {free}): it is free, and no other score is shown to find errors better."
            )
        }
    };
    if let Some(smallest) = smallest {
        let family = tests.iter().filter(|(test, _)| test.p_value.is_some()).count();
        details.push(format!(
            "With these folds the smallest attainable p is {} ({} after Holm's correction), so a lack of significance does not mean that the scores are alike.",
            p_value(Some(smallest)),
            p_value(Some((smallest * family as f64).min(1.0)))
        ));
    }
    details.extend(the_rest(findings, &tests));
    details.extend(in_practice(findings, better.first().map_or("softmax", |(best, _)| &best.a)));
    Verdict { headline, details }
}

/// How sure the winner is, and what it costs.
fn grounds(
    findings: &ReportData,
    best: &ComparisonRow,
    reading: Conclusion,
    better: &[(&ComparisonRow, Conclusion)],
) -> Vec<String> {
    let method = &best.a;
    let gain = figure(best.difference);
    let passes = findings.passes(&best.a);
    let sureness = match reading {
        Conclusion::Better => format!(
            "The gain is {gain}, with a 95% interval of {} and p = {} over {} folds, corrected for the number of scores.",
            interval(best.low, best.high),
            p_value(best.p_holm),
            best.n
        ),
        _ => format!(
            "This is provisional. The gain is {gain}, with a 95% interval of {} once corrected for the number of scores, but the folds are too few to show that it survives retraining.",
            interval(best.low_corrected, best.high_corrected)
        ),
    };
    let cost = match method.as_str() {
        "deb" => format!(
            "It costs {passes:.0} trained models, and a pass through each for every text. It is judged on its own ensemble's errors, unless set otherwise."
        ),
        _ if passes > 1.0 => format!("It costs {passes:.0} passes through the model for every text."),
        _ => "It costs no pass through the model beyond the prediction's own.".into(),
    };
    let others = better[1..].iter().map(|(test, _)| {
        format!(
            "{} ({}, {:.0}× the passes of softmax)",
            test.a,
            figure(findings.auroc(&test.a)),
            findings.passes(&test.a)
        )
    });
    let others = (better.len() > 1).then(|| {
        format!(
            "Also better than softmax, and not tested here against {method}: {}.",
            Vec::from_iter(others).join(", ")
        )
    });
    [sureness, cost].into_iter().chain(others).collect()
}

/// The scores that are inverted, worse or no better.
fn the_rest(findings: &ReportData, tests: &[(&ComparisonRow, Conclusion)]) -> Vec<String> {
    let with = |wanted: &[Conclusion]| -> Vec<&str> {
        let found =
            tests.iter().filter(|(test, reading)| wanted.contains(reading) && !findings.is_inverted(&test.a));
        found.map(|(test, _)| test.a.as_str()).filter(|method| findings.auroc(method).is_some()).collect()
    };
    let inverted = findings.methods().into_iter().filter(|method| findings.is_inverted(method)).collect();
    let misleads = |method: &&str| {
        !findings.is_inverted(method)
            && findings.spread(method, "js_distance", "auroc").0.is_some_and(|auroc| auroc < 0.5)
    };
    let lists = [
        (
            "Inverted",
            inverted,
            " With an AUROC below 0.5, the errors get the surer scores, which Jensen-Shannon distance cannot show.",
        ),
        (
            "Inverted in the configuration that Jensen-Shannon distance picks",
            findings.methods().into_iter().filter(misleads).collect(),
            " The table below has the one that AUROC picks.",
        ),
        ("Worse than softmax", with(&[Conclusion::Worse]), ""),
        ("Likely worse than softmax, by the interval alone", with(&[Conclusion::LikelyWorse]), ""),
        (
            "Not shown to be better than softmax",
            with(&[Conclusion::NotShown, Conclusion::Underpowered, Conclusion::Untested]),
            "",
        ),
    ];
    let lists = lists.into_iter().filter(|(_, methods, _)| !methods.is_empty());
    lists.map(|(title, methods, why)| format!("{title}: {}.{why}", methods.join(", "))).collect()
}

/// How often the classifier is right, and what abstaining by the recommended score buys.
fn in_practice(findings: &ReportData, method: &str) -> Vec<String> {
    let accuracy = |method: &str| percent(findings.overall(method, "accuracy"));
    let texts = findings.overall("classifier", "texts").unwrap_or(0.0);
    let mut lines =
        vec![format!("The classifier is right on {} of {texts} test texts.", accuracy("classifier"))];
    if findings.overall("length", "accuracy").is_some() {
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
        lines.push(format!("Setting aside the fifth of texts that {method} doubts most takes the error rate from {all} to {most}."));
    }
    lines
}

const TEST_HEADER: [&str; 4] = ["95% interval", "p (Holm)", "Smallest p", "Reading"];

fn test_cells(test: &ComparisonRow, reading: Conclusion) -> [String; 5] {
    let [holm, smallest] = [test.p_holm, test.p_smallest].map(p_value);
    [figure(test.difference), interval(test.low, test.high), holm, smallest, in_words(test, reading)]
}

pub fn table(findings: &ReportData) -> Grid {
    let tests = readings(findings, "verdict");
    let mut methods = findings.methods();
    methods.sort_by(|a, b| findings.auroc(b).unwrap_or(-1.0).total_cmp(&findings.auroc(a).unwrap_or(-1.0)));
    let row = |method: &str| {
        let mut tested = match tests.iter().find(|(test, _)| test.a == method) {
            Some(&(test, reading)) => test_cells(test, reading),
            None => [figure(None), figure(None), figure(None), figure(None), "the free baseline".into()],
        };
        if findings.is_inverted(method) {
            tested[4].insert_str(0, "inverted; ");
        }
        let figures = [findings.auroc(method), findings.spread(method, "auroc", "js_distance").0].map(figure);
        line(method, figures.into_iter().chain([format!("{:.0}", findings.passes(method))]).chain(tested))
    };
    let header = ["Score", "AUROC", "JS distance", "Passes", "Gain"].into_iter().chain(TEST_HEADER);
    let caption = "Means over the folds, with each method's configuration picked by AUROC. The gain is in AUROC, over softmax";
    Grid::new("verdict", caption, header, methods.into_iter().map(row))
}

pub fn one_pass(findings: &ReportData) -> Grid {
    let tests = readings(findings, "one_pass").into_iter();
    let rows = tests
        .map(|(test, reading)| line(format!("{} against {}", test.a, test.b), test_cells(test, reading)));
    let header = ["Pair", "Difference in AUROC"].into_iter().chain(TEST_HEADER);
    Grid::new("one_pass", "Scores picked on validation rows, against the costly ones", header, rows)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::artifacts::tables::SelectionRow;
    use crate::report::comparison::{Picked, test_family};

    fn reading(gains: &[f64], family: usize) -> Conclusion {
        let method = |values: &[f64]| {
            let row = |(fold, &value)| SelectionRow {
                metric: "".into(),
                method: "".into(),
                fold: crate::artifacts::FoldId(fold),
                config: "".into(),
                value: Some(value),
            };
            Picked { name: String::new(), folds: values.iter().enumerate().map(row).collect() }
        };
        let a = method(gains);
        let b = method(&vec![0.0; gains.len()]);
        read(&test_family("", "", vec![(&a, &b); family])[0], family)
    }

    #[test]
    fn unattainable_significance_is_never_read_as_no_difference() {
        let gains: Vec<f64> = (1..=10).map(f64::from).collect();
        assert_eq!(reading(&gains, 4), Conclusion::Better);
        assert_eq!(reading(&gains.iter().map(|gain| -gain).collect::<Vec<_>>(), 4), Conclusion::Worse);
        assert_eq!(reading(&gains[..6], 1), Conclusion::Better);
        assert_eq!(reading(&gains[..6], 4), Conclusion::Underpowered);
        assert_eq!(
            reading(&[1.0, -2.0, 3.0, -4.0, 5.0, -6.0, 7.0, -8.0, 9.0, -10.0], 4),
            Conclusion::NotShown
        );
        assert_eq!(reading(&[0.0; 10], 4), Conclusion::Untested);
    }
}
