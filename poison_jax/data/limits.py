"""How much a table may hold. Each limit is far above real use, so passing one is likely a wrong file."""

from poison_jax.runtime.errors import InputError

LIMITS = {"bytes": 2**31, "lines": 20_000_000, "characters": 1_000_000, "classes": 10_000}


def check_limit(what: str, count: int, where: object) -> None:
    if count > LIMITS[what]:
        raise InputError(f"{where} has more than {LIMITS[what]:,} {what}, which is the limit")
