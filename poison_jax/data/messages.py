"""The turns of a conversation, as OpenAI, ShareGPT and LLaMA-Factory write them."""

import ast
import json
import re
from typing import Any

type Message = dict[str, str]

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "bing", "bard", "bot", "model"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_TOOL_ROLES = ("tool", "function", "function_call", "observation", "ipython")
_TEXT_PARTS = ("text", "input_text", "output_text")
_WRITTEN_TURNS = re.compile(r"""\s*\[\s*\{.*["'](role|from)["']\s*:""", re.DOTALL)


class NotText(Exception):
    """A conversation that holds more than turns of text. The message follows a count: "with tools"."""


def parsed(cell: Any) -> Any:
    """A list that a CSV cell holds as JSON, or as Python or NumPy prints it."""
    if not isinstance(cell, str):
        return cell
    try:
        return json.loads(cell)
    except ValueError, RecursionError:
        try:
            return ast.literal_eval(re.sub(r"(?<=[}\]])\n +(?=[{\[])", ", ", cell.strip()))
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            raise ValueError(f"{cell[:40]!r} is not a list of messages in JSON") from None


def holds_turns(cell: Any) -> bool:
    return isinstance(cell, list) or (isinstance(cell, str) and bool(_WRITTEN_TURNS.match(cell)))


def text(content: Any) -> str:
    """White space stays, since a trainer tokenises it."""
    if isinstance(content, list) and all(
        isinstance(p, dict) and p.keys() & {"type", "text"} for p in content
    ):
        if any(part.get("type", "text") not in _TEXT_PARTS for part in content):
            is_tool = any("tool" in str(part.get("type")) for part in content)
            raise NotText("with tools" if is_tool else "with images or other media")
        return "".join(text(part.get("text")) for part in content)
    if isinstance(content, list | dict | bytes):
        raise ValueError(f"expected a text, not {str(content)[:40]}")
    return "" if content is None else str(content)


def message(role: str, content: Any) -> Message:
    return {"role": role, "content": text(content)}


def _turn(written: Any) -> list[Message]:
    if isinstance(written, list | tuple) and len(written) == 2:
        return [message("user", written[0]), message("assistant", written[1])]
    if not isinstance(written, dict) or not (name := written.get("role") or written.get("from")):
        raise ValueError(f"a message needs a `role` and a `content`, unlike {str(written)[:40]!r}")
    role = str(name).strip().casefold()
    if role in _TOOL_ROLES or written.get("tool_calls") or written.get("function_call"):
        raise NotText("with tools")
    if written.get("reasoning_content") or written.get("thinking") or written.get("reasoning"):
        raise NotText("with reasoning outside the answer's text")
    if role not in _ROLES:
        raise ValueError(f"the role {name!r} is not system, user or assistant")
    if "content" not in written and "value" not in written:
        raise ValueError(f"a message has no `content`, only {', '.join(map(str, written))}")
    return [
        message(_ROLES[role], written.get("value") if written.get("content") is None else written["content"])
    ]


def turns(cell: Any) -> list[Message]:
    """From a list of messages, or of [question, answer] pairs. Raises ValueError for anything else."""
    listed = parsed(cell)
    if not isinstance(listed, list):
        raise ValueError(f"{str(cell)[:40]!r} is not a list of messages")
    return [each for written in listed for each in _turn(written)]
