//! The columns of a lexical run's tables. They are a public contract: add to them, and never rename or remove.

use super::io::table;
use super::{Cell, Column, Table};
use crate::maths::stats::Metric;

table! {
    LexicalItemRow in "tables/" "lexical_items" {
        /// The item's number, from 0.
        item: usize,
        /// `es`, `en` or `pt`.
        language: String,
        /// The sentence in NFC, with whitespace collapsed.
        sentence: String,
        /// The hard word.
        word: String,
        /// The characters before the word in the sentence; null if it is not there.
        start: Option<usize>,
        /// One entry for each annotator's answer; empty without gold.
        gold: Vec<String>,
        /// Whether it counts in the metrics: it has gold, and is no prompt's example.
        scored: bool,
        /// The line or row of the source file.
        source_row: usize,
    }
}

table! {
    /// The body of a request, and once it is sent, of its response.
    ExchangeRow in "" "exchanges" {
        item: usize,
        system: String,
        /// Which of the prompt's samples it is, from 0. Null until `generate` has asked.
        draw: Option<usize>,
        prompt: String,
        temperature: f64,
        request: Option<String>,
        response: Option<String>,
    }
}

table! {
    ReplyRow in "tables/" "replies" {
        /// The item.
        item: usize,
        /// The prompt's name, with its number of examples and its temperature.
        system: String,
        /// The sampling temperature.
        temperature: f64,
        /// The request's key, which names its file under `replies` in the store.
        request: String,
        /// The text that was sent.
        prompt: String,
        /// The text that came back; null if there was none.
        reply: Option<String>,
        /// `ok`, `truncated`, `refused`, `empty`, `unparsed` (it holds no list) or `unreadable` (it is no chat completion).
        status: String,
        /// As the server counts them; null if it does not say.
        prompt_tokens: Option<usize>,
        /// As the server counts them; null if it does not say.
        reply_tokens: Option<usize>,
    }
}

table! {
    SubstituteRow in "tables/" "substitutes" {
        /// The item.
        item: usize,
        /// The system that proposed it.
        system: String,
        /// From 1, the best.
        rank: usize,
        /// The substitute, in lower case.
        substitute: String,
        /// What the system ranks by: a log-probability, points or a weighted sum; null in a chat reply's own order.
        score: Option<f64>,
        /// From 0 to 1. After `fuse`, how far the lists agree on it; after `rerank`, a fitted probability that it is in the gold, or without a `ranker` its share of the scores' softmax.
        confidence: Option<f64>,
    }
}

table! {
    LexicalMetricRow in "tables/" "lexical_metrics" {
        /// The system.
        system: String,
        /// One of TSAR's ten, such as `acc@1`; or `confidence_auroc`, `acc@1_surer_half` or `acc@1_other_half`.
        metric: Metric,
        /// Not truncated; null if it is undefined. Of several samples, it is their mean, but the first's for the confidence.
        value: Option<f64>,
        /// The low end of its 95% bootstrap interval over the hard words, each with all its items.
        low: Option<f64>,
        /// The high end.
        high: Option<f64>,
        /// How many items it is measured on.
        items: usize,
        /// Why it is undefined.
        reason: Option<String>,
    }
}

table! {
    LexicalSampleRow in "tables/" "lexical_samples" {
        /// A system that has several samples.
        system: String,
        /// The sample, from 0.
        draw: usize,
        /// One of TSAR's ten.
        metric: Metric,
        /// Its value in that sample alone.
        value: f64,
    }
}

table! {
    LexicalComparisonRow in "tables/" "lexical_comparisons" {
        /// Of a pair of systems, the one with the higher ACC@1.
        a: String,
        /// The other one.
        b: String,
        /// One of TSAR's ten.
        metric: Metric,
        /// How many items both are measured on.
        items: usize,
        /// The metric of `a`.
        value_a: f64,
        /// That of `b`.
        value_b: f64,
        /// That of `a` less that of `b`.
        difference: f64,
        /// The low end of its 95% interval, which is not corrected.
        low: Option<f64>,
        /// The high end.
        high: Option<f64>,
        /// The two-sided p of this pair and metric alone.
        p_value: f64,
        /// With Holm's correction for all pairs and metrics. Below 0.05, the difference is taken to be real.
        p_corrected: f64,
        /// Why there is no interval.
        reason: Option<String>,
    }
}
