//! The model card: what a bundle decides, and how often it was wrong on texts that it never saw.

use anyhow::Result;
use minijinja::{Environment, context};

use super::thresholds::{Price, Targets};
use super::{Bundle, Decision, Judgement};
use crate::artifacts::FoldId;
use crate::maths::stats::{MetricValue, wilson};
use crate::report::{Grid, line, percent};

/// Counts over texts whose label is known.
#[derive(Default)]
pub struct Tally {
    texts: usize,
    wrong: usize,
    decided: usize,
    decided_wrong: usize,
    out_of_domain: usize,
}

impl Tally {
    pub fn of<'a>(judged: impl Iterator<Item = (&'a Judgement, &'a String)>) -> Self {
        let mut tally = Self::default();
        for (judgement, label) in judged {
            let wrong = judgement.label != *label;
            let decided = judgement.decision != Decision::Review;
            tally.texts += 1;
            tally.wrong += usize::from(wrong);
            tally.decided += usize::from(decided);
            tally.decided_wrong += usize::from(decided && wrong);
            tally.out_of_domain += usize::from(judgement.out_of_domain);
        }
        tally
    }

    pub fn figures(&self) -> [(&'static str, MetricValue); 4] {
        let share = |part: usize, whole: usize| {
            if whole == 0 { Err("no text was decided") } else { Ok(part as f64 / whole as f64) }
        };
        [
            ("accuracy", share(self.texts - self.wrong, self.texts)),
            ("decided", share(self.decided, self.texts)),
            ("decided_error", share(self.decided_wrong, self.decided)),
            ("out_of_domain", share(self.out_of_domain, self.texts)),
        ]
    }

    fn error_interval(&self) -> Option<(f64, f64)> {
        (self.decided > 0).then(|| wilson(self.decided_wrong, self.decided))
    }

    pub fn misses(&self, target: f64) -> bool {
        self.error_interval().is_some_and(|(low, _)| low > target)
    }

    fn row(&self, name: &str) -> Vec<String> {
        let [accuracy, decided, error, flagged] = self.figures().map(|(_, figure)| percent(figure.ok()));
        let interval = self
            .error_interval()
            .map(|(low, high)| format!(" ({} to {})", percent(Some(low)), percent(Some(high))));
        line(
            name,
            [self.texts.to_string(), accuracy, decided, error + &interval.unwrap_or_default(), flagged],
        )
    }
}

pub struct Card {
    pub corpus: String,
    pub fold: FoldId,
    /// Training, validation and calibration texts.
    pub rows: [usize; 3],
    pub targets: Targets,
    /// If the error rate is promised.
    pub price: Option<Price>,
    /// What the accuracy hides.
    pub warnings: Vec<String>,
    pub texts: Tally,
    pub sentences: Tally,
    pub notes: Vec<String>,
}

impl Card {
    pub fn render(&self, bundle: &Bundle) -> Result<String> {
        let header = [
            "test rows",
            "count",
            "accuracy",
            "decided",
            "error among those (95% interval)",
            "out of domain",
        ];
        let rows = [self.texts.row("whole texts"), self.sentences.row("single sentences")];
        let caption =
            format!("Fold {} of \"{}\". Its test rows chose nothing in this bundle.", self.fold, self.corpus);
        let context = context! {
            table => Grid::new("card", caption, header, rows).markdown(),
            manifest => bundle.manifest,
            mix => bundle.scoring.mix.as_ref().map(|mix| (mix.weight, mix.auroc)),
            partner => bundle.scoring.partner.as_ref().map(|(method, _)| method),
            free => bundle.scoring.free.unwrap_or_default().describe(),
            warnings => self.warnings,
            confidence => percent(self.targets.confidence),
            price => self.price,
            decided_without => percent(self.price.as_ref().map(|price| price.decided_without)),
            rows => self.rows,
            target => percent(Some(self.targets.error)),
            domain_share => percent(Some(self.targets.domain_share)),
            texts_miss => self.texts.misses(self.targets.error),
            sentences_miss => self.sentences.misses(self.targets.error),
            notes => self.notes,
            version => env!("CARGO_PKG_VERSION"),
        };
        let mut environment = Environment::new();
        environment.set_trim_blocks(true);
        Ok(environment.render_str(include_str!("card.md"), context)? + "\n")
    }
}
