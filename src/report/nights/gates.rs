//! Holds a run's metrics to the pipeline's gates.

use std::path::Path;

use anyhow::Result;

use crate::engine::pipeline::Gate;
use crate::engine::runs::{Subject, describe, figures};
use crate::support::error::suggest;

/// A sentence for each fault. `last_good` need not exist.
pub fn tripped_gates(gates: &[Gate], run: &Path, last_good: &Path) -> Result<Vec<String>> {
    if gates.is_empty() {
        return Ok(Vec::new());
    }
    let now = figures(run)?;
    let before = figures(last_good)?;
    let mut tripped = Vec::new();
    for gate in gates {
        let wanted: Subject =
            gate.subject().filter_map(|(key, value)| Some((key.into(), value?.clone()))).collect();
        let matched: Vec<_> = now
            .iter()
            .filter(|(subject, _)| wanted.iter().all(|(key, value)| subject.get(key) == Some(value)))
            .collect();
        // A gate on nothing would pass for ever.
        if matched.is_empty() {
            let names: std::collections::BTreeSet<_> =
                now.keys().filter_map(|subject| subject.get("metric")).collect();
            let hint = if names.contains(&gate.metric) {
                "check the gate's other keys".into()
            } else {
                suggest(&gate.metric, names)
            };
            tripped.push(format!("the run has no {}; {hint}", describe(&wanted).trim_end_matches(" of ")));
        }
        for (subject, value) in matched {
            let faults = value.map_or(vec!["is undefined".into()], |value| {
                faults(gate, value, before.get(subject).copied().flatten())
            });
            tripped.extend(faults.into_iter().map(|fault| format!("{} {fault}", describe(subject))));
        }
    }
    Ok(tripped)
}

fn faults(gate: &Gate, value: f64, before: Option<f64>) -> Vec<String> {
    let moved = |most: Option<f64>, sign: f64, verb: &str| {
        let (most, before) = most.zip(before).filter(|(most, before)| sign * (value - before) > *most)?;
        Some(format!("{verb} from {before:.4} to {value:.4}, by more than {most}"))
    };
    let faults = [
        gate.at_least.filter(|least| value < *least).map(|least| format!("is {value:.4}, below {least}")),
        gate.at_most.filter(|most| value > *most).map(|most| format!("is {value:.4}, above {most}")),
        moved(gate.largest_drop, -1.0, "fell"),
        moved(gate.largest_rise, 1.0, "rose"),
    ];
    faults.into_iter().flatten().collect()
}
