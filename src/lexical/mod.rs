//! Lexical simplification: given a sentence and a hard word, simpler substitutes, best first.
//!
//! A chat model proposes them through `prompt`, `chat` and `reply`, or a masked model through `cloze`.
//! A `lexicon` adds the synonyms of a `thesaurus`, inflected by `spanish`. `fusion` joins lists, `ranking` orders
//! them, `tsar` scores them, and `comparison` tests one system against another. `hardness` says which words need
//! substitutes, and `offers` which an editor may see.

pub mod artifacts;

pub mod cloze;
pub mod comparison;
pub mod forms;
mod frequency;
mod fusion;
pub mod hardness;
pub mod items;
pub mod lexicon;
pub mod offers;
mod opposites;
mod prompt;
mod published;
pub mod ranking;
pub mod reply;
pub mod resources;
pub mod spanish;
mod thesaurus;
pub mod tsar;
mod weights;

pub use frequency::Frequencies;
pub use fusion::Fusion;
pub use opposites::are_opposites;
pub use prompt::Template;
pub use published::published;
pub use thesaurus::Thesaurus;

pub use crate::support::language::Language;

/// TSAR-2022 reads no further than this.
pub const MOST_SUBSTITUTES: usize = 10;
