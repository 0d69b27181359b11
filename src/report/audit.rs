//! A corpus's audit in words, for the report and for `duda inspect`.

use indexmap::IndexMap;

use super::percent;
use crate::artifacts::Audit;
use crate::model::checkpoint::TokenAudit;

const LEAKS_SHOWN: usize = 12;
const CLASSES_SHOWN: usize = 20;
const CLASSES_OF_A_LEAK: usize = 5;

/// Lines of a name and a finding. `cues` has the accuracy of each shortcut alone.
pub fn audit_lines(
    audit: &Audit,
    tokens: Option<&TokenAudit>,
    cues: &IndexMap<&str, Option<f64>>,
) -> Vec<Vec<String>> {
    let by_label = |counts: &IndexMap<String, usize>, most: usize| {
        let mut counts: Vec<(&String, &usize)> = counts.iter().collect();
        let more = counts.len().saturating_sub(most);
        if more > 0 {
            counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        }
        let shown = counts.iter().take(most).map(|(label, count)| format!("{count} {label}"));
        let rest =
            (more > 0).then(|| format!("and {more} more classes, down to {}", counts[counts.len() - 1].1));
        shown.chain(rest).collect::<Vec<_>>().join(", ")
    };
    let mut lines = Vec::new();
    let mut add = |name: &str, finding: String| lines.push(vec![name.to_owned(), finding]);
    add("Rows read", audit.row_counts.rows.to_string());
    add("Dropped: identical sides", audit.row_counts.identical_sides.to_string());
    add("Dropped: an empty cell", audit.row_counts.empty.to_string());
    if audit.row_counts.unlabelled > 0 {
        add("Dropped: unlabelled", audit.row_counts.unlabelled.to_string());
    }
    add("Texts", format!("{} ({})", audit.texts, by_label(&audit.labels, CLASSES_SHOWN)));
    if let Some([first, second]) = &audit.pair_columns {
        add("Each text is a pair of", format!("{first} and {second}"));
    }
    add("Groups", audit.groups.to_string());
    if audit.without_text > 0 {
        add("Not checked: no text is given", audit.without_text.to_string());
    }
    if audit.without_text == audit.texts {
        return lines;
    }
    add("Repeated texts", audit.repeats.to_string());
    add("Texts with conflicting labels", audit.conflicting_labels.to_string());
    if let Some(tokens) = tokens {
        if tokens.windowed > 0 {
            add("Texts read in several windows", tokens.windowed.to_string());
        }
        add("Truncated texts", format!("{} at {}", tokens.truncated, tokens.limit));
        let rate = 100.0 * tokens.unknown as f64 / tokens.tokens.max(1) as f64;
        add("Unknown tokens ([UNK])", format!("{} of {} ({rate:.2}%)", tokens.unknown, tokens.tokens));
    }
    for (cue, accuracy) in cues {
        add(&format!("Accuracy from {} alone", cue.replace('_', " ")), percent(*accuracy));
    }
    add("Characters that leak the label", audit.leaks.len().to_string());
    for leak in audit.leaks.iter().take(LEAKS_SHOWN) {
        add(&format!("  Texts with {}", leak.character), by_label(&leak.texts, CLASSES_OF_A_LEAK));
    }
    if audit.leaks.len() > LEAKS_SHOWN {
        add(
            "  Weaker ones",
            audit.leaks[LEAKS_SHOWN..]
                .iter()
                .map(|leak| leak.character.as_str())
                .collect::<Vec<_>>()
                .join(" "),
        );
    }
    lines
}
