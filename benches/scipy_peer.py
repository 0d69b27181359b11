"""The peer for `fde_kde`: exact scores by SciPy, over one share of the latents' dimensions."""

import json
import sys
import time

import duckdb
import numpy as np
from scipy.stats import gaussian_kde

job = json.loads(sys.argv[1])
latents = duckdb.read_parquet(job["latents"]).order("id")
train, test = (
    np.array([row[0] for row in latents.filter(f"role = '{role}'").select("latent").fetchall()]).T
    for role in ("train", "test")
)
share = slice(job["share"], None, job["shares"])
started = time.perf_counter()
scores = np.zeros(test.shape[1])
for fitted, scored in zip(train[share], test[share], strict=True):
    scores -= np.log(gaussian_kde(fitted)(scored) + 1e-8)
print(json.dumps({"seconds": time.perf_counter() - started, "scores": scores.tolist()}))
