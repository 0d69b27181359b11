//! Where a classifier fails, and what flatters it: classes, slices, shortcuts and near-duplicates.

use serde_json::json;

use crate::project::{Project, QUICKSTART, assert_refused};

#[test]
fn classes_are_scikit_learns_with_one_never_predicted_and_one_never_tested() {
    let project = Project::shipped();
    let result = project.json(&project.study(json!({"classes": 77, "texts": 1000})));
    assert_eq!(project.python("classes.py", &[result["run"].as_str().unwrap()]).trim(), "77");

    project
        .write("rows.csv", "id,label,probs_a,probs_b,probs_c\n1,a,1,0,0\n2,a,0,0,1\n3,b,1,0,0\n4,a,1,0,0\n");
    let result = project.json("run pipelines/own-tables.yaml --out out --set corpus.predictions=rows.csv");
    assert_eq!(project.python("classes.py", &[result["run"].as_str().unwrap()]).trim(), "3");
    let undefined = "select class, precision, recall from classes where reason is not null order by 1";
    assert_eq!(project.query(&result, undefined), json!([["b", null, 0.0], ["c", 0.0, null]]));
}

#[test]
fn a_planted_weak_slice_is_found_and_a_tiny_one_is_not_judged() {
    let project = Project::shipped();
    let study = project.study(json!({}));
    let result = project.json(&study);
    let query = |sql| project.query(&result, sql);
    assert_eq!(query(r#"select "column", value from slices where weak"#), json!([["source", "fax"]]));
    assert_eq!(
        query("select n, accuracy, p_holm from slices where value = 'pigeon'"),
        json!([[6, 0.0, null]])
    );
    let columns = r#"select "column", count(*), sum(n)::int from slices group by 1 order by 1"#;
    assert_eq!(query(columns), json!([["date", 6, 1500], ["length", 5, 1500], ["source", 5, 1500]]));
    let by_hand = "select avg(correct::int) from predictions join examples using (id) where source = 'fax'";
    assert_eq!(query("select accuracy from slices where weak"), query(by_hand));
    let page = project.read("out/latest/report.html");
    let first_screen = page.split_once("<nav").unwrap().0;
    assert!(first_screen.contains("Where `source` is `fax`") && first_screen.contains("commonest class"));
    assert!(page.contains("Not sliced by: `planted`") && first_screen.contains("(AUROC 0."));

    let result = project.json(&format!("{study} --set evaluate.slices=[Date]"));
    assert_eq!(project.query(&result, columns), json!([["date", 6, 1500], ["length", 5, 1500]]));
    let unknown = format!("run {QUICKSTART} corpus evaluate --dry-run --set evaluate.slices=[sorce]");
    assert_refused(&mut Project::tiny().duda(&unknown), &["`slices`", "no column `sorce`"]);
}

#[test]
fn near_duplicates_across_folds_are_reported_and_a_page_can_quote_no_text() {
    let project = Project::shipped();
    let study = project.study(json!({"text": "secret "}));
    let result = project.json(&study);
    let pairs = "select count(*), bool_and(id // 2 = train_id // 2 and id < 24) from near_duplicates";
    assert_eq!(project.query(&result, pairs), json!([[24, true]]));
    let page = project.read("out/latest/report.html");
    assert!(page.contains("24 test texts (1.6%) are nearly the same") && page.contains("secret"));
    project.json(&format!("{study} --set report.errors=0"));
    assert!(!project.read("out/latest/report.html").contains("secret"));
}

/// The texts of both classes are drawn alike, and only a mark tells them apart.
#[test]
fn a_classifier_that_reads_only_a_leaking_character_loses_all_without_it() {
    let project = Project::tiny();
    let words = ["banco", "casa", "dinero", "pago", "cuenta", "mes", "año"];
    let row = |n: usize| {
        let text = [n / 2, n / 14, n / 98].map(|at| words[at % 7]).join(" ");
        if n.is_multiple_of(2) { format!("{text} de . . . .,a\n") } else { format!("{text} de,b\n") }
    };
    project.write("marks.csv", format!("text,label\n{}", String::from_iter((0..400).map(row))));
    let corpus =
        "--set corpus.path=marks.csv --set corpus.text=text --set corpus.label=label --set corpus.limit=null";
    let training = "--set finetune.matrix.member=1 --set finetune.learning_rate=0.01 --set finetune.epochs=8";
    let result = project.run(&format!("shortcuts infer {corpus} {training}"));
    let accuracy = project.query(&result, "select avg(correct::int) from predictions where role = 'test'");
    assert!(accuracy[0][0].as_f64() > Some(0.95), "{accuracy}");
    let found = "select scope, characters, texts, difference < -0.45, high < -0.4 from shortcuts";
    assert_eq!(project.query(&result, found), json!([["all", ".", 200, true, true]]));
}

#[test]
fn own_tables_without_errors_or_with_a_leak_get_plain_answers() {
    let project = Project::shipped();
    let page = |wrong_unless_marked: bool| {
        let row = |id: usize| {
            let label = ["a", "b"][id % 2];
            let mark = if id.is_multiple_of(4) { ";" } else { "" };
            let is_right = !(wrong_unless_marked && id % 4 == 2);
            let probs = if (label == "a") == is_right { "0.9,0.1" } else { "0.1,0.9" };
            format!("{id},{label},{}{mark},{probs}\n", "x".repeat(id + 1))
        };
        project.write(
            "rows.csv",
            format!("id,label,text,probs_a,probs_b\n{}", String::from_iter((0..300).map(row))),
        );
        project.json("run pipelines/own-tables.yaml --out out --set corpus.predictions=rows.csv");
        project.read("out/latest/report.html")
    };
    let flawless = page(false);
    assert!(flawless.contains("100.0% of the texts") && flawless.contains("Nowhere yet"));
    assert!(
        page(true).contains("right on 100.0% of the test texts that hold any, and on 66.7% of the others")
    );
}
