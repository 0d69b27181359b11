"""Finds the `duda` command, and runs it to its end."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from ._errors import DudaError

StrPath = str | os.PathLike[str]


@cache
def binary() -> Path:
    """The command that was installed with this package, whatever is on the path."""
    installed = distribution("duda")
    listed = [str(file.locate()) for file in installed.files or [] if file.name == "duda"]
    # `pip install --target` puts it here, and lists it elsewhere.
    for path in [*listed, str(installed.locate_file("bin/duda"))]:
        if os.path.isfile(path):
            return Path(path).resolve()
    raise DudaError("the package's `duda` command is missing. Install the package again")


def command_line(command: str, positional: Sequence[StrPath], **options: object) -> list[str]:
    """Each option is a flag. None and False leave it out, and a list repeats it."""
    line = [str(binary()), "embedded", command]
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list) else [given]:
            if value is True:
                line.append(flag)
            elif value is not None and value is not False:
                line.append(f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}")
    return [*line, "--", *(os.fspath(word) for word in positional)]


def call(line: list[str], *, is_quiet: bool = False) -> dict[str, Any]:
    """What the command prints: the keys of any result, and those of any error. A list is under `rows`."""
    show = warnings_only if is_quiet else progress_display()
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as printed,
        # In a session of its own, it gets Ctrl-C once, from here. A second one would end it untidily.
        subprocess.Popen(
            line,
            stdin=subprocess.PIPE,
            stdout=printed,
            stderr=subprocess.PIPE if show else sys.stderr,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process,
    ):
        try:
            follow(process, show)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            follow(process, show)
            raise
        printed.seek(0)
        return parse_reply(printed.read(), process)


def follow(process: "subprocess.Popen[str]", show: Callable[[str], None] | None) -> None:
    if show and process.stderr:
        for line in process.stderr:
            show(line)
    process.wait()


def parse_reply(printed: str, process: "subprocess.Popen[str]") -> dict[str, Any]:
    reply: dict[str, Any] = {}
    while printed := printed.lstrip():
        part, end = json.JSONDecoder().raw_decode(printed)
        reply |= part if isinstance(part, dict) else {"rows": part}
        printed = printed[end:]
    if "error" not in reply and (process.poll() or not reply):
        raise DudaError(f"duda stopped with status {process.wait()}. The machine may have run out of memory")
    return reply


def warnings_only(line: str) -> None:
    if line.startswith("warning"):
        sys.stderr.write(line)


def progress_display() -> Callable[[str], None] | None:
    """What shows each line of the command's log. None on a terminal, where the command draws its own bars."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    if not (ipython and hasattr(shell, "kernel")):
        return None if sys.stderr.isatty() else lambda line: print(line, end="", file=sys.stderr, flush=True)
    status = ipython.display.DisplayHandle()
    status.display({"text/plain": ""}, raw=True)

    def show(line: str) -> None:
        # In a notebook, each line on a task's progress replaces the last.
        if line.startswith(("start ", "done ", " ")):
            status.update({"text/plain": line.strip()}, raw=True)
        else:
            print(line, end="", flush=True)

    return show
