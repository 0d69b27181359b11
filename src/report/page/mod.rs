//! The frame that every page shares: its style, its script, and how it shows tables, figures and answers.

use std::path::Path;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use minijinja::value::ViaDeserialize;
use minijinja::{Environment, HtmlEscape, Value};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::grid::Grid;
use super::terms;
use crate::support::files;

const SCRIPT: &str = include_str!("page.js");

/// A question on a page's first screen, answered in a few words and then in a sentence or two.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub question: String,
    pub short: String,
    pub detail: String,
    /// Where the evidence is.
    pub link: String,
    pub is_bad: bool,
}

impl Answer {
    pub fn new(question: &str, link: &str, short: impl ToString, detail: impl ToString) -> Self {
        let (short, detail) = (short.to_string(), detail.to_string());
        Self { question: question.into(), short, detail, link: link.into(), is_bad: false }
    }
}

/// What a report opens with. It is kept beside the report, so that the morning's page can repeat it.
#[derive(Default, Serialize, Deserialize)]
pub struct FirstScreen {
    pub alarms: Vec<String>,
    pub answers: Vec<Answer>,
}

impl FirstScreen {
    const FILE: &str = "report/answers.json";

    /// Its path in the run, and its content.
    pub fn into_file(self) -> Result<(String, String)> {
        Ok((Self::FILE.into(), serde_json::to_string_pretty(&self)?))
    }

    /// Empty if the run has no report that can be read.
    pub fn of_run(run: &Path) -> Self {
        files::read_json(&run.join(Self::FILE)).unwrap_or_default()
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
    // Escaping a slash is harmless, but makes a link hard to read in the source.
    environment.add_filter("path", |path: &str| {
        Value::from_safe_string(HtmlEscape(path).to_string().replace("&#x2f;", "/"))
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
