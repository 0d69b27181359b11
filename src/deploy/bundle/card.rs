//! The model card: what a bundle decides, and how often it was wrong on texts that it never saw.

use anyhow::Result;
use minijinja::context;

use super::{Bundle, Decision, Judgement};
use crate::artifacts::FoldId;
use crate::artifacts::tables::{CascadeRow, RuleRow};
use crate::maths::stats::{MetricValue, Outcome, Share};
use crate::report::cascade;
use crate::report::sweep::Sweep;
use crate::report::{Grid, line, percent, rule};
use crate::support::error::some_of;
use crate::support::template;

const CLASSES_SHOWN: usize = 10;
/// A lower precision that moves the accuracy or the AUROC by more is warned of.
const NOTABLE_COST: f64 = 0.01;
const HEADER: [&str; 6] =
    ["test rows", "count", "accuracy", "decided", "error among those (95% interval)", "out of domain"];

/// Counts over texts whose label is known.
#[derive(Default)]
pub struct Tally {
    texts: usize,
    wrong: usize,
    out_of_domain: usize,
    /// The mean loss of the decided texts.
    errors: Option<Share>,
}

impl Tally {
    /// Each text is given as its judgement, its loss, and its group.
    pub fn of<'a>(judged: impl Iterator<Item = (&'a Judgement, f64, usize)>) -> Self {
        let mut tally = Self::default();
        let mut decided = Vec::new();
        for (judgement, loss, group) in judged {
            tally.texts += 1;
            tally.wrong += usize::from(loss > 0.0);
            tally.out_of_domain += usize::from(judgement.out_of_domain);
            decided.extend((judgement.decision != Decision::Review).then_some(Outcome { group, loss }));
        }
        Self { errors: Share::of(&decided).map(Share::complement), ..tally }
    }

    fn share(&self, part: usize) -> MetricValue {
        if self.texts == 0 { Err("there is no test text") } else { Ok(part as f64 / self.texts as f64) }
    }

    pub fn accuracy(&self) -> MetricValue {
        self.share(self.texts - self.wrong)
    }

    pub fn out_of_domain(&self) -> MetricValue {
        self.share(self.out_of_domain)
    }

    fn decided(&self) -> MetricValue {
        self.share(self.errors.map_or(0, |errors| errors.texts))
    }

    fn row(&self, name: &str) -> Vec<String> {
        let [accuracy, decided, flagged] =
            [self.accuracy(), self.decided(), self.out_of_domain()].map(|figure| percent(figure.ok()));
        let error = self.errors.map_or(percent(None), |errors| {
            let (low, high) = errors.interval();
            let [error, low, high] = [errors.value(), low, high].map(Some).map(percent);
            format!("{error} ({low} to {high})")
        });
        line(name, [self.texts.to_string(), accuracy, decided, error, flagged])
    }
}

/// How an int8 bundle differs on the test texts from the one that its model makes in f32.
pub struct PrecisionCost {
    /// In f32, and in int8.
    pub tallies: [Tally; 2],
    /// How well the uncertainty finds errors: in f32, and in int8.
    pub aurocs: [Option<f64>; 2],
    pub other_labels: usize,
    pub other_decisions: usize,
}

impl PrecisionCost {
    pub fn warning(&self) -> Option<String> {
        let accuracies = self.tallies.each_ref().map(|tally| tally.accuracy().ok());
        let moved =
            [("the accuracy", accuracies), ("the AUROC on errors", self.aurocs)].map(|(name, pair)| {
                let (exact, rounded) = pair[0].zip(pair[1])?;
                ((rounded - exact).abs() > NOTABLE_COST)
                    .then(|| format!("{name} from {exact:.3} to {rounded:.3}"))
            });
        let moved: Vec<String> = moved.into_iter().flatten().collect();
        (!moved.is_empty()).then(|| {
            format!(
                "On {} test texts, int8 moves {}. `precision: f32` avoids that.",
                self.tallies[1].texts,
                moved.join(", and ")
            )
        })
    }

    fn table(&self) -> Grid {
        let row = |name: &str, tally: &Tally, auroc: Option<f64>| {
            let mut cells = tally.row(name);
            cells.push(auroc.map(|auroc| format!("{auroc:.3}")).unwrap_or_default());
            cells
        };
        let caption = format!(
            "Each bundle has its own scores and thresholds. Of the test texts, {} change label and {} change decision.",
            self.other_labels, self.other_decisions
        );
        let header = HEADER.into_iter().chain(["AUROC on errors"]);
        let rows = [
            row("in f32", &self.tallies[0], self.aurocs[0]),
            row("in int8", &self.tallies[1], self.aurocs[1]),
        ];
        Grid::new("precision", caption, header, rows)
    }
}

/// A teacher or its student, on the test texts.
pub struct Measured {
    pub tally: Tally,
    pub layers: usize,
    /// Of its matrix products, which take nearly all of its time. A measured time would differ from run to run.
    pub multiplications: usize,
}

pub struct Distilled {
    pub teacher: Measured,
    pub student: Measured,
}

impl Distilled {
    /// How many times the teacher's.
    pub fn speed(&self) -> f64 {
        self.teacher.multiplications as f64 / self.student.multiplications as f64
    }

    pub fn summary(&self) -> String {
        let both = [&self.student.tally, &self.teacher.tally];
        let [accuracy, teachers_accuracy] = both.map(|tally| percent(tally.accuracy().ok()));
        let [decided, teachers_decided] = both.map(|tally| percent(tally.decided().ok()));
        format!(
            "The student is right on {accuracy} of its fold's test texts and decides {decided}, where its teacher has \
             {teachers_accuracy} and {teachers_decided}. The teacher does {:.1} times its arithmetic.",
            self.speed()
        )
    }

    fn table(&self) -> Grid {
        let row = |name: &str, model: &Measured, speed: f64| {
            [model.tally.row(name), vec![model.layers.to_string(), format!("{speed:.1}×")]].concat()
        };
        let caption = "Each has its own scores and thresholds. The speed is by the count of multiplications on the test texts.";
        let rows = [row("teacher", &self.teacher, 1.0), row("student", &self.student, self.speed())];
        Grid::new("student", caption, HEADER.into_iter().chain(["layers", "speed"]), rows)
    }
}

pub struct CascadeSummary {
    pub rows: Vec<CascadeRow>,
    /// The chat model's name, if the bundle holds the cascade.
    pub held: Option<String>,
}

pub struct Card {
    pub corpus: String,
    pub fold: FoldId,
    /// Training, validation and calibration texts.
    pub rows: [usize; 3],
    pub domain_share: f64,
    pub rules: Vec<RuleRow>,
    /// What the accuracy hides.
    pub warnings: Vec<String>,
    pub cost: Option<PrecisionCost>,
    /// Set if the bundle is a student's.
    pub distilled: Option<Distilled>,
    pub cascade: Option<CascadeSummary>,
    pub texts: Tally,
    /// None for a bundle of pairs.
    pub sentences: Option<Tally>,
    pub by_class: Vec<Tally>,
    /// Of the test texts.
    pub macro_f1: f64,
    /// Each fold's test accuracy, if the bundle holds a final model. The tallies are then of the fold's model.
    pub fold_accuracies: Vec<f64>,
    pub sweep: Option<Sweep>,
    pub notes: Vec<String>,
}

impl Card {
    pub fn render(&self, bundle: &Bundle) -> Result<String> {
        let classes = &bundle.manifest.classes;
        let is_prose = !bundle.manifest.simplify.is_empty();
        let rows = match &self.sentences {
            Some(sentences) => vec![self.texts.row("whole texts"), sentences.row("single sentences")],
            None => vec![self.texts.row("pairs")],
        };
        let (together, of_classes): (Vec<&RuleRow>, Vec<&RuleRow>) =
            self.rules.iter().partition(|row| row.class.is_none());
        let whose = if self.fold_accuracies.is_empty() {
            "this bundle"
        } else {
            "that fold's own model, which is measured here"
        };
        let caption =
            format!("Fold {} of \"{}\". Its test rows chose nothing in {whose}.", self.fold, self.corpus);
        let context = context! {
            table => Grid::new("card", caption, HEADER, rows).markdown(),
            is_prose,
            pair_columns => bundle.manifest.pair_columns,
            has_several_labels => !bundle.task().about().is_exclusive,
            label_thresholds => label_thresholds(bundle),
            macro_f1 => self.macro_f1,
            cost => self.cost.as_ref().map(|cost| cost.table().markdown()),
            teacher => self.distilled.as_ref().map(|distilled| distilled.table().markdown()),
            classes => some_of(classes),
            class_table => self.weakest_classes(classes).markdown(),
            estimate => self.estimate(),
            sweep => self.sweep.as_ref().map(|sweep| (sweep.remarks(), sweep.table().markdown())),
            manifest => bundle.manifest,
            limit => bundle.manifest.limit().to_string(),
            mix => bundle.scoring.mix.as_ref().map(|mix| (mix.weight, mix.auroc)),
            partner => bundle.scoring.partner.as_ref().map(|(method, _)| method),
            free => bundle.scoring.free.describe(),
            warnings => self.warnings,
            alarms => [rule::alarms(&self.rules), Vec::from_iter(self.cascade.as_ref().and_then(|own| cascade::alarm(&own.rows)))].concat(),
            cascade => self.cascade.as_ref().map(|own| context! {
                answer => cascade::answer(&own.rows),
                table => cascade::table(&own.rows).markdown(),
                held => own.held.as_ref().map(|model| some_of(&[model])),
            }),
            promises => Vec::from_iter(together.into_iter().map(rule::promise)),
            class_promises => (!of_classes.is_empty()).then(|| rule::table(of_classes).markdown()),
            has_class_weights => bundle.reader.classifier.class_weights.is_some(),
            rows => self.rows,
            domain_share => percent(Some(self.domain_share)),
            notes => self.notes,
            version => env!("CARGO_PKG_VERSION"),
        };
        template::render(include_str!("card.md"), context)
    }

    fn weakest_classes(&self, classes: &[String]) -> Grid {
        let mut tested: Vec<(&String, &Tally)> =
            classes.iter().zip(&self.by_class).filter(|(_, own)| own.texts > 0).collect();
        tested.sort_by(|(_, a), (_, b)| (b.wrong * a.texts).cmp(&(a.wrong * b.texts)));
        let caption = match tested.len() {
            count if count > CLASSES_SHOWN => {
                format!("The {CLASSES_SHOWN} of {count} tested classes that are missed most.")
            }
            _ => "The test texts of each class, the most missed first.".into(),
        };
        Grid::new(
            "classes",
            caption,
            HEADER,
            tested.iter().take(CLASSES_SHOWN).map(|(name, tally)| tally.row(name)),
        )
    }

    /// The folds' accuracies, in words.
    fn estimate(&self) -> Option<String> {
        let folds = self.fold_accuracies.len();
        let least = self.fold_accuracies.iter().copied().reduce(f64::min)?;
        let most = self.fold_accuracies.iter().copied().reduce(f64::max)?;
        let mean = self.fold_accuracies.iter().sum::<f64>() / folds as f64;
        let [mean, least, most] = [mean, least, most].map(|share| percent(Some(share)));
        Some(if folds == 1 {
            format!("{mean} on one fold")
        } else {
            format!("{mean} over {folds} folds ({least} to {most})")
        })
    }
}

/// Each label with the calibrated probability at which the model's own is a half.
fn label_thresholds(bundle: &Bundle) -> String {
    let classes = &bundle.manifest.classes;
    let thresholds = bundle.calibrated(&vec![0.5; classes.len()]);
    Vec::from_iter(
        classes.iter().zip(thresholds).map(|(class, least)| format!("{} {least:.2}", some_of(&[class]))),
    )
    .join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_precision_that_moves_a_figure_by_over_a_hundredth_is_warned_of() {
        let tally = |wrong| Tally { texts: 1000, wrong, ..Tally::default() };
        let warning = |wrong, auroc| {
            let aurocs = [Some(0.8), auroc];
            PrecisionCost { tallies: [200, wrong].map(tally), aurocs, other_labels: 0, other_decisions: 0 }
                .warning()
        };
        assert_eq!(warning(209, Some(0.791)), None);
        assert!(warning(211, None).unwrap().contains("moves the accuracy from 0.800 to 0.789. "));
        assert!(
            warning(200, Some(0.82)).unwrap().contains("moves the AUROC on errors from 0.800 to 0.820. ")
        );
    }
}
