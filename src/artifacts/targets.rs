//! What a study asks its decision rule to promise, and of what.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::maths::rule::Aim;
use crate::maths::task::TaskType;
use crate::support::error::{require, suggest};

/// What is judged. Each has its own thresholds.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Texts,
    /// Those of prose.
    Sentences,
}

impl Unit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Texts => "texts",
            Self::Sentences => "sentences",
        }
    }
}

/// The settings of that name in the `bundle` and `compare` stages.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Targets {
    pub target_error: f64,
    pub confidence: f64,
    pub each_class: bool,
    pub class_targets: BTreeMap<String, f64>,
}

impl Targets {
    pub const SETTINGS: &[&str] = &["target_error", "confidence", "each_class", "class_targets"];
    pub const USUAL_ERROR: f64 = 0.12;
    pub const USUAL_CONFIDENCE: f64 = 0.9;

    pub fn check(&self, task: TaskType) -> Result<()> {
        self.check_for(task)?;
        let Self { target_error, confidence, .. } = *self;
        require!(
            0.0 < target_error && target_error <= 1.0,
            "`target_error` is {target_error}; it is a share, above 0 and at most 1"
        );
        require!(
            (0.5..1.0).contains(&confidence),
            "`confidence` is {confidence}; it is a probability such as 0.9, from 0.5 to below 1"
        );
        for (class, &own) in &self.class_targets {
            require!(
                0.0 < own && own <= target_error,
                "`class_targets.{class}` is {own}; it must be above 0 and at most `target_error`, {target_error}, \
                 which holds for all classes together"
            );
        }
        Ok(())
    }

    /// Refuses the promises that the task does not define.
    fn check_for(&self, task: TaskType) -> Result<()> {
        require!(
            task.about().is_exclusive || (!self.each_class && self.class_targets.is_empty()),
            "`each_class` and `class_targets` are not defined for {}, where the promise is on all of a text's labels \
             together. Remove them",
            task.about().title
        );
        Ok(())
    }

    pub fn aim(&self, task: TaskType, classes: &[String]) -> Result<Aim> {
        self.check_for(task)?;
        for name in self.class_targets.keys() {
            require!(
                classes.contains(name),
                "`class_targets`: no class is named `{name}`; {}",
                suggest(name, classes)
            );
        }
        let of_class =
            |class| self.class_targets.get(class).copied().or(self.each_class.then_some(self.target_error));
        let class_targets = classes.iter().map(of_class).collect();
        Ok(Aim {
            target: self.target_error,
            confidence: self.confidence,
            class_targets,
            is_loss_binary: task.about().is_exclusive,
        })
    }
}
