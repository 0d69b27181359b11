//! Choosing a device, on a machine without a GPU.

use crate::project::{Project, QUICKSTART, assert_refused};

#[test]
fn cuda_without_a_gpu_is_refused_and_auto_says_what_it_chose() {
    let project = Project::tiny();
    assert_refused(&mut project.duda(&format!("run {QUICKSTART} --device cuda")), &["needs an NVIDIA GPU"]);
    let auto = project.duda(&format!("run {QUICKSTART} corpus")).assert().success();
    assert!(String::from_utf8_lossy(&auto.get_output().stderr).contains("no GPU was found"));
}
