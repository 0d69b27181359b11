"""Runs one stage of duda, makes sure of where it ran, and reads what it wrote."""

import json
import time
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as parquet
from common_stages import SERVED, TRAINED, Json, common_stages
from gpu_machine import GPU_INFERENCE, Machine
from gpu_materials import checkpoint, corpus
from gpu_processes import Processes
from gpu_verdicts import Failed


@dataclass
class Work:
    """A stage, with its settings and the size of its inputs."""

    stage: str
    settings: Json
    layers: int
    texts: int
    precision: str = "f32"
    # For training on the output of frozen layers.
    top_layers: int | None = None
    family: str = "bert"


@dataclass
class Run:
    seconds: float
    folder: Path
    artifact: Path


def rows(run_folder: Path, table: str, *order: str) -> list[Json]:
    files = (run_folder / "tables" / table).glob("*.parquet")
    found = [row for file in files for row in parquet.ParquetFile(file).read().to_pylist()]
    return sorted(found, key=lambda row: [row[column] for column in order])


@dataclass
class Runner:
    duda: Path
    folder: Path
    width: int
    machine: Machine
    processes: Processes

    def inputs(self, work: Work) -> tuple[str, str]:
        """The corpus and the checkpoint. A corpus needs a few texts in the role that is not used."""
        train = work.texts if work.stage == "finetune" else 2
        test = 2 if work.stage == "finetune" else work.texts
        return corpus(self.folder, train, test), checkpoint(self.folder, work.family, self.width, work.layers)

    def stages(self, work: Work, device: str) -> Json:
        stages = common_stages(*self.inputs(work))
        reads = TRAINED if work.stage == "finetune" else SERVED
        if work.top_layers:
            stages["freeze"] = {
                "reads": ["model", "tokenize"],
                "top_layers": work.top_layers,
                "precision": "f32",
            }
            reads = [*reads, "freeze"]
        precision = {"precision": work.precision if device == "cuda" else "f32"}
        return stages | {work.stage: {"reads": reads} | work.settings | precision}

    def run(self, work: Work, device: str, out: str = "out") -> Run:
        """Makes the stage's inputs, then times a command that runs the stage alone."""
        stages = self.stages(work, device)
        pipeline = self.folder / "check.yaml"
        pipeline.write_text(json.dumps({"stages": stages}))
        # `freeze` is inference, which may have to stay on the CPU while training takes the GPU.
        mixed = work.top_layers and GPU_INFERENCE in self.machine.faults
        command = [str(self.duda), "run", str(pipeline), "--out", str(self.folder / out), "--json"]
        choice = ["--device", "auto" if mixed else device]
        preparing = choice if work.top_layers else ["--device", "cpu"]
        self.processes.json([*command, *preparing, *stages[work.stage]["reads"]])

        started = time.perf_counter()
        result = self.processes.json([*command, *choice, work.stage, "--force", work.stage])
        seconds = time.perf_counter() - started

        folder = Path(result["run"])
        [task] = [row for row in rows(folder, "tasks") if row["stage"] == work.stage]
        if task["status"] != "ran" or task["device"] != device:
            raise Failed(
                f"{task['task']} was to run on {device}, but its row says {task['status']}, {task['device']}"
            )
        return Run(seconds, folder, self.folder / out / "store/artifacts" / task["key"])
