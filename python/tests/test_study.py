import json
import os
import signal
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

import duda

QUICKSTART = "pipelines/quickstart.yaml"


def as_pandas(rows):
    frame = pd.DataFrame(rows.to_dict(as_series=False), index=range(5, 5 + 2 * len(rows), 2))
    return frame.astype({"label": "category", "text": object})


def test_each_kind_of_frame_gives_the_study_of_the_file(rows, run, settings, tmp_path):
    for frame in [as_pandas(rows), rows, rows.to_arrow()]:
        own = duda.study(frame, out=tmp_path, **settings)
        for table in ["predictions", "metrics", "rules", "slices"]:
            assert own.table(table).equals(run.table(table)), table
    assert len(list(tmp_path.glob("frames/*/*"))) == 1


def test_pandas_own_types_are_read_as_its_csv_has_them(rows, settings, tmp_path):
    frame = as_pandas(rows).iloc[::8]
    months = pd.period_range("2025-01", periods=2, freq="M")
    frame = frame.assign(label=months[frame["label"].cat.codes], size=pd.cut(range(len(frame)), 3))
    frame = frame.assign(topic=[7, "seven"] * (len(frame) // 2))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    own, saved = (duda.study(data, out=tmp_path, **settings) for data in [frame, tmp_path / "rows.csv"])
    assert own.table("examples").drop("source_row").equals(saved.table("examples").drop("source_row"))
    assert set(own.table("examples")["label"]) == {"2025-01", "2025-02"}


def test_tables_and_sql_agree_with_the_command(run, command):
    query = "select count(*) as n from predictions where predicted = 'simple'"
    printed = command("query", query, "--out", run.path.parents[1], "--format", "json").stdout
    assert run.sql(query.replace("'simple'", "?"), ["simple"]).to_dicts() == json.loads(printed)
    assert run.table("predictions").filter(predicted="simple").height == json.loads(printed)[0]["n"] > 0
    assert all(run.table(name).height == run.sql(f"from {name}").height for name in run.tables)


def test_a_run_opens_again_and_displays_its_answers(run):
    again = duda.Run(run.path.parents[1])
    assert again.report == run.report and run.answers[0].short in run.report.read_text()
    assert run.answers[0].short in again._repr_html_() and "[a] <b>" not in again._repr_html_()


def test_errors_have_the_commands_message(rows, run, command, tmp_path):
    with pytest.raises(duda.InputError) as raised:
        duda.study("data/pairs.csv", text="-absent")
    assert command("study", "data/pairs.csv", "--text=-absent").stderr == f"error: {raised.value}\n"
    for fault, phrase in [
        (lambda: duda.study(rows, effort="fast", out=tmp_path), "quick, full"),
        (lambda: duda.study(rows, classes=["a,b", "c"], out=tmp_path), "comma"),
        (lambda: duda.study(3, out=tmp_path), "data frame"),
        (lambda: duda.run(QUICKSTART, set={"corpus.limt": 9}, out=tmp_path), "limit"),
        (lambda: duda.Run(tmp_path), "holds no run"),
        (lambda: run.table("../tables"), "predictions"),
        (lambda: run.sql("select absent from metrics"), "absent"),
        (lambda: run.student, "student=True"),
    ]:
        with pytest.raises(duda.InputError, match=phrase):
            fault()


def test_settings_reach_the_pipeline_and_progress_is_shown(tmp_path, capsys):
    run = duda.run(QUICKSTART, "corpus", set={"corpus.limit": 7}, out=tmp_path)
    assert run.table("examples").height == 14 and "done   corpus" in capsys.readouterr().err


def test_a_tripped_gate_raises_with_its_run(run, tmp_path):
    out = run.path.parents[1]
    gated = tmp_path / "gated.yaml"
    gated.write_text((out / "pipeline.yaml").read_text() + "gates: [{metric: accuracy, at_least: 0.999}]\n")
    with pytest.raises(duda.GateError, match="accuracy") as raised:
        duda.run(gated, out=tmp_path / "out", store=out / "store")
    assert raised.value.run.alarms[0].startswith("A gate tripped")
    assert raised.value.run.table("metrics").filter(pl.col("metric") == "accuracy").height


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_the_work_stops_with_python(stop, tmp_path):
    settings = {"finetune.epochs": 100_000, "finetune.patience": 100_000}
    script = f"""
import duda, signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
signal.alarm(300)  # It ends a test that would hang.
duda.run({QUICKSTART!r}, set={settings}, out={str(tmp_path)!r})
"""
    # The command inherits standard error only from a terminal, and then closes it as it ends.
    screen, terminal = os.openpty()
    python = subprocess.Popen(
        [sys.executable, "-c", script], stderr=terminal, env=os.environ | {"TERM": "xterm"}
    )
    os.close(terminal)
    shown = b""
    while b"finetune[" not in shown or b"so far" not in shown:
        shown += os.read(screen, 4096)
    python.send_signal(stop)
    with pytest.raises(OSError):
        while True:
            shown += os.read(screen, 4096)
    assert python.wait() == -stop and (b"KeyboardInterrupt" in shown) == (stop == signal.SIGINT)
    [manifest] = tmp_path.glob("runs/*/manifest.json")
    assert json.loads(manifest.read_text())["status"] == "interrupted"


def test_a_column_of_lists_or_several_columns_give_a_text_several_labels(rows, settings, tmp_path):
    frame = as_pandas(rows).iloc[::4]
    wide = frame[["text"]].assign(comma=frame.text.str.contains(","), hard=frame.label == "complex")
    lists = [[name for name in ["comma", "hard"] if row[name]] for _, row in wide.iterrows()]
    run = duda.study(wide, label=["comma", "hard"], out=tmp_path, **settings)
    listed = duda.study(frame[["text"]].assign(tags=lists), out=tmp_path, **settings)
    assert listed.table("predictions").equals(run.table("predictions"))
    judged = run.bundle.predict(frame.text)
    assert judged["labels"].list.join("|").equals(judged["label"]) and "comma|hard" in judged["label"]
