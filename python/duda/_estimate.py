"""`duda estimate`."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ._command import call, command_line
from ._errors import raise_any
from ._frames import Rows, as_file
from ._pipelines import class_list


def estimate(
    data: Rows,
    *,
    predicted: str,
    label: str | None = None,
    confidence: str | None = None,
    classes: Sequence[str] | None = None,
    random_labels: bool = False,
) -> pl.DataFrame:
    """Each class's `share` of a batch, with a 95% interval from `low` to `high`.

    `data` has a model's answer on every row, and people's labels on the rows that `duda estimate --draw`
    marked. `random_labels` declares that you drew the labelled rows at random yourself.
    """
    with tempfile.TemporaryDirectory() as scratch:
        line = command_line(
            "estimate",
            [as_file(data, Path(scratch, "frame"))],
            predicted=predicted,
            label=label,
            confidence=confidence,
            classes=class_list(classes),
            random_labels=random_labels,
            json=True,
        )
        reply = call(line, is_quiet=True)
    raise_any(reply)
    return pl.DataFrame(reply["rows"])
