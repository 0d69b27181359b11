//! Holds what duda stores to the recorded description of its formats.

use serde_json::Value;

use crate::chat_server::{ChatServer, says};
use crate::project::Project;

#[test]
fn runs_stores_and_bundles_are_as_the_record_describes_them() {
    let project = Project::tiny();
    let server = ChatServer::start(|_, _| says("uno, dos"));
    project.run("--set bundle.candidates=[] --set bundle.target_error=1 --set split.calibration=0.1");
    let chat =
        format!("run pipelines/unihd.yaml --out chat --set items.limit=1 --set generate.url={}", server.url);
    let result = project.json(&chat);
    let found = project.python("describe.py", &["out", "chat"]);
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/format.txt");
    std::fs::write(path, &found).unwrap();
    assert!(
        found == include_str!("formats/written.txt"),
        "{path} differs from formats/written.txt. Record an addition that old files can lack; for anything else, raise the \
         format and test a migration"
    );

    // A reply is found by this recipe, so a change to it would pay for every stored one again.
    let key = project.query(&result, "select request from replies limit 1")[0][0].take();
    let mut record: Value =
        serde_json::from_str(&project.read(&format!("chat/store/replies/{}.json", key.as_str().unwrap())))
            .unwrap();
    record.sort_all_objects();
    let hash =
        blake3::hash(format!("{}/chat/completions\n{}", server.url, record["request"]["body"]).as_bytes());
    assert_eq!(key, hash.to_hex()[..32]);
}
