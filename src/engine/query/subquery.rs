//! Subqueries inside expressions. Each becomes a column of the outer rows.

use anyhow::{Result, bail, ensure};
use polars::prelude::*;
use sqlparser::ast::{self, Query, SetExpr};

use super::expression::{column_name, walk_query};
use super::relation::{Field, Relation, Slot};
use super::statement::{LeftToPolars, Planner};

/// A subquery's rows, for every combination of the outer columns that it reads.
struct Answered {
    frame: LazyFrame,
    /// Its own columns.
    values: Vec<Slot>,
    /// The outer columns, in the outer rows and in `frame`. A subquery that stands alone has none.
    outer_keys: Vec<Expr>,
    keys: Vec<Expr>,
}

impl Answered {
    fn value(&self) -> Result<Expr> {
        ensure!(self.values.len() == 1, "a subquery that stands for a value must select one column");
        Ok(self.values[0].col())
    }

    /// Gives each outer row a summary of the subquery's rows for it, or null if there are none.
    fn attach(&self, rows: &mut Relation, summary: Expr) -> Result<Expr> {
        if self.keys.is_empty() {
            let found = self.frame.clone().select([summary]).collect()?;
            let column = &found.columns()[0];
            return Ok(lit(Scalar::new(column.dtype().clone(), column.get(0)?.into_static())));
        }
        let slot = Slot::fresh();
        let summaries = self.frame.clone().group_by(&self.keys).agg([summary.alias(slot.name())]);
        let matching = JoinArgs { nulls_equal: true, ..JoinArgs::new(JoinType::Left) };
        rows.change(|frame| frame.join(summaries, &self.outer_keys, &self.keys, matching));
        Ok(slot.col())
    }
}

impl Planner<'_> {
    pub fn add_scalar(&self, rows: &mut Relation, query: &Query) -> Result<Slot> {
        let answered = self.subquery(rows, query)?;
        let counts = if answered.keys.is_empty() {
            answered.frame.clone().select([len()])
        } else {
            answered.frame.clone().group_by(&answered.keys).agg([len()])
        };
        let repeats = counts.filter(col("len").gt(1)).collect()?;
        ensure!(
            repeats.height() == 0,
            "a subquery that stands for a value gave several rows; use `in`, or an aggregate"
        );
        let value = answered.attach(rows, answered.value()?.first())?;
        Ok(rows.add(value))
    }

    pub fn add_exists(&self, rows: &mut Relation, query: &Query, negated: bool) -> Result<Slot> {
        let exists = self.subquery(rows, query)?.attach(rows, len().gt(0))?;
        Ok(rows.add(exists.fill_null(false).neq(negated)))
    }

    pub fn add_in(
        &self,
        rows: &mut Relation,
        sought: &ast::Expr,
        query: &Query,
        negated: bool,
    ) -> Result<Slot> {
        let sought = self.add(rows, sought)?.col();
        let answered = self.subquery(rows, query)?;
        if !answered.keys.is_empty() {
            bail!(LeftToPolars);
        }
        let found = answered.frame.clone().select([answered.value()?.unique()]).collect()?;
        let set = found.columns()[0].as_materialized_series().clone();
        // A null in the set might be the value, so a miss is then unknown.
        let miss = if set.has_nulls() { lit(NULL).cast(DataType::Boolean) } else { lit(false) };
        let is_in =
            if set.is_empty() { lit(false) } else { sought.is_in(lit(set).implode(false), false).or(miss) };
        Ok(rows.add(is_in.neq(negated)))
    }

    /// A subquery that reads outer columns is run once, joined to their distinct combinations.
    fn subquery(&self, rows: &Relation, query: &Query) -> Result<Answered> {
        let mut read = Vec::new();
        let result = match &*query.body {
            SetExpr::Select(select) if query.with.is_none() => {
                let inner = self.from(select)?;
                read = outer_fields(query, &inner, rows)?;
                if read.is_empty() {
                    self.query(query)?
                } else {
                    ensure!(
                        query.limit_clause.is_none() && query.fetch.is_none() && !has_window(query)?,
                        "a subquery that reads the outer query's columns cannot have `limit` or `over`; use a join"
                    );
                    let outer = combinations(rows, &read, &inner);
                    let joined = self.join_by_where(inner, outer.clone(), select)?;
                    self.select(select, &[], joined, Some(&outer))?
                }
            }
            _ => self.query(query)?,
        };
        let mut values: Vec<Slot> = result.fields.into_iter().map(|field| field.slot).collect();
        let keys = values.split_off(values.len() - read.len()).iter().map(Slot::col).collect();
        let outer_keys = read.iter().map(|field| field.slot.col()).collect();
        Ok(Answered { frame: result.frame.collect()?.lazy(), values, outer_keys, keys })
    }
}

/// The outer query's fields that a subquery names, and its own tables lack.
fn outer_fields(query: &Query, inner: &Relation, outer: &Relation) -> Result<Vec<Field>> {
    let mut found: Vec<Field> = Vec::new();
    walk_query(query, |part| {
        if let Some(name) = column_name(part)
            && matches!(inner.find(name), Ok(None))
            && let Ok(Some(field)) = outer.find(name)
            && found.iter().all(|known| known.slot != field.slot)
        {
            found.push(field.clone());
        }
        Ok(())
    })?;
    Ok(found)
}

fn has_window(query: &Query) -> Result<bool> {
    let mut found = false;
    walk_query(query, |part| {
        found |= matches!(part, ast::Expr::Function(function) if function.over.is_some());
        Ok(())
    })?;
    Ok(found)
}

/// The distinct combinations of some outer fields, in slots of their own.
fn combinations(outer: &Relation, fields: &[Field], inner: &Relation) -> Relation {
    let copy = |field: &Field| {
        // A bare name means the subquery's own column, if it has one.
        let is_merged = !matches!(inner.find(&[field.name.as_str().into()]), Ok(None));
        Field { slot: Slot::fresh(), is_merged, ..field.clone() }
    };
    let copies: Vec<Field> = fields.iter().map(copy).collect();
    let columns = fields.iter().zip(&copies).map(|(field, copy)| field.slot.col().alias(copy.slot.name()));
    let frame = outer.frame.clone().select(columns.collect::<Vec<_>>()).unique(None, UniqueKeepStrategy::Any);
    Relation { frame, fields: copies }
}
