//! The `prompt` stage.

use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{self, ExchangeRow};
use crate::artifacts::{Artifact, Preview};
use crate::engine::{Port, Setup, Stage, Task};
use crate::lexical::Template;
use crate::lexical::artifacts::{ItemSet, Prompts, check_system_name};
use crate::support::error::require;

/// Fills a template in for each item. Each task is a system, named like `context-en-1shot-t0.3`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prompt {
    /// A Jinja template, which can use `sentence`, `word`, `examples` and `language`.
    template: PathBuf,
    /// How many of the `items` stage's examples to show.
    #[serde(default)]
    shots: usize,
    /// The sampling temperature, from 0 to 2.
    #[serde(default = "usual_temperature")]
    temperature: f64,
    /// The start of the system's name; the template's own unless given.
    name: Option<String>,
}

fn usual_temperature() -> f64 {
    0.3
}

impl Prompt {
    fn rows(&self, ItemSet { language, items, examples }: &ItemSet) -> Result<Vec<ExchangeRow>> {
        let Self { shots, temperature, .. } = *self;
        require!(
            shots <= examples.len(),
            "`shots` is {shots}, and there are {} examples with gold. Set `examples` and `example_count` in the `items` stage",
            examples.len()
        );
        let template = Template::read(&self.template, shots)?;
        let system = format!("{}-{shots}shot-t{temperature}", self.name.as_deref().unwrap_or_default());
        let row = |(number, item)| {
            let prompt = template.render(item, &examples[..shots], *language)?;
            Ok(ExchangeRow {
                item: number,
                system: system.clone(),
                draw: None,
                prompt,
                temperature,
                request: None,
                response: None,
            })
        };
        items.iter().enumerate().map(row).collect()
    }
}

impl Stage for Prompt {
    const KIND: &str = "prompt";
    const VERSION: u32 = 2;
    const PROVIDES: &[&str] = &[Prompts::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<ItemSet>()]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!(
            (0.0..=2.0).contains(&self.temperature),
            "`temperature` is {}; it must be from 0 to 2",
            self.temperature
        );
        let stem = self.template.file_stem().unwrap_or_default().to_string_lossy();
        check_system_name(self.name.get_or_insert(stem.replace(' ', "-")))?;
        setup.file("template", &mut self.template)?;
        if let [Preview::Items(set)] = setup.previews[..] {
            setup.preview = Some(Preview::Prompts(self.rows(set)?));
        }
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        tables::write(task.dir, self.rows(&task.one::<ItemSet>()?)?)
    }
}
