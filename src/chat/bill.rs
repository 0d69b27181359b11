//! What requests cost, and the budget that stops them.

use std::io::{Read, Seek, Write};
use std::iter::Sum;
use std::ops::{Add, Sub};
use std::path::PathBuf;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Completion, Request};
use crate::support::error::{bad_input, require};
use crate::support::files;

/// In any currency, for a million tokens.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    pub prompt: f64,
    pub reply: f64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    pub requests: Option<usize>,
    pub tokens: Option<usize>,
    pub cost: Option<f64>,
}

/// What some requests take.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Usage {
    pub requests: usize,
    pub prompt_tokens: usize,
    pub reply_tokens: usize,
}

impl Usage {
    /// Before the request is sent. It errs high.
    pub fn estimated(request: &Request) -> Self {
        let reply_tokens = request.most_reply_tokens().unwrap_or(0);
        Self { requests: 1, prompt_tokens: request.prompt_tokens(), reply_tokens }
    }

    /// As the server counts it. The estimate stands in for a count that it does not give.
    pub fn counted(request: &Request, reply: &Completion) -> Self {
        let estimate = Self::estimated(request);
        Self {
            requests: 1,
            prompt_tokens: reply.prompt_tokens.unwrap_or(estimate.prompt_tokens),
            reply_tokens: reply.reply_tokens.unwrap_or(estimate.reply_tokens),
        }
    }

    fn tokens(self) -> usize {
        self.prompt_tokens.saturating_add(self.reply_tokens)
    }

    pub fn cost(self, prices: Prices) -> f64 {
        (self.prompt_tokens as f64 * prices.prompt + self.reply_tokens as f64 * prices.reply) / 1e6
    }

    fn combined(self, other: Self, operation: fn(usize, usize) -> usize) -> Self {
        Self {
            requests: operation(self.requests, other.requests),
            prompt_tokens: operation(self.prompt_tokens, other.prompt_tokens),
            reply_tokens: operation(self.reply_tokens, other.reply_tokens),
        }
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combined(other, usize::saturating_add)
    }
}

impl Sub for Usage {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combined(other, usize::saturating_sub)
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}

/// A limit of a budget that some usage goes past.
pub struct Excess {
    /// Its key in `budget`.
    pub key: &'static str,
    pub needed: f64,
    pub most: f64,
}

impl Budget {
    pub fn check(&self, prices: Option<Prices>) -> Result<()> {
        let amounts = prices.iter().flat_map(|prices| [prices.prompt, prices.reply]).chain(self.cost);
        require!(
            amounts.into_iter().all(|amount| amount.is_finite() && amount >= 0.0),
            "`prices` and `budget.cost` are amounts of money, so none may be negative"
        );
        require!(
            self.cost.is_none() || prices.is_some(),
            "`budget.cost` needs the server's rates. Give `prices: {{prompt: …, reply: …}}`, each for a million tokens"
        );
        Ok(())
    }

    pub fn excess(&self, usage: Usage, prices: Option<Prices>) -> Option<Excess> {
        let limits = [
            ("requests", usage.requests as f64, self.requests.map(|most| most as f64)),
            ("tokens", usage.tokens() as f64, self.tokens.map(|most| most as f64)),
            ("cost", prices.map_or(0.0, |prices| usage.cost(prices)), self.cost),
        ];
        let excess = |(key, needed, most): (_, f64, Option<f64>)| {
            Some(Excess { key, needed, most: most.filter(|&most| needed > most)? })
        };
        limits.into_iter().find_map(excess)
    }
}

/// What has been spent of a budget, in a file that any number of threads and processes share.
pub struct Ledger {
    pub path: PathBuf,
    pub budget: Budget,
    pub prices: Option<Prices>,
}

impl Ledger {
    /// Sends a request if the budget has room for its estimate, and then enters the server's own count.
    pub fn pay(&self, request: &Request, send: impl FnOnce() -> Result<String>) -> Result<String> {
        if matches!(self.budget, Budget { requests: None, tokens: None, cost: None }) {
            return send();
        }
        let estimate = Usage::estimated(request);
        self.update(|spent| match self.budget.excess(spent + estimate, self.prices) {
            None => Ok(spent + estimate),
            Some(Excess { key, most, .. }) => Err(bad_input!(
                "the budget is spent: {} requests have taken {} tokens, and one more could pass `budget.{key}`, {most}. \
                 Every reply is kept, so run again to go on, or raise the budget",
                spent.requests,
                spent.tokens()
            )),
        })?;
        let response = send()?;
        let counted = Usage::counted(request, &Completion::of(&response));
        // The reply is paid for, so it must reach the store even if the ledger cannot be written.
        let _ = self.update(|spent| Ok(spent - estimate + counted));
        Ok(response)
    }

    fn update(&self, change: impl FnOnce(Usage) -> Result<Usage>) -> Result<()> {
        let mut file = files::lock(&self.path)?;
        let mut text = String::new();
        file.read_to_string(&mut text)?;
        let spent = if text.is_empty() { Usage::default() } else { serde_json::from_str(&text)? };
        // Padded to one length, the new total covers the old in a single write.
        let text = format!("{:128}", serde_json::to_string(&change(spent)?)?);
        file.rewind()
            .and_then(|()| file.write_all(text.as_bytes()))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}
