"""What a command's settings ask of the loaders of rows and of models, whatever the task."""

from typing import Any

from poison_jax.config.runs import Common, Config, TraceConfig


def data_options(config: Common) -> dict[str, Any]:
    """`scan` and `trace` rank every row, so only an audit holds any out."""
    if isinstance(config, Config):
        return {"validation": config.validation, "hold_out": True, "encoding": config.encoding}
    return {"validation": None, "hold_out": False, "encoding": config.encoding}


def model_options(config: Common) -> dict[str, Any]:
    """A user's own model is traced as it is, with no new adapters."""
    checkpoint = config.checkpoint if isinstance(config, TraceConfig) else None
    return {
        "name": checkpoint or config.model,
        "max_length": config.max_length,
        "dropout": config.dropout,
        "lora": None if checkpoint else config.lora,
        "fine_tuned": bool(checkpoint),
    }
