//! Plain text from a template, such as a pipeline or a model card. Nothing is escaped.

use anyhow::Result;
use minijinja::{Environment, Value};

pub fn render(template: &str, context: Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    Ok(environment.render_str(template, context)? + "\n")
}
