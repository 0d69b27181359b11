//! Classifiers trained elsewhere.

use serde_json::{Value, json};

use crate::project::{EVERY_METHOD, Project};

const RUN: &str = "run pipelines/own-models.yaml --out out --set corpus.limit=60";

#[test]
fn checkpoints_get_every_method_and_their_own_label_order() {
    let project = Project::shipped();
    for n in 0..9 {
        project.checkpoint(&format!("models/fold-{}/member-{}", n / 3, n % 3), "classifier", n);
    }
    let named = project.json(RUN);
    assert_eq!(project.methods(&named), EVERY_METHOD);

    // The checkpoints' `id2label` puts `complex` first.
    let first = |result: &Value| {
        project.query(result, "select probs from predictions order by fold, member, id limit 1")[0][0].take()
    };
    let swapped = first(&project.json(&format!("{RUN} --set import.labels=[simple,complex]")));
    assert_eq!(first(&named), json!([swapped[1], swapped[0]]));
}

#[test]
fn a_graph_gets_the_methods_that_it_can_support() {
    let project = Project::tiny();
    let run = |features: &[&str]| {
        for member in ["0", "1", "2"] {
            project.python("graphs.py", &[&[format!("{member}.onnx").as_str(), member], features].concat());
        }
        project.json(&format!("{RUN} --set tokenizer.name=tiny --set import.path={{member}}.onnx"))
    };
    assert_eq!(project.methods(&run(&[])), "deb softmax");
    let report = project.read("out/latest/report.html");
    assert!(report.contains("has no Dropout node") && report.contains("has no latent output"));

    let full = run(&["dropout", "latent"]);
    assert_eq!(project.methods(&full), EVERY_METHOD);
    let spread =
        "select avg(v) from (select var_pop(probs[1]) v from samples where rate = RATE group by fold, id)";
    let [low, high] = ["0.1", "0.3"]
        .map(|rate| project.query(&full, &spread.replace("RATE", rate))[0][0].as_f64().unwrap());
    assert!(0.0 < low && 2.0 * low < high, "{low} and {high}");
}
