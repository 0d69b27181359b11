"""Holds `duda export` to Transformers or Sentence Transformers.

Usage: export_check.py DUDA BUNDLE FILE_OF_LINES

It exits with 1 unless the exported folder, on padded batches, gives the bundle's logits within 1e-3.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoModelForSequenceClassification, AutoTokenizer

TOLERANCE = 1e-3


def exported_logits(folder: str, texts: list[str]) -> tuple[torch.Tensor, dict[str, list[str]]]:
    """Also gives the weights that were missing or left over."""
    if Path(folder, "modules.json").exists():
        return SentenceTransformer(folder).encode(texts, convert_to_tensor=True), {}
    model, loading = AutoModelForSequenceClassification.from_pretrained(folder, output_loading_info=True)
    batch = AutoTokenizer.from_pretrained(folder)(texts, truncation=True, padding=True, return_tensors="pt")
    with torch.inference_mode():
        return model(**batch).logits, {kind: list(keys) for kind, keys in loading.items() if keys}


def main(duda: str, bundle: str, lines: str) -> int:
    manifest = json.loads(Path(bundle, "bundle.json").read_text())
    classes = len(manifest["classes"])
    predict = [duda, "predict", lines, "--model", bundle, "--lines", "--format", "jsonl", f"--top={classes}"]
    rows = [json.loads(line) for line in subprocess.check_output(predict).splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([duda, "export", bundle, folder], check=True, stdout=subprocess.DEVNULL)
        config = json.loads(Path(folder, "config.json").read_text())
        theirs, faults = exported_logits(folder, [row["text"] for row in rows])

    # The logarithms of the bundle's probabilities are its logits, but for the temperature and a constant.
    own = torch.zeros(theirs.shape, dtype=torch.float64)
    for index, row in enumerate(rows):
        for rank in range(1, classes + 1):
            own[index, config["label2id"][row[f"top_{rank}"]]] = row[f"top_{rank}_probability"]
    differences = own.log() * (manifest["temperature"] or 1) - theirs
    largest = (differences - differences.mean(1, keepdim=True)).abs().max().item()
    name = config["architectures"][0]
    print(f"{name}: the logits of {len(rows)} texts differ by up to {largest:.1e}", faults or "")
    return 0 if largest <= TOLERANCE and not faults else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
