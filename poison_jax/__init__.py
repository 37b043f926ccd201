"""Measure whether a few concealed training rows can control an NLP model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from poison_jax.config import Config, Recipe, ScanConfig, Search, TraceConfig, load_config, load_settings
from poison_jax.errors import DivergenceError, InputError, PoisonJaxError

if TYPE_CHECKING:
    from poison_jax.audit.commands import run_audit, run_craft
    from poison_jax.audit.inspection import run_scan, run_trace
    from poison_jax.audit.results import AuditResult, CraftResult, ScanResult, TraceResult
    from poison_jax.report.page import write_report

# These bring in JAX, so they load on first use.
_LAZY = {
    **dict.fromkeys(["run_audit", "run_craft"], "audit.commands"),
    **dict.fromkeys(["run_scan", "run_trace"], "audit.inspection"),
    **dict.fromkeys(["AuditResult", "CraftResult", "ScanResult", "TraceResult"], "audit.results"),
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
    "ScanConfig",
    "ScanResult",
    "Search",
    "TraceConfig",
    "TraceResult",
    "load_config",
    "load_settings",
    "run_audit",
    "run_craft",
    "run_scan",
    "run_trace",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(f"poison_jax.{_LAZY[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
