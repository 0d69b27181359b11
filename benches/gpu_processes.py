"""Starts the check's processes, and holds them all to one time limit."""

import json
import subprocess
import time
from pathlib import Path
from typing import Any

from gpu_verdicts import CannotRun, Failed

QUOTED_CHARACTERS = 800


class Processes:
    def __init__(self, minutes: float) -> None:
        self.deadline = time.monotonic() + 60 * minutes
        self.out_of_time = f"the {minutes:g} minutes ran out. Raise --minutes, or choose fewer --parts"

    def json(self, command: list[str], accepted_codes: tuple[int, ...] = (0,)) -> Any:
        """What the command prints. If it fails, the end of its errors is the finding."""
        seconds_left = self.deadline - time.monotonic()
        if seconds_left <= 0:
            raise CannotRun(self.out_of_time)
        name = " ".join(Path(word).name for word in command[:2])
        try:
            process = subprocess.run(command, capture_output=True, text=True, timeout=seconds_left)
        except subprocess.TimeoutExpired:
            raise CannotRun(f"`{name}` was stopped: {self.out_of_time}") from None
        except OSError as error:
            raise Failed(f"`{name}` cannot start: {error}") from None
        errors = process.stderr.strip()[-QUOTED_CHARACTERS:]
        if process.returncode not in accepted_codes:
            raise Failed(f"`{name}` exited with {process.returncode}: {errors}")
        try:
            return json.loads(process.stdout)
        except json.JSONDecodeError:
            raise Failed(f"`{name}` printed no JSON: {errors}") from None
