"""Prints SciPy's paired test of two files of substitutes, in each of TSAR's ten metrics.

Each row is the second file's metric less the first's, its 95% interval, p, and p with Holm's correction.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy import stats


def read(path):
    lines = [line.split("\t") for line in Path(path).read_text().splitlines()]
    return {(cells[0], cells[1]): [cell.strip() for cell in cells[2:]] for cells in lines}


def judge(word, gold, predicted):
    votes = Counter(answer for answer in gold if answer and answer != word)
    counts = [votes[own] for own in dict.fromkeys(predicted) if own != word]
    hits = np.array([count > 0 for count in counts] + [False] * 10)
    precisions = hits * hits.cumsum() / np.arange(1, len(hits) + 1)
    top = [max(votes.values()) in counts[:k] for k in (1, 2, 3)]
    return [
        hits[0],
        *top,
        *(precisions[:k].sum() / k for k in (3, 5, 10)),
        *(hits[:k].any() for k in (3, 5, 10)),
    ]


gold, first, second = map(read, sys.argv[1:])
by_word = defaultdict(float)
for item, answers in gold.items():
    before, after = (np.array(judge(item[1], answers, run[item]), float) for run in (first, second))
    by_word[item[1].lower()] += after - before
rows = []
for sums in np.array(list(by_word.values())).T:
    test = stats.ttest_1samp(sums, 0)
    p = test.pvalue
    if len(set(np.abs(sums[sums != 0]))) == 1:
        p = stats.binomtest(int((sums > 0).sum()), int((sums != 0).sum())).pvalue
    rows.append([sums.sum() / len(gold), *np.array(test.confidence_interval()) * len(sums) / len(gold), p])
corrected = 0
for before, row in enumerate(sorted(rows, key=lambda row: row[3])):
    corrected = max(corrected, min(1, (len(rows) - before) * row[3]))
    row.append(corrected)
print(json.dumps(rows))
