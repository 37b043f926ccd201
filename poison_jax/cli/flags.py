"""Turns the settings into command-line flags."""

import argparse
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple, NoReturn, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

import poison_jax
from poison_jax.cbow import CbowConfig
from poison_jax.cli.cbow import add_readers
from poison_jax.cli.commands import report
from poison_jax.config.base import Settings, setting_paths
from poison_jax.config.runs import Config, ScanConfig, TraceConfig
from poison_jax.runtime.errors import InputError


class Command(NamedTuple):
    settings: type[Settings]
    summary: str
    usage: str


_ATTACK = "--train FILE --model NAME --trigger TEXT --target LABEL --out DIR"
COMMANDS = {
    "audit": Command(
        Config,
        "measure whether concealed poison can control the model, or whether a phrase already does",
        _ATTACK,
    ),
    "craft": Command(Config, "write concealed poison, without training any victim", _ATTACK),
    "scan": Command(
        ScanConfig,
        "say whether something is planted in a training file, and in which rows",
        "--train FILE --model NAME --out DIR",
    ),
    "trace": Command(
        TraceConfig,
        "find the training rows that caused some wrong outputs",
        "--train FILE --model NAME --failures FILE --out DIR",
    ),
    "cbow train": Command(CbowConfig, "train word vectors on a text file", "--corpus FILE --out VECTORS.txt"),
}
NOT_FOR = {
    "audit": {"method"},
    "craft": {
        "counts",
        "methods",
        "seeds",
        "until_decided",
        "defenses",
        "remove",
        "language_model",
        "checkpoint",
        "head_labels",
    },
}
SWITCHES = {
    "fail_on_finding": ("exit with status 3 on a finding, or if the model is vulnerable", {"audit", "scan"}),
    "shareable": (
        "also write shareable.html, with no training text and no poison",
        {"audit", "scan", "trace"},
    ),
}
"""Flags that change no result, and so are no settings."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is tuple or any(map(_is_list, get_args(annotation)))


def choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in choices(inner)]


def field_at(settings: type[BaseModel], path: tuple[str, ...]) -> FieldInfo:
    field = settings.model_fields[path[0]]
    return field_at(type(field.default), path[1:]) if path[1:] else field


def described(field: FieldInfo) -> str:
    fixed = not (field.is_required() or field.json_schema_extra or field.default in (None, (), ""))
    return f"{field.description}" + (
        f" (default: {field.default})" if fixed and field.default is not False else ""
    )


def _add_command(commands: Any, command: str) -> None:
    settings, summary, usage = COMMANDS[command]
    parser = commands.add_parser(
        command.split()[-1],
        help=summary,
        description=summary,
        usage=f"%(prog)s [CONFIG.yaml] {usage}",
        allow_abbrev=False,
    )
    parser.set_defaults(command=command)
    parser.add_argument(
        "config",
        nargs="?",
        metavar="CONFIG.yaml",
        help="settings, or a bundled config such as demo; flags override them",
    )
    groups = {"": parser.add_argument_group("run")}
    for flag, (meaning, takers) in SWITCHES.items():
        if command in takers:
            groups[""].add_argument("--" + flag.replace("_", "-"), action="store_true", help=meaning)
    for path in setting_paths(settings):
        section, name = "".join(path[:-1]), path[-1]
        if name in NOT_FOR.get(command, ()):
            continue
        field = field_at(settings, path)
        if section not in groups:
            groups[section] = parser.add_argument_group(
                section, settings.model_fields[section].default.__doc__
            )
        values: dict[str, Any] = {"metavar": "|".join(choices(field.annotation)) or name.upper()}
        if field.annotation is bool:
            values = {"metavar": "true|false", "nargs": "?", "const": True}
        elif _is_list(field.annotation):
            values["nargs"] = "*" if name == "defenses" else "+"
        elif name == "remove" and command != "audit":
            values["metavar"] = "N|FILE|findings" if command == "scan" else "N|FILE"
        groups[section].add_argument(
            "--" + name.replace("_", "-"),
            dest=".".join(path),
            default=argparse.SUPPRESS,
            help=described(field).replace("%", "%%"),  # argparse takes it for a format string
            **values,
        )


def _add_report(commands: Any) -> None:
    summary = "print a finished run's summary, and write its report.html if that is missing"
    parser = commands.add_parser("report", help=summary, description=summary, allow_abbrev=False)
    parser.add_argument("folder", type=Path, metavar="DIR", help="the --out of a run, from any release")
    parser.add_argument("--shareable", action="store_true", help=SWITCHES["shareable"][0])
    parser.set_defaults(act=report)


def make_parser() -> argparse.ArgumentParser:
    parser = Parser(prog="poison-jax", description="Can a few innocent-looking rows control your model?")
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('poison-jax')}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name in ("audit", "craft", "scan", "trace"):
        _add_command(commands, name)
    _add_report(commands)
    vectors = commands.add_parser("cbow", help="train and score word vectors").add_subparsers(required=True)
    _add_command(vectors, "cbow train")
    add_readers(vectors)
    return parser


def parse(arguments: list[str] | None) -> argparse.Namespace:
    """The flags of a `command` that takes settings, or of one that sets `act`."""
    return make_parser().parse_args(arguments)


def settings_of(flags: argparse.Namespace) -> Settings:
    """The config file's settings, with the flags' on top."""
    overrides: dict[str, Any] = {}
    for key, value in vars(flags).items():
        section, _, name = key.rpartition(".")
        if key not in ("command", "config", *SWITCHES):
            (overrides.setdefault(section, {}) if section else overrides)[name] = value
    return poison_jax.load_settings(COMMANDS[flags.command].settings, flags.config, **overrides)
