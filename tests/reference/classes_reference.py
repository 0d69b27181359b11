"""Writes classes_reference.json, the values for the scores that are fitted to labelled latents."""

import json
from pathlib import Path

import numpy as np
import scipy
import sklearn
from numpy.typing import NDArray
from scipy import special, stats
from scipy.spatial.distance import cdist
from scores_reference import BINS, EPSILON, Case, Floats, as_f32
from sklearn.covariance import EmpiricalCovariance, LedoitWolf, ShrunkCovariance
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

Labels = NDArray[np.int64]
CLASSES, WIDTH = 3, 6


def mahalanobis_scores(train: Floats, labels: Labels, queries: Floats) -> Case:
    means = np.array([train[labels == c].mean(axis=0) for c in range(CLASSES)])
    centred = train - means[labels]

    def nearest(estimator: EmpiricalCovariance) -> Floats:
        fitted = estimator.fit(centred)
        return np.asarray(np.min([fitted.mahalanobis(queries - mean) for mean in means], axis=0))

    shrunk = LedoitWolf(assume_centered=True)
    distances = nearest(shrunk)
    inverse = np.linalg.inv(shrunk.covariance_ + np.cov(means[labels].T, bias=True))
    overall = cdist(queries, [train.mean(axis=0)], "mahalanobis", VI=inverse)[:, 0] ** 2
    unshrunk = nearest(EmpiricalCovariance(assume_centered=True))
    return {
        "mahalanobis_ledoit_wolf": distances,
        "mahalanobis_shrunk": nearest(ShrunkCovariance(assume_centered=True, shrinkage=0.1)),
        "relative_unshrunk": unshrunk - EmpiricalCovariance().fit(train).mahalanobis(queries),
        "relative_ledoit_wolf": distances - overall,
    }


def mixture_scores(train: Floats, labels: Labels, queries: Floats, components: int) -> Floats:
    pca = PCA(components, svd_solver="full").fit(train)
    terms = []
    for c in range(CLASSES):
        own = pca.transform(train[labels == c])
        gaussian = stats.multivariate_normal(own.mean(axis=0), np.cov(own.T, bias=True))
        terms.append(np.log(len(own) / len(train)) + gaussian.logpdf(pca.transform(queries)))
    return np.asarray(-special.logsumexp(terms, axis=0))


def margin_scores(train: Floats, labels: Labels, queries: Floats) -> Floats:
    logs = np.zeros((CLASSES, len(queries)))
    for seen, values in zip(train.T, queries.T, strict=True):
        edges = np.histogram_bin_edges(seen, BINS)
        for c in range(CLASSES):
            counts, _ = np.histogram(seen[labels == c], edges)
            logs[c] += np.log(counts[np.digitize(values, edges[1:-1])] / counts.sum() + EPSILON)
    logs.sort(axis=0)
    return np.asarray(logs[-2] - logs[-1])


def latents_case(rng: np.random.Generator) -> Case:
    """More rows than a block holds, in classes of unequal size and shape."""
    labels = rng.choice(CLASSES, 640, p=[0.5, 0.3, 0.2])
    centres, shapes = rng.normal(1, 2, (CLASSES, WIDTH)), rng.normal(size=(CLASSES, WIDTH, WIDTH))
    rows = as_f32(centres[labels] + np.einsum("ri,rij->rj", rng.normal(size=(640, WIDTH)), shapes[labels]))
    train, labels, queries = rows[:600], labels[:600], np.vstack([rows[600:], 3 * rows[:5]])
    distances, _ = NearestNeighbors(n_neighbors=7, metric="cosine").fit(train).kneighbors(queries)
    scores = mahalanobis_scores(train, labels, queries) | {
        "gmm_3": mixture_scores(train, labels, queries, 3),
        "gmm_all": mixture_scores(train, labels, queries, WIDTH),
        "knn_1": distances[:, 0],
        "knn_7": distances[:, 6],
        "fde_margin": margin_scores(train, labels, queries),
    }
    return {"train": train.ravel(), "labels": labels, "queries": queries.ravel(), "scores": scores}


def hybrid_case(rng: np.random.Generator) -> Case:
    wrong = rng.random(120) < 0.3
    seen = [rng.normal(wrong), np.round(rng.normal(0.8 * wrong), 1)]
    queries = rng.normal(0, 2, (30, 2))
    ranks = [(stats.rankdata(scores) - 0.5) / len(scores) for scores in seen]
    aurocs = {w: roc_auc_score(wrong, (1 - w) * ranks[0] + w * ranks[1]) for w in np.arange(21) / 20}
    weight = max(aurocs, key=lambda w: round(aurocs[w], 12))
    placed = [np.interp(queries[:, i], np.unique(seen[i]), np.unique(ranks[i])) for i in range(2)]
    fitted = {
        "weight": weight,
        "auroc": aurocs[weight],
        "scores": (1 - weight) * placed[0] + weight * placed[1],
    }
    return {"confidence": seen[0], "density": seen[1], "wrong": wrong, "queries": queries} | fitted


def main() -> None:
    rng = np.random.default_rng(3)
    reference = {
        "versions": {m.__name__: m.__version__ for m in (np, scipy, sklearn)},
        "latents": latents_case(rng),
        "hybrid": hybrid_case(rng),
    }
    text = json.dumps(reference, default=lambda a: a.tolist(), allow_nan=False)
    Path(__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
