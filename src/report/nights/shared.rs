//! The texts that two runs both tested, matched by their content.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use indexmap::IndexSet;
use serde::Serialize;

use super::tested::{TestText, Tested};
use crate::input::text::loose;
use crate::maths::stats::{Answer, Labels, PairedText};
use crate::support::components::components;
use crate::support::error::some_of;
use crate::support::text_or_pair::TextOrPair;

/// A text that one run got right and the other wrong.
#[derive(Serialize)]
pub struct ChangedText {
    pub classifier: String,
    /// The user's id stands in where a run has no texts.
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second_text: Option<String>,
    pub label: String,
    /// What the earlier run predicted.
    pub a: String,
    /// What the later run predicted.
    pub b: String,
}

pub struct Shared<'a> {
    pub sides: [&'a Tested<'a>; 2],
    /// Those of either run, by their loose names. The later run's come first.
    classes: IndexSet<String>,
    pub pairs: Vec<[&'a TestText; 2]>,
    /// For each pair.
    pub texts: Vec<PairedText>,
    /// A sentence for each thing that was left out, or that limits the comparison.
    pub notes: Vec<String>,
}

impl<'a> Shared<'a> {
    /// Pairs the classifiers of two runs by name, or whatever their names if each run has one. The rest are named.
    pub fn all(a: &'a [Tested], b: &'a [Tested]) -> (Vec<Self>, Vec<String>) {
        if let ([a], [b]) = (a, b) {
            return (vec![Self::of([a, b])], Vec::new());
        }
        let namesake = |of: &Tested, among: &'a [Tested]| among.iter().find(|other| other.name == of.name);
        let shared = b.iter().filter_map(|later| Some(Self::of([namesake(later, a)?, later]))).collect();
        let alone = [(a, b), (b, a)]
            .into_iter()
            .flat_map(|(own, others)| own.iter().filter(move |tested| namesake(tested, others).is_none()));
        let note = |tested: &Tested| {
            format!("Left out: the predictions of `{}`, which only {} has.", tested.name, tested.run.id)
        };
        (shared, alone.map(note).collect())
    }

    /// A repeated text is matched as many times as both runs have it.
    fn of(sides: [&'a Tested<'a>; 2]) -> Self {
        let [a, b] = sides;
        let every = || a.texts.iter().chain(&b.texts);
        let by_id = every().any(|text| text.text.is_empty()) && every().all(|text| text.source_id.is_some());
        let content = |text: &'a TestText| {
            if by_id { text.source_id.as_deref().map(TextOrPair::from) } else { Some(text.text_or_pair()) }
        };
        let content = |text| content(text).filter(|content| !content.first.is_empty());

        let labelled = |text: &TestText| BTreeSet::from_iter(text.label_names.iter().map(|name| loose(name)));
        let mut waiting: HashMap<(TextOrPair, BTreeSet<String>), VecDeque<&TestText>> = HashMap::new();
        for text in &a.texts {
            content(text)
                .into_iter()
                .for_each(|own| waiting.entry((own, labelled(text))).or_default().push_back(text));
        }
        let mut pairs = Vec::new();
        let mut unmatched = Vec::new();
        for text in &b.texts {
            match content(text).and_then(|own| waiting.get_mut(&(own, labelled(text)))?.pop_front()) {
                Some(earlier) => pairs.push([earlier, text]),
                None => unmatched.extend(content(text)),
            }
        }
        let left: HashSet<TextOrPair> =
            waiting.iter().filter(|(_, left)| !left.is_empty()).map(|(key, _)| key.0).collect();
        let relabelled = unmatched.iter().filter(|content| left.contains(*content)).count();

        let classes: IndexSet<String> =
            b.classes.iter().chain(&a.classes).map(|class| loose(class)).collect();
        let positions = |names: &[String]| {
            Labels::from_iter(names.iter().filter_map(|name| classes.get_index_of(&loose(name))))
        };
        // Texts that either run holds together are not independent.
        let groups = components(pairs.iter().map(|pair| [0, 1].map(|side| (side, pair[side].group))));
        let paired = |(pair, group): (&[&TestText; 2], usize)| PairedText {
            group,
            labels: positions(&pair[1].label_names),
            answers: pair
                .map(|text| Answer { predicted: positions(&text.predicted_names), log_loss: text.log_loss }),
        };
        let texts = pairs.iter().zip(groups).map(paired).collect();
        let mut shared = Self { sides, classes, pairs, texts, notes: Vec::new() };
        shared.explain(by_id, relabelled);
        shared
    }

    fn explain(&mut self, by_id: bool, relabelled: usize) {
        if by_id {
            self.notes.push("The texts are matched by `id`, since a run's tables have no `text`.".into());
        }
        let [before, after] = self.sides.map(|side| side.task.about().title);
        if before != after {
            self.notes
                .push(format!("The task changed from {before} to {after}, so the log losses are not alike."));
        }
        if relabelled > 0 {
            self.notes.push(format!("Left out: {relabelled} texts whose label changed."));
        }
        for [own, other] in [self.sides, [self.sides[1], self.sides[0]]] {
            let run = &own.run.id;
            let alone = own.texts.len().saturating_sub(self.pairs.len() + relabelled);
            if alone > 0 {
                self.notes.push(format!("Left out: {alone} texts that only {run} tested."));
            }
            let known: HashSet<String> = other.classes.iter().map(|class| loose(class)).collect();
            let extra: Vec<&String> =
                own.classes.iter().filter(|class| !known.contains(&loose(class))).collect();
            if !extra.is_empty() {
                self.notes.push(format!(
                    "Left out: the texts of the classes that only {run} has, {}.",
                    some_of(&extra)
                ));
            }
        }
        let moved = self.pairs.iter().filter(|[a, b]| a.fold != b.fold).count();
        if moved * 10 > self.pairs.len() {
            self.notes.push(format!(
                "{moved} texts are in another fold than before, which adds noise. Stable folds, the default, keep them in place."
            ));
        }
    }

    pub fn class_count(&self) -> usize {
        self.classes.len()
    }

    pub fn class(&self, name: &str) -> Option<usize> {
        self.classes.get_index_of(&loose(name))
    }

    /// The texts that only this side got right: 0 is the earlier run, and 1 the later.
    pub fn right_only_in(&self, side: usize) -> impl Iterator<Item = ChangedText> {
        let pairs = self.pairs.iter().zip(&self.texts);
        pairs.filter(move |(_, text)| text.is_right_only_in(side)).map(|([a, b], _)| ChangedText {
            classifier: self.sides[1].name.clone(),
            text: if b.text.is_empty() { b.source_id.clone().unwrap_or_default() } else { b.text.clone() },
            second_text: b.second_text.clone(),
            label: b.label.clone(),
            a: a.predicted.clone(),
            b: b.predicted.clone(),
        })
    }
}
