//! `group by` and aggregates.

use anyhow::{Result, bail};
use polars::prelude::*;
use sqlparser::ast;

use super::expression::{Alias, arguments, find_alias, function_name, translate, walk};
use super::relation::{Field, Relation, Slot};
use super::statement::Planner;

/// The aggregates that Polars has.
const AGGREGATES: &str = "array_agg avg corr count covar covar_pop covar_samp first group_concat last listagg max \
    median min quantile_cont quantile_disc stddev stddev_samp stdev stdev_samp string_agg sum total var var_samp variance";

pub fn is_aggregate(function: &ast::Function) -> bool {
    let name = function_name(function);
    AGGREGATES.split(' ').any(|known| known == name)
}

pub fn has_aggregate(expression: &ast::Expr) -> Result<bool> {
    let mut found = false;
    walk(&mut expression.clone(), |part| {
        found |= matches!(part, ast::Expr::Function(function) if function.over.is_none() && is_aggregate(function));
        Ok(())
    })?;
    Ok(found)
}

/// Gathers what a `select` needs of each group, as its expressions are rewritten to read the groups.
pub struct Grouping<'a> {
    planner: &'a Planner<'a>,
    rows: Relation,
    keys: Vec<(ast::Expr, Slot)>,
    aggregates: Vec<(ast::Function, Expr, Slot)>,
}

impl<'a> Grouping<'a> {
    pub fn new(planner: &'a Planner, mut rows: Relation, expressions: Vec<ast::Expr>) -> Result<Self> {
        let mut keys: Vec<(ast::Expr, Slot)> = Vec::new();
        for mut key in expressions {
            while let ast::Expr::Nested(inner) = key {
                key = *inner;
            }
            if keys.iter().all(|(known, _)| *known != key) {
                let slot = planner.add(&mut rows, &key)?;
                keys.push((key, slot));
            }
        }
        Ok(Self { planner, rows, keys, aggregates: Vec::new() })
    }

    /// Puts slots of the groups in place of the keys and aggregates in a bound expression.
    pub fn rewrite(&mut self, expression: &mut ast::Expr, aliases: &[Alias]) -> Result<()> {
        walk(expression, |part| {
            if let Some((_, slot)) =
                self.keys.iter().find(|(key, slot)| key == part || Slot::of(part).as_ref() == Some(slot))
            {
                *part = slot.sql();
            } else if let ast::Expr::Function(function) = part
                && function.over.is_none()
                && is_aggregate(function)
            {
                *part = self.aggregate(function)?.sql();
            } else if let Some(field) = Slot::of(part).and_then(|slot| self.rows.field_in(&slot)) {
                // In `having score > 1`, the alias of `avg(score) as score` is meant.
                let Some(mut aliased) = find_alias(aliases, &field.name) else {
                    bail!("`{}` must be in `group by`, or inside an aggregate: {AGGREGATES}", field.name)
                };
                self.rewrite(&mut aliased, &[])?;
                *part = ast::Expr::Nested(aliased.into());
            }
            Ok(())
        })
    }

    fn aggregate(&mut self, function: &ast::Function) -> Result<Slot> {
        if let Some((.., slot)) = self.aggregates.iter().find(|(known, ..)| known == function) {
            return Ok(slot.clone());
        }
        let values = plain_aggregate(self.planner, &mut self.rows, function.clone())?;
        let slot = Slot::fresh();
        self.aggregates.push((function.clone(), values, slot.clone()));
        Ok(slot)
    }

    /// One row a group. `every_group` lists keys that must have a row even if no row has them.
    pub fn finish(self, every_group: Option<LazyFrame>) -> Relation {
        let Self { rows, keys, aggregates, .. } = self;
        let columns: Vec<Expr> = keys.iter().map(|(_, slot)| slot.col()).collect();
        let named = aggregates.iter().map(|(_, values, slot)| values.clone().alias(slot.name()));
        // The count gives the result its rows when there is no other aggregate.
        let values: Vec<Expr> = named.chain([len().alias(Slot::fresh().name())]).collect();
        let mut frame = if keys.is_empty() {
            rows.frame.select(values)
        } else {
            rows.frame.group_by_stable(&columns).agg(values)
        };
        if let Some(groups) = every_group {
            let counts = aggregates.iter().filter(|(function, ..)| function_name(function) == "count");
            let zeros: Vec<Expr> = counts.map(|(.., slot)| slot.col().fill_null(0)).collect();
            let matching = JoinArgs { nulls_equal: true, ..JoinArgs::new(JoinType::Left) };
            frame = groups.join(frame, &columns, &columns, matching).with_columns(zeros);
        }
        let is_key = |field: &Field| keys.iter().any(|(_, slot)| *slot == field.slot);
        Relation { frame, fields: rows.fields.into_iter().filter(is_key).collect() }
    }
}

/// Translates a call of an aggregate, once its first argument and its filter are columns of `rows`.
pub fn plain_aggregate(planner: &Planner, rows: &mut Relation, mut function: ast::Function) -> Result<Expr> {
    // Polars would take `sum(1)` as the sum of one value.
    if let Some(first) = arguments(&mut function).into_iter().next() {
        *first = planner.add(rows, first)?.sql();
    }
    if let Some(filter) = &mut function.filter {
        **filter = planner.add(rows, filter)?.sql();
    }
    translate(rows, &ast::Expr::Function(function))
}
