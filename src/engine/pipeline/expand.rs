//! Fans the wired stages out into tasks, and has each one check and resolve its settings.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context, Result};

use super::descent::{Parent, common_lineage};
use super::document::Document;
use super::matrix;
use super::wired::{Wired, Wiring};
use super::wiring::settings_at;
use crate::artifacts::{Axes, EPOCH, Facts, Fingerprints, Lineage, Preview};
use crate::engine::{
    Environment, Estimate, HashedFiles, Link, Placement, Plan, PlannedStage, PlannedTask, Port, Reach,
    RunContext, Setup,
};

/// The tasks of the `targets` and of all that they read; of every stage if there are no targets.
pub fn plan(
    document: &Document,
    wiring: &Wiring,
    targets: &[String],
    context: &mut RunContext,
) -> Result<Plan> {
    let mut needed: HashSet<&str> = targets.iter().map(String::as_str).collect();
    for (name, stage) in wiring.iter().rev() {
        if targets.is_empty() || needed.contains(name) {
            needed.insert(name);
            needed.extend(stage.links.iter().map(|(_, read)| read));
        }
    }
    let mut planner = Planner {
        document,
        plan: Plan { stages: Vec::new(), tasks: Vec::new() },
        facts: Vec::new(),
        lineages: Vec::new(),
        previews: Vec::new(),
        fingerprints: Fingerprints::default(),
    };
    for (name, stage) in wiring.iter().filter(|(name, _)| needed.contains(*name)) {
        let place = || format!("{}: stage `{name}`", document.path.display());
        let readers = wiring.values().filter(|later| later.reads.contains(name));
        let read_for = Vec::from_iter(readers.flat_map(|later| later.kind.provides).copied());
        planner.add(name, stage, &read_for, context).with_context(place)?;
    }
    Ok(planner.plan)
}

struct Planner<'a> {
    document: &'a Document,
    plan: Plan,
    /// What each task hands down.
    facts: Vec<Facts>,
    lineages: Vec<Lineage>,
    previews: Vec<Option<Preview>>,
    fingerprints: Fingerprints,
}

/// The tasks that feed one port, by their values on the axes that the two stages share.
struct Feed<'a> {
    port: &'a Port,
    stage: &'a str,
    shared: Vec<&'a String>,
    tasks: HashMap<Vec<String>, Vec<usize>>,
}

impl Feed<'_> {
    fn place(&self, axes: &Axes) -> Vec<String> {
        self.shared.iter().map(|axis| axes[*axis].to_string()).collect()
    }
}

impl Planner<'_> {
    fn add(&mut self, name: &str, wired: &Wired, read_for: &[&str], context: &mut RunContext) -> Result<()> {
        let mut feeds = Vec::new();
        for (port, read) in &wired.links {
            let source =
                self.plan.stages.iter().find(|stage| stage.name == *read).context("stages out of order")?;
            let spans = |axis: &String| match port.reach {
                Reach::OwnModel => false,
                Reach::Sweep => wired.swept.contains_key(axis),
                Reach::Epochs => axis == EPOCH,
            };
            let shared = wired
                .matrix
                .keys()
                .filter(|axis| source.matrix.contains_key(*axis) && !spans(axis))
                .collect();
            let mut feed = Feed { port, stage: read, shared, tasks: HashMap::new() };
            let is_single =
                |task: &usize| self.plan.tasks[*task].axes.get("member").is_none_or(|member| member == 0);
            for task in source.tasks.clone().filter(|task| port.reach != Reach::Sweep || is_single(task)) {
                feed.tasks.entry(feed.place(&self.plan.tasks[task].axes)).or_default().push(task);
            }
            feeds.push(feed);
        }

        context.hardware.offer(wired.text.policy.slurm.has_gpu());
        let sweep = if wired.swept.is_empty() { Vec::new() } else { matrix::points(&wired.swept) };
        let first = self.plan.tasks.len();
        for axes in matrix::points(&wired.matrix) {
            let mut inputs = Vec::new();
            let mut parents = Vec::new();
            for feed in &feeds {
                for &task in feed.tasks.get(&feed.place(&axes)).into_iter().flatten() {
                    inputs.push(Link { port: feed.port.name, reach: feed.port.reach, task });
                    parents.push(Parent {
                        port: feed.port,
                        stage: feed.stage,
                        lineage: &self.lineages[task],
                    });
                }
            }
            let lineage = common_lineage(&parents, &mut self.fingerprints)?;
            let facts = inputs.iter().map(|link| self.facts[link.task]).fold(Facts::default(), Facts::merge);

            let mut stage = settings_at(&wired.settings, wired.kind, &wired.setting_axes, &axes)?;
            let mut setup = Setup {
                context,
                stage: name,
                axes: &axes,
                sweep: &sweep,
                read_for,
                facts,
                lineage,
                previews: inputs.iter().filter_map(|link| self.previews[link.task].as_ref()).collect(),
                preview: None,
                estimate: Estimate::new(),
                locate: &|key, path| self.document.locate(wired.text, key, path),
                sources: BTreeMap::new(),
                files: HashedFiles::default(),
                environment: Environment::default(),
                placement: Placement::default(),
            };
            stage.prepare(&mut setup)?;
            let Setup { facts, lineage, preview, estimate, sources, files, environment, placement, .. } =
                setup;
            self.previews.push(preview);
            self.facts.push(facts);
            self.plan.tasks.push(PlannedTask {
                id: matrix::task_id(name, &axes),
                stage: self.plan.stages.len(),
                axes,
                settings: stage.settings()?,
                sources,
                files,
                environment,
                placement,
                estimate,
                descends_from: lineage.stages(),
                inputs,
            });
            self.lineages.push(lineage);
        }
        self.plan.stages.push(PlannedStage {
            name: name.to_owned(),
            kind: wired.kind,
            reads: wired.reads.iter().map(|&read| read.into()).collect(),
            policy: wired.text.policy.clone(),
            matrix: wired.matrix.clone(),
            tasks: first..self.plan.tasks.len(),
        });
        Ok(())
    }
}
