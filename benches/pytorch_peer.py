"""The peer: PyTorch with Transformers, tuned. Takes one job as JSON, and prints its result as JSON.

Only the arithmetic is timed: not the imports, loading, tokenizing, compiling, a warm-up or saving.
"""

import csv
import json
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_linear_schedule_with_warmup

Json = dict[str, Any]
DTYPES = {"f32": torch.float32, "tf32": torch.float32, "bf16": torch.bfloat16, "int8": torch.float32}
BATCH_TOKENS = {"cpu": 1024, "cuda": 65_536}


def clock(device: str, work: Callable[[], object]) -> float:
    synchronize = torch.get_device_module(device).synchronize
    synchronize()
    started = time.perf_counter()
    work()
    synchronize()
    return time.perf_counter() - started


def timed(job: Json, model: Any, batches: list[Any], work: Callable[[Any], object], rounds: int = 1) -> float:
    """A GPU's libraries choose kernels for each new shape, so there every shape is run once beforehand."""
    shapes = {batch["attention_mask"].shape: batch for batch in batches}
    warm_up = list(shapes.values()) if job["device"] == "cuda" else batches[:1]
    if job.get("compiled"):
        # The layers share one compiled function. A batch with no padding has no mask, and needs another.
        for layer in model.bert.encoder.layer:
            layer.compile(dynamic=True)
        kinds = {
            (bool(mask.all()), len(mask) == 1): batch
            for batch in batches
            for mask in [batch["attention_mask"]]
        }
        warm_up = list(kinds.values())
    for batch in warm_up:
        work(batch)
    with torch.compiler.set_stance("fail_on_recompile") if job.get("compiled") else nullcontext():
        return clock(job["device"], lambda: list(map(work, batches * rounds)))


def load(job: Json, role: str, **settings: Any) -> tuple[Any, list[Json], Callable[[list[Json]], Any]]:
    """The model with dropout on, the role's texts by length, and a function that pads a batch."""
    model = AutoModelForSequenceClassification.from_pretrained(job["model"], **settings)
    tokenizer = AutoTokenizer.from_pretrained(job["model"])
    with open(job["corpus"], encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["role"] == role]
    texts = [
        {**tokenizer(row["text"], truncation=True, max_length=256), "labels": int(row["label"] == "complex")}
        for row in rows
    ]
    texts.sort(key=lambda text: len(text["input_ids"]))
    return (
        model.to(job["device"]).train(),
        texts,
        lambda batch: tokenizer.pad(batch, return_tensors="pt").to(job["device"]),
    )


def described(model: Any, texts: list[Json], seconds: float) -> Json:
    tokens = sum(len(text["input_ids"]) for text in texts)
    return {"seconds": seconds, "tokens": tokens, "config": model.config.to_dict()}


def dropout(job: Json) -> Json:
    rates = {"hidden_dropout_prob": job["rate"], "attention_probs_dropout_prob": job["rate"]}
    model, texts, pad = load(
        job, "test", dtype=DTYPES[job["precision"]], attn_implementation=job["attention"], **rates
    )
    groups: list[list[Json]] = [[]]
    for text in texts:
        for _ in range(job["passes"]):
            if (len(groups[-1]) + 1) * len(text["input_ids"]) > BATCH_TOKENS[job["device"]]:
                groups.append([])
            groups[-1].append({key: value for key, value in text.items() if key != "labels"})
    batches = [pad(group) for group in groups]
    if job["precision"] == "int8":
        model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear}, inplace=True).train()
    with torch.inference_mode():
        seconds = timed(job, model, batches, lambda batch: model(**batch).logits.softmax(-1).cpu())
    return described(model, texts, seconds)


def train(job: Json) -> Json:
    model, texts, pad = load(job, "train", attn_implementation=job["attention"])
    size, top, bert = job["batch_size"], job["top_layers"], model.bert
    batches = [pad(texts[start : start + size]) for start in range(0, len(texts), size)]
    if top:
        bert.embeddings.requires_grad_(False).eval()
        bert.encoder.layer[:-top].requires_grad_(False).eval()
    if job.get("cached"):
        with torch.no_grad():
            for batch in batches:
                batch["inputs_embeds"] = bert(
                    batch.pop("input_ids"), batch["attention_mask"], output_hidden_states=True
                ).hidden_states[-top - 1]
        bert.embeddings.forward = lambda inputs_embeds, **_: inputs_embeds
        bert.encoder.layer = bert.encoder.layer[-top:]
    trained = [tensor for tensor in model.parameters() if tensor.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=2e-5, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, 0, 1 + job["epochs"] * len(batches))

    def step(batch: Any) -> None:
        with torch.autocast(job["device"], torch.bfloat16, enabled=job["precision"] == "bf16"):
            loss = model(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()

    return described(model, texts, timed(job, model, batches, step, job["epochs"]))


def save(job: Json) -> Json:
    model = AutoModelForSequenceClassification.from_pretrained(
        job["model"], ignore_mismatched_sizes=True, **job["changes"]
    )
    model.save_pretrained(job["to"])
    AutoTokenizer.from_pretrained(job["model"]).save_pretrained(job["to"])
    return {}


def main() -> None:
    job = json.loads(sys.argv[1])
    torch.manual_seed(0)
    if "threads" in job:
        torch.set_num_threads(job["threads"])
    if job.get("precision") == "tf32":
        torch.set_float32_matmul_precision("high")
    work = {"dropout": dropout, "train": train, "save": save}[job["work"]]
    print(json.dumps(work(job)))


if __name__ == "__main__":
    main()
