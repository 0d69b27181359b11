//! The first screen of a lexical report.

use super::{ReportData, flattery};
use crate::artifacts::tables::LexicalMetricRow;
use crate::lexical::published;
use crate::maths::stats::Metric;
use crate::report::page::Answer;
use crate::report::{percent, percent_interval};
use crate::support::error::some_of;

const SAMPLE: &str = include_str!("../../../data/lexical.tsv");
/// With fewer hits or fewer misses, a bootstrap's interval of an AUROC is far too narrow.
const FEWEST_OF_EACH: usize = 10;

impl ReportData {
    pub(super) fn alarms(&self) -> Vec<String> {
        let from_sample = self
            .items
            .iter()
            .filter(|item| SAMPLE.contains(&format!("{}\t{}\t", item.sentence, item.word)))
            .count();
        let alarm = format!(
            "{from_sample} of these {} items are duda's sample. A language model wrote them and their gold, and they are easier \
             than real ones, so these figures say nothing of how good a system is. Give your own with `--set items.path=FILE`.",
            self.items.len()
        );
        Vec::from_iter((from_sample > 0).then_some(alarm))
    }

    /// A system's hits and misses among its items with a confidence, if either are too few to judge that by.
    pub(super) fn too_few_to_judge(&self, system: &str) -> Option<(usize, usize)> {
        let [surer, other] =
            [Metric::AccAt1SurerHalf, Metric::AccAt1OtherHalf].map(|metric| self.find(system, metric));
        let halves = [surer?, other?];
        let hits = halves.iter().map(|row| row.value.unwrap_or(0.0) * row.items as f64).sum::<f64>().round()
            as usize;
        let misses = halves.iter().map(|row| row.items).sum::<usize>() - hits;
        (hits.min(misses) < FEWEST_OF_EACH).then_some((hits, misses))
    }

    fn among_published(&self, best: &LexicalMetricRow) -> Answer {
        const QUESTION: &str = "How does it compare with published systems?";
        let cited = self.comparable();
        let size = published(self.language).0;
        if cited.is_empty() {
            let detail = format!(
                "Their figures are for the {size} test items of TSAR-2022. Run on that set to compare."
            );
            return Answer::new(QUESTION, "#metrics", "Not on these items", detail);
        }
        let behind = cited.iter().filter(|(_, value)| Some(*value) > best.value).count();
        let named = |(name, value): &(&str, f64)| format!("{name} ({})", percent(Some(*value)));
        let above = cited[..behind].last().map(|system| format!("behind {}", named(system)));
        let below = cited.get(behind).map(|system| format!("ahead of {}", named(system)));
        let near =
            cited.iter().filter(|(_, value)| best.low <= Some(*value) && Some(*value) <= best.high).count();
        let detail = format!(
            "If these are TSAR-2022's test items, it is {}. Published figures within its interval: {near}.",
            Vec::from_iter(above.into_iter().chain(below)).join(", and ")
        );
        Answer::new(
            QUESTION,
            "#metrics",
            format!("Place {} of the {} shown", behind + 1, cited.len() + 1),
            detail,
        )
    }

    pub(super) fn answers(&self) -> Vec<Answer> {
        let ranking = self.ranking();
        let Some(best) = ranking.first() else {
            let unscored = Answer::new("How good are they?", "#items", "Not scored", self.headline());
            return [unscored].into_iter().chain(self.faulty_replies()).collect();
        };
        let name = some_of(&[&best.system]);
        let chosen = flattery(ranking.len());
        let likely = percent_interval(best.low, best.high);
        let mut answers = vec![Answer::new(
            "How often is the first substitute right?",
            "#metrics",
            format!("{} of {} items", percent(best.value), best.items),
            format!("With {name}; on more items like them, likely {likely}.{chosen}"),
        )];
        let [three, ten] = [Metric::PotentialAt3, Metric::PotentialAt10]
            .map(|metric| self.find(&best.system, metric)?.value);
        answers.push(Answer::new(
            "Would an editor find one in the list?",
            if self.shown > 0 { "#items" } else { "#metrics" },
            format!("For {} of the items", percent(ten)),
            format!(
                "That is among the first ten substitutes. Among the first three, for {}.",
                percent(three)
            ),
        ));
        answers.extend(self.lead());
        answers.extend(self.variation());
        answers.push(self.among_published(best));
        answers.extend(self.confidence_of(&best.system));
        answers.extend(self.faulty_replies());
        answers
    }

    fn confidence_of(&self, system: &str) -> Option<Answer> {
        const QUESTION: &str = "Does it know when it is right?";
        let auroc = self.find(system, Metric::ConfidenceAuroc)?;
        if let Some((hits, misses)) = self.too_few_to_judge(system) {
            let detail =
                format!("Hits: {hits}. Misses: {misses}. It takes at least {FEWEST_OF_EACH} of each.");
            return Some(Answer::new(QUESTION, "#confidence-section", "Too few to tell", detail));
        }
        let short = match (auroc.low, auroc.high) {
            (Some(low), _) if low > 0.5 => "Yes",
            (_, Some(high)) if high < 0.5 => "No: it points the wrong way",
            _ => "Not shown",
        };
        let halves =
            [Metric::AccAt1SurerHalf, Metric::AccAt1OtherHalf].map(|metric| self.find(system, metric)?.value);
        let detail = match halves {
            [Some(_), Some(_)] => {
                let [surer, other] = halves.map(percent);
                format!(
                    "It is right on {surer} of the items of which it is surer, and on {other} of the other half."
                )
            }
            _ => "These items cannot tell.".into(),
        };
        Some(Answer::new(QUESTION, "#confidence-section", short, detail))
    }

    fn faulty_replies(&self) -> Option<Answer> {
        let faulty = self.replies.iter().filter(|row| row.status != "ok").count();
        let short = if faulty == 0 { "No".to_owned() } else { format!("{faulty} of {}", self.replies.len()) };
        let detail = "A reply that is cut short, refused or unreadable gives fewer substitutes, or none.";
        let answer = Answer::new("Did any reply go wrong?", "#replies-section", short, detail);
        (!self.replies.is_empty()).then_some(Answer { is_bad: faulty > 0, ..answer })
    }
}
