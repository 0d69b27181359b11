//! Running in int8.

use serde_json::json;

use crate::project::Project;

#[test]
fn precision_is_in_the_key_and_the_report() {
    let project = Project::tiny();
    project.run("");
    assert!(!project.read("out/latest/report.html").contains("int8"));
    let result = project.run("--set dropout.precision=int8");
    let rerun = "select count(*) from tasks where stage in ('dropout', 'infer') and not cached";
    assert_eq!(project.query(&result, rerun), json!([[6]]));
    assert!(project.read("out/latest/report.html").contains("dropout passes were computed in int8"));
}

#[test]
fn precision_as_an_axis_becomes_a_column() {
    let project = Project::tiny();
    let result = project.run("infer --set infer.matrix.precision=[f32,int8]");
    let gaps = "select max(probs[1]) - min(probs[1]) gap, count(distinct precision) n from predictions \
                group by fold, member, id";
    let summary = format!("select min(n), max(gap) between 1e-7 and 0.05 from ({gaps})");
    assert_eq!(project.query(&result, &summary), json!([[2, true]]));
}
