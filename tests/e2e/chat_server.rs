//! A chat server on loopback that answers as a test tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

#[derive(Clone)]
pub struct Asked {
    pub prompt: String,
    pub body: Value,
    pub headers: String,
    pub at: Instant,
}

pub enum Answer {
    /// The status, any further header lines, and the body.
    Http(u16, &'static str, String),
    /// Holds the connection until the client gives up.
    Silence,
}

pub fn completion(message: Value, finish: &str) -> Answer {
    let usage = json!({"prompt_tokens": 30, "completion_tokens": 10});
    let body = json!({"choices": [{"message": message, "finish_reason": finish}], "usage": usage});
    Answer::Http(200, "", body.to_string())
}

pub fn says(text: &str) -> Answer {
    completion(json!({"role": "assistant", "content": text}), "stop")
}

/// A classifier's reply from a model of this name, whose tokens give `probability` to the label and the rest to `other`.
pub fn classifies(model: &str, [label, other]: [&str; 2], confidence: f64, probability: f64) -> Answer {
    let token = |text: &str, chance: f64| json!({"token": text, "logprob": chance.ln()});
    let step = |taken: Value, rivals: Vec<Value>| json!({"token": taken["token"], "logprob": taken["logprob"], "top_logprobs": ([vec![taken.clone()], rivals].concat())});
    let (start, end) = ("{\"label\": \"", format!("\", \"confidence\": {confidence}}}"));
    let tokens = [
        step(token(start, 1.0), vec![]),
        step(token(label, probability), vec![token(other, 1.0 - probability)]),
        step(token(&end, 1.0), vec![]),
    ];
    let choice = json!({"message": {"content": format!("{start}{label}{end}")}, "finish_reason": "stop", "logprobs": {"content": tokens}});
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10});
    Answer::Http(200, "", json!({"model": model, "choices": [choice], "usage": usage}).to_string())
}

impl Asked {
    /// The text that a classifier is asked about.
    pub fn text(&self) -> String {
        let data: Value =
            serde_json::from_str(self.body["messages"][1]["content"].as_str().unwrap()).unwrap();
        data["text"].as_str().unwrap().into()
    }
}

pub struct ChatServer {
    pub url: String,
    log: Arc<Mutex<Vec<Asked>>>,
}

impl ChatServer {
    /// `answer` is given the request, and all those before it.
    pub fn start(answer: impl Fn(&Asked, &[Asked]) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { url: format!("http://{}/v1", listener.local_addr().unwrap()), log: Arc::default() };
        let log = server.log.clone();
        let answer = Arc::new(answer);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let log = log.clone();
                let answer = answer.clone();
                std::thread::spawn(move || {
                    let asked = read(&stream)?;
                    let mut log = log.lock().unwrap();
                    let answer = answer(&asked, &log);
                    log.push(asked);
                    drop(log);
                    match answer {
                        Answer::Silence => stream.read(&mut [0]).map(drop),
                        Answer::Http(status, more, body) => {
                            let head = format!("HTTP/1.1 {status} X\r\nConnection: close\r\n{more}");
                            write!(stream, "{head}Content-Length: {}\r\n\r\n{body}", body.len())
                        }
                    }
                });
            }
        });
        server
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.log.lock().unwrap().clone()
    }
}

fn read(stream: &TcpStream) -> std::io::Result<Asked> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let headers = lines.collect::<Vec<_>>().join("\n");
    let length = headers.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let body: Value = serde_json::from_reader(reader.take(length.unwrap_or(0)))?;
    assert!(headers.starts_with("POST ") && headers.contains("/v1/chat/completions HTTP/"));
    Ok(Asked {
        prompt: body["messages"][0]["content"].as_str().unwrap().into(),
        body,
        headers,
        at: Instant::now(),
    })
}
