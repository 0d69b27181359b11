"""Writes several_labels_reference.json: scikit-learn's metrics and probes for several labels a text."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

Case = dict[str, Any]

RNG = np.random.default_rng(0)
ROWS = 40


def label_sets(marks: NDArray[np.bool_]) -> list[list[int]]:
    return [np.flatnonzero(row).tolist() for row in marks]


def classifier(shares: list[float], is_last_given: bool) -> Case:
    """`shares` says how common each label is. Some texts have no label, and some are given none."""
    marks = RNG.random((ROWS, len(shares))) < shares
    probs = (1 / (1 + np.exp(1.2 - 2.4 * marks - 1.3 * RNG.normal(size=marks.shape)))).round(3)
    probs[0, 0] = 0.5
    if not is_last_given:
        probs[:, -1] *= 0.25
    answers = probs >= 0.5
    assert marks.any(0).all() and not (marks | answers).any(1).all()
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        marks, answers, average="macro", zero_division=0
    )
    columns = list(zip(marks.T, probs.T, strict=True))
    figures = {
        "accuracy": metrics.accuracy_score(marks, answers),
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "micro_f1": metrics.f1_score(marks, answers, average="micro"),
        "macro_f1": f1,
        "mean_loss": 1 - metrics.jaccard_score(marks, answers, average="samples", zero_division=1),
        "nll": sum(metrics.log_loss(*column) for column in columns),
        "brier": np.mean([metrics.brier_score_loss(*column) for column in columns]),
    }
    return {"probs": probs.tolist(), "labels": label_sets(marks), "figures": figures}


def probe(present: list[int], c: float) -> Case:
    """The embeddings lie far from the origin, as many models' do. Some of the 4 labels have no row."""
    marks = np.zeros((ROWS, 4), dtype=bool)
    marks[:, present] = RNG.random((ROWS, len(present))) < 0.35
    rows = (2 + 0.3 * marks @ RNG.normal(size=(4, 6)) + 0.3 * RNG.normal(size=(ROWS, 6))).round(3)
    regression = LogisticRegression(C=c, tol=1e-12, max_iter=100_000, solver="newton-cholesky")
    probs = np.zeros((ROWS, 4))
    probs[:, present] = OneVsRestClassifier(regression).fit(rows, marks[:, present]).predict_proba(rows)
    return {
        "c": c,
        "rows": rows.ravel().tolist(),
        "labels": label_sets(marks),
        "probs": probs.round(7).tolist(),
    }


def main() -> None:
    reference = {
        "scikit-learn": sklearn.__version__,
        "classifiers": [
            classifier([0.4, 0.2, 0.2, 0.1], is_last_given=True),
            classifier([0.4, 0.3, 0.2], is_last_given=False),
            classifier([0.5, 0.2], is_last_given=True),
        ],
        "probes": [probe([0, 1, 2, 3], 100), probe([0, 1, 3], 0.5), probe([1, 2], 10)],
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
