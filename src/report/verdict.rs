//! The verdict: what the tests against `softmax` do and do not show, in plain words.

use serde::Serialize;

use super::{Findings, Grid, figure, p_value, percent};
use crate::tables::ComparisonRow;

const LEVEL: f64 = 0.05;

#[derive(Serialize)]
pub struct Verdict {
    headline: String,
    details: Vec<String>,
    table: Grid,
}

#[derive(Debug, PartialEq)]
enum Reading {
    Better,
    Worse,
    /// Too few folds for the test to reach the level, whatever the data.
    Underpowered,
    NotShown,
    Untested,
}

/// `family` is the number of tests that Holm's correction covers.
fn read(test: &ComparisonRow, family: usize) -> Reading {
    match (test.p_holm, test.p_smallest) {
        (Some(p), _) if p < LEVEL && test.effect > Some(0.0) => Reading::Better,
        (Some(p), _) if p < LEVEL => Reading::Worse,
        (_, Some(smallest)) if smallest * family as f64 >= LEVEL => Reading::Underpowered,
        (_, Some(_)) => Reading::NotShown,
        _ => Reading::Untested,
    }
}

fn in_words(test: &ComparisonRow, family: usize) -> String {
    let interval = match test.low.zip(test.high) {
        Some((low, _)) if low > 0.0 => "; the interval favours it",
        Some((_, high)) if high < 0.0 => "; the interval favours softmax",
        Some(_) => "; the interval includes zero",
        None => "",
    };
    match read(test, family) {
        Reading::Better => format!("better than softmax{interval}"),
        Reading::Worse => format!("worse than softmax{interval}"),
        Reading::Underpowered => format!("too few folds to test{interval}"),
        Reading::NotShown => format!("no difference shown{interval}"),
        Reading::Untested => format!("not tested: {}", test.reason.as_deref().unwrap_or("no data")),
    }
}

pub fn of(findings: &Findings) -> Verdict {
    let tests: Vec<&ComparisonRow> =
        findings.comparisons.iter().filter(|row| row.family == "verdict").collect();
    let family = tests.iter().filter(|test| test.p_value.is_some()).count();
    let auroc = |method: &str| findings.spread(method, "auroc", "auroc").0;
    let is_inverted = |method: &&str| auroc(method).is_some_and(|auroc| auroc < 0.5);

    let better =
        tests.iter().filter(|test| read(test, family) == Reading::Better && !is_inverted(&test.a.as_str()));
    let best =
        better.max_by(|a, b| a.difference.partial_cmp(&b.difference).unwrap_or(std::cmp::Ordering::Equal));
    let underpowered = tests.iter().filter(|test| read(test, family) == Reading::Underpowered);
    let smallest = underpowered.filter_map(|test| test.p_smallest).reduce(f64::min);
    let headline = match (best, auroc("softmax")) {
        (Some(best), free) => format!(
            "Use {}: it finds errors better than the free softmax score (AUROC {} against {}).",
            best.a,
            figure(auroc(&best.a)),
            figure(free)
        ),
        (None, None) => "No score can be judged: no fold has both right and wrong predictions.".into(),
        (None, Some(free)) if free <= 0.5 => format!(
            "No score is shown to find this classifier's errors: softmax has an AUROC of {}, and none is shown to beat it.",
            figure(Some(free))
        ),
        (None, free) if smallest.is_some() => format!(
            "Use softmax for now (AUROC {}): it is free, and this run has too few folds to show that another score beats it.",
            figure(free)
        ),
        (None, free) => format!(
            "Use softmax (AUROC {}): it is free, and no other score is shown to find errors better.",
            figure(free)
        ),
    };

    let accuracy = |method: &str| percent(findings.value(method, "default", None, "accuracy"));
    let texts = findings.value("classifier", "default", None, "texts").unwrap_or(0.0);
    let mut details = vec![format!(
        "The classifier is right on {} of {texts} test texts. Length alone gets {}, and sentence count alone {}.",
        accuracy("classifier"),
        accuracy("length"),
        accuracy("sentence_count")
    )];
    let inverted: Vec<&str> = findings.methods().into_iter().filter(is_inverted).collect();
    if !inverted.is_empty() {
        details.push(format!(
            "Inverted: {}. With an AUROC below 0.5, the errors get the surer scores, which Jensen-Shannon distance cannot show.",
            inverted.join(", ")
        ));
    }
    if let Some(smallest) = smallest {
        details.push(format!(
            "With these folds the smallest attainable p is {} ({} after Holm's correction), so a lack of significance does not mean that the scores are alike.",
            p_value(Some(smallest)),
            p_value(Some((smallest * family as f64).min(1.0)))
        ));
    }

    let row = |method: &str| {
        let test = tests.iter().find(|test| test.a == method);
        let interval = test.and_then(|test| test.low.zip(test.high));
        let words = test.map_or("the free baseline".into(), |test| in_words(test, family));
        let passes = findings.spread(method, "auroc", "forward_passes").0.unwrap_or(1.0);
        vec![
            method.to_owned(),
            figure(auroc(method)),
            figure(findings.spread(method, "auroc", "js_distance").0),
            format!("{passes:.0}"),
            figure(test.and_then(|test| test.difference)),
            interval.map_or(figure(None), |(low, high)| {
                format!("{} to {}", figure(Some(low)), figure(Some(high)))
            }),
            p_value(test.and_then(|test| test.p_holm)),
            p_value(test.and_then(|test| test.p_smallest)),
            if is_inverted(&method) { format!("inverted; {words}") } else { words },
        ]
    };
    let header = [
        "Score",
        "AUROC",
        "JS distance",
        "Passes",
        "AUROC − softmax",
        "95% interval",
        "p (Holm)",
        "Smallest p",
        "Reading",
    ];
    let caption = "Means over the folds, with each method's configuration picked by AUROC";
    Verdict {
        headline,
        details,
        table: Grid::new(caption, header, findings.methods().into_iter().map(row).collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::comparison::{Picked, test_family};
    use crate::tables::SelectionRow;

    fn reading(gains: &[f64], family: usize) -> Reading {
        let method = |values: &[f64]| {
            let row = |(fold, &value)| SelectionRow {
                metric: "".into(),
                method: "".into(),
                fold,
                config: "".into(),
                value: Some(value),
            };
            Picked { name: String::new(), folds: values.iter().enumerate().map(row).collect() }
        };
        let (a, b) = (method(gains), method(&vec![0.0; gains.len()]));
        read(&test_family("", "", vec![(&a, &b); family])[0], family)
    }

    #[test]
    fn unattainable_significance_is_never_read_as_no_difference() {
        let gains: Vec<f64> = (1..=10).map(f64::from).collect();
        assert_eq!(reading(&gains, 4), Reading::Better);
        assert_eq!(reading(&gains.iter().map(|gain| -gain).collect::<Vec<_>>(), 4), Reading::Worse);
        assert_eq!(reading(&gains[..6], 1), Reading::Better);
        assert_eq!(reading(&gains[..6], 4), Reading::Underpowered);
        assert_eq!(reading(&[1.0, -2.0, 3.0, -4.0, 5.0, -6.0, 7.0, -8.0, 9.0, -10.0], 4), Reading::NotShown);
        assert_eq!(reading(&[0.0; 10], 4), Reading::Untested);
    }
}
