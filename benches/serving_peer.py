"""The peers of `duda predict`: a bundle's own graph in ONNX Runtime or OpenVINO. Takes one job as JSON.

The tokenizing and the model are timed, and apart from them the loading of both. Python's imports and a
warm-up are not, and there is no uncertainty or output.
"""

import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

# OpenVINO and NNCF send usage reports unless they find these.
os.environ |= {"CI": "true", "NNCF_CI": "1"}

Json = dict[str, Any]
BATCH_TOKENS = 512
INT8 = {"ONNX Runtime": "int8.onnx", "OpenVINO": "int8.xml"}


def batches(tokenizer: Tokenizer, texts: list[str]) -> list[Json]:
    """Sorted by length, and padded."""
    groups: list[list[list[int]]] = [[]]
    for ids in sorted((encoding.ids for encoding in tokenizer.encode_batch(texts)), key=len):
        if groups[-1] and (len(groups[-1]) + 1) * len(ids) > BATCH_TOKENS:
            groups.append([])
        groups[-1].append(ids)
    return [
        {
            "input_ids": np.array([ids + [0] * (len(group[-1]) - len(ids)) for ids in group]),
            "attention_mask": np.array([[1] * len(ids) + [0] * (len(group[-1]) - len(ids)) for ids in group]),
        }
        for group in groups
    ]


def read(job: Json) -> tuple[Tokenizer, list[str]]:
    tokenizer = Tokenizer.from_file(f"{job['bundle']}/tokenizer.json")
    tokenizer.no_padding()
    tokenizer.enable_truncation(json.loads(Path(job["bundle"], "bundle.json").read_text())["max_tokens"])
    return tokenizer, Path(job["texts"]).read_text(encoding="utf-8").splitlines()


def quantize(job: Json) -> Json:
    """Each runtime's own way to int8: dynamic in ONNX Runtime, and calibrated by NNCF in OpenVINO."""
    graph = f"{job['bundle']}/model.onnx"
    rounded = f"{job['bundle']}/{INT8[job['runtime']]}"
    if job["runtime"] == "ONNX Runtime":
        from onnxruntime.quantization import quantize_dynamic

        quantize_dynamic(graph, rounded, op_types_to_quantize=["MatMul"])
        return {}
    import nncf
    import openvino

    tokenizer, texts = read(job)
    sample = nncf.Dataset(batches(tokenizer, texts[:16]))
    model = nncf.quantize(openvino.Core().read_model(graph), sample, model_type=nncf.ModelType.TRANSFORMER)
    openvino.save_model(model, rounded, compress_to_fp16=False)
    return {}


def load(job: Json) -> Callable[[Json], object]:
    graph = f"{job['bundle']}/{INT8[job['runtime']] if job['precision'] == 'int8' else 'model.onnx'}"
    if job["runtime"] == "ONNX Runtime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = job["threads"]
        session = onnxruntime.InferenceSession(graph, options)
        return lambda batch: session.run(None, batch)
    import openvino

    # Left alone, it takes bf16 where it can, and pins every process to the same core.
    settings = {"INFERENCE_NUM_THREADS": job["threads"], "INFERENCE_PRECISION_HINT": job.get("floats", "f32")}
    model = openvino.Core().compile_model(graph, "CPU", settings | {"ENABLE_CPU_PINNING": False})
    request = model.create_infer_request()
    return lambda batch: request.infer(batch)


def serve(job: Json) -> Json:
    importlib.import_module("onnxruntime" if job["runtime"] == "ONNX Runtime" else "openvino")
    started = time.perf_counter()
    tokenizer, texts = read(job)
    run = load(job)
    loading = time.perf_counter() - started
    run(batches(tokenizer, texts[:4])[0])
    started = time.perf_counter()
    for batch in batches(tokenizer, texts)[job["share"] :: job["shares"]]:
        run(batch)
    return {"seconds": time.perf_counter() - started, "loading": loading}


def main() -> None:
    job = json.loads(sys.argv[1])
    result = json.dumps({"quantize": quantize, "serve": serve}[job["work"]](job))
    print(f"\n{result}")


if __name__ == "__main__":
    main()
