"""Writes stats_reference.json, the values that the tests in src/maths/stats compare with."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import scipy
import sklearn
from numpy.typing import NDArray
from scipy import optimize, special, stats
from scipy.spatial.distance import jensenshannon
from sklearn import metrics
from sklearn.calibration import calibration_curve

Case = dict[str, Any]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# Enough that the mean over draws stands for its expectation, whatever the generator.
DRAWS = 10_000


def histogram_case(values: Floats, low: float, high: float, bins: int) -> Case:
    counts, _ = np.histogram(values, bins, range=(low, high))
    return {"values": values, "low": low, "high": high, "counts": counts}


def mean_jensen_shannon(
    rng: np.random.Generator, scores: Floats, wrong: Flags, shuffle: bool
) -> tuple[float, float]:
    """The mean distance and the mean divergence over balanced draws."""
    edges = np.histogram_bin_edges(scores, 20)
    size = min(wrong.sum(), (~wrong).sum())
    distances = np.empty(DRAWS)
    for draw in range(DRAWS):
        flags = rng.permutation(wrong) if shuffle else wrong
        sides = [rng.choice(scores[side], size, replace=False) for side in (flags, ~flags)]
        distances[draw] = jensenshannon(*(np.histogram(s, edges)[0] for s in sides))
    return float(distances.mean()), float(np.square(distances).mean())


def risk_coverage_area(scores: Floats, wrong: Flags) -> float:
    """Each row's loss is the error rate among the rows that tie with it."""
    losses = [wrong[scores == score].mean() for score in np.sort(scores)]
    return float(np.mean(np.cumsum(losses) / np.arange(1, len(scores) + 1)))


def score_case(rng: np.random.Generator, errors: int, shift: float, decimals: int) -> Case:
    wrong = rng.permutation(np.arange(120) < errors)
    scores = np.round(rng.normal(shift * wrong), decimals)
    scaled = (scores - scores.min()) / np.ptp(scores)
    distance, divergence = mean_jensen_shannon(rng, scores, wrong, shuffle=False)
    return {
        "scores": scores,
        "wrong": wrong,
        "figures": {
            "js_distance": distance,
            "js_divergence": divergence,
            "js_floor": mean_jensen_shannon(rng, scores, wrong, shuffle=True)[0],
            "auroc": metrics.roc_auc_score(wrong, scores),
            "emd": stats.wasserstein_distance(scaled[wrong], scaled[~wrong]),
            "aupr": metrics.average_precision_score(wrong, scores),
            "aurc": risk_coverage_area(scores, wrong),
        },
    }


def classifier_case(rng: np.random.Generator, offsets: list[float], used: int) -> Case:
    """Labels come from the first `used` classes; a low offset mutes a class."""
    classes = len(offsets)
    labels = rng.integers(used, size=50)
    logits = rng.normal(1.2 * np.eye(classes)[labels] + offsets)
    probs = special.softmax(logits, axis=1)
    probs[0] = np.eye(classes)[(labels[0] + 1) % 2]  # sure and wrong, so NLL must clip
    predicted, confidence = probs.argmax(axis=1), probs.max(axis=1)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        labels,
        predicted,
        average="binary" if classes == 2 else "macro",
        zero_division=0,
    )
    gaps, _ = np.histogram(confidence, 15, range=(0, 1), weights=(predicted == labels) - confidence)
    every = list(range(classes))
    return {
        "probs": probs,
        "labels": labels,
        "confusion": metrics.confusion_matrix(labels, predicted, labels=every),
        "figures": {
            "accuracy": metrics.accuracy_score(labels, predicted),
            "precision": precision,
            "recall": recall,
            "f1": f1,
            "ece": np.abs(gaps).sum() / len(labels),
            "nll": metrics.log_loss(labels, probs, labels=every),
            "brier": metrics.brier_score_loss(labels, probs, labels=every),
        },
    }


def wilcoxon_case(rng: np.random.Generator, pairs: int, decimals: int, method: Any, zeros: int = 0) -> Case:
    a = np.round(rng.normal(0.6, 0.2, pairs), decimals)
    b = np.round(rng.normal(0.5, 0.2, pairs), decimals)
    b[:zeros] = a[:zeros]
    differences = (a - b)[a != b]
    signed = np.sign(differences) * stats.rankdata(np.abs(differences))
    result = stats.wilcoxon(a, b, method=method)
    return {
        "a": a,
        "b": b,
        "n": len(differences),
        "w": result.statistic,
        "p_value": result.pvalue,
        "smallest_p": stats.wilcoxon(np.abs(differences), method=method).pvalue,
        "difference": np.mean(a - b),
        "effect": signed.sum() / np.abs(signed).sum(),
    }


def paired_fold(rng: np.random.Generator) -> Case:
    """A group's rows are alike, so resampling rows would give too narrow an interval."""
    groups = rng.permutation(np.repeat(np.arange(30), rng.integers(1, 8, size=30)))
    fold: Case = {"groups": 7 * groups + 100}
    for name, shift in (("a", 1.5), ("b", 0.5)):
        wrong = rng.permutation(np.arange(30) < 11)[groups]
        noise = rng.normal(size=30)[groups] + rng.normal(0, 0.3, len(groups))
        fold[name], fold[f"{name}_wrong"] = np.round(shift * wrong + noise, 1), wrong
    return fold


def resampled_difference(rng: np.random.Generator, fold: Case) -> float:
    groups = np.unique(fold["groups"])
    drawn = rng.choice(groups, len(groups))
    rows = np.concatenate([np.flatnonzero(fold["groups"] == group) for group in drawn])
    aurocs = []
    for name in "ab":
        scores, wrong = fold[name][rows], fold[f"{name}_wrong"][rows]
        gaps = np.subtract.outer(scores[wrong], scores[~wrong])
        aurocs.append(np.heaviside(gaps, 0.5).mean())
    return float(aurocs[0] - aurocs[1])


def bootstrap_case(rng: np.random.Generator) -> Case:
    folds = [paired_fold(rng) for _ in range(3)]
    means = [np.mean([resampled_difference(rng, fold) for fold in folds]) for _ in range(DRAWS)]
    return {"folds": folds, "interval": np.percentile(means, [2.5, 97.5])}


def calibration_case(rng: np.random.Generator) -> Case:
    """Three classes, with logits twice as large as they should be."""
    rows = 150
    logits = rng.normal(size=(rows, 3))
    labels = np.array([rng.choice(3, p=p) for p in special.softmax(logits, axis=1)])
    probs = special.softmax(2 * logits, axis=1)

    def loss(temperature: float) -> float:
        return float(metrics.log_loss(labels, special.softmax(2 * logits / temperature, axis=1)))

    best = optimize.minimize_scalar(loss, bounds=(0.1, 10), method="bounded", options={"xatol": 1e-9}).x
    misfits = 1 - probs[np.arange(rows), labels]
    accuracy, confidence = calibration_curve(probs.argmax(axis=1) == labels, probs.max(axis=1), n_bins=15)
    return {
        "probs": probs,
        "labels": labels,
        "temperature": best,
        "first_scaled": special.softmax(2 * logits[0] / best),
        "quantile": np.quantile(misfits, 0.9 * (rows + 1) / rows, method="inverted_cdf"),
        "confidence": confidence,
        "accuracy": accuracy,
    }


def detection_case(rng: np.random.Generator, outsiders: int, decimals: int) -> Case:
    outside = np.arange(150) < outsiders
    scores = np.round(rng.normal(1.5 * outside), decimals)
    fpr, tpr, _ = metrics.roc_curve(outside, scores, drop_intermediate=False)
    auroc = metrics.roc_auc_score(outside, scores)
    return {"scores": scores, "outside": outside, "auroc": auroc, "fpr95": fpr[np.argmax(tpr >= 0.95)]}


def main() -> None:
    rng = np.random.default_rng(1)
    exhaustive = stats.PermutationMethod(n_resamples=np.inf, batch=4096)
    tied = np.round(rng.normal(size=40), 1)
    reference = {
        "versions": {m.__name__: m.__version__ for m in (np, scipy, sklearn)},
        "summary": {
            "values": tied,
            "ranks": stats.rankdata(tied),
            "mean": tied.mean(),
            "sd": tied.std(ddof=1),
        },
        "histograms": [
            # Values on the edges, where rounding decides the bin.
            histogram_case(np.arange(-2, 23) / 20, 0.0, 1.0, 20),
            histogram_case(np.linspace(-0.7, 2.3, 31), -0.7, 2.3, 30),
            histogram_case(tied, -1.0, 1.5, 7),
            histogram_case(np.array([2.0, 2.0, 2.4, 3.0]), 2.0, 2.0, 4),
        ],
        "scores": [
            score_case(rng, errors=60, shift=1.0, decimals=4),
            score_case(rng, errors=25, shift=1.0, decimals=0),
            score_case(rng, errors=90, shift=-1.0, decimals=1),
            score_case(rng, errors=35, shift=0.0, decimals=4),
        ],
        "classifiers": [
            classifier_case(rng, [0, 0], used=2),
            classifier_case(rng, [0, 0, 0], used=3),
            # Class 2 is never predicted, 3 is never true, and 4 is neither.
            classifier_case(rng, [0, 0, -9, 0, -9], used=3),
        ],
        "wilcoxon": [
            wilcoxon_case(rng, 6, 1, exhaustive),
            wilcoxon_case(rng, 10, 1, exhaustive, zeros=2),
            wilcoxon_case(rng, 15, 1, exhaustive),
            wilcoxon_case(rng, 50, 8, "exact"),
            wilcoxon_case(rng, 53, 8, "exact", zeros=3),
            wilcoxon_case(rng, 51, 8, "asymptotic"),
            wilcoxon_case(rng, 90, 1, "asymptotic"),
        ],
        "bootstrap": bootstrap_case(rng),
        "calibration": calibration_case(rng),
        "detection": [detection_case(rng, 60, 4), detection_case(rng, 47, 0)],
    }
    text = json.dumps(reference, default=lambda a: a.tolist(), allow_nan=False)
    Path(__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
