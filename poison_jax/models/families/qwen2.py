"""Qwen 2 and 2.5: Llama, with biases on queries, keys and values, and perhaps sliding windows."""

from dataclasses import replace

from poison_jax.models.families import llama
from poison_jax.models.family import Config
from poison_jax.models.spec import Spec


def with_windows(config: Config) -> Spec:
    plain = llama.spec(config)
    window = (config.get("use_sliding_window") and config.get("sliding_window", 4096)) or 0
    sliding = [kind == "sliding_attention" for kind in config.get("layer_types") or []]
    sliding = sliding or [index >= config.get("max_window_layers", 28) for index in range(plain.depth)]
    return replace(plain, windows=tuple(slides * window for slides in sliding), window_rotary=plain.rotary)


def spec(config: Config) -> Spec:
    return replace(with_windows(config), biases=("attention",))


FAMILY = replace(llama.FAMILY, architecture="Qwen2ForCausalLM", spec=spec)
