"""Writes scores_reference.json, the values that the tests in src/maths/uncertainty compare with."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import special, stats

Case = dict[str, Any]
Floats = NDArray[np.float64]

EPSILON = 1e-8
BINS = 20


def as_f32(values: Floats) -> Floats:
    """Rounds to multiples of 1/1024, which f32 holds exactly."""
    return np.round(values * 1024) / 1024


def reduction_case(rng: np.random.Generator, passes: int, classes: int) -> Case:
    logits = as_f32(rng.normal(rng.normal(size=classes), 1.5, (passes, classes)))
    samples = special.softmax(logits, axis=1)
    mean = samples.mean(axis=0)
    entropy = stats.entropy(mean, base=2)
    counts, _ = np.histogram(samples[:, mean.argmax()], 10, range=(0, 1))
    expected_entropy = stats.entropy(samples, base=2, axis=1).mean()
    return {
        "logits": logits,
        "samples": samples,
        "mean": mean,
        "scores": {
            "entropy": entropy,
            "variance": samples.var(axis=0).mean(),
            "histogram_entropy": stats.entropy(counts, base=2),
            "mutual_information": entropy - expected_entropy,
            "sampled_max_probability": 1 - mean.max(),
            "variation_ratio": 1 - stats.mode(samples.argmax(axis=1)).count / passes,
        },
    }


def latents(rng: np.random.Generator, rows: int) -> Floats:
    """Dimensions that are normal, bimodal, skewed, heavy-tailed and narrow."""
    columns = [
        rng.normal(size=rows),
        rng.normal(rng.choice([-2, 2], rows), 0.4),
        rng.exponential(size=rows),
        rng.standard_t(2, rows),
        rng.normal(5, 0.05, rows),
    ]
    return as_f32(np.column_stack(columns))


def histogram_scores(train: Floats, queries: Floats, lookup: str) -> Floats:
    scores = np.zeros(len(queries))
    for seen, values in zip(train.T, queries.T, strict=True):
        counts, edges = np.histogram(seen, BINS)
        if lookup == "containing":
            bins = np.digitize(values, edges[1:-1])
        else:
            bins = np.abs(np.subtract.outer(values, edges[:-1])).argmin(axis=1)
        scores -= np.log(counts[bins] / len(seen) + EPSILON)
    return scores


def kernel_scores(train: Floats, queries: Floats, bandwidth: str) -> Floats:
    scores = np.zeros(len(queries))
    for seen, values in zip(train.T, queries.T, strict=True):
        scores -= np.log(stats.gaussian_kde(seen, bandwidth)(values) + EPSILON)
    return scores


def tail_case(seen: Floats) -> Case:
    """One dimension, swept from ten bandwidths below its data to ten above."""
    reach = 10 * np.sqrt(stats.gaussian_kde(seen).covariance.item())
    queries = as_f32(np.linspace(seen.min() - reach, seen.max() + reach, 100))
    scores = kernel_scores(seen[:, None], queries[:, None], "scott")
    return {"train": seen, "queries": queries, "scores": np.round(scores, 6)}


def main() -> None:
    rng = np.random.default_rng(2)
    train = latents(rng, 200)
    wide = rng.normal(train.mean(axis=0), 3 * train.std(axis=0), (20, 5))
    queries = np.vstack([latents(rng, 80), as_f32(wide)])
    reference = {
        "versions": {m.__name__: m.__version__ for m in (np, scipy)},
        "reductions": [
            reduction_case(rng, passes, classes) for passes, classes in [(1, 2), (4, 2), (30, 2), (12, 5)]
        ],
        "densities": {
            "width": train.shape[1],
            "bins": BINS,
            "train": train.ravel(),
            "queries": queries.ravel(),
            "containing": histogram_scores(train, queries, "containing"),
            "nearest_edge": histogram_scores(train, queries, "nearest_edge"),
            "scott": kernel_scores(train, queries, "scott"),
            "silverman": kernel_scores(train, queries, "silverman"),
        },
        "tails": [
            tail_case(train[:60, 1]),
            tail_case(train[:60, 4]),
            tail_case(np.append(train[:60, 0], 500)),
            tail_case(train[:2, 0]),
        ],
    }
    text = json.dumps(reference, default=lambda a: a.tolist(), allow_nan=False)
    Path(__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
