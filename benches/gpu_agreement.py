"""Holds CUDA's results to the CPU's f32. Both draw the same dropout masks, so values compare one by one."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from gpu_runs import Run, Runner, Work, rows
from gpu_verdicts import Failed, Verdicts

LAYERS = 4
INFER = Work("infer", {}, LAYERS, texts=32)
CLS_LATENTS = Work("extract", {"pooling": "cls"}, LAYERS, texts=32)
MEAN_LATENTS = Work("extract", {"pooling": "mean"}, LAYERS, texts=32)
DROPOUT = Work("dropout", {"passes": 20}, LAYERS, texts=16)
FINETUNE = Work("finetune", {"epochs": 4, "learning_rate": 1e-4}, LAYERS, texts=48)
# The CPU's values must range over this many tolerances, or a constant could pass for them.
LEAST_RANGE = 4


@dataclass
class Comparison:
    name: str
    work: Work
    # The largest absolute difference allowed.
    tolerance: float


# Each tolerance is several times the error that rounding to its precision gave in PyTorch on a CPU.
COMPARISONS = [
    Comparison("training losses", FINETUNE, 2e-4),
    Comparison("training losses", replace(FINETUNE, precision="tf32"), 1e-2),
    Comparison("training losses", replace(FINETUNE, precision="bf16"), 3e-2),
    Comparison("logits", INFER, 1e-4),
    Comparison("latents, cls pooling", CLS_LATENTS, 2e-4),
    Comparison("latents, mean pooling", MEAN_LATENTS, 2e-4),
    Comparison("dropout passes", DROPOUT, 2e-4),
    Comparison("logits", replace(INFER, precision="f16"), 2e-2),
    Comparison("dropout passes", replace(DROPOUT, precision="tf32"), 2e-2),
    Comparison("dropout passes", replace(DROPOUT, precision="f16"), 2e-2),
    Comparison("ModernBERT's training losses", replace(FINETUNE, family="modernbert"), 2e-4),
    Comparison("ModernBERT's logits", replace(INFER, family="modernbert"), 1e-4),
    Comparison("ModernBERT's dropout passes", replace(DROPOUT, family="modernbert"), 2e-4),
]


def values(run: Run, stage: str) -> np.ndarray:
    if stage == "finetune":
        return np.array([row["train_loss"] for row in rows(run.folder, "training", "epoch")])
    if stage == "extract":
        return np.array([row["latent"] for row in rows(run.folder, "latents", "id")])
    table = ("samples", "id", "pass") if stage == "dropout" else ("predictions", "id")
    logs = np.log([row["probs"] for row in rows(run.folder, *table)])
    # The difference between the two classes' logits is all that the probabilities keep of them.
    return np.asarray(logs[:, 1] - logs[:, 0])


def compare(runner: Runner, references: dict[str, np.ndarray], comparison: Comparison) -> str:
    work = comparison.work
    runner.machine.require_stage(work.stage, work.precision)
    if comparison.name not in references:
        references[comparison.name] = values(runner.run(work, "cpu"), work.stage)
    expected = references[comparison.name]
    found = values(runner.run(work, runner.machine.device), work.stage)
    if found.shape != expected.shape:
        raise Failed(f"the values have the shape {found.shape}, and the CPU's {expected.shape}")
    difference = np.abs(found - expected).max()
    spread = np.ptp(expected, axis=0).max()
    finding = (
        f"{found.size:,} values differ from the CPU's by up to {difference:.1e}; "
        f"{comparison.tolerance:.0e} is allowed, and they range over {spread:.2f}"
    )
    # Written so that NaN fails.
    if not difference <= comparison.tolerance:
        raise Failed(finding)
    if spread < LEAST_RANGE * comparison.tolerance:
        raise Failed(f"{finding}, which is too little to tell right from wrong")
    return finding


def check(runner: Runner, verdicts: Verdicts) -> None:
    references: dict[str, np.ndarray] = {}
    for comparison in COMPARISONS:
        name = f"{comparison.name}, {comparison.work.precision}"
        verdicts.judge(name, partial(compare, runner, references, comparison))
