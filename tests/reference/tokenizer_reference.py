"""Writes tokenizer_reference.json: Transformers' ids for published tokenizers under changed settings."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import transformers
from huggingface_hub import model_info, snapshot_download
from transformers import AutoTokenizer

Json = dict[str, Any]

FILES = ["config.json", "tokenizer.json", "vocab.txt"]
DISTILBERT = "distilbert/distilbert-base-uncased"
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
ADDED = {"content": "pingüino", "lstrip": False, "rstrip": False, "single_word": False}
CASES: list[tuple[str, Json]] = [
    (DISTILBERT, {"do_lower_case": False}),
    (DISTILBERT, {"do_lower_case": False, "tokenizer_class": "PreTrainedTokenizerFast"}),
    (DISTILBERT, {"strip_accents": False, "tokenize_chinese_chars": False}),
    (DISTILBERT, {"truncation_side": "left"}),
    (SST2, {"do_lower_case": True}),
    (SST2, {"added_tokens_decoder": {"30522": ADDED | {"normalized": True, "special": False}}}),
    ("google-bert/bert-base-multilingual-cased", {"do_lower_case": True}),
    ("google-bert/bert-base-multilingual-cased", {}),
    ("FacebookAI/roberta-base", {}),
    ("FacebookAI/roberta-base", {"add_prefix_space": True}),
    ("FacebookAI/xlm-roberta-base", {"add_prefix_space": False}),
    ("answerdotai/ModernBERT-base", {"tokenizer_class": "PreTrainedTokenizerFast", "do_lower_case": True}),
]
TEXTS = [
    "Niño, ¿CUÁNDO vio el pingüino de 北京?",
    "My card [MASK] hasn't <mask> arrived… ﬁne 🐧",
    "One two three four five six seven eight nine ten. " * 4,
]
MAX_TOKENS = 32


def case(name: str, settings: Json) -> Json:
    commit = str(model_info(name).sha)
    snapshot = snapshot_download(name, revision=commit, allow_patterns=FILES)
    with tempfile.TemporaryDirectory() as folder:
        for file in filter(Path.exists, (Path(snapshot, file) for file in FILES)):
            shutil.copy(file, folder)
        Path(folder, "tokenizer_config.json").write_text(json.dumps(settings))
        ids = AutoTokenizer.from_pretrained(folder)(TEXTS, truncation=True, max_length=MAX_TOKENS)
    return {"name": name, "commit": commit, "settings": settings, "ids": ids["input_ids"]}


def main() -> None:
    reference = {
        "transformers": transformers.__version__,
        "texts": TEXTS,
        "cases": [case(name, settings) for name, settings in CASES],
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
