//! What a corpus holds that would flatter or confuse a classifier.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Corpus, twins_identity};
use crate::artifacts::{Audit, Leak};
use crate::input::TextColumns;
use crate::input::text::clean;
use crate::maths::stats::Labels;
use crate::support::text_or_pair::TextOrPair;

/// A leak's odds of appearing differ at least this many times between one label and the rest.
const MIN_ODDS_RATIO: f64 = 3.0;
/// The G statistic at p = 0.0001 with one degree of freedom: strict, as dozens of characters are tried.
const MIN_G: f64 = 15.14;
/// Below this many texts, G is too far from its chi-squared limit to trust.
const MIN_TEXTS: usize = 5;

impl Audit {
    pub fn of(corpus: &Corpus) -> Audit {
        let mut all = vec![0; corpus.classes.len()];
        let mut sizes = vec![0; corpus.classes.len()];
        // Each distinct text's first label, and whether another followed.
        let mut distinct: HashMap<TextOrPair, (&Labels, bool)> = HashMap::new();
        let mut checked = 0;
        // For each character, the texts that hold it: in all, and of each label.
        let mut holders: BTreeMap<char, (usize, Vec<usize>)> = BTreeMap::new();
        for example in &corpus.examples {
            example.labels.iter().for_each(|label| all[label] += 1);
            if example.text.is_empty() {
                continue;
            }
            checked += 1;
            example.labels.iter().for_each(|label| sizes[label] += 1);
            let (first, conflicts) =
                distinct.entry(example.text_or_pair()).or_insert((&example.labels, false));
            *conflicts |= **first != example.labels;
            let mut marks: Vec<char> = example
                .text_or_pair()
                .sides()
                .flat_map(str::chars)
                .filter(|&c| c != ' ' && !c.is_alphabetic())
                .collect();
            marks.sort_unstable();
            marks.dedup();
            for mark in marks {
                let (held, counts) = holders.entry(mark).or_insert_with(|| (0, vec![0; sizes.len()]));
                *held += 1;
                example.labels.iter().for_each(|label| counts[label] += 1);
            }
        }
        let by_label =
            |counts: &[usize]| corpus.classes.iter().cloned().zip(counts.iter().copied()).collect();
        let mut leaks: Vec<(f64, Leak)> = Vec::new();
        for (mark, (held, counts)) in holders {
            if let Some(g) = lopsidedness((held, &counts), (checked, &sizes)) {
                leaks.push((g, Leak { character: printable(mark), texts: by_label(&counts) }));
            }
        }
        leaks.sort_by(|a, b| b.0.total_cmp(&a.0));

        let unlike: HashSet<String> = distinct.keys().copied().map(twins_identity).collect();
        Audit {
            texts: corpus.examples.len(),
            task: corpus.task,
            labels: by_label(&all),
            without_text: corpus.examples.len() - checked,
            class_numbers: corpus.class_numbers.clone(),
            pair_columns: corpus.text_columns.as_ref().and_then(TextColumns::pair).cloned(),
            groups: corpus.groups(),
            row_counts: corpus.row_counts.clone(),
            repeats: checked - unlike.len(),
            conflicting_labels: distinct.values().filter(|(_, conflicts)| *conflicts).count(),
            leaks: leaks.into_iter().map(|(_, leak)| leak).collect(),
        }
    }
}

/// The largest G among the labels that pass the three thresholds, each label against all the others. The texts that hold
/// the character, and all texts, are each given in all and by label.
fn lopsidedness((held, holders): (usize, &[usize]), (total, sizes): (usize, &[usize])) -> Option<f64> {
    // G = 2 Σ O ln(O / E), which expands into sums of x ln x over the cells, the margins and the total.
    let x_ln_x = |counts: &[usize]| -> f64 {
        counts.iter().filter(|&&n| n > 0).map(|&n| n as f64 * (n as f64).ln()).sum()
    };
    let strength = |(&with, &size): (&usize, &usize)| {
        let cells = [with, size - with, held - with, (total - size) - (held - with)];
        let margins = [size, total - size, held, total - held];
        let g = 2.0 * (x_ln_x(&cells) - x_ln_x(&margins) + x_ln_x(&[total]));
        let toward = (cells[0] * cells[3]) as f64;
        let against = (cells[1] * cells[2]) as f64;
        let is_large = toward.max(against) >= MIN_ODDS_RATIO * toward.min(against);
        (held >= MIN_TEXTS && is_large && g >= MIN_G).then_some(g)
    };
    holders.iter().zip(sizes).filter_map(strength).max_by(f64::total_cmp)
}

/// The text without some characters. Where one stood between two words, a space keeps them apart.
pub fn without_marks(text: &str, marks: &[char]) -> String {
    let mut kept = String::new();
    for part in text.split(marks) {
        if kept.ends_with(char::is_alphabetic) && part.starts_with(char::is_alphabetic) {
            kept.push(' ');
        }
        kept += part;
    }
    clean(&kept)
}

fn printable(mark: char) -> String {
    // `escape_debug` knows which characters are invisible, but escapes ASCII quotes and backslashes too.
    let shows = mark.is_ascii_graphic() || mark.escape_debug().len() == 1;
    if shows { mark.to_string() } else { format!("U+{:04X}", u32::from(mark)) }
}
