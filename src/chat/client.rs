//! Sends one request, and tries again where that can help.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::Value;

use super::completion::rejects_prompt;
use super::{Completion, Request, Server, Status};
use crate::support::error::{bad_input, require};

pub const USUAL_CONCURRENCY: usize = 4;
pub const USUAL_TIMEOUT: Duration = Duration::from_secs(120);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);
/// OpenAI answers these with 429, like a rate limit, but waiting does not mend them.
const SPENT: [&str; 4] =
    ["insufficient_quota", "credit_balance_exhausted", "spend_limit_exceeded", "usage_limit_exceeded"];

/// Fields of duda's requests that some servers or models refuse.
const OPTIONAL_FIELDS: [&str; 3] = ["logprobs", "response_format", "temperature"];

#[derive(Clone, Copy)]
pub struct RetryPolicy {
    pub timeout: Duration,
    pub retries: u32,
}

pub struct Client {
    http: reqwest::blocking::Client,
    server: Server,
    retry_policy: RetryPolicy,
    /// A rate limit holds for every thread.
    paused_until: Mutex<Instant>,
    has_connected: AtomicBool,
    /// Whether `max_tokens` may go beside `max_completion_tokens`. OpenAI refuses that, and so do gateways to it.
    takes_both_limits: AtomicBool,
    stopped: AtomicBool,
}

enum Attempt {
    Answered(String),
    /// It may be mended by asking again. If it is not, it is the reply.
    Unreadable(String),
    Failed(String),
}

impl Client {
    pub fn new(server: Server, retry_policy: RetryPolicy) -> Result<Self> {
        let mut headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        headers.extend(server.key_header()?);
        let http = crate::support::http::client(&server.url)
            .default_headers(headers)
            .connect_timeout(CONNECT_TIMEOUT)
            .build()?;
        Ok(Self {
            http,
            takes_both_limits: (!server.is_providers()).into(),
            server,
            retry_policy,
            paused_until: Mutex::new(Instant::now()),
            has_connected: false.into(),
            stopped: false.into(),
        })
    }

    /// Has `get` find each request's response, `concurrency` at a time, and hands `take` each with its position. The first
    /// failure lets the requests in flight finish, and this client then sends no more.
    pub fn ask_each(
        &self,
        requests: &[&Request],
        concurrency: usize,
        get: impl Fn(&Request) -> Result<String> + Sync,
        mut take: impl FnMut(usize, String),
    ) -> Result<()> {
        let next = AtomicUsize::new(0);
        let (sender, results) = mpsc::channel();
        std::thread::scope(|scope| {
            for sender in vec![sender; concurrency] {
                let (next, get) = (&next, &get);
                scope.spawn(move || {
                    while !self.stopped.load(Ordering::Relaxed) {
                        let index = next.fetch_add(1, Ordering::Relaxed);
                        let Some(response) = requests.get(index).map(|request| get(request)) else { return };
                        let failed = response.is_err();
                        // The failure is sent first, so that it comes before those that the stop causes.
                        let _ = sender.send((index, response));
                        self.stopped.fetch_or(failed, Ordering::Relaxed);
                    }
                });
            }
            let mut outcome = Ok(());
            for (index, response) in results {
                outcome = outcome.and(response.map(|response| take(index, response)));
            }
            outcome
        })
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

    fn attempt(&self, request: &Request) -> Result<Attempt> {
        let url = &self.server.url;
        let has_both_limits = request.body.get("max_completion_tokens").is_some()
            && self.takes_both_limits.load(Ordering::Relaxed);
        let body = with_limit(&request.body, has_both_limits).to_string();
        let sent = self.http.post(url.clone()).timeout(self.retry_policy.timeout).body(body).send();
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
        let body = self.server.without_key(&body);
        let said = format!("{status} ({})", message(&body));
        let remedy = match status.as_u16() {
            200..300 if Completion::of(&body).status == Status::Unreadable => {
                return Ok(Attempt::Unreadable(body));
            }
            200..300 => return Ok(Attempt::Answered(body)),
            400 | 413 | 422 if rejects_prompt(&body) => return Ok(Attempt::Answered(body)),
            400 | 422 if has_both_limits && body.contains("max_tokens") => {
                self.takes_both_limits.store(false, Ordering::Relaxed);
                return self.attempt(request);
            }
            300..400 => {
                "A redirect is not followed, since the key would go with it. Give `url` the new address"
                    .into()
            }
            // OpenAI's message quotes part of the key.
            401 => return Err(bad_input!("{url} answered {status}. {}", self.server.key_remedy())),
            403 => self.server.key_remedy(),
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
            _ => match OPTIONAL_FIELDS
                .iter()
                .find(|field| body.contains(**field) && request.body.get(field).is_some())
            {
                Some(field) => format!(
                    "If the model does not take `{field}`, remove it with `parameters: {{{field}: null}}`"
                ),
                None => "Check `url`, which usually ends in /v1, and `model` and `parameters`".into(),
            },
        };
        Err(bad_input!("{url} answered {said}. {remedy}"))
    }
}

/// The body as it is sent. `max_completion_tokens` overrides `max_tokens`, which is the only name that Ollama reads.
fn with_limit(body: &Value, under_both_names: bool) -> Value {
    let mut sent = body.clone();
    if let Some((fields, limit)) = sent.as_object_mut().zip(body.get("max_completion_tokens")) {
        fields.shift_remove("max_tokens");
        fields.extend(under_both_names.then(|| ("max_tokens".to_owned(), limit.clone())));
    }
    sent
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
