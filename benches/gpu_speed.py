"""Races duda against PyTorch on one GPU. Each side is judged in its faster precision."""

import json
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from gpu_runs import Runner, Work
from gpu_verdicts import CannotRun, Failed

PEER = Path(__file__).resolve().with_name("pytorch_peer.py")
RECIPE = {"epochs": 1, "batch_size": 8, "learning_rate": 2e-5}
RACES = {
    "training-speed": Work("finetune", RECIPE, layers=12, texts=4096),
    "dropout-speed": Work("dropout", {"passes": 100, "rate": 0.1}, layers=12, texts=1024),
    "frozen-speed": Work("finetune", RECIPE | {"batch_size": 16}, layers=12, texts=8192, top_layers=2),
}
REQUIRED = 1.0
GOAL = 2.0
# The short command has this many times fewer texts, and so is mostly start-up.
SHORTER = 16
# A smaller difference between the long and the short command, as a share of the long, may be noise.
LEAST_DIFFERENCE = 0.1
METHOD = """
PyTorch's time is its arithmetic alone, after a warm-up on every shape, on length-sorted batches with sdpa
attention. In bf16 it trains under autocast with fused AdamW, and runs dropout passes on bf16 weights.
duda's steady time is judged against that. It comes from the difference between a long and a short command,
so it leaves out start-up, kernel compilation, loading and saving. The whole command includes all of these
but compilation. The first command also compiles any kernel that duda's cache lacks."""


@dataclass
class Times:
    first: float
    whole: float
    steady: float


def time_duda(runner: Runner, work: Work) -> Times:
    device = runner.machine.device
    short = replace(work, texts=max(2, work.texts // SHORTER))
    first = runner.run(work, device).seconds
    # A short command that compiles a kernel, or meets a slow moment, would flatter the difference.
    brief = min(runner.run(short, device).seconds for _ in range(3))
    # A slow moment in the long command can only count against duda.
    whole = runner.run(work, device).seconds
    if whole - brief < LEAST_DIFFERENCE * whole:
        return Times(first, whole, steady=whole)
    return Times(first, whole, steady=(whole - brief) * work.texts / (work.texts - short.texts))


def time_pytorch(runner: Runner, work: Work, precision: str) -> float:
    corpus, model = runner.inputs(work)
    job = work.settings | {
        "work": "train" if work.stage == "finetune" else "dropout",
        "corpus": corpus,
        "model": model,
        "device": runner.machine.device,
        "attention": "sdpa",
        "precision": precision,
        "top_layers": work.top_layers,
        "cached": bool(work.top_layers),
    }
    try:
        return float(runner.processes.json([sys.executable, str(PEER), json.dumps(job)])["seconds"])
    except Failed as failure:
        raise CannotRun(f"PyTorch gave no time in {precision}: {failure}") from None


def race(runner: Runner, work: Work) -> str:
    machine = runner.machine
    machine.require_stage(work.stage, "f32")
    peer_precisions = ["tf32", "bf16"] if machine.has_tf32_and_bf16() else ["f32"]
    own_precisions = peer_precisions if work.stage == "finetune" or machine.rehearsal else ["auto", "f16"]
    pytorch = {precision: time_pytorch(runner, work, precision) for precision in peer_precisions}
    duda = {precision: time_duda(runner, replace(work, precision=precision)) for precision in own_precisions}

    rival = min(pytorch.values())
    best = min(duda.values(), key=lambda times: times.steady)
    ratio = rival / best.steady
    sentences = [
        f"{ratio:.2f}× PyTorch's speed on {work.texts:,} texts ({REQUIRED:g}× is required, {GOAL:g}× is the "
        f"goal), and {rival / best.whole:.2f}× as a whole command.",
        *(f"PyTorch {precision}: {seconds:.2f} s." for precision, seconds in pytorch.items()),
        *(
            f"duda {precision}: {times.steady:.2f} s steady, {times.whole:.2f} s whole, "
            f"{times.first:.2f} s first."
            for precision, times in duda.items()
        ),
    ]
    if best.steady == best.whole:
        sentences.append("The work was too brief to tell from start-up, which is counted. Raise --scale.")
    if machine.rehearsal:
        sentences.append("A rehearsal's speed is not judged.")
    elif ratio < REQUIRED:
        raise Failed(" ".join(sentences))
    return " ".join(sentences)
