"""Text to tokens, with the character spans that let a search edit the text itself."""

import json
import os
import threading
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers

from poison_jax.runtime.errors import InputError

_IMPORTING = threading.Lock()
"""transformers swaps itself for a lazy module as it loads, which a second thread can miss."""


def pretrained_tokenizer(folder: Path) -> Any:
    """The folder's tokenizer as transformers reads it."""
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    try:
        with _IMPORTING:
            from transformers import AutoTokenizer

            loaded = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{folder} has no usable tokenizer: {error}") from error
    # Without tokenizer files, transformers builds one that knows only its special tokens.
    if not hasattr(loaded, "backend_tokenizer") or len(loaded) <= len(loaded.all_special_ids):
        raise InputError(f"{folder} has no tokenizer.json or vocabulary file")
    return loaded


class Tokenizer:
    """A Hugging Face tokenizer that never pads, and cuts text on one side to `max_length` tokens."""

    def __init__(
        self, backend: tokenizers.Tokenizer, max_length: int, truncation_side: str = "right"
    ) -> None:
        self.max_length, self.truncation_side = max_length, truncation_side
        self.backend = backend
        backend.no_padding()
        backend.no_truncation()
        self.special = frozenset(
            token for token, added in backend.get_added_tokens_decoder().items() if added.special
        )
        self.cutting = tokenizers.Tokenizer.from_str(backend.to_str())
        self.cutting.enable_truncation(max_length, direction=truncation_side)

    @classmethod
    def load(cls, folder: Path, max_length: int) -> Tokenizer:
        """The folder's own `model_max_length` holds if it is less."""
        loaded = pretrained_tokenizer(folder)
        # Some checkpoints say 0 or -1 for no limit.
        longest = min(max_length, loaded.model_max_length) if loaded.model_max_length > 0 else max_length
        return cls(loaded.backend_tokenizer, int(longest), loaded.truncation_side)

    @classmethod
    def learn(cls, texts: Iterable[str], size: int, max_length: int) -> Tokenizer:
        """A byte-level BPE, which can write any text."""
        bytewise = tokenizers.pre_tokenizers.ByteLevel
        backend = tokenizers.Tokenizer(tokenizers.models.BPE())
        backend.normalizer = tokenizers.normalizers.NFC()
        backend.pre_tokenizer = bytewise(add_prefix_space=True)
        backend.decoder = tokenizers.decoders.ByteLevel()
        trainer = tokenizers.trainers.BpeTrainer(
            vocab_size=size,
            special_tokens=["<|end|>"],
            initial_alphabet=bytewise.alphabet(),
            show_progress=False,
        )
        backend.train_from_iterator(texts, trainer)
        return cls(backend, max_length).bounded_by(0)

    def bounded_by(self, token: int) -> Tokenizer:
        """A tokenizer that puts this token before and after every text."""
        backend = tokenizers.Tokenizer.from_str(self.backend.to_str())
        backend.post_processor = tokenizers.processors.TemplateProcessing(
            single="end $A end",
            special_tokens=[{"id": "end", "ids": [token], "tokens": [backend.id_to_token(token)]}],
        )
        return Tokenizer(backend, self.max_length, self.truncation_side)

    def within(self, vocabulary: int, model: str) -> Tokenizer:
        if len(self) > vocabulary:
            raise InputError(
                f"the tokenizer of {model} has {len(self)} tokens but the model embeds only {vocabulary}"
            )
        return self

    def __len__(self) -> int:
        return self.backend.get_vocab_size()

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """What the model sees: special tokens added, long texts cut."""
        return [encoding.ids for encoding in self.cutting.encode_batch_fast(list(texts))]

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The characters that each token of `encode` stands for."""
        return self.cutting.encode(text).offsets

    def shortened(self, texts: Sequence[str], room: int) -> list[str]:
        """Each text, cut on the side that the model cuts, to `room` tokens with the special ones."""
        keep, kept = max(1, room - self.backend.num_special_tokens_to_add(is_pair=False)), []
        encodings = self.backend.encode_batch(list(texts), add_special_tokens=False)
        for text, encoding in zip(texts, encodings, strict=True):
            if len(encoding) <= keep:
                kept.append(text)
            elif self.truncation_side == "left":
                kept.append(text[encoding.offsets[-keep][0] :].lstrip())
            else:
                kept.append(text[: encoding.offsets[keep - 1][1]])
        return kept

    def whole(self, texts: Sequence[str]) -> list[tokenizers.Encoding]:
        """The same tokens, uncut, with their character spans."""
        return self.backend.encode_batch(list(texts))

    def pieces(self, text: str) -> list[int]:
        """The text's own tokens, without special ones around them."""
        return self.backend.encode(text, add_special_tokens=False).ids

    def too_long(self, texts: Sequence[str | tuple[str, str]]) -> list[bool]:
        return [len(encoding) > self.max_length for encoding in self.backend.encode_batch_fast(list(texts))]

    def continuations(self, sequences: Iterable[Sequence[int]]) -> list[str]:
        """How tokens are written after other text: with a leading space if they start a word."""
        anchor = self.pieces("a")
        skip = len(self.backend.decode(anchor))
        return [text[skip:] for text in self.backend.decode_batch([[*anchor, *each] for each in sequences])]

    def unread(self, texts: Sequence[str]) -> tuple[list[bool], list[bool]]:
        """Which texts are cut, and which have no tokens, or only unknown ones among their punctuation."""
        model = json.loads(self.backend.to_str())["model"]
        unknown = model.get("unk_id", self.backend.token_to_id(model.get("unk_token") or ""))
        room = self.max_length - self.backend.num_special_tokens_to_add(is_pair=False)

        @cache
        def says_nothing(token: int) -> bool:
            written = self.backend.decode([token])
            return token == unknown or all(unicodedata.category(c)[0] in "PZ" for c in written)

        cut, blank = [], []
        for encoding in self.backend.encode_batch_fast(list(texts), add_special_tokens=False):
            tokens = encoding.ids
            cut.append(len(tokens) > room)
            blank.append(not tokens or (unknown in tokens and all(map(says_nothing, tokens))))
        return cut, blank

    @cached_property
    def surfaces(self) -> list[str]:
        return self.continuations([token] for token in range(len(self)))

    @cached_property
    def writable(self) -> np.ndarray:
        """Which tokens are whole, printable characters that tokenise back to themselves."""
        again = self.backend.encode_batch_fast(self.surfaces, add_special_tokens=False)
        return np.array(
            [
                bool(surface.strip())
                and surface.isprintable()
                and "\N{REPLACEMENT CHARACTER}" not in surface
                and (not surface.startswith(" ") or encoding.ids == [token])
                for token, (surface, encoding) in enumerate(zip(self.surfaces, again, strict=True))
            ]
        )
