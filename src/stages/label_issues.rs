//! The `label_issues` stage.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::maths::probability::{mean_probs, sigmoid};
use crate::maths::stats::Labels;

use crate::artifacts::tables::{self, ExampleRow, LabelIssueRow};
use crate::artifacts::{
    Ancestor, Artifact, Examples, FoldId, LabelIssues, Latents, Predictions, Role, TextId,
};
use crate::engine::{Port, Setup, Stage, Task};
use crate::input::corpus::FILE_COLUMN;
use crate::input::review::{SHEET_FILE, SheetRow, keys, sheet};
use crate::maths::labels::blend;

use crate::maths::uncertainty::mahalanobis::Mahalanobis;
use crate::maths::uncertainty::{BLOCK_ROWS, Moments};
use crate::stages::shared::sweep;
use crate::support::files;

const HELD_OUT: [Role; 3] = [Role::Test, Role::Validation, Role::Calibration];

/// Ranks the labels by how likely they are to be wrong, and writes `label_review.xlsx`. It uses every member's
/// predictions of the texts that it did not train on, and the latents if it reads any.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LabelIssuesStage {
    /// The sheet has every flagged text, and this many from the top of the ranking.
    sheet_rows: usize,
}

impl Default for LabelIssuesStage {
    fn default() -> Self {
        Self { sheet_rows: 200 }
    }
}

impl Stage for LabelIssuesStage {
    const KIND: &str = "label_issues";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[LabelIssues::PORT];
    const CHOOSES: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<Examples>(),
            Port::one::<Predictions>().gathering(&["fold", "member"]),
            Port::optional::<Latents>()
                .gathering(&["fold", "member", "layer", "pooling"])
                .mixing(Ancestor::Extraction),
        ]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        sweep::declare(setup);
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        sweep::choose(task)?;
        let corpus = task.one::<Examples>()?;
        let classes = corpus.classes()?;
        let examples: Vec<ExampleRow> = corpus.rows()?.collect::<Result<_>>()?;
        let task_type = corpus.task()?;
        let all_labels = Vec::from_iter(examples.iter().filter_map(ExampleRow::labels));
        let (places, mut probs) = held_out(task)?;
        let labels = Vec::from_iter(places.iter().map(|place| all_labels[place.id].clone()));
        // The latents' opinion is a softmax over the classes.
        if task_type.about().is_exclusive
            && let Some(logits) = latent_logits(task, &places, &all_labels, classes.len())?
            && !blend(&mut probs, &logits, &labels)
        {
            task.note("The search for wrong labels leaves the latents out: they tell the classes apart less well than the model.");
        }

        let corrections = corpus.corrections()?;
        let reviewed: HashMap<TextId, &str> =
            corrections.iter().map(|row| (row.id, &*row.source_label)).collect();
        let found = task_type.suspicions(&probs, &labels);
        let mut order: Vec<usize> = (0..places.len()).collect();
        order.sort_by(|&a, &b| found[b].log_odds.total_cmp(&found[a].log_odds));
        let issue = |(index, rank): (usize, usize)| LabelIssueRow {
            id: places[index].id,
            rank,
            label: labels[index].names(&classes),
            suggested: found[index].suggested.names(&classes),
            score: sigmoid(found[index].log_odds),
            flagged: found[index].is_flagged && !reviewed.contains_key(&places[index].id),
            role: places[index].role,
        };
        let issues: Vec<LabelIssueRow> = order.into_iter().zip(1..).map(issue).collect();
        let workbook = self.workbook(&corpus, &examples[..all_labels.len()], &issues, &reviewed)?;
        files::write(&task.dir.join("publish").join(SHEET_FILE), workbook)?;
        tables::write(task.dir, issues)
    }
}

impl LabelIssuesStage {
    /// `reviewed` has the source's label of each text that an earlier sheet settled. Those come last.
    fn workbook(
        &self,
        corpus: &Examples,
        examples: &[ExampleRow],
        issues: &[LabelIssueRow],
        reviewed: &HashMap<TextId, &str>,
    ) -> Result<Vec<u8>> {
        let names = corpus.identities()?;
        let file_names = corpus.column_named(FILE_COLUMN)?.unwrap_or_default();
        let source_ids = corpus.column_named(Examples::SOURCE_ID)?.unwrap_or_default();
        let label = |id: TextId| examples[id.0].label.as_deref().unwrap_or_default();
        let source_label = |id: TextId| reviewed.get(&id).copied().unwrap_or(label(id));
        let keys = keys(examples.iter().map(|row| (names[row.id].as_str(), source_label(row.id))));
        let blank = |id: TextId| SheetRow {
            rank: None,
            is_flagged: false,
            text: if examples[id.0].text.is_empty() {
                names[id].as_str().into()
            } else {
                examples[id.0].text_or_pair()
            },
            label: Labels::shown(source_label(id)),
            suggested: "",
            corrected: "",
            file: file_names.get(id.0).map_or("", String::as_str),
            row: examples[id.0].source_row,
            id: source_ids.get(id.0).map_or("", String::as_str),
            key: &keys[id],
        };
        let open = issues.iter().filter(|issue| !reviewed.contains_key(&issue.id));
        let listed = open.enumerate().filter(|(place, issue)| *place < self.sheet_rows || issue.flagged);
        let listed = listed.map(|(_, issue)| SheetRow {
            rank: Some(issue.rank),
            is_flagged: issue.flagged,
            suggested: Labels::shown(&issue.suggested),
            ..blank(issue.id)
        });
        let settled = examples.iter().filter(|row| reviewed.contains_key(&row.id));
        let settled =
            settled.map(|row| SheetRow { corrected: Labels::shown(label(row.id)), ..blank(row.id) });
        sheet(&Vec::from_iter(listed.chain(settled)), corpus.task()?, &corpus.classes()?)
    }
}

/// Where a text was held out.
struct Place {
    id: TextId,
    fold: FoldId,
    role: Role,
}

/// Each text that was held out, by id, and the members' mean. The first fold that tests a text speaks for it.
fn held_out(task: &Task) -> Result<(Vec<Place>, Vec<Vec<f64>>)> {
    let mut texts: BTreeMap<TextId, (Place, Vec<Vec<f64>>)> = BTreeMap::new();
    for role in HELD_OUT {
        for predictions in task.all::<Predictions>()? {
            for row in predictions.rows_in(&[role])? {
                let row = row?;
                // With `resample: split`, the other members train on the fold's validation rows.
                if role == Role::Validation && row.member > 0 {
                    continue;
                }
                let first = || (Place { id: row.id, fold: row.fold, role }, Vec::new());
                let (place, members) = texts.entry(row.id).or_insert_with(first);
                if place.fold == row.fold {
                    members.push(row.probs);
                }
            }
        }
    }
    Ok(texts.into_values().map(|(place, members)| (place, mean_probs(&members))).unzip())
}

/// Each text's logits by linear discriminant analysis of its fold's training latents. None unless all have one.
fn latent_logits(
    task: &Task,
    places: &[Place],
    labels: &[Labels],
    classes: usize,
) -> Result<Option<Vec<Vec<f32>>>> {
    let mut folds: BTreeMap<FoldId, Latents> = BTreeMap::new();
    for latents in task.all::<Latents>()? {
        folds.entry(latents.fold()?).or_insert(latents);
    }
    let mut logits = vec![Vec::new(); places.len()];
    for (fold, latents) in folds {
        if latents.first_training_row()?.is_none() {
            return Ok(None);
        }
        let moments = Moments::of(&latents.training(|id| labels[id.0].iter().next().unwrap_or_default()))?;
        let Ok(fitted) = Mahalanobis::fit(&moments, None, false) else { return Ok(None) };
        let mut rows = latents.rows_in(&HELD_OUT)?.peekable();
        while rows.peek().is_some() {
            let mut indices = Vec::new();
            let mut block = Vec::new();
            for row in rows.by_ref().take(BLOCK_ROWS) {
                let row = row?;
                let index = places.binary_search_by_key(&row.id, |place| place.id).ok();
                if let Some(index) = index.filter(|&index| places[index].fold == fold) {
                    indices.push(index);
                    block.extend(row.latent.0);
                }
            }
            for (index, own) in indices.into_iter().zip(fitted.class_logits(&block)) {
                logits[index] = vec![f32::NEG_INFINITY; classes];
                moments.classes.iter().zip(own).for_each(|(class, logit)| logits[index][class.label] = logit);
            }
        }
    }
    Ok(logits.iter().all(|own| !own.is_empty()).then_some(logits))
}
