"""Writes tables whose latents only repeat the logits of 40 classes. Usage: logits.py SEED FOLDS

The logits are normal about the label's, so the largest probability at the right temperature is the best
score that there can be. They are written too small, which makes the entropy a weak one.
"""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

CLASSES = 40
seed, folds = map(int, sys.argv[1:])
rng = np.random.default_rng(seed)
roles = np.tile(["train"] * 1200 + ["validation"] * 100 + ["test"] * (1000 // folds), folds)
labels = rng.integers(CLASSES, size=len(roles))
logits = rng.normal(3.2 * np.eye(CLASSES)[labels])
probs = np.exp(logits / 2)
columns = {
    "id": np.arange(len(roles)),
    "fold": np.arange(len(roles)) * folds // len(roles),
    "role": roles,
    "label": labels,
    "probs": list(probs / probs.sum(axis=1, keepdims=True)),
    "latent": list(logits.astype(np.float32)),
}
pq.write_table(pa.table(columns), "logits.parquet")
