//! From an SQL expression to one of Polars: its names are bound to slots, and then it is translated.

use std::ops::ControlFlow;

use anyhow::{Result, bail};
use polars::prelude::*;
use polars::sql::sql_expr;
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, VisitMut, VisitorMut};

use super::relation::{Relation, Slot, same_name};
use super::statement::{LeftToPolars, Planner};
use super::window;

/// A name that `as` gives, and its bound expression.
pub type Alias = (String, ast::Expr);

/// Shows `visit` each part of an expression, outermost first, and lets it replace the part.
/// The inside of a subquery is another query's, and is left out.
pub fn walk(expression: &mut ast::Expr, mut visit: impl FnMut(&mut ast::Expr) -> Result<()>) -> Result<()> {
    Walker { visit: &mut visit, subqueries: 0, enters_subqueries: false }.run(expression)
}

/// The same, for every expression anywhere in a query.
pub fn walk_query(query: &ast::Query, mut visit: impl FnMut(&mut ast::Expr) -> Result<()>) -> Result<()> {
    let mut whole = ast::Expr::Subquery(query.clone().into());
    Walker { visit: &mut visit, subqueries: 0, enters_subqueries: true }.run(&mut whole)
}

/// It is not generic, because each type of visitor compiles a walk over all of SQL's grammar.
struct Walker<'a> {
    visit: &'a mut dyn FnMut(&mut ast::Expr) -> Result<()>,
    /// How many it is inside.
    subqueries: usize,
    enters_subqueries: bool,
}

impl Walker<'_> {
    fn run(mut self, expression: &mut ast::Expr) -> Result<()> {
        expression.visit(&mut self).break_value().map_or(Ok(()), Err)
    }
}

impl VisitorMut for Walker<'_> {
    type Break = anyhow::Error;

    fn pre_visit_query(&mut self, _: &mut ast::Query) -> ControlFlow<Self::Break> {
        self.subqueries += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut ast::Query) -> ControlFlow<Self::Break> {
        self.subqueries -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, part: &mut ast::Expr) -> ControlFlow<Self::Break> {
        let is_shown = self.enters_subqueries || self.subqueries == 0;
        let visited = if is_shown { (self.visit)(part) } else { Ok(()) };
        visited.map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }
}

/// The slots that a bound expression reads.
pub fn slots(expression: &ast::Expr) -> Result<Vec<Slot>> {
    let mut found = Vec::new();
    walk(&mut expression.clone(), |part| {
        found.extend(Slot::of(part));
        Ok(())
    })?;
    Ok(found)
}

/// `column` or `table.column`, if that is all that the expression is.
pub fn column_name(expression: &ast::Expr) -> Option<&[Ident]> {
    match expression {
        ast::Expr::Identifier(name) => Some(std::slice::from_ref(name)),
        ast::Expr::CompoundIdentifier(parts) if parts.len() > 1 => Some(parts),
        _ => None,
    }
}

pub fn find_alias(aliases: &[Alias], name: &str) -> Option<ast::Expr> {
    aliases.iter().find(|(alias, _)| same_name(alias, name)).map(|(_, expression)| expression.clone())
}

pub fn function_name(function: &ast::Function) -> String {
    function.name.to_string().to_lowercase()
}

/// A function's arguments. `*` is none.
pub fn arguments(function: &mut ast::Function) -> Vec<&mut ast::Expr> {
    let FunctionArguments::List(list) = &mut function.args else { return Vec::new() };
    let expression = |argument| match argument {
        &mut FunctionArg::Unnamed(FunctionArgExpr::Expr(ref mut expression)) => Some(expression),
        _ => None,
    };
    list.args.iter_mut().filter_map(expression).collect()
}

/// Puts a slot in place of each column's name. A name that no column has may be an alias.
pub fn bind(expression: &ast::Expr, rows: &Relation, aliases: &[Alias]) -> Result<ast::Expr> {
    let mut bound = expression.clone();
    walk(&mut bound, |part| {
        if let ast::Expr::Function(function) = part {
            let name = function_name(function);
            // These change the number of rows or of columns.
            if ["unnest", "columns"].contains(&name.as_str()) {
                bail!(LeftToPolars);
            }
            function.name = vec![Ident::new(name)].into();
        }
        let Some(name) = column_name(part) else { return Ok(()) };
        let alias = if let [alias] = name { find_alias(aliases, &alias.value) } else { None };
        *part = match (rows.find(name)?, alias) {
            (Some(field), _) => field.slot.sql(),
            (None, Some(aliased)) => ast::Expr::Nested(aliased.into()),
            (None, None) => bail!("there is no column `{part}`"),
        };
        Ok(())
    })?;
    Ok(bound)
}

impl Planner<'_> {
    /// Translates a bound expression. Its subqueries and window functions become columns of `rows` first.
    pub fn compute(&self, rows: &mut Relation, expression: &ast::Expr) -> Result<Expr> {
        let mut plain = expression.clone();
        walk(&mut plain, |part| {
            let slot = match part {
                ast::Expr::Function(function) if function.over.is_some() => {
                    window::add(self, rows, function)?
                }
                ast::Expr::Subquery(query) => self.add_scalar(rows, query)?,
                ast::Expr::Exists { subquery, negated } => self.add_exists(rows, subquery, *negated)?,
                ast::Expr::InSubquery { expr, subquery, negated } => {
                    self.add_in(rows, expr, subquery, *negated)?
                }
                ast::Expr::AnyOp { .. } | ast::Expr::AllOp { .. } => bail!(LeftToPolars),
                // Polars leaves these null for a null.
                ast::Expr::IsTrue(inner) => self.add_test(rows, inner, |value| value.eq_missing(true))?,
                ast::Expr::IsFalse(inner) => self.add_test(rows, inner, |value| value.eq_missing(false))?,
                ast::Expr::IsNotTrue(inner) => self.add_test(rows, inner, |value| value.neq_missing(true))?,
                ast::Expr::IsNotFalse(inner) => {
                    self.add_test(rows, inner, |value| value.neq_missing(false))?
                }
                _ => return Ok(()),
            };
            *part = slot.sql();
            Ok(())
        })?;
        translate(rows, &plain)
    }

    /// Computes a bound expression as a column of `rows`.
    pub fn add(&self, rows: &mut Relation, expression: &ast::Expr) -> Result<Slot> {
        if let Some(slot) = Slot::of(expression) {
            return Ok(slot);
        }
        let values = self.compute(rows, expression)?;
        Ok(rows.add(values))
    }

    pub fn filter(&self, rows: &mut Relation, condition: &ast::Expr) -> Result<()> {
        let holds = self.compute(rows, condition)?;
        rows.change(|frame| frame.filter(holds));
        Ok(())
    }

    fn add_test(&self, rows: &mut Relation, operand: &ast::Expr, test: fn(Expr) -> Expr) -> Result<Slot> {
        let values = self.compute(rows, operand)?;
        Ok(rows.add(test(values)))
    }
}

/// Polars's translation, with DuckDB's arithmetic where the two differ.
pub fn translate(rows: &mut Relation, expression: &ast::Expr) -> Result<Expr> {
    let schema = rows.frame.collect_schema()?;
    let type_of = |part: &Expr| part.to_field(&schema).map_or(DataType::Null, |field| field.dtype);
    Ok(sql_expr(expression.to_string())?.map_expr(|part| match part {
        Expr::Function { input, function: FunctionExpr::Round { decimals, .. } } => Expr::Function {
            input,
            function: FunctionExpr::Round { decimals, mode: RoundMode::HalfAwayFromZero },
        },
        Expr::Cast { expr, dtype, options }
            if dtype.as_literal().is_some_and(DataType::is_integer) && type_of(&expr).is_float() =>
        {
            Expr::Cast { expr: Expr::clone(&expr).round(0, RoundMode::HalfToEven).into(), dtype, options }
        }
        // Counts and lengths have no sign, and would wrap round in a subtraction.
        Expr::Len | Expr::Agg(_) | Expr::Function { .. } if type_of(&part) == DataType::UInt32 => {
            part.cast(DataType::Int64)
        }
        other => other,
    }))
}
