//! The `generate` stage.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::artifacts::tables::{self, ExchangeRow};
use crate::artifacts::{Artifact, Preview};
use crate::chat::{
    Client, Completion, Ending, ReplyStore, Request, RetryPolicy, Server, Status, is_too_long,
};
use crate::engine::{Estimate, Port, Setup, Stage, Task};
use crate::lexical::artifacts::{Exchanges, Prompts};
use crate::support::error::{bad_input, require};
use crate::support::http::names_a_key;

/// A run stops once this many replies, and over half of them, are all thinking.
const FEWEST_UNANSWERED: usize = 3;

/// Sends every prompt that it reads to an OpenAI-compatible chat server, unless the store has its reply.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Generate {
    /// The server's base address.
    url: String,
    /// The model's name on that server.
    model: String,
    /// The environment variable that holds this server's key. Unless given, OpenAI's servers get `OPENAI_API_KEY`,
    /// Azure's get `AZURE_OPENAI_API_KEY`, and others get no key.
    key_variable: Option<String>,
    /// Further fields of each request, over `max_tokens: 256`, `frequency_penalty: 0.5` and
    /// `presence_penalty: 0.3`. A null removes a field.
    parameters: Map<String, Value>,
    /// The most requests in flight.
    concurrency: usize,
    /// Seconds to wait for one reply.
    request_timeout: f64,
    /// How often to ask again after a rate limit, a server's error or a time-out.
    request_retries: u32,
    /// The most new `requests` and `tokens` that one run of a task may pay for.
    budget: Budget,
    /// Store each new reply without its prompt, in a file that only its owner can read.
    private: bool,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Budget {
    requests: Option<usize>,
    tokens: Option<usize>,
}

impl Default for Generate {
    fn default() -> Self {
        Self {
            url: "http://127.0.0.1:8080/v1".into(),
            model: String::new(),
            key_variable: None,
            parameters: Map::new(),
            concurrency: 4,
            request_timeout: 120.0,
            request_retries: 6,
            budget: Budget::default(),
            private: false,
        }
    }
}

impl Stage for Generate {
    const KIND: &str = "generate";
    const VERSION: u32 = 3;
    const PROVIDES: &[&str] = &[Exchanges::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![Port::many::<Prompts>().gathering(&["template", "shots", "temperature", "name"])]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        self.url = self.server()?.url.into();
        require!(!self.model.is_empty(), "`model` is missing; give the model's name on the server");
        require!((1..=256).contains(&self.concurrency), "`concurrency` must be from 1 to 256");
        require!(
            (0.001..=86_400.0).contains(&self.request_timeout),
            "`request_timeout` must be from 0.001 to 86400"
        );
        if let Some(field) = self.parameters.keys().find(|field| names_a_key(field)) {
            return Err(bad_input!(
                "`parameters.{field}` is a key, which the run's files would keep. Put it in a variable, and name \
                 that in `key_variable`"
            ));
        }
        for key in ["model", "messages", "stream"] {
            require!(!self.parameters.contains_key(key), "`parameters.{key}` is duda's to set; remove it");
        }
        let prompts = setup.previews.iter().flat_map(|preview| match preview {
            Preview::Prompts(rows) => &rows[..],
            _ => &[],
        });
        let rows: Vec<&ExchangeRow> = prompts.collect();
        let mut seen = HashSet::new();
        for ExchangeRow { system, .. } in rows.iter().filter(|row| row.item == 0) {
            require!(seen.insert(system), "two prompts are named `{system}`; give one another `name`");
        }
        if !rows.is_empty() {
            self.check_distinct(&rows)?;
            let requests = self.requests(rows);
            let reply_store = ReplyStore::in_store(setup.context.store.root());
            setup.estimate = self.estimate(&requests, &reply_store);
            // Each response that was not final changes the key, so that the next run asks again.
            let failures: u64 = requests.values().map(|request| reply_store.failures(request)).sum();
            setup.environment.failed_requests = (failures > 0).then_some(failures);
        }
        if setup.context.dry_run { Ok(()) } else { self.check_budget(&setup.estimate) }
    }

    fn run(&self, task: &Task) -> Result<()> {
        let rows: Vec<ExchangeRow> =
            task.all::<Prompts>()?.into_iter().flat_map(|prompts| prompts.0).collect();
        let responses = self.ask(task, &self.requests(&rows))?;
        self.note_faults(task, &responses)?;
        let temperature = self.parameters.get("temperature");
        if let Some(temperature) = temperature {
            let sent = temperature.as_f64().map_or("the server's own".into(), |number| number.to_string());
            task.note(format!(
                "`parameters.temperature` makes every prompt's temperature {sent}, whatever its system's name says."
            ));
        }
        let answered = |row: ExchangeRow| {
            let key = self.request(&row).key();
            let temperature = temperature.and_then(Value::as_f64).unwrap_or(row.temperature);
            ExchangeRow { response: responses.get(&key).cloned(), request: Some(key), temperature, ..row }
        };
        tables::write(task.dir, rows.into_iter().map(answered))
    }
}

impl Generate {
    fn server(&self) -> Result<Server> {
        Server::new(&self.url, self.key_variable.as_deref())
    }

    /// Two systems with the same requests would share their replies, and each reply would vote twice.
    fn check_distinct(&self, rows: &[&ExchangeRow]) -> Result<()> {
        let mut systems: IndexMap<&str, Vec<String>> = IndexMap::new();
        for row in rows {
            systems.entry(&row.system).or_default().push(self.request(row).key());
        }
        let cause = match self.parameters.contains_key("temperature") {
            true => "`parameters.temperature` replaces their temperatures. Remove it, or keep one of them",
            false => "They have the same text and temperature. Change or remove one",
        };
        let mut seen = HashMap::new();
        for (system, requests) in &systems {
            if let Some(twin) = seen.insert(requests, system) {
                return Err(bad_input!(
                    "the prompts `{twin}` and `{system}` make the same requests, so each reply would count twice. {cause}"
                ));
            }
        }
        Ok(())
    }

    /// Tells the user of the responses that are not whole, or fails if most are all thinking.
    fn note_faults(&self, task: &Task, responses: &HashMap<String, String>) -> Result<()> {
        let completions: Vec<Completion> = responses.values().map(|body| Completion::of(body)).collect();
        let count = |is_counted: fn(&&Completion) -> bool| completions.iter().filter(is_counted).count();
        let unanswered = count(|reply| reply.is_all_thinking());
        self.check_answered(unanswered, responses.len())?;
        if unanswered > 0 {
            task.note(format!("{}.", self.all_thinking(unanswered, responses.len())));
        }
        let too_long = responses.values().filter(|body| is_too_long(body)).count();
        if too_long > 0 {
            task.note(format!(
                "{too_long} requests are too long for the server's context, and have no reply. The next run sends them \
                 again, so lengthen the context or lower `parameters.{}`.",
                self.limit_key()
            ));
        }
        let aborted = count(|reply| reply.ending == Ending::Aborted);
        if aborted > 0 {
            task.note(format!("The server broke off {aborted} replies. The next run asks for them again."));
        }
        let unknown = count(|reply| reply.ending == Ending::Unknown && reply.status == Status::Truncated);
        if unknown > 0 {
            task.note(format!(
                "{unknown} replies have no `finish_reason` that says they are whole, so they count as truncated."
            ));
        }
        Ok(())
    }

    fn request(&self, row: &ExchangeRow) -> Request {
        let mut body = json!({
            "model": self.model,
            "messages": [{"role": "user", "content": row.prompt}],
            "temperature": row.temperature,
            "max_tokens": 256,
            "frequency_penalty": 0.5,
            "presence_penalty": 0.3,
            "stream": false,
        });
        if let Some(fields) = body.as_object_mut() {
            fields.extend(self.parameters.clone());
            fields.retain(|_, value| !value.is_null());
        }
        Request { url: self.url.clone(), body }
    }

    /// By key. Without context, two items with one word make one request.
    fn requests<'a>(&self, rows: impl IntoIterator<Item = &'a ExchangeRow>) -> IndexMap<String, Request> {
        rows.into_iter().map(|row| self.request(row)).map(|request| (request.key(), request)).collect()
    }

    fn estimate(&self, requests: &IndexMap<String, Request>, reply_store: &ReplyStore) -> Estimate {
        let new: Vec<&Request> = requests.values().filter(|request| !reply_store.has(request)).collect();
        Estimate::from([
            ("requests", new.len()),
            ("stored_replies", requests.len() - new.len()),
            ("prompt_tokens", new.iter().map(|request| request.prompt_tokens()).sum()),
            (
                "reply_tokens_at_most",
                new.iter().filter_map(|request| request.most_reply_tokens()).fold(0, usize::saturating_add),
            ),
        ])
    }

    fn check_budget(&self, estimate: &Estimate) -> Result<()> {
        let count = |key: &str| estimate.get(key).copied().unwrap_or(0);
        let tokens = count("prompt_tokens").saturating_add(count("reply_tokens_at_most"));
        for (key, needed, most) in
            [("requests", count("requests"), self.budget.requests), ("tokens", tokens, self.budget.tokens)]
        {
            let most = most.unwrap_or(usize::MAX);
            require!(
                needed <= most,
                "it may take {needed} new {key}, and `budget.{key}` is {most}. Nothing was sent; raise the budget, \
                 or set `limit` in the `items` stage"
            );
        }
        Ok(())
    }

    /// The field that bounds a reply's tokens.
    fn limit_key(&self) -> &str {
        let key = "max_completion_tokens";
        if self.parameters.get(key).is_some_and(|value| !value.is_null()) { key } else { "max_tokens" }
    }

    fn all_thinking(&self, unanswered: usize, replies: usize) -> String {
        format!(
            "{unanswered} of {replies} replies spent all their tokens before the answer began, as a thinking model's do. \
             Raise `parameters.{}` to a few thousand, or turn the model's thinking off",
            self.limit_key()
        )
    }

    fn check_answered(&self, unanswered: usize, replies: usize) -> Result<()> {
        require!(2 * unanswered <= replies, "{}", self.all_thinking(unanswered, replies));
        Ok(())
    }

    /// Each request's response, by key. After a failure, the requests in flight are still stored.
    fn ask(&self, task: &Task, requests: &IndexMap<String, Request>) -> Result<HashMap<String, String>> {
        let retry_policy = RetryPolicy {
            timeout: Duration::from_secs_f64(self.request_timeout),
            retries: self.request_retries,
        };
        let client = Client::new(self.server()?, retry_policy)?;
        let reply_store = ReplyStore::in_store(task.store()).private_if(self.private);
        let next = AtomicUsize::new(0);
        let spent = AtomicUsize::new(0);
        // The estimate may be low, so the server's own count is held to the budget too.
        let pay = |request: &Request| {
            let so_far = spent.load(Ordering::Relaxed);
            let most = self.budget.tokens.unwrap_or(usize::MAX);
            require!(
                so_far < most,
                "the server has counted {so_far} tokens, and `budget.tokens` is {most}. Raise it"
            );
            let response = client.ask(request)?;
            let Completion { prompt_tokens, reply_tokens, .. } = Completion::of(&response);
            spent.fetch_add(
                prompt_tokens.unwrap_or(0).saturating_add(reply_tokens.unwrap_or(0)),
                Ordering::Relaxed,
            );
            Ok(response)
        };
        let replies = AtomicUsize::new(0);
        let unanswered = AtomicUsize::new(0);
        let get = |request: &Request| {
            let response = reply_store.get_or_ask(request, || pay(request))?;
            let so_far = replies.fetch_add(1, Ordering::Relaxed) + 1;
            if Completion::of(&response).is_all_thinking() {
                let count = unanswered.fetch_add(1, Ordering::Relaxed) + 1;
                if count >= FEWEST_UNANSWERED {
                    self.check_answered(count, so_far.max(count))?;
                }
            }
            anyhow::Ok(response)
        };
        let (sender, results) = mpsc::channel();
        std::thread::scope(|scope| {
            for sender in vec![sender; self.concurrency] {
                let next = &next;
                let client = &client;
                let get = &get;
                scope.spawn(move || {
                    while let Some((key, request)) = requests.get_index(next.fetch_add(1, Ordering::Relaxed))
                    {
                        let response = get(request);
                        let failed = response.is_err();
                        if sender.send(response.map(|response| (key.clone(), response))).is_err() || failed {
                            return client.stop();
                        }
                    }
                });
            }
            results
                .into_iter()
                .zip(1..)
                .map(|(result, done)| result.inspect(|_| task.progress(done, requests.len())))
                .collect()
        })
    }
}
