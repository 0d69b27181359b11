"""The README's Python, the notebook and the HTTP service, on the tiny model."""

import json
import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient


def on_the_tiny_model(code):
    return code.replace('effort="quick"', f'effort="quick", model="{Path("tiny").resolve()}"')


def test_the_readmes_example_runs(checkout, capsys):
    [code] = re.findall(r"```python\n(.*?)```", (checkout / "README.md").read_text(), re.S)
    exec(on_the_tiny_model(code), {})
    assert "decision" in capsys.readouterr().out


def test_the_notebook_runs_and_shows_progress_and_answers(checkout, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    notebook = nbformat.read(checkout / "examples/tour.ipynb", as_version=4)
    for cell in notebook.cells:
        cell.source = on_the_tiny_model(cell.source)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    [study] = [cell for cell in notebook.cells if cell.cell_type == "code" and "duda.study" in cell.source]
    shown = [output.data for output in study.outputs if "data" in output]
    assert shown[0]["text/plain"].startswith("done") and "How good" in shown[-1]["text/html"]


@pytest.mark.filterwarnings("ignore::duda.DudaWarning")
def test_the_service_answers_from_forked_workers(checkout, run, rows):
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    flags = [
        "--preload",
        "--workers=2",
        "--threads=4",
        f"--bind=fd://{listener.fileno()}",
        "--no-control-socket",
    ]
    with listener:
        server = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "gunicorn",
                *flags,
                f"--pythonpath={checkout / 'examples'}",
                "service:app",
            ],
            env=os.environ | {"BUNDLE": str(run.bundle.path)},
            pass_fds=[listener.fileno()],
        )

    def post(body):
        connection = HTTPConnection("127.0.0.1", port, timeout=120)
        connection.request("POST", "/predict", json.dumps(body), {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, json.load(response)

    try:
        texts = rows["text"][:40]
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(post, [{"texts": [text]} for text in texts]))
        assert answers == [(200, {"rows": run.bundle.predict(text).to_dicts()}) for text in texts]
        assert [post(body)[0] for body in [[], {"texts": "a"}, {"texts": [1]}]] == [400] * 3
    finally:
        server.terminate()
        server.wait()
