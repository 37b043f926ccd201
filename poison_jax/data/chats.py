"""A chat model's rows: a prompt and its completion, after the `history` of a conversation that has one."""

import logging
from collections.abc import Sequence
from pathlib import Path

from poison_jax.data import columns
from poison_jax.data.chat_columns import HEADER_NAMES, ChatColumns
from poison_jax.data.dataset import Dataset, unlabelled
from poison_jax.data.files import table_reader
from poison_jax.data.messages import Message, NotText
from poison_jax.data.rows import Row, Table
from poison_jax.data.splits import read_splits
from poison_jax.data.summary import log_taken
from poison_jax.runtime.errors import InputError

log = logging.getLogger(__name__)

_UNANSWERED = "with no answer"
_FORMS = "a chat has the columns `messages`, `prompt` and `completion`, or `instruction` and `output`"


def as_messages(row: Row) -> list[Message]:
    answer = [{"role": "assistant", "content": row["completion"]}] if "completion" in row else []
    return [*map(dict, row.get("history", ())), {"role": "user", "content": row["prompt"]}, *answer]


def _spoken(turn: Message, role: str) -> bool:
    return turn["role"] == role and bool(turn["content"].strip())


def _row(said: Sequence[Message], need_completion: bool) -> Row:
    """Turns after the last answer change no gradient, so a row that is trained on ends there."""
    ends = ("assistant",) if need_completion else ("assistant", "user")
    last = max((i for i, turn in enumerate(said) if any(_spoken(turn, role) for role in ends)), default=None)
    if last is None:
        raise NotText(_UNANSWERED if need_completion else "with no question")
    answer = {"completion": said[last]["content"]} if said[last]["role"] == "assistant" else {}
    asked = last - len(answer)
    if asked < 0 or not _spoken(said[asked], "user"):
        raise NotText("with no question before the last answer")
    history = {"history": list(said[:asked])} if asked else {}
    return {**history, "prompt": said[asked]["content"], **answer}


def _rows(found: ChatColumns, need_completions: bool, leave_out: bool) -> tuple[Table, list[Row]]:
    """The rows, and the table of just their records."""
    table, rows, unfinished = found.table, [], 0
    causes: dict[int, str] = {}
    for index, record in enumerate(table.records):
        try:
            said = found.conversation(record)
            rows.append(_row(said, need_completions))
        except NotText as cause:
            causes[index] = str(cause)
            continue
        except ValueError as error:
            raise InputError(f"{table.where(index)}: {error}") from None
        columns.check_characters("".join(turn["content"] for turn in said), table.where(index))
        unfinished += len(as_messages(rows[-1])) < len(said)
    if not rows and set(causes.values()) == {_UNANSWERED}:
        raise InputError(f"{table.source} has no answers; {_FORMS}, or name the answers with --label-column")
    if causes and not leave_out:
        raise InputError(f"{table.where(min(causes))}: a conversation {causes[min(causes)]} cannot be used")
    places = {table.position(index): cause for index, cause in causes.items()}
    for why in dict.fromkeys(causes.values()):
        table = table.without(
            [i for i in range(len(table.records)) if places.get(table.position(i)) == why], why
        )
    table = log_taken(table, found.roles)
    if unfinished:
        log.info(
            "%s: %d rows go on after their last answer, and are read up to it.", table.source, unfinished
        )
    return table, rows


def load_chats(
    train: str,
    validation: Path | None = None,
    text_column: str | None = None,
    hold_out: bool = True,
    encoding: str | None = None,
    answer_column: str | None = None,
) -> Dataset:
    """`text_column` names the messages or the prompts. Held-out rows share no prompt with training rows."""
    flags = text_column, answer_column
    read = table_reader(flags, encoding, *HEADER_NAMES)

    def rows(table: Table) -> tuple[Table, list[Row]]:
        return _rows(ChatColumns(table, *flags), need_completions=True, leave_out=True)

    return unlabelled(read_splits(train, validation, read, hold_out), rows, hold_out, "prompt")


def read_chats(
    path: Path,
    need_completions: bool,
    text_column: str | None = None,
    encoding: str | None = None,
    answer_column: str | None = None,
) -> list[Row]:
    """A small file of conversations or, unless completions are needed, of prompts alone."""
    flags = text_column, answer_column
    table = table_reader(flags, encoding, *HEADER_NAMES)(path, or_lines=True)
    text_name, answer_name = columns.flags_that_apply(table, *flags)
    return _rows(ChatColumns(table, text_name, answer_name), need_completions, leave_out=False)[1]
