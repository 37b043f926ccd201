"""The seeds of a run's models. No model that a search has seen shares one with a victim."""

SEEDS_PER_RUN = 1000


def search_seeds(seed: int, count: int) -> list[int]:
    """For ensemble members and trial models."""
    return [seed * SEEDS_PER_RUN + index for index in range(count)]


def victim_seeds(seed: int, count: int = 1) -> list[int]:
    return [first + SEEDS_PER_RUN // 2 for first in search_seeds(seed, count)]
