"""Measure whether a few concealed training rows can control an NLP model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from poison_jax.config import Config, Recipe, Search, load_config
from poison_jax.errors import DivergenceError, InputError, PoisonJaxError

if TYPE_CHECKING:
    from poison_jax.audit.commands import run_audit, run_craft
    from poison_jax.audit.results import AuditResult, CraftResult

# These bring in JAX, so they load on first use.
_LAZY = {
    "run_audit": "commands",
    "run_craft": "commands",
    "AuditResult": "results",
    "CraftResult": "results",
}

__all__ = [
    "AuditResult",
    "Config",
    "CraftResult",
    "DivergenceError",
    "InputError",
    "PoisonJaxError",
    "Recipe",
    "Search",
    "load_config",
    "run_audit",
    "run_craft",
]


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(f"poison_jax.audit.{_LAZY[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
