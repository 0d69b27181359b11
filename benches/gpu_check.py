"""Holds duda on CUDA to the CPU's results, to its own on a second run, and to PyTorch's speed.

It downloads no model and no text. Exit codes: 0 every chosen comparison passed on a GPU; 1 one failed;
2 bad usage; 3 none failed, but one could not run or the CPU stood in.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import gpu_agreement
import gpu_repeats
import gpu_speed
from gpu_machine import examine
from gpu_processes import Processes
from gpu_runs import Runner
from gpu_verdicts import EXIT_FAILED, EXIT_INCOMPLETE, CannotRun, Failed, Verdicts
from printing import print_header

CHECKS = {"agreement": gpu_agreement.check, "repeats": gpu_repeats.check}
PARTS = [*CHECKS, *gpu_speed.RACES]
# Left out by default, since `freeze` takes minutes where inference has only the CPU.
DEFAULT_PARTS = [part for part in PARTS if part != "frozen-speed"]
WIDTH = 768
REHEARSAL_WIDTH = 192
REHEARSAL_SCALE = 1 / 256


def positive(text: str) -> float:
    if not 0 < float(text) <= 10_000:
        raise argparse.ArgumentTypeError(f"{text} must be above 0 and at most 10000")
    return float(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    parser.add_argument("--duda", type=Path, required=True, help="the binary; an archive gives its own")
    parser.add_argument("--scratch", type=Path, help="where to make a temporary folder, of about 5 GB")
    parser.add_argument(
        "--parts", nargs="+", choices=PARTS, default=DEFAULT_PARTS, help="by default, all but frozen-speed"
    )
    parser.add_argument(
        "--width", type=int, choices=[384, WIDTH], help=f"the models' width; {WIDTH} if unset"
    )
    parser.add_argument("--scale", type=positive, default=1.0, help="multiplies the texts of the speed parts")
    parser.add_argument("--minutes", type=positive, default=9.5, help="stop after this long; 9.5 if unset")
    parser.add_argument(
        "--rehearse", action="store_true", help="put the CPU in the GPU's place, at small sizes"
    )
    options = parser.parse_args()
    if not options.duda.is_file():
        parser.error(f"--duda names {options.duda}, which is not a file")
    if options.scratch and not options.scratch.is_dir():
        parser.error(f"--scratch names {options.scratch}, which is not a folder")
    return options


def run_parts(runner: Runner, parts: list[str], scale: float) -> Verdicts:
    verdicts = Verdicts(runner.machine.rehearsal)
    print_header(f"{runner.width} wide, on {runner.machine.device}", "comparison", "verdict", "finding")
    for part in dict.fromkeys(parts):
        if part in CHECKS:
            CHECKS[part](runner, verdicts)
        else:
            work = gpu_speed.RACES[part]
            scaled = replace(work, texts=max(4, round(work.texts * scale)))
            verdicts.judge(part, partial(gpu_speed.race, runner, scaled))
    if gpu_speed.RACES.keys() & set(parts):
        print(gpu_speed.METHOD)
    return verdicts


def main() -> int:
    options = parse_options()
    duda = options.duda.resolve()
    processes = Processes(options.minutes)
    try:
        machine = examine(duda, processes, options.rehearse)
    except (Failed, CannotRun) as error:
        print(f"No comparison was run: {error}")
        return EXIT_FAILED if isinstance(error, Failed) else EXIT_INCOMPLETE
    width = options.width or (REHEARSAL_WIDTH if options.rehearse else WIDTH)
    scale = options.scale * (REHEARSAL_SCALE if options.rehearse else 1)
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        runner = Runner(duda, Path(folder).resolve(), width, machine, processes)
        verdicts = run_parts(runner, options.parts, scale)
    verdicts.print_summary()
    if left_out := [part for part in PARTS if part not in options.parts]:
        print(f"Not chosen: --parts {' '.join(left_out)}")
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
