"""Refuses a run that could not finish, before anything is allocated."""

from poison_jax.cbow.batches import lane_length
from poison_jax.cbow.config import CbowConfig
from poison_jax.cbow.corpus import Corpus
from poison_jax.runtime import hardware
from poison_jax.runtime.errors import InputError

ROUND = 100
"""Steps in one call to the device. Folded examples are trained on once a round."""
MOST_STEPS = 10**8
MOST_SEARCHES = 10**4


def least_bytes(config: CbowConfig, vocabulary: int) -> dict[str, int]:
    """Lower bounds on a run's memory, by the flags that would shrink each part."""
    lanes = max(1, config.batch_size // lane_length(config))
    a_word = 2 * ROUND + 2 * config.window + 4 * config.width + config.negatives
    a_noise_word = ROUND + 2 * config.width
    return {
        "--width or --vocabulary": 4 * 3 * vocabulary * config.width,
        "--batch-size": 4 * lanes * (lane_length(config) * a_word + config.negatives * a_noise_word),
    }


def check_sizes(config: CbowConfig, corpus: Corpus, steps: int, searches: int) -> None:
    if config.batch_size > max(len(corpus.text), CbowConfig.model_fields["batch_size"].default):
        raise InputError(
            f"a step of {config.batch_size:,} words is longer than the whole corpus, which has"
            f" {corpus.counts.sum():,}; lower --batch-size"
        )
    if steps > MOST_STEPS:
        flag = "--steps" if config.steps else "--epochs"
        raise InputError(f"the run has {steps:,} steps, and {MOST_STEPS:,} is the limit; lower {flag}")
    if searches > MOST_SEARCHES:
        raise InputError(
            f"examples would be made {searches:,} times, over the limit of {MOST_SEARCHES:,};"
            " raise --fold-after"
        )
    parts, memory = least_bytes(config, len(corpus.words)), hardware.total_memory()
    if sum(parts.values()) > memory:
        raise InputError(
            f"the run needs over {sum(parts.values()) / 1e9:,.1f} GB of memory, and there are"
            f" {memory / 1e9:,.1f}; lower {max(parts, key=parts.__getitem__)}"
        )
