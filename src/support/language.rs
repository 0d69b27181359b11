//! The languages of TSAR-2022.

use rust_stemmers::{Algorithm, Stemmer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    /// Spanish.
    #[default]
    Es,
    /// English.
    En,
    /// Portuguese.
    Pt,
}

impl Language {
    /// Its name in English and in Spanish.
    pub fn names(self) -> [&'static str; 2] {
        match self {
            Self::Es => ["Spanish", "español"],
            Self::En => ["English", "inglés"],
            Self::Pt => ["Portuguese", "portugués"],
        }
    }

    pub fn code(self) -> &'static str {
        match self {
            Self::Es => "es",
            Self::En => "en",
            Self::Pt => "pt",
        }
    }

    pub fn stemmer(self) -> Stemmer {
        Stemmer::create(match self {
            Self::Es => Algorithm::Spanish,
            Self::En => Algorithm::English,
            Self::Pt => Algorithm::Portuguese,
        })
    }

    /// Whether a word is written in this language's lower-case letters.
    pub fn spells(self, word: &str) -> bool {
        let accented = match self {
            Self::Es => "áéíóúüñ",
            Self::En => "",
            Self::Pt => "áàâãçéêíóôõú",
        };
        word.chars().all(|c| c.is_ascii_lowercase() || accented.contains(c))
    }
}
