//! The `chat` stage.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, bail};
use rand::RngExt;
use serde_json::json;

use super::shared::answers::{self, Answered};
use super::shared::asking::{MOST_SAMPLES, Requests, asking_stage, by_key};
use super::shared::check_count;
use crate::artifacts::tables::ExampleRow;
use crate::artifacts::{Artifact, Examples, Fold, Predictions, Role, StatedAnswers, TextId};
use crate::chat::{Briefing, ChatModel, Completion, Question, Request, Usage};
use crate::engine::{Port, Setup, Stage, Task};
use crate::input::answers::ClassFinder;
use crate::support::error::{bad_input, require, some_of, suggest};
use crate::support::files;
use crate::support::random::{SEED, Seed};

const USUAL_PROMPT: &str = "Classify the text.";

asking_stage! {
    /// Has a chat model classify a fold's held-out texts, through an OpenAI-compatible server, unless the store has its
    /// replies. It stands in place of `infer`. Beside a trained classifier, it is the second step of the bundle's cascade.
    Chat {
        /// Further fields of each request, over `temperature: 0`, `max_tokens`, `logprobs`, `top_logprobs` and
        /// `response_format`. A null removes a field.
        parameters,
        /// The most new `requests`, `tokens` and `cost` that one run may pay for, over all the stage's tasks. The run
        /// then stops, and the next goes on from the replies that it kept.
        budget,
        /// What to decide about each text. duda adds the classes, the examples and the form of the reply.
        prompt: String = USUAL_PROMPT.into(),
        /// What each class means, by its name.
        descriptions: BTreeMap<String, String> = BTreeMap::new(),
        /// How many training texts of each class the prompt shows.
        examples: usize = 0,
        /// Ask the model how sure it is.
        stated_confidence: bool = true,
        /// How many more times each text is asked, at `sample_temperature`, for the score `agreement`.
        samples: usize = 0,
        /// The temperature of those requests.
        sample_temperature: f64 = 1.0,
        /// Other wordings of `prompt`. Each is asked once, for the score `agreement`.
        other_prompts: Vec<String> = Vec::new(),
        /// Seeds the choice of examples, and the samples.
        seed: u64 = SEED,
    }
}

impl Stage for Chat {
    const KIND: &str = "chat";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Predictions::PORT, StatedAnswers::PORT];
    const YIELDS: &[&str] = &[Predictions::PORT];
    const SHAPES_MODEL: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Examples>(), Port::one::<Fold>()]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        self.url = self.asking().check()?;
        check_count("examples", self.examples, 0)?;
        require!(self.samples <= MOST_SAMPLES, "`samples` must be at most {MOST_SAMPLES}");
        require!(
            0.0 < self.sample_temperature && self.sample_temperature <= 2.0,
            "`sample_temperature` must be above 0 and at most 2"
        );
        if self.samples > 0 {
            self.asking().check_sampling()?;
        }
        let prompts = HashSet::<&str>::from_iter(self.prompts().map(str::trim));
        require!(
            prompts.len() == 1 + self.other_prompts.len() && !prompts.contains(""),
            "`prompt` and `other_prompts` must all differ, and none may be empty"
        );
        require!(
            !setup.facts.lacks_texts,
            "a chat model needs texts. Name their column in the corpus's `text`"
        );
        answers::declare(setup, self)?;
        setup.facts.prices_answers = self.prices.is_some();
        if let Some((corpus, fold)) = answers::previewed(setup) {
            let (_, asked) = self.question(corpus, fold)?;
            self.asking().plan(setup, &all_requests(&asked))?;
        }
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let fold = task.one::<Fold>()?;
        let (question, asked) = self.question(&task.one()?, &fold)?;
        let responses = self.asking().ask(task, &all_requests(&asked), task.shared_file().into())?;
        let mut served = BTreeSet::new();
        let mut answered = Vec::new();
        for (id, requests) in asked {
            let replies =
                Vec::from_iter(requests.iter().map(|request| Completion::of(&responses[&request.key()])));
            // A lost reply says nothing of the model, so it must not count as the model's mistake.
            if replies.iter().any(Completion::is_lost) {
                bail!(
                    "{} broke off a reply, or sent something that is no chat completion. Every other reply is kept, so run again",
                    self.url
                );
            }
            served.extend(replies.iter().filter_map(|reply| reply.model.clone()));
            let usage: Usage =
                requests.iter().zip(&replies).map(|(request, reply)| Usage::counted(request, reply)).sum();
            answered.push(Answered {
                id,
                answer: question.read(&replies),
                usage: Some(usage),
                cost: self.prices.map(|prices| usage.cost(prices)),
            });
        }
        require!(
            served.len() <= 1,
            "the replies come from different models, which the server calls {}, so no figure would be true of any. Give \
             `model` a name that stands for one version. Under a new name, every text is asked again",
            some_of(&Vec::from_iter(&served))
        );
        let model = ChatModel { question, served_as: served.pop_first() };
        files::write_json(&StatedAnswers::chat_model_in(task.dir), &model)?;
        answers::write(task, &fold, answered, Vec::new())
    }
}

/// Each held-out text with its requests.
type Asked = Vec<(TextId, Vec<Request>)>;

fn all_requests(asked: &Asked) -> Requests {
    by_key(asked.iter().flat_map(|(_, requests)| requests.iter().cloned()))
}

impl Chat {
    fn prompts(&self) -> impl Iterator<Item = &str> {
        [&self.prompt].into_iter().chain(&self.other_prompts).map(String::as_str)
    }

    fn question(&self, corpus: &Examples, fold: &Fold) -> Result<(Question, Asked)> {
        let rows: Vec<ExampleRow> = corpus.rows()?.collect::<Result<_>>()?;
        require!(
            fold.classes.iter().any(|name| name.parse::<f64>().is_err())
                || !self.descriptions.is_empty()
                || self.examples > 0
                || self.prompt != USUAL_PROMPT,
            "the classes are only numbers, so the model could not know what they mean. Name them with --classes or \
             `corpus.classes`, or explain them in `prompt` or `descriptions`"
        );
        let pair_columns = corpus.audit()?.pair_columns;
        let briefing = Briefing {
            classes: &fold.classes,
            descriptions: self.descriptions_of(&fold.classes)?,
            examples: self
                .draw_examples(&rows, fold)
                .map(|(row, class)| (row.text_or_pair(), class))
                .collect(),
            pair_columns: pair_columns.as_ref(),
            asks_confidence: self.stated_confidence,
        };
        let mut bodies =
            Vec::from_iter(self.prompts().map(|prompt| self.asking().body(briefing.body(prompt))));
        for sample in 0..self.samples {
            let mut body = bodies[0].clone();
            body["temperature"] = json!(self.sample_temperature);
            body["seed"] = json!(Seed::new(self.seed).at("sample", sample).rng().random_range(0..i32::MAX));
            bodies.push(body);
        }
        // Only the first reply's tokens are read, and a server refuses `top_logprobs` alone.
        for (index, fields) in bodies.iter_mut().filter_map(|body| body.as_object_mut()).enumerate() {
            if index > 0 || fields.get("logprobs") != Some(&json!(true)) {
                fields.retain(|key, _| !["logprobs", "top_logprobs"].contains(&key.as_str()));
            }
        }
        let question = Question { classes: fold.classes.clone(), pair_columns: pair_columns.clone(), bodies };
        let held_out = rows.iter().filter(|row| fold.roles[row.id] != Role::Train);
        let asked = held_out.map(|row| (row.id, question.requests(&self.url, row.text_or_pair()))).collect();
        Ok((question, asked))
    }

    fn descriptions_of(&self, classes: &[String]) -> Result<Vec<Option<&str>>> {
        let finder = ClassFinder::new(classes, None);
        let mut descriptions = vec![None; classes.len()];
        for (name, description) in &self.descriptions {
            let unknown =
                || bad_input!("`descriptions`: no class is named `{name}`; {}", suggest(name, classes));
            descriptions[finder.class_of(name).ok_or_else(unknown)?] = Some(description.as_str());
        }
        Ok(descriptions)
    }

    /// Training rows with their classes. A text's draw depends on it alone, so the prompt seldom changes as the corpus grows.
    fn draw_examples<'a>(
        &self,
        rows: &'a [ExampleRow],
        fold: &Fold,
    ) -> impl Iterator<Item = (&'a ExampleRow, usize)> {
        // A user's own split may put a text or its twin on both sides.
        let held_out: HashSet<usize> =
            rows.iter().filter(|row| fold.roles[row.id] != Role::Train).map(|row| row.group).collect();
        let mut training = Vec::from_iter(rows.iter().filter(|row| !held_out.contains(&row.group)));
        training.sort_by_cached_key(|row| {
            Seed::new(self.seed).named(row.text_or_pair().identity()).rng().random::<u64>()
        });
        let mut wanted = vec![self.examples; fold.classes.len()];
        training.into_iter().filter_map(move |row| {
            let class = row.label_index?;
            wanted[class] = wanted[class].checked_sub(1)?;
            Some((row, class))
        })
    }
}
