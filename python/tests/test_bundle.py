import multiprocessing
import pickle
import shutil
import signal
import warnings
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import duda

pytestmark = pytest.mark.filterwarnings("ignore::duda.DudaWarning")


@pytest.fixture(scope="module")
def texts():
    return pl.read_csv("data/pairs.csv").tail(100).unpivot(["complex", "simple"])["value"].to_list()


def decisions(bundle, texts):
    return [bundle.predict(text).select("label", "probability", "decision").row(0) for text in texts]


def test_the_rows_are_the_commands(run, texts, command, tmp_path):
    pl.DataFrame({"text": [*texts, " a\u0301  b\n", "larga " * 9000]}).write_parquet(tmp_path / "in.parquet")
    flags = ["--model", run.bundle.path, "--top", "2", "--output", tmp_path / "out.parquet"]
    assert command("predict", tmp_path / "in.parquet", *flags).returncode == 0
    expected = pl.read_parquet(tmp_path / "out.parquet")
    with pytest.warns(duda.DudaWarning, match="too_long"):
        assert run.bundle.predict(pl.read_parquet(tmp_path / "in.parquet")["text"], top=2).equals(expected)
    assert set(expected["decision"]) == {"keep", "simplify", "review"}
    alone = pl.concat(run.bundle.predict([text], top=2) for text in texts)
    assert alone.drop("line").equals(expected.head(len(texts)).drop("line"))


def test_every_text_keeps_its_row(run):
    given = ["Hola.", None, " ", "Adiós."]
    for column in [given, iter(given), pd.Series(given), pd.Series(given, dtype="string"), pa.array(given)]:
        rows = run.bundle.predict(column)
        assert rows["text"].to_list() == ["Hola.", "", "", "Adiós."]
        assert rows[1:3].select("decision", "reason").rows() == [("review", "empty")] * 2
    assert run.bundle.predict([]).schema == rows.schema


@pytest.mark.parametrize(
    "given", [pd.DataFrame({"text": ["a"]}), pa.table({"text": ["a"]}), {"a": 1}, ["a", 1]]
)
def test_what_is_not_texts_is_refused(run, given):
    with pytest.raises(duda.InputError, match="takes texts"):
        run.bundle.predict(given)


def test_threads_and_forks_share_one_loading(run, texts, tmp_path):
    expected = decisions(run.bundle, texts[:40])
    bundle = duda.Bundle(shutil.copytree(run.bundle.path, tmp_path / "copy"))
    shutil.rmtree(bundle.path)

    def in_fork():
        # A fork that hangs is ended.
        signal.alarm(120)
        assert bundle.predict(texts * 10).to_dicts()[39]["probability"] == expected[39][1]
        rows = [bundle.predict(text).to_dicts()[0] for text in texts[:40]]
        assert [(row["label"], row["probability"], row["decision"]) for row in rows] == expected
        bundle.close()

    with ThreadPoolExecutor(8) as pool, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        answers = [pool.submit(decisions, bundle, texts[:40]) for _ in range(8)]
        forks = [multiprocessing.get_context("fork").Process(target=in_fork) for _ in range(3)]
        for fork in forks:
            fork.start()
        for fork in forks:
            fork.join()
    assert [fork.exitcode for fork in forks] == [0] * 3
    assert [answer.result() for answer in answers] == [expected] * 8
    assert decisions(bundle, texts[:40]) == expected


def test_an_interrupted_call_leaves_the_next_its_own_answer(run, texts):
    expected = decisions(run.bundle, texts[:3])
    many = [" ".join(texts)] * 2000
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    with pytest.raises(KeyboardInterrupt):
        run.bundle.predict(many)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    assert decisions(run.bundle, texts[:3]) == expected


def test_it_is_pickled_closed_and_refused(run, texts, tmp_path):
    with pickle.loads(pickle.dumps(run.bundle)) as copy:
        assert copy.predict(texts).equals(run.bundle.predict(texts)) and copy.classes == run.bundle.classes
    with pytest.raises(duda.DudaError, match="closed"):
        copy.predict(texts)
    with pytest.raises(duda.InputError, match="bundle"):
        duda.Bundle(tmp_path)
