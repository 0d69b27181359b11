"""Writes study.parquet: predictions and latents with planted faults. Usage: study.py SETTINGS

Every text is tested in one of the folds. `weak` is how much less often the source `fax` is right, `flipped`
the share of wrong labels, and `copies` how many texts nearly repeat one of another fold. `text` and `name`
start every text and every class. The column `planted` says which labels are wrong. `latents` adds
latents.parquet.
"""

import json
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

settings = {"classes": 5, "texts": 1500, "folds": 3, "weak": 0.3, "flipped": 0.05, "copies": 12, "seed": 0}
settings |= {"text": "", "name": "c", "right": 0.9, "latents": False} | json.loads(sys.argv[1])
count, classes = settings["texts"], settings["classes"]
corpus, model = np.random.default_rng(0), np.random.default_rng(settings["seed"] + 1)

words = ["".join(corpus.choice(list("abcdeilmnoprstuáñ"), corpus.integers(3, 9))) for _ in range(3000)]
texts = [
    " ".join(words[at] for at in corpus.integers(3000, size=corpus.integers(8, 25))) for _ in range(count)
]
texts[1 : 2 * settings["copies"] : 2] = [text.upper() + " ya" for text in texts[: 2 * settings["copies"] : 2]]
truth = corpus.permutation(count) % classes
planted = corpus.random(count) < settings["flipped"]
labels = np.where(planted, (truth + corpus.integers(1, classes, count)) % classes, truth)
source = corpus.choice(["web", "app", "fax", "=phone"], count, p=[0.5, 0.3, 0.1, 0.1]).astype(object)
source[-6:] = "pigeon"

chance = np.select(
    [source == "fax", source == "pigeon"], [settings["right"] - settings["weak"], 0], settings["right"]
)
is_right = model.random(count) < chance
logits = 0.3 * model.standard_normal((count, classes), dtype=np.float32)
lead = np.log(classes) + 2
logits[np.arange(count), truth] += lead + np.where(is_right, model.exponential(1.5, count), -1.5)
logits[~is_right, (truth[~is_right] + 1) % classes] += lead + model.exponential(0.4, (~is_right).sum())
probs = np.exp(logits)
probs /= probs.sum(axis=1, keepdims=True)


def vectors(rows):
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])


names = np.array([f"{settings['name']}{index:04}" for index in range(classes)])
folds = np.arange(count) % settings["folds"]
known = {
    "id": np.arange(count),
    "label": names[labels],
    "text": [settings["text"] + text for text in texts],
    "source": source,
    "date": np.datetime64("2026-01-01") + corpus.integers(180, size=count),
    "planted": [f"{flag} {index}" for index, flag in enumerate(planted)],
}
pq.write_table(pa.table(known | {"fold": folds, "probs": vectors(probs)}), "study.parquet")
if settings["latents"]:
    latents = 3 * model.normal(size=(classes, 8))[truth] + model.normal(size=(count, 8))
    parts = [
        pa.table({"id": known["id"], "fold": np.full(count, fold), "latent": vectors(latents)})
        for fold in range(settings["folds"])
    ]
    pq.write_table(pa.concat_tables(parts), "latents.parquet")
