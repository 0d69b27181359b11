//! Whether a run's lexical systems are better, worse or within noise of another's, on the items that both scored.

use std::collections::{HashMap, VecDeque};

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use serde::Serializer;
use serde_json::json;

use crate::artifacts::DRAW;
use crate::artifacts::tables::{
    self, LexicalComparisonRow, LexicalItemRow, LexicalMetricRow, SubstituteRow, Table,
};
use crate::engine::runs::{Part, Run};
use crate::lexical::artifacts::Lists;
use crate::lexical::comparison::{compare, correct};
use crate::lexical::tsar::{Parts, judge_samples};
use crate::support::error::{bad_input, some_of};

/// A system that a run scored.
struct Scored {
    name: String,
    /// The task that scored it.
    stage: String,
    items: Vec<(LexicalItemRow, Parts)>,
}

/// One system in two runs. In each row, `a` is the later run's.
pub struct PairedSystem {
    /// The later run's stage that scored it, with any axes of its own.
    pub stage: String,
    pub rows: Vec<LexicalComparisonRow>,
}

impl PairedSystem {
    /// As `duda diff --json` gives them, where `a` is the earlier run. The keys are a public contract.
    pub(super) fn serialize_all<S: Serializer>(systems: &[Self], serializer: S) -> Result<S::Ok, S::Error> {
        let rows = systems.iter().flat_map(|system| system.rows.iter().map(|row| (&system.stage, row)));
        serializer.collect_seq(rows.map(|(stage, row)| {
            json!({
                "metric": row.metric, "system": row.a, "stage": stage, "n": row.items, "a": row.value_b, "b": row.value_a,
                "difference": row.difference, "low": row.low, "high": row.high, "p_value": row.p_value,
                "p_corrected": row.p_corrected, "reason": row.reason,
            })
        }))
    }
}

fn read<T: Table>(part: &Part) -> Result<Vec<T>> {
    tables::stream_file(&part.path, None)?.collect()
}

impl Scored {
    /// They are judged again from the substitutes, which every release's runs hold.
    fn all(run: &Run) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for scoring in run.parts(LexicalMetricRow::NAME) {
            let sources = |table: &str| {
                let mut parts = run.parts(table);
                parts
                    .iter_mut()
                    .for_each(|part| part.variant.retain(|axis| !axis.starts_with(&format!("{DRAW}="))));
                parts.retain(|part| run.descends(&scoring, part));
                parts
            };
            let items: Vec<LexicalItemRow> =
                read(sources(LexicalItemRow::NAME).first().ok_or_else(|| {
                    bad_input!(
                        "{} lacks the items that `{}` scored. Restore its tables",
                        run.dir.display(),
                        scoring.stage
                    )
                })?)?;
            // For each task, or each set of tasks that differ only in their sample, the rows of each sample.
            let mut proposals: IndexMap<String, Vec<Vec<SubstituteRow>>> = IndexMap::new();
            for part in sources(SubstituteRow::NAME) {
                proposals.entry(part.name()).or_default().push(read(&part)?);
            }
            let names = read::<LexicalMetricRow>(&scoring)?.into_iter().map(|row| row.system);
            for name in IndexSet::<String>::from_iter(names) {
                let lists = |rows: &Vec<SubstituteRow>| {
                    let mut lists: Lists = vec![Vec::new(); items.len()];
                    let own = rows.iter().filter(|row| row.system == name && row.item < items.len());
                    own.for_each(|row| lists[row.item].push(row.clone()));
                    lists
                };
                // A system that proposed nothing has no row.
                let nothing = vec![Vec::new()];
                let samples = proposals
                    .values()
                    .rfind(|samples| samples.iter().flatten().any(|row| row.system == name));
                let samples = Vec::from_iter(samples.unwrap_or(&nothing).iter().map(lists));
                let scored = items.iter().filter(|item| item.scored).cloned();
                let items = scored.zip(judge_samples(&items, &samples)).collect();
                all.push(Self { name, stage: scoring.name(), items });
            }
        }
        Ok(all)
    }

    /// The later system against this one, and how many items either has alone. Items match if their gold does too.
    fn compare(&self, later: &Self) -> (Vec<LexicalComparisonRow>, usize) {
        let content = |item: &LexicalItemRow| {
            let mut gold = item.gold.clone();
            gold.sort();
            (item.sentence.clone(), item.word.clone(), gold)
        };
        let mut waiting: HashMap<_, VecDeque<&Parts>> = HashMap::new();
        self.items
            .iter()
            .for_each(|(item, parts)| waiting.entry(content(item)).or_default().push_back(parts));
        let shared = later.items.iter().filter_map(|(item, parts)| {
            Some((item.word.as_str(), [parts, waiting.get_mut(&content(item))?.pop_front()?]))
        });
        let shared = Vec::from_iter(shared);
        (compare([&later.name, &self.name], &shared), self.items.len() + later.items.len() - 2 * shared.len())
    }
}

/// Pairs the systems by name, or whatever their names if each run has one. It also says what was left out.
pub fn paired_systems(runs: [&Run; 2]) -> Result<(Vec<PairedSystem>, Vec<String>)> {
    let sides = [Scored::all(runs[0])?, Scored::all(runs[1])?];
    let [earlier, later] = &sides;
    let is_one_stage = |systems: &[Scored]| systems.iter().all(|system| system.stage == systems[0].stage);
    let ignores_stage = is_one_stage(earlier) && is_one_stage(later);
    let is_pair = |one: &Scored, other: &Scored| {
        (earlier.len() == 1 && later.len() == 1)
            || (one.name == other.name && (ignores_stage || one.stage == other.stage))
    };
    let mut notes = IndexSet::new();
    let mut stages = Vec::new();
    let mut rows = Vec::new();
    for after in later {
        let Some(before) = earlier.iter().find(|before| is_pair(before, after)) else { continue };
        let (compared, alone) = before.compare(after);
        if compared.is_empty() {
            notes.insert("Not comparable: the runs share no item with the same gold.".into());
            continue;
        }
        if alone > 0 {
            notes.insert(format!("Left out: {alone} items that only one run scored with that gold."));
        }
        stages.push((after.stage.clone(), compared.len()));
        rows.extend(compared);
    }
    for (side, run) in runs.into_iter().enumerate() {
        let alone = sides[side].iter().filter(|own| !sides[1 - side].iter().any(|other| is_pair(own, other)));
        let names = Vec::from_iter(alone.map(|system| &system.name));
        if !names.is_empty() {
            notes.insert(format!("Left out: the systems that only {} has, {}.", run.id, some_of(&names)));
        }
    }
    correct(&mut rows);
    let mut rows = rows.into_iter();
    let paired = stages
        .into_iter()
        .map(|(stage, count)| PairedSystem { stage, rows: rows.by_ref().take(count).collect() });
    Ok((paired.collect(), notes.into_iter().collect()))
}
