"""Writes candidates_reference.json: scikit-learn's probes, and PyTorch's losses and gradients."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn import functional

Case = dict[str, Any]

RNG = np.random.default_rng(0)
LABELS = [0, 1, 0, 2, 1, 0]


def probe(present: list[int], c: float) -> Case:
    """The embeddings lie far from the origin, as many models' do. Some of the 4 classes have no row."""
    labels = RNG.choice(present, 60)
    rows = (2 + 0.3 * RNG.normal(size=(4, 6))[labels] + 0.3 * RNG.normal(size=(60, 6))).round(3)
    fitted = LogisticRegression(C=c, tol=1e-12, max_iter=100_000, solver="newton-cholesky").fit(rows, labels)
    probs = np.zeros((60, 4))
    probs[:, present] = fitted.predict_proba(rows)
    return {
        "c": c,
        "rows": rows.ravel().tolist(),
        "labels": labels.tolist(),
        "probs": probs.round(7).tolist(),
    }


def loss(function: Callable[[torch.Tensor], torch.Tensor]) -> Case:
    outputs = torch.tensor(RNG.normal(size=(len(LABELS), 3)).round(3), requires_grad=True)
    value = function(outputs)
    (gradient,) = torch.autograd.grad(value, outputs)
    return {"outputs": outputs.ravel().tolist(), "loss": value.item(), "gradient": gradient.ravel().tolist()}


def contrast(embeddings: torch.Tensor) -> torch.Tensor:
    """Equation 2 of Khosla et al. (2020) at a temperature of 0.1, averaged over the texts with a partner."""
    units = functional.normalize(embeddings)
    itself = torch.eye(len(LABELS), dtype=torch.bool)
    log_shares = (units @ units.T / 0.1).masked_fill(itself, -1e9).log_softmax(1)
    partners = (torch.tensor(LABELS)[:, None] == torch.tensor(LABELS)) & ~itself
    return torch.stack(
        [-row[own].mean() for row, own in zip(log_shares, partners, strict=True) if own.any()]
    ).mean()


def main() -> None:
    teacher = torch.tensor(RNG.normal(size=(len(LABELS), 3)).round(3))

    def distillation(logits: torch.Tensor) -> torch.Tensor:
        return 4 * functional.kl_div(
            (logits / 2).log_softmax(1), (teacher / 2).softmax(1), reduction="batchmean"
        )

    reference = {
        "versions": {"scikit-learn": sklearn.__version__, "torch": torch.__version__},
        "probes": [probe([0, 1, 2, 3], 100), probe([0, 1, 3], 0.5), probe([1, 2], 10)],
        "labels": LABELS,
        "teacher": teacher.tolist(),
        "contrast": loss(contrast),
        "distillation": loss(distillation),
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
