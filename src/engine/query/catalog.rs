//! The tables that a query may name, read when it names them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use polars::prelude::*;
use polars::sql::SQLContext;
use rayon::prelude::*;

use super::load;
use crate::support::error::{require, suggest};
use crate::support::files;

pub struct Catalog {
    /// Each table's files, with the id of the run that each belongs to.
    tables: BTreeMap<String, Vec<(String, PathBuf)>>,
    with_run: bool,
    /// The query, in lower case.
    sql: String,
}

impl Catalog {
    pub fn new(runs: &[PathBuf], with_run: bool, sql: &str) -> Result<Self> {
        let mut tables: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for run in runs {
            for table in files::entries(&run.join("tables"))? {
                let mut paths = files::entries(&table)?;
                paths.retain(|path| files::has_extension(path, "parquet"));
                require!(
                    !paths.is_empty(),
                    "{} has no Parquet file. Remove the folder, or run again",
                    table.display()
                );
                tables
                    .entry(name(&table))
                    .or_default()
                    .extend(paths.into_iter().map(|path| (name(run), path)));
            }
        }
        Ok(Self { tables, with_run, sql: sql.to_lowercase() })
    }

    fn mentions(&self, name: &str) -> bool {
        self.sql.contains(&name.to_lowercase())
    }

    /// With only the columns that the query may need.
    pub fn table(&self, name: &str) -> Result<LazyFrame> {
        let takes_all = self.sql.replace("(*)", "").contains('*') || self.mentions("natural");
        self.read(name, |column| takes_all || column.contains('"') || self.mentions(column))
    }

    fn read(&self, name: &str, wanted: impl Fn(&str) -> bool + Sync) -> Result<LazyFrame> {
        let unknown = || anyhow!("there is no table `{name}`; {}", suggest(name, self.tables.keys()));
        let files = self.tables.get(&name.to_lowercase()).ok_or_else(unknown)?;
        let frames: Vec<DataFrame> =
            files.par_iter().map(|(_, path)| load::frame(path, &wanted)).collect::<Result<_>>()?;
        let part = |(frame, (run, _)): (DataFrame, &(String, PathBuf))| match self.with_run {
            // A corpus may bring a column of that name.
            true => frame
                .lazy()
                .rename(["run"], ["source_run"], false)
                .with_column(lit(run.as_str()).alias("run")),
            false => frame.lazy(),
        };
        let parts: Vec<LazyFrame> = frames.into_iter().zip(files).map(part).collect();
        // Runs differ in the columns that their axes and corpora add.
        Ok(concat_lf_diagonal(parts, UnionArgs { to_supertypes: true, ..UnionArgs::default() })?)
    }

    /// Those that the query does not mention are there only to be listed.
    pub fn register_all(&self, context: &mut SQLContext) -> Result<()> {
        for name in self.tables.keys() {
            let table =
                if self.mentions(name) { self.read(name, |_| true)? } else { DataFrame::empty().lazy() };
            context.register(name, table);
        }
        Ok(())
    }

    /// A line with the columns of each table that the query names.
    pub fn describe_named_tables(&self) -> String {
        let words: Vec<&str> = self.sql.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let named = self.tables.iter().filter(|(name, _)| words.contains(&name.as_str()));
        named
            .filter_map(|(name, files)| {
                let columns = load::column_names(&files.last()?.1).ok()?;
                Some(format!("\n`{name}` has the columns `{}`", columns.join("`, `")))
            })
            .collect()
    }
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
