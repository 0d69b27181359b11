"""Writes a bag-of-words ONNX classifier. Usage: graphs.py FILE SEED [dropout] [latent] [half] [squashed]"""

import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WORDS, WIDTH = 10_000, 16


def main(path, seed, *features):
    rng = np.random.default_rng(int(seed))
    weights = {"words": (WORDS, WIDTH), "head": (WIDTH, 2)}
    nodes = [
        helper.make_node("Gather", ["words", "input_ids"], ["vectors"]),
        helper.make_node("ReduceMean", ["vectors"], ["latent"], axes=[1], keepdims=0),
        helper.make_node("Dropout" if "dropout" in features else "Identity", ["latent"], ["kept"]),
        helper.make_node("MatMul", ["kept", "head"], ["scores"]),
        helper.make_node("Tanh" if "squashed" in features else "Identity", ["scores"], ["logits"]),
    ]
    kind, dtype = (TensorProto.FLOAT16, "f2") if "half" in features else (TensorProto.FLOAT, "f4")
    outputs = {"logits": 2} | ({"latent": WIDTH} if "latent" in features else {})
    graph = helper.make_graph(
        nodes,
        "bag",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info(name, kind, ["texts", n]) for name, n in outputs.items()],
        [
            numpy_helper.from_array(rng.normal(size=size).astype(dtype), name)
            for name, size in weights.items()
        ],
    )
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)


if __name__ == "__main__":
    main(*sys.argv[1:])
