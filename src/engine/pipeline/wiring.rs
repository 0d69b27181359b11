//! Orders the stages, plugs each one's `reads` into its ports, and works out its axes.

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::document::{Document, StageText};
use super::matrix::{self, MOST_TASKS, Matrix};
use super::wired::{Wired, Wiring, nearest};
use super::{reads, sweeps};
use crate::artifacts::{Axes, CLASSIFIER_PORT, EPOCH, Facts, INDICES};
use crate::engine::{AnyStage, Count, Kind, Port};
use crate::support::error::{bad_input, require};

const MOST_READINGS: usize = 2_000_000;

/// The settings of one task: the stage's, and its values on the axes that are settings.
pub fn settings_at(
    settings: &Map<String, Value>,
    kind: &Kind,
    setting_axes: &[String],
    axes: &Axes,
) -> Result<Box<dyn AnyStage>> {
    let mut settings = settings.clone();
    settings.extend(setting_axes.iter().map(|name| (name.clone(), axes[name].clone())));
    (kind.parse)(Value::Object(settings))
}

pub fn wire<'a>(document: &'a Document, kinds: &'static [Kind]) -> Result<Wiring<'a>> {
    let mut wiring = Wiring::new();
    for name in document.stages.keys() {
        visit(document, kinds, name, &mut Vec::new(), &mut wiring)
            .with_context(|| document.path.display().to_string())?;
    }
    Ok(wiring)
}

/// None for an unknown kind, which is refused when its own stage is wired.
fn kind_of(text: &StageText, kinds: &'static [Kind]) -> Option<&'static Kind> {
    Kind::find(kinds, &text.kind).ok()
}

fn provides(text: &StageText, kinds: &'static [Kind], port: &str) -> bool {
    kind_of(text, kinds).is_some_and(|kind| kind.provides.contains(&port))
}

fn visit<'a>(
    document: &'a Document,
    kinds: &'static [Kind],
    name: &'a str,
    trail: &mut Vec<&'a str>,
    wiring: &mut Wiring<'a>,
) -> Result<()> {
    if wiring.contains_key(name) {
        return Ok(());
    }
    if let Some(start) = trail.iter().position(|stage| *stage == name) {
        let cycle = trail[start..].join("` reads `");
        return Err(bad_input!(
            "the stages form a cycle: `{cycle}` reads `{name}`. Remove one of these `reads`"
        ));
    }
    let text = &document.stages[name];
    let reads = reads::complete(document, name, kinds).with_context(|| format!("stage `{name}`"))?;
    trail.push(name);
    for read in &reads {
        document.check_stage(read).with_context(|| format!("stage `{name}`: `reads`"))?;
        visit(document, kinds, read, trail, wiring)?;
    }
    if let Some(port) = kind_of(text, kinds).and_then(|kind| kind.describes) {
        for (other, _) in document.stages.iter().filter(|(_, other)| provides(other, kinds, port.name)) {
            visit(document, kinds, other, trail, wiring)?;
        }
    }
    trail.pop();
    let wired =
        wire_stage(document, text, reads, kinds, wiring).with_context(|| format!("stage `{name}`"))?;
    let total = wiring.values().map(Wired::size).fold(wired.size(), usize::saturating_add);
    require!(
        total <= MOST_TASKS,
        "stage `{name}` takes the pipeline past {MOST_TASKS} tasks; shrink a `matrix`"
    );
    // Each task of a stage reads every task of the axes that it gathers.
    let gathered = |(_, read): &(Port, &str)| {
        let axes = wiring[read].matrix.iter().filter(|(axis, _)| !wired.matrix.contains_key(*axis));
        axes.map(|(_, values)| values.len()).product::<usize>()
    };
    require!(
        wired.size() * wired.links.iter().map(gathered).sum::<usize>() <= MOST_READINGS,
        "the tasks of stage `{name}` read over {MOST_READINGS} artifacts between them; shrink a `matrix`"
    );
    wiring.insert(name, wired);
    Ok(())
}

fn wire_stage<'a>(
    document: &Document,
    text: &'a StageText,
    reads: Vec<&'a str>,
    kinds: &'static [Kind],
    earlier: &Wiring<'a>,
) -> Result<Wired<'a>> {
    let kind = Kind::find(kinds, &text.kind)?;
    let own = matrix::parse(&text.matrix)?;
    let first: Axes = own.iter().map(|(name, values)| (name.clone(), values[0].clone())).collect();
    let is_inherited = |axis: &str| reads.iter().any(|read| earlier[read].matrix.contains_key(axis));
    let is_setting =
        |axis: &&String| !INDICES.contains(&axis.as_str()) && (!is_inherited(axis) || kind.has_setting(axis));
    let setting_axes: Vec<String> = own.keys().filter(is_setting).cloned().collect();
    let settings = with_shared_settings(document, text, kind, kinds);
    let stage = settings_at(&settings, kind, &setting_axes, &first)?;
    let is_described =
        |read: &&str| kind.describes.is_some_and(|port| earlier[read].kind.provides.contains(&port.name));
    let (described, plugged): (Vec<&str>, Vec<&str>) = reads.iter().partition(|read| is_described(read));
    let links = plug(&plugged, &stage.ports(), kinds, earlier)?;

    // What the inputs and the settings offer; the stage's own matrix may narrow it.
    let mut matrix = Matrix::new();
    for (port, read) in &links {
        for (axis, values) in &earlier[read].matrix {
            if !port.gathers.contains(&axis.as_str()) || own.contains_key(axis) {
                let common = matrix.entry(axis.clone()).or_insert_with(|| values.clone());
                if common != values {
                    common.retain(|value| values.contains(value));
                }
                require!(!common.is_empty(), "the stages that it reads have no `{axis}` in common");
            }
        }
    }
    let surveyed = links.iter().map(|(_, read)| earlier[read].surveyed).fold(Facts::default(), Facts::merge);
    // `member` is open-ended: its length is whatever the matrix says.
    let implied = stage.axis(&surveyed);
    if let Some((axis, count)) = implied.filter(|(axis, _)| *axis != "member" || !own.contains_key(*axis)) {
        matrix.insert(axis.into(), matrix::count_up(axis, count)?);
    }
    for (axis, values) in own {
        match matrix.get(&axis) {
            Some(offered) => {
                if let Some(value) = values.iter().find(|value| !offered.contains(value)) {
                    return Err(bad_input!(
                        "`matrix.{axis}` has {value}, but there are only {}",
                        Value::from(&offered[..])
                    ));
                }
            }
            None => require!(
                !INDICES.contains(&axis.as_str()) || implied.is_some_and(|(implied, _)| implied == axis),
                "`matrix.{axis}` has no meaning here: nothing that this stage reads has {}",
                match axis.as_str() {
                    EPOCH => "an `epoch`. Set `finetune.keep_epochs`, which gives one to `export`".into(),
                    _ => format!("a `{axis}`"),
                }
            ),
        }
        matrix.insert(axis, values);
    }
    let mut wired = Wired {
        swept: Matrix::new(),
        text,
        kind,
        reads,
        settings,
        matrix,
        setting_axes,
        links,
        surveyed: stage.survey(&|key, path| document.locate(text, key, path)),
    };
    wired.swept = sweeps::swept_axes(&wired, earlier);
    if kind.chooses && !wired.swept.is_empty() {
        let rivals = sweeps::predicting_stage(&wired, earlier);
        wired.links.extend(rivals.map(|read| (Port::RIVALS, read)));
    }
    if kind.chooses {
        wired.links.extend(sweeps::evaluation_by_epoch(&wired, earlier).map(|read| (Port::EPOCHS, read)));
    }
    if let Some(port) = kind.describes {
        // A probe that is read only as a baseline is not the stage's classifier.
        let read_as_classifier = |stage: &Wired<'a>| {
            stage.links.iter().find(|(port, _)| port.name == CLASSIFIER_PORT).map(|(_, read)| *read)
        };
        let classifier = |stage: &Wired<'a>| {
            read_as_classifier(stage).or_else(|| {
                read_as_classifier(
                    &earlier[nearest(stage, earlier, |read| read_as_classifier(read).is_some())?],
                )
            })
        };
        let own = classifier(&wired);
        let is_wanted = |name: &str, other: &Wired<'a>| match described.is_empty() {
            true => other.kind.provides.contains(&port.name) && classifier(other) == own,
            false => described.contains(&name),
        };
        let wanted = earlier.iter().filter(|(name, other)| is_wanted(name, other));
        wired.links.extend(wanted.map(|(&name, _)| (port, name)));
    }
    Ok(wired)
}

/// Of a shared setting that the other stage has as an axis, it takes the first value.
fn with_shared_settings(
    document: &Document,
    text: &StageText,
    kind: &Kind,
    kinds: &'static [Kind],
) -> Map<String, Value> {
    let mut settings = text.settings.clone();
    for key in kind.shares.iter().filter(|key| !text.matrix.contains_key(**key)) {
        let shares = |other: &&StageText| {
            other.kind != text.kind && kind_of(other, kinds).is_some_and(|kind| kind.shares.contains(key))
        };
        let mut others = document.stages.values().filter(shares);
        if let Some(value) = others.find_map(|other| {
            other.settings.get(*key).or(other.matrix.get(*key).and_then(|axis| axis.get(0)))
        }) {
            settings.entry(*key).or_insert(value.clone());
        }
    }
    settings
}

fn plug<'a>(
    reads: &[&'a str],
    ports: &[Port],
    kinds: &[Kind],
    earlier: &Wiring,
) -> Result<Vec<(Port, &'a str)>> {
    let mut links = Vec::new();
    for port in ports {
        let feeds = |read: &&str| earlier[read].kind.provides.contains(&port.name);
        let mut feeding: Vec<&str> = reads.iter().copied().filter(feeds).collect();
        // The order of `reads` must not reach the key or the result.
        feeding.sort_by_key(|read| earlier.get_index_of(read));
        feeding.dedup();
        let insists = |read: &&str| !earlier[read].kind.yields.contains(&port.name);
        if feeding.iter().any(insists) {
            feeding.retain(insists);
        }
        let providers = kinds
            .iter()
            .filter(|kind| kind.provides.contains(&port.name) && !kind.yields.contains(&port.name))
            .map(|kind| kind.name);
        require!(
            !feeding.is_empty() || port.count == Count::Optional,
            "it needs `{}`: add a stage of kind `{}` to the pipeline",
            port.name,
            providers.collect::<Vec<_>>().join("` or `")
        );
        require!(
            feeding.len() <= 1 || port.count == Count::Many,
            "it takes `{}` from one stage, but reads `{}`; keep one",
            port.name,
            feeding.join("` and `")
        );
        links.extend(feeding.into_iter().map(|read| (*port, read)));
    }
    if let Some(unused) = reads.iter().find(|read| links.iter().all(|(_, linked)| linked != *read)) {
        return Err(bad_input!("it has no use for `{unused}`; remove that from its `reads`"));
    }
    Ok(links)
}
