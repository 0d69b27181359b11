"""Holds a run's `classes` against scikit-learn, and prints how many it compared. Usage: classes.py RUN"""

import sys

import duckdb
import numpy as np
from sklearn.metrics import classification_report


def table(name):
    return f"'{sys.argv[1]}/tables/{name}/*.parquet'"


tested = f"from {table('predictions')} join {table('examples')} using (id) where role = 'test' and member = 0"
labels, predicted = zip(*duckdb.sql(f"select label, predicted {tested}").fetchall(), strict=True)
expected = classification_report(labels, predicted, output_dict=True, zero_division=np.nan)
rows = duckdb.sql(f"select class, n, precision, recall, f1 from {table('classes')}").fetchall()
for name, *found in rows:
    theirs = [expected[name][key] for key in ("support", "precision", "recall", "f1-score")]
    np.testing.assert_allclose(np.array(found, dtype=float), theirs, atol=1e-12, err_msg=name)
print(len(rows))
