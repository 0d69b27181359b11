"""Starts duda and its peers as processes, on the same texts and checkpoints, and times them."""

import argparse
import csv
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
from common_stages import Json

HERE = Path(__file__).resolve().parent
CHECKPOINTS = {
    384: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    768: "google-bert/bert-base-multilingual-cased",
}


@dataclass
class Timing:
    seconds: float
    peak_bytes: int
    result: Json


class Side:
    """One side of a race, which has run once and keeps its best time."""

    def __init__(self, run: Callable[[], Timing]) -> None:
        self.run = run
        self.best = run()

    def run_again(self) -> None:
        self.best = min(self.best, self.run(), key=lambda timing: timing.seconds)


def fastest(sides: dict[str, Side]) -> Side:
    return min(sides.values(), key=lambda side: side.best.seconds)


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--duda", type=Path, required=True, help="the binary")
    parser.add_argument("--scratch", type=Path, required=True, help="where to make a temporary folder")
    parser.add_argument("--feina", type=Path, help="FEINA's workbook; without it, the sample pairs")
    parser.add_argument("--widths", type=int, nargs="+", choices=CHECKPOINTS, default=list(CHECKPOINTS))
    parser.add_argument("--short", action="store_true", help="half the work, at the first width only")
    return parser


def together(commands: list[list[str]]) -> list[Timing]:
    """Runs commands side by side. Each prints JSON."""
    started = time.perf_counter()
    launcher, pipe = [sys.executable, str(HERE / "peak.py")], subprocess.PIPE
    running = [subprocess.Popen(launcher + line, stdout=pipe, stderr=pipe, text=True) for line in commands]
    timings = []
    for command, process in zip(commands, running, strict=True):
        printed, errors = process.communicate()
        if process.returncode != 0:
            sys.exit(f"{' '.join(command[:3])} failed:\n{errors}")
        result, _, peak = printed.rstrip().rpartition("\n")
        # The result starts on the last line that starts with a brace.
        last = json.loads(result[result.rfind("\n{") + 1 :])
        timings.append(Timing(time.perf_counter() - started, int(peak), last))
    return timings


def peers(script: str, jobs: list[Json]) -> list[Timing]:
    return together([[sys.executable, str(HERE / script), json.dumps(job)] for job in jobs])


def query(run: Timing, sql: str) -> list[Any]:
    with duckdb.connect() as database:
        for table in Path(run.result["run"], "tables").iterdir():
            database.read_parquet(f"{table}/*.parquet").create_view(table.name)
        return list(database.sql(sql).fetchall())


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.binary = options.duda.resolve()
        self.folder = folder.resolve()
        self.is_short: bool = options.short
        source: Json = {"path": str(HERE.parent / "data/pairs.csv")}
        if options.feina:
            source = {"path": str(options.feina.resolve()), "complex": "Segment", "simple": "Proposal"}
        self.examples = query(self.duda({"corpus": source}), "select text, label from examples order by id")
        self.source = Path(source["path"]).name

    def sized(self, texts: int) -> int:
        return texts // 2 if self.is_short else texts

    def rematch(self, *sides: Side) -> None:
        """A shared machine's speed drifts, so the sides of a close race run twice more, in turn."""
        for side in () if self.is_short else sides * 2:
            side.run_again()

    def duda(self, stages: Json, *flags: str) -> Timing:
        pipeline = self.folder / "bench.yaml"
        pipeline.write_text(json.dumps({"stages": stages}))
        return self.run(pipeline, list(flags))

    def quickstart(self, settings: Json, *stages: str) -> Timing:
        flags = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
        return self.run(HERE.parent / "pipelines/quickstart.yaml", [*stages, *flags])

    def run(self, pipeline: Path, flags: list[str]) -> Timing:
        command = [str(self.binary), "run", str(pipeline), "--out", str(self.folder / "out"), "--json"]
        return together([[*command, "--device", "cpu", *flags]])[0]

    def timed(self, stages: Json, stage: str) -> Timing:
        """One stage alone, from the start of the command to its end, once its inputs are made."""
        self.duda(stages, *stages[stage]["reads"])
        return self.duda(stages, stage, "--force", stage)

    def classifier(self, width: int, **changes: int) -> str:
        """A folder with the checkpoint of this width under a seeded head, which both sides load."""
        folder = self.folder / "-".join(map(str, ["model", width, *changes.values()]))
        if not folder.exists():
            job = {"work": "save", "model": CHECKPOINTS[width], "to": str(folder), "changes": changes}
            peers("pytorch_peer.py", [job])
        return str(folder)

    def corpus(self, train: int, test: int) -> str:
        """A seeded sample of the texts. If there are too few, halves of two are spliced."""
        rng, count = random.Random(0), train + test

        def spliced() -> tuple[str, str]:
            (first, label), (second, _) = rng.sample(self.examples, 2)
            return first[: len(first) // 2] + second[len(second) // 2 :], label

        rows = (
            rng.sample(self.examples, count)
            if count <= len(self.examples)
            else [spliced() for _ in range(count)]
        )
        path = self.folder / f"texts-{train}-{test}.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            roles = ["train"] * train + ["test"] * test
            writer = csv.writer(file)
            writer.writerow(["text", "label", "role"])
            writer.writerows((*row, role) for row, role in zip(rows, roles, strict=True))
        return str(path)


def gigabytes(timing: Timing) -> str:
    return f"{timing.peak_bytes / 1e9:.2f} GB"
