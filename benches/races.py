"""duda against PyTorch: Monte Carlo passes and training. Both sides run the same number of tasks."""

from dataclasses import dataclass

from common_stages import Json, common_stages
from harness import Bench, Timing, gigabytes, peers
from printing import print_header, print_row

PASSES = 20
TOP_LAYERS = 2


@dataclass
class Race:
    bench: Bench
    width: int
    # The cores, and so the number of tasks.
    lanes: int
    peak_flops: float

    def pytorch(self, job: Json) -> tuple[Timing, Json]:
        """The faster of a process on each core and one process on all of them, and its settings."""
        # With dropout on a CPU, `sdpa` is not fused, and is slower than the plain attention.
        job = {"device": "cpu", "attention": "eager"} | job
        tried = []
        for threads in [job["threads"]] if "threads" in job else {1, self.lanes}:
            settings = job | {"threads": threads}
            runs = peers("pytorch_peer.py", [settings] * (self.lanes // threads))
            seconds = max(run.result["seconds"] for run in runs) * threads
            tried.append((Timing(seconds, runs[0].peak_bytes, runs[0].result), settings))
        return min(tried, key=lambda attempt: attempt[0].seconds)

    def report(
        self, work: str, rates: tuple[str, float], sides: dict[str, Timing], flops: dict[str, float]
    ) -> None:
        """A row a side. `rates` is the unit, and how many of it the work holds."""
        unit, amount = rates
        rivals = {name: side for name, side in sides.items() if name.startswith("PyTorch")}
        for name, side in sides.items():
            done = next(count for prefix, count in flops.items() if name.startswith(prefix))
            share = f"{done / side.seconds / self.peak_flops:.0%}"
            ratios = [
                f"{rival.seconds / side.seconds:.2f}× {label.removeprefix('PyTorch ')}"
                for label, rival in rivals.items()
            ]
            against = "" if name in rivals else ", ".join(ratios)
            print_row(work, name, f"{amount / side.seconds:,.0f} {unit}", against, gigabytes(side), share)

    def dropout(self, precisions: list[str]) -> None:
        corpus = self.bench.corpus(0, 16 * (768 // self.width) ** 2)
        job = {
            "work": "dropout",
            "corpus": corpus,
            "model": self.bench.classifier(self.width),
            "passes": PASSES,
        }
        f32, best = self.pytorch(job | {"rate": 0.1, "precision": "f32"})
        sides = {"PyTorch f32": f32, "PyTorch bf16": self.pytorch(best | {"precision": "bf16"})[0]}
        for precision in precisions:
            stage: Json = {
                "reads": ["import", "tokenize", "split"],
                "matrix": {"seed": list(range(self.lanes))},
            }
            stage |= {"passes": PASSES, "rate": 0.1, "precision": precision}
            stages = common_stages(corpus, self.bench.classifier(self.width)) | {"dropout": stage}
            sides[f"duda {precision}"] = self.bench.timed(stages, "dropout")
        tokens, config = f32.result["tokens"] * PASSES * self.lanes, f32.result["config"]
        layers = config["num_hidden_layers"]
        flops = {
            "PyTorch": tokens * forward(config, layers),
            "duda": tokens * forward(config, layers, cls_only=True),
        }
        self.report("Monte Carlo passes", ("tokens/s", tokens), sides, flops)

    def training(self, top_layers: int | None) -> None:
        texts = (128 if top_layers else 64) * (768 // self.width)
        recipe = {"epochs": 4 if top_layers else 2, "batch_size": 16 if top_layers else 8}
        corpus, model = self.bench.corpus(texts, 2), self.bench.classifier(self.width)
        job = recipe | {"work": "train", "corpus": corpus, "model": model, "top_layers": top_layers}
        f32, best = self.pytorch(job | {"precision": "f32", "cached": bool(top_layers)})
        cached = " cached" if top_layers else ""
        sides = {
            f"PyTorch f32{cached}": f32,
            f"PyTorch bf16{cached}": self.pytorch(best | {"precision": "bf16"})[0],
        }
        stages, reads = common_stages(corpus, model), ["model", "tokenize", "split"]
        if top_layers:
            sides["PyTorch f32 uncached"] = self.pytorch(best | {"cached": False})[0]
            stages["freeze"] = {"reads": ["model", "tokenize"], "top_layers": top_layers}
            reads.append("freeze")
        stages["finetune"] = recipe | {
            "reads": reads,
            "matrix": {"member": self.lanes},
            "learning_rate": 2e-5,
        }
        sides["duda f32"] = self.bench.timed(stages, "finetune")

        tokens, config = f32.result["tokens"] * recipe["epochs"] * self.lanes, f32.result["config"]
        layers = top_layers or config["num_hidden_layers"]
        flops = {
            "PyTorch f32 uncached": tokens * forward(config, config["num_hidden_layers"] + 2 * layers),
            "PyTorch": 3 * tokens * forward(config, layers),
            "duda": 3 * tokens * forward(config, layers, cls_only=True),
        }
        work = f"training the top {top_layers} layers" if top_layers else "training all layers"
        self.report(work, ("members/h", self.lanes * 3600), sides, flops)

    def run(self, parts: list[str], precisions: list[str]) -> None:
        print_header(
            f"{self.width} wide",
            "work",
            "side",
            "speed",
            "against PyTorch",
            "peak memory",
            "share of f32 peak",
        )
        if "dropout" in parts:
            self.dropout(precisions)
        if "training" in parts:
            self.training(TOP_LAYERS)
            self.training(None)


def forward(config: Json, layers: int, cls_only: bool = False) -> float:
    """A token's operations in the dense layers. With `cls_only`, the last has only keys and values."""
    width, wide = config["hidden_size"], config["intermediate_size"]
    layer = 8 * width * width + 4 * width * wide
    return float((layers - 1) * layer + (4 * width * width if cls_only else layer))
