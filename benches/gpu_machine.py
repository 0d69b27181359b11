"""Finds what the GPU can serve, and lends duda this machine's libraries where it cannot install its own."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gpu_processes import Processes
from gpu_verdicts import CannotRun

GPU_INFERENCE = "inference on cuda"
GPU_TRAINING = "training on cuda"
# The first compute capability with TF32 and bf16.
AMPERE = 8.0


@dataclass
class Machine:
    rehearsal: bool
    # The cause of each kind of work that duda cannot do here.
    faults: dict[str, str]
    capability: float | None

    @property
    def device(self) -> str:
        return "cpu" if self.rehearsal else "cuda"

    def require(self, work: str) -> None:
        if work in self.faults:
            raise CannotRun(f"no {work}: {self.faults[work]}")

    def require_stage(self, stage: str, precision: str) -> None:
        """Raises unless the device under test can run this stage in this precision."""
        if self.rehearsal:
            if precision != "f32":
                raise CannotRun(f"{precision} needs a GPU")
            return
        self.require(GPU_TRAINING if stage == "finetune" else GPU_INFERENCE)
        if precision in ("tf32", "bf16") and not self.has_tf32_and_bf16():
            raise CannotRun(f"{precision} needs compute capability {AMPERE}; the GPU has {self.capability}")

    def has_tf32_and_bf16(self) -> bool:
        """A card of unknown capability is tried, so that nothing is left out on a guess."""
        return not self.rehearsal and (self.capability is None or self.capability >= AMPERE)


def examine(duda: Path, processes: Processes, rehearsal: bool) -> Machine:
    if rehearsal:
        return Machine(rehearsal, {}, None)
    capability = choose_gpu()
    # With no network, pip's five retries would be spent again on every call of `duda doctor`.
    os.environ.setdefault("PIP_RETRIES", "1")
    faults = find_faults(duda, processes)
    for variable, value in own_libraries():
        if not faults or os.environ.get(variable):
            continue
        os.environ[variable] = str(value)
        remaining = find_faults(duda, processes)
        mended = faults.keys() - remaining.keys()
        if mended and remaining.keys() <= faults.keys():
            print(f"Using this machine's {variable}={value}, which gives {' and '.join(sorted(mended))}.")
            faults = remaining
        else:
            del os.environ[variable]
            causes = {cause for work, cause in remaining.items() if cause != faults.get(work)}
            print(f"Tried {variable}={value}, which did not help.", *sorted(causes))
    return Machine(rehearsal, faults, capability)


def choose_gpu() -> float | None:
    """Shows duda and PyTorch the first allowed GPU alone. Returns its compute capability, if known."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    os.environ["CUDA_VISIBLE_DEVICES"] = first
    os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    fields = "--query-gpu=name,driver_version,compute_cap"
    command = ["nvidia-smi", f"--id={first}", fields, "--format=csv,noheader"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
        name, driver, capability = listing.stdout.strip().split(", ")
        print(f"GPU: {name}, driver {driver}, compute capability {capability}.")
        return float(capability)
    except (OSError, subprocess.SubprocessError, ValueError):
        print("`nvidia-smi` describes no GPU.")
        return None


def find_faults(duda: Path, processes: Processes) -> dict[str, str]:
    checks = processes.json([str(duda), "doctor", "--device", "auto", "--json"], accepted_codes=(0, 2))
    faults = {}
    for work in (GPU_INFERENCE, GPU_TRAINING):
        name, device = work.split(" on ")
        own = [check for check in checks if check["name"] == name]
        if any(check["ok"] and check["finding"].startswith(f"works on {device}") for check in own):
            continue
        # A check that is absent, or that passed on the CPU, has its cause in another.
        causes = [check for check in own if not check["ok"]]
        causes = causes or own + [c for c in checks if c["name"] == "devices" or not c["ok"]]
        faults[work] = "; ".join(f"{check['name']}: {check['finding']}" for check in causes)
    return faults


def own_libraries() -> Iterator[tuple[str, Path]]:
    """The settings to try, in order. A runtime serves the GPU only once CUDA's libraries are found."""
    for toolkit in cuda_folders() if shutil.which("nvidia-smi") else []:
        yield "DUDA_CUDA_PATH", toolkit
    for folder in sys.path:
        for runtime in Path(folder).glob("onnxruntime/capi/libonnxruntime.so*"):
            if runtime.with_name("libonnxruntime_providers_cuda.so").exists():
                yield "ORT_DYLIB_PATH", runtime


def cuda_folders() -> list[Path]:
    """Toolkits, and pip's folders, that have CUDA 13's NVRTC and the headers that kernels include."""
    folders = [Path(os.environ[name]) for name in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(name)]
    if nvcc := shutil.which("nvcc"):
        folders.append(Path(nvcc).resolve().parent.parent)
    folders += sorted(Path("/usr/local").glob("cuda*"))
    folders += [Path(folder, "nvidia/cu13") for folder in sys.path]
    return [
        folder
        for folder in dict.fromkeys(folder.resolve() for folder in folders)
        if any(folder.glob("lib*/libnvrtc.so.13")) and (folder / "include/crt").is_dir()
    ]
