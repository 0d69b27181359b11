//! A study's runs, night by night.

use serde_json::json;

use crate::project::Project;

#[test]
fn the_history_outlasts_its_runs_and_each_report_says_whether_it_got_worse() {
    let project = Project::shipped();
    let night = |settings, flags: &str| {
        let command = project.study(settings).replacen("run", "nightly", 1);
        project.json(&format!("{command} --keep 1 {flags}"));
        project.read("out/latest/report.html")
    };
    let first = night(json!({}), "");
    assert!(first.contains("No change") && night(json!({}), "") == first);
    assert!(night(json!({"seed": 1}), "--set evaluate.bins=10").contains("Within noise"));
    let last = night(json!({"right": 0.7}), "--set evaluate.bins=10");
    assert!(last.split_once("<nav").unwrap().0.contains(r#"<p class="short">Worse</p>"#));
    assert_eq!(std::fs::read_dir(project.path("out/runs")).unwrap().count(), 1);

    let history = project.json("history --out out");
    let each = |pointer: &str| json!(Vec::from_iter((0..4).map(|run| history[run].pointer(pointer))));
    assert_eq!(each("/is_same"), json!([false, true, false, false]));
    assert_eq!(each("/comparisons/0/reading"), json!([null, null, "Within noise", "Worse"]));
    assert_eq!(
        history[2]["changes"],
        json!(["evaluate.bins: 20 → 10.", "The content of corpus.predictions changed."])
    );
    let figures = "select value from metrics where fold is null and method = 'classifier' and metric like 'accuracy%' order by metric";
    let figures = project.query(&json!({"run": "out/latest"}), figures);
    let accuracy = &history[3]["headlines"][0];
    assert_eq!(json!([[accuracy["value"]], [accuracy["interval"][1]], [accuracy["interval"][0]]]), figures);
    assert_eq!(history[3]["headlines"].as_array().unwrap().len(), 4);
    assert!(project.read("out/history.html").contains("4 of 4 runs"));
    project.duda("verify --out out").assert().success();
}
