"""`duda predict` against ONNX Runtime and OpenVINO, which run the same bundle's graph on the same texts."""

import csv
import shutil
from pathlib import Path

from common_stages import SERVED, Json, served_stages
from harness import Bench, gigabytes, peers, together
from printing import print_header, print_row

RUNTIMES = ["ONNX Runtime", "OpenVINO"]


def bundle_of(bench: Bench, width: int, precision: str) -> Path:
    stages: Json = served_stages(bench.corpus(32, 4), bench.classifier(width)) | {
        "infer": {"reads": SERVED},
        "extract": {"reads": SERVED},
        "bundle": {"reads": ["corpus", *SERVED, "infer", "extract"], "precision": precision},
    }
    return Path(bench.duda(stages, "bundle").result["run"], "bundle")


def serving(bench: Bench, width: int, lanes: int) -> None:
    with open(bench.corpus(0, bench.sized(512 * (768 // width) ** 2)), encoding="utf-8") as file:
        lines = [" ".join(row["text"].split()) for row in csv.DictReader(file)]
    texts = bench.folder / "lines.txt"
    texts.write_text("\n".join(lines), encoding="utf-8")
    # A copy, since `onnx` refuses hard links.
    copy = shutil.copytree(bundle_of(bench, width, "f32"), bench.folder / "served")
    columns = ["precision", "side", "texts a second", "against the best peer", "peak memory"]
    print_header(f"duda predict, {width} wide", *columns)
    for precision in ["f32", "int8"]:
        best = float("inf")
        for runtime in RUNTIMES:
            job: Json = {"bundle": str(copy), "texts": str(texts), "runtime": runtime, "precision": precision}
            if precision == "int8":
                peers("serving_peer.py", [job | {"work": "quantize"}])
            job |= {"work": "serve", "threads": 1, "shares": lanes}
            runs = peers("serving_peer.py", [job | {"share": share} for share in range(lanes)])
            seconds = max(run.result["seconds"] for run in runs)
            best = min(best, seconds)
            print_row(precision, runtime, f"{len(lines) / seconds:.1f}", "", gigabytes(runs[0]))
        model = bundle_of(bench, width, precision)
        command = [str(bench.binary), "predict", str(texts), "--lines", "--model", str(model)]
        own = together([[*command, "--format", "jsonl"]])[0]
        ratio = f"{best / own.seconds:.2f}×"
        print_row(precision, "duda", f"{len(lines) / own.seconds:.1f}", ratio, gigabytes(own))
    shutil.rmtree(copy)
