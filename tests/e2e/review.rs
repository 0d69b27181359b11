//! Wrong labels: finding them, the sheet, and the next run's corrections.

use serde_json::{Value, json};

use crate::project::{Project, QUICKSTART, assert_refused};

const SHEET: &str = "out/latest/label_review.xlsx";

fn rows(project: &Project) -> Vec<Value> {
    serde_json::from_str(&project.python("review.py", &[SHEET])).unwrap()
}

fn save(project: &Project, copy: &str, changes: Value) {
    project.python("review.py", &[SHEET, copy, &changes.to_string()]);
}

#[test]
fn flipped_labels_lead_the_ranking_and_latents_improve_it() {
    let project = Project::shipped();
    let study = project.study(json!({"right": 0.75, "latents": true, "weak": 0}));
    let precision = "select avg(found / rank) from (select rank, row_number() over (order by rank) as found \
                     from label_issues join examples using (id) where planted like 'True%')";
    let [alone, with_latents] = ["", "--set corpus.latents=latents.parquet"].map(|latents| {
        let result = project.json(&format!("{study} label_issues {latents}"));
        let ranks = "select count(distinct rank), min(rank), max(rank), bool_or(flagged and label = suggested) from label_issues";
        assert_eq!(project.query(&result, ranks), json!([[1500, 1, 1500, false]]));
        project.query(&result, precision)[0][0].as_f64().unwrap()
    });
    assert!(alone > 0.8 && with_latents > alone, "{alone} and {with_latents}");
}

#[test]
fn corrections_are_applied_counted_and_carried_into_the_next_sheet() {
    let project = Project::shipped();
    let study = project.study(json!({"name": "=ñ", "text": "=1+"}));
    let before = project.json(&study);
    let sheet = rows(&project);
    assert!(sheet[0]["text"].as_str().unwrap().starts_with("=1+") && sheet[0]["rank"] == 1);
    let top = "select source_row, label, suggested from label_issues join (select id, source_row from examples) \
               using (id) where rank = 1";
    assert_eq!(
        project.query(&before, top)[0],
        json!(["row", "label", "suggested"].map(|key| &sheet[0][key]))
    );

    assert_eq!(sheet[0]["id"], (sheet[0]["row"].as_u64().unwrap() - 1).to_string());

    // openpyxl would take a bare `=` for a formula, as Excel does outside a cell of text.
    let typed = |row: &Value, key: &str| format!("'{}", row[key].as_str().unwrap());
    let mut changes =
        Vec::from_iter((0..15).map(|at| json!([at + 2, "corrected", typed(&sheet[at], "suggested")])));
    changes.push(json!([17, "corrected", typed(&sheet[15], "label")]));
    save(&project, "fixed.xlsx", json!(changes));
    save(&project, "fixed.csv", json!(changes));
    let source = std::fs::read(project.path("study.parquet")).unwrap();
    let after = project.json(&format!("{study} --set corpus.corrections=fixed.xlsx"));
    assert_eq!(std::fs::read(project.path("study.parquet")).unwrap(), source);
    let figure = |result: &Value, metric: &str| {
        let sql = format!(
            "select value from metrics where method = 'classifier' and fold is null and metric = '{metric}'"
        );
        project.query(result, &sql)[0][0].as_f64().unwrap()
    };
    assert_eq!(figure(&after, "test_labels_changed"), 15.0);
    assert_eq!(figure(&after, "accuracy_on_source_labels"), figure(&before, "accuracy"));
    assert!((figure(&after, "accuracy") - figure(&before, "accuracy") - 0.01).abs() < 1e-9);
    assert!(project.read("out/latest/report.html").contains("15 test labels were corrected"));
    assert_eq!(
        project.query(&after, "select count(*) from corrections join label_issues using (id) where flagged"),
        json!([[0]])
    );

    let corrected = "(select id, label from examples)";
    std::fs::copy(project.path(SHEET), project.path("next.xlsx")).unwrap();
    let as_csv = format!("{study} --set corpus.corrections=fixed.csv");
    assert_refused(&mut project.duda(&as_csv), &["fixed.csv", "`corrections_encoding`"]);
    for again in [
        format!("{study} --set corpus.corrections=next.xlsx"),
        as_csv + " --set corpus.corrections_encoding=cp1252",
    ] {
        assert_eq!(project.digest(&project.json(&again), corrected), project.digest(&after, corrected));
    }
}

#[test]
fn corrections_outlast_new_rows_and_each_bad_one_is_named_with_its_line() {
    let project = Project::tiny();
    let labels = ["007", "1-2", "TRUE"];
    let mut lines = Vec::from_iter((0..60).map(|n| format!("El banco cobra {n}.,{}\n", labels[n % 3])));
    let write = |lines: &[String]| project.write("c.csv", format!("text,label\n{}", lines.concat()));
    write(&lines);
    project.edit(
        QUICKSTART,
        "../data/pairs.csv\n    limit: 60",
        "../c.csv\n    text: text\n    label: label",
    );
    project.run("--set finetune.matrix.member=2 --set dropout.matrix.rate=[0.1]");
    let sheet = rows(&project);
    let place = |at: usize| sheet[at]["row"].as_u64().unwrap() as usize - 2;
    assert!(sheet.len() == 60 && (0..60).all(|at| sheet[at]["label"] == labels[place(at) % 3]));
    let other = |at: usize| labels[(place(at) + 1) % 3];
    save(&project, "good.xlsx", json!([[2, "corrected", other(0)], [3, "corrected", other(1)]]));
    save(
        &project,
        "bad.xlsx",
        json!([[2, "corrected", other(0)], [4, "corrected", "TRU"], [5, "label", other(3)]]),
    );

    // The second correction is made in the source too, and then the rows move.
    lines[place(1)] = format!("El banco cobra {}.,{}\n", place(1), other(1));
    let first = lines[place(0)].clone();
    lines.reverse();
    lines.insert(0, "Un texto nuevo.,007\n".into());
    write(&lines);
    let result = project.run("corpus --set corpus.corrections=good.xlsx");
    let applied =
        project.query(&result, "select text, e.label, line from corrections join examples e using (id)");
    assert_eq!(applied, json!([[sheet[0]["text"], other(0), 2]]));

    lines.retain(|line| *line != first);
    write(&lines);
    assert_refused(
        &mut project.duda(&format!("run {QUICKSTART} --dry-run --set corpus.corrections=bad.xlsx")),
        &[
            "bad.xlsx: line 2: that row is gone",
            "line 4: there is no class `TRU`. Give one of `TRUE`",
            "line 5: `label` was changed",
        ],
    );
}
