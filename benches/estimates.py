"""Holds drift's estimate of accuracy against the truth, on batches of a finished run's test texts."""

import json
import random
import statistics
from pathlib import Path

from harness import Bench, Timing, query
from printing import print_header, print_row

BATCH = 500
BATCHES = 20


def estimates(bench: Bench, runs: list[Path]) -> None:
    columns = ["run", "batches", "tripped", "mean error", "largest error", "within the interval"]
    print_header(f"Estimated accuracy of in-domain batches of {BATCH}", *columns)
    for run in runs:
        tables = Timing(0, 0, {"run": str(run)})
        folds = [fold for (fold,) in query(tables, "select distinct fold from decisions order by fold")]
        bundles = sorted(run.glob("*/bundle")) or [run / "bundle"]
        rng = random.Random(0)
        errors, covered = [], 0
        for batch in range(BATCHES):
            index = batch % len(folds)
            tested = query(
                tables,
                "select distinct on (text) text, correct from decisions join examples using (id) "
                f"where role = 'test' and fold = {folds[index]} order by text, id",
            )
            drawn = rng.sample(tested, min(BATCH, len(tested)))
            truth = statistics.mean(correct for _, correct in drawn)
            estimate, low, high = estimated(bench, bundles[index], [text for text, _ in drawn])
            if estimate is not None:
                errors.append(abs(estimate - truth))
                covered += low <= truth <= high
        points = [f"{100 * summary(errors):.1f} points" for summary in (statistics.mean, max) if errors]
        print_row(str(run), BATCHES, BATCHES - len(errors), *points, covered)


def estimated(bench: Bench, bundle: Path, texts: list[str]) -> list[float]:
    """The estimate and its interval. Each is None if drift trips."""
    path = bench.folder / "batch.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    run = bench.duda({"drift": {"path": str(path), "model": str(bundle.resolve())}})
    figures = dict(query(run, "select metric, value from metrics"))
    return [figures[f"estimated_accuracy{end}"] for end in ("", "_low", "_high")]
