//! The `shortcuts` stage.

use anyhow::Result;
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{self, ExampleRow, ShortcutRow};
use crate::artifacts::{Artifact, Examples, Fold, Input, Leak, Role, Shortcuts, Tokens, axis_index};
use crate::engine::{Port, Setup, Stage, Task};
use crate::input::corpus::without_marks;
use crate::maths::stats::{Answer, Figure, PairedText, paired_change};
use crate::model::checkpoint::TextTokenizer;
use crate::model::{Classifier, Precision, Reader};
use crate::report::nights::RESAMPLES;
use crate::stages::shared::{inference, runtime_options, use_runtime};
use crate::support::random::{SEED, Seed};
use crate::support::text_or_pair::TextOrPair;

/// Resampling fewer changed answers gives far too narrow an interval.
const FEWEST_CHANGES: usize = 10;
const TEXTS_AT_ONCE: usize = 1024;

/// Removes the characters that leak the label from the test texts, and measures what the single model loses:
/// without all of them, without the invisible ones, and without each of the strongest.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ShortcutsStage {
    /// How many of the strongest are also removed one at a time. Each costs a pass over the texts that hold it.
    singly: usize,
}

impl Default for ShortcutsStage {
    fn default() -> Self {
        Self { singly: 8 }
    }
}

/// Some characters to remove, and the test texts that held any: with them, and without.
struct Removal<'a> {
    scope: &'static str,
    leaks: Vec<&'a Leak>,
    texts: Vec<PairedText>,
}

impl Stage for ShortcutsStage {
    const KIND: &str = "shortcuts";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Shortcuts::PORT];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<Examples>(),
            Port::one::<TextTokenizer>().gathering(&["fold", "member"]),
            Port::one::<Tokens>(),
            Port::one::<Fold>().gathering(&["fold"]),
            Port::one::<Classifier>().gathering(&["fold", "member"]),
        ]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        use_runtime(setup, Precision::F32)
    }

    fn gpu_memory(&self, inputs: &[Input]) -> Option<u64> {
        inference::gpu_memory(inputs)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let corpus = task.one::<Examples>()?;
        let audit = corpus.audit()?;
        let mut removals = self.removals(&audit.leaks);
        if removals.is_empty() {
            return tables::write::<ShortcutRow>(task.dir, []);
        }
        let examples: Vec<ExampleRow> = corpus.rows()?.collect::<Result<_>>()?;
        let mut tokenizer = task.one::<TextTokenizer>()?;
        let mut tested = 0;
        for split in task.inputs::<Fold>() {
            let is_single_model = |model: &&Input| {
                model.axes.get("fold") == split.axes.get("fold")
                    && axis_index(&model.axes, "member").unwrap_or(0) == 0
            };
            let Some(model) = task.inputs::<Classifier>().find(is_single_model) else { continue };
            let roles = Fold::open(split)?.roles;
            let texts: Vec<&ExampleRow> = examples.iter().filter(|row| roles[row.id] == Role::Test).collect();
            measure(task, model, &mut tokenizer, &texts, &mut removals)?;
            tested += texts.len();
            task.progress(tested, examples.len());
        }
        tables::write(task.dir, removals.iter().map(|removal| removal.row(audit.labels.len(), tested)))
    }
}

impl ShortcutsStage {
    fn removals<'a>(&self, leaks: &'a [Leak]) -> Vec<Removal<'a>> {
        let invisible = leaks.iter().filter(|leak| leak.is_invisible()).collect();
        let singly =
            leaks.iter().take(self.singly).filter(|_| leaks.len() > 1).map(|leak| ("one", vec![leak]));
        let all = [("all", leaks.iter().collect()), ("invisible", invisible)].into_iter().chain(singly);
        let removals = all.map(|(scope, leaks)| Removal { scope, leaks, texts: Vec::new() });
        removals.filter(|removal| !removal.leaks.is_empty()).collect()
    }
}

/// Adds one fold's test texts to each removal. The model reads each distinct text once.
fn measure(
    task: &Task,
    model: &Input,
    tokenizer: &mut TextTokenizer,
    tested: &[&ExampleRow],
    removals: &mut [Removal],
) -> Result<()> {
    let mut texts: IndexSet<(String, Option<String>)> = IndexSet::new();
    let mut changed = Vec::new();
    for (index, removal) in removals.iter().enumerate() {
        let marks: Vec<char> = removal.leaks.iter().filter_map(|leak| leak.mark()).collect();
        for example in tested {
            let text = example.text_or_pair();
            if !text.sides().any(|side| side.contains(&marks[..])) {
                continue;
            }
            let without = text.map(|side| without_marks(side, &marks));
            if !TextOrPair::new(&without.0, &without.1).sides().any(str::is_empty) {
                changed.push((
                    index,
                    example,
                    [text.map(str::to_owned), without].map(|form| texts.insert_full(form).0),
                ));
            }
        }
    }
    if texts.is_empty() {
        return Ok(());
    }
    let limit = task.one::<Tokens>()?.audit()?.limit;
    let reader = Reader::open(Artifact::open(model)?, None, runtime_options(task))?;
    let mut predicted = Vec::new();
    for chunk in Vec::from_iter(texts).chunks(TEXTS_AT_ONCE) {
        let (tokens, _) = tokenizer.encode_batch(chunk.to_vec(), limit)?;
        predicted.extend(reader.read(&tokens)?.0.iter().map(|probs| reader.classifier.task.answer(probs)));
    }
    for (index, example, forms) in changed {
        let answers = forms.map(|form| Answer { predicted: predicted[form].clone(), log_loss: 0.0 });
        let labels = example.labels().unwrap_or_default();
        removals[index].texts.push(PairedText { group: example.group, labels, answers });
    }
    Ok(())
}

impl Removal<'_> {
    fn row(&self, classes: usize, tested: usize) -> ShortcutRow {
        let [broken, fixed] =
            [0, 1].map(|side| self.texts.iter().filter(|text| text.is_right_only_in(side)).count());
        let change = paired_change(&self.texts, classes, Figure::Accuracy, RESAMPLES, Seed::new(SEED)).ok();
        let interval = change.as_ref().and_then(|change| change.interval.ok());
        let (low, high) = interval.filter(|_| broken + fixed >= FEWEST_CHANGES).unzip();
        let share = self.texts.len() as f64 / tested.max(1) as f64;
        ShortcutRow {
            scope: self.scope.into(),
            characters: Vec::from_iter(self.leaks.iter().map(|leak| leak.character.as_str())).join(" "),
            texts: self.texts.len(),
            broken,
            fixed,
            difference: (fixed as f64 - broken as f64) / tested.max(1) as f64,
            low: low.map(|low| low * share),
            high: high.map(|high| high * share),
            p_value: change.and_then(|change| change.p_value.ok()),
        }
    }
}
