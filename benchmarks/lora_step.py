"""LoRA training of a chat model beside peft: python -m benchmarks.lora_step [--model NAME]

Both sides train on the same conversations. Ours come in random batches, and peft's are sorted by length,
which leaves it the least padding that grouping can.
"""

import argparse
from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any

import jax
import peft
import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from benchmarks.race import HEADINGS, Contestant, race, require, tolerance
from benchmarks.torch_tuning import has_onednn, with_onednn
from benchmarks.training_race import RECIPE, Batches, our_training
from launch.prepare_data import CHAT_MODEL, short_conversations
from launch.sweep_report import markdown_table
from poison_jax.cli.allocator import tune_allocator
from poison_jax.config.sections import LmSettings
from poison_jax.data.packing import Layout, cheapest_layouts, few_layouts
from poison_jax.runtime import hardware
from poison_jax.tasks.batches import Example
from poison_jax.tasks.chat import Chat

RANK, BATCH, STEPS, REPEATS = 8, 16, 3, 3


def _padded(examples: Sequence[Example], device: torch.device) -> dict[str, Any]:
    tokens = pad_sequence([torch.tensor(e.sequences["text"]) for e in examples], batch_first=True)
    counted = pad_sequence([torch.tensor(e.label) for e in examples], batch_first=True)
    # Padding is on the right, where causal attention needs no mask.
    return {"input_ids": tokens.to(device), "labels": tokens.masked_fill(counted == 0, -100).to(device)}


def _their_training(model: Any, batches: Sequence[dict[str, Any]]) -> Callable[[], float]:
    trained = [weight for weight in model.train().parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, RECIPE.learning_rate, fused=True)

    def run() -> float:
        losses = []
        for batch in batches:
            losses.append(model(**batch, use_cache=False).loss)
            losses[-1].backward()
            torch.nn.utils.clip_grad_norm_(trained, RECIPE.clip, foreach=True)
            optimizer.step()
            optimizer.zero_grad()
        return losses[0].item()

    return run


def _plainer(task: Chat, batches: Batches) -> dict[str, list[Layout]]:
    """A run's layouts, with one saving after another taken away."""
    lengths = [[example.length for example in batch] for batch in batches]
    return {
        "gathered logits": [layout._replace(scored=0) for layout in task.learner.layouts(batches)],
        "those or the shared prefix": cheapest_layouts(lengths),
        "those or fitted lanes": few_layouts(lengths),
    }


def contestants(name: str, precisions: Sequence[str], parts: bool) -> list[Contestant]:
    task, rows = Chat.load(name, 512, LmSettings(), lora=RANK), BATCH * STEPS
    every = task.codec.encode(short_conversations())
    examples, batches = every[:rows], list(batched(every, BATCH, strict=False))
    print(f"{rows} rows of {sum(e.length for e in examples) / rows:.0f} tokens on average", flush=True)
    made = []
    for precision in precisions:
        recipe = RECIPE.model_copy(update={"precision": precision})
        made.append(
            Contestant("rows", f"ours, {precision}", our_training(task, batches, STEPS, recipe), rows)
        )
    for lacking, layouts in _plainer(task, batches).items() if parts else ():
        places = sum(layout.lanes * layout.length for layout in layouts) / len(every)
        print(f"without {lacking}: {places:.1f} places a row, over {len(every):,} rows", flush=True)
        run = our_training(task, batches, STEPS, layouts=layouts)
        made.append(Contestant("rows", f"ours, without {lacking}", run, rows))
    device = torch.device("cuda" if hardware.on_accelerator() and torch.cuda.is_available() else "cpu")
    grouped = list(batched(sorted(examples, key=lambda example: example.length), BATCH, strict=True))
    perplexity = task.learner.perplexity(task.learner.init(jax.random.key(0)), grouped[0])
    for onednn in sorted({False, has_onednn(device)}):
        base = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(device)
        model = peft.get_peft_model(base, peft.LoraConfig(r=RANK, task_type="CAUSAL_LM"))
        run = _their_training(with_onednn(model) if onednn else model, [_padded(b, device) for b in grouped])
        made.append(Contestant("rows", "peft" + ", oneDNN" * onednn, run, rows))
        theirs = torch.tensor(made[-1].warm_up()).exp().item()
        require(
            abs(theirs / perplexity - 1) < tolerance(),
            f"first perplexity {theirs:.3f}, ours {perplexity:.3f}",
        )
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=CHAT_MODEL)
    parser.add_argument("--precisions", nargs="+", choices=["float32", "bfloat16"], default=["float32"])
    parser.add_argument("--parts", action="store_true", help="also time the step without its savings")
    flags = parser.parse_args()
    tune_allocator()
    timed = contestants(flags.model, flags.precisions, flags.parts)
    race(timed, REPEATS)
    print(f"{flags.model} on {hardware.describe()}")
    print(markdown_table(HEADINGS, [contestant.row(hardware.matmul_rate()) for contestant in timed]))


if __name__ == "__main__":
    main()
