"""Has DuckDB run one statement. Usage: execute.py SQL"""

import sys

import duckdb

duckdb.execute(sys.argv[1])
