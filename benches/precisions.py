"""How far `precision: auto` moves a study's figures from f32's, for each family of models."""

import csv
import json
import random
import re
from pathlib import Path

from common_stages import Json
from harness import CHECKPOINTS, Bench, Timing, query
from printing import print_header, print_row
from probe_peer import read

ON_BANKING = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "distilbert/distilbert-base-uncased",
    "sentence-transformers/all-mpnet-base-v2",
    "FacebookAI/xlm-roberta-base",
    "answerdotai/ModernBERT-base",
    CHECKPOINTS[768],
]
SEEDS = [1, 2, 3]
TEXTS = 1540
ROUNDED = ["freeze", "embed", "finetune"]
SCORES = ["softmax", "fde_hist", "fde_kde", "fde_margin", "mahalanobis", "relative_mahalanobis", "gmm", "knn"]
FIGURES = """select concat_ws(' ', method, reduction, metric), avg(value) from metrics
    where fold = 0 and (metric = 'auroc' or (method = 'classifier' and metric = 'accuracy')) group by all"""


def banking(bench: Bench, data: Path) -> str:
    path = bench.folder / "banking.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label", "role"])
        for role in ["train", "test"]:
            rows = random.Random(0).sample(read(str(data / f"banking77/{role}.csv")), TEXTS)
            writer.writerows((*row, role) for row in rows)
    return str(path)


def study(corpus: str, model: str, seeds: list[int], precision: str) -> Json:
    stages: Json = {
        "corpus": {"path": corpus, "text": "text", "label": "label"},
        "model": {"kind": "checkpoint", "name": model},
        "split": {"role_column": "role"},
        "tokenize": {},
        "freeze": {"top_layers": 2},
        "embed": {},
        "probe": {},
        "finetune": {"matrix": {"seed": seeds}, "epochs": 3, "batch_size": 32, "learning_rate": 5e-4},
        "export": {},
        "infer": {},
        "extract": {},
        "density": {"estimator": "histogram"},
        "kde": {"kind": "density", "estimator": "kde"},
        **{method: {"kind": "score", "method": method} for method in SCORES},
        "evaluate": {},
    }
    stages["finetune"]["warmup"] = 0.1
    stages["fde_hist"]["reads"], stages["fde_kde"]["reads"] = ["density"], ["kde"]
    return stages | {stage: stages[stage] | {"precision": precision} for stage in ROUNDED}


def with_dropout(stages: Json, precision: str) -> Json:
    left_out = [*SCORES[1:], "extract", "density", "kde", "evaluate"]
    kept = {name: stage for name, stage in stages.items() if name not in left_out}
    dropout = {"passes": 5, "precision": precision}
    return kept | {"dropout": dropout, "mcd": {"kind": "score", "method": "mcd"}, "evaluate": {}}


def figures(run: Timing) -> dict[str, float]:
    probe = query(run, "select 'probe accuracy', avg(accuracy) from baselines where name = 'probe'")
    return {name: value for name, value in query(run, FIGURES) + probe if value is not None}


def choices(run: Timing) -> dict[str, str]:
    """By the last word of what was computed."""
    notes = json.loads(Path(run.result["run"], "manifest.json").read_text())["notes"]
    return dict(re.findall(r"(\w+) were computed in (\w+)", " ".join(notes)))


def compare(bench: Bench, name: str, corpus: str, model: str) -> None:
    """Training is compared by the mean over the seeds, and dropout on one model that trained in f32."""
    sides = []
    for precision in ["f32", "auto"]:
        trained = bench.duda(study(corpus, model, SEEDS, precision))
        sampled = bench.duda(with_dropout(study(corpus, model, SEEDS[:1], "f32"), precision))
        sides.append(figures(sampled) | figures(trained))
    exact, found = sides
    changes = {figure: found[figure] - exact[figure] for figure in exact}
    worst = max((figure for figure in changes if figure.endswith("auroc")), key=lambda own: abs(changes[own]))
    taken = choices(sampled) | choices(trained)
    print_row(
        model.split("/")[1],
        name,
        ", ".join(taken.get(work, "f32") for work in ["layers", "embeddings", "products", "passes"]),
        f"{exact['classifier accuracy']:.3f}, {changes['classifier accuracy']:+.3f}",
        f"{changes['probe accuracy']:+.3f}",
        f"{changes[worst]:+.3f}, {worst.removesuffix(' auroc')}",
    )


def precisions(bench: Bench, data: Path) -> None:
    """`data` is the tests' folder of public data."""
    columns = [
        "freeze, embed, training, dropout",
        "accuracy in f32, change",
        "probe",
        "largest change of an AUROC",
    ]
    print_header("auto against f32", "model", "texts", *columns)
    compare(bench, bench.source, bench.corpus(TEXTS, TEXTS), CHECKPOINTS[384])
    for model in ON_BANKING:
        compare(bench, "Banking77", banking(bench, data), model)
