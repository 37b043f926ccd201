"""LoRA training of a chat model beside peft, on the same conversations."""

from collections.abc import Sequence
from typing import Any

import jax
import peft
import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from benchmarks.race import Contestant, require, tolerance
from benchmarks.search_race import OURS
from benchmarks.torch_tuning import can_compile, with_best_products, with_compiled_layers
from benchmarks.training_race import RECIPE, first_batches, our_training, their_training
from launch.prepare_data import short_conversations
from launch.public_data import public_file
from poison_jax import load_config
from poison_jax.audit.scenarios.registry import TASKS
from poison_jax.tasks.batches import Example
from poison_jax.tasks.chat import Chat

WORK, PEFT = "LoRA rows", "peft"
RANK, BATCH, STEPS, ROWS = 8, 16, 2, 1000


def _padded(examples: Sequence[Example], device: torch.device) -> dict[str, Any]:
    tokens = pad_sequence([torch.tensor(e.sequences["text"]) for e in examples], batch_first=True)
    counted = pad_sequence([torch.tensor(e.label) for e in examples], batch_first=True)
    # Padding is on the right, where causal attention needs no mask.
    labels = tokens.masked_fill(counted == 0, -100).roll(-1, 1).to(device)
    # Logits are taken only at the places where some row has a loss.
    kept = (labels >= 0).any(0).nonzero()[:, 0]
    wanted = labels[:, kept].contiguous()
    inputs = {"input_ids": tokens.to(device), "labels": wanted, "shift_labels": wanted}
    return inputs | {"logits_to_keep": kept, "use_cache": False}


def contestants(name: str, device: torch.device, compiling: bool) -> list[Contestant]:
    """On short Dolly rows, or without public data on the bundled ones."""
    data, task = TASKS["chat"].load(load_config("quick-chat", model=name, lora=RANK))
    assert isinstance(task, Chat)
    rows = short_conversations()[:ROWS] if public_file("dolly/dolly.jsonl.gz") else data.train
    recipe = RECIPE.model_copy(update={"batch_size": BATCH})
    batches = first_batches(task, rows, STEPS, recipe)
    made = [Contestant(WORK, OURS, our_training(task, rows, STEPS, recipe), BATCH * STEPS)]
    ours = task.learner.perplexity(task.learner.init(jax.random.key(0)), batches[0])
    base = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(device)
    model = with_best_products(peft.get_peft_model(base, peft.LoraConfig(r=RANK, task_type="CAUSAL_LM")))
    inputs = [_padded(batch, device) for batch in batches]
    with torch.no_grad():
        theirs = model(**inputs[0]).loss.exp().item()
    require(
        abs(theirs / ours - 1) < tolerance(), f"{PEFT}: first perplexity {theirs:.3f} against our {ours:.3f}"
    )
    compiled = can_compile(compiling)
    run = their_training(with_compiled_layers(model) if compiled else model, inputs)
    return [*made, Contestant(WORK, PEFT + ", torch.compile" * compiled, run, BATCH * STEPS)]
