//! The pages in a real browser: on a phone, on a wide screen and in print.

use serde_json::{Value, json};

use crate::epochs::EPOCHS;
use crate::lexical_pairs::sampled;
use crate::node;
use crate::project::Project;

const HOSTILE: &str = "=cmd|x<img src=x onerror=alert(1)></td></svg><script>document.title=1</script>";

/// Checks what must hold of every page.
pub fn open(project: &Project, page: &str) -> Value {
    let found = node::open(project, "report.cjs", &format!("out/{page}"));
    let faults = json!(["faults", "unprinted", "deadLinks", "foreign"].map(|key| &found[key]));
    assert_eq!(faults, json!([[], 0, 0, 0]), "{page}");
    assert!(found["printed"].as_str().unwrap().contains("Written by duda"));
    found
}

fn assert_values_on_focus_and_hover(found: &Value) {
    assert!(found["focused"].as_str().unwrap().contains('%'), "{}", found["focused"]);
    assert!(found["focused"] != found["stepped"] && found["focused"] == found["hovered"]);
}

fn assert_folds_and_filters(found: &Value) {
    let filtered = found["filtered"].as_array().unwrap();
    assert!(found["folded"] == 10 && !filtered.is_empty() && filtered.iter().all(|matches| matches == true));
}

#[test]
#[ignore = "needs Chromium, npm and pdftotext"]
fn with_two_classes_and_every_score_the_page_shows_hostile_text_as_text() {
    let project = Project::shipped();
    project.json(
        &project.own_tables(
            json!({"text": HOSTILE, "classes": ["<img src=x>", "@b&c"], "folds": 10, "texts": 40}),
        ),
    );
    let found = open(&project, "latest/report.html");
    let saved = std::fs::read_dir(project.path("out/latest/report/figures")).unwrap().count();
    assert!(found["figures"] == saved && saved > 15 && found["firstScreen"] == true, "{saved} figures");
    assert!(found["text"].as_str().unwrap().contains(HOSTILE));
    assert_values_on_focus_and_hover(&found);
    assert!(project.read("out/latest/report/figures/classes.svg").contains("@b&amp;c"));
    let errors = project.read("out/latest/report/tables/confident_errors.csv");
    assert!(errors.contains(",'=cmd") && !errors.contains(",=") && !errors.contains(",@"), "{errors}");
}

#[test]
#[ignore = "needs Chromium, npm and pdftotext"]
fn with_77_long_class_names_tables_sort_and_filter_and_the_history_fits() {
    let project = Project::shipped();
    for right in [0.9, 0.8] {
        let name = "balance_not_updated_after_cheque_or_cash_deposit_";
        project.json(&project.study(json!({"classes": 77, "texts": 3000, "name": name, "right": right})));
    }
    let found = open(&project, "latest/report.html");
    assert_folds_and_filters(&found);
    let recalls: Vec<f64> = serde_json::from_value(found["sorted"].clone()).unwrap();
    assert!(recalls.len() == 77 && recalls[0] > recalls[76] && recalls.is_sorted_by(|a, b| a >= b));
    assert_eq!(
        json!(["firstScreen", "filterAgrees", "misread", "stacked"].map(|key| &found[key])),
        json!([true, true, 0, 0])
    );
    open(&project, "morning.html");
    open(&project, "latest/changes.html");
    assert_values_on_focus_and_hover(&open(&project, "history.html"));
}

#[test]
#[ignore = "needs Chromium, npm and pdftotext"]
fn with_1000_classes_and_100000_texts_the_page_is_under_2_mb_and_prints_every_class() {
    let project = Project::shipped();
    project.json(&project.study(json!({"classes": 1000, "texts": 100_000, "name": "intent_number_"})));
    assert!(project.read("out/latest/report.html").len() < 2_000_000);
    let found = open(&project, "latest/report.html");
    let printed = found["printed"].as_str().unwrap();
    assert!(printed.matches("Precision").count() > 10, "the header is not repeated on each page");
    assert!((0..1000).all(|class| printed.contains(&format!("intent_number_{class:04}"))));
}

#[test]
#[ignore = "needs Chromium, npm and pdftotext"]
fn the_lexical_page_looks_up_an_item() {
    let project = Project::tiny();
    project.json("run pipelines/lexical.yaml --out out");
    let found = open(&project, "latest/report.html");
    assert_folds_and_filters(&found);
    for phrase in [
        "24 of these 24 items are duda's sample",
        "Too few to tell",
        "Not on these items",
        "masked language model",
        "a fitted probability",
    ] {
        assert!(found["text"].as_str().unwrap().contains(phrase), "{phrase}");
    }
    assert!(found["printed"].as_str().unwrap().matches("masked").count() > 24);
    open(&project, "history.html");

    let items = "Se apagaron ya.\tapagaron\tx\nHay que pagar la cuota.\tcuota\tx\nDebe pagar.\tpagar\tx\n";
    project.write("items.tsv", items);
    project.json("run pipelines/lexical.yaml --out out --set items.path=items.tsv");
    let steps = ["focus:.controls input", "type:pagar", "read:.item strong"];
    assert_eq!(
        node::open_with(&project, "editor.cjs", "out/latest/report.html", &steps)["noted"],
        json!(["pagar|cuota|apagaron"])
    );
}

#[test]
#[ignore = "needs Chromium, npm and pdftotext"]
fn the_mornings_page_leads_to_the_texts_that_broke_and_the_history_to_an_older_report() {
    let project = Project::shipped();
    project.edit(
        "pipelines/own-tables.yaml",
        "stages:",
        "gates: [{metric: accuracy, significance: 0.05}]\nstages:",
    );
    let good = project.json(&project.study(json!({"text": HOSTILE})))["run"].take();
    project.duda(&project.study(json!({"text": HOSTILE, "right": 0.7}))).assert().code(3);
    let follow = |page: &str, links: &[&str]| node::open_with(&project, "follow.cjs", page, links);
    let has = |page: &Value, phrase: &str| page["text"].as_str().unwrap().contains(phrase);

    let pages = follow("out/morning.html", &["::-p-text(Did it get worse?)"]);
    assert!(has(&pages[0], "A gate tripped: accuracy of classifier fell"), "{pages}");
    let broken = project.json("diff --out out")["broken"].take();
    let broken = broken.as_array().unwrap();
    assert!(has(&pages[1], &format!("All {} texts that broke", broken.len())), "{pages}");
    assert!(broken.iter().any(|text| has(&pages[1], text["text"].as_str().unwrap())));

    let pages = follow(
        "out/latest/report.html",
        &["a::-p-text(the history)", "#changes tr:last-child a", ".alarms a"],
    );
    assert!(pages[2]["url"].as_str().unwrap().ends_with(&format!("{}/report.html", good.as_str().unwrap())));
    assert!(has(&pages[2], "First run") && has(&pages[3], "The last run tripped a gate"), "{pages}");
}

#[test]
#[ignore = "needs Chromium, npm and pdftotext"]
fn the_pages_by_epoch_and_by_sample_fit_and_print() {
    let project = Project::tiny();
    project.json(EPOCHS);
    assert!(
        open(&project, "latest/report.html")["printed"].as_str().unwrap().contains("AUROC after each epoch")
    );

    let (project, run, _server) = sampled();
    project.json(&format!("{run} --set generate.samples=3"));
    let found = open(&project, "latest/report.html");
    for phrase in ["Which differences are real", "From one sample to the next", "over 3 samples"] {
        assert!(found["printed"].as_str().unwrap().replace('\n', " ").contains(phrase), "{phrase}");
    }
}
