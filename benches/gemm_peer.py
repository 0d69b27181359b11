"""Prints the best f32 rate of a matrix product on one core, by PyTorch or ONNX Runtime, as JSON."""

import json
import timeit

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
    seconds = min(min(timeit.repeat(product, number=20, repeat=2)) / 20 for product in products)
    print(json.dumps({"flops": 2 * SIZE**3 / seconds, "torch": torch.__version__}))


if __name__ == "__main__":
    main()
