"""How `knn`'s time grows with the latents, and how its index compares with an exact search in NumPy."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from common_stages import Json
from harness import Bench, query
from numpy.typing import NDArray
from printing import print_header, print_row
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

WIDTH = 384
# The directions in which the classes differ.
TELLING = 24
K = 10
# The classes, and how far apart their means lie, for about one error in six.
CASES = {2: 0.3, 77: 0.7}

Floats = NDArray[np.float32]


def synthetic(rows: int, classes: int) -> tuple[Floats, NDArray[np.int64], Floats]:
    """Overlapping Gaussian classes, noise in all other directions, and the true probabilities."""
    rng = np.random.default_rng(0)
    means = rng.normal(0, CASES[classes], (classes, TELLING)).astype(np.float32)
    labels = rng.integers(classes, size=rows)
    latents = rng.standard_normal((rows, WIDTH), dtype=np.float32)
    latents[:, TELLING:] /= np.sqrt(np.arange(1, WIDTH - TELLING + 1, dtype=np.float32))
    latents[:, :TELLING] += means[labels]
    return latents, labels, softmax(latents[:, :TELLING] @ means.T - (means**2).sum(1) / 2, axis=1)


def lists(rows: Floats) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])


def exact(training: Floats, tested: Floats) -> Floats:
    training, tested = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (training, tested))
    blocks = np.array_split(tested, len(tested) // 250)
    return np.concatenate([1 - np.partition(block @ training.T, -K, axis=1)[:, -K] for block in blocks])


def neighbours(bench: Bench) -> None:
    columns = ["classes", "latents", "time", "AUROC", "AUROC of the exact search", "distances that are exact"]
    print_header(
        "knn: nine tenths of the latents train, and the rest are scored; the best of three", *columns
    )
    for classes in CASES:
        first = None
        for rows in (20_000, 200_000):
            latents, labels, probs = synthetic(rows, classes)
            tested = rows // 10
            path = str(bench.folder / "latents.parquet")
            roles = ["test"] * tested + ["train"] * (rows - tested)
            table = {"id": np.arange(rows), "label": labels, "role": roles}
            pq.write_table(pa.table(table | {"probs": lists(probs), "latent": lists(latents)}), path)
            stages: Json = {
                "corpus": {"kind": "tables", "predictions": path, "latents": path},
                "unpack": {"reads": ["corpus"]},
                "knn": {"kind": "score", "method": "knn", "reads": ["unpack"], "k": [K]},
            }
            runs = [bench.duda(stages, "--force", "knn") for _ in range(3)]
            seconds = min(query(run, "select seconds from tasks where stage = 'knn'")[0][0] for run in runs)
            in_order = "select score from scores join examples using (id) order by source_id::bigint"
            found = np.array([score for (score,) in query(runs[-1], in_order)])
            expected = exact(latents[tested:], latents[:tested])
            wrong = probs[:tested].argmax(1) != labels[:tested]
            first = first or seconds
            print_row(
                classes,
                f"{rows:,}",
                f"{seconds:.2f} s, {seconds / first:.1f}×",
                f"{roc_auc_score(wrong, found):.4f}",
                f"{roc_auc_score(wrong, expected):.4f}",
                f"{np.isclose(found, expected, atol=1e-5).mean():.0%}",
            )
