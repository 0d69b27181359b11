//! A bundle's cascade: the chat model that is asked where the bundle's own model is unsure.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Bundle, Judgement};
use crate::chat::{
    ChatModel, Client, Completion, Request, RetryPolicy, Server, USUAL_CONCURRENCY, USUAL_TIMEOUT,
};
use crate::input::text::clean;
use crate::maths::rule::{Cascade, SecondOpinion};
use crate::maths::stats::Labels;
use crate::support::error::{bad_input, require};
use crate::support::files;
use crate::support::text_or_pair::TextOrPair;

pub const CASCADE: &str = "cascade.json";
/// A text whose request fails goes to review, so a failure is not waited out.
const RETRIES: u32 = 3;

/// `cascade.json`. It names no server.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredCascade {
    pub model: ChatModel,
    pub opinion: SecondOpinion,
    pub thresholds: Cascade,
}

/// A cascade, and the server that its user has named.
pub struct ConnectedCascade {
    stored: StoredCascade,
    server: Server,
}

impl Bundle {
    /// From here on, [`Self::ask_second_step`] sends texts to this server. `dir` is the bundle's folder.
    pub(crate) fn connect(&mut self, dir: &Path, server: Server) -> Result<()> {
        require!(
            self.manifest.files.contains_key(CASCADE),
            "{} holds no cascade, so it has no use for a chat server. Leave out --chat-url. If its study had a second \
             step, its README.md says why",
            dir.display()
        );
        let stored: StoredCascade =
            files::read_json(&dir.join(CASCADE)).map_err(|error| bad_input!("{error:#}"))?;
        require!(
            stored.model.question.classes == self.manifest.classes
                && stored.thresholds.first.len() == self.manifest.classes.len(),
            "{CASCADE} is of other classes than its bundle. Copy the whole `bundle` folder of its run again"
        );
        self.cascade = Some(ConnectedCascade { stored, server });
        Ok(())
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.cascade.is_some()
    }

    /// Decides whole texts anew by the cascade, if the bundle is connected. It gives a warning if replies are lacking.
    pub(crate) fn ask_second_step(
        &self,
        texts: &[TextOrPair],
        judgements: &mut [Judgement],
    ) -> Result<Option<String>> {
        let Some(cascade) = &self.cascade else { return Ok(None) };
        let StoredCascade { model, opinion, thresholds } = &cascade.stored;
        let mut unsure = Vec::new();
        for (text, judgement) in texts.iter().zip(judgements) {
            judgement.answered_by = Some("model");
            if judgement.is_empty || judgement.too_long || judgement.out_of_domain {
                continue;
            }
            match thresholds.first[judgement.class] {
                Some(most) if judgement.uncertainty <= most => self.manifest.settle(judgement, None),
                _ => unsure.push((*text, judgement)),
            }
        }
        let (replies, failure) = cascade.ask(&Vec::from_iter(unsure.iter().map(|(text, _)| *text)))?;
        let (mut unanswered, mut unlike) = (0, 0);
        for ((_, judgement), replies) in unsure.iter_mut().zip(replies) {
            let Some(replies) = replies else {
                unanswered += 1;
                self.manifest.settle(judgement, Some("no_reply"));
                continue;
            };
            let Some(second) = model.question.read(&replies).stated() else {
                self.manifest.settle(judgement, Some("no_class"));
                continue;
            };
            let Some(doubt) = opinion.doubt(&second, judgement.class, judgement.probability) else {
                unlike += 1;
                self.manifest.settle(judgement, Some("uncertain"));
                continue;
            };
            let label = self.manifest.classes[second.class].clone();
            **judgement = Judgement {
                labels: vec![label.clone()],
                label,
                answer: Labels::one(second.class),
                class: second.class,
                probability: 1.0 - doubt,
                uncertainty: doubt,
                answered_by: Some("chat"),
                ..judgement.clone()
            };
            self.manifest.settle(judgement, (doubt > thresholds.second).then_some("uncertain"));
        }
        Ok(if unanswered > 0 {
            let cause = failure
                .map_or("it broke off, or sent no chat completion".into(), |error| format!("{error:#}"));
            Some(format!("the chat server failed, so texts go to review with the reason no_reply: {cause}"))
        } else {
            (2 * unlike > unsure.len()).then(|| {
                "the chat model's replies are unlike those of the study, perhaps for lack of token probabilities, so their \
                 texts go to review".into()
            })
        })
    }
}

/// For each text, its replies if it has them all.
type Replies = Vec<Option<Vec<Completion>>>;

impl ConnectedCascade {
    /// Gives the failure that ended the requests too. Each call tries the server afresh.
    fn ask(&self, texts: &[TextOrPair]) -> Result<(Replies, Option<anyhow::Error>)> {
        if texts.is_empty() {
            return Ok((Vec::new(), None));
        }
        let ChatModel { question, served_as } = &self.stored.model;
        let of_text = |text: &TextOrPair| {
            let (first, second) = text.map(clean);
            question.requests(self.server.url.as_str(), TextOrPair::new(&first, &second))
        };
        let requests: Vec<Request> = texts.iter().flat_map(of_text).collect();
        let client =
            Client::new(self.server.clone(), RetryPolicy { timeout: USUAL_TIMEOUT, retries: RETRIES })?;
        let other_model = OnceLock::new();
        let get = |request: &Request| {
            let response = client.ask(request)?;
            match Completion::of(&response)
                .model
                .filter(|name| served_as.as_ref().is_some_and(|own| own != name))
            {
                Some(name) => Err(bad_input!("{}", other_model.get_or_init(|| name))),
                None => Ok(response),
            }
        };
        let mut replies = Vec::from_iter(requests.iter().map(|_| None));
        let take = |index: usize, response: String| {
            replies[index] = Some(Completion::of(&response)).filter(|reply| !reply.is_lost());
        };
        let failure = client.ask_each(&Vec::from_iter(&requests), USUAL_CONCURRENCY, get, take).err();
        if let Some(name) = other_model.get() {
            return Err(bad_input!(
                "the server answers as `{name}`, and the cascade's promise holds only for `{}`, which it was fitted on. Serve \
                 that model, leave out --chat-url, or run the study again with this one",
                served_as.as_deref().unwrap_or_default()
            ));
        }
        let of_text = |replies: &mut [Option<Completion>]| replies.iter_mut().map(Option::take).collect();
        Ok((replies.chunks_mut(question.bodies.len().max(1)).map(of_text).collect(), failure))
    }
}
