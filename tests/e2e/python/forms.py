"""Saves a table in the forms that pandas, Dask and Spark write. Usage: forms.py FILE"""

import sys
from pathlib import Path

import pandas as pd

source = sys.argv[1]
table = pd.read_csv(source) if source.endswith(".csv") else pd.read_parquet(source)
table.to_json("lines.json", orient="records", lines=True)
table.to_json("array.json", orient="records", indent=2)
table.to_parquet("brotli.parquet", compression="brotli")
table.assign(half=table.index % 2).to_parquet("partitioned", partition_cols=["half"])

size = -(-len(table) // 12)
for folder in map(Path, ["parts", "parts.parquet", "unlike"]):
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    (folder / ".part.0.parquet.crc").touch()
    for number in range(12):
        part = table[number * size : (number + 1) * size]
        if folder.name == "unlike" and number == 1:
            part = part.assign(extra=1)
        part.to_parquet(folder / f"part.{number}.parquet", index=False)
