//! Prompts through a chat server: its faults, the budget, the key, and replies that are paid for once.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::json;

use crate::chat_server::{Answer, Asked, ChatServer, completion, says};
use crate::project::{Project, assert_refused, wait_for};

const KEY: &str = "sk-test-0123456789";

impl Project {
    /// The files under a folder that hold a text.
    pub fn files_with(&self, text: &str, folder: &str) -> Vec<String> {
        let grep = std::process::Command::new("grep")
            .args(["-rlF", text, folder])
            .current_dir(self.path(""))
            .output();
        String::from_utf8(grep.unwrap().stdout).unwrap().lines().map(String::from).collect()
    }
}

/// One prompt, which is just the word, for each of the words.
pub fn asking(words: &str, server: &str) -> (Project, String) {
    let project = Project::shipped();
    let lines: String =
        words.split(' ').map(|word| format!("Dice {word} aquí.\t{word}\tuno\tuno\tdos\n")).collect();
    project.write("items.tsv", lines);
    project.write("word.txt", "{{ word }}");
    let stages = "stages:
  items: {path: items.tsv}
  prompt: {reads: [items], template: word.txt}
  generate: {reads: [prompt], model: m, concurrency: 1}
  parse: {reads: [items, generate]}
  tsar: {reads: [items, parse]}
  report: {kind: lexical_report, reads: [items, parse, tsar]}";
    project.write("chat.yaml", stages);
    (project, format!("run chat.yaml --out out --set generate.url={server}"))
}

#[test]
fn passing_faults_are_retried_and_bad_replies_are_kept_counted_and_shown() {
    let server = ChatServer::start(|asked, before| {
        let is_first = before.iter().all(|earlier| earlier.prompt != asked.prompt);
        match asked.prompt.as_str() {
            "limited" if is_first => Answer::Http(429, "Retry-After: 2\r\n", "{}".into()),
            "crashed" if is_first => Answer::Http(500, "", "oops".into()),
            "slow" if is_first => Answer::Silence,
            "broken" => Answer::Http(200, "", "{\"choices\": [<b>".into()),
            "null" => completion(json!({"content": null}), "stop"),
            "refusal" => completion(json!({"content": null, "refusal": "No."}), "stop"),
            "long" => Answer::Http(400, "", r#"{"error": {"code": "context_length_exceeded"}}"#.into()),
            "cut" => completion(json!({"content": "1. uno 2. do"}), "length"),
            "prose" => says("Es una palabra que se usa mucho en los textos."),
            _ => says("1. Uno\n2. tres"),
        }
    });
    let (project, run) = asking("limited crashed slow broken null refusal long cut prose", &server.url);
    let result = project.json(&format!("{run} --set generate.request_timeout=3"));
    let statuses = project.query(&result, "select string_agg(status, ' ' order by item) from replies");
    assert_eq!(statuses[0][0], "ok ok ok unreadable empty refused refused truncated unparsed");
    let asked = server.asked();
    assert_eq!(asked.len(), 9 + 4);
    assert!(asked[1].at - asked[0].at >= Duration::from_secs(2));
    let first = project.query(&result, "select value from lexical_metrics where metric = 'acc@1'");
    assert_eq!(first[0][0], 4.0 / 9.0);
    let page = project.read("out/latest/report.html");
    assert!(
        page.contains("1 empty, 2 refused, 1 truncated, 1 unparsed, 1 unreadable")
            && page.contains("[&lt;b&gt;")
    );
}

#[test]
fn reasoning_is_no_answer_in_brackets_or_in_parts() {
    let server = ChatServer::start(|asked, _| match asked.prompt.as_str() {
        "brackets" => says("[THINK]1. plantar\n2. regar\n[/THINK]1. pagar\n2. ingresar"),
        _ => {
            let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "1. plantar"}]});
            completion(
                json!({"content": [thinking, {"type": "text", "text": "1. pagar\n2. ingresar"}]}),
                "stop",
            )
        }
    });
    let (project, run) = asking("brackets parts", &server.url);
    let found = project.query(
        &project.json(&run),
        "select string_agg(substitute, ' ' order by item, rank) from substitutes",
    );
    assert_eq!(found[0][0], "pagar ingresar pagar ingresar");
}

#[test]
fn a_model_that_only_thinks_stops_the_run_early_and_a_second_run_pays_nothing() {
    for message in
        [json!({"content": null, "reasoning_content": "Veamos"}), json!({"content": "<think>1. uno"})]
    {
        let server = ChatServer::start(move |_, _| completion(message.clone(), "length"));
        let (project, run) = asking("a b c d e f g h", &server.url);
        for _ in 0..2 {
            assert_refused(&mut project.duda(&run), &["3 of 3 replies", "`parameters.max_tokens`"]);
        }
        assert_eq!(server.asked().len(), 3);
    }
}

#[test]
fn a_request_that_was_too_long_is_sent_again_by_the_next_run() {
    let server = ChatServer::start(|_, before| match before.len() {
        1 | 2 => Answer::Http(400, "", r#"{"error": {"type": "exceed_context_size_error"}}"#.into()),
        _ => says("uno, dos"),
    });
    let (project, run) = asking("a b", &server.url);
    for (statuses, asked) in [("ok refused", 2), ("ok refused", 3), ("ok ok", 4), ("ok ok", 4)] {
        let found =
            project.query(&project.json(&run), "select string_agg(status, ' ' order by item) from replies");
        assert_eq!((found[0][0].as_str().unwrap(), server.asked().len()), (statuses, asked));
    }
}

#[test]
fn a_bad_key_or_a_spent_quota_is_not_retried_and_the_key_reaches_no_file() {
    let server = ChatServer::start(|asked, _| match asked.prompt.as_str() {
        "key" => Answer::Http(401, "", json!({"error": {"message": asked.headers}}).to_string()),
        "quota" => Answer::Http(
            429,
            "",
            json!({"error": {"type": "insufficient_quota", "message": KEY}}).to_string(),
        ),
        _ => says(&asked.headers),
    });
    for (words, phrase) in [("echo key more", "OPENAI_API_KEY"), ("echo quota more", "quota is spent")] {
        let (project, run) = asking(words, &server.url);
        let run = format!("{run} --set generate.key_variable=OPENAI_API_KEY");
        let output = project.duda(&run).env("OPENAI_API_KEY", KEY).assert().code(2).get_output().clone();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(error.contains(phrase) && !error.contains(KEY), "{error}");
        assert!(!project.files_with("Bearer", "out").is_empty() && project.files_with(KEY, "out").is_empty());
    }
    assert_eq!(server.asked().len(), 4);
    assert!(server.asked()[0].headers.contains(&format!("authorization: Bearer {KEY}")));
}

#[test]
fn a_loopback_server_gets_no_key_that_was_not_named_and_no_proxy_sees_anything() {
    let server = ChatServer::start(|_, _| says("uno, dos"));
    let proxy = ChatServer::start(|_, _| says("tres"));
    let project = Project::shipped();
    for (pipeline, host, named) in
        [("unihd", "127.0.0.1", "null"), ("sixto", "localhost", "null"), ("unihd", "localhost", "OWN")]
    {
        let url = server.url.replace("127.0.0.1", host);
        let flags =
            format!("--set items.limit=1 --set generate.url={url} --set generate.key_variable={named}");
        assert!(!project.read(&format!("pipelines/{pipeline}.yaml")).contains("key_variable:"));
        let before = server.asked().len();
        let mut run = project.duda(&format!("run pipelines/{pipeline}.yaml generate {flags}"));
        run.envs(["OPENAI_API_KEY", "AZURE_OPENAI_API_KEY"].map(|name| (name, KEY))).env("OWN", "own-key");
        run.envs(["HTTP_PROXY", "ALL_PROXY"].map(|name| (name, proxy.url.trim_end_matches("/v1"))));
        run.env_remove("NO_PROXY").env_remove("no_proxy").assert().success();
        let asked = server.asked().split_off(before);
        let is_right = |asked: &Asked| {
            !asked.headers.contains(KEY) && asked.headers.contains("own-key") == (named == "OWN")
        };
        assert!(!asked.is_empty() && asked.iter().all(is_right));
    }
    assert!(proxy.asked().is_empty());
}

#[test]
fn a_key_follows_no_redirect_and_is_refused_among_the_settings() {
    let elsewhere = ChatServer::start(|_, _| says("uno"));
    let location: &str = format!("Location: {}/chat/completions\r\n", elsewhere.url).leak();
    let server = ChatServer::start(move |_, _| Answer::Http(307, location, String::new()));
    let (project, run) = asking("a", &server.url);
    assert_refused(
        project.duda(&format!("{run} --set generate.key_variable=OWN")).env("OWN", KEY),
        &["redirect"],
    );
    for setting in [format!("?api-key={KEY}"), format!(" --set generate.parameters.api_key={KEY}")] {
        assert_refused(&mut project.duda(&format!("{run}{setting}")), &["`key_variable`"]);
    }
    assert_eq!((server.asked().len(), elsewhere.asked().len()), (1, 0));
    assert_eq!(project.files_with(KEY, "out"), [""; 0]);
}

#[test]
fn only_a_finished_reply_is_good_and_only_an_aborted_one_is_asked_for_again() {
    let server = ChatServer::start(|asked, before| {
        let message = json!({"content": "1. pagar\n2. satisf"});
        match asked.prompt.as_str() {
            _ if before.iter().any(|earlier| earlier.prompt == asked.prompt) => says("1. pagar\n2. dar"),
            "missing" => Answer::Http(200, "", json!({"choices": [{"message": message}]}).to_string()),
            reason => completion(message, reason),
        }
    });
    let (project, run) = asking("stop eos length novel missing abort error repetition", &server.url);
    let outcome = |result| {
        let statuses = "select string_agg(status, ' ' order by item) from replies";
        let fragments = "select count(*) from substitutes where substitute = 'satisf'";
        project.query(&result, &format!("select ({statuses}), ({fragments})"))[0].take()
    };
    assert_eq!(outcome(project.json(&run)), json!([format!("ok ok{}", " truncated".repeat(6)), 2]));
    assert!(project.read("out/latest/report.html").contains("broke off 3 replies"));
    assert_eq!(outcome(project.json(&run)), json!(["ok ok truncated truncated truncated ok ok ok", 2]));
    project.json(&format!("{run} --force generate"));
    assert_eq!(server.asked().len(), 8 + 3);
}

#[test]
fn an_aborted_reply_that_an_earlier_release_stored_is_asked_for_again() {
    let server = ChatServer::start(|_, _| says("uno, dos"));
    let (project, run) = asking("a", &server.url);
    project.json(&run);
    project.edit(&project.files_with("finish_reason", "out/store/replies")[0], "stop", "abort");
    std::fs::remove_dir_all(project.path("out/store/artifacts")).unwrap();
    assert_eq!(project.query(&project.json(&run), "select status from replies"), json!([["ok"]]));
    assert_eq!(server.asked().len(), 2);
}

#[test]
fn the_limit_on_tokens_reaches_ollama_and_a_server_that_refuses_its_older_name() {
    let ollama = ChatServer::start(|_, _| says("uno, dos"));
    let strict = ChatServer::start(|asked, _| match asked.body.get("max_tokens") {
        Some(_) => Answer::Http(400, "", json!({"error": "Unsupported parameter: 'max_tokens'"}).to_string()),
        None => says("uno, dos"),
    });
    for (server, more, expected) in [
        (ollama, "", json!([[900, 900], [900, 900]])),
        (strict, "--set generate.parameters.max_tokens=null", json!([[900, 900], [null, 900], [null, 900]])),
    ] {
        let (project, run) = asking("a b", &server.url);
        project.json(&format!("{run} --set generate.parameters.max_completion_tokens=900 {more}"));
        let limits = |asked: &Asked| json!([asked.body["max_tokens"], asked.body["max_completion_tokens"]]);
        assert_eq!(json!(Vec::from_iter(server.asked().iter().map(limits))), expected);
        // A reply is stored under the request as the settings give it, whatever was sent.
        assert_eq!(project.files_with(r#""max_tokens": 900"#, "out/store/replies"), [""; 0]);
    }
}

#[test]
fn a_setting_that_makes_two_prompts_one_is_refused_before_any_work() {
    let server = ChatServer::start(|_, _| says("uno, dos"));
    let (project, run) = asking("a", &server.url);
    project.write("copy.txt", project.read("pipelines/prompts/word-en.txt"));
    for (pipeline, setting, phrase) in [
        ("sixto", "generate.parameters.temperature=0", "`parameters.temperature`"),
        ("unihd", "generate.parameters.temperature=null", "`parameters.temperature`"),
        (
            "sixto",
            "word.matrix.template=[pipelines/prompts/word-en.txt,copy.txt]",
            "same text and temperature",
        ),
    ] {
        let flags = format!("--out out --set generate.url={} --set {setting}", server.url);
        assert_refused(
            &mut project.duda(&format!("run pipelines/{pipeline}.yaml {flags}")),
            &["count twice", phrase],
        );
    }
    assert!(server.asked().is_empty() && !project.path("out").exists());
    let alone = project.json(&format!("{run} --set generate.parameters.temperature=1"));
    assert_eq!(project.query(&alone, "select temperature from replies"), json!([[1.0]]));
}

#[test]
fn a_server_that_is_away_or_keeps_failing_gives_one_error() {
    let (project, run) = asking("uno dos", &crate::project::closed_address());
    assert_refused(&mut project.duda(&run), &["cannot reach the chat server", "`url`"]);
    let server = ChatServer::start(|_, _| Answer::Http(503, "", "loading".into()));
    let (project, run) = asking("uno dos", &server.url);
    project.duda(&format!("{run} --set generate.request_retries=1")).assert().code(1);
    assert_eq!(server.asked().len(), 2);
}

#[test]
fn after_a_kill_no_stored_request_is_sent_again() {
    let server =
        ChatServer::start(
            |_, before| if (5..7).contains(&before.len()) { Answer::Silence } else { says("uno, dos") },
        );
    let (project, run) = asking("a b c d e f g h i j", &server.url);
    let run = format!("{run} --set generate.concurrency=2");
    let mut child = project.spawn(&run);
    wait_for("both threads to hang", || server.asked().len() == 7);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(project.json(&format!("{run} --dry-run"))["estimate"]["requests"], 5);

    project.json(&run);
    project.json(&format!("{run} --force generate --force parse"));
    let prompts: Vec<String> = server.asked().into_iter().map(|asked| asked.prompt).collect();
    assert_eq!(prompts.len(), 12);
    assert!(prompts[7..].iter().all(|prompt| !prompts[..5].contains(prompt)));
}

#[test]
fn a_budget_stops_a_run_before_and_while_it_spends() {
    let server = ChatServer::start(|_, _| says("uno, dos"));
    let (project, run) = asking("a b c", &server.url);
    assert_refused(
        &mut project.duda(&format!("{run} --set generate.budget.requests=2")),
        &["3 new requests"],
    );
    assert_refused(
        &mut project.duda(&format!("{run} --set generate.budget.tokens=700")),
        &["`budget.tokens`"],
    );
    assert!(server.asked().is_empty());
    let low = "--set generate.parameters.max_tokens=1 --set generate.budget.tokens=60";
    assert_refused(&mut project.duda(&format!("{run} {low}")), &["have taken 80 tokens"]);
}

#[test]
fn the_shipped_ensembles_ask_what_they_estimate_and_keep_a_sentence_as_text() {
    let server = ChatServer::start(|asked, _| match asked.body["temperature"].as_f64() {
        _ if asked.prompt.contains("Hard word: abonar\n") => says("1. pagar 2. dar"),
        Some(0.3) => says("1. frío 2. dar"),
        _ => says("1. calor 2. dar"),
    });
    let project = Project::shipped();
    let hostile = r#"Dijo "{{ 7 * 7 }}" y {% raw <b>{word}</b>"#;
    let example = project.read("data/lexical-examples.tsv");
    project.write(
        "items.tsv",
        format!("{hostile}\tDijo\thabló\nDebe abonar.\tabonar\tpagar\n{example}Otra.\tfalta\tx\n"),
    );
    let flags = format!("--out out --set items.path=items.tsv --set generate.url={}", server.url);
    let run = format!("run pipelines/unihd.yaml {flags}");
    assert_eq!(project.json(&format!("{run} --dry-run"))["estimate"]["requests"], 30);
    let result = project.json(&run);
    let asked = server.asked();
    assert_eq!(asked.iter().map(|asked| asked.body.to_string()).collect::<HashSet<_>>().len(), 30);
    assert_eq!(asked.iter().filter(|asked| asked.prompt.contains(hostile)).count(), 4);
    assert!(asked.iter().any(|asked| asked.prompt.contains("Answer: 1. impulsar 2. promover")));

    let best = "select substitute, confidence from substitutes where system = 'unihd' and rank = 1 and item < 2 order by item";
    assert_eq!(project.query(&result, best), json!([["dar", 0.9], ["pagar", 1.0]]));
    let figure =
        "select value, items from lexical_metrics where system = 'unihd' and metric = 'confidence_auroc'";
    assert_eq!(project.query(&result, figure), json!([[1.0, 3]]));
    let page = project.read("out/latest/report.html");
    assert!(
        page.contains("scoring: line 3 (fomentar), line 4 (copiosas)") && page.contains("line 5 (falta)")
    );
    assert!(page.contains("0.7771") && page.contains("<mark>pagar ✓") && !page.contains("<b>{word}"));

    let spanish = "--set context.template=pipelines/prompts/context-es.txt";
    let result = project.json(&format!("run pipelines/sixto.yaml {flags} {spanish}"));
    assert_eq!(project.query(&result, "select count(distinct system) from replies")[0][0], 15);
    project.write("pipelines/prompts/word-es.txt", "Sinónimos de {word}");
    assert_refused(
        &mut project.duda(&format!("run pipelines/sixto.yaml {flags}")),
        &["word-es.txt", "{{ word }}"],
    );
}
