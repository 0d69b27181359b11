"""Writes tasks_reference.json: Transformers' ids, logits and gradients for pairs and for several labels.

The checkpoints are tiny, and a formula gives their weights, so the file holds only their names and shapes.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizer_reference import BERT, CONFIG, GENERIC, NO_ENDS, SETTINGS, VOCABULARY, small_files
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

Json = dict[str, Any]

LONG = "la casa a b c d i l n o s v 1 9"
# Whole, with an empty side, with a separator as text, and cut in each of the ways that `longest_first` has.
PAIRS = [
    ("la", "casa"),
    ("", "la"),
    ("a [SEP] </s>", "b"),
    (LONG, "la"),
    ("casa", LONG),
    ("a b c d i l", "n o s v 1 9"),
    ("a b c d i l n", "n o s v 1 9"),
    (f"{LONG} {LONG}", LONG),
    ("a b c d i l", f"{LONG} {LONG}"),
]
# One leaves an odd number of tokens for the two texts, and the other an even number.
LIMITS = [12, 13]
CLASSES = [0, 1, 2, 1, 0, 2, 2, 1, 0]
LABEL_SETS = [[0], [], [0, 2], [1], [0, 1, 2], [2], [], [1, 2], [0]]
WITH_TYPES = {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
WITHOUT_TYPES = {"model_input_names": ["input_ids", "attention_mask"]}
# A small tokenizer, and the keys to replace in its files.
TOKENIZERS: dict[str, tuple[str, dict[str, Json]]] = {
    "bert": ("words", {}),
    "bert from the left": ("words", {SETTINGS: {"truncation_side": "left"}}),
    "bert without types": ("pieces", {SETTINGS: BERT | WITHOUT_TYPES}),
    "electra": ("words", {CONFIG: {"model_type": "electra"}}),
    "distilbert": ("words", {CONFIG: {"model_type": "distilbert"}}),
    "distilbert's own class": ("words", {SETTINGS: {"tokenizer_class": "DistilBertTokenizerFast"}}),
    "mpnet": ("mpnet", {}),
    "roberta": ("bytes", {}),
    "xlm-roberta": ("unigrams", {}),
    "modernbert": ("pieces", {CONFIG: {"model_type": "modernbert"}}),
    "generic": ("pieces", {SETTINGS: GENERIC}),
    "generic with types": ("pieces", {SETTINGS: GENERIC | WITH_TYPES}),
    "generic with no special tokens": ("pieces", {SETTINGS: GENERIC | WITH_TYPES, VOCABULARY: NO_ENDS}),
}
SIZES = {"vocab_size": 48, "max_position_embeddings": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
WIDTHS = {"hidden_size": 8, "intermediate_size": 12}
# No text has this id, whose embedding PyTorch would not train.
MODERNBERT_IDS = {f"{name}_token_id": 47 for name in ["pad", "bos", "eos", "cls", "sep"]}
MODELS: dict[str, Json] = {
    "bert": WIDTHS | {"pad_token_id": 47},
    "roberta": WIDTHS | {"type_vocab_size": 1},
    "distilbert": {"dim": 8, "hidden_dim": 12, "pad_token_id": 47},
    "mpnet": WIDTHS,
    "modernbert": WIDTHS | MODERNBERT_IDS | {"local_attention": 4},
}
PROJECTIONS = 3


def wave(size: int, phase: int) -> torch.Tensor:
    """Numbers from -1 to 1 with no simple pattern."""
    cells = torch.arange(size, dtype=torch.float64)
    return torch.sin(0.37 * cells * cells + phase)


def rounded(values: torch.Tensor) -> list[float]:
    return [float(f"{value:.6g}") for value in values.flatten().tolist()]


def tokenizer_case(base: str, changes: dict[str, Json]) -> Json:
    files = small_files()[base]
    files |= {name: files.get(name, {}) | keys for name, keys in changes.items()}
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            text = content if isinstance(content, str) else json.dumps(content)
            Path(folder, name).write_text(text, "utf-8")
        tokenizer = AutoTokenizer.from_pretrained(folder)
    firsts, seconds = map(list, zip(*PAIRS, strict=True))
    whole = tokenizer(firsts, seconds)["input_ids"]

    def encoded(limit: int) -> Json:
        batch = tokenizer(firsts, seconds, truncation=True, max_length=limit)
        return {
            "max_tokens": limit,
            "ids": batch["input_ids"],
            "types": batch.get("token_type_ids", [[0] * len(ids) for ids in batch["input_ids"]]),
            "is_cut": [len(ids) > limit for ids in whole],
        }

    return {
        "files": files,
        "encoded": [encoded(limit) for limit in LIMITS],
        "first_sides": tokenizer(list(PAIRS[0]))["input_ids"],
        "singles": tokenizer(seconds, truncation=True, max_length=LIMITS[0])["input_ids"],
    }


def first_step(model: Any, problem: str, inputs: dict[str, list[list[int]]], labels: torch.Tensor) -> Json:
    """The logits, the loss and the gradients. A gradient is given as its products with a few waves."""
    model.config.problem_type = problem
    model.zero_grad()
    inputs = inputs | {"attention_mask": [[1] * len(ids) for ids in inputs["input_ids"]]}

    def padded(name: str, rows: list[list[int]]) -> torch.Tensor:
        padding = model.config.pad_token_id if name == "input_ids" else 0
        return torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], True, padding)

    output = model(**{name: padded(name, rows) for name, rows in inputs.items()}, labels=labels)
    output.loss.backward()

    def projected(gradient: torch.Tensor) -> list[float]:
        waves = torch.stack([wave(gradient.numel(), phase) for phase in range(PROJECTIONS)])
        return rounded(waves @ gradient.flatten().double())

    return {
        "logits": rounded(output.logits),
        "loss": output.loss.item(),
        "gradients": {name: projected(tensor.grad) for name, tensor in model.named_parameters()},
    }


def model_case(model_type: str, tokenized: Json) -> Json:
    config = AutoConfig.for_model(model_type, **SIZES, **MODELS[model_type], num_labels=3)
    model = AutoModelForSequenceClassification.from_config(config).eval()
    for phase, (name, tensor) in enumerate(model.named_parameters()):
        is_gain = tensor.dim() == 1 and name.endswith(".weight")
        tensor.data = (is_gain + 0.4 * wave(tensor.numel(), phase)).float().reshape(tensor.shape)
    encoded = tokenized["encoded"][0]
    pairs = {"input_ids": encoded["ids"]}
    if model_type == "bert":
        pairs["token_type_ids"] = encoded["types"]
    marks = torch.tensor([[float(label in labels) for label in range(3)] for labels in LABEL_SETS])
    return {
        "config": json.loads(config.to_json_string()),
        "tensors": [[name, list(tensor.shape)] for name, tensor in model.named_parameters()],
        "pairs": first_step(model, "single_label_classification", pairs, torch.tensor(CLASSES)),
        "labels": first_step(model, "multi_label_classification", {"input_ids": tokenized["singles"]}, marks),
    }


def main() -> None:
    tokenizers = {name: tokenizer_case(*arguments) for name, arguments in TOKENIZERS.items()}
    reference = {
        "versions": {"torch": torch.__version__, "transformers": transformers.__version__},
        "pairs": PAIRS,
        "classes": CLASSES,
        "label_sets": LABEL_SETS,
        "tokenizers": tokenizers,
        "models": {name: model_case(name, tokenizers[name]) for name in MODELS},
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
