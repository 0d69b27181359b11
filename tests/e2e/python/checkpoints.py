"""Writes a tiny random BERT in one of the forms that published checkpoints take.

Usage: checkpoints.py CORPUS FOLDER FORM SEED [NAMES]. One seed gives the same weights in every form.
NAMES is a Python expression that gives a tensor's `name` the names that it is saved under.
"""

import io
import json
import pickle
import re
import struct
import sys
import types
import zipfile
from collections import OrderedDict
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

WIDTH, LAYERS, FEED_FORWARD, POSITIONS = 32, 3, 48, 256
# The least that `precision: auto` rounds.
WIDE = 128
# BETO's order, which is not BERT's.
SPECIAL = ["[MASK]", "[PAD]", "[EOS]", "[UNK]", "[CLS]", "[SEP]"]


def parameters(words, seed, form, width):
    dense, norms = {"pooler.dense": (width, width)}, ["embeddings.LayerNorm"]
    for layer in (f"encoder.layer.{n}" for n in range(LAYERS)):
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            dense[f"{layer}.attention.{part}"] = (width, width)
        dense[f"{layer}.intermediate.dense"] = (FEED_FORWARD, width)
        dense[f"{layer}.output.dense"] = (width, FEED_FORWARD)
        norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
    if form == "classifier":
        dense["classifier"] = (2, width)
    if form == "masked":
        dense |= {
            "cls.predictions.transform.dense": (width, width),
            "cls.predictions.decoder": (words, width),
        }
        norms.append("cls.predictions.transform.LayerNorm")
    tables = {"word": words, "position": POSITIONS, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": (rows, width) for name, rows in tables.items()}
    for name, shape in (dense | dict.fromkeys(norms, (width,))).items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    rng = np.random.default_rng(seed)
    return {
        name: rng.normal(float(name.endswith("LayerNorm.weight")), 0.15 * WIDTH / width, shape).astype(
            np.float32
        )
        for name, shape in shapes.items()
    }


def torch_pickle(tensors, legacy):
    """What `torch.save` pickles, and its storages. Matrices are stored transposed, with strides."""
    torch = sys.modules["torch"] = types.ModuleType("torch")
    utils = sys.modules["torch._utils"] = types.ModuleType("torch._utils")
    torch.FloatStorage = type("FloatStorage", (), {"__module__": "torch"})
    utils._rebuild_tensor_v2 = type("_rebuild_tensor_v2", (), {"__module__": "torch._utils"})
    storages = {}

    class Pickler(pickle.Pickler):
        def persistent_id(self, value):
            if not isinstance(value, memoryview):
                return None
            key = str(len(storages))
            storages[key] = value.tobytes()
            return ("storage", torch.FloatStorage, key, "cpu", len(value)) + (None,) * legacy

        def reducer_override(self, value):
            if not isinstance(value, np.ndarray):
                return NotImplemented
            strides = (1, value.shape[0])[: value.ndim]
            storage = memoryview(value.T.flatten())
            return utils._rebuild_tensor_v2, (storage, 0, value.shape, strides, False, OrderedDict())

    pickled = io.BytesIO()
    Pickler(pickled, protocol=2).dump(OrderedDict(tensors))
    return pickled.getvalue(), storages


def save_zip(tensors, path):
    pickled, storages = torch_pickle(tensors, legacy=False)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", pickled)
        for key, data in storages.items():
            archive.writestr(f"archive/data/{key}", data)


def save_legacy(tensors, path):
    pickled, storages = torch_pickle(tensors, legacy=True)
    header = [0x1950A86A20F9469CFC6C, 1001, {"protocol_version": 1001, "little_endian": True}]
    keys = sorted(storages)
    parts = [*(pickle.dumps(part, 2) for part in header), pickled, pickle.dumps(keys, 2)]
    parts += [struct.pack("<q", len(storages[key]) // 4) + storages[key] for key in keys]
    path.write_bytes(b"".join(parts))


def main(corpus, folder, form, seed, names="[name]"):
    folder = Path(folder)
    folder.mkdir(parents=True)
    width = WIDE if form == "wide" else WIDTH
    words = SPECIAL + sorted(set(re.findall(r"\w+|[^\w\s]", Path(corpus).read_text("utf-8"))))
    tensors = parameters(len(words), int(seed), form, width)
    # With pieces for digits, texts that differ only in a number have different tokens.
    digits = [piece for n in range(10) for piece in (str(n), f"##{n}") if piece not in words]
    for name, tensor in tensors.items():
        if len(tensor) == len(words):
            tensors[name] = np.concatenate([tensor, -0.2 * tensor[: len(digits)]])
    words += digits
    (folder / "vocab.txt").write_text("\n".join(words) + "\n", "utf-8")
    config = {
        "vocab_size": len(words),
        "hidden_size": width,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": 2,
        "intermediate_size": FEED_FORWARD,
        "max_position_embeddings": POSITIONS,
    }
    if form == "classifier":
        config |= {"model_type": "bert", "id2label": {"0": "complex", "1": "simple"}}
    if form == "no_pooler":
        tensors = {name: tensor for name, tensor in tensors.items() if "pooler" not in name}
    tensors = {saved: tensor for name, tensor in tensors.items() for saved in eval(names, {"name": name})}
    (folder / "config.json").write_text(json.dumps(config))
    if form in ("zip", "legacy"):
        old = {
            "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): tensor
            for name, tensor in tensors.items()
        }
        old["cls.predictions.bias"] = np.zeros(len(words), np.float32)
        (save_zip if form == "zip" else save_legacy)(old, folder / "pytorch_model.bin")
    else:
        save_file(tensors, folder / "model.safetensors")


if __name__ == "__main__":
    main(*sys.argv[1:])
