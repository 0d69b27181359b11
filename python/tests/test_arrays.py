import numpy as np
import pandas as pd
import pytest

import duda

# Not in sorted order.
CLASSES = ["spam", "billing", "login"]


def calibrated(rows, seed):
    """Labels that are drawn from their own probabilities."""
    rng = np.random.default_rng(seed)
    probs = rng.dirichlet([0.15] * 3, rows)
    return (probs.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1), probs


def test_planted_labels_are_found_however_they_are_given():
    probs = np.full((300, 3), 0.02)
    labels = np.arange(300) % 3
    probs[np.arange(300), labels] = 0.96
    planted = [7, 101, 250]
    labels[planted] = (labels[planted] + 1) % 3
    issues = duda.label_issues(labels, probs, classes=CLASSES)
    assert sorted(issues["id"][:3]) == sorted(issues.filter("flagged")["id"]) == planted
    assert issues.filter(id=7).select("label", "suggested").row(0) == ("login", "billing")
    named = pd.Series(np.array(CLASSES)[labels], index=range(300, 0, -1))
    assert duda.label_issues(named, pd.DataFrame(probs), classes=np.array(CLASSES)).equals(issues)
    assert duda.label_issues(labels.astype(float), probs.tolist())["id"].equals(issues["id"])


def test_a_rule_keeps_its_promise_on_new_rows():
    labels, probs = calibrated(4000, seed=0)
    rule = duda.rule(labels, probs, classes=CLASSES, target_error=0.05)
    limits = np.array([rule.thresholds[name] for name in CLASSES])

    def kept(probs):
        return 1 - probs.max(axis=1) <= limits[probs.argmax(axis=1)]

    assert rule.decisions["id"].to_list() == list(range(4000))
    assert (kept(probs) != (rule.decisions["decision"] == "keep").to_numpy()).sum() <= 1
    labels, probs = calibrated(200_000, seed=1)
    assert 0.03 < (probs.argmax(axis=1) != labels)[kept(probs)].mean() <= 0.05
    assert rule.summary["decided"][0] == pytest.approx(kept(probs).mean(), abs=0.04)


def test_bad_arrays_are_refused():
    labels, probs = calibrated(200, seed=0)
    for arguments, phrase in [
        ((labels[1:], probs), "200 values"),
        ((labels, probs[:, 0]), "shape"),
        ((labels, 2 * probs), "sum"),
        ((np.array(CLASSES)[labels], probs), "order"),
    ]:
        with pytest.raises(duda.InputError, match=phrase):
            duda.label_issues(*arguments)


def test_several_labels_are_lists_or_a_matrix_of_zeros_and_ones():
    flags = np.random.default_rng(0).random((400, 3)) < 0.3
    probs = np.where(flags, 0.99, 0.002)
    planted = [7, 101, 250]
    flags[planted, [0, 1, 2]] ^= True
    issues = duda.label_issues(flags.astype(int), probs, classes=CLASSES)
    assert sorted(issues["id"][:3]) == sorted(issues.filter("flagged")["id"]) == planted
    names = [[name for name, has in zip(CLASSES, row, strict=True) if has] for row in flags]
    positions = pd.Series([np.flatnonzero(row) for row in flags])
    for labels in [names, positions, pd.DataFrame(flags)]:
        assert duda.label_issues(labels, probs, classes=CLASSES).equals(issues)
    assert duda.rule(names, probs, classes=CLASSES).summary["decided"][0] > 0.9
