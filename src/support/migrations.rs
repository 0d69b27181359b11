//! Brings the JSON of a run or a bundle that an earlier duda stored to today's form. A
//! damaged file is left as it is, for its reader to refuse.

use serde_json::{Value, json};

/// Gives an object each key of `defaults` that it lacks.
fn fill(object: Option<&mut Value>, defaults: Value) {
    if let (Some(Value::Object(object)), Value::Object(defaults)) = (object, defaults) {
        defaults.into_iter().for_each(|(key, value)| _ = object.entry(key).or_insert(value));
    }
}

/// A run's `manifest.json`, to which these keys were added.
pub fn run_manifest(manifest: &mut Value) {
    fill(Some(manifest), json!({"notes": [], "gates": [], "pinned": []}));
    for (list, defaults) in
        [("inputs", json!({"location": ""})), ("tasks", json!({"device": "cpu", "runner_up": false}))]
    {
        let items = manifest.get_mut(list).and_then(Value::as_array_mut);
        items.into_iter().flatten().for_each(|item| fill(Some(item), defaults.clone()));
    }
}

/// A bundle's `bundle.json`.
pub fn bundle_manifest(manifest: &mut Value) {
    if manifest["format"].as_u64() < Some(5) {
        share_out_threshold(manifest);
    }
    fill(Some(manifest), json!({"precision": "f32", "windows": 1}));
    for reference in ["/texts/reference", "/sentences/reference"] {
        fill(manifest.pointer_mut(reference), json!({"correct": [], "answers": []}));
    }
}

/// Formats 1 to 4 have one threshold, for every class and for both texts and sentences.
fn share_out_threshold(manifest: &mut Value) {
    let Some(keys) = manifest.as_object_mut() else { return };
    let [threshold, distance, reference] =
        ["threshold", "domain_threshold", "reference"].map(|key| keys.remove(key).unwrap_or_default());
    let classes = manifest["classes"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let uncertainty: Value = classes.map(|class| (class, threshold.clone())).collect();
    manifest["texts"] = json!({"uncertainty": uncertainty, "distance": distance, "reference": reference});
    manifest["sentences"] = manifest["texts"].clone();
}
