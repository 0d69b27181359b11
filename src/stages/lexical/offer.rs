//! The `offer` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::Artifact;
use crate::artifacts::tables::SubstituteRow;
use crate::engine::{Port, Setup, Stage, Task};
use crate::lexical::artifacts::{ItemSet, Ranked, Substitutes, check_system_name};
use crate::lexical::items::{Item, locate};
use crate::lexical::lexicon::{Lexicon, Listing};
use crate::lexical::spanish::Context;
use crate::lexical::{Frequencies, Language, Thesaurus};
use crate::stages::shared::ranking::{lexicon, one_system};
use crate::support::error::require;

/// Keeps the substitutes that an editor can be offered: the listed synonyms that agree with the sentence, are not
/// in it already, and are sure enough. Many items keep none.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Offer {
    /// The least confidence of a substitute from the thesaurus stage's `plain` list.
    least_plain: f64,
    /// That of one from the thesaurus itself, which must also be commoner than the hard word.
    least_listed: f64,
    /// The new system's name.
    name: String,
}

impl Default for Offer {
    fn default() -> Self {
        Self { least_plain: 0.25, least_listed: 0.6, name: "offered".into() }
    }
}

impl Stage for Offer {
    const KIND: &str = "offer";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Substitutes::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<ItemSet>(),
            Port::one::<Substitutes>(),
            Port::one::<Frequencies>(),
            Port::one::<Thesaurus>(),
        ]
    }

    fn prepare(&mut self, _: &mut Setup) -> Result<()> {
        for (key, least) in [("least_plain", self.least_plain), ("least_listed", self.least_listed)] {
            require!((0.0..=1.0).contains(&least), "`{key}` is {least}; it must be from 0 to 1");
        }
        check_system_name(&self.name)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let set = task.one::<ItemSet>()?;
        let lists = one_system(task, &set)?;
        require!(
            lists.iter().flatten().all(|row| row.confidence.is_some()),
            "the system gives no confidence; put a `rerank` or a `fuse` stage before it"
        );
        if set.language != Language::Es {
            task.note("Only Spanish has a thesaurus, so nothing is offered. `rerank` has the substitutes.");
        }
        let lexicon = lexicon(task, set.language)?;
        let offered = set.items.iter().zip(lists).map(|(item, rows)| self.kept(&lexicon, item, rows));
        Substitutes::write(task.dir, task.input::<ItemSet>()?, [(self.name.clone(), offered.collect())])
    }
}

impl Offer {
    fn kept(&self, lexicon: &Lexicon, item: &Item, rows: Vec<SubstituteRow>) -> Vec<Ranked> {
        let word = item.word.to_lowercase();
        let synonyms = lexicon.synonyms(&word, &Context::of(&item.sentence, &item.word));
        let zipf = |word: &str| lexicon.frequencies.zipf(word);
        let is_kept = |SubstituteRow { substitute, confidence, .. }: &SubstituteRow| {
            let is_enough = |listing: &Listing| match listing.is_plain {
                true => *confidence >= Some(self.least_plain),
                false => *confidence >= Some(self.least_listed) && zipf(substitute) > zipf(&word),
            };
            let is_sure =
                synonyms.get(substitute).into_iter().flatten().any(|own| own.agrees && is_enough(own));
            is_sure && locate(&item.sentence, substitute).is_none() && !lexicon.rules_out(&word, substitute)
        };
        rows.into_iter().filter(is_kept).map(|row| (row.substitute, row.score, row.confidence)).collect()
    }
}
