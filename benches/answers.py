"""GPT-4o's stored answers on the politeness data: an audit, a cascade, and shares from few labels."""

import csv
import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from harness import Bench, query
from printing import print_header, print_row
from scipy.stats import binomtest
from studies import study

LABEL, PREDICTED, CONFIDENCE = "Prediction_human", "Prediction_gpt-4o", "Confidence_gpt-4o"
FLAGS = [
    "--label",
    LABEL,
    "--predicted",
    PREDICTED,
    "--confidence",
    CONFIDENCE,
    "--classes",
    "impolite,polite",
]
DRAWS = 1000
LABELLED = 300


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def answers(bench: Bench, source: Path) -> None:
    audit = study(bench, "audit", source, *FLAGS, "--target-error", "0.1")
    print_header("The audit, at a target of 10%", "accuracy", "decided", "wrong")
    print_row(
        audit.result["answers"][0]["short"],
        *map(percent, query(audit, "select decided, error from rules")[0]),
    )

    cascade = study(bench, "cascade", source, *FLAGS, "--target-error", "0.1", "--cascade")
    print_header("The cascade", "route", "target", "decided", "calls", "wrong")
    rows = "select route, target_error, decided, calls, error from cascade"
    for route, *shares in query(cascade, f"{rows} where target_error between 0.1 and 0.2 order by 2, 1"):
        print_row(route, *map(percent, shares))
    shares_from_few_labels(bench.binary, bench.folder, source)


def shares_from_few_labels(binary: Path, folder: Path, source: Path) -> None:
    with source.open(newline="", encoding="utf-8") as file:
        rows = [(row[LABEL], row[PREDICTED], row[CONFIDENCE]) for row in csv.DictReader(file)]
    shuffled = random.Random(0).sample(rows, len(rows))
    noise = [(own[0], *other[1:]) for own, other in zip(rows, shuffled, strict=True)]
    truth = mean(row[0] == "1" for row in rows)

    def run(batch: list[tuple[str, str, str]], seed: int) -> tuple[bool, float, float]:
        """Whether duda's interval holds the truth, its width, and that of Wilson's on the labels alone."""
        drawn = set(random.Random(seed).sample(range(len(batch)), LABELLED))
        path = folder / f"batch-{seed}.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            masked = [(row[0] if index in drawn else "", *row[1:]) for index, row in enumerate(batch)]
            csv.writer(file).writerows([(LABEL, PREDICTED, CONFIDENCE), *masked])
        command = [str(binary), "estimate", str(path), *FLAGS, "--random-labels", "--json"]
        polite = json.loads(subprocess.check_output(command))[1]
        path.unlink()
        own = binomtest(sum(batch[index][0] == "1" for index in drawn), LABELLED).proportion_ci(
            method="wilson"
        )
        return polite["low"] <= truth <= polite["high"], polite["high"] - polite["low"], own.high - own.low

    title = f"duda estimate, with {LABELLED} labels and {DRAWS:,} draws"
    print_header(title, "answers", "covers the truth", "width", "of the sample's own")
    for name, batch in [("GPT-4o's", rows), ("shuffled", noise)]:
        with ThreadPoolExecutor(2) as pool:
            covers, width, own = map(mean, zip(*pool.map(run, [batch] * DRAWS, range(DRAWS)), strict=True))
        print_row(name, percent(covers), percent(width), f"{width / own:.3f}")
