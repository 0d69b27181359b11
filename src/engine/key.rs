//! A task's key, and the words that explain a change of key. Both come from the same value.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Plan, describe_value};
use crate::artifacts::INDICES;

/// Something of a task's own that its key covers. It is hashed and stored by [`Ingredient::id`], so rewording an
/// explanation reruns nothing.
enum Ingredient<'a> {
    Kind,
    KindVersion,
    Axis(&'a str),
    Setting(&'a str),
    /// The hash or the commit of what a setting names.
    Content(&'a str),
    /// A field of [`Environment`](super::Environment).
    Environment(&'a str),
}

impl<'a> Ingredient<'a> {
    fn id(&self) -> String {
        match self {
            Self::Kind => "kind".into(),
            Self::KindVersion => "version".into(),
            Self::Axis(name) => format!("axis.{name}"),
            Self::Setting(name) => format!("setting.{name}"),
            Self::Content(name) => format!("content.{name}"),
            Self::Environment(name) => format!("environment.{name}"),
        }
    }

    /// None for an entry that another release of duda stored in another form.
    fn from_id(id: &'a str) -> Option<Self> {
        let name = id.split_once('.').map_or("", |(_, name)| name);
        let named = [Self::Axis, Self::Setting, Self::Content, Self::Environment].map(|form| form(name));
        [Self::Kind, Self::KindVersion].into_iter().chain(named).find(|ingredient| ingredient.id() == id)
    }

    fn in_words(&self) -> String {
        match self {
            Self::Kind => "the kind".into(),
            Self::KindVersion => "the kind's version".into(),
            Self::Axis(name) => format!("the {name}"),
            Self::Setting(name) => format!("`{name}`"),
            Self::Content(name) => format!("the content of `{name}`"),
            Self::Environment(name) => format!("the environment's `{name}`"),
        }
    }
}

/// Everything that decides a task's artifact. Names of stages, paths and times are not in it.
#[derive(Clone, Serialize, Deserialize)]
pub struct KeyInputs {
    /// The value of each [`Ingredient`], by its id.
    own: BTreeMap<String, Value>,
    /// Per port, the digests of the artifacts that it reads.
    inputs: BTreeMap<String, Vec<String>>,
}

impl KeyInputs {
    /// `digest` gives the digest of an input task's artifact.
    pub fn of(plan: &Plan, task: usize, digest: impl Fn(usize) -> String) -> Self {
        let kind = plan.stage_of(task).kind;
        let task = &plan.tasks[task];
        let mut own =
            vec![(Ingredient::Kind, kind.name.into()), (Ingredient::KindVersion, kind.version.into())];
        // Any other axis is a setting here, or reaches the task through its inputs.
        for axis in INDICES {
            own.extend(task.axes.get(axis).map(|value| (Ingredient::Axis(axis), value.clone())));
        }
        for (name, value) in task.settings.as_object().into_iter().flatten() {
            own.push(match task.sources.get(name.as_str()) {
                Some(source) => (Ingredient::Content(name), source.content.clone().into()),
                None => (Ingredient::Setting(name), value.clone()),
            });
        }
        // Unset fields are left out, so that a new field changes only the keys of the stages that set it.
        let environment = json!(task.environment);
        for (name, value) in environment.as_object().into_iter().flatten() {
            if !matches!(value, Value::Null | Value::Bool(false)) {
                own.push((Ingredient::Environment(name), value.clone()));
            }
        }
        let own = own.into_iter().map(|(ingredient, value)| (ingredient.id(), value)).collect();

        let mut inputs: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for link in &task.inputs {
            inputs.entry(link.port.into()).or_default().push(digest(link.task));
        }
        Self { own, inputs }
    }

    pub fn key(&self) -> String {
        let json = json!([self.own, self.inputs]);
        blake3::hash(json.to_string().as_bytes()).to_hex()[..32].to_owned()
    }

    /// What differs from `before`, inputs aside.
    pub fn own_changes(&self, before: &Self) -> Vec<String> {
        let show = |value: Option<&Value>| match value.filter(|value| !value.is_null()).map(describe_value) {
            Some(text) if text.len() >= 40 && text.bytes().all(|b| b.is_ascii_hexdigit()) => {
                text[..10].into()
            }
            Some(text) => text,
            None => "nothing".into(),
        };
        let change = |id: &String| {
            let what = Ingredient::from_id(id)?.in_words();
            Some(match (before.own.get(id), self.own.get(id)) {
                (None, Some(Value::Null)) => format!("{what} is a new setting"),
                (old, new) => format!("{what} changed from {} to {}", show(old), show(new)),
            })
        };
        let changes: Option<Vec<String>> = differing(&before.own, &self.own).map(change).collect();
        changes.unwrap_or_else(|| vec!["another release of duda made its artifact".into()])
    }

    pub fn input_changes(&self, before: &Self) -> Vec<String> {
        differing(&before.inputs, &self.inputs).map(|port| format!("its input `{port}` changed")).collect()
    }
}

fn differing<'a, V: PartialEq>(
    a: &'a BTreeMap<String, V>,
    b: &'a BTreeMap<String, V>,
) -> impl Iterator<Item = &'a String> {
    a.keys().chain(b.keys()).collect::<BTreeSet<_>>().into_iter().filter(|key| a.get(*key) != b.get(*key))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_own(own: Value) -> KeyInputs {
        serde_json::from_value(json!({"own": own, "inputs": {}})).unwrap()
    }

    #[test]
    fn a_change_is_named_unless_the_record_has_another_form() {
        let now = with_own(json!({"kind": "infer", "setting.a.b": 1, "environment.device": "cpu"}));
        let before = with_own(json!({"kind": "infer", "setting.a.b": 2, "environment.device": "cuda"}));
        assert_eq!(
            now.own_changes(&before),
            ["the environment's `device` changed from cuda to cpu", "`a.b` changed from 2 to 1"]
        );
        let released = with_own(json!({"the kind": "infer", "`a.b`": 1, "the device": "cpu"}));
        assert_eq!(now.own_changes(&released), ["another release of duda made its artifact"]);
    }
}
