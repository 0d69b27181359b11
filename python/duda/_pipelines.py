"""`duda study` and `duda run`. Their keywords are the commands' flags."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from ._bundle import Device
from ._command import StrPath, call, command_line
from ._errors import GATE_TRIPPED, DudaError, InputError, raise_any
from ._frames import Rows, as_file, remove_others
from ._run import Run

FRAME_OUT = "out/frame"


class GateError(DudaError):
    """The run finished, and one of its gates tripped. `run` has its results."""

    run: Run


def study(
    data: Rows,
    *,
    text: str | Sequence[str] | None = None,
    label: str | Sequence[str] | None = None,
    separator: str | None = None,
    empty_label: Literal["unlabelled", "none"] | None = None,
    test: Rows | None = None,
    complex: str | None = None,
    simple: str | None = None,
    group: str | None = None,
    classes: Sequence[str] | None = None,
    keep_labels: bool = False,
    model: StrPath | None = None,
    student: bool = False,
    target_error: float | None = None,
    effort: Literal["quick", "full"] | None = None,
    out: StrPath | None = None,
    encoding: str | None = None,
    cell_separator: str | None = None,
    sheet: str | None = None,
    no_header: bool = False,
    predicted: str | None = None,
    confidence: str | None = None,
    chat_url: str | None = None,
    chat_model: str | None = None,
    key_variable: str | None = None,
    prompt: str | None = None,
    examples: int | None = None,
    samples: int | None = None,
    prices: tuple[float, float] | None = None,
    budget: float | None = None,
    cascade: bool = False,
    review_cost: float | None = None,
    call_cost: float | None = None,
) -> Run:
    """Finds the best classifier for labelled texts, and says how far it can be trusted.

    `data` and `test` are each a file's path, or a pandas, Polars or Arrow frame. Two columns in `text` make
    pairs of texts. `duda study --help` explains the rest. With a frame, `out` is `out/frame` unless given.
    """
    names = class_list(classes)
    if out is None and not all(isinstance(rows, str | os.PathLike | None) for rows in [data, test]):
        out = FRAME_OUT
    folder = Path(out or FRAME_OUT).expanduser()
    files = [as_file(data, folder), *([] if test is None else [as_file(test, folder, "-test")])]
    line = command_line(
        "study",
        files[:1],
        test=files[1:],
        text=text if isinstance(text, str | None) else list(text),
        label=label if isinstance(label, str | None) else list(label),
        separator=separator,
        empty_label=empty_label,
        complex=complex,
        simple=simple,
        group=group,
        classes=names,
        keep_labels=keep_labels,
        model=model,
        student=student,
        target_error=target_error,
        effort=effort,
        out=out,
        encoding=encoding,
        cell_separator=cell_separator,
        sheet=sheet,
        no_header=no_header,
        predicted=predicted,
        confidence=confidence,
        chat_url=chat_url,
        chat_model=chat_model,
        key_variable=key_variable,
        prompt=prompt,
        examples=examples,
        samples=samples,
        prices=None if prices is None else list(prices),
        budget=budget,
        cascade=cascade,
        review_cost=review_cost,
        call_cost=call_cost,
        json=True,
    )
    reply = call(line)
    result = finished(reply)
    remove_others(Path(reply["pipeline"]).parent, kept=files)
    return result


def run(
    pipeline: StrPath,
    *stages: str,
    set: Mapping[str, object] | None = None,
    out: StrPath | None = None,
    store: StrPath | None = None,
    jobs: int | None = None,
    device: Device | None = None,
    executor: Literal["local", "slurm"] | None = None,
    force: str | Sequence[str] = (),
    keep_going: bool = False,
) -> Run:
    """Runs a pipeline, or only some `stages` of it, and reuses every task whose inputs have not changed.

    `set` changes settings, as in `{"corpus.limit": 100}`, and None removes one. `duda run --help` explains
    the rest.
    """
    line = command_line(
        "run",
        [pipeline, *stages],
        set=[f"{key}={as_yaml(value)}" for key, value in (set or {}).items()],
        out=out,
        store=store,
        jobs=jobs,
        device=device,
        executor=executor,
        force=force if isinstance(force, str) else list(force),
        keep_going=keep_going,
        json=True,
    )
    return finished(call(line))


def class_list(classes: Sequence[str] | None) -> list[str] | None:
    if classes is not None and (isinstance(classes, str) or any("," in str(name) for name in classes)):
        raise InputError("`classes` must be a list of names, with no comma in any")
    return None if classes is None else list(classes)


def finished(reply: dict[str, Any]) -> Run:
    if reply.get("code") == GATE_TRIPPED:
        error = GateError(reply["error"])
        error.run = Run(reply["run"])
        raise error
    raise_any(reply)
    return Run(reply["run"])


def as_yaml(value: object) -> str:
    """JSON is YAML. Paths and NumPy's values are written as plain ones."""

    def plain(value: Any) -> object:
        return value.tolist() if hasattr(value, "tolist") else os.fspath(value)

    return json.dumps(value, ensure_ascii=False, default=plain)
