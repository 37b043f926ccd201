"""Measure whether a few concealed training rows can control an NLP model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from poison_jax.config import Config, Recipe, Search, TraceConfig, load_config, load_settings
from poison_jax.errors import DivergenceError, InputError, PoisonJaxError

if TYPE_CHECKING:
    from poison_jax.audit.commands import run_audit, run_craft
    from poison_jax.audit.results import AuditResult, CraftResult, TraceResult
    from poison_jax.audit.trace import run_trace
    from poison_jax.report.page import write_report

# These bring in JAX, so they load on first use.
_LAZY = {
    **dict.fromkeys(["run_audit", "run_craft"], "audit.commands"),
    "run_trace": "audit.trace",
    **dict.fromkeys(["AuditResult", "CraftResult", "TraceResult"], "audit.results"),
    "write_report": "report.page",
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
    "TraceConfig",
    "TraceResult",
    "load_config",
    "load_settings",
    "run_audit",
    "run_craft",
    "run_trace",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(f"poison_jax.{_LAZY[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
