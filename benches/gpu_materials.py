"""Seeded random checkpoints and texts, so that the check downloads nothing."""

import csv
import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
# About the size of BETO's vocabulary. Each word is one token.
WORDS = [f"w{index}" for index in range(31_000)]
CLASSES = ["simple", "complex"]
MEDIAN_WORDS = 40
MOST_WORDS = 126
POSITIONS = 512
# Shorter than most of the texts.
LOCAL_WINDOW = 32
# The share of a text's words that are its class's own, which gives training something to learn.
TELLING_SHARE = 0.25
TELLING_WORDS = 8


def checkpoint(folder: Path, family: str, width: int, layers: int) -> str:
    """A `bert` or `modernbert` classifier in the layout of Transformers."""
    path = folder / f"{family}-{width}-{layers}"
    if path.exists():
        return str(path)
    path.mkdir()
    config = {
        "model_type": family,
        "vocab_size": len(SPECIAL_TOKENS + WORDS),
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "num_hidden_layers": layers,
        "num_attention_heads": 12,
        "hidden_act": "gelu",
        "max_position_embeddings": POSITIONS,
        "type_vocab_size": 2,
        "layer_norm_eps": 1e-12,
        "id2label": dict(enumerate(CLASSES)),
    }
    if family == "modernbert":
        config |= {"local_attention": LOCAL_WINDOW, "classifier_pooling": "mean", "mlp_dropout": 0.1}
    (path / "config.json").write_text(json.dumps(config))
    (path / "vocab.txt").write_text("\n".join(SPECIAL_TOKENS + WORDS) + "\n")
    (path / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "BertTokenizer"}))
    save_file(weights(family, width, layers), path / "model.safetensors", metadata={"format": "pt"})
    return str(path)


def weights(family: str, width: int, layers: int) -> dict[str, np.ndarray]:
    """Biases and gains are random too: at 0 and 1, a kernel could ignore them unnoticed."""
    rng = np.random.default_rng(0)
    arrays: dict[str, np.ndarray] = {}

    def draw(name: str, shape: tuple[int, ...], deviation: float = 0.02, mean: float = 0.0) -> None:
        arrays[name] = mean + deviation * rng.standard_normal(shape, dtype=np.float32)

    def dense(name: str, outputs: int, inputs: int, gain: float = 0.55) -> None:
        # The default gain is that of BERT's own 0.02 at 768 wide.
        draw(f"{name}.weight", (outputs, inputs), gain / inputs**0.5)
        draw(f"{name}.bias", (outputs,))

    def norm(name: str) -> None:
        draw(f"{name}.LayerNorm.weight", (width,), mean=1.0)
        draw(f"{name}.LayerNorm.bias", (width,))

    if family == "modernbert":
        draw("model.embeddings.tok_embeddings.weight", (len(SPECIAL_TOKENS + WORDS), width))
        norms = ["model.embeddings.norm", "model.final_norm", "head.norm"]
        for index in range(layers):
            layer = f"model.layers.{index}"
            dense(f"{layer}.attn.Wqkv", 3 * width, width, gain=1.2)
            dense(f"{layer}.attn.Wo", width, width)
            dense(f"{layer}.mlp.Wi", 8 * width, width)
            dense(f"{layer}.mlp.Wo", width, 4 * width)
            norms += [f"{layer}.attn_norm", f"{layer}.mlp_norm"]
        for name in norms:
            draw(f"{name}.weight", (width,), mean=1.0)
        dense("head.dense", width, width)
        dense("classifier", len(CLASSES), width)
        return arrays

    for table, rows in {"word": len(SPECIAL_TOKENS + WORDS), "position": POSITIONS, "token_type": 2}.items():
        draw(f"bert.embeddings.{table}_embeddings.weight", (rows, width))
    norm("bert.embeddings")
    for index in range(layers):
        layer = f"bert.encoder.layer.{index}"
        # Sharper attention than a new model's, so that the output depends on the text.
        for part in ("query", "key", "value"):
            dense(f"{layer}.attention.self.{part}", width, width, gain=1.2)
        dense(f"{layer}.attention.output.dense", width, width)
        norm(f"{layer}.attention.output")
        dense(f"{layer}.intermediate.dense", 4 * width, width)
        dense(f"{layer}.output.dense", width, 4 * width)
        norm(f"{layer}.output")
    dense("bert.pooler.dense", width, width)
    dense("classifier", len(CLASSES), width, gain=2.0)
    return arrays


def corpus(folder: Path, train: int, test: int) -> str:
    """Texts of log-normal lengths, whose words follow Zipf's law."""
    rng = np.random.default_rng(0)
    path = folder / f"texts-{train}-{test}.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label", "role"])
        for index, role in enumerate(["train"] * train + ["test"] * test):
            label = index % len(CLASSES)
            length = int(np.clip(rng.lognormal(np.log(MEDIAN_WORDS), 0.5), 4, MOST_WORDS))
            common = (len(WORDS) ** rng.random(length)).astype(int)
            telling = len(WORDS) - 1 - label * TELLING_WORDS - rng.integers(TELLING_WORDS, size=length)
            words = np.where(rng.random(length) < TELLING_SHARE, telling, common)
            writer.writerow([" ".join(WORDS[word] for word in words), CLASSES[label], role])
    return str(path)
