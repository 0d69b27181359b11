"""Hands a data frame to the command as a Parquet file."""

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from ._command import StrPath
from ._errors import InputError

# In a study's folder. Each frame has a folder there that is named by its content.
FRAMES = "frames"
HASH_DIGITS = 16


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class PandasFrame(Protocol):
    @property
    def iloc(self) -> Any: ...


Rows = StrPath | ArrowStream | PandasFrame | pl.LazyFrame | Mapping[str, Any]


def as_file(rows: Rows, out: Path, suffix: str = "") -> Path:
    """A frame is saved in the study's folder, so that the study's pipeline can run again without Python."""
    if isinstance(rows, str | os.PathLike):
        return Path(rows)
    buffer = pa.BufferOutputStream()
    try:
        pq.write_table(as_table(rows), buffer)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(f"give a file's path, or a data frame that Arrow can hold: {error}") from error
    content = buffer.getvalue()
    folder = out / FRAMES / hashlib.sha256(content).hexdigest()[:HASH_DIGITS]
    folder.mkdir(parents=True, exist_ok=True)
    # The study takes its name from the file's.
    path = folder / f"{out.resolve().name}{suffix}.parquet"
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        Path(scratch, "partial").write_bytes(content)
        return Path(scratch, "partial").replace(path)


def remove_others(out: Path, kept: list[Path]) -> None:
    """Removes the frames of the folder's earlier studies."""
    for folder in (out / FRAMES).glob("[0-9a-f]" * HASH_DIGITS):
        if not any(path.resolve().is_relative_to(folder.resolve()) for path in kept):
            shutil.rmtree(folder)


def as_table(rows: Any) -> Any:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(rows, pandas.DataFrame):
        # Objects, categories and periods become the text that a CSV file would hold. Lists stay lists.
        texts = [name for name, kind in rows.dtypes.items() if kind.kind == "O" and not has_lists(rows[name])]
        return pa.Table.from_pandas(rows.astype(dict.fromkeys(texts, "string")), preserve_index=False)
    if isinstance(rows, pl.DataFrame | pl.LazyFrame):
        return rows.lazy().collect().to_arrow()
    return pa.table(rows)


def has_lists(column: Any) -> bool:
    return any(isinstance(value, list | tuple | np.ndarray) for value in column)
