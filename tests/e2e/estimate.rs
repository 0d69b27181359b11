//! `duda estimate`, from the draw to the shares.

use serde_json::Value;

use crate::project::{Project, assert_refused, draw};

const ROWS: usize = 3000;
const ESTIMATE: &str = "estimate labelled.csv --predicted guess --confidence sure";

fn label(row: usize) -> &'static str {
    if draw(row) < 0.3 { "spam" } else { "ham" }
}

/// The model calls a third of the ham spam, though with less confidence.
fn project() -> Project {
    let project = Project::empty();
    let line = |row: usize| {
        let is_wrong = label(row) == "ham" && draw(format!("luck {row}")) < 0.33;
        format!(
            "{row},=text {row},{},{}\n",
            if is_wrong { "spam" } else { label(row) },
            if is_wrong || row.is_multiple_of(9) { 60 } else { 90 }
        )
    };
    project.write("batch.csv", format!("id,text,guess,sure\n{}", String::from_iter((0..ROWS).map(line))));
    project.duda("estimate batch.csv --draw 200 --output drawn.csv").assert().success();
    project
}

/// Writes the drawn table with labels. `cell` takes a row's number and whether it is marked, and drops the row with None.
fn fill(project: &Project, cell: impl Fn(usize, bool) -> Option<&'static str>) {
    let drawn = project.read("drawn.csv");
    let (header, rows) = drawn.split_once('\n').unwrap();
    let filled = rows.lines().enumerate().filter_map(|(row, line)| {
        let (start, mark) = line.rsplit_once(",,").unwrap();
        Some(format!("{start},{},{mark}\n", cell(row, !mark.is_empty())?))
    });
    project.write("labelled.csv", format!("{header}\n{}", String::from_iter(filled)));
}

fn of_sample(row: usize, is_marked: bool) -> Option<&'static str> {
    Some(if is_marked { label(row) } else { "" })
}

#[test]
fn a_drawn_sample_corrects_a_biased_model_however_the_file_is_saved() {
    let project = project();
    let drawn = project.read("drawn.csv");
    assert!(
        drawn.starts_with("\u{feff}id,text,guess,sure,label,duda_sample\n0,'=text 0,")
            && drawn.matches("200 of 3000").count() == 200
    );
    fill(&project, of_sample);
    let shares = project.json(ESTIMATE);
    let truth = (0..ROWS).filter(|&row| label(row) == "spam").count() as f64 / ROWS as f64;
    let [share, low, high] = ["share", "low", "high"].map(|key| shares[1][key].as_f64().unwrap());
    // The model says 53%, and the sample's own interval is 0.126 wide.
    assert!(shares[1]["class"] == "spam" && low < truth && truth < high && high - low < 0.08, "{shares}");
    assert!((share + shares[0]["share"].as_f64().unwrap() - 1.0).abs() < 1e-9);

    let assert_same = |found: Value| {
        assert!(
            ["share", "low", "high"]
                .iter()
                .all(|key| (found[1][key].as_f64().unwrap() - shares[1][key].as_f64().unwrap()).abs() < 1e-9),
            "{found}"
        );
    };
    let labelled = project.read("labelled.csv");
    let mut lines = Vec::from_iter(labelled.lines());
    lines[1..].reverse();
    project.write("labelled.csv", lines.join("\r\n").replace(',', ";"));
    assert_same(project.json(ESTIMATE));
    fill(&project, |row, is_marked| {
        Some(if !is_marked {
            "NA"
        } else if label(row) == "spam" {
            "1.0"
        } else {
            "0.0"
        })
    });
    assert_refused(
        &mut project.duda(&format!("{ESTIMATE} --random-labels")),
        &["`NA` may be a class", "--classes"],
    );
    assert_same(project.json(&format!("{ESTIMATE} --classes ham,spam")));
}

#[test]
fn labels_that_are_not_the_drawn_sample_are_refused_unless_declared_random() {
    let project = project();
    let refuses = |cell: &dyn Fn(usize, bool) -> Option<&'static str>, phrase: &str| {
        fill(&project, cell);
        assert_refused(&mut project.duda(ESTIMATE), &["labelled.csv", phrase, "--random-labels"]);
        project.json(&format!("{ESTIMATE} --random-labels"));
    };
    refuses(&|row, is_marked| of_sample(row, is_marked || row < 50), "is not marked");
    refuses(&|row, is_marked| of_sample(row, is_marked && row > 500), "has no label");
    refuses(&|row, is_marked| of_sample(row, is_marked).filter(|_| is_marked), "is now 200 of 200");
    fill(&project, of_sample);
    assert_refused(
        &mut project.duda(&format!("{ESTIMATE} --classes ham,eggs")),
        &["the label is `spam`, which is not in --classes"],
    );
    project.edit("labelled.csv", ",spam,200 of", ",spam.,200 of");
    assert_refused(&mut project.duda(ESTIMATE), &["`spam.` looks like a misspelling"]);
    fill(&project, of_sample);
    project.edit("labelled.csv", "duda_sample", "note");
    assert_refused(&mut project.duda(ESTIMATE), &["duda did not draw", "--draw"]);
    fill(&project, |row, _| of_sample(row, row < 5));
    assert_refused(&mut project.duda(&format!("{ESTIMATE} --random-labels")), &["has 5 labels"]);
}

#[test]
fn a_draw_replaces_neither_its_input_nor_a_sample_and_every_format_keeps_its_marks() {
    let project = project();
    fill(&project, of_sample);
    for (flags, phrase) in [
        ("batch.csv --draw 200 --output batch.csv", "would be lost"),
        ("batch.csv --draw 200 --output labelled.csv", "holds a sample already"),
        ("labelled.csv --draw 200 --output again.csv", "has a sample already"),
        ("batch.csv --draw 3001 --output again.csv", "the file's 3000 rows"),
        ("batch.csv --draw 200 --output again.pdf", "names no format"),
    ] {
        assert_refused(&mut project.duda(&format!("estimate {flags}")), &[phrase]);
    }
    assert!(!project.path("again.csv").exists());
    // `duda predict` has the model's answers in `label`.
    project.write("judged.csv", project.read("batch.csv").replacen("guess", "label", 1));
    project.duda("estimate judged.csv --draw 200 --output again.csv").assert().success();
    assert!(project.read("again.csv").contains("label,sure,true_label,duda_sample"));
    for file in ["drawn.xlsx", "drawn.jsonl", "drawn.parquet"] {
        project.duda(&format!("estimate batch.csv --draw 200 --output {file}")).assert().success();
        assert_refused(
            &mut project.duda(&format!("estimate {file} --predicted guess")),
            &["label all 200 that are left"],
        );
    }
}
