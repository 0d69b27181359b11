"""`duda study` with its default settings on public data: how good the result is, and how long it takes."""

import csv
import random
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean

from harness import Bench, Timing, peers, query, together
from printing import print_header, print_row
from probe_peer import read

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
DRAWS = 3
FIGURES = """select
    (select value from metrics where method = 'classifier' and metric = 'accuracy' and fold is null),
    (select accuracy from baselines where name = 'probe'),
    (select accuracy from baselines where name = 'ngrams')"""


def study(bench: Bench, name: str, *arguments: str | Path) -> Timing:
    command = [bench.binary, "study", *arguments, "--out", bench.folder / name, "--json"]
    return together([[str(part) for part in command]])[0]


def draw(train: Path, count: int, seed: int, to: Path) -> Path:
    """So many rows of each class."""
    classes = defaultdict(list)
    for row in read(str(train)):
        classes[row[1]].append(row)
    rng = random.Random(seed)
    with to.open("w", encoding="utf-8", newline="") as file:
        sample = [row for rows in classes.values() for row in rng.sample(rows, count)]
        csv.writer(file).writerows([["text", "category"], *sample])
    return to


def show(name: str, *runs: Timing) -> None:
    """The mean over the runs."""
    figures = zip(*(query(run, FIGURES)[0] for run in runs), strict=True)
    winners = [
        run.result["answers"][-1]["short"]
        for run in runs
        if "race" in Path(run.result["pipeline"]).read_text()
    ]
    seconds = f"{mean(run.seconds for run in runs):.0f} s"
    print_row(name, *(f"{mean(own):.2%}" for own in figures), seconds, ", ".join(winners))


def studies(bench: Bench, data: Path) -> None:
    """`data` is the tests' folder of public data."""
    train, test = data / "banking77/train.csv", data / "banking77/test.csv"
    print_header("duda study", "data", "accuracy", "probe", "n-grams", "time", "winner")
    (peer,) = peers("probe_peer.py", [{"model": ENGLISH, "train": str(train), "test": str(test)}])
    print_row(
        "Banking77, PyTorch and scikit-learn",
        f"{peer.result['accuracy']:.2%}",
        "",
        "",
        f"{peer.seconds:.0f} s",
        "",
    )
    show("Banking77, quick", study(bench, "quick", train, "--test", test, "--effort", "quick"))
    show("Banking77", study(bench, "full", train, "--test", test))
    politeness = data / "politeness/politeness_dataset.csv"
    show(
        "Politeness", study(bench, "politeness", politeness, "--text", "Text", "--label", "Prediction_human")
    )
    for count in (10, 5):
        files = [draw(train, count, seed, bench.folder / f"few-{count}-{seed}.csv") for seed in range(DRAWS)]
        show(
            f"Banking77, {count} a class", *(study(bench, file.stem, file, "--test", test) for file in files)
        )
    feina = study(
        bench, "feina", data / "feina/feina.xlsx", "--complex", "Segment", "--simple", "Proposal", "--student"
    )
    show("FEINA", feina)
    student = dict(query(feina, "select metric, value from metrics where method = 'student'"))
    print(f"Its student is right on {student['accuracy']:.2%}, and decides {student['decided']:.1%}")
    texts = data / "align-and-shine/final_filtered_pairs_es.csv"
    for model in ("bundle", "student"):
        command = [bench.binary, "predict", texts, "--text", "wiki_text", "--model", feina.result[model]]
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        print(f"`duda predict` takes {time.perf_counter() - started:.1f} s with the {model}")


def tasks(bench: Bench, data: Path) -> None:
    """Pairs of texts, and several labels a text."""
    emotions = ",".join((data / "goemotions/labels.txt").read_text().split())
    sick = ["--text", "sentence_A", "--text", "sentence_B", "--label", "entailment_judgment"]
    bare = ["--no-header", "--text", "1", "--label", "2", "--separator", ",", "--classes", emotions]
    commands: dict[str, list[str | Path]] = {
        "SICK": [data / "sick/SICK_train.txt", "--test", data / "sick/SICK_test_annotated.txt", *sick],
        "GoEmotions": [data / "goemotions/train.tsv", "--test", data / "goemotions/test.tsv", *bare],
        "FEINA": [data / "feina/feina.xlsx", "--text", "Segment", *(f"--label=atr{n}" for n in range(9))],
    }
    for name, arguments in commands.items():
        run = study(bench, name, *arguments)
        print_header(f"{name}, in {run.seconds:.0f} s", "question", "answer")
        for answer in run.result["answers"]:
            print_row(answer["question"], f"{answer['short']}. {answer['detail']}")
        for baseline, value in query(run, "select name, value from baselines order by value desc"):
            print_row(f"The baseline {baseline}", f"{value:.3f}")
    print_header("FEINA's rule codes", "code", "test texts", "AUROC", "low", "high", "F1")
    codes = """select class, n, round(auroc, 2), round(auroc_low, 2), round(auroc_high, 2), round(f1, 2)
        from label_calibration join classes using (class, n) order by auroc desc"""
    for row in query(run, codes):
        print_row(*row)
