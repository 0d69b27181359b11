"""Holds CUDA to the CPU's results, then times it against PyTorch on the same GPU."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import Bench, Json, arguments, common_stages, print_header, print_row, query
from races import Race

SERVED = ["import", "tokenize", "split"]
# The difference between two classes' logits, which is all that the probabilities keep of them.
LOGITS = "select ln(probs[2] / probs[1]) from"
# What is compared: its stage, its settings, its values, and how far apart they may be.
CHECKS: list[tuple[str, str, Json, str, float]] = [
    ("logits", "infer", {"reads": SERVED}, f"{LOGITS} predictions order by id", 1e-4),
    ("latents", "extract", {"reads": SERVED}, "select unnest(latent) from (from latents order by id)", 1e-3),
    (
        "dropout passes",
        "dropout",
        {"reads": SERVED, "passes": 20},
        f"{LOGITS} samples order by id, pass",
        1e-3,
    ),
    (
        "training losses",
        "finetune",
        {"reads": ["model", "tokenize", "split"], "epochs": 3},
        "select train_loss from training order by epoch",
        1e-2,
    ),
]


def agrees(bench: Bench, width: int) -> bool:
    common = common_stages(bench.corpus(32, 16), bench.classifier(width))
    print_header(f"{width} wide, {bench.device} against cpu", "values", "largest difference", "allowed", "")
    half = ("f16 dropout passes", *CHECKS[2][1:4], 5e-2)
    passed = True
    for check in [*CHECKS, *([half] if bench.device == "cuda" else [])]:
        name, stage, settings, sql, allowed = check
        expected = query(bench.duda(common | {stage: settings}, stage, device="cpu"), sql)
        settings = settings | ({"precision": "f16"} if check is half else {})
        found = query(bench.duda(common | {stage: settings}, stage, "--force", stage), sql)
        difference = np.abs(np.subtract(found, expected)).max()
        passed &= bool(difference <= allowed)
        print_row(name, f"{difference:.1e}", f"{allowed:.0e}", "ok" if difference <= allowed else "FAILED")
    return passed


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument(
        "--rehearse", action="store_true", help="try this script with the CPU in the GPU's place"
    )
    options = parser.parse_args()
    device, size, precisions = ("cpu", 1, ["f32"]) if options.rehearse else ("cuda", 16, ["f32", "f16"])
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        bench = Bench(options, Path(folder), device)
        passed = [agrees(bench, width) for width in options.widths]
        for width in options.widths:
            Race(bench, width, 1, size, None).run(["dropout", "training"], precisions)
    if not all(passed):
        sys.exit("CUDA and the CPU disagree. Use --device cpu until the cause is found.")


if __name__ == "__main__":
    main()
