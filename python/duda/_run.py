"""What a run leaves: its tables, its report and its bundle."""

import glob
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import polars as pl

from ._bundle import Bundle
from ._command import StrPath
from ._errors import InputError


@dataclass(frozen=True)
class Answer:
    """A question that the report opens with, answered in a few words and then in a sentence or two."""

    question: str
    short: str
    detail: str


class Run:
    """A finished run. `path` is its folder, or an output folder, whose latest run is taken."""

    def __init__(self, path: StrPath) -> None:
        folder = Path(path).expanduser()
        # With the link resolved, a later run does not change what this one reads.
        self.path = (folder / "latest" if (folder / "latest").exists() else folder).resolve()
        if not (self.path / "manifest.json").is_file():
            raise InputError(
                f"{path} holds no run. Give a run's folder, or the output folder of one that succeeded"
            )

    @property
    def tables(self) -> list[str]:
        """The names of its tables."""
        return sorted({part.parent.name for part in self.path.glob("tables/*/*.parquet")})

    def table(self, name: str) -> pl.DataFrame:
        """One table, whole."""
        if name not in self.tables:
            raise InputError(f"there is no table `{name}`; there are: {', '.join(self.tables)}")
        parts = [pl.read_parquet(part, glob=False) for part in self._parts(name)]
        return pl.concat(parts, how="diagonal_relaxed")

    def sql(self, query: str, parameters: Sequence[object] = ()) -> pl.DataFrame:
        """DuckDB's answer to a query over the tables. Each `?` in the query takes one of `parameters`."""
        import duckdb  # It takes a while to load, and a service needs none of it.

        with duckdb.connect() as connection:
            for name in self.tables:
                parts = [glob.escape(str(part)) for part in self._parts(name)]
                connection.read_parquet(parts, union_by_name=True, hive_partitioning=False).create_view(name)
            try:
                answer: pl.DataFrame = connection.sql(query, params=list(parameters)).pl()
            except duckdb.Error as error:
                raise InputError(f"the query cannot be run: {error}") from error
        return answer

    @property
    def report(self) -> Path:
        """The report's page."""
        return self._existing("report.html", "Add a `report` stage to its pipeline")

    @cached_property
    def bundle(self) -> Bundle:
        """Its classifier, which is loaded on first use."""
        return Bundle(self._existing("bundle", "Add a `bundle` stage to its pipeline"))

    @cached_property
    def student(self) -> Bundle:
        """The smaller classifier of a study with `student=True`."""
        return Bundle(self._existing("student", "Give the study `student=True`"))

    @property
    def answers(self) -> list[Answer]:
        """What the report opens with. Empty if there is no report."""
        return [Answer(own["question"], own["short"], own["detail"]) for own in self._first_screen["answers"]]

    @property
    def alarms(self) -> list[str]:
        """What the report says to look at before trusting its answers."""
        return list(self._first_screen["alarms"])

    @cached_property
    def _first_screen(self) -> Any:
        path = self.path / "report" / "answers.json"
        screen = json.loads(path.read_bytes()) if path.exists() else {"alarms": [], "answers": []}
        gates = json.loads((self.path / "manifest.json").read_bytes()).get("gates") or []
        return screen | {"alarms": [f"A gate tripped: {gate}" for gate in gates] + screen["alarms"]}

    def _parts(self, table: str) -> list[Path]:
        return sorted((self.path / "tables" / table).glob("*.parquet"))

    def _existing(self, name: str, remedy: str) -> Path:
        if not (self.path / name).exists():
            raise InputError(f"the run {self.path} has no {name}. {remedy}")
        return self.path / name

    def __repr__(self) -> str:
        return f"duda.Run({str(self.path)!r})"

    def __str__(self) -> str:
        lines = [f"Look at this first: {alarm}" for alarm in self.alarms]
        lines += [f"{answer.question} {answer.short}\n    {answer.detail}" for answer in self.answers]
        return "\n".join([*lines, repr(self)])

    def _repr_html_(self) -> str:
        alarms = [f"<p><b>Look at this first:</b> {as_html(alarm)}</p>" for alarm in self.alarms]
        answers = [
            f"<p>{as_html(answer.question)} <b>{as_html(answer.short)}</b><br>{as_html(answer.detail)}</p>"
            for answer in self.answers
        ]
        place = f"<p>The run is in <code>{escape(str(self.path))}</code>.</p>"
        # The classes keep a notebook from reading a label's dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join([*alarms, *answers, place])}</div>'


def as_html(text: str) -> str:
    """The report's sentences have names in backticks."""
    return re.sub("`([^`]*)`", r"<code>\1</code>", escape(text))
