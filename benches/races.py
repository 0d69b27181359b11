"""duda against PyTorch: Monte Carlo passes and training. Both sides run the same number of tasks."""

from dataclasses import dataclass
from functools import partial

from common_stages import SERVED, TRAINED, Json, common_stages, served_stages
from harness import Bench, Side, Timing, fastest, gigabytes, peers
from printing import print_header, print_row

PASSES = 20
TOP_LAYERS = 2
DEFAULT = "by default"
PARTS = ["dropout", "top-layers", "all-layers"]


@dataclass
class Race:
    bench: Bench
    width: int
    # The cores, and so the number of tasks.
    lanes: int
    peak_flops: float
    has_bf16: bool

    def time_pytorch(self, job: Json) -> Timing:
        """With as many processes as fill the cores."""
        runs = peers("pytorch_peer.py", [job] * (self.lanes // job["threads"]))
        seconds = max(run.result["seconds"] for run in runs) * job["threads"]
        return Timing(seconds, runs[0].peak_bytes, runs[0].result)

    def pytorch(self, job: Json, has_int8: bool) -> dict[str, Side]:
        """Each form of PyTorch, under the faster of a process on each core and one process on all of them."""
        # With dropout on a CPU, `sdpa` is not fused, and is slower than the plain attention.
        job = job | {"device": "cpu", "attention": "eager", "precision": "f32"}
        layouts = {1} if self.bench.is_short else {1, self.lanes}
        plain = {threads: Side(partial(self.time_pytorch, job | {"threads": threads})) for threads in layouts}
        job["threads"] = min(plain, key=lambda threads: plain[threads].best.seconds)
        forms: dict[str, Json] = {"f32 compiled": {"compiled": True}}
        if self.has_bf16:
            forms |= {"bf16": {"precision": "bf16"}, "bf16 compiled": {"precision": "bf16", "compiled": True}}
        if has_int8:
            forms["int8"] = {"precision": "int8"}
        others = {name: Side(partial(self.time_pytorch, job | form)) for name, form in forms.items()}
        return {"f32": plain[job["threads"]]} | others

    def duda(self, stages: Json, stage: str) -> dict[str, Side]:
        """The stage with its default precision, and with each finer one that this processor gains by."""
        finer = ["f32", "bf16"] if self.has_bf16 else ["f32"]
        settings = {name: stages[stage] | {"precision": name} for name in finer} | {DEFAULT: stages[stage]}
        return {
            name: Side(partial(self.bench.timed, stages | {stage: own}, stage))
            for name, own in settings.items()
        }

    def report(
        self,
        work: str,
        pytorch: dict[str, Side],
        duda: dict[str, Side],
        tokens: int,
        layers: int,
        times: int,
    ) -> None:
        """A row a side. Each token takes `times` the operations of a forward pass through `layers` layers."""
        rivals = {name: side.best for name, side in pytorch.items()}
        config = rivals["f32"].result["config"]

        def row(name: str, side: Timing, cls_only: bool, against: str) -> None:
            share = tokens * times * forward(config, layers, cls_only) / side.seconds / self.peak_flops
            print_row(work, name, f"{tokens / side.seconds:,.0f}", against, gigabytes(side), f"{share:.0%}")

        for name, side in rivals.items():
            row(f"PyTorch {name}", side, False, "")
        by_speed = sorted(rivals, key=lambda name: rivals[name].seconds)
        for precision, own in duda.items():
            side = own.best
            like = next(name for name in by_speed if precision != "f32" or name.startswith("f32"))
            names = dict.fromkeys([like, by_speed[0]])
            ratios = [f"{rivals[name].seconds / side.seconds:.2f}× {name}" for name in names]
            row(f"duda {precision}", side, True, ", ".join(ratios))

    def dropout(self) -> None:
        corpus = self.bench.corpus(0, self.bench.sized(16 * (768 // self.width) ** 2))
        model = self.bench.classifier(self.width)
        settings = {"passes": PASSES, "rate": 0.1}
        rivals = self.pytorch(settings | {"work": "dropout", "corpus": corpus, "model": model}, has_int8=True)
        stage = {"reads": SERVED, "matrix": {"seed": list(range(self.lanes))}}
        own = self.duda(served_stages(corpus, model) | {"dropout": stage | settings}, "dropout")
        self.bench.rematch(fastest(rivals), own[DEFAULT])
        found = rivals["f32"].best.result
        tokens = found["tokens"] * PASSES * self.lanes
        self.report("Monte Carlo passes", rivals, own, tokens, found["config"]["num_hidden_layers"], 1)

    def training(self, top_layers: int | None) -> None:
        texts = self.bench.sized((128 if top_layers else 64) * (768 // self.width))
        recipe = {"epochs": 4 if top_layers else 2, "batch_size": 16 if top_layers else 8}
        corpus = self.bench.corpus(texts, 2)
        model = self.bench.classifier(self.width)
        job = recipe | {"work": "train", "corpus": corpus, "model": model, "top_layers": top_layers}
        rivals = self.pytorch(job | {"cached": bool(top_layers)}, has_int8=False)
        stages = common_stages(corpus, model)
        stages["finetune"] = recipe | {
            "reads": TRAINED,
            "matrix": {"member": self.lanes},
            "learning_rate": 2e-5,
        }
        if top_layers:
            stages["freeze"] = {"reads": ["model", "tokenize"], "top_layers": top_layers}
            stages["finetune"]["reads"] = [*TRAINED, "freeze"]
        own = self.duda(stages, "finetune")
        self.bench.rematch(fastest(rivals), own[DEFAULT])
        found = rivals["f32"].best.result
        tokens = found["tokens"] * recipe["epochs"] * self.lanes
        work = f"training the top {top_layers} layers" if top_layers else "training all layers"
        self.report(work, rivals, own, tokens, top_layers or found["config"]["num_hidden_layers"], 3)

    def run(self, parts: set[str]) -> None:
        columns = ["tokens a second", "against the best PyTorch", "peak memory", "share of f32 peak"]
        print_header(f"{self.width} wide", "work", "side", *columns)
        if "dropout" in parts:
            self.dropout()
        if "top-layers" in parts:
            self.training(TOP_LAYERS)
        if "all-layers" in parts:
            self.training(None)


def forward(config: Json, layers: int, cls_only: bool) -> float:
    """A token's operations in the dense layers. With `cls_only`, the last layer has none."""
    width = config["hidden_size"]
    layer = 8 * width * width + 4 * width * config["intermediate_size"]
    return float((layers - 1 if cls_only else layers) * layer)
