//! A prompt's template. An item's text is a value in it, and is never read as a template itself.

use std::path::Path;

use anyhow::Result;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use unicode_normalization::UnicodeNormalization;

use super::items::Item;
use super::{Language, MOST_SUBSTITUTES, tsar};
use crate::input::table::{Format, read_text};
use crate::support::error::{bad_input, require};

const NAME: &str = "prompt";

pub struct Template {
    environment: Environment<'static>,
    place: String,
}

impl Template {
    pub fn read(path: &Path, shots: usize) -> Result<Self> {
        let mut template = Self { environment: Environment::new(), place: path.display().to_string() };
        template.environment.set_undefined_behavior(UndefinedBehavior::Strict);
        template.environment.set_trim_blocks(true);
        // What an editor changes unasked must not make new requests of stored ones.
        let text: String = read_text(path, &Format::default())?.nfc().collect();
        let text = text.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
        let added = template.environment.add_template_owned(NAME, text);
        added.map_err(|error| template.fault(&error))?;
        // Without these, every request would be paid for and none would ask what was meant.
        let used = template.environment.get_template(NAME)?.undeclared_variables(false);
        let place = &template.place;
        require!(
            used.contains("word"),
            "{place} never names the hard word. Write `{{{{ word }}}}` where it goes"
        );
        require!(
            shots == 0 || used.contains("examples"),
            "`shots` is {shots}, but {place} never shows `examples`. Loop over them, or set `shots` to 0"
        );
        Ok(template)
    }

    pub fn render(&self, item: &Item, examples: &[Item], language: Language) -> Result<String> {
        let example = |Item { sentence, word, substitutes, .. }: &Item| {
            let best: Vec<&str> = tsar::votes(word, substitutes).into_keys().take(MOST_SUBSTITUTES).collect();
            context! { sentence, word, substitutes => best }
        };
        let [english, spanish] = language.names();
        let rendered = self.environment.get_template(NAME)?.render(context! {
            sentence => item.sentence,
            word => item.word,
            examples => examples.iter().map(example).collect::<Vec<Value>>(),
            language => context! { english, spanish },
        });
        rendered.map_err(|error| self.fault(&error))
    }

    fn fault(&self, error: &minijinja::Error) -> anyhow::Error {
        bad_input!(
            "{}: line {}: {} ({}). A template is Jinja, and can use `sentence`, `word`, `examples` and `language`",
            self.place,
            error.line().unwrap_or(1),
            error.kind(),
            error.detail().unwrap_or("check the names")
        )
    }
}
