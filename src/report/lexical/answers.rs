//! The first screen of a lexical report.

use super::{ReportData, flattery};
use crate::maths::stats::Metric;
use crate::report::page::Answer;
use crate::report::{percent, percent_interval};
use crate::support::error::some_of;

impl ReportData {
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
        answers.extend(self.confidence_of(&best.system));
        answers.extend(self.faulty_replies());
        answers
    }

    fn confidence_of(&self, system: &str) -> Option<Answer> {
        let auroc = self.find(system, Metric::ConfidenceAuroc)?;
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
        Some(Answer::new("Does it know when it is right?", "#confidence-section", short, detail))
    }

    fn faulty_replies(&self) -> Option<Answer> {
        let faulty = self.replies.iter().filter(|row| row.status != "ok").count();
        let short = if faulty == 0 { "No".to_owned() } else { format!("{faulty} of {}", self.replies.len()) };
        let detail = "A reply that is cut short, refused or unreadable gives fewer substitutes, or none.";
        let answer = Answer::new("Did any reply go wrong?", "#replies-section", short, detail);
        (!self.replies.is_empty()).then_some(Answer { is_bad: faulty > 0, ..answer })
    }
}
