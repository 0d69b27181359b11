//! What the stages that propose, rank and offer substitutes read alike.

use anyhow::Result;

use super::runtime_options;
use crate::artifacts::MaskedCheckpoint;
use crate::artifacts::tables::SubstituteRow;
use crate::engine::Task;
use crate::lexical::artifacts::{ItemSet, Substitutes};
use crate::lexical::lexicon::Lexicon;
use crate::lexical::ranking::{Candidates, Feature, Sources};
use crate::lexical::{Frequencies, Language, Thesaurus};
use crate::model::checkpoint::Checkpoint;
use crate::support::error::require;

/// The thesaurus and the frequencies that the task reads. Either may be empty.
pub fn lexicon(task: &Task, language: Language) -> Result<Lexicon> {
    let thesaurus = task.optional::<Thesaurus>()?.filter(|_| language == Language::Es);
    Ok(Lexicon::new(thesaurus.unwrap_or_default(), task.optional::<Frequencies>()?.unwrap_or_default()))
}

/// The substitutes of the one system that the task reads.
pub fn one_system(task: &Task, set: &ItemSet) -> Result<Vec<Vec<SubstituteRow>>> {
    let systems = Substitutes::systems(&task.all()?, set.items.len())?;
    require!(
        systems.len() == 1,
        "it takes one system and reads {}; put a `fuse` stage before it",
        systems.len()
    );
    Ok(systems.into_values().flatten().collect())
}

pub fn candidates(task: &Task, set: &ItemSet, features: &[Feature]) -> Result<Vec<Candidates>> {
    let sources = Sources {
        language: set.language,
        lexicon: lexicon(task, set.language)?,
        embeddings: task.inputs::<Checkpoint>().next().map(|input| &*input.dir),
        masked: task.inputs::<MaskedCheckpoint>().next().map(|input| &*input.dir),
        options: runtime_options(task),
    };
    sources.candidates(&set.items, one_system(task, set)?, features)
}

/// Enough to tell one masked model from another of a different family or size.
pub fn model_shape(task: &Task) -> Result<String> {
    let config = Checkpoint::open(&task.input::<MaskedCheckpoint>()?.dir)?.config;
    Ok(format!("{} layers, {} wide, {} pieces", config.layers, config.width, config.vocabulary))
}

/// The same for the same sentences and words in any order.
pub fn items_hash(set: &ItemSet) -> String {
    let mut keys: Vec<String> =
        set.items.iter().map(|item| format!("{}\t{}\n", item.sentence, item.word)).collect();
    keys.sort();
    blake3::hash(keys.concat().as_bytes()).to_hex()[..16].into()
}
