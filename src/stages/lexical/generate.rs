//! The `generate` stage.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use indexmap::IndexMap;
use rand::RngExt;
use serde_json::{Value, json};

use crate::artifacts::tables::{self, ExchangeRow};
use crate::artifacts::{Artifact, Facts, Preview};
use crate::chat::{Excess, Request};
use crate::engine::{Locate, Port, Setup, Stage, Task};
use crate::lexical::artifacts::{Exchanges, Prompts};
use crate::stages::shared::asking::{MOST_SAMPLES, Requests, asking_stage, by_key};
use crate::support::error::{bad_input, require};
use crate::support::random::{SEED, Seed};

asking_stage! {
    /// Sends every prompt that it reads to an OpenAI-compatible chat server, unless the store has its reply.
    Generate {
        /// Further fields of each request, over `max_tokens: 256`, `frequency_penalty: 0.5` and
        /// `presence_penalty: 0.3`. A null removes a field.
        parameters,
        /// The most new `requests`, `tokens` and `cost` that one run of a task may pay for. If it could take more,
        /// nothing is sent.
        budget,
        /// How many times to ask each prompt. Above 1, `parse` and the stages after it gain the axis `draw`, and the report
        /// gives each system's mean and spread.
        samples: usize = 1,
    }
}

impl Stage for Generate {
    const KIND: &str = "generate";
    const VERSION: u32 = 4;
    const PROVIDES: &[&str] = &[Exchanges::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![Port::many::<Prompts>().gathering(&["template", "shots", "temperature", "name"])]
    }

    fn survey(&self, _: &Locate) -> Facts {
        Facts { draws: (self.samples > 1).then_some(self.samples), ..Facts::default() }
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        self.url = self.asking().check()?;
        require!((1..=MOST_SAMPLES).contains(&self.samples), "`samples` must be from 1 to {MOST_SAMPLES}");
        require!(
            !setup.axes.contains_key("samples"),
            "`samples` makes the axis `draw`, so it cannot be in the `matrix`. Give it one value"
        );
        if self.samples > 1 {
            self.asking().check_sampling()?;
        }
        let prompts = setup.previews.iter().flat_map(|preview| match preview {
            Preview::Prompts(rows) => &rows[..],
            _ => &[],
        });
        let rows: Vec<&ExchangeRow> = prompts.collect();
        let mut seen = HashSet::new();
        for ExchangeRow { system, .. } in rows.iter().filter(|row| row.item == 0) {
            require!(seen.insert(system), "two prompts are named `{system}`; give one another `name`");
        }
        if rows.is_empty() {
            return Ok(());
        }
        self.check_distinct(&rows)?;
        let usage = self.asking().plan(setup, &self.requests(&self.sampled(rows)))?;
        match self.budget.excess(usage, self.prices).filter(|_| !setup.context.dry_run) {
            Some(Excess { key, needed, most }) => Err(bad_input!(
                "it may take {needed} new {key}, and `budget.{key}` is {most}. Nothing was sent; raise the budget, \
                 or set `limit` in the `items` stage"
            )),
            None => Ok(()),
        }
    }

    fn run(&self, task: &Task) -> Result<()> {
        let rows = self.sampled(task.all::<Prompts>()?.iter().flat_map(|prompts| &prompts.0));
        let ledger = tempfile::NamedTempFile::new()?;
        let responses = self.asking().ask(task, &self.requests(&rows), ledger.path().into())?;
        let temperature = self.parameters.get("temperature");
        if let Some(temperature) = temperature {
            let sent = temperature.as_f64().map_or("the server's own".into(), |number| number.to_string());
            task.note(format!(
                "`parameters.temperature` makes every prompt's temperature {sent}, whatever its system's name says."
            ));
        }
        let answered = |row: ExchangeRow| {
            let key = self.request(&row).key();
            let temperature = temperature.and_then(Value::as_f64).unwrap_or(row.temperature);
            ExchangeRow { response: responses.get(&key).cloned(), request: Some(key), temperature, ..row }
        };
        tables::write(task.dir, rows.into_iter().map(answered))
    }
}

impl Generate {
    /// Two systems with the same requests would share their replies, and each reply would vote twice.
    fn check_distinct(&self, rows: &[&ExchangeRow]) -> Result<()> {
        let mut systems: IndexMap<&str, Vec<String>> = IndexMap::new();
        for row in rows {
            systems.entry(&row.system).or_default().push(self.request(row).key());
        }
        let cause = match self.parameters.contains_key("temperature") {
            true => "`parameters.temperature` replaces their temperatures. Remove it, or keep one of them",
            false => "They have the same text and temperature. Change or remove one",
        };
        let mut seen = HashMap::new();
        for (system, requests) in &systems {
            if let Some(twin) = seen.insert(requests, system) {
                return Err(bad_input!(
                    "the prompts `{twin}` and `{system}` make the same requests, so each reply would count twice. {cause}"
                ));
            }
        }
        Ok(())
    }

    /// Each prompt, once for each sample.
    fn sampled<'a>(&self, prompts: impl IntoIterator<Item = &'a ExchangeRow>) -> Vec<ExchangeRow> {
        let samples = |row: &'a ExchangeRow| {
            (0..self.samples).map(|draw| ExchangeRow { draw: Some(draw), ..row.clone() })
        };
        prompts.into_iter().flat_map(samples).collect()
    }

    /// The first sample has no seed, so it is the request of a run that asks once, whose reply may be stored.
    fn request(&self, row: &ExchangeRow) -> Request {
        let body = json!({
            "messages": [{"role": "user", "content": row.prompt}],
            "temperature": row.temperature,
            "max_tokens": 256,
            "frequency_penalty": 0.5,
            "presence_penalty": 0.3,
            "stream": false,
        });
        let mut body = self.asking().body(body);
        if let Some(draw) = row.draw.filter(|&draw| draw > 0) {
            // With one seed for a whole sample, its replies would all be lucky or unlucky together.
            let seed =
                Seed::new(SEED).named(format!("{} {}", body["temperature"], row.prompt)).at("draw", draw);
            body["seed"] = json!(seed.rng().random_range(0..i32::MAX));
        }
        Request { url: self.url.clone(), body }
    }

    /// Without context, two items with one word make one request.
    fn requests(&self, rows: &[ExchangeRow]) -> Requests {
        by_key(rows.iter().map(|row| self.request(row)))
    }
}
