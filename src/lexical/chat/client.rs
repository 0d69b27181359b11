//! Sends one request, and tries again where that can help.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::Value;

use super::completion::rejects_prompt;
use super::{Completion, Request, Status};
use crate::support::error::{bad_input, require};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);
/// A shorter key is a placeholder such as `ollama`, and blanking it would garble replies.
const SHORTEST_SECRET: usize = 8;
/// OpenAI answers these with 429, like a rate limit, but waiting does not mend them.
const SPENT: [&str; 4] =
    ["insufficient_quota", "credit_balance_exhausted", "spend_limit_exceeded", "usage_limit_exceeded"];

#[derive(Clone, Copy)]
pub struct RetryPolicy {
    pub timeout: Duration,
    pub retries: u32,
}

pub struct Client {
    http: reqwest::blocking::Client,
    key: String,
    key_variable: String,
    retry_policy: RetryPolicy,
    /// A rate limit holds for every thread.
    paused_until: Mutex<Instant>,
    has_connected: AtomicBool,
    stopped: AtomicBool,
}

enum Attempt {
    Answered(String),
    /// It may be mended by asking again. If it is not, it is the reply.
    Unreadable(String),
    Failed(String),
}

/// The address of chat completions, from a server's base URL.
pub fn endpoint(base: &str) -> Result<String> {
    let url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| {
        bad_input!("`url` must be an http or https address, such as http://127.0.0.1:8080/v1")
    })?;
    require!(
        url.username().is_empty() && url.password().is_none(),
        "`url` holds a password, which the run's files would keep. Put the key in the variable that `key_variable` names"
    );
    let path = format!(
        "{}/chat/completions",
        url.path().trim_end_matches('/').trim_end_matches("/chat/completions")
    );
    url.set_path(&path);
    Ok(url.into())
}

impl Client {
    pub fn new(key_variable: &str, retry_policy: RetryPolicy) -> Result<Self> {
        let key = std::env::var(key_variable).unwrap_or_default().trim().to_owned();
        let mut headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        if !key.is_empty() {
            let mut value = HeaderValue::try_from(format!("Bearer {key}"))
                .map_err(|_| bad_input!("{key_variable} holds a character that no key has. Set it again"))?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        let http = crate::support::http::client()
            .default_headers(headers)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .build()?;
        let paused_until = Mutex::new(Instant::now());
        let key_variable = key_variable.to_owned();
        Ok(Self {
            http,
            key,
            key_variable,
            retry_policy,
            paused_until,
            has_connected: false.into(),
            stopped: false.into(),
        })
    }

    /// Lets the requests in flight finish, and sends no more.
    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }

    /// The body of the response.
    pub fn ask(&self, request: &Request) -> Result<String> {
        let mut back_off = Duration::ZERO;
        let mut tries = 0;
        loop {
            self.wait(Instant::now() + back_off)?;
            tries += 1;
            match self.attempt(request)? {
                Attempt::Answered(body) => return Ok(body),
                Attempt::Unreadable(body) if tries > self.retry_policy.retries.min(1) => return Ok(body),
                Attempt::Failed(cause) if tries > self.retry_policy.retries => {
                    return Err(anyhow!(
                        "{} failed {tries} times in a row: {cause}. Run again later, or change `request_retries`, \
                         `request_timeout` or `concurrency`",
                        request.url
                    ));
                }
                _ => {}
            }
            // The jitter keeps threads from coming back together. It reaches no result.
            back_off =
                (back_off * 2).clamp(FIRST_WAIT, LONGEST_BACK_OFF).mul_f64(rand::random_range(0.8..1.0));
        }
    }

    fn wait(&self, until: Instant) -> Result<()> {
        while !self.stopped.load(Ordering::Relaxed) {
            if Instant::now() >= self.paused_until.lock().map_or(until, |paused| until.max(*paused)) {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Err(anyhow!("another request failed"))
    }

    fn attempt(&self, Request { url, body }: &Request) -> Result<Attempt> {
        let sent = self.http.post(url).timeout(self.retry_policy.timeout).body(body.to_string()).send();
        let (status, wait, body) =
            match sent.and_then(|got| Ok((got.status(), retry_after(got.headers()), got.text()?))) {
                Ok(response) => response,
                Err(error) => {
                    let unreachable = error.is_connect() && !self.has_connected.load(Ordering::Relaxed);
                    let cause = anyhow!(error).root_cause().to_string();
                    require!(
                        !unreachable,
                        "cannot reach the chat server at {url} ({cause}). Start it, or correct `url`"
                    );
                    return Ok(Attempt::Failed(cause));
                }
            };
        self.has_connected.store(true, Ordering::Relaxed);
        // Some servers quote the key back.
        let body = if self.key.len() >= SHORTEST_SECRET { body.replace(&self.key, "[key]") } else { body };
        let said = format!("{status} ({})", message(&body));
        let remedy = match status.as_u16() {
            200..300 if Completion::of(&body).status == Status::Unreadable => {
                return Ok(Attempt::Unreadable(body));
            }
            200..300 => return Ok(Attempt::Answered(body)),
            400 | 413 | 422 if rejects_prompt(&body) => return Ok(Attempt::Answered(body)),
            // OpenAI's message quotes part of the key.
            401 => {
                let variable = &self.key_variable;
                return Err(bad_input!("{url} answered {status}. Put a valid key in {variable}"));
            }
            403 => format!("Check what the key in {} may use", self.key_variable),
            code if code == 402 || (code == 429 && SPENT.iter().any(|mark| body.contains(mark))) => {
                "The quota is spent: add credit, then run again".into()
            }
            408 | 409 | 429 | 500.. => {
                let wait = wait.unwrap_or_default();
                anyhow::ensure!(
                    wait <= LONGEST_RETRY_AFTER,
                    "{url} answered {said}, and asks for a wait of {} s. Run again then",
                    wait.as_secs()
                );
                if let Ok(mut paused) = self.paused_until.lock() {
                    *paused = (Instant::now() + wait).max(*paused);
                }
                return Ok(Attempt::Failed(said));
            }
            _ => "Check `url`, which usually ends in /v1, and `model` and `parameters`".into(),
        };
        Err(bad_input!("{url} answered {said}. {remedy}"))
    }
}

/// OpenAI's header in milliseconds, or the standard one in seconds or as a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name: &str| text(name)?.parse::<f64>().ok();
    let seconds =
        number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after")).or_else(|| {
            let date = jiff::fmt::rfc2822::parse(text("retry-after")?).ok()?;
            Some(date.timestamp().duration_since(jiff::Timestamp::now()).as_secs_f64())
        });
    Duration::try_from_secs_f64(seconds?).ok()
}

/// The start of an error's message, wherever the server puts it.
fn message(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let found =
        ["/error/message", "/error", "/message", "/detail"].iter().find_map(|at| json.pointer(at)?.as_str());
    found.unwrap_or(body).replace(char::is_control, " ").trim().chars().take(300).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_each_of_its_forms() {
        let wait = |name: &'static str, value: &str| {
            retry_after(&HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]))
        };
        assert_eq!(wait("retry-after", "3"), Some(Duration::from_secs(3)));
        assert_eq!(wait("retry-after-ms", "250"), Some(Duration::from_millis(250)));
        assert!(wait("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT").unwrap() > LONGEST_RETRY_AFTER);
        for useless in ["Thu, 01 Jan 2015 00:00:00 GMT", "-1", "NaN", "1e400", "soon"] {
            assert_eq!(wait("retry-after", useless), None);
        }
    }
}
