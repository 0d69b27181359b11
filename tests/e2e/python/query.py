"""Prints a query's rows as JSON, with each table of a run as a view. Usage: query.py RUN SQL"""

import json
import sys
from pathlib import Path

import duckdb

for table in Path(sys.argv[1], "tables").iterdir():
    duckdb.read_parquet(f"{table}/*.parquet").create_view(table.name)
print(json.dumps(duckdb.sql(sys.argv[2]).fetchall()))
