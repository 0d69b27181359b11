//! Faults that are refused with exit code 2, before any work.

use crate::project::{Project, QUICKSTART, assert_refused};

#[test]
fn a_faulty_pipeline_or_corpus_is_named() {
    let project = Project::tiny();
    project.write("empty.csv", "complex,simple\n");
    project.write("one.csv", "text,label\nuno,a\ndos,a\ntres,a\n");
    let cases: &[(&str, &[&str])] = &[
        ("--set finetune.epoch=2", &["unknown key `epoch`", "did you mean `epochs`"]),
        ("--set finetun.epochs=2", &["unknown stage `finetun`", "did you mean `finetune`"]),
        ("reprot", &["unknown stage `reprot`", "did you mean `report`"]),
        ("--set kde.kind=densty", &["`densty`", "did you mean `density`"]),
        ("--set split.reads=[report]", &["the stages form a cycle"]),
        ("--set finetune.epochs=many", &["`epochs`", "many"]),
        ("--set corpus.path=absent.csv", &["there is no file", "absent.csv"]),
        ("--set corpus.complex=hard", &["`hard`", "`topic`", "`simple`"]),
        ("--set corpus.path=empty.csv", &["empty.csv"]),
        ("--set corpus.path=one.csv --set corpus.text=text --set corpus.label=label", &["needs two classes"]),
        ("--set split.folds=61", &["`folds` is 61", "only 60 groups"]),
        ("--set freeze.top_layers=4", &["the model has 3 layers"]),
        ("--set model.name=./absent", &["absent"]),
    ];
    for (args, phrases) in cases {
        assert_refused(&mut project.duda(&format!("run {QUICKSTART} {args}")), phrases);
    }
    project.write("broken.yaml", "stages:\n  corpus: [\n");
    assert_refused(&mut project.duda("run broken.yaml"), &["broken.yaml", "line"]);
    assert!(!project.path("out").exists());
}

#[test]
fn a_model_that_the_hub_refuses_is_named() {
    let hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", hub.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in hub.incoming().flatten() {
            let _ = std::io::Read::read(&mut stream, &mut [0; 4096]);
            let _ = std::io::Write::write_all(
                &mut stream,
                b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n",
            );
        }
    });
    let project = Project::shipped();
    let mut run = project.duda(&format!("run {QUICKSTART}"));
    run.env("HF_ENDPOINT", endpoint).env("HF_HOME", project.path("hub"));
    assert_refused(&mut run, &["cannot fetch the model", "MiniLM"]);
}

#[test]
fn a_missing_runtime_is_named() {
    let project = Project::tiny();
    project.python("graphs.py", &["own.onnx", "0"]);
    let settings = "--set tokenizer.name=tiny --set import.path=own.onnx --set import.matrix.member=1 ";
    let run = || project.duda(&format!("run pipelines/own-models.yaml infer {settings}"));
    assert_refused(run().env("ORT_DYLIB_PATH", "absent.so"), &["ORT_DYLIB_PATH names absent.so"]);
    assert_refused(run().env("ORT_DYLIB_PATH", "data/pairs.csv"), &["cannot be loaded as ONNX Runtime"]);
    assert_refused(
        run().env_remove("ORT_DYLIB_PATH").env("XDG_CACHE_HOME", project.path("cache")).env("PATH", ""),
        &["ONNX Runtime is missing", "Install Python 3 with pip"],
    );
    assert!(!project.path("out").exists());
}
