"""Has pandas write predictions, samples and latents with a known answer. Usage: tables.py SETTINGS

`softmax`, `mcd` and `latent` say how much less sure each source is on an error, in standard deviations.
"""

import json
import sys

import numpy as np
import pandas as pd

settings = {"folds": 2, "texts": 150, "softmax": 1, "mcd": 1, "latent": 1, "classes": ["no", "sí"]}
settings |= json.loads(sys.argv[1])
rng = np.random.default_rng(0)
roles = ["train", "train", "validation", "calibration", "test", "test"]
size = settings["folds"] * settings["texts"] * 3
labels, wrong = rng.integers(2, size=size), rng.random(size) < 0.25
rows = pd.DataFrame({"id": [f"t{n}" for n in range(size)], "role": np.resize(roles, size)})
rows["fold"] = 1 + np.arange(size) * settings["folds"] // size
rows["label"] = np.array(settings["classes"])[labels]
rows["text"] = [settings.get("text", "Frase") + f" {n}" for n in range(size)]


def probs(source):
    doubt = 0.5 / (1 + np.exp(1 - rng.normal(settings[source] * wrong)))
    second = np.round(np.where(labels != wrong, 1 - doubt, doubt) * 2**20) / 2**20
    return list(np.column_stack([1 - second, second]))


radius = np.exp(0.3 * rng.normal(settings["latent"] * wrong))
latents = np.round((rng.normal(size=(size, 20)) * radius[:, None] + 1) * 64) / 64
scored, passes = rows.role == "test", probs("mcd")
tables = {
    "predictions": rows.assign(probs=probs("softmax"))[rows.role != "train"],
    "samples": pd.concat(rows[["id", "fold"]].assign(probs=passes, **{"pass": n})[scored] for n in (1, 2, 3)),
    "latents": rows.assign(latent=list(latents.astype(np.float32))),
}
np.set_printoptions(floatmode="unique")
for name, table in tables.items():
    column, form = "latent" if name == "latents" else "probs", settings.get("form")
    if name == settings.get("break"):
        table = table.reset_index(drop=True)
        exec(settings["with"])
    if form is None:
        table.to_parquet(f"{name}.parquet")
    elif form == "numpy":
        table.to_csv(f"{name}.csv")
    elif form == "lists":
        table[column] = [vector.tolist() for vector in table[column]]
        table.sample(frac=1, random_state=0).to_csv(f"{name}.csv", index=False)
    elif form == "excel":
        wide = pd.DataFrame(np.stack(table.pop(column)).astype(float), table.index).add_prefix(f"{column}_")
        table = pd.concat([table, wide[sorted(wide)]], axis=1)
        table.to_csv(f"{name}.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
