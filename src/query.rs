//! SQL over the tables of runs. This is the only module that knows Polars.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use polars::prelude::*;
use polars::sql::SQLContext;
use serde_json::Value;

use crate::error::{bad_input, require, suggest};
use crate::files;

pub struct Answer {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

/// With `with_run`, each table gains a column `run` that holds the name of the run's folder.
pub fn answer(sql: &str, runs: &[PathBuf], with_run: bool) -> Result<Answer> {
    let mut parts: BTreeMap<String, Vec<LazyFrame>> = BTreeMap::new();
    for run in runs {
        for table in files::entries(&run.join("tables"))? {
            let mut frame = scan(&table)?;
            if with_run {
                // A corpus may bring a column of that name.
                frame = frame.rename(["run"], ["source_run"], false).with_column(lit(name(run)).alias("run"));
            }
            parts.entry(name(&table)).or_default().push(frame);
        }
    }
    let (mut context, mut tables) = (SQLContext::new(), BTreeMap::new());
    for (name, frames) in parts {
        // Runs differ in the columns that their axes and corpora add.
        let table = concat_lf_diagonal(frames, UnionArgs { to_supertypes: true, ..UnionArgs::default() })?;
        context.register(&name, table.clone());
        tables.insert(name, table);
    }
    let found =
        context.execute(sql).and_then(LazyFrame::collect).map_err(|error| explain(&error, sql, tables))?;
    let row = |row| found.columns().iter().map(|column| Ok(json(column.get(row)?))).collect();
    Ok(Answer {
        columns: found.get_column_names().iter().map(ToString::to_string).collect(),
        rows: (0..found.height()).map(row).collect::<Result<_>>()?,
    })
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// The files are listed here, since Polars would read `*` or `[` in a folder's name as a pattern.
fn scan(table: &Path) -> Result<LazyFrame> {
    let mut paths = files::entries(table)?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "parquet"));
    require!(!paths.is_empty(), "{} has no Parquet file. Remove the folder, or run again", table.display());
    let paths: Vec<PlRefPath> =
        paths.into_iter().map(PlRefPath::try_from_pathbuf).collect::<PolarsResult<_>>()?;
    let settings = ScanArgsParquet {
        glob: false,
        hive_options: polars::io::HiveOptions::new_disabled(),
        ..ScanArgsParquet::default()
    };
    Ok(LazyFrame::scan_parquet_files(paths.into(), settings)?)
}

/// Polars's own cause, and then the tables, or the columns of those that the query names.
fn explain(error: &PolarsError, sql: &str, tables: BTreeMap<String, LazyFrame>) -> anyhow::Error {
    let message = error.to_string();
    let cause = message.lines().next().unwrap_or_default();
    let cause = cause.split("; valid columns").next().unwrap_or(cause);
    if let Some((_, rest)) = cause.split_once("relation '") {
        let unknown = rest.split('\'').next().unwrap_or(rest);
        return bad_input!("there is no table `{unknown}`; {}", suggest(unknown, tables.keys()));
    }
    let words: Vec<&str> = sql.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let columns = tables.into_iter().filter(|(name, _)| words.contains(&name.as_str())).filter_map(
        |(name, mut table)| {
            let names: Vec<String> =
                table.collect_schema().ok()?.iter_names().map(ToString::to_string).collect();
            Some(format!("\n`{name}` has the columns `{}`", names.join("`, `")))
        },
    );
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
