//! SQL over the tables of runs. This is the only module that knows Polars.

mod load;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use polars::prelude::*;
use polars::sql::SQLContext;
use rayon::prelude::*;
use serde_json::Value;

use crate::support::error::{bad_input, require, suggest};
use crate::support::files;

pub struct Answer {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

/// Each table's files, with the id of the run that each belongs to.
type Tables = BTreeMap<String, Vec<(String, PathBuf)>>;

/// With `with_run`, each table gains a column `run` that holds the name of the run's folder.
pub fn answer(sql: &str, runs: &[PathBuf], with_run: bool) -> Result<Answer> {
    let tables = list_tables(runs)?;
    let lower = sql.to_lowercase();
    let is_named = |name: &str| lower.contains(&name.to_lowercase());
    let has_wildcard = lower.replace("(*)", "").contains('*');
    let mut context = SQLContext::new();
    for (name, files) in &tables {
        let table = if is_named(name) {
            read_table(files, with_run, |column| has_wildcard || is_named(column))?
        } else {
            DataFrame::empty().lazy()
        };
        context.register(name, table);
    }
    let found =
        context.execute(sql).and_then(LazyFrame::collect).map_err(|error| explain(&error, sql, &tables))?;
    let row = |row| found.columns().iter().map(|column| Ok(json(column.get(row)?))).collect();
    Ok(Answer {
        columns: found.get_column_names().iter().map(ToString::to_string).collect(),
        rows: (0..found.height()).map(row).collect::<Result<_>>()?,
    })
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn list_tables(runs: &[PathBuf]) -> Result<Tables> {
    let mut tables = Tables::new();
    for run in runs {
        for table in files::entries(&run.join("tables"))? {
            let mut paths = files::entries(&table)?;
            paths.retain(|path| path.extension().is_some_and(|extension| extension == "parquet"));
            require!(
                !paths.is_empty(),
                "{} has no Parquet file. Remove the folder, or run again",
                table.display()
            );
            tables.entry(name(&table)).or_default().extend(paths.into_iter().map(|path| (name(run), path)));
        }
    }
    Ok(tables)
}

fn read_table(
    files: &[(String, PathBuf)],
    with_run: bool,
    wanted: impl Fn(&str) -> bool + Sync,
) -> Result<LazyFrame> {
    let frames: Vec<DataFrame> =
        files.par_iter().map(|(_, path)| load::frame(path, &wanted)).collect::<Result<_>>()?;
    let part = |(frame, (run, _)): (DataFrame, &(String, PathBuf))| match with_run {
        // A corpus may bring a column of that name.
        true => {
            frame.lazy().rename(["run"], ["source_run"], false).with_column(lit(run.as_str()).alias("run"))
        }
        false => frame.lazy(),
    };
    let parts: Vec<LazyFrame> = frames.into_iter().zip(files).map(part).collect();
    // Runs differ in the columns that their axes and corpora add.
    Ok(concat_lf_diagonal(parts, UnionArgs { to_supertypes: true, ..UnionArgs::default() })?)
}

/// Polars's own cause, and then the tables, or the columns of those that the query names.
fn explain(error: &PolarsError, sql: &str, tables: &Tables) -> anyhow::Error {
    let message = error.to_string();
    let cause = message.lines().next().unwrap_or_default();
    let cause = cause.split("; valid columns").next().unwrap_or(cause);
    if let Some((_, rest)) = cause.split_once("relation '") {
        let unknown = rest.split('\'').next().unwrap_or(rest);
        return bad_input!("there is no table `{unknown}`; {}", suggest(unknown, tables.keys()));
    }
    let words: Vec<&str> = sql.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let columns =
        tables.iter().filter(|(name, _)| words.contains(&name.as_str())).filter_map(|(name, files)| {
            let names = load::column_names(&files.last()?.1).ok()?;
            Some(format!("\n`{name}` has the columns `{}`", names.join("`, `")))
        });
    bad_input!("the query cannot be run: {cause}{}", String::from_iter(columns))
}

fn json(value: AnyValue) -> Value {
    match value {
        AnyValue::Null => Value::Null,
        AnyValue::Boolean(flag) => flag.into(),
        AnyValue::Float32(number) => number.into(),
        AnyValue::List(items) | AnyValue::Array(items, _) => items.rechunk().iter().map(json).collect(),
        _ if value.dtype().is_integer() => value.extract::<i64>().into(),
        _ if value.dtype().is_numeric() => value.extract::<f64>().into(),
        _ => value.str_value().into(),
    }
}
