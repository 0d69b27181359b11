//! What a server's answer holds.

use serde::Serialize;
use serde_json::Value;

use crate::support::patterns::patterns;

patterns! {
    // Up to the last mark that ends the reasoning, and from one that starts more of it.
    THINKING = r"(?isx)
        \A.*(?: [<\[◁]/(?:\w+:)?(?:think|thinking|thought|reasoning)[>\]▷]
              | <\|end_(?:of_thought|thinking)\|> | <\|channel\|>final<\|message\|> | <channel\|> )
        | (?: [<\[◁](?:\w+:)?(?:think|thinking|thought|reasoning)[>\]▷]
            | <\|(?:begin_of_thought|start_thinking)\|> | <\|channel\|?>(?:analysis|thought) ).*\z";
    // What a chat template puts round the answer.
    FRAME = r"(?i)<\|\w+\|>|</?(?:answer|response|output)>";
    CONTEXT = r"(?i)context[ _](?:length|size|window)|maximum model length|prompt is too long";
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    /// Cut off, or not known to be whole.
    Truncated,
    Refused,
    Empty,
    /// Text with no list in it.
    Unparsed,
    /// Not a chat completion at all.
    Unreadable,
}

/// What a reply's `finish_reason` means.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Finished,
    Filtered,
    /// It reached its most tokens, as it would again.
    AtLimit,
    /// The server broke it off, and another try may finish.
    Aborted,
    /// The reason is missing or unknown, so nothing says that the reply is whole.
    Unknown,
}

impl Ending {
    /// The words of OpenAI, vLLM, TGI, Together, Mistral, DeepSeek and Anthropic.
    fn of(reason: &str) -> Self {
        match reason.to_lowercase().as_str() {
            "stop" | "eos" | "eos_token" | "stop_sequence" | "end_turn" => Self::Finished,
            "content_filter" | "refusal" => Self::Filtered,
            "length" | "model_length" | "max_tokens" => Self::AtLimit,
            "abort" | "aborted" | "cancelled" | "error" | "repetition" | "insufficient_system_resource" => {
                Self::Aborted
            }
            _ => Self::Unknown,
        }
    }
}

pub struct Completion {
    pub status: Status,
    pub ending: Ending,
    pub text: Option<String>,
    pub prompt_tokens: Option<usize>,
    pub reply_tokens: Option<usize>,
    /// The name that the server gives its model, without the folders of a file's path.
    pub model: Option<String>,
    /// The reply's tokens with their probabilities, or null.
    pub tokens: Value,
}

impl Completion {
    /// Reads the body of a response.
    pub fn of(body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let choice = &json["choices"][0];
        let message = &json["choices"][0]["message"];
        let content =
            message["content"].as_str().map(String::from).or_else(|| parts(&message["content"], "text"));
        let refusal =
            message["refusal"].as_str().map(String::from).or_else(|| parts(&message["content"], "refusal"));
        let content = content.as_deref();
        let refusal = refusal.as_deref();
        let ending = Ending::of(choice["finish_reason"].as_str().unwrap_or_default());
        let (status, text) = match ending {
            _ if !message.is_object() && rejects_prompt(body) => (Status::Refused, Some(body)),
            _ if !message.is_object() => (Status::Unreadable, Some(body)),
            _ if refusal.is_some_and(|text| !text.is_empty()) => (Status::Refused, refusal),
            Ending::Filtered => (Status::Refused, content),
            Ending::AtLimit | Ending::Aborted => (Status::Truncated, content),
            _ if content.is_none_or(|text| text.trim().is_empty()) => (Status::Empty, content),
            Ending::Unknown => (Status::Truncated, content),
            Ending::Finished => (Status::Ok, content),
        };
        let [prompt_tokens, reply_tokens] =
            ["prompt_tokens", "completion_tokens"].map(|key| Some(json["usage"][key].as_u64()? as usize));
        let model =
            json["model"].as_str().and_then(|name| name.rsplit('/').next()).filter(|name| !name.is_empty());
        let tokens = choice["logprobs"]["content"].clone();
        Self {
            status,
            ending,
            text: text.map(String::from),
            prompt_tokens,
            reply_tokens,
            model: model.map(String::from),
            tokens,
        }
    }

    /// Whether the server, and not the model, is why there is no answer.
    pub fn is_lost(&self) -> bool {
        self.status == Status::Unreadable || self.ending == Ending::Aborted
    }

    /// Whether the reply reached its most tokens before the answer began, as a thinking model's may.
    pub fn is_all_thinking(&self) -> bool {
        self.ending == Ending::AtLimit
            && without_reasoning(self.text.as_deref().unwrap_or_default()).trim().is_empty()
    }
}

/// Whether a response may stand for its request in every later run. A proxy's error page may not, nor an aborted
/// reply, nor a refusal that a longer context would mend.
pub fn is_final(body: &str) -> bool {
    !Completion::of(body).is_lost() && !is_too_long(body)
}

/// What the parts of one type say, where the content is a list of parts. Reasoning has a type of its own.
fn parts(content: &Value, kind: &str) -> Option<String> {
    let of_kind =
        |part: &&Value| part["type"].as_str().is_none_or(|own| own.trim_start_matches("output_") == kind);
    Some(content.as_array()?.iter().filter(of_kind).filter_map(|part| part[kind].as_str()).collect())
}

/// Whether an error is about this one prompt, in the words of OpenAI, Azure, llama.cpp and vLLM.
pub fn rejects_prompt(body: &str) -> bool {
    body.contains("content_filter") || body.contains("invalid_prompt") || is_too_long(body)
}

/// Whether it is an error about the server's context, which the server's owner can lengthen.
pub fn is_too_long(body: &str) -> bool {
    CONTEXT.is_match(body) && serde_json::from_str::<Value>(body).unwrap_or_default()["choices"].is_null()
}

/// What is left of a reply's text once any thinking is cut away.
pub fn without_reasoning(reply: &str) -> String {
    FRAME.replace_all(&THINKING.replace_all(reply, ""), "").into()
}
