//! Two runs on the texts that both tested: `duda diff`, and the gates that test a change.

use std::ops::Range;

use serde_json::{Value, json};

use crate::project::{OWN_TABLES, Project, assert_refused};

const PIPELINE: &str = "pipelines/own-tables.yaml";
const CLASSES: [&str; 3] = ["card", "loan", "rare"];

/// One night's predictions. Every twentieth text is `rare`.
struct Night {
    texts: Range<usize>,
    wrong: fn(usize) -> bool,
    copies: usize,
}

fn night(wrong: fn(usize) -> bool) -> Night {
    Night { texts: 0..400, wrong, copies: 1 }
}

impl Night {
    /// Ids count from the last text, so that they say nothing of a text's content.
    fn write(&self, project: &Project) {
        let texts = self.texts.clone().rev().flat_map(|text| vec![text; self.copies]);
        let row = |(id, text): (usize, usize)| {
            let label = if text % 20 == 0 { 2 } else { text % 2 };
            let wrong = (self.wrong)(text);
            let doubt = (1 + text * 37 % 101) as f64 / 1000.0 + if wrong { 0.05 } else { 0.0 };
            let mut probs = [doubt; 3];
            probs[(label + usize::from(wrong)) % 3] = 1.0 - 2.0 * doubt;
            format!("{id},frase {text},{},{},{},{}\n", CLASSES[label], probs[0], probs[1], probs[2])
        };
        let rows = String::from_iter(texts.enumerate().map(row));
        project.write("night.csv", format!("id,text,label,probs_card,probs_loan,probs_rare\n{rows}"));
    }

    /// What the gates found.
    fn run(&self, project: &Project) -> Vec<String> {
        self.write(project);
        serde_json::from_value(run(project)["gates"].take()).unwrap()
    }
}

fn command() -> String {
    format!("{OWN_TABLES} --set corpus.predictions=night.csv")
}

fn run(project: &Project) -> Value {
    let output = project.duda(&command()).arg("--json").output().unwrap();
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(if result["gates"] == json!([]) { 0 } else { 3 }), "{output:?}");
    result
}

fn set_gates(project: &Project, gates: &str) {
    let pipeline = project.read(PIPELINE);
    project.write(PIPELINE, format!("{}\ngates: {gates}\n", pipeline.split("\ngates:").next().unwrap()));
}

fn printed(project: &Project, args: &str) -> String {
    String::from_utf8(project.duda(args).assert().success().get_output().stdout.clone()).unwrap()
}

fn accuracy(diff: &Value) -> &Value {
    diff["paired"].as_array().unwrap().iter().find(|row| row["metric"] == "accuracy").unwrap()
}

#[test]
fn diff_opens_with_mcnemars_test_on_the_shared_texts() {
    let project = Project::shipped();
    night(|text| (100..140).contains(&text)).run(&project);
    Night { texts: 50..500, ..night(|text| (112..170).contains(&text)) }.run(&project);
    let diff = project.json("diff");
    let figure = |key: &str| accuracy(&diff)[key].as_f64().unwrap();
    assert_eq!([figure("n"), figure("a"), figure("b")], [350.0, 310.0 / 350.0, 292.0 / 350.0]);
    assert_eq!(figure("difference"), figure("b") - figure("a"));
    // `scipy.stats.binomtest(12, 42).pvalue`
    assert!((figure("p_value") - 0.007915897334896727).abs() < 1e-12, "{diff}");
    // The normal interval is −0.0514 ± 0.0359.
    assert!((figure("low") + 0.0873).abs() < 0.005 && (figure("high") + 0.0155).abs() < 0.005, "{diff}");
    let metrics = Vec::from_iter(diff["paired"].as_array().unwrap().iter().map(|row| &row["metric"]));
    assert_eq!(json!(metrics), json!(["accuracy", "balanced_accuracy", "f1", "nll", "auroc"]));
    assert_eq!(["fixed", "broken"].map(|key| diff[key].as_array().unwrap().len()), [12, 30]);
    assert_eq!(
        diff["broken"][0],
        json!({"classifier": "unpack", "text": "frase 169", "label": "loan", "a": "loan", "b": "rare"})
    );
    let said = printed(&project, "diff");
    assert!(said.starts_with("Worse: accuracy went from 88.6% to 83.4% on the 350 texts"), "{said}");
    for phrase in ["30 broken", "frase 169", "not retraining", "Left out: 50 texts", "Left out: 100 texts"] {
        assert!(said.contains(phrase), "{phrase}: {said}");
    }
    assert!(printed(&project, "diff latest latest").starts_with("Within noise"));
}

#[test]
fn copies_of_a_text_are_no_evidence() {
    let project = Project::shipped();
    Night { texts: 0..6, copies: 50, ..night(|_| false) }.run(&project);
    Night { texts: 0..6, copies: 50, ..night(|text| text < 2) }.run(&project);
    let diff = project.json("diff");
    assert!((accuracy(&diff)["p_value"].as_f64().unwrap() - 0.5).abs() < 0.05, "{diff}");
    assert!(
        accuracy(&diff)["low"].is_null()
            && accuracy(&diff)["reason"].as_str().unwrap().contains("few groups")
    );
}

#[test]
fn what_cannot_be_compared_is_left_out_and_named() {
    let project = Project::shipped();
    night(|text| text < 40).run(&project);
    let table = project.read("night.csv");
    project.write("night.csv", table.replace("rare", "fraud"));
    run(&project);
    let diff = project.json("diff");
    assert_eq!(json!([accuracy(&diff)["n"], accuracy(&diff)["p_value"]]), json!([380, 1.0]));
    for phrase in ["20 texts whose label changed", "`rare`", "`fraud`"] {
        assert!(diff["notes"].to_string().contains(phrase), "{phrase}: {diff}");
    }

    project.write("night.csv", table.replace(",text,", ",other,"));
    run(&project);
    assert!(printed(&project, "diff").contains("matched by `id`"));

    night(|_| false).run(&project);
    set_gates(&project, "[{metric: accuracy, significance: 0.05}]");
    let tripped = Night { texts: 400..500, ..night(|_| false) }.run(&project);
    assert!(
        tripped[0].contains("cannot be tested") && tripped[0].contains("share no test text"),
        "{tripped:?}"
    );
    let diff = project.json("diff");
    let figures = ["n", "a", "difference", "p_value", "reason"].map(|key| &accuracy(&diff)[key]);
    assert_eq!(json!(figures), json!([0, null, null, null, "the runs share no test text"]));
    assert!(printed(&project, "diff").starts_with("Not comparable"));
}

#[test]
fn a_gate_can_ask_for_significance_and_watch_one_class() {
    let project = Project::shipped();
    let gates = "[{metric: accuracy, significance: 0.05}, {metric: recall, class: Rare, significance: 0.05}, \
                 {metric: auroc, method: free, significance: 0.01}, {metric: recall, class: rare, at_least: 0.3}]";
    set_gates(&project, gates);
    assert!(night(|text| text < 40).run(&project).is_empty());
    assert!(night(|text| (10..55).contains(&text)).run(&project).is_empty());
    assert_eq!(
        night(|text| text < 80).run(&project),
        ["accuracy of classifier fell from 0.8875 to 0.8000 on 400 shared test texts, with p = 5.8e-11"]
    );
    let tripped = night(|text| (20..45).contains(&text) || text % 20 == 0).run(&project);
    assert!(
        tripped[0].starts_with("recall of classifier (class=Rare) fell from 0.9000 to 0.0000 on 20"),
        "{tripped:?}"
    );
    assert_eq!(tripped[1..], ["recall of classifier (class=rare) is 0.0000, below 0.3"]);

    set_gates(&project, "[{metric: accuracy, significance: 0.05, largest_drop: 0.1}]");
    assert!(night(|text| text < 80).run(&project).is_empty());
    set_gates(&project, "[{metric: f1, class: rarr, at_least: 0}]");
    assert!(night(|_| false).run(&project)[0].contains("did you mean `rare`"));
    for (gate, phrase) in [
        ("{metric: ece, significance: 0.05}", "cannot be tested"),
        ("{metric: accuracy, significance: 5}", "from 0.001 to 0.2"),
        ("{metric: accuracy, class: rare, at_least: 0}", "cannot watch a `class`"),
        ("{metric: accuracy, at_least: 0, against: latest}", "nothing to compare"),
        ("{metric: accuracy, largest_drop: 0, against: yesterday}", "has no run `yesterday`"),
    ] {
        set_gates(&project, &format!("[{gate}]"));
        assert_refused(&mut project.duda(&command()), &[phrase]);
    }
}

#[test]
fn a_negative_largest_drop_demands_a_rise() {
    let project = Project::shipped();
    night(|text| text < 40).run(&project);
    set_gates(&project, "[{metric: accuracy, method: classifier, largest_drop: -0.02}]");
    assert_eq!(night(|text| text < 36).run(&project).len(), 1);
    assert!(night(|text| text < 20).run(&project).is_empty());
}

#[test]
fn each_gate_is_held_to_its_own_earlier_run() {
    let project = Project::shipped();
    night(|text| text < 40).write(&project);
    let first = run(&project)["run"].as_str().unwrap().to_owned();
    let id = first.rsplit('/').next().unwrap();
    night(|text| text < 44).run(&project);
    let gate = "metric: accuracy, method: classifier, largest_drop: 0";
    set_gates(&project, &format!("[{{{gate}, against: {id}}}, {{{gate}}}, {{{gate}, against: {id}}}]"));
    let tripped = night(|text| text < 48).run(&project);
    assert_eq!(tripped.len(), 3, "{tripped:?}");
    for (fault, before) in tripped.iter().zip(["0.9000", "0.8900", "0.9000"]) {
        assert!(fault.contains(&format!("fell from {before} to 0.8800")), "{fault}");
    }
}

#[test]
fn nightly_holds_small_steps_to_a_pinned_run_keeps_it_and_exits_with_the_runs_code() {
    let project = Project::shipped();
    night(|text| text < 40).write(&project);
    let first = run(&project)["run"].as_str().unwrap().to_owned();
    let id = first.rsplit('/').next().unwrap();
    set_gates(&project, &format!("[{{metric: accuracy, significance: 0.05, against: {id}}}]"));
    let nightly = format!("{} --keep 1", command().replacen("run", "nightly", 1));

    night(|text| text < 44).write(&project);
    let quiet = project.json(&nightly);
    assert_eq!(json!([quiet["run"]["gates"], quiet["diff"]["a"], quiet["gc"]["runs"]]), json!([[], id, []]));
    night(|text| text < 48).write(&project);
    let output = project.duda(&nightly).assert().code(3).get_output().clone();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(said.contains("Within noise") && said.contains("fell from 0.9000 to 0.8800"), "{said}");

    set_gates(&project, "[]");
    assert_eq!(project.json(&nightly)["gc"]["runs"].as_array().unwrap().len(), 3);
    project.write("night.csv", "id,label,probs_a,probs_b\n0,a,0.9,0.9\n");
    project.duda(&nightly).assert().code(2);
    assert!(project.path("out/latest/report.html").exists());
}

#[test]
fn each_classifier_of_a_matrix_is_paired_with_its_namesake() {
    let project = Project::tiny();
    let sweep = |rates: &str| {
        let matrix = format!("--set finetune.matrix.member=1 --set finetune.matrix.learning_rate=[{rates}]");
        project.run(&format!("infer --set finetune.learning_rate=null {matrix}"))["run"].take()
    };
    let [a, b] = ["0.01,0.001", "0.001,0.002"].map(sweep);
    let diff = project.json(&format!("diff {} {}", a.as_str().unwrap(), b.as_str().unwrap()));
    let found = ["classifier", "n", "difference"].map(|key| &accuracy(&diff)[key]);
    assert_eq!(json!(found), json!(["infer[learning_rate=0.001]", 120, 0.0]));
    assert_eq!(diff["notes"].as_array().unwrap().len(), 2, "{diff}");
}
