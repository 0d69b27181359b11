//! Window functions. The rows are sorted, and each function is arithmetic on their positions.

use anyhow::{Context, Result, bail, ensure};
use polars::prelude::*;
use sqlparser::ast::{
    self, NamedWindowDefinition, NamedWindowExpr, Select, SelectItem, WindowFrameBound, WindowFrameUnits,
    WindowSpec, WindowType,
};

use super::expression::{arguments, function_name, walk};
use super::group::{is_aggregate, plain_aggregate};
use super::relation::{Relation, Slot, same_name};
use super::statement::{LeftToPolars, Planner, sort};

/// Columns that place each row among the sorted rows, by positions from 0.
struct Positions {
    partition: Vec<Expr>,
    own: Expr,
    /// The first and last rows of its partition.
    first: Expr,
    last: Expr,
    /// The first and last rows that tie with it in the window's order.
    first_peer: Expr,
    last_peer: Expr,
}

/// Puts each named window's definition where it is used.
pub fn with_windows_written_out(select: &Select) -> Result<Select> {
    let mut written = select.clone();
    let outputs = written.projection.iter_mut().filter_map(|item| match item {
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
        _ => None,
    });
    for expression in outputs.chain(&mut written.qualify) {
        walk(expression, |part| {
            let ast::Expr::Function(ast::Function { over: Some(over), .. }) = part else { return Ok(()) };
            let WindowType::NamedWindow(name) = over else { return Ok(()) };
            let found = select.named_window.iter().find(|window| same_name(&window.0.value, &name.value));
            let Some(NamedWindowDefinition(_, NamedWindowExpr::WindowSpec(window))) = found else {
                bail!(LeftToPolars)
            };
            *over = WindowType::WindowSpec(window.clone());
            Ok(())
        })?;
    }
    Ok(written)
}

/// Computes a call with `over` as a column of `rows`.
pub fn add(planner: &Planner, rows: &mut Relation, call: &ast::Function) -> Result<Slot> {
    let mut function = call.clone();
    let Some(WindowType::WindowSpec(window @ WindowSpec { window_name: None, .. })) = function.over.take()
    else {
        bail!("write the window of `{}` out after `over`", call.name)
    };
    let mut partition = Vec::new();
    for key in &window.partition_by {
        partition.push(planner.add(rows, key)?);
    }
    if partition.is_empty() {
        partition.push(rows.add(lit(0)));
    }
    if is_aggregate(&function) && window.order_by.is_empty() && window.window_frame.is_none() {
        let values = plain_aggregate(planner, rows, function)?;
        return Ok(rows.add(values.over(partition.iter().map(Slot::col).collect::<Vec<_>>())?));
    }
    let is_distinct = matches!(&function.args, ast::FunctionArguments::List(list) if list.duplicate_treatment.is_some() || !list.clauses.is_empty());
    ensure!(
        !is_distinct && function.filter.is_none() && function.null_treatment.is_none(),
        "an ordered window function cannot have `distinct`, `filter` or `ignore nulls`"
    );
    let mut values = Vec::new();
    for argument in arguments(&mut function) {
        values.push(planner.add(rows, argument)?.col());
    }
    let positions = Positions::sort(planner, rows, &partition, &window)?;
    let name = function_name(&function);
    let result = match positions.ranking(&name, &values)? {
        Some(result) => result,
        None => positions.over_frame(rows, &name, &values, &window)?,
    };
    let slot = rows.add(result);
    // Positions hold only for these rows in this order, so no later step may move below this one.
    rows.frame = rows.frame.clone().collect()?.lazy();
    Ok(slot)
}

impl Positions {
    fn sort(planner: &Planner, rows: &mut Relation, partition: &[Slot], window: &WindowSpec) -> Result<Self> {
        let mut keys: Vec<_> =
            partition.iter().map(|slot| (slot.clone(), ast::OrderByOptions::default())).collect();
        for key in &window.order_by {
            keys.push((planner.add(rows, &key.expr)?, key.options));
        }
        sort(rows, &keys);
        let index = Slot::fresh();
        rows.change(|frame| frame.with_row_index(index.name(), None));
        let own = rows.add(index.col().cast(DataType::Int64)).col();
        let columns: Vec<Expr> = keys.iter().map(|(slot, _)| slot.col()).collect();
        let partition = columns[..partition.len()].to_vec();
        let (first, last) = ends_of_runs(rows, &own, &partition);
        let (first_peer, last_peer) = ends_of_runs(rows, &own, &columns);
        Ok(Self { partition, own, first, last, first_peer, last_peer })
    }

    /// The functions that take no frame. None for any other.
    fn ranking(&self, name: &str, values: &[Expr]) -> Result<Option<Expr>> {
        let place = |position: &Expr| position.clone() - self.first.clone() + lit(1);
        let size = || place(&self.last);
        let share = |part: Expr, whole: Expr| part.cast(DataType::Float64) / whole.cast(DataType::Float64);
        Ok(Some(match (name, values) {
            ("row_number", []) => place(&self.own),
            ("rank", []) => place(&self.first_peer),
            ("dense_rank", []) => {
                let starts_tie = self.own.clone().eq(self.first_peer.clone());
                starts_tie.cast(DataType::Int64).cum_sum(false).over(&self.partition)?
            }
            ("percent_rank", []) => {
                share(place(&self.first_peer) - lit(1), (size() - lit(1)).clip_min(lit(1)))
            }
            ("cume_dist", []) => share(place(&self.last_peer), size()),
            ("ntile", [buckets]) => {
                // The first `size % buckets` buckets hold one row more than the rest.
                let row = place(&self.own) - lit(1);
                let small = size().floor_div(buckets.clone());
                let larger = size() % buckets.clone();
                let in_larger = row.clone().floor_div(small.clone() + lit(1));
                let in_smaller = (row - larger.clone()).floor_div(small.clip_min(lit(1)));
                when(in_larger.clone().lt(larger)).then(in_larger).otherwise(in_smaller) + lit(1)
            }
            ("lag" | "lead", [value, rest @ ..]) if rest.len() <= 2 => {
                let step = rest.first().cloned().unwrap_or(lit(1));
                let other = if name == "lag" { self.own.clone() - step } else { self.own.clone() + step };
                let is_inside =
                    other.clone().gt_eq(self.first.clone()).and(other.clone().lt_eq(self.last.clone()));
                when(is_inside)
                    .then(self.at(value.clone(), other))
                    .otherwise(rest.get(1).cloned().unwrap_or(lit(NULL)))
            }
            _ => return Ok(None),
        }))
    }

    fn over_frame(
        &self,
        rows: &mut Relation,
        name: &str,
        values: &[Expr],
        window: &WindowSpec,
    ) -> Result<Expr> {
        let frame = window.window_frame.clone().unwrap_or_default();
        let start = self.bound(&frame.start_bound, frame.units, &self.first_peer)?;
        let end = self.bound(
            frame.end_bound.as_ref().unwrap_or(&WindowFrameBound::CurrentRow),
            frame.units,
            &self.last_peer,
        )?;
        let start = rows.add(start.clip_min(self.first.clone())).col();
        let end = rows.add(end.clip_max(self.last.clone())).col();
        let value = values.first().cloned().unwrap_or(self.own.clone());

        let total = |rows: &mut Relation, terms: Expr| {
            let running = rows.add(terms.fill_null(0).cum_sum(false).over(&self.partition)?).col();
            let before = self.at(running.clone(), start.clone() - lit(1));
            let before = when(start.clone().gt(self.first.clone())).then(before).otherwise(0);
            anyhow::Ok(self.at(running, end.clone()) - before)
        };
        let has_rows = start.clone().lt_eq(end.clone());
        let count = total(rows, value.clone().is_not_null().cast(DataType::Int64))?;
        let count = when(has_rows.clone()).then(count).otherwise(0);
        // Adding a wide zero makes a number of a truth value, and leaves room for the sum.
        let number = value.clone() + lit(0).cast(DataType::Int64);
        let from_start = frame.start_bound == WindowFrameBound::Preceding(None);
        let so_far = |running: Expr| {
            let filled = running.fill_null_with_strategy(FillNullStrategy::Forward(None));
            anyhow::Ok(self.at(filled.over(&self.partition)?, end.clone()))
        };
        let result = match (name, values.len()) {
            ("count", 0 | 1) => return Ok(count),
            ("sum", 1) => when(count.gt(0)).then(total(rows, number)?).otherwise(lit(NULL)),
            ("avg", 1) => {
                let mean =
                    total(rows, number)?.cast(DataType::Float64) / count.clone().cast(DataType::Float64);
                when(count.gt(0)).then(mean).otherwise(lit(NULL))
            }
            ("min", 1) if from_start => so_far(value.cum_min(false))?,
            ("max", 1) if from_start => so_far(value.cum_max(false))?,
            ("first_value", 1) => self.at(value, start),
            ("last_value", 1) => self.at(value, end),
            _ => bail!("`{name}` is not supported over an ordered window of this form; use DuckDB for it"),
        };
        Ok(when(has_rows).then(result).otherwise(lit(NULL)))
    }

    /// The position of one end of a frame. `peer` is that end of the rows that tie with the current one.
    fn bound(&self, bound: &WindowFrameBound, units: WindowFrameUnits, peer: &Expr) -> Result<Expr> {
        let count = |number: &ast::Expr| {
            let count = number.to_string().parse::<u32>().ok().filter(|_| units == WindowFrameUnits::Rows);
            count.map(|count| lit(i64::from(count))).context("a frame's distance must be a number of `rows`")
        };
        Ok(match bound {
            WindowFrameBound::Preceding(None) => self.first.clone(),
            WindowFrameBound::Following(None) => self.last.clone(),
            WindowFrameBound::CurrentRow if units == WindowFrameUnits::Rows => self.own.clone(),
            WindowFrameBound::CurrentRow => peer.clone(),
            WindowFrameBound::Preceding(Some(rows)) => self.own.clone() - count(rows)?,
            WindowFrameBound::Following(Some(rows)) => self.own.clone() + count(rows)?,
        })
    }

    /// The value in the row at a position, or in the partition's nearest row.
    fn at(&self, value: Expr, position: Expr) -> Expr {
        value.gather(position.clip(self.first.clone(), self.last.clone()), false)
    }
}

/// For each row, the first and last positions of the run of sorted rows that share its keys.
fn ends_of_runs(rows: &mut Relation, own: &Expr, keys: &[Expr]) -> (Expr, Expr) {
    let mut end = |step: i64, outermost: Expr, fill: FillNullStrategy| {
        let differs = keys.iter().map(|key| key.clone().neq_missing(key.clone().shift(lit(step))));
        let is_end = differs.fold(own.clone().eq(outermost), Expr::or);
        rows.add(when(is_end).then(own.clone()).otherwise(lit(NULL)).fill_null_with_strategy(fill)).col()
    };
    let first = end(1, own.clone().first(), FillNullStrategy::Forward(None));
    let last = end(-1, own.clone().last(), FillNullStrategy::Backward(None));
    (first, last)
}
