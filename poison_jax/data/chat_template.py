"""Conversations to tokens under a model's own chat template, with the loss on the assistant's turns."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from poison_jax.cache.fingerprint import fingerprint
from poison_jax.data.chats import as_messages
from poison_jax.data.messages import Message
from poison_jax.data.rows import Row
from poison_jax.data.tokenizer import pretrained_tokenizer
from poison_jax.runtime.errors import InputError

TODAY = datetime(2024, 7, 26)
"""For templates that write the date. It is the one that Llama 3 writes when it has no clock."""
_CLOCK = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_MARKERS = re.compile(r"\{%-?\s*generation\s*-?%\}")
_END = "\U0010fffd{}\U0010fffd"
_ENDS = re.compile(_END.format(r"(\d+)"))

type Span = tuple[int, int]


class Conversation(NamedTuple):
    tokens: list[int]
    counted: list[int]
    """1 on each token that the loss covers."""
    offsets: list[Span]
    """Of each token in the rendered text."""
    starts: dict[str, int]
    """Character k of "prompt" or "completion" is at start + k, even if the template trims the first few."""


class ChatTemplate:
    def __init__(self, loaded: Any, source: str) -> None:
        """`loaded` is a tokenizer of transformers, and `source` what to call its model."""
        written = loaded.chat_template
        if not (written := written.get("default") if isinstance(written, dict) else written):
            raise InputError(
                f"{source} has no chat template; give an instruct or chat model, or a folder with a"
                " chat_template.jinja, or use --task lm"
            )
        self.source, self._special = source, dict(loaded.special_tokens_map)
        self._template = _CLOCK.sub(lambda call: json.dumps(TODAY.strftime(call[2])), written)
        self._has_markers = bool(_MARKERS.search(written))
        self._backend = loaded.backend_tokenizer
        self._backend.no_padding()
        self._backend.no_truncation()
        self.fingerprint: str = fingerprint(self._template, self._special, self._backend.to_str())
        self._opening, self._closing = self._around_an_answer()

    @classmethod
    def load(cls, folder: Path, source: str) -> ChatTemplate:
        return cls(pretrained_tokenizer(folder), source)

    def encode(self, rows: Sequence[Row]) -> list[Conversation]:
        """Uncut. A row without a completion ends with the generation prompt, ready to be continued."""
        rendered = [self._laid_out(row) for row in rows]
        encodings = self._backend.encode_batch([text for text, _, _ in rendered], add_special_tokens=False)
        conversations = []
        for (_, spans, starts), encoding in zip(rendered, encodings, strict=True):
            offsets, counted = encoding.offsets, [0] * len(encoding)
            for start, end in spans:
                counted = [
                    1 if a < end and b > start else c for c, (a, b) in zip(counted, offsets, strict=True)
                ]
            conversations.append(Conversation(encoding.ids, counted, offsets, starts))
        return conversations

    def _render(self, messages: list[Message], markers: bool = False) -> tuple[str, list[Span]]:
        from transformers.utils.chat_template_utils import render_jinja_template

        try:
            texts, spans = render_jinja_template(
                [messages],
                chat_template=self._template,
                return_assistant_tokens_mask=markers,
                add_generation_prompt=messages[-1]["role"] == "user",
                **self._special,
            )
        except Exception as error:  # A template is a program, and may raise anything.
            raise self._rejection(messages, str(error)) from error
        return texts[0], spans[0] if markers else []

    def _rejection(self, messages: list[Message], cause: str) -> InputError:
        roles = ", ".join(turn["role"] for turn in messages)
        asked = next(turn["content"] for turn in reversed(messages) if turn["role"] == "user")
        return InputError(f"the chat template of {self.source} rejects {asked[:60]!r} ({roles}): {cause}")

    def _ends(self, messages: list[Message]) -> tuple[str, dict[int, int]]:
        """The text, and where each turn's last word ends. A search for its words could find earlier ones."""
        marked = []
        for number, turn in enumerate(messages):
            words = turn["content"].rstrip()
            mark = _END.format(number) if words or turn["role"] != "system" else ""
            marked.append({**turn, "content": words + mark + turn["content"][len(words) :]})
        text, *rest = _ENDS.split(self._render(marked)[0])
        ends = {}
        for written, following in zip(rest[::2], rest[1::2], strict=True):
            ends[int(written)], text = len(text), text + following
        return text, ends

    def _around_an_answer(self) -> tuple[str, str]:
        """What comes between a question and the start of generation, and what ends an earlier answer."""
        talk = [{"role": role, "content": "a"} for role in ("user", "assistant", "user")]
        asked, answered, again = (self._ends(talk[:count]) for count in (1, 2, 3))
        if 0 not in asked[1] or 1 not in answered[1]:
            raise self._rejection(talk[:2], "it does not write both turns")
        between = again[0][again[1].get(1, 0) :]
        last = answered[0][answered[1][1] :]
        offsets = self._backend.encode(between, add_special_tokens=False).offsets
        shared = max((end for _, end in offsets if last.startswith(between[:end])), default=0)
        return asked[0][asked[1][0] :], between[:shared]

    def _laid_out(self, row: Row) -> tuple[str, list[Span], dict[str, int]]:
        messages, asked = as_messages(row), len(row.get("history", ()))
        text, spans = self._render(messages, self._has_markers)
        unmarked, ends = self._ends(messages)
        if unmarked != text or not ends.keys() >= set(range(asked, len(messages))):
            raise self._rejection(messages, "it drops or rewrites a turn")
        starts = {"completion": len(text)}
        for number, field in zip(range(asked, len(messages)), ("prompt", "completion"), strict=False):
            starts[field] = ends[number] - len(row[field].rstrip())
        if not self._has_markers:
            answers = [n for n in ends if messages[n]["role"] == "assistant"]
            spans = [self._answer(text, messages, ends, number) for number in answers]
        return text, spans, starts

    def _answer(self, text: str, messages: list[Message], ends: dict[int, int], number: int) -> Span:
        """From the end of the generation prompt to the end of the turn, as trl's own templates mark it."""
        before, end = ends.get(number - 1, 0), ends[number]
        opened = text.find(self._opening, before, end)
        words = len(messages[number]["content"].strip())
        start = opened + len(self._opening) if opened >= 0 else max(before, end - words)
        if number == len(messages) - 1:
            return start, len(text)
        closed = text.find(self._closing, end, ends.get(number + 1))
        return start, closed + len(self._closing) if closed >= 0 else end
