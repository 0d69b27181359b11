//! `duda compare`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{FormatArgs, print, print_json, print_table};
use crate::maths::stats::Metric;
use crate::report::comparison::{all_pairs, read_sheet, test_family};
use crate::report::{figure, p_value};
use crate::support::log::log;

#[derive(clap::Args)]
pub struct Args {
    /// A CSV, TSV, XLSX, JSON, JSON Lines or Parquet file, or a folder of Parquet files
    file: PathBuf,
    #[command(flatten)]
    format: FormatArgs,
    /// Print the tests as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let sheet = read_sheet(&args.file, &args.format.into())?;
    for column in &sheet.passed_over {
        log(format!("note: the column `{column}` holds no number, so it is passed over"));
    }
    let tests = test_family("pairs", Metric::UNNAMED, all_pairs(&sheet.methods));
    if args.json {
        let tests = tests.iter().map(|test| {
            json!({
                "a": test.a, "b": test.b, "n": test.n, "w": test.w, "p_value": test.p_value, "p_holm": test.p_holm,
                "p_smallest": test.p_smallest, "difference": test.difference, "effect": test.effect, "reason": test.reason,
            })
        });
        return print_json(&tests.collect::<Vec<_>>());
    }
    let mut rows = vec![
        ["a", "b", "n", "W", "p", "p (Holm)", "smallest p", "a − b", "effect"].map(String::from).to_vec(),
    ];
    for test in tests {
        let w = test.w.map_or("–".into(), |w| w.to_string());
        let mut row = vec![test.a, test.b, test.n.to_string(), w];
        row.extend([test.p_value, test.p_holm, test.p_smallest].map(p_value));
        row.extend([test.difference, test.effect].map(figure).into_iter().chain(test.reason));
        rows.push(row);
    }
    print_table(&rows)?;
    print(
        "\nTwo-sided Wilcoxon signed-rank tests. Folds share training data, so the p-values are optimistic.",
    )
}
