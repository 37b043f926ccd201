"""Settings from a YAML file and from keywords, with every fault on one line."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import (
    ValidationError,
)

from poison_jax.config.base import Settings
from poison_jax.config.inputs import config_file
from poison_jax.config.runs import Common, Config, ScanConfig, TraceConfig
from poison_jax.runtime.errors import InputError


class _TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        lines: dict[str, int] = {}
        for key, _ in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines:
                raise yaml.YAMLError(f"{name!r} is given twice, on lines {lines[name]} and {line}; keep one")
            lines[name] = line
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    """A YAML mapping with every value as text, so that `target: no` and `trigger: 007` stay as written."""
    try:
        values = yaml.load(path.read_bytes(), _TextLoader) or {}
    except FileNotFoundError:
        raise InputError(f"no such file: {path}") from None
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if not isinstance(values, dict):
        raise InputError(f"{path} must be a YAML mapping of settings; a data file goes after --train")
    return values


def merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    nested = {
        key: merged(base[key], value)
        for key, value in overrides.items()
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
    }
    return {**base, **overrides, **nested}


def load_settings[C: Settings](kind: type[C], path: Path | str | None = None, /, **overrides: Any) -> C:
    """The settings of a YAML file, with `overrides` on top. Paths are relative to the working folder.

    One file can serve every command: keys that only another command has are passed over.
    """
    others = {key for other in (Config, ScanConfig, TraceConfig) for key in other.model_fields}
    others = others - kind.model_fields.keys() if issubclass(kind, Common) else set()
    # Both say how many rows, so an override of either replaces both.
    if (counts := {"count", "counts"}) & overrides.keys():
        others |= counts
    stored = {
        key: value
        for key, value in (read_yaml(config_file(path)) if path else {}).items()
        if key not in others
    }
    try:
        return kind(**merged(stored, overrides))
    except ValidationError as error:
        raise InputError(explain(error)) from None


def load_config(path: Path | str | None = None, /, **overrides: Any) -> Config:
    """`load_settings` for `audit` and `craft`."""
    return load_settings(Config, path, **overrides)


def explain(error: ValidationError) -> str:
    """All of pydantic's complaints on one line."""
    faults = error.errors()
    missing = [f"--{fault['loc'][-1]}" for fault in faults if fault["type"] == "missing"]
    others = [
        f"{'.'.join(map(str, fault['loc'])) or 'config'}: {fault['msg'].removeprefix('Value error, ')}"
        for fault in faults
        if fault["type"] != "missing"
    ]
    return "; ".join(others + ([f"missing {', '.join(missing)}"] if missing else []))
