//! A chat model's answers, and cascades. The columns are a public contract: add to them, and never rename or remove.

use super::io::table;
use super::{Cell, Column, Table};
use crate::artifacts::{FoldId, Role, TextId};

table! {
    /// What a model that gives no probabilities said of each held-out text.
    AnswerRow in "tables/" "answers" {
        /// The text.
        id: TextId,
        /// The fold.
        fold: FoldId,
        /// The text's role in the fold.
        role: Role,
        /// The answer as the model gave it. Of a chat model's reply that is no class, the start.
        answer: String,
        /// The position of its class; null if it is no class.
        class_index: Option<usize>,
        /// Whether it is the label.
        correct: bool,
        /// The confidence as the model stated it, if it did.
        stated_confidence: Option<String>,
        /// The probability of the answer's tokens, among those of any class; null if the server gives none.
        token_probability: Option<f64>,
        /// The share of the further samples and prompts that gave the same answer.
        agreement: Option<f64>,
        /// The chance that the answer is right, learnt from the answer and those three on other rows.
        chance: f64,
        /// The requests for this text, whether or not their replies were stored already; null for a column of answers.
        requests: Option<usize>,
        /// Their prompts' tokens, as the server counts them if it does.
        prompt_tokens: Option<usize>,
        /// Their replies' tokens.
        reply_tokens: Option<usize>,
        /// What those cost at `prices`.
        cost: Option<f64>,
    }
}

table! {
    /// A cascade and each of its steps alone, at several targets, on the test rows.
    CascadeRow in "tables/" "cascade" {
        /// The fold.
        fold: FoldId,
        /// Who decides before a person does: the `first` step alone, the `second` alone, or the `cascade` of both.
        route: String,
        /// The error rate that its rule promises among the decided texts.
        target_error: f64,
        /// Whether that is the bundle's target.
        is_chosen: bool,
        /// The test texts.
        n: usize,
        /// The share of them that is decided without a person.
        decided: f64,
        /// The share that the second step is asked about. It is 0 for a cascade that could not keep the promise.
        calls: f64,
        /// The share of the decided ones that is wrong; null if none is decided.
        error: Option<f64>,
        /// The low end of its 95% interval, which allows for groups.
        error_low: Option<f64>,
        /// Its high end.
        error_high: Option<f64>,
        /// The mean cost of a text, in calls and reviews.
        cost: f64,
        /// What a call is taken to cost.
        call_cost: f64,
        /// What a review costs; null if no cost was given, and the unit is then one review.
        review_cost: Option<f64>,
        /// The low end of a 95% interval of what the route saves a text, against `first`; null at the other targets.
        saving_low: Option<f64>,
        /// Its high end.
        saving_high: Option<f64>,
    }
}
