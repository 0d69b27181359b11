"""The full form of the simulations that check duda's statistical claims."""

import os
import subprocess
import sys

from harness import HERE, Bench, query
from printing import print_header, print_row

RUNS = 1000
RUNS_OF_THE_BINARY = 20


def simulations(bench: Bench, features: str) -> None:
    """The unit tests hold the simulations, and print a row for each setting."""
    command = ["cargo", "test", "--release", "--locked", f"--features={features}", "--lib"]
    command += ["simulated", "--", "--nocapture"]
    environment = os.environ | {"DUDA_SIMULATED_RUNS": str(RUNS)}
    tests = subprocess.run(command, cwd=HERE.parent, env=environment, capture_output=True, text=True)
    print_header("Simulations", "what happens", "runs", "share")
    print("\n".join(sorted(line for line in tests.stderr.splitlines() if line.startswith("| "))))
    if tests.returncode != 0:
        sys.exit(f"a simulation failed:\n{tests.stdout}{tests.stderr[-2000:]}")
    for folds in (1, 10):
        wins = sum(logits_beat_the_baseline(bench, seed, folds) for seed in range(RUNS_OF_THE_BINARY))
        name = f"latents that repeat the logits of 40 classes recommended: {folds} folds"
        print_row(name, RUNS_OF_THE_BINARY, f"{wins / RUNS_OF_THE_BINARY:.1%}")


def logits_beat_the_baseline(bench: Bench, seed: int, folds: int) -> bool:
    script = HERE.parent / "tests/e2e/python/logits.py"
    subprocess.run([sys.executable, script, str(seed), str(folds)], cwd=bench.folder, check=True)
    flags = [f"--set=corpus.{key}={bench.folder / 'logits.parquet'}" for key in ("predictions", "latents")]
    run = bench.run(HERE.parent / "pipelines/own-tables.yaml", ["compare", *flags])
    return bool(query(run, "select a from comparisons where family = 'verdict' and conclusion = 'better'"))
