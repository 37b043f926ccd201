"""What a command's settings ask of the loaders of rows and of models, whatever the task."""

from typing import Any

from poison_jax.config.runs import Common, Config, OwnModel


def data_options(config: Common) -> dict[str, Any]:
    """`scan` and `trace` rank every row, so only an audit holds any out."""
    validation = getattr(config, "validation", None) if config.measures_quality else None
    hold_out = isinstance(config, Config) or validation is not None
    return {"validation": validation, "hold_out": hold_out, "encoding": config.encoding}


def model_options(config: Common) -> dict[str, Any]:
    """A user's own model is taken as it is, with no new adapters."""
    checkpoint = config.checkpoint if isinstance(config, OwnModel) else None
    return {
        "name": checkpoint or config.model,
        "max_length": config.max_length,
        "dropout": config.dropout,
        "lora": None if checkpoint else config.lora,
        "fine_tuned": bool(checkpoint),
        "tokenizer": config.model if checkpoint else None,
    }
