"""Prints one core's best f32 rate of a matrix product, by PyTorch or ONNX Runtime, and if it has bf16."""

import json
import timeit
from pathlib import Path

import onnx
import onnxruntime
import torch

SIZE = 1536


def main() -> None:
    torch.set_num_threads(1)
    matrix = torch.rand(SIZE, SIZE)
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (float[n, n] x) => (float[n, n] y) { y = MatMul(x, w) }'
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(matrix.numpy(), "w"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    products = [lambda: session.run(None, {"x": matrix.numpy()}), lambda: matrix @ matrix]
    # Long enough that the cores, which start apart, overlap.
    seconds = min(min(timeit.repeat(product, number=10, repeat=2)) / 10 for product in products)
    flags = set(Path("/proc/cpuinfo").read_text().split())
    has_bf16 = bool(flags & {"avx512_bf16", "amx_bf16", "bf16"})
    print(json.dumps({"flops": 2 * SIZE**3 / seconds, "torch": torch.__version__, "has_bf16": has_bf16}))


if __name__ == "__main__":
    main()
