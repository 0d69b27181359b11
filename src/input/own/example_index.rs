//! What the files say of each text: its label, its group, and its role in each fold.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;

use super::further::Gathered;
use super::records::Record;
use crate::artifacts::Role;
use crate::input::corpus::without_point;
use crate::input::text::{clean, loose};
use crate::support::error::{bad_input, require};

pub struct Entry<'a> {
    /// Where it first stands.
    pub file: &'a Path,
    pub row: usize,
    pub is_ood: bool,
    pub label: Option<String>,
    pub text: Option<String>,
    pub second_text: Option<String>,
    pub group: Option<String>,
    pub corpus: Option<String>,
}

#[derive(Default)]
pub struct ExampleIndex<'a> {
    /// By the user's id, in the order met.
    pub entries: IndexMap<String, Entry<'a>>,
    /// By the user's fold and the entry's position.
    pub roles: HashMap<(usize, usize), Role>,
    pub further: Gathered,
}

/// A row's text and fold.
#[derive(Clone, Copy)]
pub struct Place {
    pub entry: usize,
    pub fold: usize,
    pub role: Role,
}

impl<'a> ExampleIndex<'a> {
    /// `usual` is the role of a row that names none, and has none from an earlier row.
    pub fn enter(&mut self, file: &'a Path, record: &Record, usual: Role) -> Result<Place> {
        let id =
            record.cell("id").ok_or_else(|| bad_input!("`id` is empty. Give each text an id of its own"))?;
        let fold = record.index("fold")?;
        let slot = self.entries.entry(without_point(id.into()));
        let entry = slot.index();
        let given = record.cell("role").map(parse_role).transpose()?;
        let role = *self.roles.entry((fold, entry)).or_insert(given.unwrap_or(usual));
        require!(
            given.is_none_or(|given| given == role),
            "the id `{id}` is already `{}` in this fold. Give a text one role a fold, and each text its own id",
            role.name()
        );
        let is_ood = role == Role::Ood;
        let row = record.number;
        let known = slot.or_insert(Entry {
            file,
            row,
            is_ood,
            label: None,
            text: None,
            second_text: None,
            group: None,
            corpus: None,
        });
        require!(
            known.is_ood == is_ood,
            "the id `{id}` is `ood` in one fold only. Give each text its own id"
        );
        let Entry { label, text, second_text, group, corpus, .. } = known;
        for (name, kept) in [
            ("label", label),
            ("text", text),
            ("second_text", second_text),
            ("group", group),
            ("corpus", corpus),
        ] {
            let Some(cell) = record.cell(name).filter(|_| !is_ood || name != "label") else { continue };
            let cell =
                if matches!(name, "text" | "second_text") { clean(cell) } else { without_point(clean(cell)) };
            let kept = kept.get_or_insert_with(|| cell.clone());
            require!(
                *kept == cell || loose(kept) == loose(&cell),
                "the id `{id}` has another `{name}` than in row {} of {}. Give each text its own id",
                known.row,
                known.file.display()
            );
        }
        record.further.iter().for_each(|(name, cell)| self.further.enter(entry, name, cell));
        Ok(Place { entry, fold, role })
    }

    /// The place of a row that has been entered.
    pub fn find(&self, record: &Record) -> Result<Place> {
        let fold = record.index("fold")?;
        let entry = record.cell("id").and_then(|id| self.entries.get_index_of(&without_point(id.into())));
        let place =
            entry.and_then(|entry| Some(Place { entry, fold, role: *self.roles.get(&(fold, entry))? }));
        place.ok_or_else(|| bad_input!("the file changed while it was read. Run again"))
    }

    pub fn id(&self, entry: usize) -> &str {
        self.entries.get_index(entry).map_or("", |(id, _)| id)
    }

    /// The entries by the user's ids, numerically if they are whole numbers, and out-of-domain ones last.
    pub fn sorted(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.entries.len()).collect();
        order.sort_by_cached_key(|&entry| {
            (self.entries[entry].is_ood, self.id(entry).parse::<i64>().ok(), self.id(entry))
        });
        order
    }
}

fn parse_role(cell: &str) -> Result<Role> {
    let role = match loose(cell).as_str() {
        "val" | "valid" | "dev" => Some(Role::Validation),
        name => Role::parse(name),
    };
    role.ok_or_else(|| {
        bad_input!("`role` is `{cell}`. Use `train`, `validation`, `calibration`, `test` or `ood`")
    })
}
