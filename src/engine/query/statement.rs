//! A whole query: `with`, set operations, `order by` and `limit`.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use polars::prelude::*;
use sqlparser::ast::{
    self, LimitClause, OrderByExpr, Query, SetExpr, SetOperator, SetQuantifier, TableAlias,
};

use super::catalog::Catalog;
use super::relation::{Relation, Slot, same_name};

/// A statement has a form that only Polars's own SQL knows.
#[derive(Debug)]
pub struct LeftToPolars;

impl fmt::Display for LeftToPolars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("this form of query is not supported")
    }
}

#[derive(Clone)]
pub struct Planner<'a> {
    catalog: &'a Catalog,
    /// The tables of the enclosing `with` clauses, innermost last.
    common_tables: Vec<(String, Relation)>,
}

impl<'a> Planner<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, common_tables: Vec::new() }
    }

    pub fn table(&self, name: &str) -> Result<Relation> {
        match self.common_tables.iter().rfind(|(known, _)| same_name(known, name)) {
            Some((_, rows)) => Ok(rows.clone()),
            None => Relation::of_table(self.catalog.table(name)?),
        }
    }

    pub fn query(&self, query: &Query) -> Result<Relation> {
        let Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        let has_more =
            fetch.is_some() || for_clause.is_some() || settings.is_some() || format_clause.is_some();
        if has_more
            || !locks.is_empty()
            || !pipe_operators.is_empty()
            || with.as_ref().is_some_and(|with| with.recursive)
        {
            bail!(LeftToPolars);
        }
        let mut planner = self.clone();
        for table in with.iter().flat_map(|with| &with.cte_tables) {
            let rows = aliased(planner.query(&table.query)?, Some(&table.alias), None);
            planner.common_tables.push((table.alias.name.value.clone(), rows));
        }
        let order = match order_by.as_ref().map(|order| &order.kind) {
            Some(ast::OrderByKind::Expressions(keys)) => &keys[..],
            Some(ast::OrderByKind::All(_)) => bail!(LeftToPolars),
            None => &[],
        };
        let mut rows = planner.body(body, order)?;
        if let Some(clause) = limit_clause {
            let LimitClause::LimitOffset { limit, offset, limit_by } = clause else { bail!(LeftToPolars) };
            ensure!(limit_by.is_empty(), LeftToPolars);
            let count = |number: &ast::Expr| number.to_string().parse::<IdxSize>().ok().context(LeftToPolars);
            let skipped = offset.as_ref().map_or(Ok(0), |offset| count(&offset.value))?;
            let most = limit.as_ref().map_or(Ok(IdxSize::MAX), count)?;
            rows.change(|frame| frame.slice(skipped.into(), most));
        }
        Ok(rows)
    }

    fn body(&self, body: &SetExpr, order: &[OrderByExpr]) -> Result<Relation> {
        let rows = match body {
            SetExpr::Select(select) => return self.select(select, order, self.from(select)?, None),
            SetExpr::Query(query) => self.query(query)?,
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                combine(self.body(left, &[])?, *op, *set_quantifier, self.body(right, &[])?)?
            }
            _ => bail!(LeftToPolars),
        };
        self.sorted(rows, order)
    }
}

/// The rows under an alias, or else under the table's own name.
pub fn aliased(rows: Relation, alias: Option<&TableAlias>, own_name: Option<&str>) -> Relation {
    let mut rows = rows.named(alias.map(|alias| alias.name.value.as_str()).or(own_name));
    for (field, column) in rows.fields.iter_mut().zip(alias.iter().flat_map(|alias| &alias.columns)) {
        field.name = column.name.value.clone();
    }
    rows
}

/// Nulls come last unless the key says otherwise, whichever way it runs.
pub fn sort(rows: &mut Relation, keys: &[(Slot, ast::OrderByOptions)]) {
    if keys.is_empty() {
        return;
    }
    let options = SortMultipleOptions::default()
        .with_order_descending_multi(keys.iter().map(|(_, options)| options.asc == Some(false)))
        .with_nulls_last_multi(keys.iter().map(|(_, options)| options.nulls_first != Some(true)))
        .with_maintain_order(true);
    let columns: Vec<Expr> = keys.iter().map(|(slot, _)| slot.col()).collect();
    rows.change(|frame| frame.sort_by_exprs(columns, options));
}

fn combine(
    left: Relation,
    operator: SetOperator,
    quantifier: SetQuantifier,
    right: Relation,
) -> Result<Relation> {
    let keeps_repeats = match (operator, quantifier) {
        (SetOperator::Union, SetQuantifier::All) => true,
        (_, SetQuantifier::None | SetQuantifier::Distinct) => false,
        _ => bail!(LeftToPolars),
    };
    ensure!(
        left.fields.len() == right.fields.len(),
        "the two sides of {operator} have different numbers of columns"
    );
    let mut rows = left.named(None);
    let columns: Vec<Expr> = rows.fields.iter().map(|field| field.slot.col()).collect();
    let aligned =
        right.fields.iter().zip(&rows.fields).map(|(own, first)| own.slot.col().alias(first.slot.name()));
    let right = right.frame.select(aligned.collect::<Vec<_>>());
    let matching = |how| JoinArgs { nulls_equal: true, ..JoinArgs::new(how) };
    rows.frame = match operator {
        SetOperator::Union => {
            concat([rows.frame, right], UnionArgs { to_supertypes: true, ..UnionArgs::default() })?
        }
        SetOperator::Intersect => rows.frame.join(right, &columns, &columns, matching(JoinType::Semi)),
        SetOperator::Except | SetOperator::Minus => {
            rows.frame.join(right, &columns, &columns, matching(JoinType::Anti))
        }
    };
    if !keeps_repeats {
        rows.change(|frame| frame.unique_stable(None, UniqueKeepStrategy::First));
    }
    Ok(rows)
}
