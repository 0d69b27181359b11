"""Prints the typed files, fields and columns of a classifier's and a chat pipeline's output folders."""

import json
import re
import sys
from pathlib import Path

import pyarrow.parquet as pq

# These map a user's names or a stage's settings, which are no part of the format.
FREE = {"files", "stages", "versions", "own", "inputs", "uncertainty"}
OPAQUE = {"settings", "matrix", "own"}


def fields(value, path):
    key = path.rsplit(".", 1)[-1]
    if key in OPAQUE or key in ("gpus", "processor"):
        yield f"{path}: any"
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from fields(inner, f"{path}.{'*' if key in FREE else name}")
    elif isinstance(value, list):
        yield f"{path}: list"
        for inner in value:
            yield from fields(inner, f"{path}[]")
    else:
        yield f"{path} = {value}" if key == "format" else f"{path}: {type(value).__name__}"


def describe(out):
    run = out / "latest"
    documents = [run / "manifest.json", *out.glob("store/*/*/artifact.json"), *out.glob("store/replies/*")]
    documents += out.glob("nights/*.json")
    documents += [path for path in run.glob("bundle/*.json") if path.name != "tokenizer.json"]
    for path in documents:
        name = re.sub("[0-9a-f]{32}|[0-9T.]{19}Z", "KEY", str(path.relative_to(out)))
        yield from fields(json.loads(path.read_text()), f"{name} ")
    yield from (str(path.relative_to(out)) for path in [*run.iterdir(), *run.glob("bundle/*")])
    for path in run.glob("tables/*/*.parquet"):
        table = f"latest/tables/{path.parent.name}"
        yield f"{table} format = {pq.read_metadata(path).metadata[b'duda_format'].decode()}"
        yield from (f"{table} .{column.name}: {column.type}" for column in pq.read_schema(path))


print("\n".join(sorted({line for out in sys.argv[1:] for line in describe(Path(out))})))
