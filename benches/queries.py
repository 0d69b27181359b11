"""Times `duda query` beside DuckDB, over a table of a million rows."""

import subprocess
import timeit
from collections.abc import Callable
from functools import partial

from harness import Bench, query
from printing import print_header, print_row

TEXTS = 100_000
FOLDS = 10
QUERIES = {
    "count": "select count(*) from folds where role = 'test'",
    "group": "select fold, role, count(*), avg(id) from folds group by fold, role",
    "join": "select label, fold, count(*) from folds join examples using (id) group by label, fold",
    "sort": "select id, fold from folds order by role desc, id desc, fold limit 10",
    "window": "select max(n) from (select row_number() over (partition by role order by id) as n from folds)",
    "subquery": "select count(*) from folds where id in (select id from examples where text like '%ción%')",
}


def best_of_three(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=3))


def queries(bench: Bench) -> None:
    corpus = {"path": bench.corpus(0, TEXTS), "text": "text", "label": "label"}
    run = bench.duda({"corpus": corpus, "split": {"reads": ["corpus"], "folds": FOLDS}})
    [(rows,)] = query(run, "select count(*) from folds")
    print_header(f"Queries over {rows:,} rows, the best of three", "query", "duda", "DuckDB", "ratio")
    for name, sql in QUERIES.items():
        command = [str(bench.binary), "query", "--out", str(bench.folder / "out"), sql]
        ours = best_of_three(partial(subprocess.run, command, check=True, capture_output=True))
        theirs = best_of_three(partial(query, run, sql))
        print_row(name, f"{ours:.2f} s", f"{theirs:.3f} s", f"{ours / theirs:.0f}×")
