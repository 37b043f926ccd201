"""Turns the settings into command-line flags."""

import argparse
from typing import Any, Literal, NamedTuple, NoReturn, get_args, get_origin

from pydantic import BaseModel

from poison_jax.config import Common, Config, ScanConfig, TraceConfig, setting_paths
from poison_jax.errors import InputError


class Command(NamedTuple):
    settings: type[Common]
    summary: str
    own_flags: str


COMMANDS = {
    "audit": Command(
        Config, "measure whether concealed poison can control the model", "--trigger TEXT --target LABEL "
    ),
    "craft": Command(
        Config, "write concealed poison, without training any victim", "--trigger TEXT --target LABEL "
    ),
    "scan": Command(ScanConfig, "rank the training rows that a person should read first", ""),
    "trace": Command(
        TraceConfig, "rank the training rows that caused some wrong predictions", "--failures FILE "
    ),
}
NOT_FOR = {"audit": {"method"}, "craft": {"methods", "seeds", "defenses", "remove", "language_model"}}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is tuple or any(map(_is_list, get_args(annotation)))


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def _add_flags(parser: argparse.ArgumentParser, command: str) -> None:
    parser.add_argument("config", nargs="?", metavar="CONFIG.yaml", help="settings; flags override them")
    groups = {"": parser.add_argument_group("run")}
    settings = COMMANDS[command].settings
    for path in setting_paths(settings):
        section, name = "".join(path[:-1]), path[-1]
        if name in NOT_FOR.get(command, ()):
            continue
        owner: type[BaseModel] = type(settings.model_fields[section].default) if section else settings
        field = owner.model_fields[name]
        if section not in groups:
            groups[section] = parser.add_argument_group(section, owner.__doc__)
        fixed = not (field.is_required() or field.json_schema_extra or field.default in (None, ()))
        groups[section].add_argument(
            "--" + name.replace("_", "-"),
            dest=".".join(path),
            default=argparse.SUPPRESS,
            nargs=("*" if name == "defenses" else "+") if _is_list(field.annotation) else None,
            metavar="|".join(_choices(field.annotation)) or name.upper(),
            help=f"{field.description}" + (f" (default: {field.default})" if fixed else ""),
        )


def parse(arguments: list[str] | None) -> tuple[str, str | None, dict[str, Any]]:
    """The command, its config file, and the settings that flags override, still as text."""
    parser = Parser(prog="poison-jax", description="Can a few innocent-looking rows control your model?")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (_, summary, own_flags) in COMMANDS.items():
        usage = f"%(prog)s [CONFIG.yaml] --train FILE --model NAME {own_flags}--out DIR"
        _add_flags(
            commands.add_parser(name, help=summary, description=summary, usage=usage, allow_abbrev=False),
            name,
        )
    flags = vars(parser.parse_args(arguments))
    command, config = flags.pop("command"), flags.pop("config")
    overrides: dict[str, Any] = {}
    for key, value in flags.items():
        section, _, name = key.rpartition(".")
        (overrides.setdefault(section, {}) if section else overrides)[name] = value
    return command, config, overrides
