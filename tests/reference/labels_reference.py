"""Writes labels_reference.json: cleanlab's flags by confident learning."""

import json
from pathlib import Path

import cleanlab
import numpy as np
from cleanlab.filter import find_label_issues
from scipy.special import softmax


def case(rng: np.random.Generator, shares: list[float]) -> list[object]:
    classes = rng.choice(len(shares), size=150, p=shares)
    logits = 1.5 * rng.normal(size=(150, len(shares))) + 2.5 * np.eye(len(shares))[classes] + np.log(shares)
    probs = softmax(logits, axis=1).round(4)
    labels = np.where(rng.random(150) < 0.15, rng.integers(len(shares), size=150), classes)
    return [probs, labels, find_label_issues(labels, probs, filter_by="confident_learning", n_jobs=1)]


def main() -> None:
    rng = np.random.default_rng(5)
    cases = [case(rng, shares) for shares in ([0.5, 0.5], [0.9, 0.1], [0.4, 0.3, 0.15, 0.1, 0.05])]
    reference = {"versions": {"cleanlab": cleanlab.__version__}, "flags": cases}
    text = json.dumps(reference, default=lambda a: a.tolist(), allow_nan=False)
    Path(__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
