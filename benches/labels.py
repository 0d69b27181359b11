"""Flips some of Banking77's labels, and ranks them with duda and with cleanlab on the same probabilities."""

import csv
from pathlib import Path

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from common_stages import Json
from harness import Bench, Timing, query
from numpy.typing import NDArray
from printing import print_header, print_row
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import average_precision_score

SHARES = [0.05, 0.1]
SERVED = ["export", "tokenize", "split", "freeze"]
Labels = NDArray[np.int64]


def nearest_classes(texts: list[str], labels: Labels) -> Labels:
    """For each class, the one with the most alike words. No model of the comparison has a say."""
    words = TfidfVectorizer().fit_transform(texts)
    centres = np.vstack([np.asarray(words[labels == label].mean(0)) for label in np.unique(labels)])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    return np.asarray((centres @ centres.T - 2 * np.eye(len(centres))).argmax(1))


def write_flipped(source: Path, to: Path, share: float, kind: str, seed: int) -> NDArray[np.bool_]:
    """Returns whether each row's label was flipped."""
    with source.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    texts = [row["text"] for row in rows]
    classes, labels = np.unique([row["category"] for row in rows], return_inverse=True)
    rng = np.random.default_rng(seed)
    is_flipped = rng.permutation(len(rows)) < round(share * len(rows))
    if kind == "random":
        others = (labels + rng.integers(1, len(classes), len(rows))) % len(classes)
    else:
        others = nearest_classes(texts, labels)[labels]
    with to.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        writer.writerows(zip(texts, classes[np.where(is_flipped, others, labels)], strict=True))
    return is_flipped


def stages(corpus: Path) -> Json:
    return {
        "corpus": {"path": str(corpus), "text": "text", "label": "label"},
        "model": {"kind": "checkpoint", "name": "sentence-transformers/all-MiniLM-L6-v2"},
        "split": {"reads": ["corpus"], "folds": 3, "stable": True, "validation": 0.05},
        "tokenize": {"reads": ["corpus", "model"]},
        "freeze": {"reads": ["model", "tokenize"], "top_layers": 1},
        "finetune": {
            "reads": ["model", "tokenize", "split", "freeze"],
            "matrix": {"member": 3},
            "epochs": 4,
            "batch_size": 32,
            "learning_rate": 1e-3,
            "warmup": 0.1,
            "weight_decay": 0.01,
        },
        "export": {"reads": ["model", "finetune"]},
        "infer": {"reads": SERVED},
        "extract": {"reads": SERVED, "matrix": {"member": [0]}},
        "first": {"kind": "infer", "reads": SERVED, "matrix": {"member": [0]}},
        "label_issues": {"reads": ["corpus", "infer", "extract"]},
        "alone": {"kind": "label_issues", "reads": ["corpus", "first"]},
    }


def of_stage(run: Timing, table: str, stage: str) -> str:
    return f"'{run.result['run']}/tables/{table}/{stage}-*.parquet'"


def labels(bench: Bench, source: Path) -> None:
    columns = [
        "cleanlab, one model",
        "duda, one model",
        "cleanlab, members' mean",
        "duda, members and latents",
    ]
    columns += ["F1 of the flags: cleanlab", "duda"]
    print_header("Wrong labels: average precision", "flipped", *columns)
    for kind in ("random", "neighbours"):
        for share in SHARES:
            corpus = bench.folder / "flipped.csv"
            is_flipped = write_flipped(source, corpus, share, kind, seed=0)
            print_row(f"{share:.0%}, {kind}", *compare(bench.duda(stages(corpus)), is_flipped))


def compare(run: Timing, is_flipped: NDArray[np.bool_]) -> list[str]:
    given = np.array([label for (label,) in query(run, "select label_index from examples order by id")])
    tested = (
        f"select probs from {of_stage(run, 'predictions', 'infer')} where role = 'test' order by member, id"
    )
    members = np.array([probs for (probs,) in query(run, tested)]).reshape(3, len(given), -1)

    def cleanlab(probs: NDArray[np.float64]) -> str:
        """Its default ranking, and in brackets the one by margin."""
        scores = [
            average_precision_score(is_flipped, -get_label_quality_scores(given, probs, method=method))
            for method in ("self_confidence", "normalized_margin")
        ]
        return "{:.3f} ({:.3f})".format(*scores)

    def column(stage: str, name: str) -> NDArray[np.int64]:
        return np.ravel(query(run, f"select {name} from {of_stage(run, 'label_issues', stage)} order by id"))

    def duda(stage: str) -> str:
        return f"{average_precision_score(is_flipped, -column(stage, 'rank')):.3f}"

    flags = [find_label_issues(given, members.mean(0), n_jobs=1), column("label_issues", "flagged")]
    f1 = [f"{2 * (flagged & is_flipped).sum() / (flagged.sum() + is_flipped.sum()):.3f}" for flagged in flags]
    return [cleanlab(members[0]), duda("alone"), cleanlab(members.mean(0)), duda("label_issues"), *f1]
