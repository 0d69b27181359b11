//! The tables' documentation, made from their row types.

use indexmap::IndexMap;

use super::*;

/// The columns of every table that a run holds.
pub fn catalogue() -> IndexMap<&'static str, Vec<Column>> {
    fn entry<T: Table>() -> (&'static str, Vec<Column>) {
        (T::NAME, T::columns())
    }
    IndexMap::from([
        entry::<ExampleRow>(),
        entry::<FoldRow>(),
        entry::<TrainingRow>(),
        entry::<CandidateRow>(),
        entry::<PredictionRow>(),
        entry::<AnswerRow>(),
        entry::<SampleRow>(),
        entry::<LatentRow>(),
        entry::<ScoreRow>(),
        entry::<ChoiceRow>(),
        entry::<PredictionSetRow>(),
        entry::<MetricRow>(),
        entry::<BaselineRow>(),
        entry::<ReliabilityRow>(),
        entry::<RiskRow>(),
        entry::<ConfusionRow>(),
        entry::<ClassRow>(),
        entry::<LabelRow>(),
        entry::<SliceRow>(),
        entry::<LabelIssueRow>(),
        entry::<CorrectionRow>(),
        entry::<ShortcutRow>(),
        entry::<NearDuplicateRow>(),
        entry::<SelectionRow>(),
        entry::<ComparisonRow>(),
        entry::<RuleRow>(),
        entry::<ThresholdRow>(),
        entry::<DecisionRow>(),
        entry::<CascadeRow>(),
        entry::<LexicalItemRow>(),
        entry::<ReplyRow>(),
        entry::<SubstituteRow>(),
        entry::<LexicalMetricRow>(),
        entry::<LexicalSampleRow>(),
        entry::<LexicalComparisonRow>(),
        entry::<TaskRow>(),
    ])
}

pub fn reference() -> String {
    let mut page = "# Tables\n\nEvery table of a run and its columns; a `?` marks those that may be null. `duda schema columns` \
                    writes this page\nfrom the types. A run has the tables that its stages write, and each further axis of a \
                    pipeline, such as a seed,\nadds a column. [Queries](queries.md) has recipes.\n"
        .to_owned();
    for (name, columns) in catalogue() {
        page += &format!("\n## `{name}`\n\n| column | type | meaning |\n| --- | --- | --- |\n");
        for Column { name, type_name, nullable, description } in columns {
            let mark = if nullable { "?" } else { "" };
            page += &format!("| `{name}` | {type_name}{mark} | {} |\n", description.replace('|', "\\|"));
        }
    }
    page.trim_end().to_owned()
}
