"""Times a loaded bundle in Python: one text against ONNX Runtime, and a batch against `duda predict`.

It needs duda, onnxruntime and tokenizers installed, and an idle machine.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
from printing import print_header, print_row
from tokenizers import Tokenizer

import duda

ROUNDS = 5
SHORT_CHARACTERS = 80


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def peer(bundle: Path) -> Callable[[str], object]:
    """Tokenizes and runs the bundle's own graph with default options. It computes no uncertainty."""
    tokenizer = Tokenizer.from_file(str(bundle / "tokenizer.json"))
    session = onnxruntime.InferenceSession(bundle / "model.onnx")

    def run(text: str) -> object:
        ids = np.array([tokenizer.encode(text).ids])
        return session.run(None, {"input_ids": ids, "attention_mask": np.ones_like(ids)})

    return run


def one_text(bundle: duda.Bundle, texts: list[str]) -> list[float]:
    """The median times of duda and its peer, which take turns."""
    sides = [bundle.predict, peer(bundle.path)]
    times: list[list[float]] = [[], []]
    for _ in range(ROUNDS):
        for side, own in zip(sides, times, strict=True):
            # The other side's threads spin for a while after their last call.
            time.sleep(0.5)
            own.extend(seconds(side, text) for text in texts)
    return [statistics.median(own[len(texts) :]) for own in times]


def batch(bundle: duda.Bundle, texts: list[str]) -> list[float]:
    """The best times of the package and the command, whose decisions must agree."""
    with tempfile.TemporaryDirectory() as folder:
        given, judged = Path(folder, "texts.parquet"), Path(folder, "judged.parquet")
        pl.DataFrame({"text": texts}).write_parquet(given)
        command = [
            Path(sys.executable).with_name("duda"),
            "predict",
            given,
            "--model",
            bundle.path,
            "-o",
            judged,
        ]
        turns = [(seconds(bundle.predict, texts), seconds(subprocess.check_call, command)) for _ in range(3)]
        decisions = pl.read_parquet(judged).drop("line")
    alone = pl.concat(bundle.predict(text) for text in texts[:500])
    for own in [bundle.predict(texts), alone]:
        if not own.select(decisions.columns).equals(decisions.head(len(own))):
            sys.exit("The package's decisions are not the command's")
    return [min(own) for own in zip(*turns, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path, help="an f32 bundle")
    parser.add_argument("texts", type=Path, help="a CSV file with a column `text`")
    options = parser.parse_args()
    if json.loads((options.bundle / "bundle.json").read_bytes())["precision"] != "f32":
        sys.exit("The peer runs in f32, so the bundle must too")
    texts = pl.read_csv(options.texts)["text"].to_list()
    short = [text for text in texts if len(text) <= SHORT_CHARACTERS][:200]
    bundle = duda.Bundle(options.bundle)
    print_header("A loaded bundle", "work", "Bundle.predict", "against", "time", "ratio")
    own, other = one_text(bundle, short)
    print_row(
        "One text", f"{1e3 * own:.2f} ms", "ONNX Runtime", f"{1e3 * other:.2f} ms", f"{own / other:.2f}"
    )
    own, other = batch(bundle, texts)
    print_row(f"{len(texts):,} texts", f"{own:.2f} s", "duda predict", f"{other:.2f} s", f"{own / other:.2f}")


if __name__ == "__main__":
    main()
