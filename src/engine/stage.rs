//! What a stage kind tells the engine: its settings, what it reads, what it provides, and its work.

use anyhow::Result;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Locate, Setup, Task};
use crate::artifacts::{Ancestor, Artifact, Facts, Input};
use crate::support::error::{bad_input, suggest};

/// A stage kind. The implementing type is the stage's settings, as they stand in the YAML.
pub trait Stage: Serialize + DeserializeOwned + JsonSchema + 'static {
    const KIND: &'static str;
    /// Raise it whenever the same settings and inputs would now give another artifact.
    const VERSION: u32;
    /// The [`Artifact::PORT`] of each artifact that its folder can be opened as.
    const PROVIDES: &'static [&'static str];
    /// Those of them that it leaves to another stage that is read beside it.
    const YIELDS: &'static [&'static str] = &[];
    /// Settings that a pipeline need state only once. Unless given, each is that of another kind that shares it.
    const SHARES: &'static [&'static str] = &[];
    /// An input that it finds by itself: unless `reads` names such stages, it gets all that are made from its own
    /// classifier. It inherits no axis from them.
    const DESCRIBES: Option<Port> = None;
    /// Whether its settings change the model and not the rows, so that a matrix over them is a sweep.
    const SHAPES_MODEL: bool = false;
    /// Whether it compares a sweep's models, and so gets [`Port::RIVALS`].
    const CHOOSES: bool = false;
    /// Heavy tasks share out the cores. Light ones run first, on one thread.
    const HEAVY: bool = false;

    fn ports(&self) -> Vec<Port> {
        Vec::new()
    }

    /// Counts from outside the store that a later stage's axis depends on.
    fn survey(&self, _locate: &Locate) -> Facts {
        Facts::default()
    }

    /// An axis that the settings or the inputs' surveys imply, and its length.
    fn axis(&self, _surveyed: &Facts) -> Option<(&'static str, usize)> {
        None
    }

    /// Checks the settings and resolves what lies outside the store, before any task runs.
    fn prepare(&mut self, _setup: &mut Setup) -> Result<()> {
        Ok(())
    }

    /// An upper estimate of the bytes that a task takes on a GPU. Without one, it has the GPU to itself.
    fn gpu_memory(&self, _inputs: &[Input]) -> Option<u64> {
        None
    }

    fn run(&self, task: &Task) -> Result<()>;
}

/// How many stages a port takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    One,
    Optional,
    Many,
}

/// The models whose results a port brings.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Only the one at the task's own point of the matrix.
    OwnModel,
    /// The single model at every point of a sweep.
    Sweep,
    /// Each model that the training kept.
    Epochs,
}

/// One input of a stage.
#[derive(Clone, Copy)]
pub struct Port {
    pub name: &'static str,
    pub count: Count,
    /// The axes whose tasks are all read by one task. The stage inherits the input's other axes.
    pub gathers: &'static [&'static str],
    pub reach: Reach,
    ancestors: &'static [Ancestor],
    /// An ancestor on which this port's inputs need not agree.
    mixed: Option<Ancestor>,
}

impl Port {
    /// The predictions of a sweep's models.
    pub const RIVALS: Self = Self::comparing("rivals", Reach::Sweep);

    /// The evaluation of each epoch's model.
    pub const EPOCHS: Self = Self::comparing("epochs", Reach::Epochs);

    /// The planner adds such a port, and `reads` does not.
    const fn comparing(name: &'static str, reach: Reach) -> Self {
        Self { name, count: Count::Many, gathers: &[], reach, ancestors: &[], mixed: None }
    }

    const fn of<A: Artifact>(count: Count) -> Self {
        Self {
            name: A::PORT,
            count,
            gathers: &[],
            reach: Reach::OwnModel,
            ancestors: A::ANCESTORS,
            mixed: None,
        }
    }

    pub const fn one<A: Artifact>() -> Self {
        Self::of::<A>(Count::One)
    }

    pub const fn optional<A: Artifact>() -> Self {
        Self::of::<A>(Count::Optional)
    }

    pub const fn many<A: Artifact>() -> Self {
        Self::of::<A>(Count::Many)
    }

    /// Makes an optional port a required one, if the settings call for it.
    pub const fn required_if(self, is_needed: bool) -> Self {
        if is_needed { Self { count: Count::One, ..self } } else { self }
    }

    pub const fn gathering(self, gathers: &'static [&'static str]) -> Self {
        Self { gathers, ..self }
    }

    /// For a stage that keeps apart the inputs that differ in this ancestor.
    pub const fn mixing(self, ancestor: Ancestor) -> Self {
        Self { mixed: Some(ancestor), ..self }
    }

    /// The ancestors that an input brings to the task.
    pub fn ancestors(&self) -> impl Iterator<Item = Ancestor> {
        self.ancestors.iter().copied().filter(|&ancestor| Some(ancestor) != self.mixed)
    }
}

/// A [`Stage`] with its type erased.
pub trait AnyStage {
    fn ports(&self) -> Vec<Port>;
    fn survey(&self, locate: &Locate) -> Facts;
    fn axis(&self, surveyed: &Facts) -> Option<(&'static str, usize)>;
    fn prepare(&mut self, setup: &mut Setup) -> Result<()>;
    fn gpu_memory(&self, inputs: &[Input]) -> Option<u64>;
    fn run(&self, task: &Task) -> Result<()>;
    /// Every setting, defaults included.
    fn settings(&self) -> Result<Value>;
}

impl<S: Stage> AnyStage for S {
    fn ports(&self) -> Vec<Port> {
        Stage::ports(self)
    }

    fn survey(&self, locate: &Locate) -> Facts {
        Stage::survey(self, locate)
    }

    fn axis(&self, surveyed: &Facts) -> Option<(&'static str, usize)> {
        Stage::axis(self, surveyed)
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        Stage::prepare(self, setup)
    }

    fn gpu_memory(&self, inputs: &[Input]) -> Option<u64> {
        Stage::gpu_memory(self, inputs)
    }

    fn run(&self, task: &Task) -> Result<()> {
        Stage::run(self, task)
    }

    fn settings(&self) -> Result<Value> {
        Ok(serde_json::to_value(self)?)
    }
}

/// A registered stage kind.
pub struct Kind {
    pub name: &'static str,
    pub version: u32,
    pub provides: &'static [&'static str],
    pub yields: &'static [&'static str],
    pub shares: &'static [&'static str],
    pub describes: Option<Port>,
    pub shapes_model: bool,
    pub chooses: bool,
    pub heavy: bool,
    pub parse: fn(Value) -> Result<Box<dyn AnyStage>>,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

impl Kind {
    pub const fn of<S: Stage>() -> Self {
        Self {
            name: S::KIND,
            version: S::VERSION,
            provides: S::PROVIDES,
            yields: S::YIELDS,
            shares: S::SHARES,
            describes: S::DESCRIBES,
            shapes_model: S::SHAPES_MODEL,
            chooses: S::CHOOSES,
            heavy: S::HEAVY,
            parse: parse::<S>,
            schema: S::json_schema,
        }
    }

    pub fn has_setting(&self, key: &str) -> bool {
        let schema = (self.schema)(
            &mut SchemaSettings::default().with(|own| own.inline_subschemas = true).into_generator(),
        )
        .to_value();
        schema["oneOf"]
            .as_array()
            .into_iter()
            .flatten()
            .chain([&schema])
            .any(|form| form["properties"].get(key).is_some())
    }

    pub fn find(kinds: &'static [Kind], name: &str) -> Result<&'static Kind> {
        let names = kinds.iter().map(|kind| kind.name);
        let found = kinds.iter().find(|kind| kind.name == name);
        found.ok_or_else(|| bad_input!("unknown kind `{name}`; {}", suggest(name, names)))
    }
}

fn parse<S: Stage>(settings: Value) -> Result<Box<dyn AnyStage>> {
    let error = match serde_path_to_error::deserialize::<_, S>(settings) {
        Ok(stage) => return Ok(Box::new(stage)),
        Err(error) => error,
    };
    let message = error.inner().to_string();
    let place = match error.path().to_string().as_str() {
        "." => String::new(),
        path => format!("`{path}`: "),
    };
    // serde names the unknown word and then the known ones, each in backticks.
    let mut words = message.split('`').skip(1).step_by(2);
    Err(match words.next() {
        Some(word) if message.starts_with("unknown field") => {
            bad_input!("unknown key `{word}`; {}", suggest(word, words))
        }
        Some(word) if message.starts_with("unknown variant") => {
            bad_input!("{place}unknown value `{word}`; {}", suggest(word, words))
        }
        Some(word) if message.starts_with("missing field") => bad_input!("the key `{word}` is missing"),
        _ => bad_input!("{place}{message}"),
    })
}
