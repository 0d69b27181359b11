import pandas as pd
import polars as pl
import pytest

import duda

pytestmark = pytest.mark.filterwarnings("ignore::duda.DudaWarning")


def test_a_study_of_pairs_takes_tuples_and_frames(settings, tmp_path):
    rewrites = pl.read_csv("data/pairs.csv").head(100)
    forward = rewrites.select(before="complex", after="simple", label=pl.lit("simpler"))
    backward = rewrites.select(before="simple", after="complex", label=pl.lit("harder"))
    rows = pl.concat([forward, backward])
    run = duda.study(
        rows[20:180], test=rows[:20].vstack(rows[180:]), text=["before", "after"], out=tmp_path, **settings
    )
    assert run.bundle.pair_columns == ["before", "after"]

    pairs = rows.select("before", "after").head(5).rows()
    judged = run.bundle.predict(pairs)
    assert judged.select("text", "second_text").rows() == pairs
    by_name = rows.head(5).select("label", "after", "before")
    for frame in [by_name, by_name.to_arrow(), pd.DataFrame(pairs, columns=["a", "b"])]:
        assert run.bundle.predict(frame).equals(judged)
    assert run.bundle.predict([("Hola.", None)])["reason"].to_list() == ["empty"]
    for wrong in ["Hola.", ["Sí", "No"], by_name.drop("after"), [("a", "b", "c")]]:
        with pytest.raises(duda.InputError, match="pairs of texts"):
            run.bundle.predict(wrong)
