"""Holds two CUDA runs of a stage to the same bytes."""

import hashlib
from dataclasses import replace
from functools import partial

from gpu_agreement import DROPOUT, FINETUNE, INFER, MEAN_LATENTS
from gpu_runs import Run, Runner, Work
from gpu_verdicts import Failed, Verdicts

WORKS = [
    FINETUNE,
    replace(FINETUNE, precision="tf32"),
    replace(FINETUNE, precision="bf16"),
    INFER,
    MEAN_LATENTS,
    DROPOUT,
    replace(DROPOUT, precision="tf32"),
    replace(DROPOUT, precision="f16"),
]


def hashes(run: Run) -> dict[str, str]:
    files = [*run.artifact.glob("tables/*.parquet"), *run.artifact.glob("*.safetensors")]
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


def compare(runner: Runner, work: Work) -> str:
    runner.machine.require_stage(work.stage, work.precision)
    # Each run has its own store, so that neither can be handed the other's files.
    first = hashes(runner.run(work, runner.machine.device))
    second = hashes(runner.run(work, runner.machine.device, out="again"))
    for suffix in [".parquet", ".safetensors"] if work.stage == "finetune" else [".parquet"]:
        if not any(name.endswith(suffix) for name in first):
            raise Failed(f"the task wrote no {suffix} file")
    different = sorted(name for name in first | second if first.get(name) != second.get(name))
    if different:
        raise Failed(f"different bytes in {', '.join(different)}")
    return f"the same bytes in {', '.join(sorted(first))}"


def check(runner: Runner, verdicts: Verdicts) -> None:
    for work in WORKS:
        verdicts.judge(f"two runs of {work.stage}, {work.precision}", partial(compare, runner, work))
