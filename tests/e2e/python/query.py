"""Prints each query's rows as a line of JSON, with a run's tables as views. Usage: query.py RUN SQL..."""

import json
import sys
from pathlib import Path

import duckdb

for table in Path(sys.argv[1], "tables").iterdir():
    duckdb.read_parquet(f"{table}/*.parquet").create_view(table.name)
for query in sys.argv[2:]:
    print(json.dumps(duckdb.sql(query).fetchall()))
