"""Measure whether a few concealed training rows can control an NLP model."""

from typing import TYPE_CHECKING

from poison_jax.config import Config, Recipe, ScanConfig, Search, TraceConfig, load_config, load_settings
from poison_jax.errors import DivergenceError, InputError, PoisonJaxError
from poison_jax.lazy import lazy_attributes

if TYPE_CHECKING:
    from poison_jax.audit.commands import run_audit, run_craft
    from poison_jax.audit.inspection import run_scan, run_trace
    from poison_jax.audit.results import AuditResult, CraftResult, ScanResult, TraceResult
    from poison_jax.report.page import write_report

__getattr__ = lazy_attributes(
    __name__,
    {
        "audit.commands": ["run_audit", "run_craft"],
        "audit.inspection": ["run_scan", "run_trace"],
        "audit.results": ["AuditResult", "CraftResult", "ScanResult", "TraceResult"],
        "report.page": ["write_report"],
    },
)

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
