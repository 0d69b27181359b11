"""Prints how far a run's probabilities lie from scikit-learn's on its latents. Usage: probe.py RUN"""

import json
import sys
from pathlib import Path

import duckdb
import numpy as np
from sklearn.linear_model import LogisticRegression

run = Path(sys.argv[1])
for name in ("latents", "examples", "predictions"):
    duckdb.sql(f"create view {name} as from '{run}/tables/{name}/*.parquet'")
training = duckdb.sql("select latent, label_index from latents join examples using (id) where role = 'train'")
latents, labels = zip(*training.fetchall(), strict=True)
c = json.loads((run / "bundle/method.json").read_text())["c"]
fitted = LogisticRegression(C=c, tol=1e-10, max_iter=10_000, solver="newton-cholesky").fit(latents, labels)
tested = duckdb.sql("select latent, probs from latents join predictions using (id)")
latents, probs = zip(*tested.fetchall(), strict=True)
print(np.abs(fitted.predict_proba(latents) - probs).max())
