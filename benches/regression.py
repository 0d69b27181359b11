"""duda against an earlier binary of its own, on Monte Carlo passes and training. It needs no PyTorch run."""

import copy
import shutil
from pathlib import Path

from common_stages import SERVED, TRAINED, Json, common_stages
from harness import Bench
from printing import print_header, print_row

ROUNDS = 5


def works(bench: Bench, width: int, lanes: int) -> dict[str, Json]:
    """Each work's stages, of which the last is timed. It has a task for each core."""
    scale = 768 // width
    model = bench.classifier(width)
    served = common_stages(bench.corpus(0, 4 * scale**2), model)
    dropout = {"reads": SERVED, "matrix": {"seed": list(range(lanes))}, "passes": 10}
    trained = common_stages(bench.corpus(16 * scale**2, 2), model)
    finetune = {"reads": TRAINED, "matrix": {"member": lanes}, "epochs": 1}
    freeze = {"reads": ["model", "tokenize"], "top_layers": 2}
    top_layers = finetune | {"reads": [*TRAINED, "freeze"], "epochs": 8, "batch_size": 16}
    exact = {"precision": "f32"}
    return {
        "Monte Carlo passes, f32": served | {"dropout": dropout | exact},
        "Monte Carlo passes, int8": served | {"dropout": dropout | {"precision": "int8"}},
        "training the top 2 layers": trained | {"freeze": freeze, "finetune": top_layers},
        "training all layers": trained | {"finetune": finetune},
    }


def regression(bench: Bench, baseline: Path, width: int, lanes: int) -> None:
    """The two binaries take turns, and each is judged by its fastest round."""
    earlier = copy.copy(bench)
    earlier.binary = baseline.resolve()
    print_header(f"Against {baseline.name}, {width} wide", "work", "before", "now", "change in time")
    for name, stages in works(bench, width, lanes).items():
        stage = list(stages)[-1]
        rounds = [[side.timed(stages, stage).seconds for side in (earlier, bench)] for _ in range(ROUNDS)]
        before, now = (min(seconds) for seconds in zip(*rounds, strict=True))
        print_row(name, f"{before:.2f} s", f"{now:.2f} s", f"{now / before - 1:+.1%}")
    shutil.rmtree(bench.folder / "out")
