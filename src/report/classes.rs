//! What an accuracy hides: classes that the classifier misses, or that it was never tested on.

use super::percent;
use crate::maths::stats::{ClassCounts, wilson};
use crate::maths::task::TaskType;
use crate::support::error::some_of;

/// A sentence for each kind of fault, the gravest first.
pub fn class_warnings(task: TaskType, classes: &[String], counts: &[ClassCounts]) -> Vec<String> {
    let those = |holds: &dyn Fn(&ClassCounts) -> bool| {
        let found: Vec<_> = classes.iter().zip(counts).filter(|(_, counts)| holds(counts)).collect();
        let names: Vec<&String> = found.iter().map(|(name, _)| *name).collect();
        let hits: usize = found.iter().map(|(_, counts)| counts.hits).sum();
        let texts: usize = found.iter().map(|(_, counts)| counts.actual).sum();
        (!names.is_empty()).then(|| (some_of(&names), hits, texts))
    };
    let mut warnings = Vec::new();
    if let Some((names, _, texts)) = those(&|class| class.actual > 0 && class.predicted == 0) {
        warnings.push(format!("The classifier never predicts {names}: it finds 0 of {texts} such texts."));
    }
    let is_mostly_missed = |class: &ClassCounts| {
        class.predicted > 0 && class.actual > 0 && wilson(class.hits, class.actual).1 < 0.5
    };
    if let Some((names, hits, texts)) = those(&is_mostly_missed) {
        warnings.push(format!("The classifier misses most texts of {names}: it finds {hits} of {texts}."));
    }
    let right: usize = counts.iter().map(|class| class.hits).sum();
    let texts: usize = counts.iter().map(|class| class.actual).sum();
    let commonest = classes
        .iter()
        .zip(counts)
        .max_by_key(|(_, counts)| counts.actual)
        .filter(|_| task.about().is_exclusive);
    if let Some((name, counts)) = commonest.filter(|(_, counts)| texts > 0 && counts.actual >= right) {
        warnings.push(format!(
            "Its accuracy is no better than always answering {}, which is right on {}.",
            some_of(&[name]),
            percent(Some(counts.actual as f64 / texts as f64))
        ));
    }
    if let Some((names, ..)) = those(&|class| class.actual == 0) {
        warnings.push(format!("No held-out text is of {names}, so the figures say nothing of them."));
    }
    let fewest = task.about().fewest_to_judge;
    if let Some((names, ..)) = those(&|class| (1..fewest).contains(&class.actual)) {
        warnings.push(format!("Too rare to judge, with under {fewest} held-out texts each: {names}."));
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::one_each;

    fn warnings(texts: &[((usize, usize), usize)]) -> Vec<String> {
        let classes = one_each(&[0, 1, 2]);
        let counts = ClassCounts::of(
            3,
            texts
                .iter()
                .flat_map(|&((label, predicted), times)| vec![(&classes[label], &classes[predicted]); times]),
        );
        class_warnings(TaskType::OneClass, &["a", "b", "c"].map(String::from), &counts)
    }

    #[test]
    fn a_class_that_is_missed_or_untested_is_named_and_a_sound_classifier_has_no_warning() {
        assert_eq!(
            warnings(&[((0, 0), 99), ((1, 0), 1)]),
            [
                "The classifier never predicts `b`: it finds 0 of 1 such texts.",
                "Its accuracy is no better than always answering `a`, which is right on 99.0%.",
                "No held-out text is of `c`, so the figures say nothing of them."
            ]
        );
        assert_eq!(
            warnings(&[((0, 0), 50), ((1, 1), 50), ((2, 2), 1), ((2, 0), 19)]),
            ["The classifier misses most texts of `c`: it finds 1 of 20."]
        );
        assert!(warnings(&[((0, 0), 9), ((1, 1), 9), ((2, 2), 1), ((2, 0), 2)]).is_empty());
    }
}
