"""Writes model_reference.json: what Transformers and PyTorch give on published checkpoints.

Its one argument is a folder with BETO's vocab.txt.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import model_info
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, BertTokenizer

Case = dict[str, Any]

CHECKPOINTS = {
    "minilm": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "mbert": "google-bert/bert-base-multilingual-cased",
    "xlmr": "FacebookAI/xlm-roberta-base",
    "distilbert": "distilbert/distilbert-base-uncased",
    "modernbert": "answerdotai/ModernBERT-base",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
}
TEXTS = [
    "El niño comió pan.",
    "¿Cuándo vence la amortización anticipada del préstamo hipotecario, señor Íñiguez?",
    "La ONU pagó 1.250,75 € (un 3 %) por «el pingüino» 🐧 de 北京.",
    "Aunque la cláusula, que nadie había leído, obligaba al arrendatario a sufragar las obras, " * 6,
]
LABELS = [0, 1, 0, 1]
MAX_TOKENS = 40
# More than the 128 tokens of ModernBERT's local window, and of MPNet's farthest offset.
LONG_REACH = [CHECKPOINTS["modernbert"], CHECKPOINTS["mpnet"]]
LONG_MAX_TOKENS = 160
CLASS_WEIGHTS = [0.25, 3.0]
STEPS = 4
LEARNING_RATE = 2e-5
TOP_LAYERS = 2


def classifier(name: str, commit: str) -> Any:
    """The checkpoint without dropout, under a head that a formula gives."""
    model = AutoModelForSequenceClassification.from_pretrained(name, revision=commit, num_labels=2).eval()
    head = model.classifier
    if hasattr(head, "out_proj"):
        # RoBERTa's head has a dense layer of its own, which duda starts from the pooler.
        head.dense.load_state_dict(AutoModel.from_pretrained(name, revision=commit).pooler.dense.state_dict())
        head = head.out_proj
    for dense in [head, getattr(model, "pre_classifier", head)]:
        cells = torch.arange(dense.weight.numel(), dtype=torch.float64)
        dense.weight.data = (0.05 * torch.sin(0.37 * cells + 1)).float().reshape(dense.weight.shape)
        dense.bias.data.zero_()
    return model


def losses(model: Any, batch: Any, top_layers: int | None, weights: list[float] | None = None) -> list[float]:
    """Each step's loss, with the optimiser and the schedule of the Transformers trainer."""
    for name, tensor in model.named_parameters():
        # duda does not train MPNet's table of offsets.
        tensor.requires_grad_("relative_attention_bias" not in name)
    if top_layers is not None:
        layers = next(module for module in model.modules() if isinstance(module, torch.nn.ModuleList))
        model.base_model.embeddings.requires_grad_(False)
        layers[:-top_layers].requires_grad_(False)
    trained = [(name, tensor) for name, tensor in model.named_parameters() if tensor.requires_grad]
    groups = [
        {"params": [tensor], "weight_decay": 0.0 if "bias" in name or "norm" in name.lower() else 0.01}
        for name, tensor in trained
    ]
    criterion = torch.nn.CrossEntropyLoss(torch.tensor(weights) if weights else None)
    optimizer = torch.optim.AdamW(groups, lr=LEARNING_RATE)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, 0, STEPS)
    found = []
    for _ in range(STEPS):
        loss = criterion(model(**batch).logits, torch.tensor(LABELS))
        loss.backward()
        torch.nn.utils.clip_grad_norm_([tensor for _, tensor in trained], 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        found.append(loss.item())
    return found


def rounded(values: torch.Tensor) -> list[float]:
    return [round(value, 6) for value in values.flatten().tolist()]


def case(name: str) -> Case:
    commit = str(model_info(name).sha)
    tokenizer = AutoTokenizer.from_pretrained(name, revision=commit)
    max_tokens = LONG_MAX_TOKENS if name in LONG_REACH else MAX_TOKENS
    batch = tokenizer(TEXTS, truncation=True, max_length=max_tokens, padding=True, return_tensors="pt")
    with torch.inference_mode():
        output = classifier(name, commit)(**batch, output_hidden_states=True)
    middle = output.hidden_states[len(output.hidden_states) // 2]
    mask = batch["attention_mask"][..., None]
    return {
        "name": name,
        "commit": commit,
        "max_tokens": max_tokens,
        "ids": tokenizer(TEXTS, truncation=True, max_length=max_tokens)["input_ids"],
        "logits": rounded(output.logits),
        "last_cls": rounded(output.hidden_states[-1][:, 0]),
        "middle_mean": rounded((middle * mask).sum(1) / mask.sum(1)),
        "all_layers_losses": losses(classifier(name, commit), batch, None),
        "top_layers_losses": losses(classifier(name, commit), batch, TOP_LAYERS),
        "weighted_losses": losses(classifier(name, commit), batch, TOP_LAYERS, CLASS_WEIGHTS),
    }


def main() -> None:
    beto = BertTokenizer.from_pretrained(sys.argv[1], do_lower_case=False)
    reference = {
        "versions": {"torch": torch.__version__, "transformers": transformers.__version__},
        "texts": TEXTS,
        "beto_ids": beto(TEXTS, truncation=True, max_length=MAX_TOKENS)["input_ids"],
    } | {key: case(name) for key, name in CHECKPOINTS.items()}
    Path(__file__).with_suffix(".json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
