"""Writes a tiny random DistilBERT, ModernBERT or MPNet, in two shards, with a BERT's vocabulary.

Usage: families.py BERT_FOLDER FOLDER FAMILY
"""

import json
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

WIDTH, LAYERS, WIDE, POSITIONS = 32, 3, 48, 256


def distilbert(words):
    config = {"dim": WIDTH, "n_layers": LAYERS, "n_heads": 2, "hidden_dim": WIDE}
    modules = {"embeddings.LayerNorm": (WIDTH,)}
    for layer in (f"transformer.layer.{n}" for n in range(LAYERS)):
        modules |= {f"{layer}.attention.{part}_lin": (WIDTH, WIDTH) for part in ("q", "k", "v", "out")}
        modules |= {f"{layer}.{part}_layer_norm": (WIDTH,) for part in ("sa", "output")}
        modules |= {f"{layer}.ffn.lin1": (WIDE, WIDTH), f"{layer}.ffn.lin2": (WIDTH, WIDE)}
    shapes = {f"distilbert.{name}.bias": shape[:1] for name, shape in modules.items()}
    modules["embeddings.word_embeddings"] = (words, WIDTH)
    modules["embeddings.position_embeddings"] = (POSITIONS, WIDTH)
    return config, shapes | {f"distilbert.{name}.weight": shape for name, shape in modules.items()}


def modernbert(words):
    config = {"hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": 2}
    config |= {"intermediate_size": WIDE, "local_attention": 8, "classifier_pooling": "mean"}
    modules = {
        "embeddings.tok_embeddings": (words, WIDTH),
        "embeddings.norm": (WIDTH,),
        "final_norm": (WIDTH,),
    }
    parts = {"attn.Wqkv": (3 * WIDTH, WIDTH), "attn.Wo": (WIDTH, WIDTH), "attn_norm": (WIDTH,)}
    parts |= {"mlp.Wi": (2 * WIDE, WIDTH), "mlp.Wo": (WIDTH, WIDE), "mlp_norm": (WIDTH,)}
    modules |= {f"layers.{n}.{part}": shape for n in range(LAYERS) for part, shape in parts.items()}
    del modules["layers.0.attn_norm"]
    return config, {f"model.{name}.weight": shape for name, shape in modules.items()}


def mpnet(words):
    config = {"hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": 2}
    modules = {"embeddings.LayerNorm": (WIDTH,)}
    for layer in (f"encoder.layer.{n}" for n in range(LAYERS)):
        modules |= {f"{layer}.attention.attn.{part}": (WIDTH, WIDTH) for part in "qkvo"}
        modules |= {f"{layer}.{part}.LayerNorm": (WIDTH,) for part in ("attention", "output")}
        modules |= {f"{layer}.intermediate.dense": (WIDE, WIDTH), f"{layer}.output.dense": (WIDTH, WIDE)}
    shapes = {f"{name}.bias": shape[:1] for name, shape in modules.items()}
    modules["embeddings.word_embeddings"] = (words, WIDTH)
    modules["embeddings.position_embeddings"] = (POSITIONS, WIDTH)
    modules["encoder.relative_attention_bias"] = (32, 2)
    return config | {"intermediate_size": WIDE}, shapes | {
        f"{name}.weight": own for name, own in modules.items()
    }


def main(bert, folder, family):
    folder = Path(folder)
    folder.mkdir()
    vocabulary = Path(bert, "vocab.txt").read_text()
    if family == "mpnet":
        for own, theirs in {"[CLS]": "<s>", "[SEP]": "</s>", "[PAD]": "<pad>", "[MASK]": "<mask>"}.items():
            vocabulary = vocabulary.replace(own, theirs)
    (folder / "vocab.txt").write_text(vocabulary)
    words = json.loads(Path(bert, "config.json").read_text())["vocab_size"]
    config, shapes = {"distilbert": distilbert, "modernbert": modernbert, "mpnet": mpnet}[family](words)
    config |= {"model_type": family, "vocab_size": words, "max_position_embeddings": POSITIONS}
    (folder / "config.json").write_text(json.dumps(config))
    rng = np.random.default_rng(0)
    files = {name: f"model-0000{index % 2 + 1}-of-00002.safetensors" for index, name in enumerate(shapes)}
    for file in sorted(set(files.values())):
        tensors = {
            name: rng.normal(float(len(shape) == 1 and name.endswith("weight")), 0.15, shape).astype("f")
            for name, shape in shapes.items()
            if files[name] == file
        }
        save_file(tensors, folder / file)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))


if __name__ == "__main__":
    main(*sys.argv[1:])
