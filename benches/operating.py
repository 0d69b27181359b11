"""Times what a user waits for: a run with nothing to do, and `duda predict`."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

from common_stages import Json
from harness import HERE, Bench
from printing import print_header, print_row

FOLDS = 2


def cached(bench: Bench) -> None:
    """Folds of a tiny corpus under many seeds, so that every task has a table to gather."""
    print_header("A run whose tasks are all cached, the best of three", "tasks", "time")
    first = None
    for tasks in (2_000, 20_000):
        stages: Json = {
            "corpus": {"path": str(HERE.parent / "data/pairs.csv"), "limit": 20},
            "split": {"reads": ["corpus"], "folds": FOLDS, "matrix": {"seed": list(range(tasks // FOLDS))}},
        }
        bench.duda(stages)
        runs = [bench.duda(stages) for _ in range(3)]
        if any(run.result["ran"] for run in runs):
            sys.exit("a task was not cached")
        seconds = min(run.seconds for run in runs)
        first = first or seconds
        print_row(f"{runs[0].result['cached']:,}", f"{seconds:.2f} s, {seconds / first:.1f}×")


def predict(bench: Bench, bundle: Path | None) -> None:
    """Plain sentences of up to ten words, each made distinct by a number, in one paragraph."""
    bundle = bundle or Path(bench.quickstart({}, "bundle").result["run"], "bundle")
    texts = [text[:-1] for text, _ in bench.examples if re.fullmatch(r"[A-Z]\w*(,? \w+){,9}\.", text)]
    print_header("duda predict", "sentences", "first result", "all", "peak memory")
    for count in (10_000, 100_000):
        prose = bench.folder / "prose.txt"
        prose.write_text("".join(f"{texts[n % len(texts)]} ({n}).\n" for n in range(count)), encoding="utf-8")
        command = [str(bench.binary), "predict", str(prose), "--model", str(bundle), "--format", "jsonl"]
        launcher = [sys.executable, str(HERE / "peak.py")]
        started = time.perf_counter()
        with subprocess.Popen(launcher + command, stdout=subprocess.PIPE) as process:
            moments, last = [], b""
            for line in process.stdout or []:
                moments.append(time.perf_counter() - started)
                last = line
        if process.returncode != 0:
            sys.exit("duda predict failed")
        peak = json.loads(last) / 1e9
        print_row(f"{len(moments) - 1:,}", f"{moments[0]:.2f} s", f"{moments[-1]:.0f} s", f"{peak:.3f} GB")
