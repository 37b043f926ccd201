"""Measure whether a few concealed training rows can control an NLP model."""

from typing import TYPE_CHECKING

from poison_jax.runtime.errors import DivergenceError, InputError, PoisonJaxError
from poison_jax.runtime.lazy import lazy_attributes

if TYPE_CHECKING:
    from poison_jax.audit.commands import run_audit, run_craft
    from poison_jax.audit.detection import Detection
    from poison_jax.audit.research import export_victim, try_defense
    from poison_jax.audit.results import AuditResult, CheckpointResult, CraftResult, ScanResult, TraceResult
    from poison_jax.audit.scanning import run_scan
    from poison_jax.audit.stored_runs import load_result
    from poison_jax.audit.tracing import run_trace
    from poison_jax.config.loading import load_config, load_settings
    from poison_jax.config.runs import Config, ScanConfig, TraceConfig
    from poison_jax.config.sections import Recipe, Search
    from poison_jax.defenses.evidence import Evidence
    from poison_jax.gradients.own_model import meta_gradient
    from poison_jax.report.page import write_report

__getattr__ = lazy_attributes(
    __name__,
    {
        "config.loading": ["load_config", "load_settings"],
        "config.runs": ["Config", "ScanConfig", "TraceConfig"],
        "config.sections": ["Recipe", "Search"],
        "audit.commands": ["run_audit", "run_craft"],
        "audit.scanning": ["run_scan"],
        "audit.tracing": ["run_trace"],
        "audit.results": ["AuditResult", "CheckpointResult", "CraftResult", "ScanResult", "TraceResult"],
        "audit.detection": ["Detection"],
        "audit.research": ["export_victim", "try_defense"],
        "audit.stored_runs": ["load_result"],
        "defenses.evidence": ["Evidence"],
        "gradients.own_model": ["meta_gradient"],
        "report.page": ["write_report"],
    },
)

__all__ = [
    "AuditResult",
    "CheckpointResult",
    "Config",
    "CraftResult",
    "Detection",
    "DivergenceError",
    "Evidence",
    "InputError",
    "PoisonJaxError",
    "Recipe",
    "ScanConfig",
    "ScanResult",
    "Search",
    "TraceConfig",
    "TraceResult",
    "export_victim",
    "load_config",
    "load_result",
    "load_settings",
    "meta_gradient",
    "run_audit",
    "run_craft",
    "run_scan",
    "run_trace",
    "try_defense",
    "write_report",
]
