import polars as pl
import pytest

import duda

LABELS = ["no", "no", "yes"] * 100
# Every fifth answer is `yes` whatever the label, and is stated with less confidence.
FRAME = pl.DataFrame(
    {
        "label": LABELS,
        "guess": ["yes" if row % 5 == 0 else label for row, label in enumerate(LABELS)],
        "sure": [2 if row % 5 == 0 else 5 for row in range(len(LABELS))],
    }
)


def test_a_frame_of_answers_is_audited(tmp_path):
    run = duda.study(FRAME, predicted="guess", confidence="sure", out=tmp_path / "out")
    tested = run.table("answers").filter(pl.col("role") == "test")
    assert (tested.height, tested["correct"].sum()) == (300, 260)


def test_shares_come_from_labels_that_are_declared_random():
    batch = FRAME.with_columns(label=pl.when(pl.int_range(pl.len()) < 90).then("label"))
    with pytest.raises(duda.InputError, match="did not draw"):
        duda.estimate(batch, predicted="guess")
    shares = duda.estimate(batch, predicted="guess", confidence="sure", random_labels=True)
    assert shares.columns == ["class", "share", "low", "high"]
    name, _, low, high = shares.row(1)
    assert name == "yes" and low < 1 / 3 < high < 0.4


def test_a_bundle_with_no_cascade_refuses_a_chat_server(run):
    with pytest.raises(duda.InputError, match="holds no cascade"):
        duda.Bundle(run.bundle.path, chat_url="http://127.0.0.1:9/v1")
