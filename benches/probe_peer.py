"""A probe as a user's own script has it: PyTorch's embeddings, and scikit-learn's logistic regression."""

import csv
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from transformers import AutoModel, AutoTokenizer

BATCH = 64


def embed(name: str, texts: list[str]) -> Any:
    """Texts of one length share a batch, as in Sentence Transformers."""
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()
    order = np.argsort([len(ids) for ids in tokenizer(texts)["input_ids"]])
    means = []
    for start in range(0, len(texts), BATCH):
        batch = tokenizer([texts[n] for n in order[start : start + BATCH]], padding=True, return_tensors="pt")
        means.append((model(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(1))
    return torch.nn.functional.normalize(torch.cat(means)).numpy()[np.argsort(order)]


def read(path: str) -> list[list[str]]:
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


def main() -> None:
    torch.set_grad_enabled(False)
    job = json.loads(sys.argv[1])
    train, test = read(job["train"]), read(job["test"])
    embeddings = embed(job["model"], [text for text, _ in train + test])
    probe = LogisticRegression(C=100, max_iter=1000).fit(
        embeddings[: len(train)], [label for _, label in train]
    )
    print(json.dumps({"accuracy": probe.score(embeddings[len(train) :], [label for _, label in test])}))


if __name__ == "__main__":
    main()
