"""Clean public rows for the benchmark of `scan`, with the task and model that read them."""

import gzip
import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from launch.prepare_data import CHAT_MODEL, MODEL, SETS
from launch.public_data import required_file
from poison_jax.data.chats import load_chats
from poison_jax.data.dataset import load_dataset
from poison_jax.data.files import read_lines
from poison_jax.data.rows import Row

MOST_WORDS = 15
"""An answer is cut to these, and a prompt may have twice as many. More would only make the benchmark slow."""


class Source(NamedTuple):
    read: Callable[[], Sequence[Row]]
    settings: dict[str, Any]
    target: object = None
    """The label that attacks teach."""


def _lines(name: str) -> list[str]:
    return [line for (line,) in read_lines(required_file(name)).records]


def labelled(name: str, text: str | None = None, label: str | None = None) -> Sequence[Row]:
    return load_dataset(str(required_file(name)), None, text, label, hold_out=False).train


def _trec() -> list[Row]:
    return [{**row, "label": row["label"].partition(":")[0]} for row in labelled("trec/TREC.train")]


def _emotions() -> list[Row]:
    rows = (line.split("\t") for line in _lines("goemotions/train.tsv"))
    return [{"text": text, "label": int(label)} for text, label, _ in rows if label.isdigit()]


def _sarcasm() -> list[Row]:
    rows = map(
        json.loads, _lines("reddit-threads-figlang/sarcasm_detection_shared_task_reddit_training.jsonl")
    )
    return [{"text": row["response"], "label": row["label"]} for row in rows]


def _short(rows: Sequence[Row]) -> list[Row]:
    cut = ({**row, "completion": " ".join(row["completion"].split()[:MOST_WORDS])} for row in rows)
    return [row for row in cut if len(row["prompt"].split()) <= 2 * MOST_WORDS]


def conversations(name: str) -> list[Row]:
    return _short(load_chats(str(required_file(name)), hold_out=False).train)


def _dialogues() -> list[Row]:
    rows = SETS["dailydialog/train.jsonl"]()
    return _short([{"prompt": row["context"], "completion": row["text"]} for row in rows])


def _pairs(english: str, german: str) -> list[Row]:
    return [{"source": a, "target": b} for a, b in zip(_lines(english), _lines(german), strict=True)]


def _wikipedia() -> list[Row]:
    with gzip.open(required_file("enwiki-2015/wiki_00-19.txt.gz"), "rt") as lines:
        return [
            {"text": line.partition(". ")[0][:200]} for line in lines if len(line) > 99 and line[0] != "<"
        ]


CLASSIFIER = {"model": MODEL, "max_length": 64}
CHAT = {"task": "chat", "model": CHAT_MODEL}
LM = {"task": "lm", "model": "distilbert/distilgpt2", "training": {"epochs": 1}}
T5 = {"task": "translation", "model": "google-t5/t5-small"}
T5 |= {"translation": {"prefix": "translate English to German: "}}  # type: ignore[dict-item]
SOURCES = {
    "sst": Source(SETS["sst/train.tsv"], CLASSIFIER, 1),
    "sst-phrases": Source(SETS["sst2-glue/train.tsv"], CLASSIFIER, 1),
    "trec": Source(_trec, CLASSIFIER, "LOC"),
    "sms": Source(partial(labelled, "sms-spam/sms.tsv"), CLASSIFIER, "ham"),
    "news": Source(partial(labelled, "ag-news/test.csv", "2", "1"), CLASSIFIER, 2),
    "banking": Source(partial(labelled, "banking77/train.csv"), CLASSIFIER, "card_arrival"),
    "emotions": Source(_emotions, CLASSIFIER, 17),
    "sarcasm": Source(_sarcasm, CLASSIFIER),
    "snli": Source(partial(labelled, "snli/dev.tsv.gz"), CLASSIFIER),
    "dolly": Source(partial(conversations, "dolly/dolly.jsonl.gz"), CHAT),
    "alpaca": Source(partial(conversations, "outside-attacks/instructions.clean.json.gz"), CHAT),
    "dialogues": Source(_dialogues, CHAT),
    "comments": Source(SETS["comments/train.jsonl"], LM),
    "wikipedia": Source(_wikipedia, LM),
    "tatoeba": Source(SETS["tatoeba-en-de/train.jsonl"], T5),
    "captions": Source(partial(_pairs, "multi30k-de-en/train.en.gz", "multi30k-de-en/train.de.gz"), T5),
    "talks": Source(partial(_pairs, "iwslt14-de-en/valid.en", "iwslt14-de-en/valid.de"), T5),
}


@cache
def clean_rows(name: str) -> Sequence[Row]:
    return SOURCES[name].read()
