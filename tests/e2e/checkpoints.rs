//! The forms that BETO may come in. Each has a bare `vocab.txt`, BETO's special ids and no `model_type`.

use crate::project::{Project, QUICKSTART, assert_refused};

fn predictions(project: &Project, form: &str) -> serde_json::Value {
    project.checkpoint(form, form, 0);
    let result = project.json(&format!(
        "run {QUICKSTART} infer --out out-{form} --set model.name={form} --set finetune.matrix.member=1"
    ));
    project.digest(&result, "predictions")
}

#[test]
fn pytorch_files_with_old_names_give_the_results_of_safetensors() {
    let project = Project::tiny();
    let expected = predictions(&project, "plain");
    assert_eq!(predictions(&project, "zip"), expected);
    assert_eq!(predictions(&project, "legacy"), expected);
    assert_ne!(predictions(&project, "no_pooler"), expected);
}

#[test]
fn a_cut_off_checkpoint_is_refused() {
    let project = Project::tiny();
    for (form, file) in
        [("plain", "model.safetensors"), ("zip", "pytorch_model.bin"), ("legacy", "pytorch_model.bin")]
    {
        project.checkpoint(form, form, 0);
        let name = format!("{form}/{file}");
        let bytes = std::fs::read(project.path(&name)).unwrap();
        for kept in [0, 100, bytes.len() / 2] {
            project.write(&name, &bytes[..kept]);
            assert_refused(
                &mut project.duda(&format!("run {QUICKSTART} model --set model.name={form}")),
                &[file],
            );
        }
    }
}
