"""CSV and TSV as people save them. A row is read, or named in an error; it is never dropped."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from itertools import dropwhile

from poison_jax.data.headers import header_position, is_total, named_header
from poison_jax.data.rows import Table
from poison_jax.runtime.errors import InputError

SEPARATORS = "\t,;|"
SAMPLE_LINES = 200

type Numbered = list[tuple[int, list[str]]]


def parse_delimited(
    text: str, source: str, suffix: str, header_names: Collection[str], flags: Collection[str]
) -> Table:
    """Finds the separator and the header, and skips empty rows and titles above the header."""
    # Excel's own hint line is blanked, not removed, so that line numbers stay true.
    text = re.sub(r"\Asep=.(?=\n)", "", text)
    separator = _separator(text, suffix, header_names)
    if separator == " ":
        rows = [(n, line.split(" ", 1)) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    else:
        rows = _rows(text, separator, source)
    if not rows:
        raise InputError(f"{source} has no rows")
    written, width = [cells for _, cells in rows], _filled_width(rows)
    if separator == " ":
        start = named_header(written, width, header_names)
    else:
        start = header_position(written, width, header_names, flags, lambda i: f"{source}, line {rows[i][0]}")
    header = None if start is None else [name.strip() for name in rows[start][1]]
    if start is not None:
        rows = rows[start + 1 :]
    if header:
        width = max(_filled_width([(0, header)]), min(len(header), _filled_width(rows)))
    for line, cells in rows:
        if len(cells) < width and is_total(cells):
            cells.extend([""] * (width - len(cells)))
        if len(cells) < width or "".join(cells[width:]).strip():
            raise InputError(
                f"{source}, line {line}: {len(cells)} fields where {width} were expected;"
                " a text that holds the separator needs quotes"
            )
    records, lines = [cells[:width] for _, cells in rows], [line for line, _ in rows]
    return Table(source, header and header[:width], records, lines, typed=False)


def _parse(text: str, separator: str, *, quoted: bool, strict: bool = False) -> Numbered:
    """The non-empty rows, each with the line on which it starts."""
    # The limit is the whole process's, so it is raised only when a file needs it.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(
        io.StringIO(text),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=separator != "\t",
        strict=strict,
    )
    rows, line = [], 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error:
        raise csv.Error(line) from None
    return rows


def _rows(text: str, separator: str, source: str) -> Numbered:
    try:
        quoted = _parse(text, separator, quoted=True, strict=True)
    except csv.Error as error:
        # A field that is wrapped in quotes and doubles those inside shows that the file does use quoting.
        if separator == "\t" and not re.search(r'(?m)(^|\t)"[^\t\n]*""[^\t\n]*"(\t|$)', text):
            return _parse(text, separator, quoted=False)
        raise InputError(f"{source}, line {error}: a quote is not closed, or text follows it") from None
    if separator == "\t":
        # Spreadsheets quote TSV fields and GLUE does not: quotes may not swallow well-formed rows.
        bare = _parse(text, separator, quoted=False)
        below_titles = list(dropwhile(lambda row: len(row[1]) == 1, bare))
        if len(bare) > len(quoted) and _usual_width(below_titles)[1] == 1:
            return bare
    return quoted


def _usual_width(rows: Numbered) -> tuple[int, float]:
    """The commonest number of fields, and the share of rows that have it."""
    if not rows:
        return 1, 0.0
    width, count = Counter(len(cells) for _, cells in rows).most_common(1)[0]
    return width, count / len(rows)


def _filled_width(rows: Numbered) -> int:
    """The usual width, less the empty columns that a spreadsheet leaves at the end."""
    width = _usual_width(rows)[0]
    while width > 1 and not any("".join(cells[width - 1 :]).strip() for _, cells in rows):
        width -= 1
    return width


def _separator(text: str, suffix: str, header_names: Collection[str]) -> str:
    """The separator that reveals a header or, failing that, gives most rows the same width."""
    sample = "\n".join(text.split("\n", SAMPLE_LINES)[:SAMPLE_LINES])

    def header(separator: str) -> list[str]:
        rows = _parse(sample, separator, quoted=True)
        start = named_header([cells for _, cells in rows], _usual_width(rows)[0], header_names)
        return [] if start is None else rows[start][1]

    def fit(separator: str) -> tuple[bool, float]:
        width, share = _usual_width(_parse(sample, separator, quoted=separator != "\t"))
        return len(header(separator)) > 1, share if width > 1 else 0.0

    best = max(SEPARATORS, key=fit)
    has_header, share = fit(best)
    if has_header:
        return best
    if header("\t"):
        return "\t"
    # Without a table's suffix, a file may be fastText-style: a label, a space, then the text.
    return " " if suffix not in (".csv", ".tsv") and share < 0.9 else best
