//! SQL over the tables of runs. This is the only module that knows Polars.
//!
//! Polars translates each expression and does all the computing. Its own handling of whole statements
//! refuses everyday ones and answers some wrongly, such as running sums over ties, so `statement`, `select`,
//! `join`, `group`, `window` and `subquery` put the clauses together. Other statements go to Polars whole.

mod catalog;
mod expression;
mod group;
mod join;
mod load;
mod relation;
mod select;
mod statement;
mod subquery;
mod window;

use std::path::PathBuf;

use anyhow::Result;
use polars::prelude::{AnyValue, DataFrame};
use polars::sql::SQLContext;
use serde_json::Value;
use sqlparser::ast::Statement;
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::Parser;

use self::catalog::Catalog;
use self::statement::{LeftToPolars, Planner};
use crate::support::error::bad_input;

pub struct Answer {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

/// With `with_run`, each table gains a column `run` that holds the name of the run's folder.
pub fn answer(sql: &str, runs: &[PathBuf], with_run: bool) -> Result<Answer> {
    let catalog = Catalog::new(runs, with_run, sql)?;
    let found = execute(sql, &catalog).map_err(|error| {
        let message = format!("{error:#}");
        let cause = message.lines().next().unwrap_or_default();
        let cause = cause.split("; valid columns").next().unwrap_or(cause);
        bad_input!("the query cannot be run: {cause}{}", catalog.describe_named_tables())
    })?;
    let row = |row| found.columns().iter().map(|column| Ok(json(column.get(row)?))).collect();
    Ok(Answer {
        columns: found.get_column_names().iter().map(ToString::to_string).collect(),
        rows: (0..found.height()).map(row).collect::<Result<_>>()?,
    })
}

fn execute(sql: &str, catalog: &Catalog) -> Result<DataFrame> {
    if let [Statement::Query(query)] = &Parser::parse_sql(&GenericDialect, sql)?[..] {
        match Planner::new(catalog).query(query) {
            Err(error) if error.is::<LeftToPolars>() => {}
            planned => return planned?.collect_named(),
        }
    }
    let mut context = SQLContext::new();
    catalog.register_all(&mut context)?;
    Ok(context.execute(sql)?.collect()?)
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
