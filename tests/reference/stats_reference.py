"""Writes stats_reference.json, the values that the tests in src/maths/stats compare with."""

import json
from functools import partial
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
from sklearn.isotonic import IsotonicRegression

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


def generalised_risk_area(scores: Floats, wrong: Flags) -> float:
    """The curve of Traub et al. (2024), with a point at each distinct score."""
    kept = [scores <= threshold for threshold in [-np.inf, *np.unique(scores)]]
    return float(np.trapezoid([np.mean(wrong & rows) for rows in kept], [rows.mean() for rows in kept]))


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
            "augrc": generalised_risk_area(scores, wrong),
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
    # SciPy's manual advises this rounding, without which subtraction breaks ties.
    differences = np.round(a - b, decimals)[a != b]
    signed = np.sign(differences) * stats.rankdata(np.abs(differences))
    result = stats.wilcoxon(differences, method=method)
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


def gain_case(rng: np.random.Generator) -> Case:
    wrong = np.arange(240) < 60
    shared = rng.normal(size=240)
    a, b = (np.round(shift * wrong + shared + rng.normal(size=240), 2) for shift in (2.0, 1.5))

    def difference(errors: Floats, others: Floats) -> float:
        rows = np.concatenate([errors, others]).astype(int)
        return float(
            metrics.roc_auc_score(wrong[rows], a[rows]) - metrics.roc_auc_score(wrong[rows], b[rows])
        )

    rows = np.arange(240.0)
    kinds = rows[wrong], rows[~wrong]
    spread = stats.bootstrap(kinds, difference, vectorized=False, method="percentile", rng=rng)
    return {
        "fold": {"groups": np.arange(240), "a": a, "a_wrong": wrong, "b": b, "b_wrong": wrong},
        "difference": difference(*kinds),
        "variance": spread.standard_error**2,
    }


def isotonic_case(rng: np.random.Generator) -> Case:
    scores = np.round(rng.random(80), 2)
    correct = rng.random(80) > 0.7 * scores
    queries = np.linspace(-0.1, 1.1, 150)
    fitted = IsotonicRegression(increasing=False, out_of_bounds="clip").fit(scores, correct)
    return {"scores": scores, "correct": correct, "queries": queries, "chances": fitted.predict(queries)}


def paired_case(rng: np.random.Generator) -> Case:
    """Twelve groups, so that SciPy can try every way to swap the two classifiers within them."""
    groups = np.repeat(np.arange(12), rng.integers(1, 6, size=12))
    labels = rng.integers(3, size=len(groups))
    both = np.array([np.where(rng.random(len(groups)) < p, labels, (labels + 1) % 3) for p in (0.8, 0.6)])
    case: Case = {"rows": list(zip(groups, labels, both.T, strict=True))}
    scorers = {"accuracy": metrics.accuracy_score, "f1": partial(metrics.f1_score, average="macro")}
    for name, scorer in scorers.items():

        def difference(first: Floats, second: Floats, scorer: Any = scorer) -> float:
            a, b = (both[side.astype(int)[groups], np.arange(len(groups))] for side in (first, second))
            return float(scorer(labels, b) - scorer(labels, a))

        sides = np.zeros(12), np.ones(12)
        test = stats.permutation_test(sides, difference, permutation_type="samples", n_resamples=np.inf)
        case[name] = [test.statistic, test.pvalue]
    return case


def paired_means_case(rng: np.random.Generator, groups: NDArray[np.int64], are_hits: bool) -> Case:
    """McNemar's test is for hits in groups of one. All else takes Student's, on the groups' sums."""
    both = rng.random((len(groups), 2)) + np.array([0, 0.15])
    both = np.round(both.clip(max=1), 0 if are_hits else 2)
    sums = np.bincount(groups, both[:, 1] - both[:, 0])
    student = stats.ttest_1samp(sums, 0)
    p_value = student.pvalue
    if are_hits and len(sums) == len(groups):
        p_value = stats.binomtest(int((sums > 0).sum()), int((sums != 0).sum())).pvalue
    interval = np.array(student.confidence_interval()) * len(sums) / len(groups)
    return {"rows": list(zip(groups, both, strict=True)), "interval": interval, "p_value": p_value}


def free_case(rng: np.random.Generator) -> Case:
    """Six classes, with logits a third as large as they should be."""
    labels = rng.integers(6, size=120)
    logits = 2 * rng.normal(2 * np.eye(6)[labels])
    raw = special.softmax(logits / 3, axis=1)

    def loss(temperature: float) -> float:
        return float(metrics.log_loss(labels, special.softmax(np.log(raw) / temperature, axis=1)))

    best = optimize.minimize_scalar(loss, bounds=(0.05, 10), method="bounded", options={"xatol": 1e-9}).x
    scores = {}
    for prefix, probs in (("", raw), ("scaled_", special.softmax(np.log(raw) / best, axis=1))):
        second, top = np.sort(probs)[:, -2:].T
        scores[f"{prefix}margin"] = 1 - (top - second)
        scores[f"{prefix}max_probability"] = 1 - top
        scores[f"{prefix}entropy"] = stats.entropy(probs, base=2, axis=1)
    wrong = raw.argmax(axis=1) != labels
    aurocs = {name: metrics.roc_auc_score(wrong, values) for name, values in scores.items()}
    return {
        "probs": raw,
        "labels": labels,
        "first": {name: values[0] for name, values in scores.items()},
        "best": max(aurocs, key=lambda name: aurocs[name]),
        "auroc": max(aurocs.values()),
    }


def mcnemar_case(fixed: int, broken: int) -> list[float]:
    return [fixed, broken, stats.binomtest(fixed, fixed + broken).pvalue]


def fisher_case(first: tuple[int, int], second: tuple[int, int]) -> list[Any]:
    table = [[hits, rows - hits] for hits, rows in (first, second)]
    return [first, second, stats.fisher_exact(table, alternative="greater").pvalue]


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
        "gain": gain_case(rng),
        "isotonic": isotonic_case(rng),
        "paired": paired_case(rng),
        "free": free_case(rng),
        "mcnemar": [mcnemar_case(*counts) for counts in [(0, 5), (7, 7), (30, 12), (3, 4), (9000, 9400)]],
        "fisher": [
            fisher_case((42, 300), (1, 140)),
            fisher_case((0, 50), (3, 100)),
            fisher_case((20, 20), (0, 7)),
            fisher_case((1100, 100_000), (14, 1400)),
        ],
        "paired_means": [
            paired_means_case(rng, groups, are_hits)
            for groups in (np.arange(60), np.repeat(np.arange(30), rng.integers(1, 5, size=30)))
            for are_hits in (True, False)
        ],
    }
    text = json.dumps(reference, default=lambda a: a.tolist(), allow_nan=False)
    Path(__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
