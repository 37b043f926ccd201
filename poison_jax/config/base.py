"""What every group of settings has in common."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not a text encoding; utf-8, cp1252 and gbk are") from None
    return name


Encoding = Annotated[
    Annotated[str, AfterValidator(_known_encoding)] | None,
    Field(description="of the text files, such as utf-8 or cp1250; else it is detected"),
]

AUTOMATIC = {"automatic": True}
"""Marks a setting whose default gives way to one that suits the model, the data or the effort."""


class Settings(BaseModel):
    # Building the validators would be a quarter of the wait for --help. Defaults do without them too.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _suggest_known_key(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                known = [".".join(path) for path in setting_paths(cls)]
                close = [name for name in known if name.endswith(f".{key}")]
                close += difflib.get_close_matches(str(key), known, 1)
                raise ValueError(f"unknown key {key!r}" + (f"; did you mean {close[0]!r}?" if close else ""))
        return values

    @field_validator("*", mode="before")
    @classmethod
    def _yaml_null(cls, value: Any, info: ValidationInfo) -> Any:
        optional = cls.model_fields[str(info.field_name)].default is None
        return None if optional and value in ("", "~", "null") else value

    def with_defaults(self, **defaults: object) -> Self:
        """A copy with these values wherever the user gave none."""
        return self.model_copy(update={k: v for k, v in defaults.items() if k not in self.model_fields_set})


def automatic(default: Any, description: str, **bounds: Any) -> Any:
    return Field(default, description=description, json_schema_extra=dict(AUTOMATIC), **bounds)


def setting_paths(model: type[BaseModel]) -> list[tuple[str, ...]]:
    """Every setting, as ("count",) or ("training", "epochs")."""
    paths: list[tuple[str, ...]] = []
    for name, field in model.model_fields.items():
        inner = setting_paths(type(field.default)) if isinstance(field.default, BaseModel) else [()]
        paths += [(name, *path) for path in inner]
    return paths
