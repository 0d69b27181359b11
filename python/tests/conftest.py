"""`tests/e2e/package.rs` runs these in a folder that `duda init` made, which also has the model `tiny`."""

import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import duda


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).parents[2]


@pytest.fixture(scope="session")
def command():
    def run(*args):
        return subprocess.run([Path(sys.executable).with_name("duda"), *args], capture_output=True, text=True)

    return run


@pytest.fixture(scope="session")
def rows():
    pairs = pl.read_csv("data/pairs.csv")
    return pairs.unpivot(["complex", "simple"], index="topic", variable_name="label", value_name="text")


@pytest.fixture(scope="session")
def settings():
    return {"model": "tiny", "effort": "quick", "target_error": 0.6}


@pytest.fixture(scope="session")
def run(rows, settings, tmp_path_factory):
    # These characters mean something to a glob, to SQL and to HTML.
    folder = tmp_path_factory.mktemp("study") / "it's [a] <b>"
    folder.mkdir()
    rows.write_csv(folder / "rows.csv")
    return duda.study(folder / "rows.csv", out=folder / "out", **settings)
