"""`duda predict` against ONNX Runtime and OpenVINO, which run the same bundle's graph on the same texts."""

import csv
import shutil
from functools import partial
from pathlib import Path

from common_stages import SERVED, Json, served_stages
from harness import Bench, Side, Timing, fastest, gigabytes, peers, together
from printing import print_header, print_row

RUNTIMES = ["ONNX Runtime", "OpenVINO"]


def bundle_of(bench: Bench, width: int, precision: str) -> Path:
    stages: Json = served_stages(bench.corpus(32, 4), bench.classifier(width)) | {
        "infer": {"reads": SERVED},
        "extract": {"reads": SERVED},
        "bundle": {"reads": ["corpus", *SERVED, "infer", "extract"], "precision": precision},
    }
    return Path(bench.duda(stages, "bundle").result["run"], "bundle")


def time_peer(job: Json, lanes: int) -> Timing:
    """With a process on each core."""
    shares = [job | {"work": "serve", "threads": 1, "shares": lanes, "share": own} for own in range(lanes)]
    runs = peers("serving_peer.py", shares)
    return Timing(max(run.result["seconds"] for run in runs), runs[0].peak_bytes, runs[0].result)


def time_duda(bench: Bench, texts: Path, bundle: Path) -> Timing:
    flags = ["--lines", "--model", str(bundle), "--format", "jsonl"]
    return together([[str(bench.binary), "predict", str(texts), *flags]])[0]


def serving(bench: Bench, width: int, lanes: int, has_bf16: bool) -> None:
    with open(bench.corpus(0, bench.sized(512 * (768 // width) ** 2)), encoding="utf-8") as file:
        lines = [" ".join(row["text"].split()) for row in csv.DictReader(file)]
    texts = bench.folder / "lines.txt"
    texts.write_text("\n".join(lines), encoding="utf-8")
    # A copy, since `onnx` refuses hard links.
    copy = shutil.copytree(bundle_of(bench, width, "f32"), bench.folder / "served")
    columns = ["precision", "side", "texts a second", "loading", "against the best peer", "with its loading"]
    print_header(f"duda predict, {width} wide", *columns, "peak memory")
    for precision in ["f32", "int8"]:
        rivals = {}
        for runtime in RUNTIMES:
            job: Json = {"bundle": str(copy), "texts": str(texts), "runtime": runtime, "precision": precision}
            if precision == "int8":
                peers("serving_peer.py", [job | {"work": "quantize"}])
            rivals[runtime] = Side(partial(time_peer, job, lanes))
        if precision == "int8" and has_bf16:
            # The last job is OpenVINO's. ONNX Runtime has no bf16 on x86.
            for name, graph in [("OpenVINO, bf16", "f32"), ("OpenVINO, int8 and bf16", "int8")]:
                rivals[name] = Side(partial(time_peer, job | {"precision": graph, "floats": "bf16"}, lanes))
        own = Side(partial(time_duda, bench, texts, bundle_of(bench, width, precision)))
        bench.rematch(fastest(rivals), own)
        whole = []
        for runtime, side in rivals.items():
            loading = side.best.result["loading"]
            whole.append(side.best.seconds + loading)
            rate = f"{len(lines) / side.best.seconds:.1f}"
            print_row(precision, runtime, rate, f"{loading:.1f} s", "", "", gigabytes(side.best))
        ratios = [f"{best / own.best.seconds:.2f}×" for best in (fastest(rivals).best.seconds, min(whole))]
        rate = f"{len(lines) / own.best.seconds:.1f}"
        print_row(precision, "duda", rate, "included", *ratios, gigabytes(own.best))
    shutil.rmtree(copy)
