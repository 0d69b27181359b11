//! How a stage asks a chat server: its settings, the bill that a dry run gives, and replies through the store.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use serde_json::{Map, Value};

use crate::chat::{
    Budget, Client, Completion, Ending, Ledger, Prices, ReplyStore, Request, RetryPolicy, Server, Status,
    Usage, is_too_long,
};
use crate::engine::{Estimate, Setup, Task};
use crate::support::error::{bad_input, require};
use crate::support::http::names_a_key;

/// Of one prompt.
pub const MOST_SAMPLES: usize = 100;
/// A run stops once this many replies, and over half of them, are all thinking.
const FEWEST_UNANSWERED: usize = 3;

/// Declares a stage's settings: those of the server, and then its own, each with its default.
macro_rules! asking_stage {
    (
        $(#[doc = $doc:literal])*
        $name:ident {
            $(#[doc = $of_parameters:literal])* parameters,
            $(#[doc = $of_budget:literal])* budget,
            $($(#[doc = $about:literal])* $field:ident: $type:ty = $default:expr,)*
        }
    ) => {
        $(#[doc = $doc])*
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            /// The server's base address.
            url: String,
            /// The model's name on that server.
            model: String,
            /// The environment variable that holds this server's key. Unless given, OpenAI's servers get `OPENAI_API_KEY`,
            /// Azure's get `AZURE_OPENAI_API_KEY`, and others get no key.
            key_variable: Option<String>,
            $($(#[doc = $about])* $field: $type,)*
            $(#[doc = $of_parameters])*
            parameters: serde_json::Map<String, serde_json::Value>,
            /// The most requests that each task has in flight.
            concurrency: usize,
            /// Seconds to wait for one reply.
            request_timeout: f64,
            /// How often to ask again after a rate limit, a server's error or a time-out.
            request_retries: u32,
            /// Your rates for a million tokens, such as `{prompt: 2.5, reply: 10}`, in any currency.
            prices: Option<$crate::chat::Prices>,
            $(#[doc = $of_budget])*
            budget: $crate::chat::Budget,
            /// Store each new reply without its prompt, in a file that only its owner can read.
            private: bool,
        }

        impl Default for $name {
            fn default() -> Self {
                Self {
                    url: "http://127.0.0.1:8080/v1".into(),
                    model: String::new(),
                    key_variable: None,
                    $($field: $default,)*
                    parameters: serde_json::Map::new(),
                    concurrency: $crate::chat::USUAL_CONCURRENCY,
                    request_timeout: $crate::chat::USUAL_TIMEOUT.as_secs_f64(),
                    request_retries: 6,
                    prices: None,
                    budget: $crate::chat::Budget::default(),
                    private: false,
                }
            }
        }

        impl $name {
            fn asking(&self) -> $crate::stages::shared::asking::Asking<'_> {
                let Self { url, model, key_variable, parameters, .. } = self;
                let &Self { concurrency, request_timeout, request_retries, prices, budget, private, .. } = self;
                $crate::stages::shared::asking::Asking {
                    url, model, key_variable, parameters, concurrency, request_timeout, request_retries, prices, budget, private,
                }
            }
        }
    };
}
pub(crate) use asking_stage;

/// The settings of that name in the stage.
pub struct Asking<'a> {
    pub url: &'a str,
    pub model: &'a str,
    pub key_variable: &'a Option<String>,
    pub parameters: &'a Map<String, Value>,
    pub concurrency: usize,
    pub request_timeout: f64,
    pub request_retries: u32,
    pub prices: Option<Prices>,
    pub budget: Budget,
    pub private: bool,
}

/// Requests by their keys, so that each is there once.
pub type Requests = IndexMap<String, Request>;

pub fn by_key(requests: impl IntoIterator<Item = Request>) -> Requests {
    requests.into_iter().map(|request| (request.key(), request)).collect()
}

impl Asking<'_> {
    fn server(&self) -> Result<Server> {
        Server::new(self.url, self.key_variable.as_deref())
    }

    /// Checks the settings, and gives the address of chat completions.
    pub fn check(&self) -> Result<String> {
        let url = self.server()?.url.into();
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
        self.budget.check(self.prices)?;
        Ok(url)
    }

    /// For a stage that sends a prompt several times, each with a seed of its own.
    pub fn check_sampling(&self) -> Result<()> {
        require!(
            !self.parameters.contains_key("seed"),
            "`parameters.seed` would make every sample the same request. Remove it, or `samples`"
        );
        Ok(())
    }

    /// A request's body, from the stage's own fields and the user's.
    pub fn body(&self, own: Value) -> Value {
        let mut fields = Map::from_iter([("model".into(), self.model.into())]);
        fields.extend(own.as_object().into_iter().flat_map(Map::clone).chain(self.parameters.clone()));
        fields.retain(|_, value| !value.is_null());
        fields.into()
    }

    /// Tells the planner what the task would spend, and gives that. An earlier task of the run may pay for a request.
    pub fn plan(&self, setup: &mut Setup, requests: &Requests) -> Result<Usage> {
        let is_bounded = requests.values().all(|request| request.most_reply_tokens().is_some());
        require!(
            is_bounded || self.prices.is_none(),
            "with no `parameters.max_tokens` or `max_completion_tokens`, a reply has no price. Set one, or remove `prices`"
        );
        let reply_store = ReplyStore::in_store(setup.context.store.root());
        let own = requests.iter().filter(|(key, _)| setup.context.planned_requests.insert((*key).clone()));
        let (stored, new): (Vec<&Request>, Vec<&Request>) =
            own.map(|(_, request)| request).partition(|request| reply_store.has(request));
        let usage: Usage = new.into_iter().map(Usage::estimated).sum();
        let counts = [
            ("requests", usage.requests),
            ("stored_replies", stored.len()),
            ("prompt_tokens", usage.prompt_tokens),
            ("reply_tokens_at_most", usage.reply_tokens),
        ];
        setup.estimate = Estimate::from(counts.map(|(name, count)| (name, count as f64)));
        setup.estimate.extend(self.prices.map(|prices| ("cost", usage.cost(prices))));
        // Each response that was not final changes the key, so that the next run asks again.
        let failures: u64 = requests.values().map(|request| reply_store.failures(request)).sum();
        setup.environment.failed_requests = (failures > 0).then_some(failures);
        Ok(usage)
    }

    /// Each request's response, by key. All that have one `ledger` share the budget. After a failure, the requests in
    /// flight are still stored.
    pub fn ask(&self, task: &Task, requests: &Requests, ledger: PathBuf) -> Result<HashMap<String, String>> {
        let timeout = Duration::from_secs_f64(self.request_timeout);
        let client = Client::new(self.server()?, RetryPolicy { timeout, retries: self.request_retries })?;
        let reply_store = ReplyStore::in_store(task.store()).private_if(self.private);
        let ledger = Ledger { path: ledger, budget: self.budget, prices: self.prices };
        let replies = AtomicUsize::new(0);
        let unanswered = AtomicUsize::new(0);
        let get = |request: &Request| {
            let response = reply_store.get_or_ask(request, || ledger.pay(request, || client.ask(request)))?;
            let so_far = replies.fetch_add(1, Ordering::Relaxed) + 1;
            if Completion::of(&response).is_all_thinking() {
                let count = unanswered.fetch_add(1, Ordering::Relaxed) + 1;
                if count >= FEWEST_UNANSWERED {
                    self.check_answered(count, so_far.max(count))?;
                }
            }
            Ok(response)
        };
        let keys = Vec::from_iter(requests.keys());
        let mut responses = HashMap::new();
        client.ask_each(&Vec::from_iter(requests.values()), self.concurrency, get, |index, response| {
            responses.insert(keys[index].clone(), response);
            task.progress(responses.len(), requests.len());
        })?;
        self.note_faults(task, &responses)?;
        Ok(responses)
    }

    /// Tells the user of the responses that are not whole, or fails if most are all thinking.
    fn note_faults(&self, task: &Task, responses: &HashMap<String, String>) -> Result<()> {
        // The tokens' probabilities take far more memory than the rest, and are not needed here.
        let without_tokens = |body: &String| Completion { tokens: Value::Null, ..Completion::of(body) };
        let completions: Vec<Completion> = responses.values().map(without_tokens).collect();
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
}
