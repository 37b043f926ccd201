"""Help, notes, and the ways in which the process ends."""

import argparse
import logging
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from poison_jax.cli.flags import make_parser
from poison_jax.cli.main import main


def commands(parser, words=()):
    yield words
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from commands(inner, (*words, name))


def printed_by(arguments, capsys):
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    assert stopped.value.code == 0
    return capsys.readouterr().out


def test_every_command_has_help(capsys):
    found = list(commands(make_parser()))
    assert {(), ("audit",), ("report",), ("cbow",), ("cbow", "plot")} < set(found)
    for words in found:
        text = printed_by([*words, "--help"], capsys)
        assert " ".join(["poison-jax", *words]) in text
        assert "%%" not in text


def test_version(capsys):
    version = tomllib.loads(Path("pyproject.toml").read_text())["project"]["version"]
    assert printed_by(["--version"], capsys) == f"poison-jax {version}\n"


def test_a_command_with_no_progress_bar_shows_notes(monkeypatch, capsys):
    monkeypatch.setattr("poison_jax.cli.flags.report", lambda _: logging.getLogger("poison_jax.a").info("hi"))
    assert main(["report", "folder"]) == 0
    assert capsys.readouterr().err == "hi\n"


def process(body, **streams):
    """Runs `body` as the work of a command."""
    code = f"""
import signal, threading, time
from poison_jax.cli import interrupt, main
interrupt.SECONDS_TO_TIDY = 0.5
signal.signal(signal.SIGINT, signal.default_int_handler)
def ctrl_c(*_): signal.raise_signal(signal.SIGINT)
def work(_):
{body}
main._dispatch = work
raise SystemExit(main.main())
"""
    ended = subprocess.run(
        [sys.executable, "-c", code], stderr=subprocess.PIPE, text=True, check=False, **streams
    )
    return ended.returncode, ended.stderr.splitlines()


INTERRUPTED = {
    "in an extension's import": " try: ctrl_c()\n except BaseException: raise ImportError from None",
    "in a finaliser": " type('A', (), {'__del__': ctrl_c})()\n time.sleep(600)",
    "beside a thread that goes on": " threading.Thread(target=time.sleep, args=[600]).start()\n ctrl_c()",
    "twice": " try: ctrl_c()\n finally: ctrl_c()",
}


@pytest.mark.parametrize("body", INTERRUPTED.values(), ids=INTERRUPTED)
def test_ctrl_c_gives_one_line(body):
    status, (line,) = process(body)
    assert (status, line[:19]) == (130, "poison-jax: stopped")


def test_ctrl_c_deletes_an_unfinished_output(tmp_path):
    body = " from poison_jax.runtime.storage import Path, replacing\n"
    body += f" with replacing(Path('{tmp_path}/out')): ctrl_c()"
    assert process(body)[0] == 130
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_under_standard_output_gives_one_line():
    with Path("/dev/full").open("w") as full:
        status, (line,) = process(" print('summary')", stdout=full)
    assert status == 1
    assert "No space left on device" in line
