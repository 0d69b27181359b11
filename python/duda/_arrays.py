"""Label issues and decision rules from any model's probabilities, by a small pipeline."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import ArrayLike

from ._command import call, command_line
from ._errors import InputError
from ._pipelines import as_yaml, finished
from ._run import Run


@dataclass(frozen=True)
class Rule:
    """Which answers can be kept without a person, under a promised error rate."""

    #: The table `rules`: the share that is decided and its error, on rows that did not set the rule.
    summary: pl.DataFrame
    #: Keep an answer if one minus its probability is at most its class's value. None means never.
    #: With several labels, that is its expected share of wrong labels, and the class is its likeliest label.
    thresholds: dict[str, float | None]
    #: The table `decisions`, whose `id` is each row's position.
    decisions: pl.DataFrame


def label_issues(labels: ArrayLike, probs: ArrayLike, *, classes: ArrayLike | None = None) -> pl.DataFrame:
    """The table `label_issues`: every row, with the likeliest wrong label first. `id` is the row's position.

    `probs` has a row for each label, from a model that did not train on it, and a column for each of
    `classes`. A label is a class's name or its position. Where a text may have several labels, each row of
    `labels` is a list of those, or a 0 or 1 for each class.
    """
    with scored(labels, probs, classes, None, {"label_issues": {}}) as run:
        return run.table("label_issues").select("id", "rank", "label", "suggested", "score", "flagged")


def rule(
    labels: ArrayLike,
    probs: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    target_error: float = 0.05,
    confidence: float | None = None,
    each_class: bool = False,
    class_targets: Mapping[str, float] | None = None,
) -> Rule:
    """Sets a decision rule on a seeded half of the rows, and measures it on the rest.

    The arrays are as for `label_issues`. Rows that share a value of `groups` are not independent, and stay on
    one side. The other keywords are the settings of the `compare` stage.
    """
    targets = {
        "target_error": target_error,
        "confidence": confidence,
        "each_class": each_class,
        "class_targets": class_targets and {str(name): target for name, target in class_targets.items()},
    }
    stages = {
        "softmax": {"kind": "score", "method": "softmax"},
        "evaluate": {},
        "compare": {key: value for key, value in targets.items() if value is not None},
        "report": {},
    }
    with scored(labels, probs, classes, groups, stages) as run:
        thresholds = dict(run.table("thresholds").select("class", "threshold").iter_rows())
        return Rule(run.table("rules"), thresholds, run.table("decisions").sort("id"))


@contextmanager
def scored(
    labels: ArrayLike,
    probs: ArrayLike,
    classes: ArrayLike | None,
    groups: ArrayLike | None,
    stages: Mapping[str, object],
) -> Iterator[Run]:
    """A run of these stages on the arrays, in a temporary folder."""
    matrix = np.asarray(probs, dtype=np.float64)
    if matrix.ndim != 2:
        raise InputError(
            f"`probs` has the shape {matrix.shape}. Give a row for each text, and a column for each class"
        )
    rows = len(matrix)
    columns = [pl.Series("id", range(rows)), pl.Series("probs", matrix), as_labels(labels, rows)]
    if groups is not None:
        columns.append(as_column("group", groups, rows))
    corpus: dict[str, object] = {"kind": "tables", "predictions": "arrays.parquet"}
    if classes is not None:
        corpus["classes"] = as_column("class", classes, matrix.shape[1]).to_list()
    with tempfile.TemporaryDirectory(prefix="duda-") as scratch:
        folder = Path(scratch)
        pl.DataFrame(columns).write_parquet(folder / "arrays.parquet")
        pipeline = folder / "arrays.yaml"
        pipeline.write_text(as_yaml({"stages": {"corpus": corpus, "unpack": {}, **stages}}), encoding="utf-8")
        line = command_line("run", [pipeline], out=folder / "out", device="cpu", json=True)
        yield finished(call(line, is_quiet=True))


def as_labels(labels: Any, length: int) -> pl.Series:
    """A row's list of labels becomes a JSON array."""
    # Iterating over a frame would give its columns, and a sparse matrix hides its zeros.
    for conversion in ("to_numpy", "toarray"):
        if len(getattr(labels, "shape", ())) == 2 and hasattr(labels, conversion):
            labels = getattr(labels, conversion)()
    rows = labels.to_pylist() if hasattr(labels, "to_pylist") else labels
    if isinstance(rows, Iterable) and any(map(is_list, rows := list(rows))):
        # One column is one class a row, and not a list of one.
        if getattr(labels, "shape", ())[1:] == (1,):
            return as_column("label", np.ravel(labels), length)
        if not all(map(is_list, rows)):
            raise InputError("some rows of `labels` are lists, and others are not. Give each row a list")
        return as_column("label", [json.dumps([str(label) for label in row]) for row in rows], length)
    return as_column("label", labels, length)


def is_list(row: object) -> bool:
    return isinstance(row, list | tuple | set | frozenset | np.ndarray | pl.Series)


def as_column(name: str, values: ArrayLike, length: int) -> pl.Series:
    """As text, so that a class and a label of one value are spelled alike. A missing value stays missing."""
    array = np.asarray(values)
    if array.shape != (length,):
        raise InputError(f"`probs` needs {length} values of `{name}`, and their shape is {array.shape}")
    return pl.Series(name, pa.array(array.tolist(), from_pandas=True).cast(pa.string()))
