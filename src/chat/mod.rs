//! Asks an OpenAI-compatible server, and never pays for one request twice.
//!
//! `client` sends requests to a `server`, `completion` reads a response, `reply_store` keeps it, and `bill` prices it.
//! `question` makes a classifier of a chat model.

mod bill;
mod client;
mod completion;
mod question;
mod reply_store;
mod server;
mod token_probability;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use bill::{Budget, Excess, Ledger, Prices, Usage};
pub use client::{Client, RetryPolicy, USUAL_CONCURRENCY, USUAL_TIMEOUT};
pub use completion::{Completion, Ending, Status, is_too_long, without_reasoning};
pub use question::{Briefing, ChatModel, Question};
pub use reply_store::ReplyStore;
pub use server::Server;

/// Everything that decides a reply. The API key is not part of it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub url: String,
    pub body: Value,
}

impl Request {
    /// Stored replies are found by it, so its recipe is part of the store's format.
    pub fn key(&self) -> String {
        let mut body = self.body.clone();
        body.sort_all_objects();
        blake3::hash(format!("{}\n{body}", self.url).as_bytes()).to_hex()[..32].to_owned()
    }

    /// At three bytes a token, which errs high for most models, and a few tokens for the chat's frame.
    pub fn prompt_tokens(&self) -> usize {
        self.body["messages"].to_string().len().div_ceil(3)
    }

    pub fn most_reply_tokens(&self) -> Option<usize> {
        ["max_completion_tokens", "max_tokens"].iter().find_map(|key| Some(self.body[key].as_u64()? as usize))
    }
}
