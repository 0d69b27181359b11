//! The `bundle` stage.

mod cascade;
mod cost;
mod fitted;
mod judged;
mod material;
mod student;

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::cost::precision_cost;
use self::fitted::Fitted;
use self::judged::tally;
use self::material::Material;
use crate::artifacts::tables::{self, MetricRow, RuleRow};
use crate::artifacts::{
    Artifact, BundleFolder, Examples, FinalModel, Fold, Latents, MetricWriter, Predictions, Role,
    StatedAnswers, Student, Targets, Tokens,
};
use crate::deploy::bundle::card::Card;
use crate::deploy::bundle::manifest::CARD;
use crate::engine::{Port, Setup, Stage, Task};
use crate::maths::stats::Metric;
use crate::maths::uncertainty::Method;
use crate::model::checkpoint::TextTokenizer;
use crate::model::{Classifier, Precision};
use crate::report::class_warnings;
use crate::stages::shared::rule::{self, Request};
use crate::stages::shared::{sweep, use_runtime};
use crate::support::error::{bad_input, require, suggest};
use crate::support::files;

/// Writes `bundle/` for `duda predict`, from the single model of one fold, and measures it on that fold's test rows.
/// If it reads `refit`, it ships the final model, with those figures as an estimate. If it reads `distill`, it also writes `student/`.
/// If it reads `chat` or `answers`, it fits a cascade with that as the second step.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BundleStage {
    /// The error rate to allow among the texts that are decided without a person.
    target_error: f64,
    /// The probability that the true error rate is within the target.
    confidence: f64,
    /// Promise `target_error` for the texts that are given each class, and not only for all together.
    each_class: bool,
    /// A target of its own for the texts that are given a class, such as `{fraud: 0.02}`. It is at most `target_error`.
    class_targets: BTreeMap<String, f64>,
    /// The classes whose texts get the decision `simplify`; `complex` if there is such a class.
    simplify: Option<Vec<String>>,
    /// The share of held-out texts that must count as in domain.
    domain_share: f64,
    /// The scores on latents that may be mixed with the free baseline. The validation rows pick one, and its weight.
    candidates: Vec<Method>,
    /// The arithmetic of the model's dense layers.
    precision: BundlePrecision,
    /// For a cascade, what it costs that a person reviews one text. Unless given, a call is taken to cost a twentieth of that.
    review_cost: Option<f64>,
    /// What it costs to ask the second step about one text. Unless given, the `chat` stage's `prices` say.
    call_cost: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum BundlePrecision {
    /// As in the study: the layers of `freeze` and `embed` as those stages ran them, and the rest in f32.
    Auto,
    /// No layer is rounded.
    F32,
    /// Every layer is rounded. It is the fastest, and runs only on a CPU. The card says what it costs.
    Int8,
}

impl Default for BundleStage {
    fn default() -> Self {
        let candidates = vec![
            Method::FdeHist { bins: 20 },
            Method::FdeKde,
            Method::FdeMargin { bins: 20 },
            Method::Mahalanobis,
            Method::RelativeMahalanobis,
            Method::Gmm { components: 16 },
            Method::Knn { k: 10 },
        ];
        Self {
            target_error: Targets::USUAL_ERROR,
            confidence: Targets::USUAL_CONFIDENCE,
            each_class: false,
            class_targets: BTreeMap::new(),
            simplify: None,
            domain_share: 0.99,
            candidates,
            precision: BundlePrecision::Auto,
            review_cost: None,
            call_cost: None,
        }
    }
}

impl Stage for BundleStage {
    const KIND: &str = "bundle";
    const VERSION: u32 = 7;
    const PROVIDES: &[&str] = &[BundleFolder::PORT];
    const SHARES: &[&str] = Targets::SETTINGS;
    const HEAVY: bool = true;
    const CHOOSES: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<Examples>(),
            Port::one::<TextTokenizer>(),
            Port::one::<Tokens>(),
            Port::one::<Fold>(),
            Port::one::<Classifier>(),
            Port::one::<Predictions>(),
            Port::optional::<Latents>(),
            Port::optional::<FinalModel>(),
            Port::optional::<Student>(),
            Port::optional::<StatedAnswers>(),
        ]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!(
            setup.axes.get("member").is_none_or(|member| member == 0),
            "a bundle holds the single model, so add `member: [0]` to the stage's `matrix`"
        );
        self.targets().check(setup.facts.task.unwrap_or_default())?;
        require!(
            self.simplify.is_none() || !setup.facts.has_pairs,
            "`simplify` is for single texts, and the corpus is of pairs. Remove it"
        );
        self.check_cascade(&setup.facts)?;
        let share = self.domain_share;
        require!(
            0.0 < share && share <= 1.0,
            "`domain_share` is {share}; it is a share, above 0 and at most 1"
        );
        self.candidates
            .iter()
            .try_for_each(|method| method.check())
            .map_err(|cause| bad_input!("`candidates`: {cause}"))?;
        sweep::declare(setup);
        use_runtime(
            setup,
            if self.precision == BundlePrecision::Int8 { Precision::Int8 } else { Precision::F32 },
        )
    }

    fn run(&self, task: &Task) -> Result<()> {
        let sweep = sweep::choose(task)?;
        let BundleFolder(dir) = BundleFolder::within(task.dir);
        let index = task.fold()?;
        let final_model = task.optional::<FinalModel>()?;
        let material = Material::of_fold(task)?;
        let classes = &material.fold.classes;
        let request =
            Request::new(Some(index), (material.fold.task, classes), (Self::KIND, &self.targets()), true)?;
        // The fold's own model is always measured, since a final model has no test rows.
        let is_int8 = self.precision == BundlePrecision::Int8;
        let again = material.again_in(task, if is_int8 { Precision::F32 } else { self.precision() })?;
        let mut measured = self.fit(task, again.as_ref().unwrap_or(&material), &request, &dir)?;
        let mut cost = None;
        if is_int8 && let Some(rounded) = material.again_in(task, Precision::Int8)? {
            files::remove(&dir)?;
            let exact = std::mem::replace(&mut measured, self.fit(task, &rounded, &request, &dir)?);
            cost = Some(precision_cost(&exact, &measured));
        }
        let mut metrics = MetricWriter::new(task.dir);
        if let Some(student) = task.optional::<Student>()? {
            self.write_student(task, &student, &measured, &request, &mut metrics)?;
        }
        let second_step = task.optional::<StatedAnswers>()?;
        let cascade = second_step
            .map(|answers| self.write_cascade(task, &answers, (&mut measured, &dir), &mut metrics))
            .transpose()?;
        let mut rows = role_counts(&material.fold);
        let mut fold_accuracies = Vec::new();
        let mut shipped = None;
        if let Some(model) = final_model {
            files::remove(&dir)?;
            fold_accuracies = model.accuracies;
            let files = files::walk(&model.classifier)?;
            let material = Material::computed(
                task,
                model.classifier,
                files,
                model.fold,
                material.latent,
                self.precision(),
            )?;
            let Fitted { bundle, texts, sentences } = self.fit(task, &material, &request, &dir)?;
            measured.texts.stand_in_for(texts, &mut measured.bundle.manifest);
            if let Some((own, sentences)) = measured.sentences.as_mut().zip(sentences) {
                own.stand_in_for(sentences, &mut measured.bundle.manifest);
            }
            rows = role_counts(&material.fold);
            shipped = Some(bundle);
            task.note("The bundle holds the final model, which learnt from the test rows too. Its figures are those of a fold's model.");
        }
        let rules = write_tables(task, &measured, &request, shipped.is_some(), metrics)?;
        let mut card = Card { rows, fold_accuracies, sweep, cascade, ..self.card(task, &measured, rules)? };
        card.warnings.extend(cost.as_ref().and_then(|cost| cost.warning()));
        card.cost = cost;
        let bundle = shipped.unwrap_or(measured.bundle);
        files::write(&dir.join(CARD), card.render(&bundle)?)?;
        card.warnings
            .iter()
            .for_each(|warning| task.note(format!("In the bundle of fold {index}: {warning}")));
        if bundle.manifest.texts.decides_nothing() {
            task.note(format!(
                "The bundle of fold {index} has no threshold, so it sends every text to review. Its card says why."
            ));
        }
        Ok(())
    }
}

/// Writes the rule with its figures and decisions, and gives the rows of `rules`.
fn write_tables(
    task: &Task,
    measured: &Fitted,
    request: &Request,
    estimate: bool,
    mut metrics: MetricWriter,
) -> Result<Vec<RuleRow>> {
    let mut rules = Vec::new();
    let mut thresholds = Vec::new();
    for judged in measured.units() {
        let rows = judged.measure(request, &measured.bundle.manifest);
        let subject = MetricRow { config: rows[0].unit.clone(), ..MetricRow::blank("bundle", request.fold) };
        let tally = tally(judged.tested());
        metrics.add(
            &subject,
            [(Metric::Accuracy, tally.accuracy()), (Metric::OutOfDomain, tally.out_of_domain())],
        )?;
        metrics.add(&subject, rule::figures(&rows[0]))?;
        rules.extend(rows.into_iter().map(|row| RuleRow { estimate, ..row }));
        thresholds.extend(request.thresholds(&judged.fitted));
    }
    metrics.finish()?;
    tables::write(task.dir, rules.clone())?;
    tables::write(task.dir, thresholds)?;
    tables::write(task.dir, measured.decisions(task.fold()?))?;
    Ok(rules)
}

fn role_counts(fold: &Fold) -> [usize; 3] {
    [Role::Train, Role::Validation, Role::Calibration]
        .map(|role| fold.roles.iter().filter(|&&own| own == role).count())
}

impl BundleStage {
    /// What any bundle's card says, but for the counts of its rows.
    fn card(&self, task: &Task, measured: &Fitted, rules: Vec<RuleRow>) -> Result<Card> {
        Ok(Card {
            corpus: task
                .one::<Examples>()?
                .rows()?
                .next()
                .transpose()?
                .map(|row| row.corpus)
                .unwrap_or_default(),
            fold: task.fold()?,
            rows: [0; 3],
            domain_share: self.domain_share,
            rules,
            warnings: class_warnings(
                measured.bundle.task(),
                &measured.bundle.manifest.classes,
                &measured.class_counts(),
            ),
            cost: None,
            distilled: None,
            cascade: None,
            texts: tally(measured.texts.tested()),
            sentences: measured.sentences.as_ref().map(|judged| tally(judged.tested())),
            by_class: measured.by_class(),
            macro_f1: measured.macro_f1(),
            fold_accuracies: Vec::new(),
            sweep: None,
            notes: task.notes(),
        })
    }

    fn precision(&self) -> Precision {
        match self.precision {
            BundlePrecision::Auto => Precision::Auto,
            BundlePrecision::F32 => Precision::F32,
            BundlePrecision::Int8 => Precision::Int8,
        }
    }

    fn targets(&self) -> Targets {
        let Self { target_error, confidence, each_class, .. } = *self;
        Targets { target_error, confidence, each_class, class_targets: self.class_targets.clone() }
    }

    fn hard_classes(&self, classes: &[String]) -> Result<Vec<String>> {
        let Some(named) = &self.simplify else {
            return Ok(classes
                .iter()
                .filter(|class| class.eq_ignore_ascii_case("complex"))
                .cloned()
                .collect());
        };
        for name in named {
            require!(
                classes.contains(name),
                "`simplify`: no class is named `{name}`; {}",
                suggest(name, classes)
            );
        }
        Ok(named.clone())
    }
}
