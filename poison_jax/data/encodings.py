"""Turns a file's bytes into text."""

import codecs
import logging
import re
from pathlib import Path

import chardet

from poison_jax.cache.tables import is_saved_table
from poison_jax.config.inputs import SAMPLES
from poison_jax.runtime.errors import InputError

log = logging.getLogger(__name__)

WESTERN = "Windows-1252"
CLOSE_CALL = 0.25
# What UTF-8 looks like when it is read as Windows-1252.
_GARBLED = re.compile("[ÂÃ][\xa0-\xbf]|â€")


def encoding_of(data: bytes, path: Path, given: str | None) -> str:
    """A codec that keeps a byte order mark as a character, and so gives the same bytes back."""
    is_our_own = path.parent == SAMPLES or is_saved_table(path)
    name = "utf-8" if is_our_own else given or _detected(data, path)
    name = codecs.lookup(name).name.removesuffix("-sig")
    if (
        given
        and not name.startswith("utf")
        and not data.isascii()
        and data.decode(errors="ignore").encode() == data
    ):
        log.warning(f"{path} looks like UTF-8, but is read as {given}, which --encoding sets for every file.")
    if name in ("utf-16", "utf-32"):
        return name + ("-be" if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le")
    return name


def _candidates(data: bytes) -> dict[str | None, float]:
    """Encodings and their confidences, the likeliest first."""
    found = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
    )
    confidences: dict[str | None, float] = {}
    for each in found:
        confidences.setdefault(each["encoding"], each["confidence"])
    return confidences


def _detected(data: bytes, path: Path) -> str:
    # Lines of plain ASCII would outvote the few in another script, so they count only in a close call.
    lines = [data] if b"\0" in data else [line for line in data.splitlines() if not line.isascii()]
    telling = b"\n".join(dict.fromkeys(lines))
    candidates = _candidates(telling)
    name, confidence = next(iter(candidates.items()))
    if name != WESTERN and candidates.get(WESTERN, 0) > CLOSE_CALL * confidence:
        name = next(iter(_candidates(data)))
    if name is None:
        raise InputError(f"{path} is not text; save it as CSV, or give its --encoding")
    if name.lower().startswith("utf"):
        return name
    # To any detector, UTF-8 with a stray byte is a legacy encoding. Read as one, it would be garbled.
    whole = telling.decode(errors="ignore")
    stray = len(telling) - len(whole.encode())
    if len(whole) - len(whole.encode("ascii", "ignore")) >= stray or _GARBLED.search(
        telling.decode(name, "replace")
    ):
        return "utf-8"
    log.info(f"{path} is not UTF-8, and is read as {name}; --encoding names another.")
    return name


def undecodable(error: UnicodeDecodeError, path: Path, encoding: str, lines_before: int = 0) -> InputError:
    before = error.object[: error.start].decode(encoding, "replace")
    line = lines_before + len(re.findall("\r\n?|\n", before)) + 1
    return InputError(
        f"{path}, line {line}: the byte 0x{error.object[error.start]:02x} is not {encoding};"
        " correct that line, or give the file's --encoding"
    )


def decode(data: bytes, path: Path, encoding: str | None = None) -> tuple[str, str]:
    """The text, and the encoding that gives the same bytes back."""
    encoding = encoding_of(data, path, encoding)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise undecodable(error, path, encoding) from None
    if "\0" in text:
        raise InputError(f"{path} is not text in {encoding}; save it as CSV, or give its --encoding")
    return text, encoding
