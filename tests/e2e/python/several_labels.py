"""Usage: several_labels.py write | figures RUN | tables | swap | correct SHEET

`write` saves one corpus of several labels a text in each form that users have. A word gives each label.
`figures` prints scikit-learn's metrics of a run's predictions. `tables` saves a model's own predictions,
in which every thirtieth label is spoilt, and `swap` exchanges two of their columns.
`correct` fills in a review sheet's first two rows.
"""

import json
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

NAMES = np.array(["card", "fees", "loan", "rare"])
CUES = np.array(["el", "que", "no", "para"])
rng = np.random.default_rng(0)


def corpus(first, count):
    flags = rng.random((count, 4)) < [0.45, 0.3, 0.2, 0.03]
    texts = [
        f"cuenta {10_000 + n * 7919 % 89_989} " + " ".join(CUES[row].repeat(2))
        for n, row in enumerate(flags, first)
    ]
    # A few labels are wrong.
    flags[:, :3] ^= rng.random((count, 3)) < 0.02
    return [text.strip() for text in texts], flags


def write():
    for name, (texts, flags) in [("test", corpus(5000, 300)), ("train", corpus(0, 1200))]:
        lists = [NAMES[row].tolist() for row in flags]
        pd.DataFrame({"text": texts, "tags": lists}).to_json(f"{name}.jsonl", orient="records", lines=True)
    frame = pd.DataFrame({"text": texts, "tags": lists})
    frame.to_csv("printed.csv", index=False)
    frame.to_parquet("lists.parquet")
    frame.assign(tags=frame.tags.str.join("; ")).to_csv("joined.csv", index=False)
    frame.assign(tags=flags.astype(float).tolist()).to_parquet("hot.parquet")
    wide = pd.concat([frame[["text"]], pd.DataFrame(flags.astype(int), columns=NAMES)], axis=1)
    wide.to_csv("wide.csv", index=False)
    wide.to_excel("bare.xlsx", index=False, header=False)
    pd.concat([frame[["text"]], pd.DataFrame(lists).add_prefix("tag")], axis=1).to_excel(
        "slots.xlsx", index=False
    )
    numbers = [np.flatnonzero(row).tolist() for row in flags]
    frame.assign(tags=[",".join(map(str, row)) for row in numbers]).to_csv(
        "bare.tsv", sep="\t", index=False, header=False
    )
    features = {"tags": {"feature": {"names": NAMES.tolist(), "_type": "ClassLabel"}, "_type": "List"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table({"text": texts, "tags": numbers}, metadata=metadata), "hub.parquet")


def figures(run):
    from sklearn import metrics

    rows = pd.read_parquet(f"{run}/tables/predictions").query("role == 'test'")
    truth = np.array([np.isin(range(4), labels) for labels in rows.true_indices])
    answers = np.array([np.isin(NAMES, cell.split("|")) for cell in rows.predicted])
    probs = np.vstack(rows.probs)
    found = {
        "accuracy": metrics.accuracy_score(truth, answers),
        "brier": metrics.brier_score_loss(truth.ravel(), probs.ravel()),
        "macro_f1": metrics.f1_score(truth, answers, average="macro", zero_division=0),
        "mean_loss": 1 - metrics.jaccard_score(truth, answers, average="samples", zero_division=1),
        "micro_f1": metrics.f1_score(truth, answers, average="micro"),
        "auroc": metrics.roc_auc_score(truth[:, 0], probs[:, 0]),
    }
    print(json.dumps(found))


def tables():
    logits = rng.normal([-1, -2, -3, -5], 5, (3000, 4))
    flags = rng.random(logits.shape) < 1 / (1 + np.exp(-logits))
    spoilt = np.arange(0, 3000, 30)
    flags[spoilt, rng.integers(4, size=len(spoilt))] ^= True
    roles = np.tile(["validation", "calibration", "test", "test"], 750)
    frame = pd.DataFrame({"id": range(3000), "role": roles, "label": [NAMES[row].tolist() for row in flags]})
    frame[[f"probs_{name}" for name in NAMES]] = 1 / (1 + np.exp(-2 * logits))
    frame.to_parquet("own.parquet")
    frame.assign(probs_card=logits[:, 0]).to_csv("logits.csv", index=False)


def swap():
    names = {"probs_card": "probs_fees", "probs_fees": "probs_card"}
    pd.read_parquet("own.parquet").rename(columns=names).to_parquet("own.parquet")


def correct(sheet):
    book = openpyxl.load_workbook(sheet)
    column = [cell.value for cell in book["review"][1]].index("corrected") + 1
    for row, labels in [(2, "Loan, card"), (3, "(no label)")]:
        book["review"].cell(row, column, labels)
    book.save("corrected.xlsx")


globals()[sys.argv[1]](*sys.argv[2:])
