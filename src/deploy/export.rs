//! A bundle's classifier as a folder that Transformers opens, or Sentence Transformers if it reads embeddings.

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::bundle::manifest::{CARD, Manifest};
use super::sentence_export;
use crate::maths::stats::Scaling;
use crate::model::checkpoint::{CONFIG_FILE, Config, SETTINGS_FILE, TextTokenizer, WEIGHT_FILES};
use crate::model::encoder::Encoder;
use crate::model::{Array, Classifier, ModelFormat, Parameters, Precision, Weights};
use crate::support::error::{bad_input, require};
use crate::support::files;

/// Each special token's setting, with BERT's and RoBERTa's spellings, and mmBERT's.
const SPECIAL_TOKENS: [(&str, &[&str]); 5] = [
    ("pad_token", &["[PAD]", "<pad>"]),
    ("unk_token", &["[UNK]", "<unk>"]),
    ("cls_token", &["[CLS]", "<bos>", "<s>"]),
    ("sep_token", &["[SEP]", "<eos>", "</s>"]),
    ("mask_token", &["[MASK]", "<mask>"]),
];
/// The keys of a pre-trained model's `config.json` that would be wrong for the export.
const OUTDATED_KEYS: [&str; 5] = ["torch_dtype", "dtype", "num_labels", "tokenizer_class", "auto_map"];

const USAGE: &str = "Open this folder with `AutoModelForSequenceClassification` and `AutoTokenizer`.";

/// The folder appears whole or not at all, and replaces nothing. The result says how to open it.
pub fn export(bundle: &Path, to: &Path) -> Result<String> {
    let manifest = Manifest::read(bundle)?;
    let place = to.display();
    let is_free =
        to.read_dir().map_or(to.symlink_metadata().is_err(), |mut entries| entries.next().is_none());
    require!(is_free, "{place} is there already, and is not an empty folder. Name a new one");
    manifest.verify(bundle, |_| true)?;
    let classifier = Classifier::open(bundle)?;
    let ModelFormat::Encoder { config, .. } = &classifier.form else {
        return Err(bad_input!(
            "the bundle's model was imported as an ONNX graph, which Transformers cannot open. Use its {}",
            bundle.join(Classifier::GRAPH).display()
        ));
    };

    require!(
        !config.is_pair_probe(),
        "the bundle is a probe on pairs of texts, which neither Transformers nor Sentence Transformers can open. Use it \
         with `duda predict`, or fine-tune with `race.candidates: [finetune]`"
    );

    let unwritable =
        |error: std::io::Error| bad_input!("cannot write {place}: {}. Check its folder", error.kind());
    files::create_dir(files::parent(to))?;
    let scratch = tempfile::tempdir_in(files::parent(to)).map_err(unwritable)?;
    let dir = scratch.path().join("model");
    let mut tokenizer = TextTokenizer::read(bundle)?;
    tokenizer.save(&dir)?;
    files::write_json(
        &dir.join(SETTINGS_FILE),
        &tokenizer_settings(&tokenizer, config, manifest.max_tokens),
    )?;
    files::write_json(
        &dir.join(CONFIG_FILE),
        &published_config(config, &classifier, &manifest, &tokenizer)?,
    )?;
    let mut parameters = published_parameters(config, &classifier)?;
    let mut usage: String = match config.embedding {
        Some(embedding) => {
            sentence_export::write_modules(
                &dir,
                config,
                embedding,
                &mut parameters,
                &tokenizer.prompt,
                manifest.max_tokens,
            )?;
            sentence_export::USAGE.into()
        }
        None if tokenizer.prompt.is_empty() => USAGE.into(),
        None => format!("{USAGE} Put {:?} before every text.", tokenizer.prompt),
    };
    if let Some([first, second]) = &manifest.pair_columns {
        usage += &format!(" Give the tokenizer `{first}` as `text` and `{second}` as `text_pair`.");
    }
    if manifest.precision != Precision::F32 {
        usage += " The bundle rounds some layers and this export does not, so their logits differ slightly.";
    }
    Weights::publish(&parameters, &dir.join(WEIGHT_FILES[0]))?;
    files::write(&dir.join(CARD), readme(bundle, &usage, &manifest, &classifier))?;
    std::fs::rename(dir, to).map_err(unwritable)?;
    Ok(usage)
}

fn published_parameters(config: &Config, classifier: &Classifier) -> Result<Parameters> {
    let family = config.family()?;
    let weights = classifier.weights()?;
    let mut parameters = Parameters::new();
    for parameter in Encoder::classifier(config, None, classifier.outputs.len())?.parameters {
        // The blocks of a stacked tensor are declared in its order.
        let name = parameter.slice.as_ref().map_or(&parameter.name, |slice| &slice.of);
        let empty = Array { shape: [&[0], &parameter.shape[1..]].concat(), values: Vec::new() };
        let array = parameters.entry(family.published_name(config, name)).or_insert(empty);
        array.shape[0] += parameter.shape[0];
        array.values.extend(weights.get(&parameter.name)?.values);
    }
    Ok(parameters)
}

fn published_config(
    config: &Config,
    classifier: &Classifier,
    manifest: &Manifest,
    tokenizer: &TextTokenizer,
) -> Result<Value> {
    let family = config.family()?;
    let mut keys: Map<String, Value> = serde_json::from_value(family.published_config(config))?;
    keys.retain(|key, _| !OUTDATED_KEYS.contains(&key.as_str()));
    if let Some((_, id)) = tokenizer.first_known(SPECIAL_TOKENS[0].1) {
        keys.entry("pad_token_id").or_insert(id.into());
    }
    let outputs = || classifier.outputs.iter().zip(&manifest.classes);
    let mut json = Value::Object(keys);
    let architecture = family.architecture(config);
    json["architectures"] = json!([match config.embedding {
        Some(_) => architecture.replace("ForSequenceClassification", "Model"),
        None => architecture.into(),
    }]);
    json["problem_type"] = classifier.task.about().problem_type.into();
    json["id2label"] = outputs().map(|(output, class)| (output.to_string(), class.clone())).collect();
    json["label2id"] = outputs().map(|(&output, class)| (class.clone(), output)).collect();
    Ok(json)
}

/// The generic class takes `tokenizer.json` as it is, which is how the bundle reads it.
fn tokenizer_settings(tokenizer: &TextTokenizer, config: &Config, max_tokens: usize) -> Value {
    let mut inputs = vec!["input_ids", "attention_mask"];
    if config.pairs.is_some() && tokenizer.gives_token_types() && config.token_types > 1 {
        inputs.insert(1, "token_type_ids");
    }
    let mut settings = json!({
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_max_length": max_tokens,
        "model_input_names": inputs,
        "truncation_side": if tokenizer.cuts_start() { "left" } else { "right" },
    });
    for (setting, spellings) in SPECIAL_TOKENS {
        if let Some((token, _)) = tokenizer.first_known(spellings) {
            settings[setting] = token.into();
        }
    }
    settings
}

fn readme(bundle: &Path, usage: &str, manifest: &Manifest, classifier: &Classifier) -> String {
    let link = classifier.task.about().link;
    let listed = |values: &mut dyn Iterator<Item = f64>| {
        Vec::from_iter(values.map(|value| format!("{value:.4}"))).join(", ")
    };
    let answering =
        classifier.task.has_thresholds().then_some(" It gives each label whose logit is at least 0.");
    let unweighting = classifier.class_weights.as_ref().map(|weights| {
        let cause = match classifier.task.has_thresholds() {
            true => "The labels' thresholds are part of the logits, so",
            false => "It trained with class weights, so the largest logit is its answer, but",
        };
        format!(
            " {cause} their {link} overstates the rare classes. For probabilities, first subtract [{}] from the logits.",
            listed(&mut weights.iter().map(|weight| weight.ln()))
        )
    });
    let scaling = manifest.temperature.as_ref().map(|scaling| {
        let step = match scaling {
            Scaling::Temperature(temperature) => format!("Divide the logits by {temperature:.4}"),
            Scaling::EachLabel(lines) => format!(
                "Multiply the logits by [{}] and add [{}]",
                listed(&mut lines.iter().map(|line| line.slope)),
                listed(&mut lines.iter().map(|line| line.intercept))
            ),
        };
        format!(" {step} before the {link} to get the bundle's probabilities.")
    });
    let cutting = (manifest.windows > 1).then(|| {
        format!(
            " It cuts a text at {} tokens, where the bundle reads on in further windows.",
            manifest.max_tokens
        )
    });
    format!(
        "# Exported classifier\n\n{usage} It gives the logits of the bundle that it came from.{}{}{}{}\n\nIt holds no uncertainty score and no decision rule, so \
         it sends no text to review. Of the bundle's card below, only the accuracy holds for it.\n\n{}",
        cutting.unwrap_or_default(),
        answering.unwrap_or_default(),
        unweighting.unwrap_or_default(),
        scaling.unwrap_or_default(),
        std::fs::read_to_string(bundle.join(CARD)).unwrap_or_default()
    )
}
