"""Recognises tables whose rows would teach something else if only one text were read."""

from collections.abc import Collection

from poison_jax.data import cells, names
from poison_jax.data.messages import holds_turns
from poison_jax.data.rows import Table
from poison_jax.runtime.errors import InputError


def refuse_other_tasks(table: Table, free: Collection[int], labelled: bool) -> None:
    """`free` are the columns that the user gave no use. If `labelled`, a short answer may be a label."""
    written = {table.columns[c].casefold(): c for c in free if any(cells.sample(table.cells(c)))}
    pair, talk, prompts, answers = (
        [name for name in known if name in written]
        for known in (names.PAIR_NAMES, names.CONVERSATION_NAMES, names.PROMPT_NAMES, names.ANSWER_NAMES)
    )
    alone = "to read one column alone, name it with --text-column"
    if pair and len(table.columns) > 1:
        raise InputError(
            f"{table.source} holds sentence pairs ({', '.join(pair)}); a classifier reads both texts with"
            f" --pair-column {pair[-1]}; {alone}"
        )
    for name in talk:
        if holds_turns(table.records[0][written[name]]):
            raise InputError(f"{table.source} holds conversations ({name}); give --task chat, or {alone}")
    if not (prompts and answers):
        return
    said = table.cells(written[answers[0]])
    if labelled and not cells.is_prose(said) and set(names.LABEL_NAMES).isdisjoint(written):
        return
    # Alpaca's `text` is the whole exchange.
    if "text" in written and all(
        str(a) in str(t) for a, t in zip(said, table.cells(written["text"]), strict=True)
    ):
        return
    raise InputError(
        f"{table.source}: its rows are prompts ({prompts[0]}) and answers ({answers[0]}), of which one"
        f" would be dropped; give --task chat, or to classify both together, --pair-column {answers[0]};"
        f" {alone}, and with --task lm, --context-column gives what it replies to"
    )
