"""A corpus's text, from a text file or from one column of a table."""

import logging
import re
from collections.abc import Iterator
from itertools import batched, chain

from poison_jax.cbow.config import CbowConfig
from poison_jax.data.columns import header_names, text_column
from poison_jax.data.files import TABLE_SUFFIXES, read_table, suffix, text_blocks
from poison_jax.runtime.errors import InputError

log = logging.getLogger(__name__)

BLOCK_ROWS = 10_000
_JSON_ROWS = re.compile(r'\s*\[?\s*\{\s*"[^"\n]+"\s*:')


def _column_blocks(config: CbowConfig) -> Iterator[str]:
    table = read_table(
        config.corpus, header_names(config.text_column), config.encoding, flags=[config.text_column]
    )
    alone = len(table.columns) == 1 and not config.text_column
    column = 0 if alone else text_column(table, config.text_column)
    texts = []
    for index, record in enumerate(table.records):
        cell = record[column]
        if isinstance(cell, list | dict | bytes):
            raise InputError(
                f"{table.where(index)}: {table.columns[column]!r} is not text; name a column that is"
                " with --text-column"
            )
        # A missing cell is None, or NaN if pandas wrote it.
        if cell is not None and cell == cell and str(cell).strip():
            texts.append(str(cell))
    empty = len(table.records) - len(texts)
    left_out = f"; left out as empty: {empty:,}" if empty else ""
    log.info(f"{config.corpus}: {len(texts):,} rows of the column {table.columns[column]!r}{left_out}.")
    for rows in batched(texts, BLOCK_ROWS, strict=False):
        # JSON can hold half of a character, which Arrow cannot.
        yield "\n".join([*rows, ""]).replace("\0", " ").encode(errors="ignore").decode()


def corpus_blocks(config: CbowConfig) -> Iterator[str]:
    """Each row of a table is a line."""
    if config.text_column or suffix(config.corpus) in TABLE_SUFFIXES or config.corpus.expanduser().is_dir():
        return _column_blocks(config)
    blocks = text_blocks(config.corpus, config.encoding)
    first = next(blocks, "")
    if _JSON_ROWS.match(first):
        raise InputError(f"{config.corpus} holds JSON; give it a name that ends in .jsonl")
    log.info(f"{config.corpus}: plain text.")
    return chain([first], blocks)
