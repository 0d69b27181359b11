"""Flips some of GoEmotions' labels, and ranks them with duda and with cleanlab on the same probabilities."""

import csv
from pathlib import Path

import numpy as np
from cleanlab.multilabel_classification.filter import find_label_issues
from cleanlab.multilabel_classification.rank import get_label_quality_scores
from common_stages import Json
from harness import Bench, query
from numpy.typing import NDArray
from printing import print_header, print_row
from sklearn.metrics import average_precision_score

SHARE = 0.05
LABELS = 28
Flags = NDArray[np.bool_]
KINDS = {
    "toggled": "one label, drawn from all, of 5% of the texts",
    "swapped": "5% of the given labels, each for another",
    "dropped": "5% of the given labels, dropped",
    "cells": "5% of all cells of the 0 and 1 matrix",
}


def read(source: Path) -> tuple[list[str], Flags]:
    with source.open(newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter="\t"))
    flags = np.zeros((len(rows), LABELS), dtype=bool)
    for own, row in zip(flags, rows, strict=True):
        own[[int(label) for label in row[1].split(",")]] = True
    return [row[0] for row in rows], flags


def flipped(true: Flags, kind: str, seed: int) -> Flags:
    rng = np.random.default_rng(seed)
    given = true.copy()
    if kind == "cells":
        return np.asarray(given ^ (rng.random(true.shape) < SHARE))
    if kind == "toggled":
        texts = np.flatnonzero(rng.random(len(true)) < SHARE)
        given[texts, rng.integers(LABELS, size=len(texts))] ^= True
        return given
    for text, label in np.argwhere(true & (rng.random(true.shape) < SHARE)):
        given[text, label] = False
        if kind == "swapped":
            given[text, rng.choice(np.flatnonzero(~true[text]))] = True
    return given


def stages(corpus: Path) -> Json:
    return {
        "corpus": {"path": str(corpus), "text": "text", "label": "labels"},
        "model": {"kind": "checkpoint", "name": "sentence-transformers/all-MiniLM-L6-v2"},
        "split": {"folds": 3, "validation": 0.05, "calibration": 0},
        "tokenize": {},
        "embed": {},
        "probe": {"c": 10},
        "infer": {},
        "label_issues": {},
    }


def label_sets(bench: Bench, source: Path) -> None:
    texts, true = read(source)
    columns = ["average precision: cleanlab", "duda", "F1 of the flags: cleanlab", "duda"]
    print_header("Wrong labels, of several a text", "flipped", *columns)
    for kind, description in KINDS.items():
        given = flipped(true, kind, seed=0)
        is_flipped = (given != true).any(axis=1)
        lists = [np.flatnonzero(row).tolist() for row in given]
        corpus = bench.folder / "flipped.csv"
        with corpus.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["text", "labels"], *zip(texts, lists, strict=True)])
        run = bench.duda(stages(corpus))
        probs = np.array(query(run, "select probs from predictions where role = 'test' order by id"))[:, 0]
        ranks, flags = np.array(query(run, "select rank, flagged from label_issues order by id")).T
        scores = [get_label_quality_scores(lists, probs), ranks]
        found = [find_label_issues(lists, probs, n_jobs=1), flags.astype(bool)]
        precisions = [average_precision_score(is_flipped, -own) for own in scores]
        f1 = [2 * (own & is_flipped).sum() / (own.sum() + is_flipped.sum()) for own in found]
        print_row(description, *(f"{figure:.3f}" for figure in [*precisions, *f1]))
