"""Holds `duda export` to Transformers. Usage: export_check.py DUDA BUNDLE FILE_OF_LINES

It exits with 1 unless the exported folder, on padded batches, gives the bundle's logits within 1e-3.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

TOLERANCE = 1e-3


def main(duda: str, bundle: str, lines: str) -> int:
    manifest = json.loads(Path(bundle, "bundle.json").read_text())
    classes = len(manifest["classes"])
    predict = [duda, "predict", lines, "--model", bundle, "--lines", "--format", "jsonl", f"--top={classes}"]
    rows = [json.loads(line) for line in subprocess.check_output(predict).splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([duda, "export", bundle, folder], check=True, stdout=subprocess.DEVNULL)
        tokenizer = AutoTokenizer.from_pretrained(folder)
        model, loading = AutoModelForSequenceClassification.from_pretrained(folder, output_loading_info=True)
        batch = tokenizer([row["text"] for row in rows], truncation=True, padding=True, return_tensors="pt")
        with torch.inference_mode():
            theirs = model(**batch).logits.double()

    # The logarithms of the bundle's probabilities are its logits, but for the temperature and a constant.
    own = torch.zeros_like(theirs)
    for index, row in enumerate(rows):
        for rank in range(1, classes + 1):
            own[index, model.config.label2id[row[f"top_{rank}"]]] = row[f"top_{rank}_probability"]
    differences = own.log() * (manifest["temperature"] or 1) - theirs
    largest = (differences - differences.mean(1, keepdim=True)).abs().max().item()
    faults = {kind: list(keys) for kind, keys in loading.items() if keys}
    print(
        f"{type(model).__name__}: the logits of {len(rows)} texts differ by up to {largest:.1e}", faults or ""
    )
    return 0 if largest <= TOLERANCE and not faults else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
