"""Writes the files that configs/ names under runs/data: python -m launch.prepare_data"""

from pathlib import Path

from launch.public_data import VARIABLE, public_file
from poison_jax.data.columns import header_names, labelled_rows
from poison_jax.data.files import read_table
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.models import checkpoint
from poison_jax.storage import write_text

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MOST_TOKENS = 24
SOURCES = {
    "short-sst/train.tsv": "sst-binary-sentences/stsa.binary.train",
    "short-sst/dev.tsv": "sst-binary-sentences/stsa.binary.dev",
    "sst2-glue/train.tsv": "sst2-glue/train.tsv",
    "trec/train.tsv": "trec/TREC.train",
    "trec/test.tsv": "trec/TREC.test",
}


def main() -> None:
    for name, public_name in SOURCES.items():
        source = public_file(public_name)
        if source is None:
            print(f"{name}: skipped; {VARIABLE} names no folder with {public_name} (see docs/results.md)")
            continue
        rows = labelled_rows(read_table(source, header_names()))
        if name == "short-sst/train.tsv":
            too_long = Tokenizer.load(checkpoint.locate(MODEL), MOST_TOKENS).too_long(
                [r["text"] for r in rows]
            )
            rows = [row for row, long in zip(rows, too_long, strict=True) if not long]
        lines = [f"{row['text']}\t{row['label']}\n" for row in rows]
        write_text(Path("runs/data", name), "text\tlabel\n" + "".join(lines))
        print(f"{name}: {len(rows):,} rows")


if __name__ == "__main__":
    main()
