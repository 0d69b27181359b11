//! The stage kinds. Each file holds one kind's settings, and reads, calls the maths, and writes.
//!
//! No stage imports another. What they hand each other is in `artifacts`, and their common code in `shared`.

mod answers;
mod bundle;
mod calibrate;
mod chat;
mod checkpoint;
mod compare;
mod contrastive;
mod corpus;
mod density;
mod distill;
mod drift;
mod dropout;
mod embed;
mod evaluate;
mod export;
mod extract;
mod finetune;
mod freeze;
mod import;
mod infer;
mod label_issues;
mod lexical;
mod near_duplicates;
mod ood;
mod own_tables;
mod probe;
mod race;
mod refit;
mod report;
mod score;
mod shared;
mod shortcuts;
mod split;
mod tokenize;

use crate::engine::Kind;

pub use corpus::{ColumnNames, CorpusStage};
pub use shared::contest::{USUAL_BATCH, usual_epochs};

pub static KINDS: &[Kind] = &[
    Kind::of::<corpus::CorpusStage>(),
    Kind::of::<split::Split>(),
    Kind::of::<checkpoint::CheckpointStage>(),
    Kind::of::<checkpoint::TokenizerStage>(),
    Kind::of::<tokenize::Tokenize>(),
    Kind::of::<freeze::Freeze>(),
    Kind::of::<ood::Ood>(),
    Kind::of::<embed::Embed>(),
    Kind::of::<probe::ProbeStage>(),
    Kind::of::<contrastive::Contrastive>(),
    Kind::of::<race::Race>(),
    Kind::of::<finetune::Finetune>(),
    Kind::of::<export::Export>(),
    Kind::of::<import::Import>(),
    Kind::of::<infer::Infer>(),
    Kind::of::<dropout::MonteCarlo>(),
    Kind::of::<extract::Extract>(),
    Kind::of::<own_tables::Tables>(),
    Kind::of::<own_tables::Unpack>(),
    Kind::of::<answers::Answers>(),
    Kind::of::<chat::Chat>(),
    Kind::of::<density::DensityStage>(),
    Kind::of::<score::Score>(),
    Kind::of::<calibrate::Calibrate>(),
    Kind::of::<evaluate::Evaluate>(),
    Kind::of::<compare::Compare>(),
    Kind::of::<label_issues::LabelIssuesStage>(),
    Kind::of::<near_duplicates::NearDuplicatesStage>(),
    Kind::of::<shortcuts::ShortcutsStage>(),
    Kind::of::<report::Report>(),
    Kind::of::<refit::Refit>(),
    Kind::of::<distill::Distill>(),
    Kind::of::<bundle::BundleStage>(),
    Kind::of::<drift::Drift>(),
    Kind::of::<lexical::Items>(),
    Kind::of::<lexical::Prompt>(),
    Kind::of::<lexical::Generate>(),
    Kind::of::<lexical::Parse>(),
    Kind::of::<lexical::Words>(),
    Kind::of::<lexical::ThesaurusStage>(),
    Kind::of::<checkpoint::MaskedModel>(),
    Kind::of::<lexical::Fill>(),
    Kind::of::<lexical::ImportSubstitutes>(),
    Kind::of::<lexical::Fuse>(),
    Kind::of::<lexical::Rerank>(),
    Kind::of::<lexical::Offer>(),
    Kind::of::<lexical::FitRanker>(),
    Kind::of::<lexical::FitHardness>(),
    Kind::of::<lexical::Tsar>(),
    Kind::of::<lexical::LexicalReport>(),
];
