//! What a server's answer holds.

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Truncated,
    Refused,
    Empty,
    /// Text with no list in it.
    Unparsed,
    /// Not a chat completion at all.
    Unreadable,
}

pub struct Completion {
    pub status: Status,
    pub text: Option<String>,
    pub prompt_tokens: Option<usize>,
    pub reply_tokens: Option<usize>,
}

impl Completion {
    /// Reads the body of a response.
    pub fn of(body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let choice = &json["choices"][0];
        let message = &json["choices"][0]["message"];
        let [content, refusal] = ["content", "refusal"].map(|key| message[key].as_str());
        let (status, text) = match choice["finish_reason"].as_str() {
            _ if !message.is_object() && rejects_prompt(body) => (Status::Refused, Some(body)),
            _ if !message.is_object() => (Status::Unreadable, Some(body)),
            _ if refusal.is_some_and(|text| !text.is_empty()) => (Status::Refused, refusal),
            Some("content_filter") => (Status::Refused, content),
            Some("length") => (Status::Truncated, content),
            _ if content.is_none_or(|text| text.trim().is_empty()) => (Status::Empty, content),
            _ => (Status::Ok, content),
        };
        let [prompt_tokens, reply_tokens] =
            ["prompt_tokens", "completion_tokens"].map(|key| Some(json["usage"][key].as_u64()? as usize));
        Self { status, text: text.map(String::from), prompt_tokens, reply_tokens }
    }
}

/// Whether an error is about this one prompt, in the words of OpenAI, Azure, llama.cpp and vLLM.
pub fn rejects_prompt(body: &str) -> bool {
    let marks = [
        "content_filter",
        "invalid_prompt",
        "context_length_exceeded",
        "exceed_context_size_error",
        "maximum context length",
    ];
    marks.iter().any(|mark| body.contains(mark))
}
