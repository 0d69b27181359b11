//! Fetching a model from a stand-in for the hub on loopback, whose answers a test may spoil.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use assert_cmd::Command;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::project::{Project, assert_refused, closed_address};

const COMMIT: &str = "0123456789012345678901234567890123456789";
const WEIGHTS: &str = "model.safetensors";

#[derive(Clone)]
struct Request {
    /// The last part of its path: a file or a revision.
    name: String,
    path: String,
    has_token: bool,
    start: Option<usize>,
}

#[derive(Default)]
struct Reply {
    status: u16,
    headers: Vec<String>,
    body: Vec<u8>,
    /// The connection breaks after this many bytes.
    cut: Option<usize>,
}

fn status(status: u16, headers: &[&str]) -> Reply {
    Reply { status, headers: headers.iter().map(ToString::to_string).collect(), ..Reply::default() }
}

/// May change the right reply, given how often the same name was asked for before.
type Spoil = fn(&Request, usize, &mut Reply);

struct Server {
    address: String,
    requests: Arc<Mutex<Vec<Request>>>,
    spoil: Arc<Mutex<Spoil>>,
}

impl Server {
    fn new(answer: impl Fn(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { address, requests: Arc::default(), spoil: Arc::new(Mutex::new(|_, _, _| {})) };
        let (requests, spoil) = (server.requests.clone(), server.spoil.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let lines: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                let path = lines[0].split(' ').nth(1).unwrap().to_owned();
                let request = Request {
                    name: path.rsplit('/').next().unwrap().into(),
                    path,
                    has_token: lines.iter().any(|line| line.contains("hf_secret")),
                    start: lines
                        .iter()
                        .find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok()),
                };
                let mut requests = requests.lock().unwrap();
                let mut reply = answer(&request);
                let earlier = requests.iter().filter(|other| other.name == request.name).count();
                spoil.lock().unwrap()(&request, earlier, &mut reply);
                requests.push(request);
                let Reply { status, mut headers, body, cut } = reply;
                headers.push(format!("connection: close\r\ncontent-length: {}", body.len()));
                let head = format!("HTTP/1.1 {status} X\r\n{}\r\n\r\n", headers.join("\r\n"));
                let _ = stream.write_all(
                    &[head.as_bytes(), &body[..cut.unwrap_or(usize::MAX).min(body.len())]].concat(),
                );
            }
        });
        server
    }

    fn spoil(&self, spoil: Spoil) {
        self.requests.lock().unwrap().clear();
        *self.spoil.lock().unwrap() = spoil;
    }

    fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn file(content: Vec<u8>, request: &Request) -> Reply {
    let Some(start) = request.start else { return Reply { body: content, ..status(200, &[]) } };
    let range = format!("content-range: bytes {start}-{}/{}", content.len() - 1, content.len());
    Reply { body: content[start..].into(), ..status(206, &[&range]) }
}

/// As the real one does, the hub redirects to another server for the weights.
struct Hub {
    project: Project,
    hub: Server,
    storage: Server,
}

impl Hub {
    fn new() -> Self {
        let project = Project::shipped();
        project.checkpoint("model", "plain", 0);
        project.write("model/tokenizer_config.json", r#"{"do_lower_case": false}"#);
        project.write("p.yaml", "stages: {checkpoint: {name: owner/model}}");
        let (folder, weights) = (project.path("model"), project.path("model").join(WEIGHTS));
        let storage = Server::new(move |request| match request.path.starts_with("/first/") {
            true => status(302, &[&format!("location: /second/{WEIGHTS}")]),
            false => file(std::fs::read(&weights).unwrap(), request),
        });
        let location = format!("location: {}/first/hop", storage.address);
        let hub = Server::new(move |request| match std::fs::read(folder.join(&request.name)) {
            _ if request.path.starts_with("/api/") => {
                let names = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name());
                let siblings = Vec::from_iter(names.map(|name| json!({"rfilename": name.to_str()})));
                file(json!({"sha": COMMIT, "siblings": siblings}).to_string().into(), request)
            }
            Ok(content) if request.name == WEIGHTS => {
                let hash: String =
                    Sha256::digest(&content).iter().map(|byte| format!("{byte:02x}")).collect();
                let size = format!("x-linked-size: {}", content.len());
                status(302, &[&location, &format!("x-linked-etag: \"{hash}\""), &size])
            }
            Ok(content) => file(content, request),
            Err(_) => status(404, &["x-error-code: EntryNotFound"]),
        });
        Self { project, hub, storage }
    }

    /// With no pin and no stored result.
    fn run(&self) -> Command {
        let _ = std::fs::remove_file(self.project.path("p.lock"));
        let _ = std::fs::remove_dir_all(self.project.path("out"));
        let mut command = self.project.duda("run p.yaml");
        for name in
            ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_IMPLICIT_TOKEN"]
        {
            command.env_remove(name);
        }
        command.env("HF_ENDPOINT", &self.hub.address).env("HF_TOKEN", "hf_secret");
        command.env("HOME", self.project.path("home")).env("HF_HOME", "~/$PLACE").env("PLACE", "hf");
        command
    }

    fn cached(&self, folder: &str, name: &str) -> PathBuf {
        self.project.path(&format!("home/hf/hub/models--owner--model/{folder}/{COMMIT}/{name}"))
    }

    fn has_right(&self, name: &str) -> bool {
        std::fs::read(self.cached("snapshots", name)).ok()
            == std::fs::read(self.project.path("model").join(name)).ok()
    }
}

#[test]
fn the_token_stays_with_the_hub_and_the_cache_serves_when_the_hub_is_away() {
    let hub = Hub::new();
    hub.project.write("model/added_tokens.json", r#"{"la": 7}"#);
    hub.run().assert().success();
    assert!(hub.has_right(WEIGHTS) && hub.has_right("added_tokens.json"));
    assert!(hub.hub.requests().iter().all(|request| request.has_token));
    assert_eq!(Vec::from_iter(hub.storage.requests().iter().map(|request| request.has_token)), [false; 2]);

    hub.run().env("HF_ENDPOINT", closed_address()).assert().success();
    assert!(hub.project.read("p.lock").contains(COMMIT));
    hub.hub.spoil(|_, _, reply| *reply = status(404, &["x-error-code: RevisionNotFound"]));
    assert_refused(&mut hub.run(), &["RevisionNotFound"]);
}

#[test]
fn a_file_is_taken_as_missing_only_on_the_word_of_the_hub() {
    let hub = Hub::new();
    hub.hub.spoil(|request, _, reply| {
        if request.name == "tokenizer_config.json" {
            *reply = status(404, &[]);
        }
    });
    assert_refused(&mut hub.run(), &["tokenizer_config.json", "404"]);
    assert!(!hub.cached(".no_exist", "tokenizer_config.json").exists());

    // A mirror gives no code, and its list of files settles the matter.
    std::fs::remove_dir_all(hub.project.path("home")).unwrap();
    hub.hub.spoil(|_, _, reply| reply.headers.retain(|header| !header.starts_with("x-error-code")));
    hub.run().assert().success();
    assert!(hub.has_right("tokenizer_config.json") && hub.cached(".no_exist", "tokenizer.json").exists());
}

#[test]
fn a_busy_hub_is_asked_again_and_a_public_model_needs_no_valid_token() {
    let hub = Hub::new();
    hub.hub.spoil(|_, _, reply| *reply = status(401, &[]));
    assert_refused(&mut hub.run(), &["401", "may have expired"]);
    hub.hub.spoil(|_, _, reply| *reply = status(429, &["retry-after: 86400"]));
    assert_refused(&mut hub.run(), &["429"]);
    hub.hub.spoil(|request, earlier, reply| match (request.name.as_str(), earlier) {
        ("main", 0) => *reply = status(429, &[r#"ratelimit: "api";r=0;t=1"#]),
        (WEIGHTS, 0) => *reply = status(408, &[]),
        _ if request.has_token => *reply = status(401, &[]),
        _ => {}
    });
    hub.run().assert().success();
    assert!(hub.has_right(WEIGHTS));
}

#[test]
fn a_small_file_is_held_to_its_hash_in_git() {
    let hub = Hub::new();
    // `git hash-object` gives this for the two bytes `{}`.
    hub.project.write("model/tokenizer_config.json", "{}");
    const TAG: &str = r#"x-linked-etag: "9e26dfeeb6e641a33dae4961196235bdb965b21b""#;
    hub.hub.spoil(|request, _, reply| {
        if request.name == "tokenizer_config.json" {
            reply.headers.push(TAG.into());
        }
    });
    hub.run().assert().success();
    std::fs::remove_dir_all(hub.project.path("home")).unwrap();
    hub.project.write("model/tokenizer_config.json", "[]");
    assert_refused(&mut hub.run(), &["tokenizer_config.json", "SHA-1"]);
}

#[test]
fn a_download_is_checked_and_resumed() {
    let hub = Hub::new();
    hub.storage.spoil(|_, _, reply| reply.body.iter_mut().skip(5000).take(1).for_each(|byte| *byte ^= 1));
    assert_refused(&mut hub.run(), &[WEIGHTS, "SHA-256"]);
    assert!(!hub.cached("snapshots", WEIGHTS).exists());

    // One run leaves a part. The next takes it up, and again after a break of its own.
    hub.storage.spoil(|request, _, reply| match request.start {
        None => reply.cut = Some(1000),
        Some(_) => *reply = status(403, &[]),
    });
    assert_refused(&mut hub.run(), &[WEIGHTS, "403"]);
    hub.storage.spoil(|request, _, reply| reply.cut = (request.start == Some(1000)).then_some(500));
    hub.run().assert().success();
    let requests = hub.storage.requests();
    let starts =
        requests.iter().filter(|request| request.name == WEIGHTS).filter_map(|request| request.start);
    assert_eq!(Vec::from_iter(starts), [1000, 1500]);
    assert!(hub.has_right(WEIGHTS));
}
