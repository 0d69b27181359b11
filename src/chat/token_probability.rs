//! The probability that a chat model's tokens give to its answer, among the classes.

use serde::Deserialize;
use serde_json::Value;

/// A token of a reply, or one that might have stood in its place.
#[derive(Deserialize)]
struct Token {
    token: String,
    /// Unlike `token`, they can hold part of a character.
    bytes: Option<Vec<u8>>,
    logprob: Option<f64>,
    #[serde(default)]
    top_logprobs: Vec<Token>,
}

impl Token {
    fn bytes(&self) -> &[u8] {
        self.bytes.as_deref().unwrap_or(self.token.as_bytes())
    }
}

/// Whether some text is a name as far as it goes. A quote mark or a line's end closes it.
fn could_be(text: &[u8], name: &str) -> bool {
    match text.iter().position(|byte| b"\"\n".contains(byte)) {
        Some(end) => text[..end].eq_ignore_ascii_case(name.as_bytes()),
        None => name.as_bytes().get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text)),
    }
}

/// The product, over the tokens of the answer, of its share among the likeliest tokens that lead to any class. `tokens`
/// are a reply's `logprobs.content`, and `locate` finds where the answer starts in their bytes.
///
/// None if the server gives no alternatives, or the tokens do not spell the class.
pub fn of_answer(
    tokens: &Value,
    locate: impl Fn(&[u8]) -> Option<usize>,
    classes: &[String],
    answer: usize,
) -> Option<f64> {
    let tokens = Vec::<Token>::deserialize(tokens).ok()?;
    let reply = Vec::from_iter(tokens.iter().flat_map(Token::bytes).copied());
    let start = locate(&reply)?;
    let end = start + classes[answer].len();
    if !reply.get(start..end)?.eq_ignore_ascii_case(classes[answer].as_bytes()) {
        return None;
    }
    let mut probability = 1.0;
    let mut next = 0;
    for token in &tokens {
        let at = next;
        next += token.bytes().len();
        // The token after the name counts too, since it tells `card` from `card_arrival`.
        if next <= start || at > end {
            continue;
        }
        if token.top_logprobs.is_empty() {
            return None;
        }
        let lead = &reply[at.min(start)..start];
        let so_far = &reply[start..at.max(start)];
        let own = token.logprob?.exp();
        let (mut of_answer, mut of_any) = (own, own);
        for other in token.top_logprobs.iter().filter(|other| other.bytes() != token.bytes()) {
            let Some(rest) = other.bytes().strip_prefix(lead) else { continue };
            let text = [so_far, rest].concat();
            let text = text.trim_ascii_start();
            if !text.is_empty() && classes.iter().any(|name| could_be(text, name)) {
                let chance = other.logprob.map_or(0.0, f64::exp);
                of_any += chance;
                of_answer += if could_be(text, &classes[answer]) { chance } else { 0.0 };
            }
        }
        probability *= of_answer / of_any;
    }
    Some(probability).filter(|probability| probability.is_finite())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::maths::stats::testing::assert_close;

    /// Each step has the token that was taken first, and then its rivals.
    fn probability(steps: &[&[(&str, f64)]], start: usize, classes: &[&str]) -> Option<f64> {
        let entry = |&(token, chance): &(&str, f64)| json!({"token": token, "logprob": chance.ln()});
        let step = |tokens: &&[(&str, f64)]| {
            let mut taken = entry(&tokens[0]);
            taken["top_logprobs"] = tokens.iter().map(entry).collect();
            taken
        };
        let classes = Vec::from_iter(classes.iter().map(|&name| name.to_owned()));
        of_answer(&steps.iter().map(step).collect(), |_| Some(start), &classes, 0)
    }

    #[test]
    fn spellings_of_the_answer_add_up_and_tokens_of_no_class_do_not_count() {
        let first = [("pol", 0.4), ("Polite", 0.1), ("imp", 0.2), (" rude", 0.3)];
        let found = probability(
            &[&[("\"", 1.0)], &first, &[("ite", 0.5), ("ice", 0.5)], &[("\",", 1.0)]],
            1,
            &["polite", "impolite"],
        );
        assert_close("the probability", found.unwrap(), 5.0 / 7.0, 1e-12);
    }

    #[test]
    fn a_name_that_starts_another_is_told_from_it_by_the_next_token() {
        let steps: [&[_]; 2] =
            [&[(":\"card", 0.6), (":\"cash", 0.2), ("card", 0.2)], &[("\"}", 0.3), ("_arr", 0.6)]];
        let found = probability(&steps, 2, &["card", "card_arrival", "cash"]);
        assert_close("the probability", found.unwrap(), 0.75 / 3.0, 1e-12);
    }

    #[test]
    fn there_is_none_without_alternatives_or_where_the_tokens_spell_something_else() {
        assert_eq!(probability(&[&[("no", 0.9)]], 0, &["yes", "no"]), None);
        let classes = ["yes", "no"].map(String::from);
        for tokens in [json!(null), json!([{"token": "yes", "logprob": -0.1, "top_logprobs": []}])] {
            assert_eq!(of_answer(&tokens, |_| Some(0), &classes, 0), None);
        }
    }
}
