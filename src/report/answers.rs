//! The first screen: an analyst's questions, answered in plain words, and anything alarming.

use super::cascade;
use super::page::Answer;
use super::shared_texts::SharedTexts;
use super::suspects::{duplicate_summary, shortcut_sentence};
use super::verdict::Verdict;
use super::{ReportData, class_warnings, percent, percent_interval, rivals, rule, shown};
use crate::artifacts::Fold;
use crate::artifacts::tables::{ShortcutRow, SliceRow};
use crate::input::corpus::Cue;
use crate::maths::stats::{ClassCounts, LEVEL, Labels, Metric};
use crate::support::error::some_of;

/// A shortcut is alarming if this much of the accuracy rests on it.
const ALARMING_LOSS: f64 = 0.01;
const SLICES_NAMED: usize = 2;

pub fn accuracy(findings: &ReportData) -> Answer {
    let [accuracy, low, high, texts] =
        [Metric::Accuracy, Metric::AccuracyLow, Metric::AccuracyHigh, Metric::Texts]
            .map(|metric| findings.overall("classifier", metric));
    let texts = texts.unwrap_or_default();
    let about = findings.audit.task.about();
    if about.headline != Metric::Accuracy {
        let of = |metric: Metric| shown(metric, findings.overall("classifier", metric));
        let others = about.further_metrics.iter().filter(|&&metric| metric != about.headline);
        let others = String::from_iter(others.map(|&metric| format!(" {}: {}.", metric.title(), of(metric))));
        let detail = format!(
            "On {texts} test texts.{}{others} It is {} on {} (likely {}).",
            rivals::summary(findings).unwrap_or_default(),
            about.right,
            percent(accuracy),
            percent_interval(low, high)
        );
        let short = format!("{} {}", about.headline.title(), of(about.headline));
        return Answer::new("How good is it?", "#classifier-section", short, detail);
    }
    let majority = findings.classes.iter().max_by_key(|class| class.n).map(|class| {
        let share = percent(Some(class.n as f64 / texts));
        format!(" Always answering the commonest class, {}, gets {share}.", some_of(&[&class.class]))
    });
    let detail = format!(
        "Of {texts} test texts; on more like them, likely {}.{}{}",
        percent_interval(low, high),
        majority.unwrap_or_default(),
        rivals::summary(findings).unwrap_or_default()
    );
    Answer::new("How good is it?", "#classifier-section", format!("{} right", percent(accuracy)), detail)
}

pub fn score(verdict: &Verdict) -> Answer {
    let detail = format!("A score says which predictions to doubt. {}", verdict.plainly);
    Answer::new(
        "Which score should I use?",
        "#scores",
        verdict.choice.as_deref().unwrap_or("None yet"),
        detail,
    )
}

fn slice_name(slice: &SliceRow) -> String {
    format!("{} is {}", some_of(&[&slice.column]), some_of(&[&slice.value]))
}

pub fn failure(findings: &ReportData) -> Answer {
    let answer = |short: &str, detail: &str| Answer::new("Where does it fail?", "#failures", short, detail);
    let Some(mistake) = findings.mistakes.0.first() else {
        return answer("Nowhere yet", "It made no mistake on the test texts.");
    };
    let weak = findings.slices.iter().filter(|slice| slice.weak).count();
    let worst =
        findings.worst_classes().into_iter().find(|class| class.recall.is_some_and(|recall| recall < 1.0));
    let name = worst.map(|class| some_of(&[&class.class])).unwrap_or_default();
    let recall = percent(worst.and_then(|class| class.recall));
    let missed = percent(worst.and_then(|class| Some(1.0 - class.recall?)));
    let short = match weak {
        0 => format!("{missed} of a class missed"),
        1 => "In 1 weak slice".to_owned(),
        _ => format!("In {weak} weak slices"),
    };
    let [label, predicted] = [&mistake.label, &mistake.predicted].map(|class| some_of(&[class]));
    let commonest = match (mistake.label.as_str(), mistake.predicted.as_str()) {
        (Labels::NONE, _) => format!("adds {predicted} to a text that lacks it"),
        (_, Labels::NONE) if findings.audit.task.about().is_exclusive => {
            format!("gives no class for {label}")
        }
        (_, Labels::NONE) => format!("misses {label}"),
        _ => format!("takes {label} for {predicted}"),
    };
    let detail = format!(
        "It finds {recall} of the texts of {name}, and most often {commonest} ({} times).{}",
        mistake.count,
        if weak == 0 && !findings.slices.is_empty() {
            " No slice of the corpus is shown to be weak."
        } else {
            ""
        }
    );
    answer(&short, &detail)
}

pub fn labels(findings: &ReportData) -> Answer {
    let answer = |short: &str, detail: &str| Answer::new("Which labels are wrong?", "#labels", short, detail);
    match findings.flagged() {
        None => answer("Not checked", "The pipeline has no `label_issues` stage."),
        Some((0, checked)) => answer("None flagged", &format!("Of the {checked} labels that were checked.")),
        Some((flagged, checked)) => answer(
            &format!("{flagged} to review"),
            &format!(
                "Of {checked} checked, in `label_review.xlsx`. They are suspects: the model's own sure mistakes look \
                 the same."
            ),
        ),
    }
}

/// The gravest first.
pub fn alarms(findings: &ReportData, verdict: &Verdict) -> Vec<String> {
    let accuracy = findings.overall("classifier", Metric::Accuracy);
    let mut alarms =
        Vec::from_iter(findings.notes.iter().filter(|note| *note == Fold::LEAK_WARNING).cloned());
    alarms.extend(SharedTexts::of(findings).and_then(|found| found.alarm()));
    alarms.extend(rule::alarms(&findings.rules.own));
    alarms.extend(cascade::alarm(&findings.rules.cascade));
    alarms.extend(findings.stated.alarm());
    alarms.extend(rivals::alarms(findings));
    let (names, counts): (Vec<String>, Vec<ClassCounts>) = findings
        .classes
        .iter()
        .map(|row| {
            let hits = (row.recall.unwrap_or(0.0) * row.n as f64).round() as usize;
            (row.class.clone(), ClassCounts { actual: row.n, predicted: row.predicted, hits })
        })
        .unzip();
    alarms.extend(class_warnings(findings.audit.task, &names, &counts));
    let cues =
        Cue::ALL.into_iter().filter_map(|cue| Some((cue, findings.overall(cue.name(), Metric::Accuracy)?)));
    let best_cue = cues.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, own)| {
        Some(*own) >= accuracy && findings.audit.task.about().headline == Metric::Accuracy
    });
    alarms.extend(best_cue.map(|(cue, own)| {
        format!(
            "A rule on the text's {} alone does {}: {}, against the classifier's {}.",
            cue.name().replace('_', " "),
            if percent(Some(own)) == percent(accuracy) { "as well" } else { "better" },
            percent(Some(own)),
            percent(accuracy)
        )
    }));

    let weak = Vec::from_iter(findings.worst_slices().into_iter().filter(|slice| slice.weak));
    alarms.extend(weak.iter().take(SLICES_NAMED).map(|slice| {
        let [own, rest] = [Some(slice.accuracy), slice.rest_accuracy].map(percent);
        format!(
            "Where {}, it is {} on {own} of {} texts, against {rest} elsewhere.",
            slice_name(slice),
            findings.audit.task.about().right,
            slice.n
        )
    }));
    let is_alarming = |row: &&ShortcutRow| {
        let least = if row.scope == "invisible" { 0.0 } else { ALARMING_LOSS };
        row.scope != "one" && row.difference < -least && row.p_value.is_some_and(|p| p < LEVEL)
    };
    alarms.extend(findings.shortcuts.iter().flatten().filter(is_alarming).map(shortcut_sentence));
    let is_flattered = findings.without_duplicates().is_some_and(|(_, others)| {
        others.zip(accuracy).is_none_or(|(others, all)| all - others >= ALARMING_LOSS)
    });
    alarms.extend(is_flattered.then(|| duplicate_summary(findings)));
    if let Some(changed) =
        findings.overall("classifier", Metric::TestLabelsChanged).filter(|&changed| changed > 0.0)
    {
        let before = percent(findings.overall("classifier", Metric::AccuracyOnSourceLabels));
        alarms.push(format!(
            "{changed} test labels were corrected. On the source's labels, the accuracy is {before}."
        ));
    }
    alarms.extend(verdict.alarm.clone());
    alarms
}
