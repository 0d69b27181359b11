//! Progress on standard error: bars with an estimate on a terminal, plain lines in a log.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressStyle};

use super::{Outcome, Plan};
use crate::support::log::log;

/// How often a long task writes a line to a log.
const LOG_EVERY: Duration = Duration::from_secs(60);

pub struct Progress<'a> {
    plan: &'a Plan,
    bars: MultiProgress,
    overall: ProgressBar,
    running: HashMap<usize, (ProgressBar, Instant)>,
    shown_notes: HashSet<String>,
}

impl<'a> Progress<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let bars = MultiProgress::new();
        let style = style("{bar:24} {pos}/{len} tasks, {elapsed} so far");
        let overall = bars.add(ProgressBar::new(plan.tasks.len() as u64)).with_style(style);
        Self { plan, bars, overall, running: HashMap::new(), shown_notes: HashSet::new() }
    }

    pub fn start(&mut self, task: usize, gpu: Option<&str>) {
        let id =
            self.plan.tasks[task].id.clone() + &gpu.map(|gpu| format!(" on GPU {gpu}")).unwrap_or_default();
        let bar = self.bars.insert_before(&self.overall, ProgressBar::no_length());
        let bar = bar.with_style(style("{spinner:24} {msg}")).with_message(id.clone());
        if self.bars.is_hidden() {
            self.say(format!("start  {id}"));
        } else {
            bar.enable_steady_tick(Duration::from_millis(200));
            self.overall.enable_steady_tick(Duration::from_secs(1));
        }
        self.running.insert(task, (bar, Instant::now()));
    }

    pub fn advance(&mut self, task: usize, done: u64, total: u64) {
        let Some((bar, logged)) = self.running.get_mut(&task) else { return };
        let first = bar.length().is_none();
        bar.set_length(total);
        bar.set_position(done);
        if first {
            // The rate counts from here, without start-up or resumed work, so there is no estimate to log yet.
            bar.set_style(style("{bar:24} {msg}, {eta} left"));
            bar.reset_eta();
            *logged = Instant::now();
        }
        if self.bars.is_hidden() && logged.elapsed() > LOG_EVERY {
            *logged = Instant::now();
            let left = HumanDuration(bar.eta());
            let line = format!("       {}: {}%, {left} left", bar.message(), 100 * done / total.max(1));
            self.say(line);
        }
    }

    pub fn finish(&mut self, task: usize, outcome: &Outcome) {
        if let Some((bar, _)) = self.running.remove(&task) {
            bar.finish_and_clear();
            self.bars.remove(&bar);
        }
        self.overall.inc(1);
        let id = &self.plan.tasks[task].id;
        let count = format!("{}/{}", self.overall.position(), self.plan.tasks.len());
        match outcome {
            Outcome::Ran(artifact) => self.say(format!("done   {id} in {:.1} s ({count})", artifact.seconds)),
            Outcome::Failed(failure) => self.say(format!("FAILED {id}: {}", failure.message)),
            Outcome::Cached(_) | Outcome::NotRun => {}
        }
        for note in outcome.artifact().into_iter().flat_map(|artifact| &artifact.notes) {
            if self.shown_notes.insert(note.clone()) {
                self.say(format!("note   {note}"));
            }
        }
    }

    pub fn say(&self, line: String) {
        self.bars.suspend(|| log(line));
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.overall.finish_and_clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}
