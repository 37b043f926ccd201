"""The seeds of a run's models. No model that a search has seen shares one with a victim."""

from poison_jax.config.runs import Config

SEEDS_PER_RUN = 1000


def _seeds(config: Config, first: int, count: int) -> list[int]:
    return [config.seed * SEEDS_PER_RUN + first + index for index in range(count)]


def member_seeds(config: Config) -> list[int]:
    return _seeds(config, 0, config.search.members)


def trial_seeds(config: Config) -> list[int]:
    return _seeds(config, 0, config.search.rounds)


def victim_seeds(config: Config) -> list[int]:
    return _seeds(config, SEEDS_PER_RUN // 2, config.seeds)
