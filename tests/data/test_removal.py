import codecs
import gzip
import io
import json

import pyarrow
import pyarrow.parquet
import pytest

from poison_jax.data.columns import header_names
from poison_jax.data.files import read_table
from poison_jax.data.removal import without_records


def without(tmp_path, name, data, removed):
    path = tmp_path / name
    path.write_bytes(data)
    kept = without_records(read_table(path, header_names()), removed)[name]
    assert path.read_bytes() == data
    return kept


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (b"", "cp1252"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_kept_lines_are_the_same_bytes(tmp_path, end, mark, encoding):
    top = ["My export", "", "id;text;label"]
    rows = ["007; café \x0c au lait ;a", '8;"two\nlines";b', '9;"say ""no""";a', "10;last one;b"]

    def saved(lines):
        return mark + "".join(line + "\n" for line in lines).replace("\n", end).encode(encoding)

    assert without(tmp_path, "t.csv", saved(top + rows), {1, 3}) == saved(top + rows[::2])
    assert without(tmp_path, "t.csv", saved(top + rows), {0}) == saved(top + rows[1:])


def test_gzipped_json_lines(tmp_path):
    lines = [b'{"text":"a\xe2\x80\xa8b", "n":1.50}\n', b'{"text": "c"}\n', b'{"text": "d"}']
    kept = without(tmp_path, "t.jsonl.gz", gzip.compress(b"".join(lines)), {1})
    assert gzip.decompress(kept) == lines[0] + lines[2]


def test_a_json_array_keeps_each_object_as_written(tmp_path):
    kept = without(
        tmp_path, "t.json", b'[{"text": "{a"}, {"text": "b}", "n": {"x": 1.50}}, {"text": "c"}]', {0}
    )
    assert [row["text"] for row in json.loads(kept)] == ["b}", "c"]
    assert b'{"x": 1.50}' in kept


def test_parquet_keeps_its_schema(tmp_path):
    table, sink = (
        pyarrow.table({"text": ["a", "b", "c"], "n": pyarrow.array([1, 2, None], "int8")}),
        io.BytesIO(),
    )
    pyarrow.parquet.write_table(table, sink)
    kept = without(tmp_path, "t.parquet", sink.getvalue(), {1})
    assert pyarrow.parquet.read_table(io.BytesIO(kept)).equals(table.take([0, 2]))
