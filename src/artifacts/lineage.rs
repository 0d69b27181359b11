//! What an artifact descends from. Two inputs of a task must agree on every ancestor that both have.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use anyhow::Result;
use blake3::Hash;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ancestor {
    Corpus,
    Split,
    Checkpoint,
    Tokenizer,
    /// A corpus's tokens, cut to one length.
    Tokenization,
    /// The members of one `finetune`, `import` or `tables` stage.
    Models,
    OutOfDomain,
    /// The layer, pooling and precision of latents.
    Extraction,
    Evaluation,
    /// The sentences of a lexical run.
    Items,
}

impl Ancestor {
    /// Its name in the plural, and what goes wrong when two are mixed.
    pub fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Corpus => ("corpora", "One id would stand for two texts"),
            Self::Split => ("splits", "A model would be tested on rows that it was trained on"),
            Self::Checkpoint => ("checkpoints", "Parts of two models would be mixed"),
            Self::Tokenizer => ("tokenizers", "A model would read token ids that it was not trained on"),
            Self::Tokenization => ("`tokenize` stages", "One text would have two lengths"),
            Self::Models => ("classifiers", "One model's figures would be reported as another's"),
            Self::OutOfDomain => ("out-of-domain corpora", "One id would stand for two texts"),
            Self::Extraction => {
                ("`extract` stages", "A density would score latents that it was not fitted to")
            }
            Self::Evaluation => ("`evaluate` stages", "The tests would not be of the figures shown"),
            Self::Items => ("sets of items", "One number would stand for two sentences"),
        }
    }
}

/// Hashes what an ancestor does, where two with different settings may do the same. It may be slow, and
/// gives `None` if it cannot tell.
pub type Fingerprint = Box<dyn Fn() -> Result<Option<Hash>>>;

/// The stage that an ancestor comes from.
pub struct Origin {
    pub stage: String,
    /// A hash of the settings and files that make it. Stages that have the same give the same ancestor.
    pub identity: Hash,
    pub fingerprint: Option<Fingerprint>,
}

#[derive(Clone, Default)]
pub struct Lineage(BTreeMap<Ancestor, Rc<Origin>>);

impl Lineage {
    pub fn get(&self, ancestor: Ancestor) -> Option<&Rc<Origin>> {
        self.0.get(&ancestor)
    }

    pub fn set(&mut self, ancestor: Ancestor, origin: Rc<Origin>) {
        self.0.insert(ancestor, origin);
    }

    pub fn remove(&mut self, ancestor: Ancestor) {
        self.0.remove(&ancestor);
    }

    /// The stage of each ancestor.
    pub fn stages(&self) -> BTreeMap<Ancestor, String> {
        self.0.iter().map(|(&ancestor, origin)| (ancestor, origin.stage.clone())).collect()
    }
}

/// The fingerprints that have been taken, by identity.
#[derive(Default)]
pub struct Fingerprints(HashMap<Hash, Option<Hash>>);

impl Fingerprints {
    pub fn agree(&mut self, a: &Origin, b: &Origin) -> Result<bool> {
        if a.identity == b.identity {
            return Ok(true);
        }
        let (Some(of_a), Some(of_b)) = (&a.fingerprint, &b.fingerprint) else { return Ok(false) };
        let first = self.take(a.identity, of_a)?;
        let second = self.take(b.identity, of_b)?;
        Ok(first.zip(second).is_none_or(|(first, second)| first == second))
    }

    fn take(&mut self, identity: Hash, fingerprint: &Fingerprint) -> Result<Option<Hash>> {
        if let Some(&known) = self.0.get(&identity) {
            return Ok(known);
        }
        let taken = fingerprint()?;
        self.0.insert(identity, taken);
        Ok(taken)
    }
}
