"""Times duda beside its peers, checks its statistics, and prints Markdown tables.

Run it on an idle machine.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from answers import answers
from common_stages import SERVED, Json, common_stages
from estimates import estimates
from harness import Bench, arguments, gigabytes, peers, query
from label_sets import label_sets
from labels import labels
from neighbours import neighbours
from operating import cached, predict
from precisions import precisions
from printing import print_header, print_row
from queries import queries
from races import PARTS as RACES
from races import Race
from regression import regression
from scipy.stats import spearmanr
from serving import serving
from simulations import simulations
from studies import studies, tasks

SPEED = [*RACES, "serving", "kde", "knn", "scale", "cached", "predict", "queries"]
PARTS = [*SPEED, "simulations", "estimates", "labels"]


def kde(bench: Bench, width: int, threads: int) -> None:
    stages: Json = common_stages(bench.corpus(8000, 2000), bench.classifier(width, num_hidden_layers=2)) | {
        "infer": {"reads": SERVED},
        "extract": {"reads": SERVED},
        "density": {"reads": ["extract"], "estimator": "kde"},
        "score": {"reads": ["infer", "extract", "density"], "method": "fde_kde"},
    }
    bench.duda(stages)
    run = bench.duda(stages, "--force", "density", "--force", "score")
    seconds = dict(query(run, "select stage, seconds from tasks"))
    job = {"latents": f"{run.result['run']}/tables/latents/*.parquet", "shares": threads}
    shares = peers("scipy_peer.py", [job | {"share": share} for share in range(threads)])
    exact = np.sum([share.result["scores"] for share in shares], axis=0)
    scipy, fitted = max(share.result["seconds"] for share in shares), seconds["density"] + seconds["score"]
    agreement = spearmanr(exact, [row[0] for row in query(run, "select score from scores order by id")])
    print_row(
        width,
        f"{scipy:.1f} s",
        f"{seconds['score']:.3f} s, {scipy / seconds['score']:,.0f}×",
        f"{fitted:.3f} s, {scipy / fitted:,.0f}×",
        f"{agreement.statistic:.7f}",
    )


def scale(bench: Bench) -> None:
    """The whole quickstart, with a model so small that it hides no growth."""
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "num_hidden_layers": 3}
    settings = {
        "model.name": bench.classifier(768, **sizes),
        "corpus.text": "text",
        "corpus.label": "label",
        "split.folds": 3,
        "finetune.epochs": 1,
        "finetune.matrix.member": 2,
        "dropout.matrix.rate": [0.1],
    }
    print_header("Scale", "texts", "time", "peak memory")
    first = None
    for texts in (10_000, 100_000):
        run = bench.quickstart(settings | {"corpus.path": bench.corpus(0, texts)})
        first = first or run
        time, memory = run.seconds / first.seconds, run.peak_bytes / first.peak_bytes
        print_row(f"{texts:,}", f"{run.seconds:.0f} s, {time:.1f}×", f"{gigabytes(run)}, {memory:.2f}×")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=[*PARTS, "training", "studies", "tasks", "label-sets", "answers", "precisions"],
        default=PARTS,
    )
    parser.add_argument("--threads", type=int, default=2, help="the cores that every side is held to")
    parser.add_argument("--bundle", type=Path, help="for `predict`; without it, the quickstart makes one")
    parser.add_argument("--runs", type=Path, nargs="+", help="for `estimates`: finished runs with bundles")
    parser.add_argument("--banking", type=Path, help="for `labels`: Banking77's train.csv")
    parser.add_argument("--data", type=Path, help="the public data, for `studies` and the parts after it")
    parser.add_argument("--features", default="", help="for `simulations`: those that duda was built with")
    parser.add_argument("--against", type=Path, help="time duda against this earlier binary, and run no part")
    options = parser.parse_args()
    parts = set(options.parts) | ({"top-layers", "all-layers"} if "training" in options.parts else set())
    widths = options.widths[:1] if options.short else options.widths
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    threads = len(os.sched_getaffinity(0))

    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        bench = Bench(options, Path(folder))
        if options.against:
            for width in widths:
                regression(bench, options.against, width, threads)
            return
        cores = [core.result for core in peers("gemm_peer.py", [{}] * threads)]
        peak = sum(core["flops"] for core in cores)
        print(f"{threads} cores, with an f32 peak of {peak / 1e9:.0f} GFLOP/s")
        print(f"PyTorch {cores[0]['torch']}, texts from {bench.source}")
        for width in widths:
            if parts & set(RACES):
                Race(bench, width, threads, peak, cores[0]["has_bf16"]).run(parts)
            if "serving" in parts:
                serving(bench, width, threads, cores[0]["has_bf16"])
            shutil.rmtree(bench.folder / "out", ignore_errors=True)
        if "knn" in parts:
            neighbours(bench)
        if "kde" in parts:
            columns = ["width", "SciPy", "duda, scoring", "duda, fitting and scoring", "rank correlation"]
            print_header("KDE: 8,000 training rows, 2,000 scored", *columns)
            for width in widths:
                kde(bench, width, threads)
        if "scale" in parts:
            scale(bench)
        if "cached" in parts:
            cached(bench)
        if "predict" in parts:
            predict(bench, options.bundle)
        if "queries" in parts:
            queries(bench)
        if "simulations" in parts:
            simulations(bench, options.features)
        if "estimates" in parts:
            estimates(bench, options.runs or [Path(bench.quickstart({}, "bundle").result["run"])])
        if "studies" in parts:
            studies(bench, options.data or sys.exit("`studies` needs DUDA_TEST_DATA=FOLDER"))
        if "tasks" in parts:
            tasks(bench, options.data or sys.exit("`tasks` needs DUDA_TEST_DATA=FOLDER"))
        if "label-sets" in parts:
            data = options.data or sys.exit("`label-sets` needs DUDA_TEST_DATA=FOLDER")
            label_sets(bench, data / "goemotions/train.tsv")
        if "answers" in parts:
            data = options.data or sys.exit("`answers` needs DUDA_TEST_DATA=FOLDER")
            answers(bench, data / "politeness/politeness_dataset.csv")
        if "precisions" in parts:
            precisions(bench, options.data or sys.exit("`precisions` needs DUDA_TEST_DATA=FOLDER"))
        if "labels" in parts and options.banking:
            labels(bench, options.banking)
        elif "labels" in parts:
            print("\nWrong labels: skipped. BANKING=FILE gives Banking77's train.csv")


if __name__ == "__main__":
    main()
