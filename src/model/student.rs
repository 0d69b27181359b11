//! A smaller encoder that starts from evenly spaced layers of its teacher.

use anyhow::Result;

use super::checkpoint::Config;
use super::encoder::Encoder;
use super::{Array, Parameters, Weights};

/// The architecture and the parameters of a classifier with `layers` of the teacher's, from its first on. With all
/// of them, it is the teacher.
pub fn with_layers(
    teacher: &Config,
    weights: &Weights,
    layers: usize,
    classes: usize,
) -> Result<(Config, Parameters)> {
    let source = |layer: usize| layer * teacher.layers / layers;
    let mut config = Config { layers, ..teacher.clone() };
    for (key, value) in config.published.iter_mut().filter_map(|json| json.as_object_mut()).flatten() {
        match key.as_str() {
            "num_hidden_layers" | "n_layers" => *value = layers.into(),
            "layer_types" if value.is_array() => {
                *value = (0..layers).map(|layer| value[source(layer)].clone()).collect()
            }
            _ => {}
        }
    }
    let mut parameters = Parameters::new();
    for parameter in Encoder::classifier(&config, None, classes)?.parameters {
        // In every family, a name's first number is its layer's.
        let mut parts = Vec::from_iter(parameter.name.split('.').map(String::from));
        if let Some((layer, part)) = parts.iter_mut().find_map(|part| Some((part.parse().ok()?, part))) {
            *part = source(layer).to_string();
        }
        let values = weights.get(&parts.join("."))?.values.into();
        parameters.insert(parameter.name, Array { shape: parameter.shape, values });
    }
    Ok((config, parameters))
}
