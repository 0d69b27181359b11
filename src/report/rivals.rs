//! What the classifier is set against: the candidates that it beat, and the baselines.

use super::page::Answer;
use super::{Grid, ReportData, figure, line, p_clause, p_value, percent, shown};
use crate::artifacts::tables::{BaselineRow, CandidateRow};
use crate::maths::stats::{LEVEL, Metric};
use crate::support::error::some_of;

const ALARMS_OF_A_KIND: usize = 3;

/// A baseline as the subject of a sentence.
fn describe(row: &BaselineRow) -> String {
    match (row.name.strip_prefix("column:"), row.name.as_str()) {
        (Some(column), _) => format!("The column {} alone", some_of(&[column])),
        (_, "commonest") => "Always answering the commonest class".into(),
        (_, "length") => "A rule on the text's length alone".into(),
        (_, "ngrams") => "A linear model on word and character n-grams".into(),
        (_, "first_text") => "A linear model on the n-grams of the first text alone".into(),
        (_, "second_text") => "A linear model on the n-grams of the second text alone".into(),
        _ => "A probe on the untrained model's embeddings".into(),
    }
}

fn best_first(rows: &[BaselineRow]) -> Vec<&BaselineRow> {
    let mut rows = Vec::from_iter(rows);
    rows.sort_by(|a, b| b.value.total_cmp(&a.value));
    rows
}

fn is_ahead(row: &BaselineRow) -> bool {
    row.difference > 0.0 && row.p_holm < LEVEL
}

pub fn alarms(findings: &ReportData) -> Vec<String> {
    let rows = best_first(&findings.baselines);
    let accuracy = percent(findings.overall("classifier", Metric::Accuracy));
    let leak = |row: &&BaselineRow| {
        format!(
            "{} gives the label away: it is right on {}, against the classifier's {accuracy}. Unless it is a copy of \
             the label or a row number, the classifier may have learnt that column. Name a source or an author as the `group`.",
            describe(row),
            percent(Some(row.accuracy))
        )
    };
    let lead = |row: &&BaselineRow| {
        let p = p_clause(&p_value(Some(row.p_holm)));
        format!(
            "{} does better: {}, against the classifier's {} ({p}).",
            describe(row),
            shown(row.metric, Some(row.value)),
            shown(row.metric, findings.overall("classifier", row.metric))
        )
    };
    // A rule on the length has an alarm of its own for its accuracy, which a tie is enough for.
    let leads = rows
        .iter()
        .filter(|row| is_ahead(row) && !row.leaks && (row.name != "length" || row.metric != Metric::Accuracy))
        .map(lead);
    rows.iter()
        .filter(|row| row.leaks)
        .map(leak)
        .take(ALARMS_OF_A_KIND)
        .chain(leads.take(ALARMS_OF_A_KIND))
        .collect()
}

/// How the n-grams do, for the first screen.
pub fn summary(findings: &ReportData) -> Option<String> {
    let value = |name: &str| {
        findings.baselines.iter().find(|row| row.name == name).map(|row| shown(row.metric, Some(row.value)))
    };
    let sides = value("first_text").zip(value("second_text")).map(|(first, second)| {
        format!(", or {first} from the first text alone and {second} from the second")
    });
    Some(format!(" Word and character n-grams get {}{}.", value("ngrams")?, sides.unwrap_or_default()))
}

pub fn baselines(findings: &ReportData) -> Grid {
    let row = |row: &BaselineRow| {
        let reading = match row {
            BaselineRow { leaks: true, .. } => "gives the label away",
            _ if is_ahead(row) => "better than the classifier",
            _ if row.p_holm < LEVEL => "worse",
            _ => "no difference is shown",
        };
        line(
            &row.name,
            [
                shown(row.metric, Some(row.value)),
                figure(Some(row.difference)),
                p_value(Some(row.p_holm)),
                reading.into(),
            ],
        )
    };
    let caption = "The baselines on the test texts, with p corrected for their number";
    let header =
        ["Baseline", findings.audit.task.about().headline.title(), "Less the classifier's", "p", "Reading"];
    Grid::new("baselines", caption, header, best_first(&findings.baselines).into_iter().map(row))
}

fn name(row: &CandidateRow) -> &'static str {
    match row.candidate.as_str() {
        "probe" => "A probe",
        "contrastive" => "Contrastive training",
        _ => "Fine-tuning",
    }
}

pub fn candidates(findings: &ReportData) -> Grid {
    let row = |row: &CandidateRow| {
        let rate = row.learning_rate.map(|rate| format!("{rate:.1e}")).unwrap_or_default();
        let chosen = if row.chosen { "yes" } else { "no" };
        let settings = [row.fold.to_string(), rate, row.epochs.to_string()];
        line(
            name(row),
            settings.into_iter().chain([
                percent(Some(row.accuracy)),
                figure(Some(row.log_loss)),
                chosen.into(),
            ]),
        )
    };
    let caption = "The race, on held-out texts that are no test texts. The least log loss wins";
    let header = ["Candidate", "Fold", "Learning rate", "Epochs", "Accuracy", "log loss", "Chosen"];
    Grid::new("candidates", caption, header, findings.candidates.iter().map(row))
}

/// The first fold's race, whose winner a bundle holds. None without a race.
pub fn answer(findings: &ReportData) -> Option<Answer> {
    let winner = findings.candidates.iter().find(|row| row.chosen)?;
    let others =
        findings.candidates.iter().filter(|row| row.fold == winner.fold && row.candidate != winner.candidate);
    let runner_up = others.min_by(|a, b| a.log_loss.total_cmp(&b.log_loss));
    let against = runner_up.map(|row| {
        let stopped = if (1..winner.epochs).contains(&row.epochs) { ", which stopped early" } else { "" };
        format!(", against {} for {}{stopped}", percent(Some(row.accuracy)), name(row).to_lowercase())
    });
    let texts =
        if winner.cross_validated { "training texts, by cross-validation," } else { "validation texts" };
    let detail = format!(
        "On {} {texts} it gave the labels the highest probabilities, and was {} on {}{}.",
        winner.n,
        findings.audit.task.about().right,
        percent(Some(winner.accuracy)),
        against.unwrap_or_default()
    );
    Some(Answer::new("Which method won?", "#rivals", name(winner), detail))
}
