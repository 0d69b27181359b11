"""The stages that every measured pipeline starts with."""

from typing import Any

Json = dict[str, Any]
# What a stage reads to run the imported classifier, and to train one.
SERVED = ["import", "tokenize", "split"]
TRAINED = ["model", "tokenize", "split"]


def common_stages(corpus: str, model: str) -> Json:
    return {
        "corpus": {"path": corpus, "text": "text", "label": "label"},
        "split": {"reads": ["corpus"], "role_column": "role"},
        "model": {"kind": "checkpoint", "name": model},
        "import": {"reads": ["split"], "path": model, "labels": ["complex", "simple"]},
        "tokenize": {"reads": ["corpus", "model"]},
    }


def served_stages(corpus: str, model: str) -> Json:
    """Only those of a pipeline that imports its classifier."""
    stages = common_stages(corpus, model) | {"tokenize": {"reads": ["corpus", "import"]}}
    del stages["model"]
    return stages
