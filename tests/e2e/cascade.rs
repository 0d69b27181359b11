//! A tiny model, then a chat model on a server that the test runs, then a person.

use serde_json::{Value, json};

use crate::chat_server::{Answer, Asked, ChatServer, classifies};
use crate::project::{Project, assert_refused, closed_address, draw};

const CLASSES: [&str; 2] = ["dinero", "trabajo"];
const STUDY: &str = "study texts.csv --model tiny --effort quick --cascade --target-error 0.1 --out out";
const PREDICT: &str = "predict tested.csv --model out/latest/bundle";

fn label(text: &str) -> usize {
    if text.starts_with("La") { usize::from(text.contains("trabajo")) } else { usize::from(draw(text) < 0.5) }
}

/// Half the texts name their class. The others' labels cannot be learnt, but the chat model knows most.
fn project() -> Project {
    let project = Project::shipped();
    project.checkpoint("tiny", "plain", 0);
    let words = ["de", "la", "que", "el", "en", "los", "por", "con"];
    let line = |index: usize| {
        let tail = Vec::from_iter((0..4).map(|digit| words[index >> (3 * digit) & 7])).join(" ");
        let text = if index % 4 < 2 {
            format!("La {0} {0} {0} {tail}", CLASSES[index % 2])
        } else {
            format!("Es un plazo {tail}")
        };
        format!("{text},{},{}\n", CLASSES[label(&text)], CLASSES[chat_answer(&text).0])
    };
    project.write("texts.csv", format!("text,label,stored\n{}", String::from_iter((0..2400).map(line))));
    project
}

/// With its tokens' probability.
fn chat_answer(text: &str) -> (usize, f64) {
    let is_sure = draw(format!("sure {text}")) < 0.7;
    let is_wrong = draw(format!("luck {text}")) < if is_sure { 0.02 } else { 0.5 };
    (label(text) ^ usize::from(is_wrong), if is_sure { 0.95 } else { 0.6 })
}

fn serving(model: &'static str) -> ChatServer {
    ChatServer::start(move |asked: &Asked, _| {
        let (class, probability) = chat_answer(&asked.text());
        classifies(model, [CLASSES[class], CLASSES[1 - class]], 90.0, probability)
    })
}

fn predict(project: &Project, flags: &str) -> (Vec<Value>, String) {
    let output =
        project.duda(&format!("{PREDICT} --format jsonl {flags}")).assert().success().get_output().clone();
    let rows = serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect();
    (rows, String::from_utf8(output.stderr).unwrap())
}

/// The share that is decided, and the share of those that is wrong.
fn outcome(rows: &[Value]) -> [f64; 2] {
    let decided = Vec::from_iter(rows.iter().filter(|row| row["decision"] != "review"));
    let wrong =
        decided.iter().filter(|row| row["label"] != CLASSES[label(row["text"].as_str().unwrap())]).count();
    [decided.len() as f64 / rows.len() as f64, wrong as f64 / decided.len() as f64]
}

#[track_caller]
fn assert_as_reported(found: &[f64], reported: &Value) {
    assert!(
        found.iter().enumerate().all(|(at, own)| (own - reported[at].as_f64().unwrap()).abs() < 1e-9),
        "{found:?} against {reported}"
    );
}

#[test]
fn a_bundles_cascade_does_what_its_report_said_and_only_on_the_server_and_model_that_it_may_use() {
    let project = project();
    let fitted_on = serving("models/mock-1");
    let costs = "--prices 2,10 --review-cost 0.01 --examples 1";
    let result = project
        .json(&format!("{STUDY} --label label --chat-url {} --chat-model mock {costs}", fitted_on.url));
    assert_eq!(
        [&result["answers"][2]["question"], &result["answers"][2]["short"]],
        ["Is the chat model worth it?", "Yes"]
    );
    assert!(
        project.read("out/latest/bundle/README.md").contains("A call costs 0.000300, and a review 0.0100.")
    );
    assert!(project.path("out/latest/report/figures/cascade.svg").exists());
    assert!(!project.read("out/latest/bundle/cascade.json").contains("127.0.0.1"));
    // The run's predictions are the small model's alone.
    assert_eq!(project.query(&result, "select count(stated_indices) from predictions"), json!([[0]]));
    let reported = |route: &str| {
        project.query(
            &result,
            &format!("select decided, error, calls from cascade where is_chosen and route = '{route}'"),
        )[0]
        .take()
    };
    let tested = project.query(
        &result,
        "select string_agg(text, chr(10)) from examples join folds using (id) where role = 'test'",
    );
    project.write("tested.csv", format!("text\n{}\n", tested[0][0].as_str().unwrap()));

    let studied = fitted_on.asked();
    let (alone, _) = predict(&project, "");
    assert_as_reported(&outcome(&alone), &reported("first"));
    assert!(alone[0].get("answered_by").is_none() && fitted_on.asked().len() == studied.len());

    let elsewhere = serving("/other/folder/mock-1");
    let (both, _) = predict(&project, &format!("--chat-url {}", elsewhere.url));
    let [decided, error] = outcome(&both);
    assert_as_reported(
        &[decided, error, elsewhere.asked().len() as f64 / both.len() as f64],
        &reported("cascade"),
    );
    assert!(
        decided > outcome(&alone)[0] + 0.2 && elsewhere.asked().len() < both.len(),
        "{} {}",
        reported("first"),
        reported("cascade")
    );
    assert!(elsewhere.asked().iter().all(|asked| studied.iter().any(|own| own.body == asked.body)));
    for file in ["both.csv", "both.parquet"] {
        project.duda(&format!("{PREDICT} --chat-url {} --output {file}", elsewhere.url)).assert().success();
        let by_chat =
            project.query(&result, &format!("select count(*) from '{file}' where answered_by = 'chat'"));
        assert_eq!(by_chat[0][0], both.iter().filter(|row| row["answered_by"] == "chat").count());
    }

    let denying = ChatServer::start(|_, _| Answer::Http(403, "", String::new()));
    for url in [closed_address(), denying.url] {
        let (rows, warning) = predict(&project, &format!("--chat-url {url}"));
        assert!(warning.contains("the chat server failed"), "{warning}");
        for (row, with_server) in rows.iter().zip(&both) {
            assert!(
                if with_server["answered_by"] == "chat" {
                    row["reason"] == "no_reply"
                } else {
                    row == with_server
                },
                "{row}"
            );
        }
    }
    assert_refused(
        &mut project.duda(&format!("{PREDICT} --chat-url {}", serving("mock-2").url)),
        &["`mock-2`", "only for `mock-1`"],
    );
    assert_refused(
        &mut project
            .duda(&format!("predict data/notice.txt --model out/latest/bundle --chat-url {}", elsewhere.url)),
        &["whole texts"],
    );
    // Another prompt is another cascade.
    let stored = project.read("out/latest/bundle/cascade.json");
    std::fs::remove_file(project.path("out/latest/bundle/cascade.json")).unwrap();
    project.write("out/latest/bundle/cascade.json", stored.replace("Classify the text", "Guess"));
    assert_refused(
        &mut project.duda(&format!("{PREDICT} --chat-url {}", elsewhere.url)),
        &["cascade.json is damaged"],
    );
}

#[test]
#[ignore = "needs Chromium, npm and pdftotext"]
fn a_column_of_answers_is_measured_as_a_second_step_and_gives_the_bundle_nothing_to_ask() {
    let project = project();
    let result = project.json(&format!("{} --label label --predicted stored", STUDY.replace("0.1", "0.2")));
    assert_eq!(project.query(&result, "select count(*) from cascade where is_chosen"), json!([[3]]));
    assert!(
        crate::browser::open(&project, "latest/report.html")["text"]
            .as_str()
            .unwrap()
            .contains("Is the chat model worth it?")
    );
    let connect = format!("predict texts.csv --model out/latest/bundle --chat-url {}", closed_address());
    assert_refused(&mut project.duda(&connect), &["holds no cascade"]);
    let run = "run out/pipeline.yaml --out out --set";
    assert_refused(&mut project.duda(&format!("{run} bundle.each_class=true")), &["one promise"]);
    assert_refused(&mut project.duda(&format!("{run} bundle.review_cost=1")), &["`call_cost`"]);
}

#[test]
fn a_study_of_several_folds_pays_only_for_the_fold_that_its_bundle_takes() {
    let project = project();
    let lines = Vec::from_iter(project.read("texts.csv").lines().map(String::from));
    let study = format!("{STUDY} --label label --chat-url {} --chat-model mock --dry-run", closed_address());
    project.write("texts.csv", lines[..1200].join("\n"));
    let requests = project.json(&study)["estimate"]["requests"].as_u64().unwrap();
    assert!((450..600).contains(&requests), "{requests}");
    project.write("texts.csv", lines[..900].join("\n"));
    assert_refused(&mut project.duda(&study), &["too few labels"]);
}
