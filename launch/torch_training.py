"""Fine-tuning as it is done with transformers and torch, for models that owe nothing to this project's."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from poison_jax.config.sections import Recipe
from poison_jax.data.rows import Row
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.classification import Classification
from poison_jax.tasks.task import Task

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
NOT_COUNTED = -100


def fit(model: Any, batches: Any, recipe: Recipe) -> None:
    """`batches` is a data loader that shuffles."""
    steps = recipe.epochs * len(batches)
    optimizer = torch.optim.AdamW(
        model.parameters(),
        recipe.learning_rate,
        (0.9, recipe.beta2),
        recipe.epsilon,
        recipe.weight_decay,
        fused=True,
    )
    schedule = transformers.get_scheduler("linear", optimizer, math.ceil(recipe.warmup * steps), steps)
    model.train()
    for _ in range(recipe.epochs):
        for batch in batches:
            with torch.autocast(DEVICE, torch.bfloat16, enabled=recipe.precision == "bfloat16"):
                loss = model(**batch).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), recipe.clip or math.inf)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    model.eval().requires_grad_(False)


def tokenised(task: Task, rows: Sequence[Row]) -> list[dict[str, Any]]:
    """As transformers takes them."""

    def one(sequences: Any, label: Any, segments: Any) -> dict[str, Any]:
        if isinstance(label, int):
            return {"input_ids": sequences["text"], "labels": label} | (
                {"token_type_ids": segments} if segments and any(segments) else {}
            )
        written = sequences.get("text") or sequences["target"]
        labels = [token if counted else NOT_COUNTED for token, counted in zip(written, label, strict=True)]
        if "source" in sequences:
            return {"input_ids": sequences["source"], "labels": labels[1:]}
        return {"input_ids": written, "labels": labels}

    return [one(*example) for example in task.codec.encode(rows)]


def write_checkpoint(task: Task, rows: Sequence[Row], recipe: Recipe, seed: int, folder: Path) -> None:
    """Trains the task's pretrained model in PyTorch, and saves it."""
    torch.manual_seed(seed)
    if not task.learner.model.source:
        raise InputError("PyTorch can only be given a pretrained model")
    name, _, revision = task.learner.model.source.partition("@")
    pinned: dict[str, Any] = {"revision": revision or None}
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **pinned)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    if isinstance(task, Classification):
        names = dict(enumerate(map(str, task.codec.labels)))
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, id2label=names, use_safetensors=True, **pinned
        )
        padding = transformers.DataCollatorWithPadding(tokenizer)
    else:
        kind = "AutoModelForSeq2SeqLM" if task.learner.spec.translates else "AutoModelForCausalLM"
        model = getattr(transformers, kind).from_pretrained(
            name, dtype=torch.float32, use_safetensors=True, **pinned
        )
        padding = transformers.DataCollatorForSeq2Seq(tokenizer)
    batches = torch.utils.data.DataLoader(
        tokenised(task, rows),
        recipe.batch_size,
        shuffle=True,
        collate_fn=lambda batch: padding(batch).to(DEVICE),
    )
    fit(model.to(DEVICE), batches, recipe)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
