//! Input past each stated limit is refused under a memory cap of 2 GB, and no name leaves its folder.

use crate::project::{Project, assert_refused};

#[test]
fn input_past_each_limit_is_refused_within_the_memory_cap() {
    let project = Project::shipped();
    let cases: Vec<(String, String)> = serde_json::from_str(&project.python("oversized.py", &[])).unwrap();
    assert!(cases.len() > 10);
    for (command, phrase) in cases {
        assert_refused(&mut project.limited("-v 2000000", &command), &[&phrase]);
    }
}

#[test]
fn a_name_cannot_leave_the_output_folder() {
    let project = Project::shipped();
    for pipeline in ["name: ../up\nstages: {corpus: {}}", "stages: {'a/../../b': {kind: corpus}}"] {
        project.write("names.yaml", pipeline);
        assert_refused(&mut project.duda("run names.yaml"), &["cannot be a name"]);
    }
    assert_refused(
        &mut project.duda("run pipelines/unihd.yaml --set fuse.name=../../x"),
        &["cannot name a system"],
    );
    project.write("...yaml", "stages: {corpus: {path: data/pairs.csv}}");
    project.json("run ...yaml");
    assert!(!project.path("runs").exists());
}
