"""Writes masked_reference.json: what Transformers gives for two masks in a pair of sentences."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import model_info
from transformers import AutoModelForMaskedLM, AutoTokenizer

NAMES = [
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/xlm-roberta-base",
    "distilbert/distilbert-base-uncased",
    "answerdotai/ModernBERT-base",
]
SENTENCE, WORD = "El médico le recetó un fármaco para la fiebre.", "fármaco"


def case(name: str) -> dict[str, Any]:
    commit = str(model_info(name).sha)
    tokenizer = AutoTokenizer.from_pretrained(name, revision=commit)
    batch = tokenizer(SENTENCE, SENTENCE.replace(WORD, tokenizer.mask_token * 2), return_tensors="pt")
    with torch.inference_mode():
        logits = AutoModelForMaskedLM.from_pretrained(name, revision=commit)(**batch).logits
    best = logits[batch["input_ids"] == tokenizer.mask_token_id].log_softmax(-1).topk(5)
    return {"name": name, "commit": commit, "pieces": best.indices.tolist(), "values": best.values.tolist()}


def main() -> None:
    reference = {
        "transformers": transformers.__version__,
        "item": [SENTENCE, WORD],
        "cases": [case(name) for name in NAMES],
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
