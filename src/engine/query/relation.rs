//! Rows, and the names that a query knows their columns by.
//!
//! In the frame every column has a name of its own, such as `#12`, so that no two can be confused.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use polars::prelude::*;
use sqlparser::ast::{self, Ident};

/// A column's name in a frame.
#[derive(Clone, PartialEq)]
pub struct Slot(String);

impl Slot {
    pub fn fresh() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self(format!("#{}", NEXT.fetch_add(1, Ordering::Relaxed)))
    }

    /// The slot that an expression stands for, if it is nothing more. No SQL text parses to this form.
    pub fn of(expression: &ast::Expr) -> Option<Self> {
        match expression {
            ast::Expr::CompoundIdentifier(parts) if parts.len() == 1 => Some(Self(parts[0].value.clone())),
            _ => None,
        }
    }

    pub fn name(&self) -> &str {
        &self.0
    }

    pub fn sql(&self) -> ast::Expr {
        ast::Expr::CompoundIdentifier(vec![Ident::with_quote('"', &self.0)])
    }

    pub fn col(&self) -> Expr {
        col(self.name())
    }
}

#[derive(Clone)]
pub struct Field {
    pub table: Option<String>,
    pub name: String,
    pub slot: Slot,
    /// A join's `using` has merged it with another, so it is found only with its table's name.
    pub is_merged: bool,
}

impl Field {
    pub fn new(name: String, slot: Slot) -> Self {
        Self { table: None, name, slot, is_merged: false }
    }
}

#[derive(Clone)]
pub struct Relation {
    pub frame: LazyFrame,
    pub fields: Vec<Field>,
}

pub fn same_name(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

impl Relation {
    pub fn of_table(mut frame: LazyFrame) -> Result<Self> {
        let schema = frame.collect_schema()?;
        let fields: Vec<Field> =
            schema.iter_names().map(|name| Field::new(name.to_string(), Slot::fresh())).collect();
        let slots = fields.iter().map(|field| field.slot.name());
        Ok(Self { frame: frame.rename(schema.iter_names(), slots, true), fields })
    }

    /// What a `select` without `from` reads.
    pub fn one_row() -> Result<Self> {
        Ok(Self { frame: df!(Slot::fresh().name() => [0])?.lazy(), fields: Vec::new() })
    }

    /// The same rows as a table of this name, in new slots, so that it can be joined to itself.
    pub fn named(self, table: Option<&str>) -> Self {
        let renew = |field: &Field| Field {
            table: table.map(Into::into),
            ..Field::new(field.name.clone(), Slot::fresh())
        };
        let fields: Vec<Field> = self.fields.iter().map(renew).collect();
        let copies = self.fields.iter().zip(&fields).map(|(old, new)| old.slot.col().alias(new.slot.name()));
        Self { frame: self.frame.select(copies.collect::<Vec<_>>()), fields }
    }

    pub fn change(&mut self, change: impl FnOnce(LazyFrame) -> LazyFrame) {
        self.frame = change(std::mem::take(&mut self.frame));
    }

    /// Adds a column that has no name in the query.
    pub fn add(&mut self, values: Expr) -> Slot {
        let slot = Slot::fresh();
        self.change(|frame| frame.with_column(values.alias(slot.name())));
        slot
    }

    /// The field that `column` or `table.column` names. Case matters only between two that differ in nothing else.
    pub fn find(&self, parts: &[Ident]) -> Result<Option<&Field>> {
        let Some((column, qualifiers)) = parts.split_last() else { return Ok(None) };
        let is_in_reach = |field: &Field| match qualifiers.last() {
            Some(table) => field.table.as_ref().is_some_and(|own| same_name(own, &table.value)),
            None => !field.is_merged,
        };
        let mut found: Vec<&Field> = self
            .fields
            .iter()
            .filter(|field| is_in_reach(field) && same_name(&field.name, &column.value))
            .collect();
        if found.iter().any(|field| field.name == column.value) {
            found.retain(|field| field.name == column.value);
        }
        ensure!(
            found.len() < 2,
            "several tables have a column `{}`; put a table's name before it",
            column.value
        );
        Ok(found.pop())
    }

    pub fn field_in(&self, slot: &Slot) -> Option<&Field> {
        self.fields.iter().find(|field| field.slot == *slot)
    }

    /// The rows, under the query's names. A name that is taken already gets `_1`, `_2` and so on.
    pub fn collect_named(self) -> Result<DataFrame> {
        let mut taken = HashSet::new();
        let mut columns = Vec::new();
        for field in &self.fields {
            let numbered = (1..).map(|number| format!("{}_{number}", field.name));
            let name =
                [field.name.clone()].into_iter().chain(numbered).find(|name| taken.insert(name.clone()));
            columns.push(field.slot.col().alias(name.unwrap_or_default()));
        }
        Ok(self.frame.select(columns).collect()?)
    }
}
