//! The flags of a study of a model that states answers, alone or as the second step of a cascade.

use anyhow::Result;
use serde_json::{Value, json};

use crate::chat::Server;
use crate::cli::labelled::without_nulls;
use crate::deploy::starter::AnswerStage;
use crate::support::error::require;

#[derive(clap::Args)]
#[command(next_help_heading = "Another model's answers", group = clap::ArgGroup::new("answers").args(["predicted", "chat_url"]))]
pub struct AnswerArgs {
    /// Audit the answers in this column, and train nothing
    #[arg(long, value_name = "COL")]
    predicted: Option<String>,
    /// The column of their confidence: numbers on any scale, or words
    #[arg(long, value_name = "COL", requires = "predicted", conflicts_with = "chat_url")]
    confidence: Option<String>,
    /// Audit a chat model at this OpenAI-compatible address, which gets the texts, and train nothing
    #[arg(long, value_name = "URL", requires = "chat_model")]
    chat_url: Option<String>,
    #[command(flatten)]
    chat: ChatArgs,
    /// Train a small model after all, and ask the other only where that one is unsure
    #[arg(long, requires = "answers")]
    pub cascade: bool,
    /// What it costs that a person reviews one text [default: 20 calls]
    #[arg(long, value_name = "AMOUNT", requires = "cascade")]
    review_cost: Option<f64>,
    /// What it costs to ask about one text [default: as --prices says]
    #[arg(long, value_name = "AMOUNT", requires = "review_cost")]
    call_cost: Option<f64>,
}

#[derive(clap::Args)]
#[group(id = "chat", multiple = true, requires = "chat_url", conflicts_with = "predicted")]
struct ChatArgs {
    /// The model's name on that server
    #[arg(long, value_name = "NAME")]
    chat_model: Option<String>,
    /// The environment variable that holds the server's key [default: OpenAI's or Azure's own, on their servers]
    #[arg(long, value_name = "NAME")]
    key_variable: Option<String>,
    /// What the chat model is to decide about each text. duda adds the classes
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// How many training texts of each class the prompt shows [default: 0]
    #[arg(long, value_name = "N")]
    examples: Option<usize>,
    /// How many more times each text is asked, to see whether the answers agree [default: 0]
    #[arg(long, value_name = "N")]
    samples: Option<usize>,
    /// Your rates for a million tokens of prompt and of reply
    #[arg(long, value_name = "PROMPT,REPLY", value_delimiter = ',')]
    prices: Option<Vec<f64>>,
    /// Stop before the new requests cost more than this. Every reply is kept
    #[arg(long, value_name = "AMOUNT", requires = "prices")]
    budget: Option<f64>,
}

impl AnswerArgs {
    /// Those of the file that hold the answers. A chat model has none.
    pub fn columns(&self) -> Vec<&str> {
        self.predicted.iter().chain(&self.confidence).map(String::as_str).collect()
    }

    pub fn stage(&self) -> Result<Option<AnswerStage>> {
        let ChatArgs { chat_model, key_variable, prompt, examples, samples, prices, budget } = &self.chat;
        require!(
            prices.as_ref().is_none_or(|prices| prices.len() == 2),
            "--prices takes two rates, such as 2.5,10"
        );
        let amounts = prices.iter().flatten().chain(budget).chain(&self.review_cost).chain(&self.call_cost);
        require!(amounts.copied().all(f64::is_finite), "a price, a budget or a cost must be a finite number");
        if let Some(url) = &self.chat_url {
            // The address must be fit to keep before a pipeline is written with it.
            Server::new(url, key_variable.as_deref())?;
        }
        let settings = without_nulls(json!({
            "predicted": self.predicted, "confidence": self.confidence,
            "url": self.chat_url, "model": chat_model, "key_variable": key_variable,
            "prompt": prompt, "examples": examples, "samples": samples,
            "prices": prices.as_ref().map(|prices| json!({"prompt": prices[0], "reply": prices[1]})),
            "budget": budget.map(|cost| json!({"cost": cost})),
        }));
        let is_chat = self.chat_url.is_some();
        Ok((is_chat || self.predicted.is_some()).then_some(AnswerStage { is_chat, settings }))
    }

    /// The `bundle` stage's settings for a cascade.
    pub fn costs(&self) -> Value {
        without_nulls(json!({"review_cost": self.review_cost, "call_cost": self.call_cost}))
    }
}
