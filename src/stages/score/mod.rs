//! The `score` stage. The scores on latents come from the list in `maths::uncertainty`.

mod deb;
mod fde;
mod latent;
mod mcd;
mod picked;
mod softmax;
mod stated;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::stated::{NoSettings, StatedScore};
use crate::artifacts::{Artifact, Predictions, ScoreWriter, Scores};
use crate::engine::{Port, Setup, Stage, Task};
use crate::maths::uncertainty::*;
use crate::support::error::{bad_input, require};

macro_rules! declare_stage {
    (fitted_by_the_density_stage $densities:tt fitted_by_the_score_stage {$(
        $(#[doc = $doc:literal])*
        $variant:ident $({ $($single:tt)* })? = $name:literal, $definition:ty $(, $saved:ident $fitted:tt)?;
    )*}) => {
        /// Gives each predicted text of a fold an uncertainty score. Higher means less sure.
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[serde(tag = "method", rename_all = "snake_case")]
        pub enum Score {
            /// The entropy of the single model's prediction.
            Softmax(softmax::Softmax),
            /// Monte Carlo dropout.
            Mcd(mcd::Mcd),
            /// A deep ensemble.
            Deb(deb::Deb),
            /// Feature density, by histograms.
            FdeHist(fde::FdeHist),
            /// Feature density, by kernels.
            FdeKde(fde::FdeKde),
            $(
                $(#[doc = $doc])*
                #[serde(rename = $name)]
                $variant($definition),
            )*
            /// Of the scores that it reads, the one that does best on the fold's validation rows.
            Chosen(picked::Chosen),
            /// A mix of the ranks of the free baseline and of one score that it reads. The validation rows pick the score and its weight.
            Hybrid(picked::Hybrid),
            /// For `answers` and `chat`, in place of `softmax`: the chance of error, learnt from the answer and the next three.
            Learnt(NoSettings),
            /// The confidence that the model states, taken as it comes.
            StatedConfidence(NoSettings),
            /// The probability of the answer's tokens, among those of any class.
            TokenProbability(NoSettings),
            /// How many of the further samples and prompts give the same answer.
            Agreement(NoSettings),
        }

        impl Score {
            fn method(&self) -> (&'static str, &dyn Method) {
                match self {
                    Self::Softmax(method) => (SOFTMAX, method),
                    Self::Mcd(method) => ("mcd", method),
                    Self::Deb(method) => ("deb", method),
                    Self::FdeHist(method) => ("fde_hist", method),
                    Self::FdeKde(method) => ("fde_kde", method),
                    $(Self::$variant(method) => ($name, method),)*
                    Self::Chosen(method) => ("chosen", method),
                    Self::Hybrid(method) => ("hybrid", method),
                    Self::Learnt(_) => (LEARNT, &StatedScore::Learnt),
                    Self::StatedConfidence(_) => ("stated_confidence", &StatedScore::StatedConfidence),
                    Self::TokenProbability(_) => ("token_probability", &StatedScore::TokenProbability),
                    Self::Agreement(_) => ("agreement", &StatedScore::Agreement),
                }
            }
        }
    };
}

latent_scores!(declare_stage);

trait Method {
    /// What it reads besides the predictions.
    fn ports(&self) -> Vec<Port> {
        Vec::new()
    }

    fn prepare(&self, _setup: &mut Setup) -> Result<()> {
        Ok(())
    }

    /// Whether it is for a model that gives probabilities, and not one that states answers.
    fn reads_probabilities(&self) -> bool {
        true
    }

    fn score(&self, task: &Task, writer: &mut ScoreWriter) -> Result<()>;
}

impl Stage for Score {
    const KIND: &str = "score";
    const VERSION: u32 = 6;
    const PROVIDES: &[&str] = &[Scores::PORT];

    fn ports(&self) -> Vec<Port> {
        [vec![Port::one::<Predictions>().gathering(&["member"])], self.method().1.ports()].concat()
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        let (name, method) = self.method();
        match (method.reads_probabilities(), setup.facts.states_answers) {
            (true, true) => Err(bad_input!(
                "`{name}` is for a model that gives probabilities, and this one states answers. Use `method: {LEARNT}`"
            )),
            (false, false) => Err(bad_input!(
                "`{name}` is for the answers of an `answers` or `chat` stage, and this model gives probabilities. Use `method: {SOFTMAX}`"
            )),
            _ => method.prepare(setup),
        }
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (name, method) = self.method();
        let mut writer = ScoreWriter::new(task.dir, name, task.fold()?, &task.all()?)?;
        method.score(task, &mut writer)?;
        writer.finish()
    }
}

fn usual_reductions() -> Vec<Reduction> {
    vec![Reduction::Entropy]
}

fn check_sizes(sizes: Option<&[usize]>, available: usize, what: &str) -> Result<()> {
    let Some(sizes) = sizes else { return Ok(()) };
    require!(
        sizes.iter().all(|n| (2..=available).contains(n)),
        "`n` is {sizes:?}, but each must be from 2 to the {available} {what} that there are"
    );
    check_list("n", sizes)
}
