"""Opens a run folder of any release."""

from functools import reduce
from operator import or_
from pathlib import Path
from typing import Annotated, Any

from pydantic import Discriminator, Tag, TypeAdapter, ValidationError

from poison_jax.audit.results import (
    AuditResult,
    CheckpointResult,
    CraftResult,
    Result,
    ScanResult,
    TraceResult,
)
from poison_jax.audit.run_folder import RESULTS, UNFINISHED
from poison_jax.runtime.errors import InputError

KINDS = {
    "audit": AuditResult,
    "checkpoint": CheckpointResult,
    "craft": CraftResult,
    "scan": ScanResult,
    "trace": TraceResult,
}


def _kind(stored: Any) -> str | None:
    command = stored.get("command") if isinstance(stored, dict) else None
    return "checkpoint" if command == "audit" and "by_name" in stored else command


def load_result(folder: Path | str) -> Result:
    """What the run in this folder returned, with `config.out` where the folder now is."""
    path = Path(folder).expanduser() / RESULTS
    kinds: Any = reduce(or_, (Annotated[kind, Tag(name)] for name, kind in KINDS.items()))
    stored = TypeAdapter[Result](Annotated[kinds, Discriminator(_kind)])
    try:
        result = stored.validate_json(path.read_bytes())
    except OSError as error:
        if (so_far := path.parent / UNFINISHED / RESULTS).exists():
            raise InputError(f"{folder} has not finished; what it has so far is in {so_far.parent}") from None
        raise InputError(f"{folder} is not a run folder: cannot read {RESULTS}: {error.strerror}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        if "format" in fault["loc"]:
            raise InputError(f"{path} has format {fault['input']}; upgrade poison-jax to open it") from None
        where = ".".join(map(str, fault["loc"])) or "its content"
        raise InputError(f"{path} is damaged, or is not a result: {where}: {fault['msg']}") from None
    return result.model_copy(update={"config": result.config.model_copy(update={"out": path.parent})})
