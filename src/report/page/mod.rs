//! The frame that every page shares: its style, its script, and how it shows tables, figures and answers.

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use minijinja::value::ViaDeserialize;
use minijinja::{Environment, Value};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::grid::Grid;
use super::terms;

const SCRIPT: &str = include_str!("page.js");

/// A question on a page's first screen, answered in a few words and then in a sentence or two.
#[derive(Serialize)]
pub struct Answer {
    pub question: &'static str,
    pub short: String,
    pub detail: String,
    /// Where the evidence is.
    pub link: &'static str,
    pub is_bad: bool,
}

impl Answer {
    pub fn new(
        question: &'static str,
        link: &'static str,
        short: impl ToString,
        detail: impl ToString,
    ) -> Self {
        Self { question, short: short.to_string(), detail: detail.to_string(), link, is_bad: false }
    }
}

/// Fills in a template, which may extend `page.html` and import `parts.html`.
pub fn page(template: &str, context: Value) -> Result<String> {
    page_with_script(template, SCRIPT, context)
}

/// As `page`, with another script in place of the reports' own.
pub fn page_with_script(template: &str, script: &str, context: Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.add_global("version", env!("CARGO_PKG_VERSION"));
    environment.add_global("style_sheet", Value::from_safe_string(include_str!("page.css").into()));
    environment.add_global("script", Value::from_safe_string(script.into()));
    // The page's policy lets this one script run, and no other.
    environment
        .add_global("script_hash", Value::from_safe_string(BASE64_STANDARD.encode(Sha256::digest(script))));
    environment.add_function("terms", |columns: ViaDeserialize<Vec<Vec<String>>>| {
        Value::from_serialize(terms::of(columns.iter().flatten()))
    });
    environment.add_template("page.html", include_str!("page.html"))?;
    environment.add_template("parts.html", include_str!("parts.html"))?;
    // The `.html` in the name turns escaping on.
    Ok(environment.render_named_str("main.html", template, context)?)
}

/// Each table in three forms, by its path in the run.
pub fn table_files<'a>(grids: impl Iterator<Item = &'a Grid>) -> Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for grid in grids {
        let forms = [("csv", grid.csv()?), ("md", grid.markdown()), ("tex", grid.latex())];
        files.extend(
            forms.map(|(extension, text)| (format!("report/tables/{}.{extension}", grid.name), text)),
        );
    }
    Ok(files)
}
